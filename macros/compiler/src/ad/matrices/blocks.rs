//! The sparse Jacobian of a batch: one loop whose iterations each fill the next few rows, from
//! inputs that move in equal steps. The structure needs no search, and the values no table of slots.
//!
//! ```text
//! for i { y[i] = x[2 i] * x[2 i + 1] }  =>  values = blocks with the columns 2 i and 2 i + 1
//!                                           for i {
//!                                             y[i] = x[2 i] * x[2 i + 1]
//!                                             values[2 i] = x[2 i + 1]; values[2 i + 1] = x[2 i]
//!                                           }
//! ```

use super::eliminate::jacobian;
use super::tape::passive_part;
use crate::ad::interface::Interface;
use crate::ad::thresholds::MAX_STENCIL_WIDTH;
use crate::graph::glue::Glue;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Failure, Graph, Loop, NodeId, Op, Stmt, Ty, code,
    definitions,
};
use crate::trace::{Model, Output};

/// A read of `input[start + step * i]`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Column {
    /// By its position among the inputs.
    input: usize,
    start: i64,
    step: i64,
}

/// `body` with what fills the matrix, if the model is of this kind.
pub fn sparse_jacobian(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Block> {
    let mut body = body.to_vec();
    let graph = &model.graph;
    let is_active =
        |stmt: &Stmt| matches!(*stmt, Stmt::Store { value, .. } if graph.is_active(value));
    let at = body.iter().position(|stmt| stmt.contains(is_active))?;
    let (Stmt::Loop(looped), later) = body[at..].split_first_mut()? else { return None };
    let is_plain = looped.stop.is_none() && looped.is_innermost();
    (is_plain && !later.iter().any(|stmt| stmt.contains(may_write))).then_some(())?;
    let (output, rows) = rows(&mut model.graph, looped)?;

    let (columns, partials) = entries(model, looped, &rows)?;

    let first_row = first_row(model, interface, &body, output)?;

    let graph = &mut model.graph;
    let defined = definitions(&body[at..]);
    let needs = graph.backward_slice(&[interface.outputs, first_row], |_| false);
    let Stmt::Loop(looped) = &mut body[at] else { return None };
    let is_passive = graph[looped.trips].dependence == Dependence::Passive;
    (is_passive && !partials.is_empty() && !needs.iter().any(|id| defined.contains(id)))
        .then_some(())?;
    let values = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
    let first = graph.scale(looped.counter, partials.len() as i64);
    for (value, entry) in partials.into_iter().zip(0..) {
        looped.body.push(Stmt::Store { buffer: values, index: graph.offset(first, entry), value });
    }
    let mut operands = vec![interface.outputs, interface.inputs, first_row, looped.trips];
    for &Column { input, start, step } in columns.iter().flatten() {
        operands.extend([graph.offset(interface.input_starts[input], start), graph.int(step)]);
    }
    let widths = columns.iter().map(Vec::len).collect();
    body.insert(at, Stmt::bind(values, code![Glue::Blocks(widths), &operands[..]]));
    Some(body)
}

fn may_write(stmt: &Stmt) -> bool {
    stmt.written_buffer().is_some() || stmt.residual_buffers().next().is_some()
}

/// The one buffer that `looped` writes, and the values of the adjacent elements that each iteration
/// stores.
fn rows(graph: &mut Graph, looped: &Loop) -> Option<(BufferId, Vec<NodeId>)> {
    let mut stores: Vec<(BufferId, [i64; 2], NodeId)> = Vec::new();
    for stmt in &looped.body {
        match *stmt {
            Stmt::Store { buffer, index, value } => {
                stores.push((buffer, steps(graph, index, looped)?, value))
            }
            _ => (!stmt.contains(may_write)).then_some(())?,
        }
    }
    stores.sort();
    let output = stores.first()?.0;
    let expected = (0..).map(|row| (output, [row, stores.len() as i64]));
    let are_adjacent = stores.iter().zip(expected).all(|(store, own)| (store.0, store.1) == own);
    are_adjacent.then(|| (output, stores.iter().map(|store| store.2).collect()))
}

/// The start and the step of `index`, if both are constants.
fn steps(graph: &mut Graph, index: NodeId, looped: &Loop) -> Option<[i64; 2]> {
    let affine = graph.affine(index, looped.counter)?;
    Some([graph.as_int(affine.start)?, graph.as_int(affine.step)?])
}

/// Where `buffer` starts among the outputs, if it is the only one with derivatives.
fn first_row(
    model: &Model,
    interface: &Interface,
    body: &[Stmt],
    buffer: BufferId,
) -> Option<NodeId> {
    let graph = &model.graph;
    let has_entries = |(output, _): &(&Output, &NodeId)| match **output {
        Output::Scalar(value) => graph.is_active(value),
        Output::Memory { buffer, .. } => graph.buffer(buffer).dependence == Dependence::Active,
    };
    let mut outputs = model.outputs.iter().zip(&interface.output_starts).filter(has_entries);
    let (Some((&Output::Memory { buffer: own, start, len }, &first)), None) =
        (outputs.next(), outputs.next())
    else {
        return None;
    };
    let mut lengths: Vec<NodeId> = Vec::new();
    for stmt in body {
        stmt.walk(&mut |inner| match *inner {
            Stmt::Reserve { buffer: own, len } if own == buffer => lengths.push(len),
            _ => {}
        });
    }
    let is_whole = model.memories.contains(&(buffer, len)) || lengths == [len];
    (own == buffer && graph.as_int(start) == Some(0) && is_whole).then_some(first)
}

/// The columns of each row, in their order, and the partials of all.
fn entries(
    model: &mut Model,
    looped: &Loop,
    rows: &[NodeId],
) -> Option<(Vec<Vec<Column>>, Vec<NodeId>)> {
    let graph = &mut model.graph;
    let mut reads: Vec<(Column, NodeId)> = Vec::new();
    for id in graph.backward_slice(rows, |id| !graph.is_active(id)) {
        match graph[id].op {
            Op::Var => return None,
            Op::Read(buffer) => {
                let input = model.inputs.iter().position(|input| input.buffer == buffer)?;
                let [start, step] = steps(graph, graph[id].args[0], looped)?;
                reads.push((Column { input, start, step }, id));
            }
            _ => {}
        }
    }
    reads.sort();
    // Only reads that move together keep their order, and never meet.
    let keep_order = |pair: &[(Column, NodeId)]| {
        let [a, b] = [pair[0].0, pair[1].0];
        a.input != b.input || a.step == b.step && a.start != b.start
    };
    (reads.len() <= MAX_STENCIL_WIDTH && reads.windows(2).all(keep_order)).then_some(())?;
    let are_in_range = !looped.body.iter().any(|stmt| may_skip_a_check(graph, stmt));
    let column = |_: &Graph, id: NodeId| reads.iter().position(|read| read.1 == id);
    let mut columns: Vec<Vec<Column>> = Vec::new();
    let mut partials: Vec<NodeId> = Vec::new();
    for mut row in jacobian(graph, rows, &column, usize::MAX)? {
        row.sort_by_key(|entry| entry.0);
        columns.push(row.iter().map(|entry| reads[entry.0].0).collect());
        for (_, partial) in row {
            if let Some(predicate) = partial.predicate {
                let possible = passive_part(graph, predicate, true, 0);
                (are_in_range && graph.as_bool(possible) == Some(true)).then_some(())?;
            }
            partials.push(partial.resolve(graph));
        }
    }
    Some((columns, partials))
}

/// Whether a read that is out of range might go unnoticed, since the inputs decide against it.
fn may_skip_a_check(graph: &Graph, stmt: &Stmt) -> bool {
    match *stmt {
        Stmt::Check { holds, failure: Failure::Index { .. } | Failure::Message(_) } => {
            graph[holds].dependence != Dependence::Passive
        }
        _ => stmt.contains(|inner| {
            matches!(
                inner,
                Stmt::Check { failure: Failure::Index { .. } | Failure::Message(_), .. }
            )
        }),
    }
}
