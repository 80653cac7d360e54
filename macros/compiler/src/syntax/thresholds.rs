//! The thresholds of this stage.

/// Aliases can double at each level. Those beyond this count are left to rustc.
pub const MAX_NESTED_ALIASES: usize = 500;

/// rustc overflows its stack on much deeper expressions.
pub const MAX_OPERATIONS_PER_STATEMENT: u32 = 200;

/// Longer loops would exceed the limit on a graph's size anyway.
pub const MAX_UNROLLED: u32 = 100_000;
