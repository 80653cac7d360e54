//! Gives values and buffers distinct names, which are the user's own where there are any.

use super::Language;
use crate::graph::glue::Glue;
use crate::graph::{BufferId, BufferKind, Graph, Label, Name, NodeId, Piece, Ty};
use crate::schedule::{Location, Schedule};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{TokenStream, TokenTree};
use std::marker::PhantomData;

/// A name before it is spelled. A `version` above 0 sets it apart from an earlier use of the same
/// name.
pub struct Symbol {
    pub name: Name,
    pub version: usize,
}

pub struct Namer<'a, L> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    nodes: IndexMap<NodeId, String>,
    allocation: IndexMap<(Option<Name>, Location), String>,
    pub buffers: IndexMap<BufferId, String>,
    taken: IndexSet<String>,
    /// The next version of each name, and the next number of each kind of temporary.
    versions: IndexMap<Name, usize>,
    numbers: IndexMap<&'static str, usize>,
    /// The scalar variables, in the order of their first mentions.
    pub variables: Vec<(String, Ty)>,
    language: PhantomData<L>,
}

impl<'a, L: Language> Namer<'a, L> {
    pub fn new(graph: &'a Graph, schedule: &'a Schedule) -> Self {
        Self {
            graph,
            schedule,
            nodes: IndexMap::new(),
            allocation: IndexMap::new(),
            buffers: IndexMap::new(),
            taken: IndexSet::new(),
            versions: IndexMap::new(),
            numbers: IndexMap::new(),
            variables: Vec::new(),
            language: PhantomData,
        }
    }

    pub fn node(&mut self, id: NodeId) -> String {
        if let Some(known) = self.nodes.get(&id) {
            return known.clone();
        }
        let name = self.graph.names.nodes.get(&id).cloned();
        let ty = self.graph[id].ty;
        let key = (name.clone(), self.schedule.allocation.of(id));
        let spelled = match self.allocation.get(&key).filter(|_| L::REUSES) {
            Some(shared) => shared.clone(),
            None => self.variable(name, ty),
        };
        self.allocation.insert(key, spelled.clone());
        self.nodes.insert(id, spelled.clone());
        spelled
    }

    /// A new variable.
    pub fn variable(&mut self, name: Option<Name>, ty: Ty) -> String {
        let name = name.unwrap_or_else(|| self.numbered(["t", "n", "c"][ty as usize]));
        let spelled = self.distinct(name);
        self.variables.push((spelled.clone(), ty));
        spelled
    }

    /// Loops at one depth share a counter.
    pub fn counter(&mut self, id: NodeId) -> String {
        let depth = self.graph.depth(self.graph[id].scope) as usize;
        let usual = || Name::new(["i", "j", "k", "l"].get(depth - 1).unwrap_or(&"m"));
        let name = self.graph.names.nodes.get(&id).cloned().unwrap_or_else(usual);
        let location =
            Location { number: u32::MAX - depth as u32, ..self.schedule.allocation.of(id) };
        let known = self.allocation.get(&(Some(name.clone()), location)).cloned();
        let spelled = known.unwrap_or_else(|| self.variable(Some(name.clone()), Ty::Int));
        self.allocation.insert((Some(name), location), spelled.clone());
        self.call_it(id, spelled.clone());
        spelled
    }

    pub fn call_it(&mut self, id: NodeId, spelled: String) {
        self.nodes.insert(id, spelled);
    }

    pub fn buffer(&mut self, id: BufferId) -> String {
        let id = if L::REUSES { self.schedule.storage[id.index()] } else { id };
        if let Some(known) = self.buffers.get(&id) {
            return known.clone();
        }
        let name = match (self.graph.names.buffers.get(&id), &self.graph.buffer(id).kind) {
            (_, BufferKind::Table(_)) => self.numbered("T"),
            (Some(Label::Named(stem)), _) => Name::new(stem),
            (Some(Label::Weights), _) => Name::new("w"),
            (Some(Label::Direction), _) => Name::new("v"),
            (Some(Label::Result), _) => Name::new("result"),
            (Some(Label::Tape), _) => self.numbered("tape"),
            (None, _) => self.numbered("a"),
        };
        let spelled = self.distinct(name);
        self.buffers.insert(id, spelled.clone());
        spelled
    }

    fn numbered(&mut self, stem: &'static str) -> Name {
        let number = self.numbers.entry(stem).or_default();
        *number += 1;
        Name::new(&format!("{stem}{}", *number - 1))
    }

    fn distinct(&mut self, name: Name) -> String {
        loop {
            let next = self.versions.entry(name.clone()).or_default();
            let spelled = L::spell(&Symbol {
                name: name.clone(),
                version: std::mem::replace(next, *next + 1),
            });
            if !L::is_reserved(&spelled) && self.taken.insert(spelled.clone()) {
                return spelled;
            }
        }
    }
}

/// Names what passive code defines after the words in it, as in `self.mass` or `x.len`.
pub fn name_passive_data(graph: &mut Graph, code: &[Piece], parameters: &[String]) {
    let mut found: Vec<String> = Vec::new();
    for piece in code {
        if let Piece::Tokens(tokens) = piece {
            words(tokens.clone(), parameters, &mut found);
        }
    }
    let Some(stem) = Some(found.join(".")).filter(|stem| !stem.is_empty()) else { return };
    match *code {
        [Piece::Def(var), ..] => graph.give_name(var, Name::new(&stem)),
        [Piece::Glue(Glue::Bind), Piece::Buffer(buffer), ..] => {
            graph.label(buffer, Label::Named(found[0].as_str().into()))
        }
        _ => {}
    }
}

fn words(tokens: TokenStream, parameters: &[String], found: &mut Vec<String>) {
    for tree in tokens {
        match tree {
            TokenTree::Group(group) => words(group.stream(), parameters, found),
            TokenTree::Ident(ident) => {
                let word = ident.to_string();
                let parameter = word
                    .strip_prefix("__p")
                    .and_then(|at| parameters.get(at.parse::<usize>().ok()?));
                let is_glue = word.starts_with("__")
                    || ["f32", "f64", "mut", "as", "usize"].contains(&word.as_str());
                found.extend(parameter.cloned().or((!is_glue).then_some(word)));
            }
            _ => {}
        }
    }
}
