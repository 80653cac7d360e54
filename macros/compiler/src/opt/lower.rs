//! Writes out the primitives that exist only to be differentiated.
//!
//! ```text
//! stop_gradient(a) + perturbation(b)  =>  a
//! ```

use super::rewrite::{Rewritten, without_zero};
use crate::graph::loose::{scaled, times};
use crate::graph::{Graph, NodeId, Op, Prim};

/// Writes out the primitives that exist only to be differentiated.
pub fn lower(graph: &mut Graph) -> Rewritten {
    Rewritten::new(graph, |graph, _, node, new| match node.op {
        Op::Math(Prim::TanhDerivative) => Some(tanh_derivative(graph, new[node.args[0].index()])),
        Op::Math(Prim::StopGradient) => Some(new[node.args[0].index()]),
        Op::Math(Prim::Perturbation) => Some(graph.float(0.0)),
        // What was made of perturbations vanishes with them.
        Op::Math(Prim::MulStrongZero | Prim::LooseAdd | Prim::LooseSub) => {
            without_zero(graph, node, new)
        }
        _ => None,
    })
}

/// The derivative of `tanh` as `4e / (1 + e)²` with `e = exp(-2|x|)`, which neither overflows nor
/// cancels.
pub fn tanh_derivative(graph: &mut Graph, x: NodeId) -> NodeId {
    let size = graph.math(Prim::Abs, &[x]);
    let one = graph.float(1.0);
    let exponent = scaled(graph, -2.0, size);
    let decay = graph.math(Prim::Exp, &[exponent]);
    let sum = graph.math(Prim::Add, &[one, decay]);
    let above = scaled(graph, 4.0, decay);
    let below = times(graph, sum, sum);
    graph.math(Prim::Div, &[above, below])
}
