//! The small edits and walks that these passes share.

use crate::graph::{Block, Branch, Effect, Graph, LoopId, NodeId, Op, Prim, ResidualCode, Stmt};

pub fn stop_gradient(graph: &mut Graph, value: NodeId) -> NodeId {
    if graph.is_active(value) { graph.math(Prim::StopGradient, &[value]) } else { value }
}

/// A node with the value of `value`, and the derivatives of `value + derivatives`.
pub fn moved(graph: &mut Graph, value: NodeId, derivatives: NodeId) -> NodeId {
    if !graph.is_active(derivatives) {
        return value;
    }
    let perturbation = graph.math(Prim::Perturbation, &[derivatives]);
    graph.math(Prim::LooseAdd, &[value, perturbation])
}

/// A node with the value of the first operand, and the derivatives of the second.
pub fn with_derivatives(graph: &mut Graph, value: NodeId, derivatives: NodeId) -> NodeId {
    if value == derivatives {
        return value;
    }
    let value = stop_gradient(graph, value);
    moved(graph, value, derivatives)
}

/// `rare && test`, in a form that computes `test` only where `rare` holds.
pub fn rarely(graph: &mut Graph, rare: NodeId, test: NodeId) -> NodeId {
    if graph[test].is_constant() {
        return graph.and(rare, test);
    }
    let [zero, one] = [0.0, 1.0].map(|value| graph.float(value));
    let passes = graph.select(test, one, zero);
    let both = graph.select(rare, passes, zero);
    graph.compare(Op::Less, zero, both)
}

/// `equality && !(counts && moves)`: the equality is false if it is switched off, and its two sides
/// have different tangents.
pub fn unless(graph: &mut Graph, equality: NodeId, moves: NodeId, counts: NodeId) -> NodeId {
    let is_false = rarely(graph, counts, moves);
    let stays = graph.not(is_false);
    graph.and(equality, stays)
}

pub fn when(condition: NodeId, then: Block) -> Stmt {
    Stmt::Branch(Branch { condition, then, otherwise: Vec::new() })
}

pub fn walk<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    block.iter().for_each(|stmt| stmt.walk(visit));
}

/// Replaces each statement, inner ones first, by what `rewrite` makes of it in its scope.
pub fn rewrite_each(
    block: Block,
    scope: LoopId,
    rewrite: &mut dyn FnMut(Stmt, LoopId, &mut Block),
) -> Block {
    let mut out = Vec::with_capacity(block.len());
    for mut stmt in block {
        match &mut stmt {
            Stmt::Branch(branch) => {
                branch.then = rewrite_each(std::mem::take(&mut branch.then), scope, rewrite);
                branch.otherwise =
                    rewrite_each(std::mem::take(&mut branch.otherwise), scope, rewrite);
            }
            Stmt::Loop(looped) => {
                looped.body = rewrite_each(std::mem::take(&mut looped.body), looped.id, rewrite)
            }
            _ => {}
        }
        rewrite(stmt, scope, &mut out);
    }
    out
}

pub fn diverges(block: &[Stmt]) -> bool {
    block
        .iter()
        .any(|stmt| matches!(stmt, Stmt::Residual(ResidualCode { effect: Effect::Diverges, .. })))
}

/// Visits the statements of `block` that are not on the way to a panic or an error.
pub fn walk_onward<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in block.iter().filter(|_| !diverges(block)) {
        visit(stmt);
        match stmt {
            Stmt::Branch(branch) => [&branch.then, &branch.otherwise]
                .into_iter()
                .for_each(|side| walk_onward(side, visit)),
            Stmt::Loop(looped) => walk_onward(&looped.body, visit),
            _ => {}
        }
    }
}
