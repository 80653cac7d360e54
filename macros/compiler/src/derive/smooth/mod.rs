//! Rewrites a model wherever the steps that ran do not have the derivatives of the function that they compute.
//!
//! No rewrite changes a value. Each gives a value the slopes of another expression, so that every later stage
//! differentiates as usual.

mod copy;
mod equalities;
mod fixed_point;
mod iterations;
mod kinks;
mod roots;
mod shortcuts;
mod sources;
mod squares;
mod tangents;
mod ties;
mod trial;
mod variance;

use crate::graph::glue::{Glue, JetCall};
use crate::graph::{Block, Branch, Dependence, FastMap, Graph, LoopId, NodeId, Op, Piece, Prim, Stmt, Ty, code};
use crate::lean::CollectVec;
use crate::syntax::tree::Site;
use crate::trace::{Model, Output};
use copy::{Copier, Run};
use sources::Item;

/// Prepares `model` for first or for second derivatives.
pub fn smooth(original: &mut Model, is_second: bool) -> syn::Result<()> {
    // The analyses make nodes, which must not count towards any threshold of a model that needs no change.
    let mut model = original.clone();
    let mut has_changed = is_second && variance::take_in(&mut model);
    has_changed |= roots::linearise(&mut model);
    if !model.hints.differentiates_steps {
        has_changed |= iterations::converge(&mut model, is_second)?;
    }
    let mut copier = Copier::new(Run::Same);
    has_changed |= equalities::look_behind(&mut model, is_second, &mut copier)?;
    if has_changed {
        copier.model(&mut model);
    }
    if ties::cancel(&mut model, is_second) {
        Copier::new(Run::Same).model(&mut model);
        has_changed = true;
    }
    if has_changed {
        *original = model;
    }
    Ok(())
}

/// The same for a helper, whose callers may ask for any derivative.
pub fn smooth_helper(mut model: Model) -> syn::Result<Model> {
    for input in model.inputs.iter().filter(|_| !model.hints.equalities.is_empty()) {
        let moves = model.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);

        model.body.insert(0, Stmt::pure_host(code![Glue::Jet(JetCall::IsActive(input.parameter)), Piece::Def(moves)]));
        model.hints.moving.insert(input.buffer, moves);
    }
    smooth(&mut model, true)?;
    variance::hand_over(&mut model);
    Ok(model)
}

/// The user's loops that converge or search.
pub fn iterations(mut model: Model) -> Vec<Site> {
    let mut sites = iterations::judge(&mut model).keys().map(|id| model.hints.loops[id].site).collect_vec::<Vec<_>>();
    sites.sort_unstable();
    sites.dedup();
    sites
}

fn frozen(graph: &mut Graph, value: NodeId) -> NodeId {
    if graph.is_active(value) { graph.math(Prim::Frozen, &[value]) } else { value }
}

/// `value` plus the slopes of `slopes`.
fn moved(graph: &mut Graph, value: NodeId, slopes: NodeId) -> NodeId {
    if !graph.is_active(slopes) {
        return value;
    }
    let displacement = graph.math(Prim::Displacement, &[slopes]);
    graph.math(Prim::LooseAdd, &[value, displacement])
}

/// `value` with the slopes of `slopes` in place of its own.
fn with_slopes(graph: &mut Graph, value: NodeId, slopes: NodeId) -> NodeId {
    if value == slopes {
        return value;
    }
    let value = frozen(graph, value);
    moved(graph, value, slopes)
}

/// `rare && test`, in a form that computes `test` only where `rare` holds.
fn rarely(graph: &mut Graph, rare: NodeId, test: NodeId) -> NodeId {
    if graph[test].is_constant() {
        return graph.and(rare, test);
    }
    let [zero, one] = [0.0, 1.0].map(|value| graph.float(value));
    let passes = graph.select(test, one, zero);
    let both = graph.select(rare, passes, zero);
    graph.compare(Op::Less, zero, both)
}

/// `equality`, unless its sides `move` apart and that `counts`.
fn unless(graph: &mut Graph, equality: NodeId, moves: NodeId, counts: NodeId) -> NodeId {
    let is_false = rarely(graph, counts, moves);
    let stays = graph.not(is_false);
    graph.and(equality, stays)
}

fn when(condition: NodeId, then: Block) -> Stmt {
    Stmt::Branch(Branch { condition, then, otherwise: Vec::new() })
}

/// Where a slice of the differentiated outputs starts.
fn outputs(model: &Model) -> Vec<Item> {
    let items = model.outputs.iter().map(|output| match *output {
        Output::Scalar(value) => Item::Node(value),
        Output::Memory { buffer, .. } => Item::Buffer(buffer),
    });
    items.collect_vec()
}

fn walk<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    block.iter().for_each(|stmt| stmt.walk(visit));
}

/// Replaces each statement, inner ones first, by what `rewrite` makes of it in its scope.
fn rewrite_each(block: Block, scope: LoopId, rewrite: &mut dyn FnMut(Stmt, LoopId, &mut Block)) -> Block {
    let mut out = Vec::with_capacity(block.len());
    for mut stmt in block {
        match &mut stmt {
            Stmt::Branch(branch) => {
                branch.then = rewrite_each(std::mem::take(&mut branch.then), scope, rewrite);
                branch.otherwise = rewrite_each(std::mem::take(&mut branch.otherwise), scope, rewrite);
            }
            Stmt::Loop(looped) => looped.body = rewrite_each(std::mem::take(&mut looped.body), looped.id, rewrite),
            _ => {}
        }
        rewrite(stmt, scope, &mut out);
    }
    out
}

/// Replaces nodes wherever they are read. What replaces one may read older ones that are replaced too.
fn replace(model: &mut Model, replacements: FastMap<NodeId, NodeId>) {
    let (graph, mut copier) = (&mut model.graph, Copier::new(Run::Same));
    let mut pairs: Vec<(NodeId, NodeId)> = replacements.into_iter().collect_vec();
    pairs.sort_unstable();
    for (old, new) in pairs {
        let new = copier.node(graph, new);
        copier.nodes.insert(old, new);
    }
    model.map_nodes(&mut |graph, id| copier.node(graph, id));
    copier.pass_on(&model.graph, &mut model.hints);
}
