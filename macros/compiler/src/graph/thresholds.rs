//! The thresholds of this stage.

/// Conditions are small. The limit keeps a long chain from making `implies` slow.
pub const MAX_IMPLICATION_NODES: usize = 16;

/// Index expressions are small; the limit keeps a long chain from costing more than this.
pub const MAX_AFFINE_NODES: u32 = 200;

/// The search for private temporaries remembers this many single stores, which keeps it linear.
pub const MAX_PRIVATE_STORES: usize = 256;

/// A parallel loop is cut into at most so many runs, which is as many as the runtime has parts.
pub const MOST_RUNS: i64 = 64;

/// An index with more nodes than this is taken to go anywhere.
pub const MAX_INDEX_NODES: u32 = 256;

/// A bound on an inner loop beyond this may be a count that stands for "all", and would wrap an index.
pub const MAX_BOUNDED_TRIPS: i64 = 1 << 31;
