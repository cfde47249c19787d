//! The dashboard as a static site, with the ledger beside it.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::duel;
use dethrone_ledger::{Shelf, Store, durable, part_name};

use super::lists::Paging;
use super::route::Route;
use super::{Site, Viewing};

/// By this a folder is known to be an export, and so safe to write over.
const MARK: &str = ".dethrone-export";

/// Why a site was not exported.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The destination holds files, and is not an earlier export.
    #[error("{0} holds other files. Give a new or empty folder, or an earlier export")]
    Occupied(PathBuf),
    /// The destination is inside the ledger's own folder.
    #[error("{0} is inside the ledger. Give a folder outside it")]
    Inside(PathBuf),
    /// The destination holds an export of a history that this ledger does not continue.
    #[error("{0} holds a history that this ledger does not continue. Give another folder")]
    Diverged(PathBuf),
    /// The destination could not be checked or written.
    #[error("cannot export to {path}: {source}")]
    Write {
        /// The destination.
        path: PathBuf,
        /// Why it failed.
        source: io::Error,
    },
}

impl From<ExportError> for dethrone_command::Error {
    fn from(error: ExportError) -> Self {
        Self::input(error)
    }
}

/// Writes every page and the ledger to `out`, and returns how many pages that is. The home page is
/// last, so no link leads to a page that is yet to come.
pub fn export(site: &Site, out: &Path) -> Result<usize, ExportError> {
    check_destination(&site.store, out)?;
    let write = || {
        durable::write(&out.join(MARK), b"")?;
        // The ledger is copied after this list is made, so it holds whatever those pages link to.
        let routes = routes(site);
        let copy = Store::without_links(out.join("ledger"));
        copy_ledger(&site.store, &copy)?;
        write_archive(&copy, &out.join("ledger.tar"))?;
        let seasons = (1..=site.history().seasons.len() as u32 + 1).map(Route::Csv);
        // A duel lists its own pages of JSON.
        let json = routes
            .iter()
            .filter(|route| !matches!(route, Route::Duel(_) | Route::Api(_)))
            .map(|route| route.clone().api());
        let pages = json.chain(routes.iter().cloned());
        for route in seasons.chain([Route::Feed]).chain(pages) {
            if let Some(content) = site.render(&route, Viewing::Exported, None) {
                write_if_changed(&out.join(route.path()), content.as_bytes())?;
            }
        }
        Ok(routes.iter().filter(|route| !matches!(route, Route::Api(_))).count())
    };
    write().map_err(|source| ExportError::Write { path: out.into(), source })
}

/// An export must cost nobody a file: neither a stranger's, nor a better copy of the ledger.
fn check_destination(store: &Store, out: &Path) -> Result<(), ExportError> {
    let failed = |source| ExportError::Write { path: out.into(), source };
    let absolute = std::path::absolute(out).map_err(failed)?;
    let nearest = absolute.ancestors().find(|folder| folder.exists()).unwrap_or(&absolute);
    // Where `missing/..` leads cannot be checked until the folder is made.
    if absolute
        .components()
        .skip(nearest.components().count())
        .any(|part| part == Component::ParentDir)
    {
        return Err(failed(io::ErrorKind::NotFound.into()));
    }
    if nearest
        .canonicalize()
        .map_err(failed)?
        .starts_with(store.root().canonicalize().map_err(failed)?)
    {
        return Err(ExportError::Inside(out.into()));
    }
    if out.exists() && !out.join(MARK).exists() {
        let mut files = out.read_dir().map_err(failed)?.flatten();
        if files.any(|file| !file.file_name().as_encoded_bytes().starts_with(b".")) {
            return Err(ExportError::Occupied(out.into()));
        }
    }
    let earlier = Store::at(out.join("ledger"));
    for name in (0..).map(part_name) {
        let Ok(exported) = earlier.read(&name) else { break };
        if !store.read(&name).is_ok_and(|part| part.starts_with(&exported)) {
            return Err(ExportError::Diverged(out.into()));
        }
    }
    Ok(())
}

/// Writes the whole store to `sink` as a tar archive, in a folder called `ledger`.
pub fn archive(store: &Store, sink: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(sink);
    store.copy(|name, size, content| {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("ledger/{name}"), content)
    })?;
    archive.into_inner()?.flush()
}

/// Brings `copy` up to date. A clip or a large file is linked, and whatever the copy holds already is left alone.
fn copy_ledger(store: &Store, copy: &Store) -> io::Result<()> {
    store.copy(|name, _, content| {
        let path = copy.root().join(name);
        let hash =
            name.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default();
        let Some(shelf) = Shelf::ALL.into_iter().find(|shelf| shelf.name(hash) == name) else {
            let mut bytes = Vec::new();
            return content.read_to_end(&mut bytes).and_then(|_| write_if_changed(&path, &bytes));
        };
        let source = store.root().join(name);
        if is_same_file(&source, &path) || copy.check(shelf, hash).is_ok() {
            Ok(())
        } else if [Shelf::Media, Shelf::Files].contains(&shelf) {
            durable::remove(&path).and_then(|()| durable::link(&source, &path))
        } else {
            durable::write_from(&path, |file| io::copy(content, file).map(drop))
        }
    })
}

/// Writes the archive of `copy`, unless the one at `path` is newer than all that it would hold.
fn write_archive(copy: &Store, path: &Path) -> io::Result<()> {
    let changed = |path: &Path| path.metadata().map(|file| (file.ctime(), file.ctime_nsec())).ok();
    let mut is_current = true;
    copy.copy(|name, _, _| {
        is_current &= changed(&copy.root().join(name)) < changed(path);
        Ok(())
    })?;
    if is_current {
        Ok(())
    } else {
        durable::write_from(path, |file| archive(copy, BufWriter::new(file)))
    }
}

fn write_if_changed(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        Ok(())
    } else {
        durable::write(path, content)
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let [one, other] =
        [one, other].map(|path| path.metadata().map(|file| (file.dev(), file.ino())).ok());
    one.is_some() && one == other
}

fn routes(site: &Site) -> Vec<Route> {
    let mut routes = Vec::new();
    let rows = site.history().rows.clone();
    for row in &rows {
        if let route @ Route::Epoch(_) = row.route() {
            routes.push(route);
            continue;
        }
        routes.extend(duel::routes(site, row));
        routes.extend(
            row.entered().filter(|who| !who.digest.is_empty()).map(|_| Route::Entry(row.seq)),
        );
    }
    let history = site.history();
    let lists = history
        .alphabet
        .values()
        .map(|id| Route::Entrant(id.clone(), 1))
        .chain([Route::Entrants(1), Route::History(1)]);
    for paging in lists.filter_map(|list| Paging::of(&history, &list)) {
        routes.extend((1..=paging.count).rev().map(|number| paging.route(number)));
    }
    routes.extend((1..=history.seasons.len() as u32 + 1).map(Route::Season));
    routes.extend([Route::Standings, Route::Rules, Route::Home]);
    routes
}
