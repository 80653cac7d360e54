//! Recognises carried values that only collect terms, so that each lane can collect its own.

use super::Sum;
use crate::graph::{Carried, Graph, Loop, Node, NodeId, Op, Prim, Ty};
use indexmap::IndexMap;

/// `nodes` are those of the loop's scope, operands first, and `operands` those that its statements
/// read.
pub fn are_plain(graph: &Graph, looped: &Loop, nodes: &[NodeId], operands: &[NodeId]) -> bool {
    looped.carried.iter().all(|carried| combination(graph, carried) == Prim::Add)
        && are_reductions(graph, looped, nodes, operands)
}

/// How the terms of a reduction are combined.
pub fn combination(graph: &Graph, carried: &Carried) -> Prim {
    match graph[carried.next].op {
        Op::Math(prim @ (Prim::Max | Prim::Min))
            if graph[carried.next].operands().contains(&carried.current) =>
        {
            prim
        }
        _ => Prim::Add,
    }
}

/// The same, where a value may also be the greatest or the least of its terms.
pub fn are_reductions(graph: &Graph, looped: &Loop, nodes: &[NodeId], operands: &[NodeId]) -> bool {
    let is_extremum = |id: NodeId| {
        looped.carried.iter().any(|own| own.next == id && combination(graph, own) != Prim::Add)
    };
    // Each partial sum, with the carried variable that it extends.
    let mut partial: IndexMap<NodeId, NodeId> =
        looped.carried.iter().map(|sum| (sum.current, sum.current)).collect();
    for &id in nodes {
        let owners = graph[id].args.map(|arg| partial.get(&arg).copied());
        let owner = match (graph[id].op, owners) {
            (_, [None, None, None]) => continue,
            (
                Op::Math(Prim::Add | Prim::LooseAdd),
                [Some(owner), None, _] | [None, Some(owner), _],
            ) => owner,
            (Op::Math(Prim::Sub | Prim::LooseSub), [Some(owner), None, _]) => owner,
            (_, [Some(owner), None, _] | [None, Some(owner), _]) if is_extremum(id) => owner,
            (Op::Select, [None, Some(owner), Some(other)]) if owner == other => owner,
            _ => return false,
        };
        partial.insert(id, owner);
    }
    !operands.iter().any(|id| partial.contains_key(id))
        && (looped.carried.iter()).all(|sum| {
            graph[sum.current].ty == Ty::Float && partial.get(&sum.next) == Some(&sum.current)
        })
}

/// The `next` of a plain sum, with its terms added up first: an iteration then waits for only one
/// addition.
pub fn with_one_addition(graph: &mut Graph, Sum { current, next, .. }: Sum) -> NodeId {
    if graph[next].operands().contains(&current) && graph[next].op != Op::Select {
        return next;
    }
    let nothing = graph.float(-0.0);
    let mut totals: IndexMap<NodeId, NodeId> = [(current, nothing)].into_iter().collect();
    for id in graph.backward_slice(&[next], |id| id <= current) {
        if graph[id].operands().iter().any(|operand| totals.contains_key(operand)) {
            let mut total =
                graph.rebuild(id, |operand| totals.get(&operand).copied().unwrap_or(operand));
            if let Node { op: Op::Math(Prim::LooseAdd), args: [a, b, _], .. } = graph[total] {
                total = if a == nothing {
                    b
                } else if b == nothing {
                    a
                } else {
                    total
                };
            }
            totals.insert(id, total);
        }
    }
    graph.math(Prim::Add, &[current, totals[&next]])
}
