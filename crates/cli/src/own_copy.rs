//! Giving a new arena its own copy of a suite, a collection or a corpus, so that its folder holds all that it needs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dethrone_command::{Error, terminal};
use dethrone_lane::Lane;
use walkdir::{DirEntry, WalkDir};

/// The folder in an arena that holds the copy.
const FOLDER: &str = "data";

const LEFT_OUT: [&str; 2] = [".git", "__pycache__"];
const MAX_FILES: usize = 200_000;

/// Copies `corpus` into the arena at `root` unless it is there, and returns its path from `root`.
pub fn make(lane: Lane, corpus: &Path, root: &Path) -> Result<PathBuf, Error> {
    let absolute =
        |path: &Path| std::path::absolute(path).map_err(|error| Error::in_file(path, error));
    fs::create_dir_all(root).map_err(|error| Error::in_file(root, error))?;
    let real_root = root.canonicalize()?;
    if let Ok(inside) = corpus
        .canonicalize()
        .map_err(|error| Error::in_file(corpus, error))?
        .strip_prefix(&real_root)
    {
        return Ok(Path::new(".").join(inside));
    }
    let corpus = absolute(corpus)?;
    let whole = lane.whole_corpus(&corpus);
    let copy = Path::new(FOLDER).join(whole.file_name().unwrap_or("own".as_ref()));
    let is_wanted = |file: &DirEntry| {
        let is_arena = || file.path().canonicalize().is_ok_and(|path| path == real_root);
        !(file.file_type().is_dir()
            && (LEFT_OUT.iter().any(|name| file.file_name() == *name) || is_arena()))
    };
    let walk = WalkDir::new(whole)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_wanted)
        .take(MAX_FILES + 1);
    let files: Vec<_> =
        walk.collect::<Result<_, _>>().map_err(|error| Error::in_file(whole, error))?;
    if files.len() > MAX_FILES {
        return Err(Error::in_file(
            whole,
            format!("it holds over {MAX_FILES} files. Give a folder of its own"),
        ));
    }
    let within_copy = |path: &Path| {
        PathBuf::from_iter(
            copy.components().chain(path.strip_prefix(whole).unwrap_or(path).components()),
        )
    };
    for file in &files {
        let target = root.join(within_copy(file.path()));
        copy_file(file, &target).map_err(|error| Error::in_file(file.path(), error))?;
    }
    terminal::note(&format!(
        "The arena has its own copy of that, in {}. Make any change there.",
        root.join(&copy).display()
    ));
    Ok(within_copy(&corpus))
}

/// Copies one folder or regular file, with its permissions.
fn copy_file(file: &DirEntry, target: &Path) -> io::Result<()> {
    if file.file_type().is_dir() {
        fs::create_dir_all(target)
    } else if file.file_type().is_file() {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        dethrone_ledger::durable::remove(target)?;
        fs::copy(file.path(), target).map(drop)
    } else {
        Err(io::Error::other(
            "it is neither a file nor a folder, so the arena cannot keep a copy of it",
        ))
    }
}
