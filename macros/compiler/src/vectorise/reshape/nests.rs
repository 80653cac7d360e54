//! Splits a loop of independent iterations around its inner loops.
//!
//! What lies between the inner loops becomes an innermost loop over a block, so that it can run on
//! lanes too. Each inner loop serves several iterations at once: they share its entry, its loads
//! and its additions to memory.
//!
//! ```text
//! for i {                          =>  for each block of i {
//!   for j { z += a[i][j] * x[j] }        for each 8 of i { for j { z[i..] += a[i..][j] * x[j] } }
//!   s += exp(z)                          for i { s += exp(z[i]) }
//! }                                    }
//! ```

use super::blocks::{self, Blocks};
use super::copier::Copier;
use super::queries::{accesses_commute, is_flat, moving_nodes, operands};
use crate::graph::{BufferId, Graph, IntOp, Loop, LoopId, NodeId, Op, Stmt, Ty, operands_within};
use crate::vectorise::sums;
use crate::vectorise::thresholds::{
    JAMMED_ITERATIONS, MAX_INNER_LOOPS, MAX_INNER_NODES, MAX_NEST_NODES, MIN_KEPT_COST,
};

/// The loop over blocks, and the loop itself for the iterations that fill no group.
pub fn split(graph: &mut Graph, looped: &Loop, scope: LoopId) -> Option<Vec<Loop>> {
    if !applies(graph, looped) {
        return None;
    }
    let group = graph.int(JAMMED_ITERATIONS);
    let groups = graph.integer(IntOp::Div, looped.trips, group);
    let grouped = graph.scale(groups, JAMMED_ITERATIONS);
    let mut blocks = Blocks::new(graph, looped, scope, grouped);
    let mut done: usize = 0;
    for (at, stmt) in looped.body.iter().enumerate() {
        if let Stmt::Loop(inner) = stmt {
            prepare(graph, &mut blocks, looped, &looped.body[done..at], stmt);
            share(graph, &mut blocks, looped, inner);
            done = at + 1;
        }
    }
    let partial_sums: Vec<NodeId> = looped
        .carried
        .iter()
        .map(|sum| graph.var(Ty::Float, scope, graph[sum.result].dependence))
        .collect();
    let staged = blocks.finish(graph, &looped.body[done..], &partial_sums);
    Some(vec![staged, rest(graph, looped, grouped, &partial_sums)])
}

pub fn applies(graph: &mut Graph, looped: &Loop) -> bool {
    is_candidate(graph, looped) && accesses_commute(graph, looped)
}

fn is_candidate(graph: &Graph, looped: &Loop) -> bool {
    let is_shareable = |stmt: &&Stmt| {
        matches!(stmt, Stmt::Loop(inner) if inner.stop.is_none()
            && graph[inner.trips].scope != looped.id
            && inner.body.iter().all(is_flat))
    };
    let (inner_loops, others): (Vec<&Stmt>, Vec<&Stmt>) =
        looped.body.iter().partition(is_shareable);
    if looped.stop.is_some()
        || !(1..=MAX_INNER_LOOPS).contains(&inner_loops.len())
        || !others.into_iter().all(is_flat)
        || !blocks::is_long_enough(graph, looped)
    {
        return false;
    }
    let nodes = moving_nodes(graph, looped);
    let size = |inner: &Loop| nodes.iter().filter(|&&id| graph[id].scope == inner.id).count();
    let is_short =
        |stmt: &Stmt| matches!(stmt, Stmt::Loop(inner) if size(inner) <= MAX_INNER_NODES);
    nodes.len() <= MAX_NEST_NODES
        && inner_loops.into_iter().all(is_short)
        && sums::are_plain(graph, looped, &nodes, &operands(looped))
}

/// The stage that runs `statements`, and computes the floats that the inner loop `next` takes from
/// its iteration.
fn prepare(
    graph: &mut Graph,
    blocks: &mut Blocks,
    looped: &Loop,
    statements: &[Stmt],
    next: &Stmt,
) {
    let mut values: Vec<NodeId> = Vec::new();
    statements
        .iter()
        .for_each(|stmt| stmt.walk(&mut |inner| inner.for_each_definition(|var| values.push(var))));
    let mut roots = operands_within(std::slice::from_ref(next));
    let is_settled =
        |id: NodeId| graph.depth(graph[id].scope) < graph.depth(looped.id) || blocks.is_kept(id);
    let needed = graph.backward_slice(&roots, is_settled);
    let inner_nodes = needed.iter().filter(|&&id| graph[id].scope != looped.id);
    roots.extend(inner_nodes.flat_map(|&id| graph[id].operands()));
    values.extend(needed.into_iter().filter(|&id| {
        matches!(graph[id].op, Op::Math(prim)
            if prim.cost() >= MIN_KEPT_COST || roots.contains(&id))
            && graph[id].scope == looped.id
    }));
    let mut stage = Loop { disjoint: looped.disjoint, ..blocks.stage(graph, 1) };
    let mut copier = blocks.copier(graph, stage.counter);
    copier.statements(graph, statements, &mut stage);
    let places: Vec<(NodeId, (BufferId, i64))> =
        values.iter().flat_map(|&id| blocks::array_for(graph, &[id])).collect();
    blocks.push(graph, stage, vec![copier], &places);
}

/// The stage that runs `inner` once for each group.
fn share(graph: &mut Graph, blocks: &mut Blocks, looped: &Loop, inner: &Loop) {
    let mut stage = blocks.stage(graph, JAMMED_ITERATIONS);
    let (id, counter) = graph.new_loop(stage.id);
    let mut shared = Loop {
        disjoint: looped.disjoint && inner.disjoint,
        ..Loop::new(id, counter, inner.trips, Vec::new())
    };
    let first = graph.scale(stage.counter, JAMMED_ITERATIONS);
    let member = |offset: i64| {
        let position = graph.offset(first, offset);
        let mut copier = blocks.copier(graph, position);
        copier.join(graph, inner, &mut shared, stage.id);
        copier
    };
    let copiers: Vec<Copier> = (0..JAMMED_ITERATIONS).map(member).collect();
    stage.body.push(Stmt::Loop(shared));
    let places: Vec<(NodeId, (BufferId, i64))> = inner
        .carried
        .iter()
        .flat_map(|carried| blocks::array_for(graph, &[carried.result]))
        .collect();
    blocks.push(graph, stage, copiers, &places);
}

/// `looped` from the iteration `first` on.
fn rest(graph: &mut Graph, looped: &Loop, first: NodeId, partial_sums: &[NodeId]) -> Loop {
    let iteration = graph.integer(IntOp::Add, looped.counter, first);
    let mut rest = looped.clone();
    Copier::new(graph, looped, iteration, looped.counter, Default::default())
        .substitute(graph, &mut rest);
    rest.trips = graph.integer(IntOp::Sub, looped.trips, first);
    rest.carried.iter_mut().zip(partial_sums).for_each(|(carried, &sum)| carried.initial = sum);
    rest
}
