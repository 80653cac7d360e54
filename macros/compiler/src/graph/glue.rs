//! Glue: the calls into the runtime, and the bindings, that stand around a graph. `emit` gives each
//! its Rust.
//!
//! A piece of glue takes the pieces after it as its operands. Each variant lists them after its
//! colon.

use super::needs::Needs;
use super::structure::Structure;
use std::rc::Rc;

/// The variables that glue expects: two slices, a `Target` or a `&mut Sparse`, and a `&Structure`.
pub const WEIGHTS: &str = "__weights";
pub const DIRECTION: &str = "__direction";
pub const RESULT: &str = "__result";
pub const STRUCTURE: &str = "__structure";
/// The number of the one output that is asked for.
pub const CHOICE: &str = "__choice";
/// The receiver of a helper's partials, and the constant that says whether it wants second ones.
pub const JET: &str = "__jet";
pub const SECOND: &str = "__SECOND";
/// The runtime's `SelfCheck`.
pub const SELF_CHECK: &str = "__self_check";

#[derive(Clone, Debug)]
pub enum Glue {
    /// Binds an input or an output: the buffer, and code for a slice.
    Bind,
    /// A slice of the first elements: a buffer, and their number.
    Prefix,
    /// Binds stretches that do not overlap: the buffer, and for each a buffer, its start and its end.
    Stretches,
    /// Keeps other temporaries out of their memory until here: buffers.
    KeepAlive,
    /// Measures an input: the variable to define, and the buffer.
    Length,
    /// How many elements a temporary has been given: the variable to define, and the buffer.
    Reserved,
    /// Fills an output with zeros: the buffer.
    Clear,
    /// Evaluates a Rust expression: the variable to define, and the code.
    Assign,
    /// Shows code to rustc, and never runs it: the code.
    TypeCheck,
    /// The braces of a Rust block, whose only use is to end the life of a lock's guard.
    OpenBlock,
    CloseBlock,
    /// The slice of a seed.
    Seed(Seed),
    /// Panics unless a seed has the right length: that length.
    CheckSeed(Seed),
    /// Panics unless the derivative of this name has one output: the number of outputs.
    CheckOneOutput(&'static str),
    /// The dense result of this name as a slice: its rows and its columns.
    DenseResult(&'static str),
    /// The values of a sparse result with a constant structure.
    SparseValues,
    /// Inverts a square matrix: the variables to define and then the entries, both row by row.
    Invert,
    /// Tells the check in debug builds how near a branch came to going the other way: that measure.
    ReportDoubt,
    /// Whether the derivative has these needs, which `specialise` decides: the variable to define.
    Flag(Needs),
    /// The start and the end of the statements that the model's sweep of this number differentiates.
    OpenSweep(usize),
    CloseSweep(usize),
    /// Two zeros that move eigenvalues which coincide: the variables to define, and what `ad::smooth`
    /// reads as a `Coincidence`.
    Coincidence,
    /// Whether the processor has lanes: the variable to define.
    HasLanes,
    /// Adds the product of two matrices to another: the result, the left and the right factor, each as
    /// a buffer, a start and the steps down and across; and then the rows, columns and terms.
    Product(ProductKind),
    /// Calls a rule over slices: where its inputs start in a buffer, their number, that of the outputs after
    /// them, the buffers that the task lists, and code for a closure that makes the call.
    Rule(RuleTask),
    OneOutput(OneOutput),

    Tape(TapeId, TapeCall),
    /// The values of a matrix of like blocks, whose rows have these numbers of entries: its rows and
    /// columns, the first row of the blocks, their number, and each entry's first column and step.
    Blocks(Vec<usize>),
    Stencil(StencilCall),
    Assembly(AssemblyCall),
    Jet(JetCall),
    Team(TeamCall),
    Shelf(ShelfCall),
}

/// What stands around the frame of a loop on threads, and at its top. A *reach* is three integers:
/// iteration `i` stays within `step * i + low ..= step * i + high`.
#[derive(Clone, Copy, Debug)]
pub enum TeamCall {
    /// Cuts the loop: its trips, and the cost of one.
    Start,
    /// Leaves the loop whole unless its iterations are apart: a reach.
    KeepApart,
    /// Limits the parts by the size of their windows: a reach.
    Afford,
    /// Ends each part where a shelf ends, once nothing else limits the parts. The loop may be reversed.
    Align(bool),
    /// Prepares the view of this number: the buffer, and a reach for stripes.
    Lend(usize, Sharing),
    /// Prepares the assembly for the parts.
    LendAssembly,
    /// The same for a tape.
    LendTape(TapeId),
    /// The iterations of a part: the variables to define for the first, and for their number.
    Part,
    /// Binds a part's view: the view. Then, unless it is scattered, the variable to define for the
    /// index of its first element. Then a reach for a window, or the additions of an iteration for
    /// a moving one.
    Take(usize, Sharing),
    TakeAssembly,
    TakeTape(TapeId),
    /// Ends a view, and adds up its windows: the buffer.
    Return(usize, Sharing),
    ReturnAssembly,
    ReturnTape(TapeId),
}

/// A *shelved* buffer has a copy for each group of a parallel loop's iterations, which lasts until
/// the reverse of that loop. The first operand of each call is the buffer.
#[derive(Clone, Copy, Debug)]
pub enum ShelfCall {
    Declare,
    /// Binds the buffer to a shelf, outside the loops on threads: its number.
    Open,
    /// Lets a part reach its shelves.
    Take,
    /// Binds the buffer to the shelf of an iteration: its number in the forward loop.
    Turn,
}

/// How the parts of a loop share a buffer that they write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// Each has a stretch of it.
    Stripes,
    /// Each adds to a copy of all that it can reach.
    Windows,
    /// Each adds to a copy that follows its indices.
    MovingWindows,
    /// Each stores to elements of its own, anywhere.
    Cells,
}

#[derive(Clone, Copy, Debug)]
pub struct ProductKind {
    pub is_negated: bool,
    /// Whether the zeros of the left factor are strong.
    pub is_strong: bool,
    /// Whether a multiplication may be fused with its addition.
    pub fuses: bool,
}

/// What a rule over slices adds to the last of its buffers. They are all laid out like the values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuleTask {
    /// The outputs: values.
    Value,
    /// Their tangents: values and tangents.
    Forward,
    /// The adjoints of the inputs: values and adjoints.
    Reverse,
    /// How those move with the inputs: values, adjoints, tangents and the adjoints' tangents.
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seed {
    Weights,
    Direction,
}

/// The parts of a function that computes one output.
#[derive(Clone, Debug)]
pub enum OneOutput {
    /// Reads which output that is: the variable to define.
    Choice,
    /// Declares an array for its value.
    Declare,
    /// That array as a slice.
    Value,
    /// The values of its row of the Jacobian, which has this structure.
    Row(Rc<Structure>),
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TapeId {
    Model,
    /// That of the residual of a `root`.
    Residual,
}

#[derive(Clone, Debug)]
pub enum TapeCall {
    /// Starts a recording: the number of inputs.
    Start,
    /// Records a vertex: the variable for its id, the ids of its parents, its partials by them, two
    /// positions among the parents for each second partial, and those partials.
    Record { parents: usize },
    /// Makes a vertex the next output: its id.
    Output,

    /// Fills the Jacobian: nothing if it is sparse, and else the dense result.
    Jacobian,
    /// The same for the Hessian.
    Hessian { is_weighted: bool },
    /// Gives a helper's partials by these parameters to the jet: the length of each.
    HandOver(Vec<usize>),
    /// Factorises the Jacobian: the Rust variable for the factors.
    Factorise,
}

/// A site is one assignment to an output, and its entries are the partials of what it assigns.
#[derive(Clone, Debug)]
pub enum StencilCall {
    /// The rows and the columns of the matrix.
    Start,
    /// Whether the structure must be found again: the variable to define, and the nodes and buffers
    /// that decide it.
    IsStale,
    /// Declares the next site: its first row, and its number of rows.
    Site {
        entries: usize,
    },
    /// Lists one row of a site: the row, and the column of each entry.
    Row {
        site: usize,
    },
    /// Builds the structure from those lists.
    Build,
    /// Writes the entries that are the same in every row, by site and position: their values.
    Uniform(Vec<(usize, usize)>),
    /// The values of the matrix.
    Values,
    /// Where an entry is among the values, for each row.
    Slots {
        site: usize,
        entry: usize,
    },
    Finish,
}

/// The runtime's `AssemblyFill` explains sites, elements and writes.
#[derive(Clone, Debug)]
pub enum AssemblyCall {
    /// The numbers of outputs and of inputs.
    Start {
        is_symmetric: bool,
    },
    /// As for a stencil.
    IsStale,
    /// Starts the search for the structure.
    Search {
        writes: usize,
    },
    /// Declares the next site. An entry names two of its columns, counted from 1, or 0 for its output.
    Site {
        write: usize,
        columns: usize,
        entries: Vec<[u8; 2]>,
    },
    /// Lists an element: its columns.
    Element {
        site: usize,
    },
    /// Lists a run of a write: its output.
    Write {
        write: usize,
        replaces: bool,
    },
    /// Lists the start of an iteration of the parallel loop around the site.
    Mark {
        site: usize,
    },
    /// Builds the structure from those lists.
    Build,
    Clear,
    /// Goes to the elements of an iteration of that loop: its number.
    Seek {
        site: usize,
    },
    /// Ends that loop: its trips.
    Pass {
        site: usize,
    },
    /// Adds elements: a buffer with a row for each entry, and their number.
    Add {
        site: usize,
        entries: usize,
        row: i64,
    },
    Finish,
}

/// A float of a helper's inputs: its parameter, and its index there.
pub type JetColumn = (usize, i64);

/// A first partial of one output, or a second.
#[derive(Clone, Copy, Debug)]
pub struct JetEntry {
    pub row: usize,
    pub column: JetColumn,
    pub second_column: Option<JetColumn>,
}

#[derive(Clone, Debug)]
pub enum JetCall {
    /// Panics unless the caller passes as many floats in these parameters as the helper has: their
    /// lengths.
    CheckArguments { helper: String, parameters: Vec<usize> },
    /// Whether the caller differentiates this parameter: the variable to define.
    IsActive(usize),
    /// Whether the caller wants second partials: the variable to define.
    WantsSecond,
    /// Hands over a partial: its value.
    Give(JetEntry),
    /// The number of calls in a vector: the variable to define.
    LaneCount,
    /// The form on lanes of a call that defines the columns `read`. It fails if the caller varies
    /// any but `all`.
    TakeLanes { all: Vec<JetColumn>, read: Vec<JetColumn> },
    /// The form on lanes of a call that uses these partials and then the results.
    GiveLanes(Vec<JetEntry>),
}

impl Glue {
    /// Whether it needs the runtime's feature `alloc`.
    pub fn allocates(&self) -> bool {
        matches!(self, Glue::Tape(..) | Glue::Blocks(_) | Glue::Stencil(_) | Glue::Assembly(_))
    }
}
