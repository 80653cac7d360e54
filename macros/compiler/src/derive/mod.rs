//! Turns a model into the program of one derivative.
//!
//! Straight-line models are differentiated symbolically, and loops are found in the result. Models with loops or
//! memory are transformed: forward, reverse, or forward over reverse for products, and for matrices into loops that
//! fill a stencil, carry a few columns or record a tape.

mod angles;
mod cells;
mod columns;
mod directions;
mod each;
mod eliminate;
mod formulas;
mod forward;
mod interface;
mod jet;
mod method;
mod record;
mod reverse;
mod rewrite;
mod rounding;
mod rules;
mod slope;
mod smooth;
mod specialise;
mod speculate;
mod stand_ins;
mod stencil;
mod straight;

mod transformed;
mod twin;
mod zeros;

use crate::graph::{Block, BufferId, BufferKind, Dependence, Graph, LoopId, NodeId, Stmt, Structure, Write};
use crate::lean::{CollectVec, PushAll};
use crate::roll;
use crate::stopwatch::timed;
use crate::syntax::options::Derivative;
use crate::trace::{Model, Output};

pub use each::one_output;
pub use jet::{jet, jet_on_lanes};
pub use method::Method;
pub use rounding::{has_open_precision, radii};
pub use smooth::{iterations, smooth, smooth_helper};
pub use specialise::specialise;

/// Straight code with more nodes than this is searched for a recurrence before it is differentiated.
const LONG: usize = 600;
/// Beside a recurrence, a symbolic matrix is kept only up to this many operations.
const LONGEST_MATRIX: usize = 12_000;

/// The body of a generated function.
#[derive(Clone)]
pub struct Program {
    pub graph: Graph,
    pub block: Block,
    /// A measure of the code's length, if it was rolled from straight code, and how many loops that found.
    pub rolled: Option<(usize, usize)>,
    /// The same with its directions in the given loop, which is faster if that runs on lanes, and else slower.
    pub for_lanes: Option<(Box<Program>, LoopId)>,
    /// Of a sparse matrix, if it is known at expansion.
    pub structure: Option<Structure>,
    pub method: Method,
}

impl Program {
    /// The statements of `model`, with its writes among them.
    pub fn of_model(mut model: Model) -> Self {
        let graph = &mut model.graph;
        let store = |write: &Write| Stmt::Store {
            buffer: write.buffer,
            index: graph.int(write.index as i64),
            value: write.value,
        };
        let writes = model.writes.iter().map(store).collect_vec();
        Self::new(model.graph, [model.prologue, model.body, writes, model.epilogue].concat())
    }

    fn new(graph: Graph, block: Block) -> Self {
        Self { graph, block, rolled: None, for_lanes: None, structure: None, method: Method::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether the model's own sums must keep their order.
    pub exact: bool,
    /// Whether to look for loops.
    pub rolls: bool,
    /// Whether a report will ask how many operations there were.
    pub counts: bool,
}

/// A model in which loops have been looked for.
pub struct Rolled {
    pub model: Model,
    /// The same with its repeated steps as a loop, where it has such steps.
    pub steps: Option<Model>,
}

pub fn simplify(model: &mut Model, exact: bool) {
    cells::lift(&mut model.graph, &mut model.body);
    if !exact {
        zeros::freeze(model);
    }
    rewrite::drop_unread(model);
}

/// Makes loops of like calls, if it `rolls` at all. Gives the model with its repeated steps as a loop.
pub fn roll_model(model: &mut Model, rolls: bool) -> Option<Model> {
    rolls.then_some(())?;
    rewrite::roll_calls(model);
    with_recurrence(model)
}

pub fn skip_zeros(model: &mut Model, exact: bool) {
    if !exact {
        zeros::skip(model);
    }
}

pub fn derivative(Rolled { model, steps }: &Rolled, kind: Derivative, settings: Settings) -> Program {
    let is_matrix = matches!(kind, Derivative::Jacobian { .. } | Derivative::Hessian { .. });
    let longest = if steps.is_some() { LONGEST_MATRIX } else { usize::MAX };
    let outputs = model.straight_outputs().filter(|_| !model.has_run_time_structure && (is_matrix || steps.is_none()));
    let symbolic = outputs.and_then(|outputs| straight::derivative(model.clone(), &outputs, kind, settings, longest));
    symbolic.unwrap_or_else(|| {
        let mut program = transformed::derivative(steps.as_ref().unwrap_or(model).clone(), kind);
        if settings.counts {
            program.method.operations = method::operations(&program.graph, &program.block, &[]);
        }
        program
    })
}

/// The model itself, with its writes rolled into loops.
pub fn value(mut model: Model, settings: Settings) -> Program {
    let operations: usize =
        if settings.counts { method::operations(&model.graph, &model.body, &model.writes) } else { 0 };
    let rolled: roll::Rolled = timed("roll", || match settings.rolls {
        true => roll::roll(&mut model.graph, &model.writes, settings.exact),
        false => roll::straight(&mut model.graph, &model.writes),
    });
    let summary: (usize, usize) = (rolled.size(), rolled.loops.len());
    let block: Block = [model.prologue, model.body, rolled.block, model.epilogue].concat();
    Program {
        rolled: Some(summary),
        method: Method { operations, ..Method::default() },
        ..Program::new(model.graph, block)
    }
}

/// The same, without what exists only to be differentiated.
pub fn lowered_value(mut model: Model, settings: Settings) -> Program {
    let lowered: rewrite::Rewritten = rewrite::lower(&mut model.graph);
    model.writes.iter_mut().for_each(|write| write.value = lowered.node(write.value));
    lowered.block(&mut model.body);
    value(model, settings)
}

fn with_recurrence(model: &Model) -> Option<Model> {
    let outputs: Vec<NodeId> = model.straight_outputs().filter(|_| model.graph.node_count() > LONG)?;
    let mut model: Model = model.clone();
    let graph: &mut Graph = &mut model.graph;
    let results: BufferId =
        graph.new_buffer(crate::graph::Ty::Float, BufferKind::Temporary, Some(outputs.len()), Dependence::Active);
    let copies =
        outputs.iter().enumerate().map(|(index, &value)| crate::graph::Write { buffer: results, index, value });
    let writes: Vec<_> = model.writes.iter().copied().chain(copies).collect_vec();
    let steps: roll::Rolled = roll::recurrence(graph, &writes)?;
    // The tape would record straight code one statement at a time.
    if !model.has_run_time_structure && 3 * steps.size() > roll::equations(graph, &model.writes, false).size() {
        return None;
    }
    model.outputs = vec![Output::Memory { buffer: results, start: graph.int(0), len: graph.int(outputs.len() as i64) }];
    model.body.push_all(steps.block);
    model.writes.clear();
    Some(model)
}
