//! An operator's Markdown as HTML that can do nothing but show text and links.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

/// Renders `text`. HTML in it is shown as it is written, and an image becomes a link.
pub fn render(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(
        |event| match event {
            Event::Html(source) | Event::InlineHtml(source) => Event::Text(source),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link { link_type, dest_url, title, id }
                | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let dest_url = if is_harmless(&dest_url) { dest_url } else { "".into() };
                Event::Start(Tag::Link { link_type, dest_url, title, id })
            }
            Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: below_title(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_title(level))),
            other => other,
        },
    );
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}

/// Whether a link is relative, or leads to the web or to mail.
fn is_harmless(link: &str) -> bool {
    link.split_once(':')
        .is_none_or(|(scheme, _)| ["http", "https", "mailto"].contains(&&*scheme.to_lowercase()))
}

/// The page has a title and sections of its own.
fn below_title(level: HeadingLevel) -> HeadingLevel {
    level.max(HeadingLevel::H3)
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_stays_text_and_no_link_runs_code() {
        let text = "# Hi\n\n<script>x()</script>\n\n<b>a</b> [b](JavaScript:x()) ![c](https://a.example/c.png)";
        let expected = "<h3>Hi</h3>\n<pre><code>&lt;script&gt;x()&lt;/script&gt;\n</code></pre>\n\
            <p>&lt;b&gt;a&lt;/b&gt; <a href=\"\">b</a> <a href=\"https://a.example/c.png\">c</a></p>\n";
        assert_eq!(super::render(text), expected);
    }
}
