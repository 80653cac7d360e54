//! What the rewrites ask about a loop.

use crate::graph::{BufferId, Graph, Loop, NodeId, Stmt, operands_within};
use indexmap::{IndexMap, IndexSet};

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
    // Whether a buffer is loaded, stored and added to, and at which indices.
    let mut uses: IndexMap<BufferId, ([bool; 3], IndexSet<NodeId>)> = IndexMap::new();
    for stmt in &looped.body {
        stmt.walk(&mut |access| {
            let (kind, buffer, index): (usize, BufferId, NodeId) = match *access {
                Stmt::Load { buffer, index, .. } => (0, buffer, index),
                Stmt::Store { buffer, index, .. } => (1, buffer, index),
                Stmt::Add { buffer, index, .. } => (2, buffer, index),
                _ => return,
            };
            let (kinds, indices) = uses.entry(buffer).or_default();
            kinds[kind] = true;
            indices.insert(index);
        });
    }
    uses.values().all(|&([loads, stores, adds], ref indices)| {
        let commute = if adds { !loads && !stores } else { !stores || looped.disjoint };
        commute || are_in_separate_rows(graph, looped, indices)
    })
}

/// Whether no two iterations share an element: there is one index, or each walks along a row of its
/// own that is as long as the loop.
fn are_in_separate_rows(graph: &mut Graph, looped: &Loop, indices: &IndexSet<NodeId>) -> bool {
    let first = indices[0];
    let step = graph.affine(first, looped.counter).and_then(|first| graph.as_int(first.step));
    let is_row = |&other: &NodeId| {
        matches!(step, Some(1 | -1))
            && graph
                .multiple_between([other, first], looped.trips)
                .is_some_and(|rows| rows.unsigned_abs() < 1 << 8)
    };
    graph[first].scope == looped.id
        && step.is_some_and(|step| step != 0)
        && indices.iter().skip(1).all(is_row)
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
