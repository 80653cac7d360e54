//! The arithmetic of derivatives, which may be reordered and fused, and in which zeros are exact.

use super::{Graph, NodeId, Op, Prim};

/// The conjunction of two conditions, where `None` is true.
pub fn both(graph: &mut Graph, a: Option<NodeId>, b: Option<NodeId>) -> Option<NodeId> {
    match (a, b) {
        (Some(a), Some(b)) => Some(graph.and(a, b)),
        _ => a.or(b),
    }
    .filter(|&predicate| graph.as_bool(predicate) != Some(true))
}

#[inline(always)]
pub fn is_zero(graph: &Graph, id: NodeId) -> bool {
    matches!(graph[id].op, Op::Float(bits) if bits << 1 == 0)
}

pub fn plus(graph: &mut Graph, a: NodeId, b: NodeId) -> NodeId {
    match (graph.as_float(a), graph.as_float(b), graph.negated(a), graph.negated(b)) {
        (Some(a), Some(b), ..) => graph.float(a + b),
        (Some(0.0), ..) => b,
        (_, Some(0.0), ..) => a,
        (.., Some(a), Some(b)) => {
            let sum = plus(graph, a, b);
            graph.neg(sum)
        }
        (.., None, Some(b)) => graph.math(Prim::LooseSub, &[a, b]),
        (.., Some(a), None) => graph.math(Prim::LooseSub, &[b, a]),
        _ if a == b => scaled(graph, 2.0, a),
        _ => graph.math(Prim::LooseAdd, &[a, b]),
    }
}

pub fn times(graph: &mut Graph, a: NodeId, b: NodeId) -> NodeId {
    match (graph.as_float(a), graph.as_float(b)) {
        (Some(constant), _) => scaled(graph, constant, b),
        (_, Some(constant)) => scaled(graph, constant, a),
        _ => graph.math(Prim::Mul, &[a, b]),
    }
}

/// `constant * a`, with the constants of nested products gathered.
pub fn scaled(graph: &mut Graph, constant: f64, a: NodeId) -> NodeId {
    let node = graph[a];
    match node.op {
        _ if constant == 1.0 => return a,
        _ if constant == 0.0 => return graph.float(0.0),
        Op::Float(bits) => return graph.float(constant * f64::from_bits(bits)),
        Op::Math(Prim::Neg) => return scaled(graph, -constant, node.args[0]),
        Op::Math(Prim::Mul) => {
            let gathered = graph.as_float(node.args[0]).map(|inner| constant * inner);
            if let Some(gathered) = gathered.filter(|&product| (product as f32).is_normal()) {
                return scaled(graph, gathered, node.args[1]);
            }
        }
        _ => {}
    }
    let constant = graph.float(constant);
    graph.math(Prim::Mul, &[constant, a])
}

/// `a * b`, and zero wherever `a` is.
pub fn mul_strong_zero(graph: &mut Graph, a: NodeId, b: NodeId) -> NodeId {
    if graph[a].is_constant() || graph.as_float(b).is_some_and(f64::is_finite) {
        return times(graph, a, b);
    }
    match (graph.negated(a), graph.negated(b)) {
        (None, None) => graph.math(Prim::MulStrongZero, &[a, b]),
        (left, right) => {
            let size = mul_strong_zero(graph, left.unwrap_or(a), right.unwrap_or(b));
            if left.is_some() && right.is_some() { size } else { graph.neg(size) }
        }
    }
}
