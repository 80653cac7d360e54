//! What the parts of the search share.

use super::shapes::Shapes;
use super::terms::Sum;
use crate::graph::{BufferId, NodeId, Write};
use crate::roll::thresholds::Thresholds;
use crate::roll::usage::Usage;

/// The program as the search sees it.
pub struct Model<'a> {
    pub writes: &'a [Write],
    pub exact: bool,
    pub thresholds: Thresholds,
    pub usage: Usage,
    pub shapes: Shapes,
    pub sums: Vec<Sum>,
    /// The nodes that each staging array holds.
    pub arrays: Vec<Vec<NodeId>>,
    pub roots: Vec<Root>,
}

#[derive(Clone, Copy)]
pub struct Root {
    pub value: NodeId,
    pub target: Target,
    /// The index in the buffer or the array, or the term's position in the sum.
    pub index: usize,
    /// The position among the given writes, for a root that is one.
    pub write: usize,
    pub level: u32,
    /// Equal for roots that one statement of a loop can stand for.
    pub shape: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Buffer(BufferId),
    Array(usize),
    Sum { sum: usize, is_subtracted: bool },
}
