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
mod speculate;
mod stand_ins;
mod stencil;
mod straight;

mod transformed;
mod twin;
mod zeros;

use crate::graph::{Block, BufferId, BufferKind, Dependence, Graph, LoopId, NodeId, Structure};
use crate::lean::{CollectVec, PushAll};
use crate::roll;
use crate::stopwatch::timed;
use crate::syntax::options::Derivative;
use crate::trace::{Model, Output};

pub use each::one_output;
pub use jet::{jet, jet_on_lanes};
pub use method::Method;
pub use rounding::{has_open_precision, radii};
pub use smooth::{smoothed, smoothed_helper, trace_with_iterations};

/// Straight code with more nodes than this is searched for a recurrence before it is differentiated.
const LONG: usize = 600;
/// Beside a recurrence, a symbolic matrix is kept only up to this many operations.
const LONGEST_MATRIX: usize = 12_000;

/// The body of a generated function.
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

/// A model as it is prepared for first and for second derivatives, each when it is first needed.
pub struct ByOrder<'a> {
    model: &'a Model,
    settings: Settings,
    /// The first of these serves both orders unless they need the model smoothed.
    prepared: [Option<Prepared>; 3],
    slots: [Option<usize>; 2],
}

impl<'a> ByOrder<'a> {
    pub fn new(model: &'a Model, settings: Settings) -> Self {
        Self { model, settings, prepared: [None, None, None], slots: [None; 2] }
    }

    pub fn of(&mut self, kind: Derivative) -> syn::Result<&Prepared> {
        let (order, mut smooth) = (usize::from(kind.is_second_order()), None);
        if self.slots[order].is_none() {
            smooth = timed("derive", || smoothed(self.model, kind.is_second_order()))?;
        }
        let slot = *self.slots[order].get_or_insert(if smooth.is_some() { 1 + order } else { 0 });
        Ok(self.prepared[slot]
            .get_or_insert_with(|| Prepared::new(smooth.unwrap_or_else(|| self.model.clone()), self.settings)))
    }
}

/// A model, ready for its derivatives.
pub struct Prepared {
    model: Model,
    /// The same with its repeated steps as a loop, where it has such steps.
    recurrence: Option<Model>,
    settings: Settings,
}

impl Prepared {
    fn new(mut model: Model, settings: Settings) -> Self {
        cells::lift(&mut model.graph, &mut model.body);
        if !settings.exact {
            zeros::freeze(&mut model);
        }
        rewrite::drop_unread(&mut model);
        let recurrence: Option<Model> = timed("roll", || {
            settings.rolls.then_some(())?;
            rewrite::roll_calls(&mut model);
            with_recurrence(&model)
        });
        if !settings.exact {
            zeros::skip(&mut model);
        }
        Self { model, recurrence, settings }
    }

    pub fn is_straight(&self) -> bool {
        self.model.straight_outputs().is_some()
    }

    /// The number of outputs, if it is known at expansion.
    pub fn output_count(&self) -> Option<usize> {
        let len = |output: &Output| match output {
            Output::Scalar(_) => Some(1),
            Output::Memory { len, .. } => self.model.graph.as_int(*len).map(|len| len as usize),
        };
        self.model.outputs.iter().map(len).sum()
    }

    pub fn derivative(&self, kind: Derivative) -> Program {
        timed("derive", || self.derived(kind))
    }

    fn derived(&self, kind: Derivative) -> Program {
        let is_matrix: bool = matches!(kind, Derivative::Jacobian { .. } | Derivative::Hessian { .. });
        let longest: usize = if self.recurrence.is_some() { LONGEST_MATRIX } else { usize::MAX };
        let symbolic: Option<Program> = match self.model.straight_outputs() {
            Some(outputs) if is_matrix || self.recurrence.is_none() => {
                straight::derivative(self.model.clone(), &outputs, kind, self.settings, longest)
            }
            _ => None,
        };
        symbolic.unwrap_or_else(|| {
            let mut program: Program =
                transformed::derivative(self.recurrence.as_ref().unwrap_or(&self.model).clone(), kind);
            if self.settings.counts {
                program.method.operations = method::operations(&program.graph, &program.block, &[]);
            }
            program
        })
    }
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
    if 3 * steps.size() > roll::equations(graph, &model.writes, false).size() {
        return None;
    }
    model.outputs = vec![Output::Memory { buffer: results, start: graph.int(0), len: graph.int(outputs.len() as i64) }];
    model.body.push_all(steps.block);
    model.writes.clear();
    Some(model)
}
