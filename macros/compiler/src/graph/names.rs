//! What the user calls a value or a buffer, for reports and exports. Generated Rust has no use for
//! it.

use super::{BufferId, NodeId};
use indexmap::IndexMap;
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
    /// What a reverse sweep reads back.
    Tape,
}

#[derive(Clone, Default)]
pub struct Names {
    pub nodes: IndexMap<NodeId, Name>,
    pub buffers: IndexMap<BufferId, Label>,
    /// The helper that gives a variable.
    pub sources: IndexMap<NodeId, Rc<str>>,
    /// Every helper that is called, once.
    pub callees: Vec<Rc<str>>,
}

impl Names {
    /// The same names, in a graph that has these `copies` of the nodes.
    pub fn for_copies(&self, copies: &[Option<NodeId>]) -> Self {
        let mut names = Self {
            buffers: self.buffers.clone(),
            callees: self.callees.clone(),
            ..Self::default()
        };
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
