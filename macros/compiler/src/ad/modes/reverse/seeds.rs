//! The weights of the outputs, from which a reverse sweep starts.

use crate::ad::modes::shadow::Shadow;
use crate::graph::{BufferId, NodeId};

/// The weights of the outputs.
#[derive(Default)]
pub struct Seeds {
    pub scalars: Vec<(NodeId, NodeId)>,
    pub ranges: Vec<OutputRange>,
}

/// `len` outputs from `start` in `buffer`. Their weights are in `weights`, or are all 1.
pub struct OutputRange {
    pub buffer: BufferId,
    pub start: NodeId,
    pub len: NodeId,
    pub weights: Option<Shadow>,
}
