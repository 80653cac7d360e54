//! Turns round a loop that walks down through memory, as a reverse sweep does, if its order does
//! not matter. Lanes then need no reversing.
//!
//! ```text
//! for i { g[n - 1 - i] += x[n - 1 - i] }  =>  for i { g[i] += x[i] }
//! ```

use super::copier::Copier;
use super::queries::{accesses_commute, is_flat, moving_nodes, operands};
use crate::graph::{Graph, IntOp, Loop, NodeId, Op, Stmt};
use crate::vectorise::sums;

pub fn turn(graph: &mut Graph, looped: &mut Loop) {
    let only_accesses =
        |stmt: &Stmt| is_flat(stmt) && !stmt.contains(|inner| matches!(inner, Stmt::Check { .. }));
    if looped.stop.is_some() || !looped.body.iter().all(only_accesses) {
        return;
    }
    let nodes = moving_nodes(graph, looped);
    let users: Vec<NodeId> = nodes
        .iter()
        .copied()
        .filter(|&id| graph[id].operands().contains(&looped.counter))
        .collect();
    let [descending] = users[..] else { return };
    let top = graph[descending].args[0];
    if graph[descending].op != Op::Integer(IntOp::Sub)
        || graph[top].scope == looped.id
        || !accesses_commute(graph, looped)
        || !sums::are_plain(graph, looped, &nodes, &operands(looped))
    {
        return;
    }
    let last = graph.offset(looped.trips, -1);
    let mirrored = graph.integer(IntOp::Sub, last, looped.counter);
    let bottom = graph.integer(IntOp::Sub, top, last);
    let mut copier = Copier::new(graph, looped, mirrored, looped.counter, Default::default());
    copier.copies.insert(descending, graph.integer(IntOp::Add, looped.counter, bottom));
    copier.substitute(graph, looped);
}
