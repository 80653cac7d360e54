//! A helper's first and second partials at one point, for the models that call it.
//!
//! ```text
//! y = x * x  =>  y = x * x
//!                jet.first(2 * x)
//!                if second { jet.second(2) }
//! ```

use super::interface::Interface;
use super::matrices::eliminate::jacobian;
use super::modes::forward::{Forward, transform};
use super::program::Program;
use super::straight::{input_columns, resolved};
use super::thresholds::{MAX_HELPER_LANE_NODES, MAX_SYMBOLIC_PARTIALS};
use super::transformed::{assembled, recording};
use crate::graph::glue::{Glue, JetCall, JetColumn, JetEntry, TapeCall, TapeId};
use crate::graph::{
    Block, Branch, Dependence, Loop, LoopId, NodeId, Op, Piece, Stmt, Ty, code, operands_within,
};
use crate::opt::lower::lower;
use crate::opt::nonzero::may_be_nonzero;
use crate::opt::zeros;
use crate::syntax::options::DerivativeKind;
use crate::trace::Model;
use indexmap::IndexMap;

/// `name` is the helper's, for a message.
pub fn jet(mut model: Model, name: &str) -> Program {
    zeros::stop_gradients(&mut model);
    // The caller may ignore the result, and then cannot tell how many rows it has.
    model.outputs.rotate_left(model.results);
    let parameters: Vec<usize> = model.inputs.iter().map(|input| input.parameter).collect();
    let lengths: Vec<NodeId> = model.inputs.iter().map(|input| input.len).collect();
    let check = JetCall::CheckArguments { helper: name.to_owned(), parameters: parameters.clone() };
    model.prologue.push(Stmt::residual(code![Glue::Jet(check), &lengths[..]]));
    let mut body = std::mem::take(&mut model.body);
    if let Some(partials) = symbolic(&mut model) {
        body.extend(partials);
    } else if let Some(block) = by_tangents(&mut model, &body) {
        body = block;
    } else {
        let interface =
            Interface::new(&mut model, DerivativeKind::Hessian { sparse: true, weighted: false });
        body = recording(&mut model, &interface, body);
        body.push(Stmt::residual(code![
            Glue::Tape(TapeId::Model, TapeCall::HandOver(parameters)),
            &lengths[..]
        ]));
    }
    assembled(model, body)
}

/// The partials of a straight-line helper.
struct Partials {
    outputs: Vec<NodeId>,
    columns: Vec<JetColumn>,
    first: Vec<Partial>,
    second: Vec<Partial>,
}

type Partial = (NodeId, JetEntry);

fn symbolic(model: &mut Model) -> Option<Block> {
    let Partials { first, second, .. } = partials(model)?;
    Some(handing_over(model, first, second))
}

/// `body` and the partials of a helper of one float whose loops use no memory, such as a series.
/// Its loops carry two tangents, of which rustc drops the second where nothing asks for it.
fn by_tangents(model: &mut Model, body: &[Stmt]) -> Option<Block> {
    let outputs = model.scalar_outputs()?;
    let ([input], graph) = (&model.inputs[..], &mut model.graph) else { return None };
    let zero = graph.int(0);
    let read = graph.read(input.buffer, zero);
    let uses_memory = |stmt: &Stmt| {
        stmt.buffer().is_some_and(|buffer| graph.buffer(buffer).dependence == Dependence::Active)
    };
    // The tape tells a constant from a tangent that is zero, which matters where a slope is infinite.
    let needs_tape = |&id: &NodeId| match graph[id].op {
        Op::Read(_) => id != read,
        Op::Math(prim) => prim.has_vertical_slope(),
        _ => false,
    };
    let roots = [&operands_within(body), &outputs[..]].concat();
    (graph.as_int(input.len) == Some(1)
        && !body.iter().any(|stmt| stmt.contains(uses_memory))
        && !graph.backward_slice(&roots, |id| !graph.is_active(id)).iter().any(needs_tape))
    .then_some(())?;
    let mut block = body.to_vec();
    let mut values = outputs;
    let [first, second] = [(); 2].map(|()| {
        let mut sweep = Forward::along(graph, read);
        block = transform(graph, std::mem::take(&mut block), std::slice::from_mut(&mut sweep));
        values = values.iter().map(|&value| sweep.tangent(graph, value)).collect();
        values.clone()
    });
    let nonzero = may_be_nonzero(graph, &block, &[&first[..], &second].concat());
    let column = (input.parameter, 0);
    let entries = |values: Vec<NodeId>, second_column: Option<JetColumn>| {
        let rows = values.into_iter().enumerate().filter(|(_, value)| nonzero[value.index()]);
        rows.map(|(row, value)| (value, JetEntry { row, column, second_column })).collect()
    };
    block.extend(handing_over(model, entries(first, None), entries(second, Some(column))));
    Some(block)
}

fn handing_over(model: &mut Model, first: Vec<Partial>, second: Vec<Partial>) -> Block {
    let give =
        |(value, entry): Partial| Stmt::residual(code![Glue::Jet(JetCall::Give(entry)), value]);
    let is_wanted = model.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    let mut block: Block = first.into_iter().map(give).collect();
    block.push(Stmt::residual(code![Glue::Jet(JetCall::WantsSecond), Piece::Def(is_wanted)]));
    block.push(Stmt::Branch(Branch {
        condition: is_wanted,
        then: second.into_iter().map(give).collect(),
        otherwise: Vec::new(),
    }));
    block
}

/// The helper for one vector of calls, which is the given loop. Only a helper without effects has
/// this form.
pub fn jet_on_lanes(mut model: Model) -> Option<(Program, LoopId)> {
    let is_check = |stmt: &Stmt| {
        !stmt.contains(|inner| !matches!(inner, Stmt::Check { .. } | Stmt::Branch(_)))
    };
    let (checks, mut reads): (Block, Block) =
        std::mem::take(&mut model.body).into_iter().partition(is_check);
    reads.retain(|stmt| !stmt.is_only_compiled());
    let is_pure =
        reads.iter().all(|stmt| matches!(stmt, Stmt::Residual(residual) if residual.removable));
    // They run once for all lanes.
    let is_uniform = model
        .graph
        .backward_slice(&operands_within(&reads), |_| false)
        .iter()
        .all(|&node| model.graph[node].dependence == Dependence::Passive);
    (is_pure
        && is_uniform
        && model.mutable.is_empty()
        && !model.is_wrapped
        && model.graph.node_count() <= MAX_HELPER_LANE_NODES)
        .then_some(())?;
    model.body = checks;
    zeros::stop_gradients(&mut model);
    let Partials { outputs, columns, first, second } =
        partials(&mut model).filter(|found| !found.outputs.is_empty())?;
    let (column, _) = input_columns(&model)?;
    let graph = &mut model.graph;
    let values: Vec<NodeId> = first
        .iter()
        .chain(&second)
        .map(|partial| partial.0)
        .chain(outputs.iter().copied())
        .collect();
    let give = JetCall::GiveLanes(first.iter().chain(&second).map(|partial| partial.1).collect());
    model.body.push(Stmt::residual(code![&values[..], Piece::EndOfCall, Glue::Jet(give)]));
    lower(graph).block(&mut model.body);

    // Each input that is read becomes a variable of the loop.
    let (id, counter) = graph.new_loop(LoopId::TOP);
    let mut roots: Vec<NodeId> = Vec::new();
    roots.extend(operands_within(&model.body));
    let mut copies: IndexMap<NodeId, NodeId> = IndexMap::new();
    let mut scalar: Vec<Piece> = Vec::new();
    let mut read: Vec<JetColumn> = Vec::new();
    for node in graph.backward_slice(&roots, |_| false) {
        let copy = match column(graph, node) {
            Some(at) => {
                read.push(columns[at]);
                let var = graph.var(Ty::Float, id, Dependence::Active);
                scalar.extend([Piece::Def(var), Piece::Use(node)]);
                var
            }
            None if matches!(graph[node].op, Op::Read(_)) && graph.is_active(node) => return None,
            None => graph.rebuild(node, |operand| copies[&operand]),
        };
        copies.insert(node, copy);
    }
    model.body.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |node| copies[&node]));
    let take = Glue::Jet(JetCall::TakeLanes { all: columns, read });
    model.body.insert(0, Stmt::residual(code![scalar, Piece::EndOfCall, take]));
    let trips = graph.var(Ty::Int, LoopId::TOP, Dependence::Passive);
    reads.push(Stmt::residual(code![Glue::Jet(JetCall::LaneCount), Piece::Def(trips)]));
    let block =
        [model.prologue, reads, vec![Stmt::Loop(Loop::new(id, counter, trips, model.body))]]
            .concat();
    Some((Program::new(model.graph, block), id))
}

fn partials(model: &mut Model) -> Option<Partials> {
    let outputs = model.straight_outputs()?;
    let (column, _) = input_columns(model)?;
    let lens = model
        .inputs
        .iter()
        .map(|input| (input.parameter, model.graph.as_int(input.len).unwrap_or(0)));
    let columns: Vec<(usize, i64)> =
        lens.flat_map(|(parameter, len)| (0..len).map(move |index| (parameter, index))).collect();
    let graph = &mut model.graph;
    let mut differentiate = |values: &[NodeId]| {
        let rows = jacobian(graph, values, &column, 50 * MAX_SYMBOLIC_PARTIALS)?;
        (rows.iter().map(Vec::len).sum::<usize>() <= 2 * MAX_SYMBOLIC_PARTIALS)
            .then(|| resolved(graph, &rows))
    };
    let first = differentiate(&outputs)?;
    let first: Vec<(usize, usize, NodeId)> = first
        .iter()
        .enumerate()
        .flat_map(|(row, entries)| entries.iter().map(move |&(a, value)| (row, a, value)))
        .collect();
    let second = differentiate(&first.iter().map(|entry| entry.2).collect::<Vec<NodeId>>())?;
    let mut found = Partials { outputs, columns, first: Vec::new(), second: Vec::new() };
    for (&(row, a, value), entries) in first.iter().zip(second) {
        let columns = &found.columns;
        let own = found.columns[a];
        found.first.push((value, JetEntry { row, column: own, second_column: None }));
        let lower = entries.into_iter().filter(|entry| entry.0 <= a);
        found.second.extend(lower.map(|(b, value)| {
            (value, JetEntry { row, column: own, second_column: Some(columns[b]) })
        }));
    }
    Some(found)
}
