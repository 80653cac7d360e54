//! Computes ahead, for a block of a recurrence's steps, what does not depend on the carried values.
//!
//! That part can run on lanes. What is left is shorter, so the processor sees further along its
//! chain of dependences. A reverse sweep gains most: all that it recomputes from the tape is of
//! this kind. Updates of memory at indices from a table must keep their order too, and count as a
//! recurrence.
//!
//! ```text
//! for i { u = u * exp(x[i]) + 1 }  =>  for each block of i {
//!                                        for i { e[i] = exp(x[i]) }
//!                                        for i { u = u * e[i] + 1 }
//!                                      }
//! ```

use super::blocks::{self, Blocks};
use super::linear;
use super::queries::{is_flat, moving_nodes, operands};
use crate::graph::{
    Block, BufferId, BufferKind, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty, operands_within,
};
use crate::vectorise::sums;
use crate::vectorise::thresholds::{
    COST_PER_STAGED_VALUE, MAX_BODY_NODES, MAX_STAGED_VALUES, MIN_STAGED_COST,
};
use indexmap::IndexSet;

pub fn split(graph: &mut Graph, looped: &Loop, scope: LoopId) -> Option<Vec<Loop>> {
    if looped.stop.is_some()
        || !looped.body.iter().all(is_flat)
        || !blocks::is_long_enough(graph, looped)
    {
        return None;
    }
    let nodes = moving_nodes(graph, looped);
    if nodes.len() > MAX_BODY_NODES {
        return None;
    }
    if sums::are_reductions(graph, looped, &nodes, &operands(looped)) {
        return scatters_in_order(graph, looped).then(|| in_stages(graph, looped, scope))?;
    }
    let flat = linear::flatten(graph, looped, &nodes, &free_of_state(graph, looped, &nodes).1);
    flat.and_then(|flat| in_stages(graph, &flat, scope)).or_else(|| in_stages(graph, looped, scope))
}

fn in_stages(graph: &mut Graph, looped: &Loop, scope: LoopId) -> Option<Vec<Loop>> {
    let (mut early, free) = free_of_state(graph, looped, &moving_nodes(graph, looped));
    let (stores, body) = free_stores(graph, looped, &free);
    let stored = operands_within(&stores);
    early.extend(stores);
    let looped = &Loop { body, ..looped.clone() };
    let nodes = moving_nodes(graph, looped);
    let operands = operands(looped);
    let bound = nodes.iter().filter(|&id| !free.contains(id)).flat_map(|&id| graph[id].operands());
    let mut values: Vec<NodeId> =
        bound.copied().chain(operands).chain(looped.closing_operands()).collect();
    values.retain(|id| free.contains(id) && matches!(graph[*id].op, Op::Math(_)));
    values.sort_unstable();
    values.dedup();
    let cost = |&id: &NodeId| if let Op::Math(prim) = graph[id].op { prim.cost() } else { 0 };
    let saved: u32 = graph
        .backward_slice(&[&values[..], &stored].concat(), |id| !free.contains(&id))
        .iter()
        .map(cost)
        .sum();
    if nodes.len() > MAX_BODY_NODES
        || !(1..=MAX_STAGED_VALUES).contains(&values.len())
        || saved < MIN_STAGED_COST + COST_PER_STAGED_VALUE * values.len() as u32
    {
        return None;
    }
    let mut blocks = Blocks::new(graph, looped, scope, looped.trips);
    let mut ahead = Loop { disjoint: true, ..blocks.stage(graph, 1) };
    let mut copier = blocks.copier(graph, ahead.counter);
    copier.statements(graph, &early, &mut ahead);
    let places = blocks::array_for(graph, &values);
    blocks.push(graph, ahead, vec![copier], &places);
    let results: Vec<NodeId> = looped.carried.iter().map(|carried| carried.result).collect();
    Some(vec![blocks.finish(graph, &looped.body, &results)])
}

/// Whether `looped` accesses a buffer at indices that are not affine, and in an order that matters.
fn scatters_in_order(graph: &mut Graph, looped: &Loop) -> bool {
    let mut accesses: Vec<&Stmt> = Vec::new();
    looped.walk(&mut |stmt| accesses.extend(stmt.place().map(|_| stmt)));
    let is_ordered = |buffer: BufferId| {
        let own = || accesses.iter().filter(|stmt| stmt.buffer() == Some(buffer));
        own().count() > 1 && own().any(|stmt| matches!(stmt, Stmt::Store { .. }))
    };
    let mut places = accesses.iter().filter_map(|stmt| stmt.place());
    !looped.disjoint
        && places.any(|(buffer, index)| {
            graph.affine(index, looped.counter).is_none() && is_ordered(buffer)
        })
}

/// The stores of `free` values to rows of temporaries that `looped` does nothing else with, and the
/// rest of its body.
fn free_stores(graph: &Graph, looped: &Loop, free: &IndexSet<NodeId>) -> (Block, Block) {
    let is_free = |stmt: &Stmt| {
        let Stmt::Store { buffer, index, value } = *stmt else { return false };
        let (base, offset) = graph.split_offset(index);
        let row = graph.as_capped(looped.trips);
        base == looped.counter
            && (offset == 0 || row.is_some_and(|row| offset.checked_rem(row) == Some(0)))
            && (free.contains(&value) || !graph.changes_in(value, looped.id))
            && graph.buffer(buffer).kind == BufferKind::Temporary
            && graph[value].ty == Ty::Float
    };
    let mut others: IndexSet<BufferId> = IndexSet::new();
    for stmt in looped.body.iter().filter(|stmt| !is_free(stmt)) {
        stmt.walk(&mut |inner| others.extend(inner.buffer()));
    }
    looped
        .body
        .iter()
        .cloned()
        .partition(|stmt| is_free(stmt) && stmt.buffer().is_some_and(|own| !others.contains(&own)))
}

/// The loads and the nodes that depend neither on a carried value nor on memory that the loop
/// writes.
fn free_of_state(graph: &Graph, looped: &Loop, nodes: &[NodeId]) -> (Block, IndexSet<NodeId>) {
    let mut written: IndexSet<BufferId> = IndexSet::new();
    for stmt in &looped.body {
        stmt.walk(&mut |inner| {
            written.extend(inner.buffer().filter(|_| !matches!(inner, Stmt::Load { .. })))
        });
    }
    let is_by_counter = |index: NodeId| {
        let parts = graph
            .backward_slice(&[index], |id| graph[id].scope != looped.id || id == looped.counter);
        parts.iter().all(|&id| graph[id].op != Op::Var)
    };
    let mut free: IndexSet<NodeId> = [looped.counter].into_iter().collect();
    let mut loads = Block::new();
    for stmt in &looped.body {
        if let Stmt::Load { var, buffer, index } = *stmt
            && !written.contains(&buffer)
            && is_by_counter(index)
        {
            free.insert(var);
            loads.push(stmt.clone());
        }
    }
    for &id in nodes {
        let is_free =
            |operand: &NodeId| graph[*operand].scope != looped.id || free.contains(operand);
        if graph[id].op != Op::Var && graph[id].operands().iter().all(is_free) {
            free.insert(id);
        }
    }
    (loads, free)
}
