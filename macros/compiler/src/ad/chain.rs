//! The arithmetic of derivatives, which may be reordered and fused, and in which zeros are exact.

use crate::graph::loose::{both, is_zero, plus, times, zero_wins};
use crate::graph::{Graph, Node, NodeId, Op};

/// A partial, a tangent or an adjoint: `value` where `gate` holds, and exactly zero elsewhere.
/// Gates travel outwards through products, so the untaken side of a branch is never multiplied with anything.
#[derive(Clone, Copy, Debug)]
pub struct Slope {
    pub gate: Option<NodeId>,
    pub value: NodeId,
    /// It may be infinite or NaN, and a zero that comes to meet it must win.
    pub singular: bool,
    /// A zero in it may stand for a gate that was lost, so it wins over any factor.
    pub soft: bool,
}

impl Slope {
    pub fn of(value: NodeId) -> Self {
        Self { gate: None, value, singular: false, soft: false }
    }

    pub fn singular(value: NodeId) -> Self {
        Self { singular: true, ..Self::of(value) }
    }

    pub fn gated(self, graph: &mut Graph, gate: Option<NodeId>) -> Self {
        Self { gate: both(graph, self.gate, gate), ..self }
    }

    /// Its value as one node.
    pub fn resolve(self, graph: &mut Graph) -> NodeId {
        let Some(gate) = self.gate else { return self.value };
        let zero: NodeId = graph.float(0.0);
        graph.select(gate, self.value, zero)
    }

    pub fn is_zero(self, graph: &Graph) -> bool {
        is_zero(graph, self.value) || self.gate.is_some_and(|gate| graph.as_bool(gate) == Some(false))
    }

    /// `self`, a tangent or an adjoint, times a `partial`.
    pub fn times(self, graph: &mut Graph, partial: Slope) -> Self {
        let (a, b): (NodeId, NodeId) = (self.value, partial.value);
        let value: NodeId = match (partial.singular || self.soft, partial.soft) {
            (true, _) => zero_wins(graph, a, b),
            (false, true) => zero_wins(graph, b, a),
            (false, false) => times(graph, a, b),
        };
        Self {
            gate: both(graph, self.gate, partial.gate),
            value,
            singular: self.singular || partial.singular,
            soft: self.soft || partial.soft,
        }
    }

    pub fn plus(self, graph: &mut Graph, other: Slope) -> Self {
        let gate: Option<NodeId> = match (self.gate, other.gate) {
            (Some(a), Some(b)) => Some(graph.or(a, b)).filter(|&either| graph.as_bool(either) != Some(true)),
            _ => None,
        };
        let value: NodeId = match (self.gate, other.gate) {
            (Some(a), Some(b)) if graph.not(a) == b => graph.select(a, self.value, other.value),
            (None, Some(gate)) if let Some(sum) = add_to_side(graph, self.value, gate, other.value) => sum,
            (Some(gate), None) if let Some(sum) = add_to_side(graph, other.value, gate, self.value) => sum,
            _ => {
                let [a, b] = [self, other].map(|term| if term.gate == gate { term.value } else { term.resolve(graph) });
                plus(graph, a, b)
            }
        };
        // A sum is zero for want of a gate only if all its terms are.
        let may_vanish = |term: Slope| term.soft || term.gate != gate;
        let soft: bool = (self.soft || other.soft) && may_vanish(self) && may_vanish(other);
        Self { gate, value, singular: self.singular || other.singular, soft }
    }

    /// Adds `self` to a sum that may still be empty.
    pub fn add_to(self, graph: &mut Graph, sum: &mut Option<Slope>) {
        if !self.is_zero(graph) {
            *sum = Some(sum.map_or(self, |sum| sum.plus(graph, self)));
        }
    }
}

/// `choice` with `term` added where `gate` holds, if that is one of its two sides.
fn add_to_side(graph: &mut Graph, choice: NodeId, gate: NodeId, term: NodeId) -> Option<NodeId> {
    let Node { op: Op::Select, args: [condition, mut then, mut otherwise], .. } = graph[choice] else { return None };
    let is_opposite: bool = graph[gate].op == Op::Not && graph[gate].args[0] == condition;
    let side: &mut NodeId = if is_opposite { &mut otherwise } else { (gate == condition).then_some(&mut then)? };
    *side = plus(graph, *side, term);
    Some(graph.select(condition, then, otherwise))
}

/// The value of a slope that may be missing.
pub fn resolve(graph: &mut Graph, slope: Option<Slope>) -> NodeId {
    match slope {
        Some(slope) => slope.resolve(graph),
        None => graph.float(0.0),
    }
}
