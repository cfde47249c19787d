//! One linear pass over a page that an entry chose.
//!
//! Building a tree from hostile HTML can take quadratic time or overflow the stack. This pass
//! rewrites the page as a balanced, shallow skeleton, which is safe to hand to a real parser.

use std::collections::BTreeMap;
use std::fmt::Write;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::python::text::head;

pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_ELEMENTS: usize = 12_000;
pub(super) const MAX_TEXT_BYTES: usize = 400_000;
const MAX_SCRIPT_BYTES: usize = 400_000;
const MAX_ATTRIBUTE_CHARACTERS: usize = 400;

/// Elements that start a new line.
const BLOCKS: &str = "address article aside blockquote br caption center dd details div dl dt \
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary \
    table td th tr ul";
/// The other elements that keep their place in the skeleton.
const INLINES: &str = "a abbr b button code em font i label link meta small span strong time";
/// Elements that have no content and no end tag.
const VOID: [&str; 4] = ["br", "hr", "link", "meta"];
/// Elements that their own next start tag ends.
const SELF_ENDING: [&str; 8] = ["a", "dd", "dt", "li", "p", "td", "th", "tr"];
/// Elements whose content a reader does not see.
const UNSEEN: [&str; 9] =
    ["iframe", "noscript", "script", "select", "style", "svg", "template", "textarea", "title"];
/// The attributes that tell an article, its date and its author from their surroundings.
const HINTS: &str = "aria-hidden class content data-utime datetime hidden href id itemprop name \
    property pubdate rel role style title";
/// The extractor prefers the day of a page's last change, so a `<meta>` that names it is left out.
const CHANGE_MARKS: [&str; 3] = ["modif", "updat", "revis"];

/// A page, reduced to what the extractor may safely read.
#[derive(Debug, Default)]
pub(super) struct Markup {
    /// Balanced HTML, within the limits above.
    pub skeleton: String,
    /// All the text that a reader would see.
    pub text: String,
    /// The first value of each `<meta>`, by its lowered name.
    pub metadata: BTreeMap<String, String>,
    /// The first `datetime` of a `<time>`.
    pub first_time: Option<String>,
    /// Every JSON-LD script, one after another.
    pub linked_data: String,
    open: Vec<&'static str>,
    elements: usize,
    script_bytes: usize,
    unseen: Option<Unseen>,
}

/// An element whose content is being passed over.
#[derive(Debug)]
struct Unseen {
    name: &'static str,
    is_linked_data: bool,
    content: String,
}

impl Markup {
    pub fn read(html: &str) -> Self {
        let mut markup = Self::default();
        for token in tokens(html.as_bytes()) {
            match token {
                Token::StartTag(tag) => markup.start(&tag),
                Token::EndTag(tag) => markup.end(&String::from_utf8_lossy(&tag.name)),
                Token::String(text) => markup.characters(&String::from_utf8_lossy(&text)),
                _ => {}
            }
            if markup.text.len() > MAX_TEXT_BYTES {
                break;
            }
        }
        markup
    }

    fn start(&mut self, tag: &StartTag<()>) {
        if self.unseen.is_some() {
            return;
        }
        let is_named = |name: &&str| name.as_bytes() == &**tag.name;
        if let Some(name) = UNSEEN.into_iter().find(is_named).filter(|_| !tag.self_closing) {
            let is_linked_data = attribute(tag, "type").is_some_and(|it| it.contains("ld+json"));
            self.unseen = Some(Unseen { name, is_linked_data, content: String::new() });
            return;
        }
        let Some(name) = BLOCKS.split(' ').chain(INLINES.split(' ')).find(is_named) else { return };
        if name == "meta" && !self.note_metadata(tag) {
            return;
        }
        if name == "time" && self.first_time.is_none() {
            self.first_time = attribute(tag, "datetime");
        }
        self.break_line(name);
        if SELF_ENDING.contains(&name) && self.open.last() == Some(&name) {
            self.end(name);
        }
        if self.open.len() < MAX_DEPTH && self.elements < MAX_ELEMENTS {
            self.write_start(name, tag);
        }
    }

    /// Keeps a `<meta>` element's value, and returns whether the skeleton should have it too.
    fn note_metadata(&mut self, tag: &StartTag<()>) -> bool {
        let key = ["property", "name", "itemprop"].into_iter().find_map(|it| attribute(tag, it));
        let Some((key, value)) = key.zip(attribute(tag, "content")) else { return false };
        let key = key.to_lowercase();
        let names_a_change = CHANGE_MARKS.iter().any(|mark| key.contains(mark));
        self.metadata.entry(key).or_insert(value);
        !names_a_change
    }

    fn write_start(&mut self, name: &'static str, tag: &StartTag<()>) {
        let _ = write!(self.skeleton, "<{name}");
        for hint in HINTS.split(' ') {
            if let Some(value) = attribute(tag, hint) {
                let _ = write!(self.skeleton, " {hint}=\"{}\"", htmlize::escape_attribute(value));
            }
        }
        self.skeleton.push('>');
        self.elements += 1;
        if !VOID.contains(&name) {
            self.open.push(name);
        }
    }

    fn end(&mut self, name: &str) {
        if self.unseen.is_some() {
            if let Some(unseen) = self.unseen.take_if(|unseen| unseen.name == name) {
                self.write_unseen(&unseen);
            }
        } else if let Some(position) = self.open.iter().rposition(|open| *open == name) {
            for name in self.open.drain(position..).rev() {
                let _ = write!(self.skeleton, "</{name}>");
            }
            self.break_line(name);
        }
    }

    /// Keeps a title or a script, either of which may hold the page's date.
    fn write_unseen(&mut self, Unseen { name, is_linked_data, content }: &Unseen) {
        if *is_linked_data {
            self.linked_data.push_str(content);
        }
        if self.elements >= MAX_ELEMENTS {
            return;
        }
        if *name == "title" {
            let title = htmlize::escape_text(head(content, MAX_ATTRIBUTE_CHARACTERS));
            let _ = write!(self.skeleton, "<title>{title}</title>");
        } else if *name == "script" && self.script_bytes + content.len() <= MAX_SCRIPT_BYTES {
            self.script_bytes += content.len();
            let kind = if *is_linked_data { " type=\"application/ld+json\"" } else { "" };
            // With no `<` in it, no parser can take any of it for an element.
            let code = content.replace('<', "\\u003c");
            let _ = write!(self.skeleton, "<script{kind}>{code}</script>");
        }
        self.elements += 1;
    }

    fn characters(&mut self, text: &str) {
        if let Some(unseen) = &mut self.unseen {
            return unseen.content.push_str(text);
        }
        let text = head(text, MAX_TEXT_BYTES);
        self.text.push_str(text);
        self.skeleton.push_str(&htmlize::escape_text(text));
    }

    fn break_line(&mut self, element: &str) {
        if !self.text.ends_with('\n') && BLOCKS.split(' ').any(|block| block == element) {
            self.characters("\n");
        }
    }
}

/// The tags and text of a page, in any encoding that is a superset of ASCII.
pub(super) fn tokens(html: &[u8]) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

/// The start of an attribute's value.
pub(super) fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    let value = String::from_utf8_lossy(tag.attributes.get(name.as_bytes())?);
    Some(head(&value, MAX_ATTRIBUTE_CHARACTERS).into())
}
