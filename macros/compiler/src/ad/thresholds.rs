//! The thresholds of this stage.

/// Beside a recurrence, a symbolic matrix is kept only up to this many operations.
pub const MAX_MATRIX_BESIDE_STEPS: usize = 12_000;

/// The most products that a symbolic matrix may take. A larger one is left to the tape.
pub const MAX_SYMBOLIC_PRODUCTS: usize = 600_000;

/// A symbolic derivative takes time for each input, whether the model reads it or not.
pub const MAX_SYMBOLIC_INPUT: i64 = 100_000;

/// A dense result with more zeros than this is cleared first.
pub const MAX_WRITTEN_ZEROS: usize = 32;

/// Up to this many entries are copied out of the lanes one by one.
pub const MAX_STRAIGHT_COPIES: usize = 400;

/// Where loops shorten the code more times than this, they make better use of lanes than directions
/// do.
pub const MAX_ROLLING_FOR_DIRECTIONS: usize = 3;

/// The sizes of a numerator whose quotient overflows or vanishes no sooner than its derivative
/// does.
pub const MODERATE_NUMERATORS: std::ops::RangeInclusive<f64> = 1e-18..=1e18;

/// In a long loop, a result that costs this many additions is taped, and not computed again.
pub const MIN_TAPED_COST: u32 = 20;

/// A loop whose tape would hold more floats than this keeps checkpoints instead.
pub const TAPE_BUDGET: i64 = 1 << 22;

/// The search for the fewest values to tape gives up beyond this many nodes.
pub const MAX_CUT_NODES: usize = 2000;

/// The winner of a `max` or `min` is searched for in a loop of at least this many iterations,
pub const MIN_SEARCHED_TRIPS: i64 = 8;

/// and with at most this many nodes, which are compiled three times.
pub const MAX_SEARCHED_NODES: usize = 300;

/// Up to this many active nodes, every mode is tried.
pub const MAX_NODES_FOR_ALL_MODES: usize = 4000;

/// Sets of inputs are counted up to this size.
pub const MAX_COUNTED_INPUTS: usize = 24;

/// Code with more active nodes than this has a sweep too long for lanes.
pub const MAX_SWEPT_NODES: usize = 2500;

/// Sweeps are written out for each vector of directions, which keeps their zeros apart, up to this
/// many nodes in all.
pub const MAX_WRITTEN_OUT_SWEEPS: usize = 1200;

/// In instructions: choosing the lanes and entering the loop.
pub const SWEEP_SETUP_COST: usize = 30;

/// Lanes must take at most this share of the symbolic matrix's instructions, in percent.
pub const MAX_SWEEP_SHARE: usize = 85;

/// A run carries at most this many tangents. More would not stay in registers.
pub const MAX_COLUMNS: usize = 16;

/// Each column is another copy of the operations, so beyond this many in all the tape builds much
/// faster.
pub const MAX_COLUMN_OPERATIONS: usize = 1500;

/// A row that reads more inputs than this is left to the tape.
pub const MAX_STENCIL_WIDTH: usize = 48;

/// An expression gets vertices inside it once it has this many leaves, counted as a tree.
pub const MAX_VERTEX_LEAVES: usize = 40;

/// In an expression of more nodes than this, for first and for second order, shared nodes get
/// vertices.
pub const MAX_VERTEX_NODES: [usize; 2] = [160, 60];

/// Beyond this depth a predicate counts as open, which only widens the structure.
pub const MAX_PREDICATE_DEPTH: usize = 8;

/// A helper with more partials than this hands them over from a tape.
pub const MAX_SYMBOLIC_PARTIALS: usize = 400;

/// A longer helper has no form for lanes, which every build of it would pay for.
pub const MAX_HELPER_LANE_NODES: usize = 300;

/// The error of one operation, in units of the last place. The analysis follows one order, and must
/// cover the others.
pub const ULPS_PER_OPERATION: f64 = 256.0;

/// A mode is given up once it has taken this many times the cost of the best one so far.
pub const MAX_MODE_OVERRUN: usize = 4;

/// A model with more terms of its own than this is left to the tape, which builds faster.
pub const MAX_SITES: usize = 64;

/// The same for a term whose derivatives take more products.
pub const MAX_ELEMENT_PRODUCTS: usize = 8000;

/// The entries of a block of elements stay in the first cache.
pub const MAX_BLOCK_ENTRIES: i64 = 2600;

/// A block of elements has whole vectors of the widest lanes,
pub const MIN_BLOCK_ITERATIONS: i64 = 16;

/// and gains nothing by more iterations than this.
pub const MAX_BLOCK_ITERATIONS: i64 = 96;

/// A dense Jacobian with more inputs than this takes fewer operations from the tape.
pub const MAX_PASS_INPUTS: i64 = 128;

/// So many directions fill the narrower batch of any float type.
pub const MIN_PASS_DIRECTIONS: i64 = 16;

/// The tape of a loop with more iterations than this, or with an unknown number, may be too long to
/// spend on a few inputs.
pub const MAX_TAPED_TRIPS: i64 = 4096;
