//! One Python file, parsed and reduced to what the rules ask about.

use std::collections::HashMap;
use std::iter::Peekable;
use std::vec;

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{self as ast, AnyNodeRef as Node, Expr, Stmt};
use ruff_python_parser::{Mode, lexer, parse_module};
use ruff_text_size::{Ranged, TextSize};

use super::Finding;
use super::names::Usage;
use super::outline::{Binding, dotted, outline};
use super::pieces::Piece;

/// CPython itself stops at 200 brackets and 100 indents.
const MAX_BRACKETS_AND_INDENTS: usize = 100;
const MAX_TREE_DEPTH: usize = 500;

/// Dropping a tree recurses once for each level, and each `-` of a source can be a level. A small
/// stack is reused from one thread to the next, where a large one is mapped afresh.
const STACK_PER_SOURCE_BYTE: usize = 1024;
const LEAST_STACK_BYTES: usize = 8 << 20;

/// One parsed Python file, reduced to what the screening rules ask about.
#[derive(Debug, Default)]
pub struct Module {
    /// The file's path within the entry.
    pub path: String,
    /// Every dotted name that is imported, anywhere, with its line.
    pub imports: Vec<(String, usize)>,
    /// Every string's value and every comment.
    pub texts: Vec<Text>,
    /// What its top level binds, in order.
    pub bindings: Vec<Binding>,
    /// Its syntax tree, flattened, without comments, docstrings or layout.
    pub(super) shape: Vec<Mark>,
    /// The parts of that which may never run, in the order in which they start.
    pub(super) pieces: Vec<Piece>,
    /// The names that it makes up, each with the place in its shape where it does so.
    pub(super) own_names: Vec<(usize, String)>,
    /// How each name is used, by its place in the shape.
    pub(super) usages: HashMap<usize, Usage>,
    /// Every dotted name in an import statement, relative ones included.
    pub(super) imported: Vec<String>,
    /// The places in its shape of each `getattr` that is given its attribute as a literal.
    pub(super) plain_lookups: Vec<usize>,
    /// Statements that parse but would not compile where they stand.
    pub(super) misplaced: Vec<Finding>,
}

/// A string or a comment in a module.
#[derive(Debug)]
pub struct Text {
    /// The string's value, or the comment with its `#`.
    pub value: String,
    /// The line on which it starts.
    pub line: usize,
    /// Whether it is a comment or a docstring, and so no value that the code computes with.
    pub is_prose: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Open(ast::NodeKind),
    Close,
    Name(String),
    Value(String),
    /// A keyword or sign that says which part of its node follows, as `:` does in a slice.
    Sign(String),
}

/// Where each line starts.
pub(super) struct Lines(Vec<usize>);

struct Reader<'a> {
    module: Module,
    lines: &'a Lines,
    /// The signs that are still to be marked, each with its place in the source.
    signs: Peekable<vec::IntoIter<(TextSize, &'a str)>>,
    /// The nodes around the current one, outermost first.
    path: Vec<Node<'a>>,
    /// Which of the module's pieces each of those nodes is.
    open_pieces: Vec<Option<usize>>,
    too_deep: Option<usize>,
    /// How many docstrings the current node is in.
    in_prose: usize,
}

impl Module {
    /// Parses one Python file, or returns the finding that says why it cannot be parsed.
    ///
    /// The caller must keep `text` within 128 KiB.
    pub fn parse(path: &str, text: &str) -> Result<Self, Finding> {
        parse_all(&[(path, text)]).remove(0)
    }
}

/// Each source's module, or why it has none. If parsing cannot run at all, the entry is held.
pub(super) fn parse_all(sources: &[(&str, &str)]) -> Vec<Result<Module, Finding>> {
    let longest = sources.iter().map(|(_, text)| text.len()).max().unwrap_or(0);
    let parsed = std::thread::scope(|scope| {
        let parse = || sources.iter().map(|(path, text)| parse(path, text)).collect();
        std::thread::Builder::new()
            .stack_size(LEAST_STACK_BYTES + longest * STACK_PER_SOURCE_BYTE)
            .spawn_scoped(scope, parse)
            .ok()?
            .join()
            .ok()
    });
    let held = |(path, _): &(&str, _)| {
        Err(Finding::reject(
            "screener",
            path,
            "the parser could not run",
            "Try again with more memory.",
        )
        .for_review())
    };
    parsed.unwrap_or_else(|| sources.iter().map(held).collect())
}

fn parse(path: &str, text: &str) -> Result<Module, Finding> {
    let lines = Lines::of(text);
    let too_deep = || {
        Finding::reject(
            "nesting",
            path,
            "the source is nested too deeply",
            "Split it into shorter statements.",
        )
    };
    if let Some(line) = foreign_encoding(text) {
        return Err(Finding::reject(
            "encoding",
            path,
            "this declares an encoding other than UTF-8",
            "Remove the declaration.",
        )
        .at(line));
    } else if let Some(at) = text.find('\0') {
        return Err(
            syntax(path, "Python source cannot hold a NUL").at(lines.at(TextSize::new(at as u32)))
        );
    } else if nests_too_deeply(text) {
        return Err(too_deep());
    }
    let parsed = parse_module(text).map_err(|error| {
        syntax(path, &error.error.to_string()).at(lines.at(error.location.start()))
    })?;
    let module = Module { path: path.into(), ..Module::default() };
    let mut reader = Reader {
        module,
        lines: &lines,
        signs: signs(parsed.tokens(), text).into_iter().peekable(),
        path: Vec::new(),
        open_pieces: Vec::new(),
        too_deep: None,
        in_prose: 0,
    };
    reader.visit_body(parsed.suite());
    if let Some(line) = reader.too_deep {
        return Err(too_deep().at(line));
    }
    let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
    reader.module.texts.extend(comments.map(|token| Text {
        value: text[token.range()].into(),
        line: lines.at(token.start()),
        is_prose: true,
    }));
    Ok(Module { bindings: outline(parsed.suite(), &lines), ..reader.module })
}

/// The tokens that the order of a node's children does not imply, each with its start.
fn signs<'a>(tokens: &[Token], text: &'a str) -> Vec<(TextSize, &'a str)> {
    use TokenKind::{Colon, Dot, DoubleStar, Ellipsis, Equal, Exclamation, Slash, Star};
    let earlier = [None].into_iter().chain(tokens.iter().map(|token| Some(token.kind())));
    let is_sign = |(token, earlier): &(&Token, Option<TokenKind>)| {
        token.kind().is_non_soft_keyword()
            || matches!(token.kind(), Colon | Star | DoubleStar | Slash | Equal | Dot | Ellipsis)
            || *earlier == Some(Exclamation)
    };
    let signs = tokens.iter().zip(earlier).filter(is_sign);
    signs.map(|(token, _)| (token.start(), &text[token.range()])).collect()
}

fn syntax(path: &str, reason: &str) -> Finding {
    Finding::reject("syntax", path, reason, "Make the file compile.")
}

/// Python would read such a file as different text from the one screened (PEP 263).
fn foreign_encoding(text: &str) -> Option<usize> {
    text.split(['\n', '\r']).filter(|line| !line.is_empty()).take(2).zip(1..).find_map(
        |(line, number)| {
            let comment =
                line.trim_start_matches(['\u{feff}', ' ', '\t', '\u{c}']).strip_prefix('#')?;
            let name = comment
                .split("coding")
                .skip(1)
                .find_map(|rest| rest.strip_prefix([':', '=']))?
                .trim_start()
                .to_lowercase();
            (!["utf-8", "utf8", "utf_8", "ascii"].iter().any(|known| name.starts_with(known)))
                .then_some(number)
        },
    )
}

/// Asked of the lexer first, because the parser backtracks inside brackets.
fn nests_too_deeply(text: &str) -> bool {
    let mut lexer = lexer::lex(text, Mode::Module);
    let mut depth = 0_usize;
    while depth <= MAX_BRACKETS_AND_INDENTS {
        match lexer.next_token() {
            TokenKind::EndOfFile => return false,
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace | TokenKind::Indent => depth += 1,
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace | TokenKind::Dedent => {
                depth = depth.saturating_sub(1)
            }
            _ => {}
        }
    }
    true
}

impl Lines {
    fn of(text: &str) -> Self {
        let ends =
            text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        Self(std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect())
    }

    pub fn at(&self, offset: TextSize) -> usize {
        self.0.partition_point(|&start| start <= offset.to_usize())
    }
}

impl<'a> Reader<'a> {
    fn mark(&mut self, mark: Mark) {
        if self.in_prose == 0 {
            self.module.shape.push(mark);
        }
    }

    fn mark_signs_before(&mut self, end: TextSize) {
        while let Some((_, sign)) = self.signs.next_if(|(start, _)| *start < end) {
            self.module.shape.push(Mark::Sign(sign.into()));
        }
    }

    fn name(&mut self, dotted: &str) {
        for name in dotted.split('.') {
            self.module.usages.insert(self.module.shape.len(), Usage::of(&self.path));
            self.mark(Mark::Name(name.into()));
        }
    }

    fn value(&mut self, value: impl std::fmt::Debug) {
        self.mark(Mark::Value(format!("{value:?}")));
    }

    fn text(&mut self, text: &str, line: usize) {
        self.value(text);
        self.module.texts.push(Text { value: text.into(), line, is_prose: self.in_prose > 0 });
    }

    fn note_imports(&mut self, node: Node<'a>, line: usize) {
        self.module.imported.extend(match node {
            Node::Alias(alias) => Some(alias.name.to_string()),
            Node::StmtImportFrom(import) => import.module.as_ref().map(ToString::to_string),
            _ => None,
        });
        let names = match node {
            Node::StmtImport(import) => {
                import.names.iter().map(|alias| alias.name.to_string()).collect()
            }
            Node::StmtImportFrom(ast::StmtImportFrom {
                module: Some(module),
                names,
                level: 0,
                ..
            }) => names.iter().map(|alias| format!("{module}.{}", alias.name)).collect(),
            Node::ExprCall(call)
                if dotted(&call.func).is_some_and(|name| {
                    name.ends_with("__import__") || name.ends_with("import_module")
                }) =>
            {
                let literal = call.arguments.args.first().and_then(Expr::as_string_literal_expr);
                Vec::from_iter(literal.map(|literal| literal.value.to_str().to_owned()))
            }
            _ => Vec::new(),
        };
        self.module.imports.extend(names.into_iter().map(|name| (name, line)));
    }

    fn open_piece(&mut self, node: Node<'a>) {
        let piece = Piece::of(node, &self.path, self.module.shape.len());
        let piece = piece.filter(|_| self.in_prose == 0);
        self.open_pieces.push(piece.is_some().then_some(self.module.pieces.len()));
        self.module.pieces.extend(piece);
    }

    fn note_plain_lookup(&mut self, name: &str) {
        let call = self.path.iter().nth_back(1).and_then(|parent| parent.expr_call());
        let attribute =
            call.filter(|_| name == "getattr").and_then(|call| call.arguments.args.get(1));
        if attribute.is_some_and(Expr::is_string_literal_expr) {
            self.module.plain_lookups.push(self.module.shape.len());
        }
    }

    fn note_own_name(&mut self, node: Node<'a>) {
        let name = match node {
            Node::ExprName(name) if name.ctx.is_store() => Some(name.id.as_str()),
            Node::ExprAttribute(attribute) if attribute.ctx.is_store() => {
                Some(attribute.attr.as_str())
            }
            Node::StmtFunctionDef(function) => Some(function.name.as_str()),
            Node::StmtClassDef(class) => Some(class.name.as_str()),
            Node::Parameter(parameter) => Some(parameter.name.as_str()),
            Node::Alias(alias) => alias.asname.as_deref(),
            Node::ExceptHandlerExceptHandler(handler) => handler.name.as_deref(),
            _ => None,
        };
        let at = self.module.shape.len();
        self.module.own_names.extend(name.map(|name| (at, name.into())));
    }

    /// The parser accepts these anywhere, and CPython's compiler does not.
    fn note_misplaced(&mut self, node: Node<'a>, line: usize) {
        let is_scope = |node: &&Node| {
            matches!(node, Node::StmtFunctionDef(_) | Node::StmtClassDef(_) | Node::ExprLambda(_))
        };
        let scope = || self.path.iter().rfind(is_scope);
        let within = |test: fn(&Node) -> bool| {
            self.path.iter().rev().take_while(|node| !is_scope(node)).any(test)
        };
        let outside_async =
            || !matches!(scope(), Some(Node::StmtFunctionDef(function)) if function.is_async);
        let problem = match node {
            Node::StmtReturn(_) | Node::ExprYield(_) | Node::ExprYieldFrom(_)
                if scope().is_none_or(|scope| matches!(scope, Node::StmtClassDef(_))) =>
            {
                "`return` or `yield` is outside a function"
            }
            Node::ExprAwait(_)
                if outside_async() && !within(|node| matches!(node, Node::ExprGenerator(_))) =>
            {
                "`await` is outside an async function"
            }
            Node::StmtBreak(_) | Node::StmtContinue(_)
                if !within(|node| matches!(node, Node::StmtFor(_) | Node::StmtWhile(_))) =>
            {
                "`break` or `continue` is outside a loop"
            }
            _ => return,
        };
        self.module.misplaced.push(syntax(&self.module.path, problem).at(line));
    }
}

impl<'a> SourceOrderVisitor<'a> for Reader<'a> {
    fn enter_node(&mut self, node: Node<'a>) -> TraversalSignal {
        let line = self.lines.at(node.start());
        self.mark_signs_before(node.start());
        self.note_imports(node, line);
        self.note_own_name(node);
        self.note_misplaced(node, line);
        self.open_piece(node);
        self.mark(Mark::Open(node.kind()));
        self.path.push(node);
        match node {
            Node::ExprName(name) => {
                self.note_plain_lookup(&name.id);
                self.name(&name.id);
            }
            Node::Identifier(identifier) => self.name(identifier),
            Node::ExprNumberLiteral(number) => self.value(&number.value),
            Node::ExprBooleanLiteral(boolean) => self.value(boolean.value),
            Node::StmtFunctionDef(function) => self.value(function.is_async),
            Node::InterpolatedStringLiteralElement(piece) => self.text(&piece.value, line),
            Node::BytesLiteral(bytes) => self.text(&String::from_utf8_lossy(&bytes.value), line),
            Node::StringLiteral(piece) => self.text(&piece.value, line),
            // As one value, however it is divided over lines.
            Node::ExprStringLiteral(string) => {
                self.text(string.value.to_str(), line);
                return TraversalSignal::Skip;
            }
            _ => {}
        }
        if self.path.len() > MAX_TREE_DEPTH {
            self.too_deep.get_or_insert(line);
            return TraversalSignal::Skip;
        }
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, node: Node<'a>) {
        self.mark_signs_before(node.end());
        self.path.pop();
        self.mark(Mark::Close);
        if let Some(piece) = self.open_pieces.pop().flatten() {
            self.module.pieces[piece].marks.end = self.module.shape.len();
        }
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_prose = usize::from(
            statement.as_expr_stmt().is_some_and(|bare| bare.value.is_string_literal_expr()),
        );
        self.in_prose += is_prose;
        source_order::walk_stmt(self, statement);
        self.in_prose -= is_prose;
    }

    fn visit_bool_op(&mut self, operator: &'a ast::BoolOp) {
        self.value(operator);
    }

    fn visit_operator(&mut self, operator: &'a ast::Operator) {
        self.value(operator);
    }

    fn visit_unary_op(&mut self, operator: &'a ast::UnaryOp) {
        self.value(operator);
    }

    fn visit_cmp_op(&mut self, operator: &'a ast::CmpOp) {
        self.value(operator);
    }
}
