//! The thresholds of this stage.

/// A longer body is better split into functions than compiled twice.
pub const MAX_BODY_NODES: usize = 3000;

/// Choosing the lane type, computing the limits and adding up the lanes.
pub const SETUP_COST: u64 = 40;

/// A guess at a helper, which the macro cannot see.
pub const CALL_COST: u64 = 25;

/// Lanes must take at most this share of the scalar time, in percent, to be worth their code.
pub const MAX_SHARE: u64 = 85;

/// Some processors slow down for a while after their widest instructions, so less work than this
/// does without them.
pub const MIN_WIDEST_WORK: u64 = 1000;

/// A body that costs no more than this is written twice, which spares its last vector the masks.
pub const MAX_SHORT_BODY_COST: u64 = 64;

/// A guard takes two instructions, and the test one for each value and this many more.
pub const NAN_TEST_COST: usize = 6;

/// The most iterations to peel from the start of a loop of unknown length.
pub const MAX_PEELED_HEAD: i64 = 8;

/// Index expressions are small; the limit keeps a long chain from costing more than this.
pub const MAX_INTERVAL_NODES: u32 = 200;

/// The runtime asserts that no lane type is wider, so iterations this far apart are never in one vector.
pub const MAX_WIDTH: u64 = 16;

/// More tests for overlap than this would cost a short loop what its lanes gain.
pub const MAX_TESTS_PER_BUFFER: usize = 24;

/// Keeps sums and differences of offsets far from overflow.
pub const MAX_OFFSET: u64 = 1 << 40;

/// The iterations in a block: enough to pay for entering a stage, and few enough for their data to
/// stay in the cache.
pub const BLOCK_TRIPS: i64 = 64;

/// A shorter loop is not worth its stages.
pub const MIN_BLOCKED_TRIPS: i64 = 16;

/// How many iterations of the first loop may be left over, to be written out.
pub const MAX_PEELED_FOR_FUSION: i64 = 4;

/// A sum with a longer body has work enough to fill its wait for each addition.
pub const MAX_FUSED_NODES: usize = 16;

/// The matrix costs a sweep for each value of the state.
pub const MAX_LINEAR_STATE: usize = 6;

/// How many operations a processor does, on lanes where it can, while one operation's result
/// is awaited.
pub const OPERATIONS_PER_WAIT: usize = 6;

/// Keeps a product of two counts from wrapping.
pub const MAX_FILL_COUNT: i64 = 1 << 31;

/// A constant of this size can move to another factor without bringing an overflow much nearer.
pub const MODERATE_FACTORS: std::ops::RangeInclusive<f64> = 1e-3..=1e3;

/// How many operations deep to look for a value that takes a constant for free.
pub const MAX_FACTOR_DEPTH: u32 = 5;

/// In additions: what work done ahead of a recurrence must cost for each value that it hands on.
pub const COST_PER_STAGED_VALUE: u32 = 2;

/// What that work must cost besides, to pay for its loop.
pub const MIN_STAGED_COST: u32 = 8;

/// More values for each step would not stay in the cache.
pub const MAX_STAGED_VALUES: usize = 48;

/// A record with more components than this would take too many arrays of its own.
pub const MAX_COMPONENTS: i64 = 8;

/// Fewer passes do not pay for the copy.
pub const MIN_SOA_PASSES: i64 = 8;

/// The iterations that share an inner loop.
pub const JAMMED_ITERATIONS: i64 = 8;

/// A longer inner loop hides the cost of its entry, and would spill registers if it were
/// multiplied.
pub const MAX_INNER_NODES: usize = 24;

/// Each inner loop of a nest adds two stages to the code.
pub const MAX_INNER_LOOPS: usize = 6;

/// A longer nest would take too long to build in stages.
pub const MAX_NEST_NODES: usize = 400;

/// An operation that costs this much is kept for later stages, and not repeated there.
pub const MIN_KEPT_COST: u32 = 6;

/// Twice the lanes leave a longer scalar tail, which takes this many vectors to pay for.
pub const MIN_VECTORS_BEFORE_SCALAR_TAIL: u64 = 6;

/// Fewer iterations do not pay for the inspector, and on x86 do not fill a batch.
pub const MIN_BATCH_TRIPS: i64 = 8;

/// A batch is compiled for four vectors in all, so a longer one would take too long to build.
pub const MAX_BATCH_NODES: usize = 1500;

/// The private elements of one iteration. Each takes 128 bytes in a batch, which is then within the
/// budget for a tape.
pub const MAX_BATCH_ELEMENTS: i64 = 1 << 18;

/// Entering the lanes, once their type is chosen.
pub const ENTRY_COST: u64 = 8;

/// Adding up the lanes of a sum, or waiting for a masked store that the next run adds to.
pub const TOTAL_COST: u64 = 16;

/// Fewer iterations than this are not worth a vector that is partly used.
pub const MIN_PARTIAL_TRIPS: u64 = 3;

/// A limit on an index whose step is not a constant takes products of 128 bits.
pub const STRIDE_LIMIT_COST: u64 = 24;

/// A loop that is known to be shorter is no side of a matrix product worth a call.
pub const MIN_PRODUCT_TRIPS: i64 = 6;

/// The rows of a product that are computed together. Each such block copies the other factor once.
pub const PRODUCT_ROWS: i64 = 120;

/// The elements of such a block, if its size is fixed.
pub const MAX_FIXED_PRODUCT_BLOCK: i64 = 4096;

/// In one loop. A Hessian's product with a vector has six for each of the model's.
pub const MAX_PRODUCTS: usize = 12;

/// Straight code gets a second form without guards if it has more of them than this. Fewer cost less than the copy.
pub const GUARDS_IN_TWO_FORMS: usize = 8;

/// In nodes. The second form doubles the code, and keeps every result in a register until the test.
pub const LONGEST_IN_TWO_FORMS: usize = 400;

/// An integer that moves in larger steps is likely a hash, which is meant to wrap.
pub const MAX_INDEX_STEP: u64 = 1 << 16;
