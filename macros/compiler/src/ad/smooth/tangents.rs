//! Tangents that decide something, and tests on them.

use super::edit::stop_gradient;
use super::thresholds::SHORTCUT_TOLERANCE;
use crate::ad::chain::{Derivative, resolve};
use crate::ad::partials::partials;
use crate::graph::{Graph, NodeId, Op, Prim};
use indexmap::IndexMap;

/// The tangent of `root` where `seeds` have theirs, and any other node that is `is_leaf` has none.
pub fn tangent(
    graph: &mut Graph,
    root: NodeId,
    seeds: &IndexMap<NodeId, NodeId>,
    is_leaf: &dyn Fn(NodeId) -> bool,
) -> NodeId {
    let mut derivatives: IndexMap<NodeId, Derivative> =
        seeds.iter().map(|(&id, &seed)| (id, Derivative::of(seed))).collect();
    for id in graph.backward_slice(&[root], |id| {
        !graph.is_active(id) || seeds.contains_key(&id) || is_leaf(id)
    }) {
        let node = graph[id];
        let mut sum = None;
        if node.operands().iter().any(|operand| derivatives.contains_key(operand)) {
            for (operand, partial) in
                node.args.into_iter().zip(partials(graph, id, &mut |_, id| id))
            {
                if let (Some(inner), Some(partial)) = (derivatives.get(&operand), partial) {
                    inner.times(graph, partial).add_to(graph, &mut sum);
                }
            }
        }
        derivatives.extend(sum.map(|sum| (id, sum)));
    }
    resolve(graph, derivatives.get(&root).copied())
}

pub fn magnitude(graph: &mut Graph, value: NodeId) -> NodeId {
    let value = stop_gradient(graph, value);
    graph.math(Prim::Abs, &[value])
}

pub fn sum_of_magnitudes(graph: &mut Graph, values: &[NodeId]) -> NodeId {
    values.iter().fold(graph.float(-0.0), |sum, &value| {
        let term = magnitude(graph, value);
        graph.math(Prim::Add, &[sum, term])
    })
}

/// Whether the general side's value and `tangents` are finite, and that value is the one of the
/// side taken.
///
/// An exact zero does not agree with a number that stands in for it, since that guards a later
/// singularity.
pub fn agrees(graph: &mut Graph, taken: NodeId, general: NodeId, tangents: &[NodeId]) -> NodeId {
    let [taken, general] = [taken, general].map(|value| stop_gradient(graph, value));
    let [zero, tolerance, infinity] =
        [0.0, SHORTCUT_TOLERANCE, f64::INFINITY].map(|value| graph.float(value));
    let size = sum_of_magnitudes(graph, &[&[general], tangents].concat());
    let scale = sum_of_magnitudes(graph, &[general, tangents[0]]);
    let room = graph.math(Prim::Mul, &[tolerance, scale]);
    let is_zero = graph.compare(Op::Equal, general, zero);
    let room = graph.select(is_zero, zero, room);
    let difference = graph.math(Prim::Sub, &[general, taken]);
    let distance = magnitude(graph, difference);
    let is_finite = graph.compare(Op::Less, size, infinity);
    let is_near = graph.compare(Op::LessEqual, distance, room);
    graph.and(is_finite, is_near)
}
