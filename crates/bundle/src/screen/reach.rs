//! The code of an entry that can run.
//!
//! It goes by names alone, and keeps every definition that a name might mean.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::Module;
use super::names::{Numbered, numbered};
use super::pieces::{Piece, PieceKind};
use super::source::Mark;

/// With any of these, a program can reach a definition without naming it.
const REFLECTION: [&str; 13] = [
    "getattr",
    "attrgetter",
    "methodcaller",
    "globals",
    "locals",
    "vars",
    "eval",
    "exec",
    "getmembers",
    "import_module",
    "__import__",
    "__dict__",
    "__getattribute__",
];

/// How a lane calls into an entry.
#[derive(Debug, Clone, Copy)]
pub struct EntryPoints {
    /// The file that it imports.
    pub file: &'static str,
    /// The names that it looks up there, and the classes of its own that call nothing else.
    pub names: &'static [&'static str],
}

/// The code of an entry that can run, without its comments and layout.
pub struct Code {
    /// Statements in the order in which they are written, and definitions in that in which they are used.
    pub(super) marks: Vec<Mark>,
    /// The same, in a form that no renaming changes.
    pub(super) numbered: Vec<Numbered>,
    /// The names that this code makes up.
    pub(super) own_names: HashSet<String>,
}

/// A module, or one piece of it, by their numbers.
type Part = (usize, Option<usize>);

struct Search<'a> {
    modules: &'a [Module],
    /// The base classes that leave it to the entry alone to call its methods.
    known_bases: HashSet<&'a str>,
    used: HashSet<&'a str>,
    /// The pieces that wait for each name to be used.
    waiting: HashMap<&'a str, Vec<Part>>,
    /// The parts that can run, in the order in which they were found.
    found: Vec<Part>,
    is_found: HashSet<Part>,
    unread: VecDeque<Part>,
}

impl Code {
    /// The part of `modules` that can run when a lane calls them through `entry_points`.
    pub fn of(modules: &[Module], entry_points: EntryPoints) -> Self {
        let own = modules.iter().flat_map(|module| &module.own_names).map(|(_, name)| &**name);
        let mut known: HashSet<_> = own.chain(entry_points.names.iter().copied()).collect();
        let pieces = || modules.iter().flat_map(|module| &module.pieces);
        // A base of the entry's own may itself derive from one that calls back.
        if pieces().any(|piece| piece.may_be_called_back(&known)) {
            known = entry_points.names.iter().copied().collect();
        }
        let mut search = Search {
            modules,
            known_bases: known,
            used: entry_points.names.iter().copied().collect(),
            waiting: HashMap::new(),
            found: Vec::new(),
            is_found: HashSet::new(),
            unread: VecDeque::new(),
        };
        search.import(|module| module.path == entry_points.file);
        search.read_all();
        if search.is_reflective() {
            search.import(|_| true);
            pieces().flat_map(|piece| &piece.names).for_each(|name| search.use_name(name));
            search.read_all();
        }
        search.into_code(entry_points)
    }
}

impl<'a> Search<'a> {
    fn find(&mut self, part: Part) {
        if self.is_found.insert(part) {
            self.found.push(part);
            self.unread.push_back(part);
        }
    }

    fn import(&mut self, is_meant: impl Fn(&Module) -> bool) {
        let modules = self.modules;
        (0..modules.len())
            .filter(|&at| is_meant(&modules[at]))
            .for_each(|at| self.find((at, None)));
    }

    fn use_name(&mut self, name: &'a str) {
        if self.used.insert(name) {
            self.waiting.remove(name).into_iter().flatten().for_each(|part| self.find(part));
        }
    }

    fn read_all(&mut self) {
        while let Some(part @ (at, piece)) = self.unread.pop_front() {
            let module = &self.modules[at];
            if piece.is_none() {
                // An import runs its module, even if nothing uses what it binds.
                let named: HashSet<_> =
                    module.imported.iter().flat_map(|it| it.split('.')).collect();
                self.import(|other| stems(other).last().is_some_and(|stem| named.contains(stem)));
            }
            for (marks, inner) in self.divide(part) {
                for place in
                    marks.filter(|place| module.plain_lookups.binary_search(place).is_err())
                {
                    match &module.shape[place] {
                        Mark::Name(name) => self.use_name(name),
                        Mark::Value(text) => self.use_name(text.trim_matches('"')),
                        Mark::Open(_) | Mark::Close | Mark::Sign(_) => {}
                    }
                }
                inner
                    .into_iter()
                    .for_each(|inner| self.offer((at, Some(inner)), &module.pieces[inner]));
            }
        }
    }

    /// Finds a piece at once if it matters, and otherwise when one of its names is used.
    fn offer(&mut self, part: Part, piece: &'a Piece) {
        if piece.may_be_called_back(&self.known_bases)
            || piece.names.iter().any(|name| self.used.contains(&**name))
        {
            return self.find(part);
        }
        piece.names.iter().for_each(|name| self.waiting.entry(name).or_default().push(part));
    }

    /// A part's own stretches of marks, each with the piece that follows it.
    fn divide(&self, (at, piece): Part) -> Vec<(Range<usize>, Option<usize>)> {
        let Module { pieces, shape, .. } = &self.modules[at];
        let Range { mut start, end } = piece.map_or(0..shape.len(), |it| pieces[it].marks.clone());
        let mut next = piece.map_or(0, |piece| piece + 1);
        let mut stretches = Vec::new();
        while let Some(inner) = pieces.get(next).filter(|inner| inner.marks.start < end) {
            stretches.push((start..inner.marks.start, Some(next)));
            start = inner.marks.end;
            next = pieces.partition_point(|piece| piece.marks.start < start).max(next + 1);
        }
        stretches.push((start..end, None));
        stretches
    }

    fn is_reflective(&self) -> bool {
        REFLECTION.iter().any(|name| self.used.contains(name))
    }

    fn into_code(self, entry_points: EntryPoints) -> Code {
        let mut stretches = Vec::new();
        let standing = self.found.iter().filter(|&&part| self.stands_alone(part));
        standing.for_each(|&part| self.collect(part, &mut stretches));
        let imported = self.found.iter().filter(|(_, piece)| piece.is_none());
        let modules = Vec::from_iter(imported.flat_map(|&(at, _)| stems(&self.modules[at])));

        let mut own_names: HashSet<_> = modules.iter().map(|&name| name.to_owned()).collect();
        let mut marks = Vec::new();
        for (at, places) in stretches {
            let Module { shape, usages, own_names: made_up, .. } = &self.modules[at];
            let [first, end] = [places.start, places.end]
                .map(|bound| made_up.partition_point(|(place, _)| *place < bound));
            own_names.extend(made_up[first..end].iter().map(|(_, name)| name.clone()));
            marks.extend(
                places.map(|place| (&shape[place], usages.get(&place).map(|usage| (usage, at)))),
            );
        }
        Code {
            numbered: numbered(&marks, &modules, entry_points.names),
            marks: marks.into_iter().map(|(mark, _)| mark.clone()).collect(),
            own_names,
        }
    }

    fn stands_alone(&self, (at, piece): Part) -> bool {
        piece.is_none_or(|piece| self.modules[at].pieces[piece].kind == PieceKind::Definition)
    }

    /// Adds the stretches of a part that can run, each with its module's number.
    fn collect(&self, part @ (at, _): Part, stretches: &mut Vec<(usize, Range<usize>)>) {
        for (places, inner) in self.divide(part) {
            stretches.push((at, places));
            if self.is_found.contains(&(at, inner)) && !self.stands_alone((at, inner)) {
                self.collect((at, inner), stretches);
            }
        }
    }
}

/// The names of the packages that a module is in, and its own.
fn stems(module: &Module) -> impl Iterator<Item = &str> {
    module.path.trim_end_matches(".py").trim_end_matches("/__init__").split('/')
}
