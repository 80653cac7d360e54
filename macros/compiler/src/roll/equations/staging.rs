//! Chooses the values that an earlier loop leaves in an array, because several iterations need each
//! of them.

use super::groups::{Groups, NO_ROOT};
use super::search::Model;
use super::shapes::{Cut, own_cost};
use crate::graph::{Graph, NodeId};
use crate::roll::classes::Classes;
use crate::roll::thresholds::MIN_STAGED_COST;

/// Each array holds all nodes of one shape, so that their users stay alike.
pub fn choose(graph: &Graph, model: &Model, groups: &Groups) -> Vec<Vec<NodeId>> {
    let is_shared = shared_among_groups(graph, model, groups);
    let mut by_shape: Classes<NodeId> = Classes::new();
    for &id in &model.usage.live {
        if model.shapes[id].cost >= MIN_STAGED_COST && groups.owner[id.index()] != NO_ROOT {
            by_shape.add(model.shapes[id].hash, id);
        }
    }
    // By node: the cost that is left once the arrays so far are loaded. Shapes appear after those
    // of their operands.
    let mut remaining: Vec<Option<u32>> = vec![None; graph.node_count()];
    let mut arrays: Vec<Vec<NodeId>> = Vec::new();
    for members in by_shape.with_at_least(model.thresholds.iterations) {
        let cost_of =
            |operand: &NodeId| remaining[operand.index()].unwrap_or(model.shapes[*operand].cost);
        let operands: u32 = graph[members[0]].operands().iter().map(cost_of).sum();
        let cost = (own_cost(&graph[members[0]]) + operands).min(MIN_STAGED_COST);
        let shared = members.iter().filter(|member| is_shared[member.index()]).count();
        let is_staged = cost == MIN_STAGED_COST
            && 2 * shared > members.len()
            && members.iter().all(|&member| graph[member].ty == graph[members[0]].ty);
        members
            .iter()
            .for_each(|member| remaining[member.index()] = Some(if is_staged { 0 } else { cost }));
        if is_staged {
            arrays.push(members);
        }
    }
    arrays
}

/// By node: whether more than one group computes it.
fn shared_among_groups(graph: &Graph, model: &Model, groups: &Groups) -> Vec<bool> {
    let owner = &groups.owner;
    let leader = &groups.leader;
    let is_foreign = |id: NodeId, root: usize| {
        owner[id.index()] != NO_ROOT && leader[owner[id.index()] as usize] != leader[root]
    };
    let mut is_shared = vec![false; graph.node_count()];
    for &root in &groups.candidates {
        let value = model.roots[root].value;
        is_shared[value.index()] |= is_foreign(value, root);
    }
    for &id in model.usage.live.iter().rev() {
        if owner[id.index()] != NO_ROOT && matches!(model.shapes[id].cut, Cut::None) {
            for &operand in graph[id].operands() {
                if is_shared[id.index()] || is_foreign(operand, owner[id.index()] as usize) {
                    is_shared[operand.index()] = true;
                }
            }
        }
    }
    is_shared
}
