//! The thresholds of this stage.
/// Indices that differ by a constant up to this share a window.
pub const MAX_WINDOW_GAP: u64 = 256;
/// A buffer with more windows than this has one, which follows its indices.
pub const MAX_WINDOWS: usize = 16;
/// What an inner loop is taken to run for, if data decides that.
pub const UNKNOWN_TRIPS: i64 = 8;
/// In additions: what passive code or a call is taken to cost.
pub const RESIDUAL_COST: i64 = 16;
