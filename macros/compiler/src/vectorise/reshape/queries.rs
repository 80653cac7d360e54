//! What the rewrites ask about a loop.

use crate::graph::{BufferId, Graph, Loop, NodeId, Stmt, operands_within};
use indexmap::IndexMap;

/// The nodes that the statements of the body read, inner ones included.
pub fn operands(looped: &Loop) -> Vec<NodeId> {
    operands_within(&looped.body)
}

/// The nodes that change in the loop or in one inside it, operands first.
pub fn moving_nodes(graph: &Graph, looped: &Loop) -> Vec<NodeId> {
    let roots: Vec<NodeId> =
        operands(looped).into_iter().chain(looped.closing_operands()).collect();
    graph.backward_slice(&roots, |id| graph.depth(graph[id].scope) < graph.depth(looped.id))
}

/// Whether the accesses of different iterations may change places.
pub fn accesses_commute(graph: &mut Graph, looped: &Loop) -> bool {
    // Whether a buffer is loaded, stored and added to, and its index if it has only one.
    let mut uses: IndexMap<BufferId, ([bool; 3], Option<NodeId>)> = IndexMap::new();
    for stmt in &looped.body {
        stmt.walk(&mut |access| {
            let (kind, buffer, index): (usize, BufferId, NodeId) = match *access {
                Stmt::Load { buffer, index, .. } => (0, buffer, index),
                Stmt::Store { buffer, index, .. } => (1, buffer, index),
                Stmt::Add { buffer, index, .. } => (2, buffer, index),
                _ => return,
            };
            let (kinds, only) = uses.entry(buffer).or_insert(([false; 3], Some(index)));
            kinds[kind] = true;
            only.take_if(|only| *only != index);
        });
    }
    uses.values().all(|&([loads, stores, adds], only)| {
        let commute = if adds { !loads && !stores } else { !stores || looped.disjoint };
        commute || only.is_some_and(|index| differs_each_time(graph, looped, index))
    })
}

pub fn differs_each_time(graph: &mut Graph, looped: &Loop, index: NodeId) -> bool {
    graph[index].scope == looped.id
        && graph
            .affine(index, looped.counter)
            .and_then(|affine| graph.as_int(affine.step))
            .is_some_and(|step| step != 0)
}

/// Whether a statement is no more than accesses and checks, under any conditions.
pub fn is_flat(stmt: &Stmt) -> bool {
    !stmt.contains(|inner| {
        !matches!(
            inner,
            Stmt::Load { .. }
                | Stmt::Store { .. }
                | Stmt::Add { .. }
                | Stmt::Check { .. }
                | Stmt::Branch(_)
        )
    })
}
