//! Reading an entry: a strategy with the files beside it, or one kit. Nothing here runs it.

use std::path::Path;

use dethrone_bundle::screen::MAX_FILE_BYTES;
use dethrone_bundle::{Bundle, BundleError, EntryFiles, Folder};
use dethrone_rules::canonical;

use crate::kit::{self, Kit};

/// The name of the Python file that a code entry is run from.
pub const STRATEGY: &str = "strategy.py";
/// The name of a kit's one file. A kit is an entry that holds settings and no code.
pub const KIT: &str = "kit.yaml";

/// Reads the entry at `path`, which is one file or a folder of at most `most_mib`.
///
/// The strategy or the kit gets its usual name, whatever it is called there.
pub fn read(path: &Path, most_mib: u64) -> Result<EntryFiles, BundleError> {
    let refused = |problem: String| BundleError::Refused { path: path.into(), problem };
    let lone_name = usual_name(&path.to_string_lossy());
    if path.is_file() && lone_name.is_none() {
        return Err(refused("give a .py strategy, a .yaml kit, or a folder that holds one".into()));
    }
    let mut entry = Folder::with_attachments(path, lone_name, most_mib)?;
    let names: Vec<_> = entry.bundle.listing().into_iter().map(|file| file.name).collect();
    let (main, usual) = main_file(&names).map_err(refused)?;

    let hidden = if path.is_dir() { Folder::hidden(path)? } else { Vec::new() };
    if !hidden.is_empty() {
        let hidden = hidden.join(", ");
        return Err(refused(format!("an entry cannot hold {hidden}. Rename it, or move it out")));
    }
    let most_bytes = if usual == KIT { kit::MAX_BYTES as u64 } else { MAX_FILE_BYTES };
    let too_large = || refused(format!("{main} is far too large: the limit is {most_bytes} bytes"));
    let content = entry.bundle.remove(main).ok_or_else(too_large)?;
    if usual == KIT {
        let others = names.iter().filter(|name| *name != main && !is_documentation(name));
        let others: Vec<_> = others.map(String::as_str).collect();
        if !others.is_empty() {
            let others = others.join(", ");
            return Err(refused(format!(
                "a kit is one file, and reads no other. Move out {others}"
            )));
        }
        entry = EntryFiles::default();
    }
    entry.bundle.insert(usual, content);
    Ok(entry)
}

/// Whether the entry is a kit: it holds [`KIT`] and no other file.
pub fn is_kit(entry: &Bundle) -> bool {
    entry.files().map(|(name, _)| name).eq([KIT])
}

/// Returns the hash by which copies of an entry are recognised.
///
/// It is the same for two kits that come to the same settings.
pub fn fingerprint(entry: &Bundle) -> String {
    let kit = entry.get(KIT).and_then(|bytes| Kit::parse(bytes, true).ok());
    kit.and_then(|kit| canonical::digest(&kit).ok()).unwrap_or_else(|| entry.digest())
}

/// Whether a file is only there for people to read.
pub(crate) fn is_documentation(name: &str) -> bool {
    let name = name.to_lowercase();
    ["readme", "license", "licence"].iter().any(|start| name.starts_with(start))
}

/// The file that is the strategy or the kit, and its usual name.
fn main_file(names: &[String]) -> Result<(&str, &'static str), String> {
    let at_top = |usual| -> Vec<_> {
        let names = names.iter().map(String::as_str);
        names
            .filter(|name| !name.contains('/') && *name != "__init__.py")
            .filter(|name| usual_name(name) == Some(usual))
            .collect()
    };
    let strategies = at_top(STRATEGY);
    let kits = at_top(KIT);
    match (&strategies[..], &kits[..]) {
        ([_, ..], _) if kits.contains(&KIT) => {
            Err(format!("it holds both Python and {KIT}, and an entry is one or the other"))
        }
        _ if strategies.contains(&STRATEGY) => Ok((STRATEGY, STRATEGY)),
        ([only], _) => Ok((only, STRATEGY)),
        ([], [only]) => Ok((only, KIT)),
        _ => Err(format!(
            "it holds {} strategies or kits. Name the one to play {STRATEGY}, or give that file",
            strategies.len() + kits.len()
        )),
    }
}

fn usual_name(file: &str) -> Option<&'static str> {
    match &*file.rsplit_once('.')?.1.to_lowercase() {
        "py" => Some(STRATEGY),
        "yaml" | "yml" => Some(KIT),
        _ => None,
    }
}
