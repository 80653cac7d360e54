//! Drops the guards of a wide loop's products, where one test afterwards is cheaper.
//!
//! A guard matters only where the plain product would be NaN, and that NaN reaches a stored value.
//! So the loop tests what it has stored, and leaves any vector with a NaN to the scalar loop, which
//! stores it again.
//!
//! ```text
//! y[i] = mul_strong_zero(a, b)  =>  y[i] = a * b
//!                                   if any lane is NaN { leave this vector to the scalar loop }
//! ```

use super::thresholds::NAN_TEST_COST;
use super::{LaneStmt, WideLoop};
use crate::graph::{Graph, NodeId, Op, Prim};
use indexmap::{IndexMap, IndexSet};

/// The loop's stores must be such that they can be repeated.
pub fn drop(graph: &mut Graph, wide: &mut WideLoop) {
    if wide.body.iter().any(|stmt| matches!(stmt, LaneStmt::Add { .. })) {
        return;
    }
    let mut stored: Vec<NodeId> = Vec::new();
    let mut others: Vec<NodeId> = wide.sums.iter().map(|sum| sum.next).collect();
    for stmt in &wide.body {
        match stmt {
            LaneStmt::Store { values, place, .. } => {
                stored.extend(values);
                others.push(place.operand());
            }
            _ => stmt.for_each_operand(|id| others.push(id)),
        }
    }
    let nodes =
        graph.backward_slice(&[&stored[..], &others].concat(), |id| graph[id].scope != wide.id);
    let exposed = where_a_nan_may_vanish(graph, &nodes, others);
    let mut plain: IndexMap<NodeId, NodeId> = IndexMap::new();
    let mut guards: usize = 0;
    for id in nodes.into_iter().filter(|id| !exposed.contains(id)) {
        let replaced = |operand: NodeId| plain.get(&operand).copied().unwrap_or(operand);
        let new = if graph[id].op == Op::Math(Prim::MulStrongZero) {
            guards += 1;
            graph.math(Prim::Mul, &[replaced(graph[id].args[0]), replaced(graph[id].args[1])])
        } else {
            graph.rebuild(id, replaced)
        };
        plain.extend((new != id).then_some((id, new)));
    }
    let mut tested: Vec<NodeId> =
        stored.iter().filter_map(|value| plain.get(value).copied()).collect();
    tested.sort_unstable();
    tested.dedup();
    if 2 * guards <= tested.len() + NAN_TEST_COST {
        return;
    }
    for stmt in &mut wide.body {
        if let LaneStmt::Store { values, .. } = stmt {
            values
                .iter_mut()
                .for_each(|value| *value = plain.get(value).copied().unwrap_or(*value));
        }
    }
    let Some(total) = tested.into_iter().reduce(|sum, value| graph.math(Prim::Add, &[sum, value]))
    else {
        return;
    };
    wide.body.push(LaneStmt::Require(graph.compare(Op::Equal, total, total)));
}

/// `roots`, the operands of all that may turn a NaN into a number, and what those are computed
/// from.
fn where_a_nan_may_vanish(graph: &Graph, nodes: &[NodeId], roots: Vec<NodeId>) -> IndexSet<NodeId> {
    use Prim::{Add, LooseAdd, LooseSub, Mul, MulStrongZero, Neg, Sub};
    let mut exposed: IndexSet<NodeId> = roots.into_iter().collect();
    for &id in nodes.iter().rev() {
        match graph[id].op {
            _ if exposed.contains(&id) => exposed.extend(graph[id].operands()),
            Op::Math(Add | Sub | LooseAdd | LooseSub | Mul | Neg | MulStrongZero) => {}
            Op::Select => exposed.extend([graph[id].args[0]]),
            _ => exposed.extend(graph[id].operands()),
        }
    }
    exposed
}
