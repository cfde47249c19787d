//! Reading from an arena's address.

use std::io::Write;
use std::time::Duration;

use dethrone_command::runtime::Foreground;
use dethrone_command::{Error, client};
use dethrone_inbox::{Greeting, PATH};
use dethrone_net::{BaseUrl, Client, Download, Retry};

use crate::progress::ByteBar;

/// Of an index part, an event or an archive, as the ledger itself has it.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Long enough for a server to be restarted.
const RETRY: Retry = Retry { attempts: 5, first_wait: Duration::from_millis(250), ..Retry::BRIEF };

/// An arena's site: a running `serve`, or an export on any host.
pub struct Site {
    pub url: BaseUrl,
    pub client: Client,
    pub runtime: Foreground,
}

impl Site {
    pub fn at(url: &BaseUrl) -> Result<Self, Error> {
        Ok(Self { url: url.clone(), client: client(&[url])?, runtime: Foreground::new()? })
    }

    /// A small file by its path from the top, or nothing if the site has none.
    pub fn read_if_present(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut content = Vec::new();
        Ok(self.download(path, MAX_FILE_BYTES, &mut content)?.then_some(content))
    }

    /// A small file of the ledger.
    pub fn read_ledger(&self, name: &str) -> Result<Vec<u8>, Error> {
        self.read_if_present(&format!("/ledger/{name}"))?.ok_or_else(|| self.lacks(name))
    }

    /// The inbox's greeting, unless this is only a copy of the site.
    pub fn greeting(&self) -> Result<Option<Greeting>, Error> {
        Ok(self.read_if_present(PATH)?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// Passes on a file of at most `most` bytes to `sink`, and says whether the site has it.
    pub fn download(&self, path: &str, most: u64, sink: &mut dyn Write) -> Result<bool, Error> {
        self.runtime.run(async {
            let Some(mut download) = self.ask(path).await? else { return Ok(false) };
            let bar = ByteBar::new("downloading", None);
            let mut bytes = 0;
            while let Some(chunk) =
                download.next_chunk().await.map_err(|error| self.unreachable(error))?
            {
                bytes += chunk.as_ref().len() as u64;
                if bytes > most {
                    return Err(Error::untrusted(format!(
                        "{}{path} is over its limit of {most} bytes",
                        self.url
                    )));
                }
                sink.write_all(chunk.as_ref())?;
                bar.set(bytes);
            }
            Ok(true)
        })
    }

    pub fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::host(format!("{}: {cause}. Check the address, and try again", self.url))
    }

    pub fn lacks(&self, name: &str) -> Error {
        Error::input(format!(
            "{} has no ledger/{name}. Give the address of an arena's home page",
            self.url
        ))
    }

    async fn ask(&self, path: &str) -> Result<Option<Download>, Error> {
        let asked = RETRY.run(|| self.client.download(self.url.join(path))).await;
        let download = asked.map_err(|error| self.unreachable(error))?;
        match download.status() {
            200 => Ok(Some(download)),
            // Some static hosts forbid what they do not have.
            403 | 404 => Ok(None),
            300..400 => Err(Error::input(format!(
                "{} redirects elsewhere. Give the address that it leads to",
                self.url
            ))),
            status => Err(self.unreachable(format!("it answered with HTTP {status}"))),
        }
    }
}
