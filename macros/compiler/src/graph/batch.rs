//! What makes the iterations of an outer loop run side by side, each on a lane.

use super::node::{BufferId, LoopId, NodeId};
use indexmap::{IndexMap, IndexSet};

/// Describes the statements in its *frame*: a loop of one trip or none. They are right as they
/// stand, so the interpreter can run them. The frame is left out where there are no lanes, or fewer
/// iterations than lanes.
///
/// On lanes, a branch on a varying condition runs if any lane takes it, so its effects must have
/// guards of their own.
#[derive(Debug, Default)]
pub struct Batch {
    /// The loop whose iterations are on lanes. It only carries sums.
    pub items: Option<LoopId>,
    /// The loop that this stands in for.
    pub original: Option<LoopId>,
    /// The nodes that hold a value for each lane.
    pub varying: IndexSet<NodeId>,
    /// The buffers that nothing outside the frame mentions. They are new each time that it runs.
    pub own: IndexMap<BufferId, Layout>,
    /// The indices that rise by one from lane to lane.
    pub adjacent: IndexSet<NodeId>,
    /// The places that are sure to be in range, wherever the frame accesses them.
    pub proven: IndexSet<(BufferId, NodeId)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// One copy serves all lanes.
    Uniform,
    /// An element is a row with a value for each lane.
    Rows,
    /// An element is a row of partial sums, and is loaded as their total.
    Sums,
}
