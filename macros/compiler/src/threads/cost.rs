//! Estimates an iteration, so that a small loop stays on one thread.

use super::thresholds::{RESIDUAL_COST, UNKNOWN_TRIPS};
use crate::graph::Reaches;
use crate::graph::{Graph, IntOp, Loop, NodeId, Op, Stmt};

/// In additions. It does not change in the loop of `reaches`, which is `looped` or one around it.
pub fn iteration(graph: &mut Graph, looped: &Loop, reaches: &Reaches) -> NodeId {
    let roots = looped.inner_operands();
    let nodes = graph.backward_slice(&roots, |id| !graph.changes_in(id, looped.id));
    let of_node = |&id: &NodeId| match graph[id].op {
        _ if graph[id].scope != looped.id => 0,
        Op::Math(prim) => prim.cost().into(),
        _ => 1,
    };
    let mut own: i64 = nodes.iter().map(of_node).sum();
    let mut total = graph.int(0);
    let mut pending: Vec<&Stmt> = looped.body.iter().collect();
    while let Some(stmt) = pending.pop() {
        match stmt {
            Stmt::Branch(branch) => pending.extend(branch.then.iter().chain(&branch.otherwise)),
            Stmt::Loop(inner) => {
                let trips = reaches.most(graph, inner.trips).filter(|_| inner.stop.is_none());
                let trips = trips.unwrap_or(graph.int(UNKNOWN_TRIPS));
                let each = iteration(graph, inner, reaches);
                let all = graph.integer(IntOp::Mul, trips, each);
                total = graph.integer(IntOp::Add, total, all);
            }
            Stmt::Residual(_) => own += RESIDUAL_COST,
            _ => own += 1,
        }
    }
    graph.offset(total, own)
}
