//! The parts of a module that may never run: dead statements, and definitions that nothing need use.

use std::collections::HashSet;
use std::ops::Range;

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{self as ast, AnyNodeRef as Node, Expr, Stmt};
use ruff_text_size::Ranged;

use super::outline::{dotted, is_never_taken};

/// Decorators that do nothing with a definition until it is used.
const INERT_DECORATORS: [&str; 7] = [
    "staticmethod",
    "classmethod",
    "property",
    "cached_property",
    "cache",
    "lru_cache",
    "dataclass",
];

/// A part of a module that runs only on some condition, if at all.
#[derive(Debug)]
pub(super) struct Piece {
    /// Where it is in the module's shape.
    pub marks: Range<usize>,
    pub kind: PieceKind,
    /// The names that it binds. It matters once any of them is used.
    pub names: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum PieceKind {
    /// A function or a class at the top of a module or of a class, where its place does not matter.
    Definition,
    /// A method of a class that has these bases, which may call it themselves.
    Method(Vec<String>),
    /// Anything else.
    Statement,
}

/// Finds whether an expression holds anything that could do more than give a value.
#[derive(Default)]
struct Effects(bool);

impl Piece {
    /// The piece that `node` is, if it is one. `around` are the nodes that hold it, outermost first.
    pub fn of(node: Node, around: &[Node], start: usize) -> Option<Self> {
        let parent = around.last();
        let in_class = parent.and_then(|parent| parent.stmt_class_def());
        let statement = |names: Vec<String>| Some((PieceKind::Statement, names));
        let (kind, names) = match node {
            _ if parent.is_some_and(|parent| is_unreachable(node, *parent)) => {
                statement(Vec::new())
            }
            Node::StmtPass(_) => statement(Vec::new()),
            Node::StmtExpr(bare) if !has_effects(&bare.value) => statement(Vec::new()),
            Node::StmtIf(branch)
                if is_false(&branch.test) && branch.elif_else_clauses.is_empty() =>
            {
                statement(Vec::new())
            }
            Node::StmtWhile(repeat) if is_false(&repeat.test) && repeat.orelse.is_empty() => {
                statement(Vec::new())
            }
            Node::StmtFunctionDef(function)
                if are_inert(&function.decorator_list) && !is_special(&function.name) =>
            {
                let bases =
                    |class: &ast::StmtClassDef| class.bases().iter().map(last_name).collect();
                let kind = match (in_class, parent) {
                    (Some(class), _) => PieceKind::Method(bases(class)),
                    (None, None) => PieceKind::Definition,
                    (None, Some(_)) => PieceKind::Statement,
                };
                Some((kind, vec![function.name.to_string()]))
            }
            // A base class can register whatever derives from it.
            Node::StmtClassDef(class)
                if parent.is_none()
                    && class.arguments.is_none()
                    && are_inert(&class.decorator_list) =>
            {
                Some((PieceKind::Definition, vec![class.name.to_string()]))
            }
            // A class's fields can matter without being named, as a dataclass's do.
            _ if in_class.is_some() => None,
            Node::StmtAssign(assignment) if !has_effects(&assignment.value) => {
                statement(assignment.targets.iter().map(plain_name).collect::<Option<_>>()?)
            }
            Node::StmtAnnAssign(typed) if !typed.value.as_deref().is_some_and(has_effects) => {
                statement(vec![plain_name(&typed.target)?])
            }
            Node::StmtImport(ast::StmtImport { names, .. })
            | Node::StmtImportFrom(ast::StmtImportFrom { names, .. }) => {
                statement(names.iter().map(bound_by).collect::<Option<_>>()?)
            }
            Node::Alias(alias) => statement(vec![bound_by(alias)?]),
            _ => None,
        }?;
        Some(Self { marks: start..start, kind, names })
    }

    /// Whether it is a method of a class with any other base than those that are `known`.
    pub fn may_be_called_back(&self, known: &HashSet<&str>) -> bool {
        matches!(&self.kind, PieceKind::Method(bases) if bases.iter().any(|base| !known.contains(&**base)))
    }
}

/// Whether `node` comes after a statement of its own block that always leaves the block.
fn is_unreachable(node: Node, parent: Node) -> bool {
    let block = match parent {
        Node::StmtFunctionDef(function) => &function.body,
        Node::StmtIf(branch) => &branch.body,
        Node::ElifElseClause(branch) => &branch.body,
        Node::StmtFor(repeat) => &repeat.body,
        Node::StmtWhile(repeat) => &repeat.body,
        Node::StmtWith(block) => &block.body,
        _ => return false,
    };
    let leaves = |statement: &Stmt| {
        matches!(statement, Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break(_) | Stmt::Continue(_))
    };
    let at = block.binary_search_by_key(&node.start(), Ranged::start);
    node.is_statement() && at.is_ok_and(|at| block[..at].iter().any(leaves))
}

fn is_false(test: &Expr) -> bool {
    match test {
        Expr::BooleanLiteral(boolean) => !boolean.value,
        Expr::NumberLiteral(number) => number.value.as_int().is_some_and(|int| *int == 0),
        Expr::NoneLiteral(_) => true,
        Expr::Compare(comparison) if comparison.ops.first() != Some(&ast::CmpOp::Eq) => false,
        _ => is_never_taken(test),
    }
}

fn are_inert(decorators: &[ast::Decorator]) -> bool {
    decorators
        .iter()
        .all(|decorator| INERT_DECORATORS.contains(&&*last_name(&decorator.expression)))
}

/// The `c` of `a.b.c`, `a.b.c(...)` or `a.b.c[...]`.
pub(super) fn last_name(expression: &Expr) -> String {
    match expression {
        Expr::Call(call) => last_name(&call.func),
        Expr::Subscript(subscript) => last_name(&subscript.value),
        _ => dotted(expression)
            .and_then(|name| Some(name.rsplit('.').next()?.into()))
            .unwrap_or_default(),
    }
}

/// Whether Python itself may use this name.
pub(super) fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

fn plain_name(target: &Expr) -> Option<String> {
    target.as_name_expr().map(|name| name.id.to_string()).filter(|name| !is_special(name))
}

fn bound_by(alias: &ast::Alias) -> Option<String> {
    let name = alias.asname.as_ref().unwrap_or(&alias.name);
    name.split('.').next().filter(|name| *name != "*").map(Into::into)
}

fn has_effects(expression: &Expr) -> bool {
    let mut effects = Effects::default();
    effects.visit_expr(expression);
    effects.0
}

impl Visitor<'_> for Effects {
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Call(_)
            | Expr::Await(_)
            | Expr::Yield(_)
            | Expr::YieldFrom(_)
            | Expr::Named(_) => self.0 = true,
            Expr::Lambda(_) => {}
            _ => walk_expr(self, expression),
        }
    }
}
