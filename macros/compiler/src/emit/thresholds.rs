//! The thresholds of this stage.

/// Each `let` nests the debug scope of all later code, and rustc overflows its stack at a few
/// thousand.
pub const LOCALS_PER_LET: usize = 32;

/// In a nest, the widest lanes need this many vectors in each inner loop.
pub const MIN_WIDEST_VECTORS: usize = 2;

/// In elements. A longer array is scratch memory, which needs no clearing and cannot overflow the
/// stack.
pub const MAX_STACK_ARRAY: usize = 512;

/// The same for all the arrays of one function.
pub const MAX_STACK_TOTAL: usize = 4096;

/// Where lanes need more iterations than this, the scalar loop often runs.
pub const MAX_USUAL_LEAST_TRIPS: i64 = 6;

/// Shorter rows of a tape lie close enough for the processor to fetch them by itself.
pub const MIN_PREFETCHED_TRIPS: i64 = 32;
