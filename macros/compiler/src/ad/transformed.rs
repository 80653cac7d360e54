//! The derivatives of models with loops and memory, put together from the transformations.

use super::Method;
use super::interface::Interface;
use super::matrices::blocks;
use super::matrices::passes::{self, Replay};
use super::matrices::tape::{Cursor, Recorder};
use super::matrices::{columns, elements, parts, stencil};
use super::modes::forward::{Forward, transform};
use super::modes::reverse;
use super::modes::shadow::{Shadow, counted_loop};
use super::program::{Program, Settings};
use super::thresholds::MAX_PASS_INPUTS;
use super::winners;
use crate::graph::glue::{Glue, TapeCall, TapeId};
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Dependence, Graph, IntOp, Loop, LoopId, NodeId, Op, Piece,
    Stmt, Structure, Ty, code,
};
use crate::opt::forward_substitution::without_loads;
use crate::opt::lower::lower;
use crate::opt::speculate::{Validity, both_sides};
use crate::opt::stores;
use crate::syntax::options::DerivativeKind;
use crate::trace::{Model, Output};

pub fn derivative(mut model: Model, kind: DerivativeKind, settings: Settings) -> Program {
    // A sparse structure must cover every candidate, and forward mode has no tape to spare.
    if !kind.is_sparse() && !matches!(kind, DerivativeKind::Jvp | DerivativeKind::Jacobian { .. }) {
        winners::single_out(&mut model);
    }
    let interface = Interface::new(&mut model, kind);
    if kind.for_several_outputs().is_some() && model.graph.as_int(interface.outputs).is_none() {
        model
            .body
            .push(Stmt::residual(code![Glue::CheckOneOutput(kind.name()), interface.outputs]));
    }
    let body = std::mem::take(&mut model.body);
    let mut method = Method::of_product(kind);
    let mut structure = None;
    let mut for_lanes = None;
    let body = match kind {
        DerivativeKind::Jvp => tangents(&mut model, &interface, body),
        DerivativeKind::Gradient | DerivativeKind::Vjp => {
            let result = interface.dense_result(&mut model.graph, &mut model.prologue);
            adjoints(&mut model, &interface, body, result, settings)
        }
        DerivativeKind::Hvp { .. } => hessian_product(&mut model, &interface, body, settings),
        DerivativeKind::Jacobian { .. } | DerivativeKind::Hessian { .. } => {
            if let Some(matrix) = without_tape(&mut model, &interface, &body, kind) {
                (method, structure) = (matrix.method, matrix.structure);
                matrix.body
            } else {
                if kind == (DerivativeKind::Jacobian { sparse: false })
                    && settings.batches
                    && !settings.exact
                {
                    for_lanes = in_passes(model.clone(), &interface, &body);
                }
                let reason =
                    "it has loops or memory, and is no stencil; the first call plans the sweeps";
                method = Method {
                    tier: Some("tape"),
                    records: true,
                    ..Method::new("chosen at run time", reason)
                };
                taped(&mut model, &interface, body)
            }
        }
    };
    Program { method, structure, for_lanes, ..assembled(model, body) }
}

struct Matrix {
    body: Block,
    method: Method,
    structure: Option<Structure>,
}

/// A Jacobian or a Hessian by the first of the tiers that need no tape, if one suits the model.
fn without_tape(
    model: &mut Model,
    interface: &Interface,
    body: &Block,
    kind: DerivativeKind,
) -> Option<Matrix> {
    let mode =
        |first: &'static str| if kind.is_second_order() { "forward over reverse" } else { first };
    if !kind.is_sparse() {
        let body = columns::dense_matrix(model, interface, body)?;
        let reason = "it reads few inputs, so one run gives every column";
        let method = Method { tier: Some("columns"), ..Method::new(mode("forward"), reason) };
        return Some(Matrix { body, method, structure: None });
    }
    let inlined = without_loads(model, body);
    let formulas = inlined.as_ref().unwrap_or(body);
    if !kind.is_second_order()
        && let Some(body) = blocks::sparse_jacobian(model, interface, formulas)
    {
        let reason = "its loop fills one block of rows after another, all of one shape";
        let method = Method { tier: Some("stencil"), ..Method::new("reverse", reason) };
        return Some(Matrix { body, method, structure: None });
    }
    if !kind.is_second_order()
        && let Some(body) = stencil::sparse_jacobian(model, interface, formulas)
    {
        let reason = "its loops compute each output straight from a few inputs";
        let method = Method { tier: Some("stencil"), ..Method::new("reverse", reason) };
        return Some(Matrix { body, method, structure: None });
    }
    if kind.is_second_order()
        && let Some((body, found)) = columns::sparse_hessian(model, interface, body)
    {
        let reason = "it has few inputs, so one run gives every column";
        let method = Method {
            tier: Some("columns"),
            entries: Some(found.col_indices.len()),
            ..Method::new("forward over reverse", reason)
        };
        return Some(Matrix { body, method, structure: Some(found) });
    }
    let body = elements::sparse_matrix(model, interface, body)
        .or_else(|| elements::sparse_matrix(model, interface, inlined.as_ref()?))?;
    let reason = "its outputs are sums of terms that each read a few inputs";
    let method = Method { tier: Some("elements"), ..Method::new(mode("reverse"), reason) };
    Some(Matrix { body, method, structure: None })
}

/// A dense Jacobian by passes where those suit its size and the processor, and else by the tape.
fn in_passes(
    mut model: Model,
    interface: &Interface,
    body: &[Stmt],
) -> Option<(Box<Program>, LoopId)> {
    let most = model.graph.int(MAX_PASS_INPUTS);
    let are_few = model.graph.compare(Op::LessEqual, interface.inputs, most);
    (model.graph.as_bool(are_few) != Some(false)).then_some(())?;
    let replay = Replay::of(&mut model, body)?;
    let (then, id) = passes::jacobian(&mut model, interface, &replay);
    let (again, outputs, _) = replay.copy(&mut model.graph, LoopId::TOP);
    (model.outputs, model.memories) = (outputs, Vec::new());
    let otherwise = taped(&mut model, interface, again);
    let has_lanes = model.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    let condition = model.graph.and(are_few, has_lanes);
    let choice = [
        Stmt::residual(code![Glue::HasLanes, Piece::Def(has_lanes)]),
        Stmt::Branch(Branch { condition, then, otherwise }),
    ];
    let reason = "the inputs go on lanes while they are few; else it records the tape";
    let method = Method { tier: Some("passes"), records: true, ..Method::new("forward", reason) };
    let program = assembled(model, [&replay.opening, body, &choice].concat());
    Some((Box::new(Program { method, ..program }), id))
}

/// The model's program around a new `body`.
pub fn assembled(model: Model, body: Block) -> Program {
    let mut program = Program::of_model(Model { body, ..model });
    lower(&mut program.graph).block(&mut program.block);
    stores::merge(&mut program.graph, &mut program.block);
    program
}

/// A loop that gives `use_element` each element of a range of `buffer`, with its position in the
/// range.
pub fn for_each_element(
    graph: &mut Graph,
    scope: LoopId,
    buffer: BufferId,
    start: NodeId,
    len: NodeId,
    use_element: impl FnOnce(&mut Graph, NodeId, NodeId) -> Stmt,
) -> Stmt {
    let (id, counter) = graph.new_loop(scope);
    let var = graph.var(graph.buffer(buffer).ty, id, graph.buffer(buffer).dependence);
    let index = graph.integer(IntOp::Add, start, counter);
    Stmt::Loop(Loop::new(
        id,
        counter,
        len,
        vec![Stmt::Load { var, buffer, index }, use_element(graph, var, counter)],
    ))
}

fn tangents(model: &mut Model, interface: &Interface, body: Block) -> Block {
    let mut shadows = interface.direction_shadows(model).unwrap_or_default();
    let early = interface
        .knows_outputs
        .then(|| interface.dense_result(&mut model.graph, &mut model.prologue));
    // The tangents of the caller's memory are computed in the result itself.
    for (output, &offset) in model.outputs.iter().zip(&interface.output_starts) {
        if let (Output::Memory { buffer, len, .. }, Some(result)) = (*output, early)
            && model.memories.contains(&(buffer, len))
        {
            shadows.insert(buffer, Shadow { buffer: result, offset });
        }
    }
    let mut forward = Forward::new(shadows);
    let graph = &mut model.graph;
    let mut block = forward.start(graph, &model.memories);
    block.extend(transform(graph, body, std::slice::from_mut(&mut forward)));
    let buffer = early.unwrap_or_else(|| interface.dense_result(graph, &mut block));
    for (output, &offset) in model.outputs.iter().zip(&interface.output_starts) {
        let result = Shadow { buffer, offset };
        match *output {
            Output::Scalar(value) => block.push(Stmt::Store {
                buffer,
                index: offset,
                value: forward.tangent(graph, value),
            }),
            Output::Memory { buffer: source, start, len } => match forward.shadow(graph, source) {
                None => block.extend(result.zeroed(graph, len)),
                Some(shadow) if shadow.buffer == buffer => {}
                Some(shadow) => block.push(for_each_element(
                    graph,
                    LoopId::TOP,
                    shadow.buffer,
                    start,
                    len,
                    |graph, value, position| Stmt::Store {
                        buffer,
                        index: result.at(graph, position).1,
                        value,
                    },
                )),
            },
        }
    }
    block
}

/// `body`, and the gradient of the weighted outputs in `result`.
fn adjoints(
    model: &mut Model,
    interface: &Interface,
    body: Block,
    result: BufferId,
    settings: Settings,
) -> Block {
    let inputs = interface.input_shadows(model, result);
    let seeds = interface.seeds(model);
    let graph = &mut model.graph;
    let clear = Shadow { buffer: result, offset: graph.int(0) }.zeroed(graph, interface.inputs);
    [
        clear,
        reverse::sweep(
            model,
            body,
            &seeds,
            inputs,
            reverse::Checkpointing::Allowed { forced: settings.segment },
        )
        .0,
    ]
    .concat()
}

/// The tangent of the gradient. The gradient itself is never read, so it is never computed.
fn hessian_product(
    model: &mut Model,
    interface: &Interface,
    body: Block,
    settings: Settings,
) -> Block {
    let gradient =
        model.graph.new_buffer(Ty::Float, BufferKind::Temporary, None, Dependence::Active);
    let result = interface.dense_result(&mut model.graph, &mut model.prologue);
    let mut block = adjoints(model, interface, body, gradient, settings);
    block.retain(|stmt| !matches!(stmt, Stmt::Reserve { buffer, .. } if *buffer == gradient));
    let mut shadows = interface.direction_shadows(model).unwrap_or_default();
    shadows.insert(gradient, Shadow { buffer: result, offset: model.graph.int(0) });
    let mut forward = Forward::new(shadows);
    [
        forward.start(&mut model.graph, &model.memories),
        transform(&mut model.graph, block, &mut [forward]),
    ]
    .concat()
}

/// `body`, recording the tape with a row for each output.
pub fn recording(model: &mut Model, interface: &Interface, mut body: Block) -> Block {
    let inputs = interface.input_spans(model);
    let graph = &mut model.graph;
    parts::separate(graph, &mut body, LoopId::TOP);
    let mut validity = Validity::default();
    let body = if interface.kind.is_sparse() {
        both_sides(graph, body, LoopId::TOP, &mut validity)
    } else {
        body
    };
    let is_hessian = matches!(interface.kind, DerivativeKind::Hessian { .. });
    let mut recorder = Recorder::new(is_hessian, inputs, validity);
    let mut block =
        vec![Stmt::residual(code![Glue::Tape(TapeId::Model, TapeCall::Start), interface.inputs])];

    for &(buffer, len) in &model.memories {
        block.extend(
            recorder.shadow(graph, buffer).map_or(Vec::new(), |shadow| shadow.zeroed(graph, len)),
        );
    }
    block.extend(recorder.block(graph, body, LoopId::TOP, None));
    let add_row =
        |id: NodeId| Stmt::residual(code![Glue::Tape(TapeId::Model, TapeCall::Output), id]);
    for output in &model.outputs {
        let row = match *output {
            Output::Scalar(value) => add_row(recorder.vertex(
                graph,
                value,
                &mut Cursor { scope: LoopId::TOP, guard: None, out: &mut block },
            )),
            Output::Memory { buffer, start, len } => match recorder.shadow(graph, buffer) {
                Some(shadow) => {
                    for_each_element(graph, LoopId::TOP, shadow.buffer, start, len, |_, id, _| {
                        add_row(id)
                    })
                }
                None => counted_loop(graph, len, |graph, _| add_row(graph.int(0))),
            },
        };
        block.push(row);
    }
    block
}

fn taped(model: &mut Model, interface: &Interface, body: Block) -> Block {
    let mut block = recording(model, interface, body);
    let call = match interface.kind {
        DerivativeKind::Hessian { .. } => {
            TapeCall::Hessian { is_weighted: interface.weights.is_some() }
        }
        _ => TapeCall::Jacobian,
    };
    let result =
        if interface.kind.is_sparse() { Vec::new() } else { interface.claim(&mut model.graph) };
    block.push(Stmt::residual(code![Glue::Tape(TapeId::Model, call), result]));
    block
}
