//! Which of ScrapingDog's routes reads a link. As upstream does, it treats two sites apart.

use dethrone_net::Url;
use serde_json::Value;

const REDDIT_HOSTS: [&str; 2] = ["reddit.com", "www.reddit.com"];
const YOUTUBE_HOSTS: [&str; 2] = ["youtube.com", "www.youtube.com"];

/// What a link leads to.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A YouTube video, by its id. Its page is an empty shell.
    Video(String),
    /// A page of Reddit, at its address on the old site, which needs no browser.
    Reddit(String),
    Page,
}

impl Source {
    pub fn of(link: &str) -> Self {
        let Ok(mut url) = Url::parse(link) else { return Self::Page };
        if let Some(id) = video_id(&url).filter(|id| !id.is_empty()) {
            return Self::Video(id);
        }
        let is_reddit = url.host_str().is_some_and(|host| REDDIT_HOSTS.contains(&host));
        if is_reddit && url.set_host(Some("old.reddit.com")).is_ok() {
            return Self::Reddit(url.into());
        }
        Self::Page
    }
}

fn video_id(url: &Url) -> Option<String> {
    let host = url.host_str()?;
    let mut path = url.path_segments()?;
    match path.next()? {
        id if host == "youtu.be" => Some(id.into()),
        _ if !YOUTUBE_HOSTS.contains(&host) => None,
        "watch" => url.query_pairs().find(|(name, _)| name == "v").map(|(_, id)| id.into()),
        "shorts" | "embed" | "v" => path.next().map(Into::into),
        _ => None,
    }
}

/// What ScrapingDog says of a video, as a page of one paragraph.
pub(super) fn video_page(reply: &Value) -> String {
    let video = &reply["video"];
    let fields = ["title", "description", "keywords", "tags", "author", "published_time"];
    let values = fields.map(|name| &video[name]).into_iter().chain([&reply["channel"]["name"]]);
    let texts: Vec<_> = values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_str)
        .collect();
    let title = htmlize::escape_text(video["title"].as_str().unwrap_or_default());
    format!("<title>{title}</title><p>{}</p>", htmlize::escape_text(texts.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn videos_and_reddit_have_routes_of_their_own() {
        for link in [
            "https://www.YouTube.com/watch?t=9&v=abc",
            "https://youtu.be/abc?si=x",
            "https://youtube.com/shorts/abc/",
            "https://www.youtube.com/embed/abc",
        ] {
            assert_eq!(Source::of(link), Source::Video("abc".into()), "{link}");
        }
        let old = Source::Reddit("https://old.reddit.com/r/boats/?sort=new".into());
        assert_eq!(Source::of("https://www.reddit.com/r/boats/?sort=new"), old);
        for link in ["https://youtube.com/@shed", "https://youtu.be/", "https://a.example/v/abc"] {
            assert_eq!(Source::of(link), Source::Page, "{link}");
        }
    }
}
