//! The thresholds of this stage.

/// Independent iterations can run in lanes, which is worth this much straight code.
pub const MAX_STRAIGHT_BESIDE_EQUATIONS: usize = 256;

/// Straight code with more nodes than this is searched for a recurrence before it is
/// differentiated.
pub const MIN_NODES_FOR_STEPS: usize = 600;

/// With more sections, a table is faster than the comparisons.
pub const MAX_SECTIONS: usize = 3;

/// Bounds the search for the width of a two-dimensional index pattern.
pub const MAX_WIDTHS_TRIED: usize = 16;

/// Fewer calls build in no time as they are.
pub const MIN_CALL_ITERATIONS: usize = 8;

/// Every period up to this one is tried, so it bounds the search.
pub const MAX_CALLS_PER_ITERATION: usize = 16;

/// A failed attempt to roll calls is paid for again at the next call, so each is kept short.
pub const MAX_OPERATIONS_BETWEEN_CALLS: usize = 2000;

/// Those operations are matched by recursion, on rustc's stack.
pub const MAX_DEPTH_BETWEEN_CALLS: usize = 200;

/// How many steps back an operand may lie. Each step of delay takes a carried value.
pub const MAX_LAG: usize = 4;

/// A short range finds short steps, and a long one sees past the repeats inside a step.
pub const PERIOD_WINDOWS: [usize; 3] = [4, 32, 512];

/// Each guess at a period costs a pass over the program.
pub const GUESSES_PER_WINDOW: usize = 6;

/// Many sums of one shape are the iterations of a loop themselves, unless each has this many times
/// more terms.
pub const SUM_LENGTH_PER_COPY: usize = 4;

/// At most this many iterations share a body, which is that many times as long.
pub const MAX_PERIOD: usize = 8;

/// A loop is cut into at most this many, each with a copy of its body.
pub const MAX_PIECES: usize = 4;

/// At most this many periods fall out of the pieces, and stay straight code.
pub const MAX_DROPPED_PERIODS: usize = 4;

/// A limit on the bodies of all pieces together, unless there is just one copy.
pub const MAX_BUNDLES: usize = 2500;

/// Anything cheaper than a call of `exp` is computed again.
pub const MIN_STAGED_COST: u32 = 24;

/// Keeps the cost of a deep expression, which counts shared nodes at every use, from overflowing.
pub const MAX_COST: u32 = 1 << 24;

/// The most groups that one class of links may join into one.
pub const MAX_JOINED: usize = 16;

/// From this length on, straight code is so slow to compile and to fetch that more recomputation is
/// the lesser evil.
pub const MIN_LONG_LOOP: usize = 32;

/// What a loop must reach to be worth having.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub iterations: usize,
    /// By how many operations the code must shrink.
    pub saving: usize,
}

impl Thresholds {
    /// Below this, straight code compiles in no time and runs at least as fast.
    pub const DEFAULT: Self = Self { iterations: 8, saving: 64 };
}

/// Steps as a loop cost a tape, so they must be this many times shorter than rolled equations.
pub const MIN_GAIN_OF_STEPS: usize = 3;
