//! Reading an entry's folder: to run it, to digest it or to screen it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use crate::{ATTACHED, AttachedFile, Attachment, Bundle, EntryFiles};

/// The file by which a duel's output folder is known.
pub const OUTPUT_MARK: &str = "dethrone-duel.json";

/// The name of the file that holds a contestant's sealed keys.
pub const SEAL: &str = "sealed_inference_key";

/// Far more than screening admits, so that unfinished work can be tried.
pub(crate) const MAX_ENTRIES: usize = 1000;
pub(crate) const MAX_BYTES: u64 = 16 << 20;

/// Of a starter, or of practice material.
const MAX_PUBLISHED_MIB: u64 = 64 << 10;

/// A larger file is attached, in a lane that takes attachments.
const MAX_INLINE_BYTES: u64 = 1 << 20;

/// Folders holding one of these are a Python environment or a duel's output, not part of an entry.
/// An old transcript would tell the agent which tasks are deep.
const FOREIGN_FOLDER_MARKS: [&str; 2] = ["pyvenv.cfg", OUTPUT_MARK];

const UNCOUNTED_FOLDERS: [&str; 2] = [".git", "__pycache__"];

const DROPPINGS: [&str; 10] = [
    "__pycache__",
    ".DS_Store",
    "Thumbs.db",
    "desktop.ini",
    ".git",
    ".idea",
    ".vscode",
    ".mypy_cache",
    ".ruff_cache",
    ".pytest_cache",
];

/// What git, the Hub's client and notebooks keep beside an entry. No entry reads them.
const TOOL_FILES: [&str; 8] = [
    ".cache",
    ".editorconfig",
    ".gitattributes",
    ".github",
    ".gitignore",
    ".gitkeep",
    ".ipynb_checkpoints",
    ".python-version",
];

/// What a folder holds.
#[derive(Debug, Default)]
pub struct Folder {
    /// The files that were read.
    pub bundle: Bundle,
    /// Links and special files, which are never followed or read.
    pub irregular: Vec<String>,
    /// Folders that were not entered, and files too large to read, with their sizes.
    pub unread: Vec<(String, Option<u64>)>,
}

/// Why an entry's folder could not be read, or was refused.
#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    /// A file or folder could not be read.
    #[error("cannot read {path}: {source}. Give the path of an entry's folder")]
    Unreadable {
        /// What could not be read.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// The folder lacks the file that the lane runs, or has only a link to it.
    #[error(
        "{path} has no {entrypoint}, or only a link to one. Give the path of a folder that holds it, or another --lane"
    )]
    NoEntrypoint {
        /// The entry's folder.
        path: PathBuf,
        /// The name of the missing file.
        entrypoint: &'static str,
    },
    /// This path should be a folder, and is not.
    #[error("{0} is a file. Give the path of the entry's folder, or another --lane")]
    NotAFolder(PathBuf),
    /// This path is a link or a special file.
    #[error("{0} is a link or special file, which an entry cannot hold. Copy the real file in")]
    NotRegular(PathBuf),
    /// This path is not UTF-8.
    #[error("the name of {0} is not UTF-8. Rename it")]
    BadName(PathBuf),
    /// The folder has more files or bytes than any bundle may hold.
    #[error("{path} holds more than {MAX_ENTRIES} files or {} MiB. Put the entry in a folder of its own", MAX_BYTES >> 20)]
    TooLarge {
        /// The entry's folder.
        path: PathBuf,
    },
    /// This folder has too many files and folders to list.
    #[error("{0} holds more than {MAX_ENTRIES} files and folders. Make the entry smaller")]
    TooManyFiles(PathBuf),
    /// The entry's files, attachments included, are over the lane's limit.
    #[error(
        "{path} holds more than {most_mib} MiB, and its largest file is {largest}. Make the entry smaller"
    )]
    OverLimit {
        /// The entry's folder, or its only file.
        path: PathBuf,
        /// The limit, in MiB.
        most_mib: u64,
        /// The name of its largest file.
        largest: String,
    },
    /// The entry's files break one of the lane's own rules.
    #[error("{path}: {problem}")]
    Refused {
        /// The file or folder that was refused.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl BundleError {
    /// Whether the files could not be read, which says nothing about the entry itself.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Unreadable { .. })
    }
}

#[derive(PartialEq)]
enum Treatment {
    Read,
    Ignore,
    /// Note that it is there, and no more.
    List,
}

impl Folder {
    /// Reads the files that may run, which must include `entrypoint`.
    ///
    /// It leaves out bytecode, which could differ from its source, and hidden files, which may hold
    /// keys.
    pub fn to_run(root: &Path, entrypoint: &'static str) -> Result<Self, BundleError> {
        let no_entrypoint = || BundleError::NoEntrypoint { path: root.into(), entrypoint };
        if root.is_dir() && !root.join(entrypoint).exists() {
            return Err(no_entrypoint());
        }
        let folder = Self::read(root, to_run)?;
        folder.bundle.get(entrypoint).ok_or_else(no_entrypoint)?;
        folder.whole(root)
    }

    /// Reads the same files as [`to_run`](Self::to_run), but attaches the large ones.
    ///
    /// `root` may also be one file, which is then called `lone_name`, if that is given. All the
    /// files together may hold at most `most_mib` MiB.
    pub fn with_attachments(
        root: &Path,
        lone_name: Option<&str>,
        most_mib: u64,
    ) -> Result<EntryFiles, BundleError> {
        let unreadable =
            |path: &Path, source| BundleError::Unreadable { path: path.into(), source };
        let metadata = fs::metadata(root).map_err(|source| unreadable(root, source))?;
        let mut folder = Self::default();
        if metadata.is_file() {
            let name = lone_name.or(root.file_name().and_then(|name| name.to_str()));
            let name =
                name.ok_or_else(|| BundleError::BadName(root.into()))?.trim_start_matches('.');
            if metadata.len() > MAX_INLINE_BYTES {
                folder.unread.push((name.into(), Some(metadata.len())));
            } else {
                folder.bundle.files.insert(
                    name.into(),
                    fs::read(root).map_err(|source| unreadable(root, source))?,
                );
            }
        } else {
            folder =
                Self::read_within(root, MAX_INLINE_BYTES, MAX_BYTES - MAX_INLINE_BYTES, to_run)?;
        }
        if let Some(name) = folder.irregular.first() {
            return Err(BundleError::NotRegular(root.join(name)));
        }
        let inline =
            folder.bundle.files().map(|(name, content)| (name, Some(content.len() as u64)));
        let sizes = inline.chain(folder.unread.iter().map(|(name, size)| (&**name, *size)));
        let sizes: Option<Vec<_>> = sizes.map(|(name, size)| Some((size?, name))).collect();
        let sizes = sizes.ok_or_else(|| BundleError::TooManyFiles(root.into()))?;
        if sizes.iter().fold(0, |sum, (size, _)| size.saturating_add(sum)) > most_mib << 20 {
            let largest = sizes.iter().max().map_or("", |(_, name)| name).into();
            return Err(BundleError::OverLimit { path: root.into(), most_mib, largest });
        }
        let attach = |(name, size): &(String, Option<u64>)| {
            let path = if metadata.is_file() { root.into() } else { root.join(name) };
            let read = fs::File::open(&path)
                .and_then(|file| Attachment::read(name, file.take(size.unwrap_or(0)), io::sink()));
            Ok(AttachedFile { attachment: read.map_err(|source| unreadable(&path, source))?, path })
        };
        let attached = folder.unread.iter().map(attach).collect::<Result<Vec<_>, _>>()?;
        if !attached.is_empty() {
            let list: Vec<_> = attached.iter().map(|file| &file.attachment).collect();
            let list =
                serde_json::to_vec_pretty(&list).map_err(|error| unreadable(root, error.into()))?;
            folder.bundle.files.insert(ATTACHED.into(), list);
        }
        Ok(EntryFiles { bundle: folder.bundle, attached })
    }

    /// Lists and hashes the files that [`with_attachments`](Self::with_attachments) would take.
    pub fn to_publish(root: &Path) -> Result<Vec<AttachedFile>, BundleError> {
        let EntryFiles { bundle, .. } = Self::with_attachments(root, None, MAX_PUBLISHED_MIB)?;
        let locate = |attachment: Attachment| AttachedFile {
            path: if root.is_file() { root.into() } else { root.join(&attachment.name) },
            attachment,
        };
        Ok(bundle.listing().into_iter().map(locate).collect())
    }

    /// The hidden files and folders that [`with_attachments`](Self::with_attachments) leaves out,
    /// apart from those that tools make.
    pub fn hidden(root: &Path) -> Result<Vec<String>, BundleError> {
        let treat = |entry: &DirEntry, name: &str| match name {
            _ if is_ignored_file(name) || is_foreign(entry) || TOOL_FILES.contains(&name) => {
                Treatment::Ignore
            }
            _ if name.starts_with('.') || name == SEAL => Treatment::List,
            _ if entry.file_type().is_dir() => Treatment::Read,
            _ => Treatment::Ignore,
        };
        Ok(Self::read(root, treat)?.unread.into_iter().map(|(name, _)| name).collect())
    }

    /// Reads exactly the files that the published digest counts.
    pub fn to_digest(root: &Path) -> Result<Bundle, BundleError> {
        let folder = Self::read(root, |entry, name| {
            let is_file = entry.file_type().is_file();
            let uncounted = UNCOUNTED_FOLDERS.contains(&name)
                || (is_file && (is_bytecode(name) || (entry.depth() == 1 && name == SEAL)));
            if uncounted { Treatment::Ignore } else { Treatment::Read }
        })?;
        folder.regular(root)
    }

    /// Reads the files that a seal is bound to and a room runs, and the seal if there is one.
    pub fn to_seal(root: &Path) -> Result<(Bundle, Option<Vec<u8>>), BundleError> {
        let folder = Self::read(root, |_, name| {
            if is_ignored_file(name) { Treatment::Ignore } else { Treatment::Read }
        })?;
        let mut bundle = folder.regular(root)?;
        let seal = bundle.remove(SEAL);
        Ok((bundle, seal))
    }

    /// Reads everything for screening, except what [`is_ignored_file`] names.
    ///
    /// Of the folders at the top, only those in `enter` are entered.
    pub fn to_screen(root: &Path, enter: &[&str]) -> Result<Self, BundleError> {
        Self::read(root, |entry, name| match entry.file_type().is_dir() {
            _ if is_ignored_file(name) => Treatment::Ignore,
            true if entry.depth() == 1 && !enter.contains(&name) => Treatment::List,
            _ => Treatment::Read,
        })
    }

    fn regular(self, root: &Path) -> Result<Bundle, BundleError> {
        match self.irregular.first() {
            Some(name) => Err(BundleError::NotRegular(root.join(name))),
            None => Ok(self.whole(root)?.bundle),
        }
    }

    fn whole(self, root: &Path) -> Result<Self, BundleError> {
        if self.unread.is_empty() {
            Ok(self)
        } else {
            Err(BundleError::TooLarge { path: root.into() })
        }
    }

    fn read(
        root: &Path,
        treat: impl Fn(&DirEntry, &str) -> Treatment,
    ) -> Result<Self, BundleError> {
        Self::read_within(root, MAX_BYTES, MAX_BYTES, treat)
    }

    fn read_within(
        root: &Path,
        largest: u64,
        mut room: u64,
        treat: impl Fn(&DirEntry, &str) -> Treatment,
    ) -> Result<Self, BundleError> {
        let unreadable =
            |path: &Path, source| BundleError::Unreadable { path: path.into(), source };
        if !fs::metadata(root).map_err(|source| unreadable(root, source))?.is_dir() {
            return Err(BundleError::NotAFolder(root.into()));
        }
        let mut folder = Self::default();
        let mut seen = 0;
        let mut walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(root).to_owned();
                unreadable(&path, error.into())
            })?;
            let path = entry.path();
            let kind = entry.file_type();
            let treatment = treat(&entry, &entry.file_name().to_string_lossy());
            if kind.is_dir() && treatment != Treatment::Read {
                walk.skip_current_dir();
            }
            if treatment == Treatment::Ignore {
                continue;
            }
            let name = path
                .strip_prefix(root)
                .unwrap_or(path)
                .to_str()
                .ok_or_else(|| BundleError::BadName(path.into()))?
                .to_owned();
            seen += 1;
            if seen > MAX_ENTRIES {
                folder.unread.push((name, None));
                break;
            } else if treatment == Treatment::List {
                folder.unread.push((name, None));
            } else if kind.is_file() {
                let size = entry.metadata().map_or(0, |metadata| metadata.len());
                let mut content = Vec::new();
                if size > room.min(largest) {
                    folder.unread.push((name, Some(size)));
                    continue;
                }
                let read =
                    fs::File::open(path).and_then(|file| file.take(room).read_to_end(&mut content));
                room -= read.map_err(|source| unreadable(path, source))? as u64;
                folder.bundle.files.insert(name, content);
            } else if !kind.is_dir() {
                folder.irregular.push(name);
            }
        }
        Ok(folder)
    }
}

fn to_run(entry: &DirEntry, name: &str) -> Treatment {
    if is_foreign(entry) || name.starts_with('.') || name == SEAL || is_ignored_file(name) {
        Treatment::Ignore
    } else {
        Treatment::Read
    }
}

fn is_foreign(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
        && FOREIGN_FOLDER_MARKS.iter().any(|mark| entry.path().join(mark).exists())
}

/// Whether an editor, a tool or the system left this behind. It is never screened and never runs.
pub fn is_ignored_file(name: &str) -> bool {
    DROPPINGS.contains(&name)
        || is_bytecode(name)
        || name.ends_with('~')
        || name.ends_with(".swp")
        || name.starts_with("._")
}

/// Whether the published digest would leave this file out.
pub fn is_uncounted(path: &str) -> bool {
    path == SEAL
        || is_bytecode(path)
        || path.split('/').any(|part| UNCOUNTED_FOLDERS.contains(&part))
}

fn is_bytecode(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension == "pyc" || extension == "pyo")
}
