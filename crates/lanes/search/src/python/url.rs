//! `urllib.parse.urlsplit`, which accepts much that a browser's parser would mend or refuse.

use std::net::Ipv6Addr;

use unicode_normalization::UnicodeNormalization;

use super::Raises;

/// The schemes after which `urlunsplit` writes `//` even with no authority.
const WITH_AUTHORITY: &str = "ftp http gopher nntp telnet imap wais file mms https shttp snews \
    prospero rtsp rtsps rtspu rsync svn svn+ssh sftp nfs git git+ssh ws wss";

#[derive(Debug, PartialEq, Eq)]
pub struct Parts {
    scheme: String,
    authority: String,
    path: String,
    pub query: String,
}

pub fn split(url: &str) -> Result<Parts, Raises> {
    let url = url.trim_start_matches(|character| character <= ' ').replace(['\t', '\r', '\n'], "");
    let (scheme, rest) =
        url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", &url));
    let (authority, rest) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
        None => ("", rest),
    };
    if !brackets_are_sound(authority) || hides_a_delimiter(authority) {
        return Err(Raises(format!("the host of {url:?} is malformed")));
    }
    let (path, query) = partition(partition(rest, '#').0, '?');
    Ok(Parts {
        scheme: scheme.to_ascii_lowercase(),
        authority: authority.into(),
        path: path.into(),
        query: query.into(),
    })
}

impl Parts {
    /// Returns the host in lower case, as Python's `hostname` does.
    pub fn host(&self) -> String {
        let place = self.authority.rsplit('@').next().unwrap_or_default();
        match place.split_once('[') {
            Some((_, bracketed)) => partition(bracketed, ']').0.to_lowercase(),
            None => partition(place, ':').0.to_lowercase(),
        }
    }

    pub fn is_plain_web_address(&self) -> bool {
        matches!(&*self.scheme, "http" | "https")
            && !self.authority.contains('@')
            && !self.host().is_empty()
    }

    /// Joins the URL again as Python's `urlunsplit` does, with no query or fragment.
    pub fn without_query(&self) -> String {
        let Self { scheme, authority, path, .. } = self;
        let colon = if scheme.is_empty() { "" } else { ":" };
        let expects_authority = || WITH_AUTHORITY.split(' ').any(|known| known == scheme);
        if authority.is_empty() && (path.starts_with("//") || !expects_authority()) {
            return format!("{scheme}{colon}{path}");
        }
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        format!("{scheme}{colon}//{authority}{slash}{path}")
    }
}

fn partition(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|next| next.is_ascii_alphanumeric() || "+.-".contains(next))
}

fn brackets_are_sound(authority: &str) -> bool {
    let Some((_, opened)) = authority.split_once('[') else {
        return !authority.contains(']');
    };
    let host = partition(opened, ']').0;
    let is_address = if let Some(future) = host.strip_prefix('v') {
        let (version, address) = partition(future, '.');
        !version.is_empty() && version.chars().all(|c| c.is_ascii_hexdigit()) && !address.is_empty()
    } else {
        let zone_is_sound = |(_, zone): (_, &str)| !zone.is_empty() && !zone.contains('%');
        host.split_once('%').is_none_or(zone_is_sound)
            && partition(host, '%').0.parse::<Ipv6Addr>().is_ok()
    };
    is_address && authority.contains(']')
}

fn hides_a_delimiter(authority: &str) -> bool {
    authority.chars().filter(|c| !c.is_ascii()).nfkc().any(|c| "/?#@:".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_read_as_python_reads_them() {
        let host = |url| split(url).map(|parts| parts.host()).ok();
        assert_eq!(host(" HTTP://a@b@Ex\tample.org:80/x").as_deref(), Some("example.org"));
        assert_eq!(host("//[::1%eth0]:80").as_deref(), Some("::1%eth0"));
        assert_eq!(host("example.org/x").as_deref(), Some(""));
        for raising in ["http://[x", "http://x]/", "http://[1.2.3.4]/", "http://a℀b/"] {
            assert_eq!(host(raising), None, "{raising}");
        }
    }
}
