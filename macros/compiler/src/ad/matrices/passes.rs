//! The dense Jacobian of a model with loops, by a forward pass for each input. The passes differ
//! only in their tangents, so they run as a batch, which computes the values once for all its lanes.
//!
//! The model itself runs first. The passes leave out its checks and its passive code, and use what
//! that has defined.

use crate::ad::interface::Interface;
use crate::ad::modes::forward::{Forward, transform};
use crate::ad::modes::shadow::{Shadow, Shadows};
use crate::ad::thresholds::MIN_PASS_DIRECTIONS;
use crate::graph::glue::Glue;
use crate::graph::{
    Block, BufferId, BufferKind, Copier, Dependence, Graph, IntOp, IntTy, Loop, LoopId, NodeId,
    Stmt, Ty,
};
use crate::trace::{Model, Output};
use indexmap::IndexMap;

/// The body of a model, in a form that can run again after it.
pub struct Replay {
    /// What must run before the model, to keep the caller's memory as it is given.
    pub opening: Block,
    block: Block,
    outputs: Vec<Output>,
}

impl Replay {
    pub fn of(model: &mut Model, body: &[Stmt]) -> Option<Self> {
        let graph = &mut model.graph;
        let rest = without_passive_code(graph, body, true, true)?;
        let mut opening = Block::new();
        let mut block = Block::new();
        let zero = graph.int(0);
        for &(buffer, len) in &model.memories {
            block.push(Stmt::Reserve { buffer, len });
            let is_load =
                |stmt: &Stmt| matches!(*stmt, Stmt::Load { buffer: own, .. } if own == buffer);
            if rest.iter().any(|stmt| stmt.contains(is_load)) {
                let given = graph.buffer_like(buffer);
                graph.buffer_mut(given).dependence = Dependence::Passive;
                opening.push(Stmt::Reserve { buffer: given, len });
                opening.push(graph.copy_range(LoopId::TOP, [(buffer, zero), (given, zero)], len));
                block.push(graph.copy_range(LoopId::TOP, [(given, zero), (buffer, zero)], len));
            } else {
                block.extend(Shadow { buffer, offset: zero }.zeroed(graph, len));
            }
        }
        block.extend(rest);
        Some(Self { opening, block, outputs: model.outputs.clone() })
    }

    /// A copy in `scope` with memory of its own, which comes last, and its outputs.
    pub fn copy(&self, graph: &mut Graph, scope: LoopId) -> (Block, Vec<Output>, Vec<BufferId>) {
        let mut own: IndexMap<BufferId, BufferId> = IndexMap::new();
        for stmt in &self.block {
            stmt.walk(&mut |inner| {
                if let Some(buffer) = inner.written_buffer().or(reserved(inner)) {
                    own.entry(buffer).or_insert_with(|| graph.buffer_like(buffer));
                }
            });
        }
        let mut copier = Copier { buffers: own, ..Copier::default() };
        let block = copier.block(graph, &self.block, scope);
        let outputs = self.outputs.iter().map(|output| match *output {
            Output::Scalar(value) => Output::Scalar(copier.value(graph, value)),
            Output::Memory { buffer, start, len } => {
                Output::Memory { buffer: copier.buffer(buffer), start, len }
            }
        });
        (block, outputs.collect(), copier.buffers.into_values().collect())
    }
}

fn reserved(stmt: &Stmt) -> Option<BufferId> {
    if let Stmt::Reserve { buffer, .. } = *stmt { Some(buffer) } else { None }
}

/// `None` if passive code gives what a later run cannot use: a value for each iteration of a loop,
/// a binding inside a block, or a change of memory.
fn without_passive_code(
    graph: &Graph,
    block: &[Stmt],
    is_once: bool,
    is_outermost: bool,
) -> Option<Block> {
    let mut out = Block::new();
    for stmt in block {
        let mut stmt = stmt.clone();
        match &mut stmt {
            Stmt::Check { .. } => continue,
            Stmt::Residual(_) => {
                let mut defines = false;
                stmt.for_each_definition(|_| defines = true);
                let is_input = |buffer: BufferId| graph.buffer(buffer).kind == BufferKind::Input;
                let is_lasting = |buffer: BufferId| {
                    is_outermost && graph.buffer(buffer).dependence != Dependence::Active
                };
                ((is_once || !defines)
                    && stmt.residual_buffers().all(is_input)
                    && stmt.bound_buffer().is_none_or(is_lasting)
                    && !matches!(stmt.glue(), Some(Glue::OpenBlock)))
                .then_some(())?;
                continue;
            }
            Stmt::Branch(branch) => {
                for side in [&mut branch.then, &mut branch.otherwise] {
                    *side = without_passive_code(graph, side, is_once, false)?;
                }
            }
            Stmt::Loop(looped) => {
                looped.body = without_passive_code(graph, &looped.body, false, false)?
            }
            _ => {}
        }
        out.push(stmt);
    }
    Some(out)
}

/// What fills the result, and its loop over the inputs.
pub fn jacobian(model: &mut Model, interface: &Interface, replay: &Replay) -> (Block, LoopId) {
    let spans = interface.input_spans(model);
    let graph = &mut model.graph;
    let least = graph.int(MIN_PASS_DIRECTIONS);
    let width = graph.int_max(interface.inputs, least);
    let buffer = graph.new_buffer(Ty::Float, BufferKind::Temporary, None, Dependence::Active);
    let (id, direction) = graph.new_loop(LoopId::TOP);
    let (body, outputs, mut private) = replay.copy(graph, id);
    let mut forward = Forward::new(Shadows::new());
    let chosen = graph.cast_to_float(IntTy::I32, direction);
    forward.units.extend(spans.into_iter().map(|(input, (_, start))| (input, (start, chosen))));
    let mut body = transform(graph, body, std::slice::from_mut(&mut forward));
    let entry = |graph: &mut Graph, row: NodeId, value: NodeId| {
        let first = graph.integer(IntOp::Mul, row, width);
        Stmt::Store { buffer, index: graph.integer(IntOp::Add, first, direction), value }
    };
    for (output, &first) in outputs.into_iter().zip(&interface.output_starts) {
        body.push(match output {
            Output::Scalar(value) => {
                let tangent = forward.tangent(graph, value);
                entry(graph, first, tangent)
            }
            Output::Memory { buffer, start, len } => {
                let shadow = forward.shadow(graph, buffer);
                graph.counted(id, len, &mut |graph, scope, counter| {
                    let [index, row] =
                        [start, first].map(|at| graph.integer(IntOp::Add, at, counter));
                    let load = shadow.map(|shadow| graph.load(shadow.buffer, index, scope));
                    let tangent = load.as_ref().map_or(graph.float(0.0), |load| load.1);
                    load.map(|load| load.0)
                        .into_iter()
                        .chain([entry(graph, row, tangent)])
                        .collect()
                })
            }
        });
    }
    private.extend(forward.shadows.values().map(|shadow| shadow.buffer));
    let mut block = vec![
        Stmt::Reserve { buffer, len: graph.integer(IntOp::Mul, interface.outputs, width) },
        Stmt::Loop(Loop { disjoint: true, private, ..Loop::new(id, direction, width, body) }),
    ];
    let result = interface.dense_result(graph, &mut block);
    block.push(graph.counted(LoopId::TOP, interface.outputs, &mut |graph, scope, row| {
        let [from, to] = [width, interface.inputs].map(|len| graph.integer(IntOp::Mul, row, len));
        vec![graph.copy_range(scope, [(buffer, from), (result, to)], interface.inputs)]
    }));
    (block, id)
}
