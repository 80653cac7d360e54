//! Kinks in the result of a helper elsewhere, which its caller may cancel.
//!
//! At a tie, such a result is a smooth part plus an odd part `k`, whose mean over the two sides is
//! zero. The helper hands over `k²`, its *variance*, as one more result. For each function `f` of
//! the result, the caller adds the mean `f'' k² / 2` of its Taylor term.
//!
//! ```text
//! s = helper(x)  =>  (s, variance) = helper(x)
//! y = s * s          y = s * s + perturbation(variance)
//! ```

use super::copy::replace;
use super::edit::{moved, stop_gradient, with_derivatives};
use super::squares::Companions;
use super::tangents::tangent;
use super::thresholds::MAX_VARIANCE_NODES;
use super::ties::{Kink, readers, tie_of, walks};
use crate::graph::loose::{is_zero, plus, scaled, times};
use crate::graph::{Graph, NodeId, Op, Prim, Ty};
use crate::trace::{Model, Output};
use indexmap::IndexMap;
use std::collections::BTreeSet;

/// Gives a helper of one float its variance as a second output, if it has one.
pub fn hand_over(model: &mut Model) {
    let (&[Output::Scalar(mut result)], 1) = (&model.outputs[..], model.results) else { return };
    let mut exposed = Vec::new();
    walks(model, 2, &IndexMap::new(), &mut |_, kink, walk| {
        exposed.extend(walk.is_kinked(result).then(|| (kink.clone(), walk.region(result))));
    });
    let graph = &mut model.graph;
    let original = result;
    let [zero, one] = [0.0, 1.0].map(|value| graph.float(value));
    let mut variance = zero;
    for (kink, region) in exposed {
        let (is_tie, square, seeds) = match kink {
            Kink::Tie { pair, members } => {
                let seeds = members
                    .iter()
                    .map(|(&id, &sides)| Some((id, weight(graph, id, sides)?)))
                    .collect();
                let (Some(seeds), difference) = (seeds, graph.math(Prim::Sub, &pair)) else {
                    continue;
                };
                (
                    graph.compare(Op::Equal, pair[0], pair[1]),
                    times(graph, difference, difference),
                    seeds,
                )
            }
            Kink::Root(radical) if radical.is_flat() => {
                // The root's own partials are NaN there, which no later square could cancel.
                let is_tie = graph.compare(Op::Equal, region[0], zero);
                let without =
                    graph.substitute(result, &mut [(region[0], zero)].into_iter().collect());
                result = graph.select(is_tie, without, result);
                let square = radical.square(graph, &|id| id, &mut Companions::default(), 2);
                (is_tie, square, [(region[0], one)].into_iter().collect())
            }
            Kink::Root(_) => continue,
        };
        let factor = tangent(graph, original, &seeds, &|id| region.binary_search(&id).is_err());
        let factor = stop_gradient(graph, factor);
        let factor = times(graph, factor, factor);
        let term = times(graph, factor, square);
        let term = graph.select(is_tie, term, zero);
        variance = plus(graph, variance, term);
    }
    if !is_zero(graph, variance) {
        model.outputs =
            [with_derivatives(graph, original, result), variance].map(Output::Scalar).to_vec();
        model.results = 2;
    }
}

/// The factor of `|a - b|` in `member`, where `a` and `b` tie: `max(a, b)` is `(a + b) / 2 + |a -
/// b| / 2`. `None` for a comparison.
fn weight(graph: &mut Graph, member: NodeId, sides: [NodeId; 2]) -> Option<NodeId> {
    let share = match graph[member].op {
        Op::Math(Prim::Abs) => 1.0,
        Op::Math(Prim::Max) => 0.5,
        Op::Math(Prim::Min) => -0.5,
        _ => return None,
    };
    let [zero, one] = [0.0, 1.0].map(|value| graph.float(value));
    let pair = tie_of(graph, sides, zero).0;
    let difference = graph.math(Prim::Sub, &sides);
    let seeds = [(pair[0], one), (pair[1], zero)].into_iter().collect();
    let derivative = tangent(graph, difference, &seeds, &|id| id < pair[0]);
    let size = graph.math(Prim::Abs, &[derivative]);
    Some(scaled(graph, share, size))
}

/// Adds the terms of the variances to the functions of the helpers' results.
pub fn take_in(model: &mut Model) -> bool {
    let mut calls: Vec<(NodeId, NodeId)> =
        model.hints.variances.iter().map(|(&result, &variance)| (result, variance)).collect();
    if calls.is_empty() {
        return false;
    }
    calls.sort_unstable();
    let users = readers(model, true).0;
    let graph = &mut model.graph;
    let mut replacements = IndexMap::new();
    for (result, variance) in calls {
        let mut derivatives: IndexMap<NodeId, NodeId> =
            [(result, graph.float(1.0))].into_iter().collect();
        let mut pending: BTreeSet<NodeId> =
            users.get(&result).into_iter().flatten().copied().collect();
        while let Some(id) = pending.pop_first().filter(|_| derivatives.len() < MAX_VARIANCE_NODES)
        {
            // In a sum with other differentiated terms, the odd part may have cancelled.
            let is_own =
                |operand: &NodeId| derivatives.contains_key(operand) || !graph.is_active(*operand);
            let is_product = matches!(graph[id].op, Op::Math(Prim::Mul | Prim::Div));
            if graph[id].ty != Ty::Float || !(is_product || graph[id].operands().iter().all(is_own))
            {
                continue;
            }
            let operands = graph[id].owned_operands();
            let is_leaf = |inner: NodeId| {
                inner < id
                    && (operands.contains(&inner)
                        || inner <= operands[0].min(operands[operands.len() - 1]))
            };
            let seeds = operands
                .iter()
                .filter_map(|operand| Some((*operand, *derivatives.get(operand)?)))
                .collect();
            let derivative = tangent(graph, id, &seeds, &is_leaf);
            let curvature = tangent(graph, derivative, &seeds, &is_leaf);
            if !is_zero(graph, curvature) {
                let perturbation = graph.math(Prim::Perturbation, &[variance]);
                let curvature = stop_gradient(graph, curvature);
                let half = scaled(graph, 0.5, curvature);
                let term = graph.math(Prim::MulStrongZero, &[perturbation, half]);
                let so_far = replacements.get(&id).copied().unwrap_or(id);
                replacements.insert(id, moved(graph, so_far, term));
            }
            derivatives.insert(id, stop_gradient(graph, derivative));
            pending.extend(users.get(&id).into_iter().flatten());
        }
    }
    let has_changed = !replacements.is_empty();
    if has_changed {
        replace(model, replacements);
    }
    has_changed
}
