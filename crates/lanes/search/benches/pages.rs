//! How much of real pages the extractor keeps, and how fast.
//!
//! `cargo bench -p dethrone-search --bench pages -- LABELS.json FOLDER`
//!
//! The labels are an object by URL. Each value has the page's `file` in the folder, quotes that are
//! in its article (`with`), quotes that are not (`without`), and perhaps its `date`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use dethrone_search::providers::live::page::{decode, extract};
use serde::Deserialize;

#[derive(Deserialize)]
struct Labels {
    file: String,
    with: Vec<String>,
    without: Vec<String>,
    date: Option<String>,
}

/// Text as the scorer compares it.
fn letters(text: &str) -> String {
    let folded = caseless::default_case_fold_str(&htmlize::unescape(text));
    folded.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let [labels, folder] = &arguments[..] else {
        println!("Give a file of labels and a folder of pages to measure the extractor.");
        return Ok(());
    };
    let pages: BTreeMap<String, Labels> = serde_json::from_slice(&fs::read(labels)?)?;
    let mut counts = BTreeMap::<&str, (usize, usize)>::new();
    let mut count = |name, is_found| {
        let (found, all) = counts.entry(name).or_default();
        *found += usize::from(is_found);
        *all += 1;
    };
    let mut times = Vec::new();
    for (url, labels) in &pages {
        let bytes = fs::read(Path::new(folder).join(&labels.file))?;
        let start = Instant::now();
        let page = extract(&decode(&bytes, "text/html"), url).unwrap_or_default();
        times.push(start.elapsed());
        let text = letters(&page.text);
        for (name, quotes) in [("quotes kept", &labels.with), ("clutter kept", &labels.without)] {
            for quote in quotes.iter().map(|it| letters(it)).filter(|it| !it.is_empty()) {
                count(name, text.contains(&quote));
            }
        }
        if let Some(date) = labels.date.as_ref().filter(|date| !date.is_empty()) {
            count("dates right", *date == page.published_date);
        }
    }
    for (name, (found, all)) in counts {
        println!("{name}: {found} of {all}");
    }
    let slowest = times.iter().max().copied().unwrap_or_default();
    let total: Duration = times.iter().sum();
    println!("{} pages in {total:.1?}; the slowest took {slowest:.1?}", times.len());
    Ok(())
}
