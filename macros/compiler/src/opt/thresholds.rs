//! The thresholds of this stage.

/// Bounds every list of promoted elements, so that the pass stays linear.
pub const MAX_PROMOTED: usize = 32;

/// Formulas of formulas double, so only this many nodes are copied in all.
pub const MAX_SUBSTITUTED_NODES: usize = 20_000;

/// With fewer sines and cosines than this, calls of libm are as fast as a loop on lanes.
pub const MIN_ANGLES: usize = 4;

/// Skipping products with zero must save this many operations for each that its test takes.
pub const MIN_SKIP_GAIN: usize = 4;

/// What the branch of that test costs, in operations.
pub const SKIP_BRANCH_COST: usize = 4;

/// How many statements back to look for a store, which keeps the search linear.
pub const MAX_STORE_DISTANCE: usize = 64;
