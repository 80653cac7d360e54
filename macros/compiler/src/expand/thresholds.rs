//! The thresholds of this stage.

/// A model with options serves as a helper too up to this many expressions and nodes.
pub const MAX_IMPLICIT_HELPER: (usize, usize) = (300, 300);

/// Straight code longer than this builds faster in our form, even with no loop in it.
pub const MIN_LONG_BODY: usize = 4000;

/// An array of this many floats takes a large part of a thread's stack.
pub const MIN_LARGE_ARRAY: i64 = 1 << 14;

/// A gradient up to this long is computed on the stack.
pub const MAX_STACK_GRADIENT: i64 = 1024;

/// The check of a model with more operations than this would take too long to build.
pub const MAX_CHECKED_NODES: usize = 5_000;

/// Only a recursive type has more parts.
pub const MAX_TYPE_PARTS: usize = 1000;

/// Straight code with fewer nodes than this is as good as it is written.
pub const MIN_REPLACED_NODES: usize = 100;

/// Our body replaces the source if loops make it this many times shorter. It never does if it is
/// this many times longer, whatever its lanes would gain.
pub const BODY_SIZE_RATIO: usize = 4;
