//! The `[contest]` and `[inbox]` tables: what an arena tells strangers, and how it takes their uploads.

use std::num::{NonZeroU32, NonZeroU64};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dethrone_bundle::{AttachedFile, Folder};
use dethrone_command::{Error, input};
use dethrone_lane::{AnyContest, ArenaFolder, Disclosure};
use dethrone_net::{BaseUrl, ExposeSecret, SecretString, Url};
use dethrone_protocol::{About, InboxTerms, Practice, PublicFolder, Registration};
use serde::Deserialize;

const MAX_LINE_CHARACTERS: usize = 200;
const MAX_DESCRIPTION_BYTES: usize = 32 << 10;
const MAX_INBOX_MIB: u64 = 1 << 30;

/// An inbox holds at least this much, or two of the largest entries.
const USUAL_INBOX_MIB: u64 = 4096;

/// The `[contest]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContestSettings {
    title: Option<String>,
    description: Option<PathBuf>,
    contact: Option<String>,
    url: Option<String>,
    install: Option<String>,
    starter: Option<PathBuf>,
    practice: Option<PathBuf>,
    /// Such an address usually holds a key.
    webhook: Option<SecretString>,
}

/// The `[inbox]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InboxSettings {
    registration: Registration,
    new_names_an_hour: Option<NonZeroU32>,
    entries_a_day: Option<NonZeroU32>,
    pause_seconds: Option<u32>,
    max_mib: Option<NonZeroU64>,
    show_prints: bool,
}

/// What a contract says to strangers, with the files that it names.
pub struct PublicPart {
    pub about: About,
    pub inbox: InboxTerms,
    pub files: Vec<AttachedFile>,
}

impl ContestSettings {
    pub fn faults(&self) -> Vec<String> {
        let too_long = |(name, text): (&str, &Option<String>)| {
            let is_long = text.as_ref()?.chars().count() > MAX_LINE_CHARACTERS;
            is_long.then(|| format!("{name}: give at most {MAX_LINE_CHARACTERS} characters"))
        };
        let lines = [
            ("title", &self.title),
            ("contact", &self.contact),
            ("url", &self.url),
            ("install", &self.install),
        ];
        let url = self
            .url
            .as_ref()
            .and_then(|url| Some(format!("url: {}", url.parse::<BaseUrl>().err()?)));
        let webhook = (self.webhook.is_some() && self.webhook().is_none())
            .then(|| "webhook: give a URL that starts with http:// or https://".into());
        lines.into_iter().filter_map(too_long).chain(url).chain(webhook).collect()
    }

    /// Where the operator's own starter is, if there is one.
    pub fn starter(&self, folder: &ArenaFolder) -> Option<PathBuf> {
        self.starter.as_ref().map(|path| folder.root().join(path))
    }

    /// Where announcements are posted, if anywhere.
    pub fn webhook(&self) -> Option<Url> {
        let url = Url::parse(self.webhook.as_ref()?.expose_secret()).ok();
        url.filter(|url| ["http", "https"].contains(&url.scheme()))
    }

    /// Reads and checks all that these settings publish.
    pub fn public_part(
        &self,
        inbox: &InboxSettings,
        folder: &ArenaFolder,
        contest: &AnyContest,
    ) -> Result<PublicPart, Error> {
        let [description, starter, practice] = [&self.description, &self.starter, &self.practice]
            .map(|path| Some(folder.root().join(path.as_ref()?)));
        let mut files = Vec::new();
        let mut list = |path: &Option<PathBuf>| {
            path.as_deref().map(|path| list_folder(path, folder, &mut files)).transpose()
        };
        let starter_files = list(&starter)?;
        let practice_files = list(&practice)?;
        let (disclosure, max_entry_mib, usual_entries) = match (contest, &practice) {
            (AnyContest::Duels(contest), _) => {
                (contest.disclosure(practice.as_deref())?, contest.max_entry_mib(), 10)
            }
            (AnyContest::Epochs(_), Some(path)) => {
                return Err(Error::in_file(
                    path,
                    "this lane's tasks are public, so it takes no practice material",
                ));
            }
            // An entrant sends a proof in every epoch.
            (AnyContest::Epochs(contest), None) => (
                Disclosure { practice: None, has_public_tasks: true, fits_starter: true },
                contest.max_entry_mib(),
                200,
            ),
        };
        let about = About {
            title: self.title.clone(),
            description: description.as_deref().map(read_description).transpose()?,
            contact: self.contact.clone(),
            install: self.install.clone(),
            url: self.url.as_ref().and_then(|url| Some(url.parse::<BaseUrl>().ok()?.to_string())),
            starter: starter_files.or(disclosure.fits_starter.then(PublicFolder::default)),
            practice: disclosure.practice.map(|settings| Practice {
                material: practice_files.unwrap_or_default(),
                settings,
            }),
        };
        let inbox = InboxTerms {
            registration: inbox.registration,
            new_names_an_hour: inbox.new_names_an_hour.map_or(100, NonZeroU32::get),
            entries_a_day: inbox.entries_a_day.map_or(usual_entries, NonZeroU32::get),
            pause_seconds: inbox.pause_seconds.unwrap_or(10),
            max_entry_mib,
            max_mib: inbox
                .max_mib
                .map_or(USUAL_INBOX_MIB.max(2 * max_entry_mib), NonZeroU64::get)
                .min(MAX_INBOX_MIB),
            shows_prints: inbox.show_prints || disclosure.has_public_tasks,
        };
        let inbox = InboxTerms { max_entry_mib: max_entry_mib.min(inbox.max_mib), ..inbox };
        Ok(PublicPart { about, inbox, files })
    }
}

fn read_description(path: &Path) -> Result<String, Error> {
    let text = input::read_text(path, 1)?.replace("\r\n", "\n");
    if text.len() > MAX_DESCRIPTION_BYTES {
        return Err(Error::in_file(
            path,
            format!("a description has at most {} KiB", MAX_DESCRIPTION_BYTES >> 10),
        ));
    }
    Ok(text)
}

/// Lists the file or the folder at `path` for a contract, and adds its files to `all`.
fn list_folder(
    path: &Path,
    arena: &ArenaFolder,
    all: &mut Vec<AttachedFile>,
) -> Result<PublicFolder, Error> {
    let real = path.canonicalize().map_err(|error| Error::in_file(path, error))?;
    let arena = ArenaFolder::at(arena.root().canonicalize()?);
    let secrets = [
        arena.private(),
        arena.inbox(),
        arena.settings(),
        arena.root().join(dethrone_arena::SIGNING_KEY),
    ];
    if secrets.iter().any(|secret| secret.starts_with(&real) || real.starts_with(secret)) {
        return Err(Error::in_file(
            path,
            "publishing it would give away the arena's own secrets. Give a folder that holds only public files",
        ));
    }
    let files = Folder::to_publish(path)?;
    if files.is_empty() {
        return Err(Error::in_file(path, "it holds no file to publish"));
    }
    let is_program = |file: &&AttachedFile| {
        file.path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
    };
    let executable =
        files.iter().filter(is_program).map(|file| file.attachment.name.clone()).collect();
    let listed = files.iter().map(|file| file.attachment.clone()).collect();
    all.extend(files);
    Ok(PublicFolder { files: listed, executable })
}
