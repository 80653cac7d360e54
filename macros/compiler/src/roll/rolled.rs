//! What rolling gives: statements, and a report on each loop.

use super::pattern::IndexPattern;
use super::usage::{Usage, is_leaf};
use crate::graph::{Block, Graph, LoopId, NodeId, Stmt, Write, operands_within};

/// Statements that perform exactly the given writes. The writes that no loop took are its last
/// statements.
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

impl Rolled {
    pub fn new(graph: &Graph, block: Block, loops: Vec<LoopReport>) -> Self {
        let mut roots: Vec<NodeId> = Vec::new();
        let mut statements: usize = 0;
        for stmt in &block {
            roots.extend(operands_within(std::slice::from_ref(stmt)));
            stmt.walk(&mut |_| statements += 1);
        }
        let mut straight_operations = block.len();
        let mut looped_operations = statements - block.len();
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopReport {
    pub iterations: usize,
    /// For each equation of the body, the write that each iteration performs, as a position among
    /// those given.
    pub writes: Vec<Vec<usize>>,
    /// How many terms of sums an iteration computes.
    pub terms: usize,
    /// How many values an iteration leaves in temporary arrays.
    pub staged: usize,
    pub carried: usize,
    /// Sequences that differ by a constant have one pattern.
    pub patterns: Vec<IndexPattern>,
}

/// Performs `write` outside every loop.
pub fn store(graph: &mut Graph, write: Write) -> Stmt {
    Stmt::Store { buffer: write.buffer, index: graph.int(write.index as i64), value: write.value }
}
