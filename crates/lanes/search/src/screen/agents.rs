//! Whether `agent.py` names exactly one `Agent` subclass, with async handlers, as the harness demands.

use std::collections::{BTreeMap, HashMap};

use dethrone_bundle::screen::{Binding, Finding, Method, Module};

use crate::ENTRYPOINT;

const BASES: [&str; 2] = ["kata_sn22_sdk.Agent", "kata_sn22_sdk.agent.Agent"];
const HANDLERS: [&str; 2] = ["smart_scraper", "twitter_search"];

/// What a name stands for.
#[derive(Clone)]
enum Value<'a> {
    /// A module, or something in one that is not ours, by its dotted name.
    Path(String),
    /// Whether it descends from `Agent`, and each handler that it has, with its file.
    Class { is_agent: bool, handlers: [Option<(&'a str, &'a Method)>; 2] },
}

/// A module's globals, each with the line that bound it.
type Globals<'a> = BTreeMap<&'a str, (Value<'a>, usize)>;

struct Program<'a> {
    sources: HashMap<String, &'a Module>,
    loaded: HashMap<String, Globals<'a>>,
}

pub(super) fn check(modules: &[Module]) -> Vec<Finding> {
    let name_of = |module: &Module| {
        module.path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
    };
    let mut program = Program {
        sources: modules.iter().map(|module| (name_of(module), module)).collect(),
        loaded: HashMap::new(),
    };
    let Some(globals) = program.load(ENTRYPOINT.trim_end_matches(".py")) else { return Vec::new() };
    let agents: Vec<_> = (globals.iter())
        .filter_map(|(name, (value, line))| match value {
            Value::Class { is_agent: true, handlers } => Some((*name, *line, handlers)),
            _ => None,
        })
        .collect();
    let not_async = |(path, method): &(&str, &Method)| {
        let finding = Finding::reject(
            "handler-not-async",
            path,
            format!("{} is not async", method.name),
            "Declare it with `async def`.",
        );
        // A decorator may make it awaitable.
        (!method.is_async)
            .then(|| if method.decorated { finding.for_review() } else { finding }.at(method.line))
    };
    let mut findings: Vec<_> = agents
        .iter()
        .flat_map(|(.., handlers)| handlers.iter().flatten())
        .filter_map(not_async)
        .collect();
    if agents.len() != 1 {
        let names = Vec::from_iter(agents.iter().map(|(name, ..)| *name)).join(", ");
        let reason = format!("it names {} subclasses of Agent {names}", agents.len());
        let remedy = "Define exactly one subclass of kata_sn22_sdk.Agent. Imports and aliases of one count too.";
        let line = agents.iter().map(|(_, line, _)| *line).max().unwrap_or(1);
        findings
            .push(Finding::reject("agent-class", ENTRYPOINT, reason.trim_end(), remedy).at(line));
    }
    findings
}

impl<'a> Program<'a> {
    /// The globals of one of the entry's own modules. In a cycle of imports they are still empty.
    fn load(&mut self, name: &str) -> Option<&Globals<'a>> {
        let module = *self.sources.get(name)?;
        if !self.loaded.contains_key(name) {
            self.loaded.insert(name.into(), Globals::new());
            let mut globals = Globals::new();
            module.bindings.iter().for_each(|binding| self.bind(module, binding, &mut globals));
            self.loaded.insert(name.into(), globals);
        }
        self.loaded.get(name)
    }

    fn bind(&mut self, module: &'a Module, binding: &'a Binding, globals: &mut Globals<'a>) {
        let (name, value, line) = match binding {
            Binding::Import { name, target, line } if name == "*" => {
                let target = absolute(&module.path, target);
                let public = self
                    .load(&target)
                    .into_iter()
                    .flatten()
                    .filter(|(name, _)| !name.starts_with('_'));
                globals.extend(public.map(|(name, (value, _))| (*name, (value.clone(), *line))));
                let base = Some(format!("{target}.Agent")).filter(|base| BASES.contains(&&**base));
                return globals.extend(base.map(|base| ("Agent", (Value::Path(base), *line))));
            }
            Binding::Import { name, target, line } => {
                let target = absolute(&module.path, target);
                let (top, rest) = target.split_once('.').unwrap_or((&target, ""));
                (name, self.follow(Value::Path(top.into()), rest), line)
            }
            Binding::Assign { name, target, line } => {
                (name, target.as_ref().and_then(|target| self.look_up(globals, target)), line)
            }
            Binding::Class { name, bases, methods, line } => {
                let mut is_agent = false;
                let mut handlers = HANDLERS.map(|handler| {
                    Some((&*module.path, methods.iter().rfind(|method| method.name == handler)?))
                });
                for base in bases {
                    match self.look_up(globals, base) {
                        Some(Value::Path(path)) => is_agent |= BASES.contains(&&*path),
                        Some(Value::Class { is_agent: inherited, handlers: theirs }) => {
                            is_agent |= inherited;
                            handlers = [0, 1].map(|at| handlers[at].or(theirs[at]));
                        }
                        None => {}
                    }
                }
                (name, Some(Value::Class { is_agent, handlers }), line)
            }
        };
        match value {
            Some(value) => globals.insert(name, (value, *line)),
            None => globals.remove(name.as_str()),
        };
    }

    fn look_up(&mut self, globals: &Globals<'a>, dotted: &str) -> Option<Value<'a>> {
        let (first, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
        self.follow(globals.get(first)?.0.clone(), rest)
    }

    fn follow(&mut self, start: Value<'a>, attributes: &str) -> Option<Value<'a>> {
        const LONGEST_PATH: usize = 400;
        attributes.split('.').filter(|name| !name.is_empty()).try_fold(start, |value, name| {
            match value {
                Value::Path(path) if path.len() < LONGEST_PATH => {
                    let member = self
                        .load(&path)
                        .and_then(|globals| globals.get(name))
                        .map(|(value, _)| value.clone());
                    Some(member.unwrap_or_else(|| Value::Path(format!("{path}.{name}"))))
                }
                _ => None,
            }
        })
    }
}

/// A relative import's target, as seen from the file at `path`.
fn absolute(path: &str, target: &str) -> String {
    let rest = target.trim_start_matches('.');
    let level = target.len() - rest.len();
    let parts: Vec<_> = path.split('/').collect();
    let package = if level == 0 { &[][..] } else { &parts[..parts.len().saturating_sub(level)] };
    [package, &[rest]].concat().join(".").trim_matches('.').into()
}
