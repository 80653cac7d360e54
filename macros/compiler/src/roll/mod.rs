//! Finds loops in straight-line code, with no hints.
//!
//! [`equations()`] finds independent iterations and sums by the shape of expressions, in whatever order their nodes
//! were made. [`recurrence()`] finds steps that carry state, as repeats in the order of the nodes. Both write their
//! loops with `builder`, which turns what differs between iterations into an [`IndexPattern`] or a table.
//! [`calls()`] runs before both, and does the same for calls of helpers, which are statements.
//!
//! The writes' values must be of the scope `TOP`, and their variables defined before the block that is returned.

mod builder;
mod calls;
mod equations;
mod numbering;
mod pattern;
mod recurrence;
#[cfg(test)]
mod tests;
mod usage;

pub use calls::{RolledCalls, calls};
pub use pattern::{IndexPattern, Section};

use crate::graph::{Block, Graph, LoopId, NodeId, Stmt, Write, operands_within};
use crate::lean::{CollectVec, PushAll};
use usage::{Usage, is_leaf};

/// Statements that perform exactly the given writes. The writes that no loop took are its last statements.
#[derive(Clone, Debug)]
pub struct Rolled {
    pub block: Block,
    /// In the order of the block.
    pub loops: Vec<LoopReport>,
    /// The operations and statements outside the loops.
    pub straight_operations: usize,
    /// The operations and statements in the loops' bodies, each counted once.
    pub looped_operations: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopReport {
    pub iterations: usize,
    /// For each equation of the body, the write that each iteration performs, as a position among those given.
    pub writes: Vec<Vec<usize>>,
    /// How many terms of sums an iteration computes.
    pub terms: usize,
    /// How many values an iteration leaves in temporary arrays.
    pub staged: usize,
    pub carried: usize,
    /// Sequences that differ by a constant have one pattern.
    pub patterns: Vec<IndexPattern>,
}

/// What a loop must reach to be worth having.
#[derive(Clone, Copy, Debug)]
struct Thresholds {
    iterations: usize,
    /// By how many operations the code must shrink.
    saving: usize,
}

impl Thresholds {
    /// Below this, straight code compiles in no time and runs at least as fast.
    const DEFAULT: Self = Self { iterations: 8, saving: 64 };
}

/// The smaller of what [`equations()`] and [`recurrence()`] find.
pub fn roll(graph: &mut Graph, writes: &[Write], exact: bool) -> Rolled {
    /// Independent iterations can run in lanes, which is worth this much straight code.
    const TOLERATED: usize = 256;
    let independent: Rolled = equations(graph, writes, exact);
    if independent.straight_operations <= TOLERATED + 2 * independent.looped_operations {
        return independent;
    }
    recurrence(graph, writes).filter(|steps| steps.size() < independent.size()).unwrap_or(independent)
}

/// The writes as they are.
pub fn straight(graph: &mut Graph, writes: &[Write]) -> Rolled {
    let block: Block = writes.iter().map(|&write| store(graph, write)).collect_vec();
    Rolled::new(graph, block, Vec::new())
}

/// Rolls independent iterations and sums of like terms. Unless `exact`, the terms of a sum may change places.
pub fn equations(graph: &mut Graph, writes: &[Write], exact: bool) -> Rolled {
    equations::roll(graph, writes, exact, Thresholds::DEFAULT)
}

/// Rolls repeated steps that carry state, if there are any. Every bit of the results is kept.
pub fn recurrence(graph: &mut Graph, writes: &[Write]) -> Option<Rolled> {
    recurrence::roll(graph, writes, Thresholds::DEFAULT)
}

impl Rolled {
    fn new(graph: &Graph, block: Block, loops: Vec<LoopReport>) -> Self {
        let mut roots: Vec<NodeId> = Vec::new();
        let mut statements: usize = 0;
        for stmt in &block {
            roots.push_all(operands_within(std::slice::from_ref(stmt)));
            stmt.walk(&mut |_| statements += 1);
        }
        let (mut straight_operations, mut looped_operations): (usize, usize) = (block.len(), statements - block.len());
        for &id in &Usage::of(graph, roots).live {
            match graph[id].scope {
                _ if is_leaf(graph, id) => {}
                LoopId::TOP => straight_operations += 1,
                _ => looped_operations += 1,
            }
        }
        Self { block, loops, straight_operations, looped_operations }
    }

    /// A measure of the code's length.
    pub fn size(&self) -> usize {
        self.straight_operations + self.looped_operations
    }
}

/// Performs `write` outside every loop.
fn store(graph: &mut Graph, write: Write) -> Stmt {
    Stmt::Store { buffer: write.buffer, index: graph.int(write.index as i64), value: write.value }
}
