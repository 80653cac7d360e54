//! The thresholds of this stage.

/// Of macros within each other in a body, and of all their calls there.
pub const DEEPEST_EXPANSION: usize = 64;
pub const MOST_EXPANSIONS: usize = 20_000;

/// rustc overflows its stack on much deeper expressions.
pub const MAX_OPERATIONS_PER_STATEMENT: u32 = 200;

/// Longer loops would exceed the limit on a graph's size anyway.
pub const MAX_UNROLLED: u32 = 100_000;
