//! What a module's top level binds, as far as reading it can tell.

use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::source::Lines;

/// One name that a Python module binds at its top level.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Binding {
    /// An import, which makes `name` stand for `target`.
    Import {
        /// The name that is bound. `*` takes every name in the module `target`.
        name: String,
        /// The dotted name that is imported. Leading dots make it relative.
        target: String,
        /// The line on which the statement starts.
        line: usize,
    },
    /// A class definition.
    Class {
        /// The name that the class is given.
        name: String,
        /// Its base classes, leaving out any that is not a dotted name.
        bases: Vec<String>,
        /// The functions that are defined directly in its body.
        methods: Vec<Method>,
        /// The line on which the definition starts.
        line: usize,
    },
    /// An assignment to a name, or a `del` of it.
    Assign {
        /// The name that is assigned or deleted.
        name: String,
        /// The dotted name that is assigned to it. Any other value, or a deletion, gives `None`.
        target: Option<String>,
        /// The line on which the statement starts.
        line: usize,
    },
}

/// A function that is defined in a class's body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Method {
    /// The name after `def`.
    pub name: String,
    /// Whether it is defined with `async def`.
    pub is_async: bool,
    /// Whether it has any decorator.
    pub decorated: bool,
    /// The line that holds its name.
    pub line: usize,
}

/// Follows the first branch of an `if` and the body of a `try`.
pub(super) fn outline(body: &[Stmt], lines: &Lines) -> Vec<Binding> {
    let of_statement = |statement: &Stmt| -> Vec<Binding> {
        let line = lines.at(statement.start());
        let assign = |targets: &[Expr], value: Option<&Expr>| {
            let names = targets.iter().filter_map(Expr::as_name_expr);
            names
                .map(|name| Binding::Assign {
                    name: name.id.to_string(),
                    target: value.and_then(dotted),
                    line,
                })
                .collect()
        };
        match statement {
            Stmt::Import(import) => (import.names.iter())
                .map(|alias| {
                    let top = alias.name.split('.').next().unwrap_or_default();
                    let (name, target) =
                        alias.asname.as_deref().map_or((top, top), |name| (name, &alias.name));
                    Binding::Import { name: name.into(), target: target.into(), line }
                })
                .collect(),
            Stmt::ImportFrom(import) => (import.names.iter())
                .map(|alias| {
                    let parts = import
                        .module
                        .as_deref()
                        .into_iter()
                        .chain(Some(alias.name.as_str()).filter(|name| *name != "*"));
                    let target =
                        ".".repeat(import.level as usize) + &Vec::from_iter(parts).join(".");
                    Binding::Import {
                        name: alias.asname.as_ref().unwrap_or(&alias.name).to_string(),
                        target,
                        line,
                    }
                })
                .collect(),
            Stmt::ClassDef(class) => {
                let methods =
                    class.body.iter().filter_map(Stmt::as_function_def_stmt).map(|method| Method {
                        name: method.name.to_string(),
                        is_async: method.is_async,
                        decorated: !method.decorator_list.is_empty(),
                        line: lines.at(method.name.start()),
                    });
                let bases = class.bases().iter().filter_map(dotted).collect();
                vec![Binding::Class {
                    name: class.name.to_string(),
                    bases,
                    methods: methods.collect(),
                    line,
                }]
            }
            Stmt::Assign(assignment) => assign(&assignment.targets, Some(&assignment.value)),
            Stmt::AnnAssign(typed) if typed.value.is_some() => {
                assign(std::slice::from_ref(&typed.target), typed.value.as_deref())
            }
            Stmt::Delete(deletion) => assign(&deletion.targets, None),
            Stmt::If(branch) if !is_never_taken(&branch.test) => outline(&branch.body, lines),
            Stmt::Try(attempt) => outline(&attempt.body, lines),
            Stmt::With(block) => outline(&block.body, lines),
            _ => Vec::new(),
        }
    };
    body.iter().flat_map(of_statement).collect()
}

/// `a.b.c`, if that is all the expression is.
pub(super) fn dotted(mut expression: &Expr) -> Option<String> {
    let mut parts = Vec::new();
    while let Expr::Attribute(attribute) = expression {
        parts.push(attribute.attr.as_str());
        expression = &attribute.value;
    }
    parts.push(&expression.as_name_expr()?.id);
    parts.reverse();
    Some(parts.join("."))
}

/// `if TYPE_CHECKING` and `if __name__ == "__main__"`.
pub(super) fn is_never_taken(test: &Expr) -> bool {
    let subject = test.as_compare_expr().map_or(test, |comparison| &comparison.left);
    dotted(subject).is_some_and(|name| name.ends_with("TYPE_CHECKING") || name == "__name__")
}
