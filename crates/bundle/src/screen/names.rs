//! Telling the names that an entry makes up from those that mean something outside it.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::{AnyNodeRef as Node, Expr};
use ruff_text_size::{Ranged, TextSize};

use super::pieces::{is_special, last_name};
use super::source::Mark;

/// How a name is used in one place.
#[derive(Debug, Clone)]
pub(super) struct Usage {
    role: Role,
    /// Whether the name is made up here.
    binds: bool,
    /// Where the outermost function around it starts, and that function's name.
    function: Option<(TextSize, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Role {
    Variable,
    Parameter,
    /// In a `global` statement.
    Global,
    /// An attribute, a method or a class's field.
    Member,
    /// The keyword of an argument to the function with this name.
    Keyword(String),
    /// A part of a module's name.
    Module,
}

/// A mark, with a number in place of a made-up name.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Numbered {
    Kept(Mark),
    /// The names of one scope, in the order in which they first appear.
    Own(usize),
    /// The parameter in this position.
    Keyword(usize),
}

/// Where a made-up name has its meaning. A function is known by its module's number and its start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Local(usize, TextSize),
    Global,
    Member,
    Module,
}

impl Usage {
    /// The use of the name in the last of the nodes in `path`, each of which holds the next.
    pub fn of(path: &[Node]) -> Self {
        let [outer, parent, node] = [2, 1, 0].map(|back| path.iter().nth_back(back).copied());
        let in_class = |holder: Option<Node>| matches!(holder, Some(Node::StmtClassDef(_)));
        let defined = |holder| if in_class(holder) { Role::Member } else { Role::Variable };
        let (role, binds) = match (parent, node) {
            (_, Some(Node::ExprName(name))) if name.ctx.is_store() => (defined(outer), true),
            (_, Some(Node::ExprName(_))) => (Role::Variable, false),
            (Some(Node::ExprAttribute(attribute)), _) => (Role::Member, attribute.ctx.is_store()),
            (Some(Node::StmtFunctionDef(_) | Node::StmtClassDef(_)), _) => (defined(outer), true),
            (Some(Node::Parameter(_)), _) => (Role::Parameter, true),
            (Some(Node::ExceptHandlerExceptHandler(_)), _) => (Role::Variable, true),
            (Some(Node::StmtGlobal(_)), _) => (Role::Global, false),
            (Some(Node::Keyword(_)), _) => {
                let call = path.iter().nth_back(3).and_then(|call| call.expr_call());
                let callee =
                    call.map(|call| &*call.func).filter(|func| !matches!(func, Expr::Call(_)));
                (Role::Keyword(callee.map(last_name).unwrap_or_default()), false)
            }
            (Some(Node::Alias(alias)), Some(node)) if alias.name.start() != node.start() => {
                (Role::Variable, true)
            }
            (Some(Node::Alias(_)), _) if matches!(outer, Some(Node::StmtImport(_))) => {
                (Role::Module, false)
            }
            (Some(Node::StmtImportFrom(_)), _) => (Role::Module, false),
            _ => (Role::Variable, false),
        };
        // A function's own name is outside it.
        let own = if matches!(parent, Some(Node::StmtFunctionDef(_))) { 2 } else { 1 };
        let mut around = path[..path.len().saturating_sub(own)].iter();
        let function = around.find_map(|node| match node {
            Node::StmtFunctionDef(function) => Some((function.start(), function.name.to_string())),
            Node::ExprLambda(lambda) => Some((lambda.start(), String::new())),
            _ => None,
        });
        Self { role, binds, function }
    }

    /// The scopes in which its name may be made up, nearest first. `module` is the number of its own.
    fn scopes(&self, module: usize) -> Vec<Scope> {
        let local = self.function.as_ref().map(|(start, _)| Scope::Local(module, *start));
        match self.role {
            Role::Variable | Role::Parameter | Role::Global => {
                local.into_iter().chain([Scope::Global, Scope::Module]).collect()
            }
            Role::Member => vec![Scope::Member],
            Role::Module => vec![Scope::Module],
            Role::Keyword(_) => Vec::new(),
        }
    }
}

/// `marks`, in a form that no renaming changes. Each name has its usage and its module's number.
///
/// `modules` are the names of the entry's own modules and packages, and `fixed` those that its lane looks up.
pub(super) fn numbered(
    marks: &[(&Mark, Option<(&Usage, usize)>)],
    modules: &[&str],
    fixed: &[&str],
) -> Vec<Numbered> {
    let names = || {
        marks.iter().filter_map(|&(mark, usage)| match mark {
            Mark::Name(name) => usage.map(|(usage, module)| (&**name, usage, module)),
            _ => None,
        })
    };
    let nearest = |usage: &Usage, module| usage.scopes(module).first().copied();
    let mut own: HashSet<_> = modules.iter().map(|&name| (Scope::Module, name)).collect();
    let mut parameters = HashMap::<&str, Vec<&str>>::new();
    for (name, usage, module) in
        names().filter(|(name, usage, _)| usage.binds && !is_fixed(name, fixed))
    {
        own.extend(nearest(usage, module).map(|scope| (scope, name)));
        if let (Role::Parameter, Some((_, function))) = (&usage.role, &usage.function) {
            parameters.entry(function).or_default().push(name);
        }
    }
    for (name, usage, module) in names().filter(|(_, usage, _)| usage.role == Role::Global) {
        nearest(usage, module).into_iter().for_each(|scope| _ = own.remove(&(scope, name)));
        own.insert((Scope::Global, name));
    }

    let mut numbers = HashMap::new();
    let mut number = |name, usage: &Usage, module| {
        if let Role::Keyword(callee) = &usage.role {
            return parameters
                .get(&**callee)?
                .iter()
                .position(|it| *it == name)
                .map(Numbered::Keyword);
        }
        let scope = usage.scopes(module).into_iter().find(|scope| own.contains(&(*scope, name)))?;
        let next = numbers.len();
        Some(Numbered::Own(*numbers.entry((scope, name)).or_insert(next)))
    };
    let each = marks.iter().map(|&(mark, usage)| match (mark, usage) {
        (Mark::Name(name), Some((usage, module))) => number(&**name, usage, module).ok_or(mark),
        _ => Err(mark),
    });
    each.map(|numbered| numbered.unwrap_or_else(|mark| Numbered::Kept(mark.clone()))).collect()
}

/// Whether Python or the lane gives this name its meaning.
fn is_fixed(name: &str, fixed: &[&str]) -> bool {
    is_special(name) || fixed.contains(&name)
}
