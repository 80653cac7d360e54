//! The thresholds of this stage.

/// Moving a computation further than this many nodes would keep its operands alive in place of its
/// one result.
pub const MAX_INLINED_DISTANCE: u32 = 256;

/// Selects deeper than this stay expressions, because rustc recurses along nested blocks.
pub const MAX_IF_DEPTH: u32 = 24;

/// A program of at most this many operations stays in one piece.
pub const MAX_WHOLE: u32 = 4000;

/// A longer program is cut into functions of this many operations, which LLVM compiles quickly.
pub const MAX_PART: u32 = 400;

/// A shorter range is not worth a call.
pub const MIN_PART: u32 = 24;

/// A longer nest stays in its function, since an outlined one is compiled once for each lane type.
pub const MAX_NEST: u32 = 2500;

/// Scalar code gets a copy with fused multiply-adds only if that saves one operation in this many.
pub const OPERATIONS_PER_FUSION: u32 = 10;

/// That copy must save this many operations in a loop's body, to pay for choosing it.
pub const MIN_LOOPED_FUSIONS: u32 = 6;

/// The same in straight code.
pub const MIN_STRAIGHT_FUSIONS: u32 = 32;

/// Longer code gets no such copy. It waits for its instructions, and not for their results.
pub const MAX_FUSED: u32 = 1500;

/// A loop with at most this many operations in its two bodies is too short to choose its lane type
/// each time it starts.
pub const MAX_SHORT_LANES: u32 = 100;
