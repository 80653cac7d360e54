//! Products with a constant zero, such as those of a rotation about one axis.
//!
//! They have no derivative and no place in a sparse structure. But `0 * x` is NaN where `x` is not
//! finite, and the value that a derivative function returns is the model's.
//!
//! ```text
//! a + 0 * x  =>  stop_gradients: a + 0 * stop_gradient(x)
//!                skip:           if x is finite { a } else { a + 0 * stop_gradient(x) }
//! ```

use super::rewrite::{Rewritten, apply, without_zero};
use super::thresholds::{MIN_SKIP_GAIN, SKIP_BRANCH_COST};
use crate::graph::loose::is_zero;
use crate::graph::{Graph, Node, NodeId, Op, Prim, operands_within};
use crate::trace::{Model, Output};
use indexmap::IndexSet;

/// Takes the derivatives out of products with a zero, and keeps every bit of their values.
pub fn stop_gradients(model: &mut Model) {
    let mut zeros: IndexSet<NodeId> = IndexSet::new();
    let rewritten = Rewritten::new(&mut model.graph, |graph, id, node, new| {
        let Op::Math(prim) = node.op else { return None };
        let operands = node.operands();
        let vanishes =
            |operand: &NodeId| is_zero(graph, new[operand.index()]) || zeros.contains(operand);
        match (prim, operands) {
            (Prim::MulStrongZero | Prim::LooseAdd | Prim::LooseSub, _) => {
                without_zero(graph, node, new)
            }
            (Prim::Mul, &[a, b]) if operands.iter().any(vanishes) => {
                zeros.insert(id);
                let stopped = [a, b].map(|operand| match new[operand.index()] {
                    active if graph.is_active(active) => graph.math(Prim::StopGradient, &[active]),
                    passive => passive,
                });
                Some(graph.math(Prim::Mul, &stopped))
            }
            (Prim::Add | Prim::Sub | Prim::Neg, _) if operands.iter().all(vanishes) => {
                zeros.insert(id);
                None
            }
            (Prim::Add, &[a, b]) if is_zero(graph, a) && !may_be_minus_zero(graph, b) => {
                Some(new[b.index()])
            }
            _ => None,
        }
    });
    apply(&rewritten, model);
}

fn may_be_minus_zero(graph: &Graph, id: NodeId) -> bool {
    let Node { op, args: [a, b, _], .. } = graph[id];
    !matches!(op, Op::Math(Prim::Abs | Prim::Exp | Prim::Hypot | Prim::Cos))
        && (op != Op::Math(Prim::Mul) || a != b)
}

/// Leaves out the such products that only the results see, where one test shows that they are all
/// zero.
pub fn skip(model: &mut Model) {
    let is_decisive = decisive(model);
    let mut factors: Vec<NodeId> = Vec::new();
    let quick = Rewritten::new(&mut model.graph, |graph, id, node, new| {
        let (Op::Math(prim), &[a, b], false) = (node.op, node.operands(), is_decisive[id.index()])
        else {
            return None;
        };
        let a = new[a.index()];
        let b = new[b.index()];
        if prim == Prim::Mul && is_zero(graph, a) != is_zero(graph, b) {
            let factor = if is_zero(graph, a) { b } else { a };
            factors.push(if graph[factor].op == Op::Math(Prim::StopGradient) {
                graph[factor].args[0]
            } else {
                factor
            });
        }
        without_zero(graph, node, new)
    });
    factors.retain(|&factor| !model.graph.as_float(factor).is_some_and(f64::is_finite));
    if factors.is_empty() {
        return;
    }
    let graph = &mut model.graph;
    let exact: Vec<NodeId> = model.writes.iter().map(|write| write.value).collect();
    let results: Vec<NodeId> = exact.iter().map(|&value| quick.node(value)).collect();

    let by_factors = witnesses(graph, factors.clone());
    let by_results = witnesses(graph, [factors, results.clone()].concat());
    let tested = if by_results.len() < by_factors.len() { by_results } else { by_factors };
    let operations = |roots: &[NodeId]| {
        let is_work =
            |id: &NodeId| matches!(graph[*id].op, Op::Math(prim) if prim != Prim::StopGradient);
        graph.backward_slice(roots, |_| false).into_iter().filter(is_work).count()
    };
    let saved = operations(&exact).saturating_sub(operations(&[&results[..], &tested].concat()));
    if saved < MIN_SKIP_GAIN * (tested.len() + SKIP_BRANCH_COST) {
        return;
    }
    let Some(total) = tested.into_iter().reduce(|sum, term| graph.math(Prim::Add, &[sum, term]))
    else {
        return;
    };
    let size = graph.math(Prim::Abs, &[total]);
    let infinity = graph.float(f64::INFINITY);
    let is_finite = graph.compare(Op::Less, size, infinity);
    for (write, result) in model.writes.iter_mut().zip(results) {
        write.value = graph.select(is_finite, result, write.value);
    }
    for output in &mut model.outputs {
        if let Output::Scalar(value) = output {
            *value = quick.node(*value);
        }
    }
}

/// By node: whether a NaN or the sign of a zero in it might do more than show in the results.
fn decisive(model: &Model) -> Vec<bool> {
    use Prim::{
        Abs, Add, Cos, Div, Exp, Ln, Mul, MulAdd, Neg, Sin, Sqrt, StopGradient, Sub, Tan, Tanh,
    };
    let graph = &model.graph;
    let mut roots = operands_within(&model.body);
    roots.extend(operands_within(&model.epilogue));
    let is_live = graph.reachable(model.writes.iter().map(|write| write.value));
    for id in (0..graph.node_count() as u32).map(NodeId).filter(|id| is_live[id.index()]) {
        match graph[id].op {
            Op::Math(
                Add | Sub | Mul | Neg | MulAdd | StopGradient | Abs | Sqrt | Exp | Ln | Sin | Cos
                | Tan | Tanh,
            ) => {}
            Op::Math(Div) => roots.push(graph[id].args[1]),
            Op::Select => roots.push(graph[id].args[0]),
            _ => roots.extend_from_slice(graph[id].operands()),
        }
    }
    graph
        .reachable(roots)
        .into_iter()
        .zip(is_live)
        .map(|(is_decisive, is_live)| is_decisive || !is_live)
        .collect()
}

/// A few of `values` that are finite only if all are.
fn witnesses(graph: &Graph, mut values: Vec<NodeId>) -> Vec<NodeId> {
    use Prim::{Abs, Add, Cos, Div, Mul, Neg, Sin, Sqrt, Sub};
    values.sort_unstable();
    let mut is_covered = vec![false; graph.node_count()];
    let mut found = Vec::new();
    while let Some(value) = values.pop() {
        found.extend((!is_covered[value.index()]).then_some(value));
        let mut pending = vec![value];
        while let Some(id) = pending.pop() {
            match graph[id].op {
                _ if std::mem::replace(&mut is_covered[id.index()], true) => {}
                Op::Math(Add | Sub | Mul | Neg | Abs | Sqrt | Sin | Cos) => {
                    pending.extend_from_slice(graph[id].operands())
                }
                Op::Math(Div) => pending.push(graph[id].args[0]),
                _ => {}
            }
        }
    }
    found
}
