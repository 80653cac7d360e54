//! What the user calls a value or a buffer, for reports and exports. Generated Rust has no use for it.

use super::{BufferId, FastMap, Graph, NodeId, Op};
use std::rc::Rc;

/// A variable, or the part of one at `indices`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub stem: Rc<str>,
    pub indices: Vec<usize>,
}

/// What a buffer is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    Named(Rc<str>),
    Weights,
    Direction,
    Result,
    /// What a reverse sweep recalls.
    Tape,
}

#[derive(Clone, Default)]
pub struct Names {
    pub nodes: FastMap<NodeId, Name>,
    pub buffers: FastMap<BufferId, Label>,
    /// The helper that gives a variable.
    pub sources: FastMap<NodeId, Rc<str>>,
    /// Every helper that is called, once.
    pub callees: Vec<Rc<str>>,
}

impl Names {
    /// The same names, in a graph that has these `copies` of the nodes.
    pub fn for_copies(&self, copies: &[Option<NodeId>]) -> Self {
        let mut names = Self { buffers: self.buffers.clone(), callees: self.callees.clone(), ..Self::default() };
        for (old, copy) in copies.iter().enumerate() {
            let (old, Some(copy)) = (NodeId(old as u32), *copy) else { continue };
            if let Some(name) = self.nodes.get(&old) {
                names.nodes.entry(copy).or_insert(name.clone());
            }
            names.sources.extend(self.sources.get(&old).map(|source| (copy, source.clone())));
        }
        names
    }
}

impl Name {
    pub fn new(stem: &str) -> Self {
        Self { stem: stem.into(), indices: Vec::new() }
    }
}

impl Graph {
    /// The first name stays. An element that is only read names its buffer instead.
    pub fn give_name(&mut self, id: NodeId, name: Name) {
        match self[id].op {
            Op::Float(_) | Op::Int(_) | Op::Bool(_) => {}
            Op::Read(buffer)
                if !self.names.buffers.contains_key(&buffer) && self.as_int(self[id].args[0]) == Some(0) =>
            {
                self.label(buffer, Label::Named(name.stem));
            }
            Op::Read(_) => {}
            _ => _ = self.names.nodes.entry(id).or_insert(name),
        }
    }

    /// The first label stays.
    pub fn label(&mut self, buffer: BufferId, label: Label) {
        self.names.buffers.entry(buffer).or_insert(label);
    }

    /// Names `id` after the `members` that it stands for. Numbered ones, such as `r0` and `r1`, give `r`.
    #[inline(always)]
    pub fn name_after(&mut self, id: NodeId, members: &[NodeId]) {
        if !self.names.nodes.is_empty() {
            self.inherit(id, members);
        }
    }

    fn inherit(&mut self, id: NodeId, members: &[NodeId]) {
        let [first, last] = [members.first(), members.last()].map(|member| self.names.nodes.get(member?));
        let name: Name = match (first, last) {
            (Some(first), Some(last)) if first == last => first.clone(),
            (Some(first), Some(last)) if first.stem == last.stem => Name::new(&first.stem),
            (Some(first), Some(_)) => Name::new(first.stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')),
            _ => return,
        };
        if !name.stem.is_empty() && !matches!(self[id].op, Op::Read(_)) {
            self.give_name(id, name);
        }
    }
}
