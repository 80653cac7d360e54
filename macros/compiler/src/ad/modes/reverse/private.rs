//! Finds the temporaries that each iteration of a loop writes before it reads them. No derivative
//! passes through such a buffer from one iteration to the next.

use crate::ad::thresholds::MAX_PRIVATE_STORES;
use crate::graph::{BufferId, Graph, Loop, NodeId, Stmt};

/// What an iteration is sure to have stored so far.
#[derive(Clone, Default)]
struct Written {
    is_whole: bool,
    places: Vec<NodeId>,
}

/// Whether `looped` loads only what the same iteration has stored. `buffer` never has more than
/// `len` elements.
pub fn is_written_first(graph: &Graph, looped: &Loop, buffer: BufferId, len: Extent) -> bool {
    Search { graph, buffer, len }.is_covered(&looped.body, Written::default())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Fixed(usize),
    Reserved(NodeId),
}

struct Search<'a> {
    graph: &'a Graph,
    buffer: BufferId,
    len: Extent,
}

impl Search<'_> {
    fn is_covered(&self, block: &[Stmt], mut written: Written) -> bool {
        block.iter().all(|stmt| written.is_whole || self.visit(stmt, &mut written))
    }

    fn visit(&self, stmt: &Stmt, written: &mut Written) -> bool {
        match *stmt {
            Stmt::Load { buffer, index, .. } if buffer == self.buffer => {
                written.places.contains(&index)
            }
            Stmt::Store { buffer, index, .. } if buffer == self.buffer => {
                if written.places.len() < MAX_PRIVATE_STORES && !written.places.contains(&index) {
                    written.places.push(index);
                    written.is_whole = self.are_all(&written.places);
                }
                true
            }
            Stmt::Branch(ref branch) => {
                self.is_covered(&branch.then, written.clone())
                    && self.is_covered(&branch.otherwise, written.clone())
            }
            Stmt::Loop(ref inner) => {
                let is_covered = self.is_covered(&inner.body, written.clone());
                written.is_whole = self.fills(inner);
                is_covered
            }
            _ => true,
        }
    }

    fn are_all(&self, places: &[NodeId]) -> bool {
        let Some(len) = self.constant_len() else { return false };
        places
            .iter()
            .filter(|&&at| self.graph.as_int(at).is_some_and(|at| (0..len).contains(&at)))
            .count() as i64
            == len
    }

    fn fills(&self, looped: &Loop) -> bool {
        let spans = self.len == Extent::Reserved(looped.trips)
            || self.constant_len().is_some_and(|len| self.graph.as_int(looped.trips) == Some(len));
        let stores = |stmt: &Stmt| {
            matches!(*stmt, Stmt::Store { buffer, index, .. }
            if (buffer, index) == (self.buffer, looped.counter))
        };
        spans && looped.stop.is_none() && looped.body.iter().any(stores)
    }

    fn constant_len(&self) -> Option<i64> {
        match self.len {
            Extent::Fixed(len) => Some(len as i64),
            Extent::Reserved(len) => self.graph.as_int(len),
        }
    }
}
