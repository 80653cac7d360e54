//! Finds the equalities that may hide a derivative, and tells when one holds at this point alone.
//!
//! It does if its two sides have different tangents in a generic direction. The *general* side of a
//! choice is the one that is taken once such equalities count as false.

use super::copy::Copier;
use super::edit::{diverges, walk, walk_onward};
use super::isolation::{Equality, Mask, Tangents, bit, conditions, may_gain, singular};
use super::sources::{Item, Sources, outer_changes, outputs};
use super::thresholds::GUARD_WINDOW;
use super::{shortcuts, trial};
use crate::graph::{
    Dependence, Effect, Graph, NodeId, Op, Prim, ResidualCode, Stmt, Ty, operands_within,
};
use crate::opt::rewrite::drop_unread;
use crate::syntax::tree::Site;
use crate::trace::Model;
use indexmap::IndexMap;
use proc_macro2::Span;

/// Rewrites the equalities that may hide a derivative. Tells `copier` which variables and buffers
/// serve only a trial, so that it can stop their gradients.
pub fn look_behind(model: &mut Model, order: usize, copier: &mut Copier) -> syn::Result<bool> {
    if model.hints.equalities.is_empty() {
        return Ok(false);
    }
    let (local, global) = classify(model);
    if local.is_empty() && global.is_empty() {
        return Ok(false);
    }
    let plan = trial::plan(model, &global)?;
    let before: Vec<Stmt> =
        model.body.drain(..plan.as_ref().map_or(0, |plan| plan.shared)).collect();
    let first = (model.graph.node_count() as u32, model.graph.buffer_count() as u32);
    let mut tangents = Tangents::add(model, order);
    copier.stopped =
        (first.0..model.graph.node_count() as u32, first.1..model.graph.buffer_count() as u32);
    let nodes = local.iter().chain(&global).flat_map(|equality| &equality.nodes);
    let moves: IndexMap<NodeId, NodeId> =
        nodes.map(|&id| (id, tangents.differ(&mut model.graph, id))).collect();
    let mut accepted = IndexMap::new();
    let trial =
        plan.map(|plan| trial::build(model, &plan, &global, &moves, &mut tangents, &mut accepted));
    let switches = accepted.into_iter().map(|(id, counts)| (id, (moves[&id], counts))).collect();
    shortcuts::rewrite(model, &local, &moves, switches, NodeId(first.0), order);
    if let Some((block, restore)) = trial {
        model.body.splice(0..0, before.into_iter().chain(block));
        restore.apply(model);
    }
    drop_unread(model);
    Ok(true)
}

/// The equalities that only choose between floats, and those that change more. Guards of
/// singularities are neither.
fn classify(model: &Model) -> (Vec<Equality>, Vec<Equality>) {
    let graph = &model.graph;
    let sources = Sources::of(&model.body);
    let needed = sources.reach(graph, outputs(model), &|_, _, _| true);
    let is_needed = |id: NodeId| needed.contains(&Item::Node(id));
    let mut found: Vec<(Site, NodeId, Span)> =
        model.hints.equalities.iter().map(|(&id, &(site, span))| (site, id, span)).collect();
    found.retain(|&(_, id, _)| is_needed(id) && !finds_an_extreme(graph, &sources, id));
    found.sort_unstable_by_key(|&(site, id, _)| (site, id));
    let group = |group: &[(Site, NodeId, Span)]| Equality {
        nodes: group.iter().map(|one| one.1).collect(),
        span: group[0].2,
    };
    let equalities: Vec<Equality> = found.chunk_by(|a, b| a.0 == b.0).map(group).collect();
    let masks = conditions(graph, &equalities);
    let mask = |id: NodeId| masks.get(&id).copied().unwrap_or(0);

    let mut far = Mask::default();
    let mut fatal = Mask::default();
    let mut chosen: IndexMap<Mask, bool> = IndexMap::new();
    let mut live: Vec<NodeId> = needed
        .iter()
        .filter_map(|item| if let Item::Node(id) = *item { Some(id) } else { None })
        .collect();
    live.sort_unstable();
    for &id in live.iter().filter(|&&id| graph[id].op == Op::Select && mask(graph[id].args[0]) != 0)
    {
        let condition = graph[id].args[0];
        far |= if graph[id].ty == Ty::Float { 0 } else { mask(condition) };
        let matters = graph.is_active(id) && shortcuts::hit_of(graph, &masks, id).is_some();
        *chosen.entry(mask(condition)).or_default() |= matters;
    }
    walk(&model.body, &mut |stmt| match stmt {
        Stmt::Branch(branch) if mask(branch.condition) != 0 => {
            for (side, is_general) in [&branch.then, &branch.otherwise].into_iter().zip(may_gain(
                graph,
                &masks,
                branch.condition,
            )) {
                let is_plain = matches!(graph[branch.condition].op, Op::Equal | Op::Not);
                fatal |= if diverges(side) && !is_general && is_plain {
                    mask(branch.condition)
                } else {
                    0
                };
                far |= if is_local(graph, side, is_general) { 0 } else { mask(branch.condition) };
            }
        }
        Stmt::Loop(looped) => {
            let flags = looped
                .carried
                .iter()
                .filter(|carried| is_needed(carried.current))
                .flat_map(|carried| [carried.initial, carried.next]);
            far |= flags.chain(looped.stop).fold(0, |all, id| all | mask(id));
        }
        Stmt::Residual(ResidualCode {
            effect: Effect::None | Effect::Local | Effect::Lasting,
            ..
        }) => {
            far |= operands_within(std::slice::from_ref(stmt))
                .into_iter()
                .fold(0, |all, id| all | mask(id));
        }
        _ => {}
    });
    let matters =
        chosen.into_iter().fold(0, |all, (mask, matters)| if matters { all | mask } else { all });
    let mut local = Vec::new();
    let mut global = Vec::new();
    for (position, equality) in equalities.into_iter().enumerate() {
        let own = bit(position);
        let first = equality.nodes[0];
        let later = &live[live.partition_point(|&id| {
            id < graph[first].args[0]
                .min(graph[first].args[1])
                .max(NodeId(first.0.saturating_sub(GUARD_WINDOW as u32)))
        })..];
        if far & own == 0 {
            local.extend((matters & own != 0).then_some(equality));
        } else if fatal & own == 0
            && singular(graph, first, &later[..later.len().min(2 * GUARD_WINDOW)]).is_empty()
        {
            global.push(equality);
        }
    }
    (local, global)
}

/// Whether the derivatives of a side stay in its nodes, and whether a general one can run as well
/// as the side taken.
fn is_local(graph: &Graph, side: &[Stmt], is_general: bool) -> bool {
    let mut is_local = outer_changes(side).is_empty();
    walk_onward(side, &mut |stmt| {
        is_local &= match stmt {
            Stmt::Residual(ResidualCode { effect: Effect::Prints | Effect::Lasting, .. })
            | Stmt::Loop(_)
            | Stmt::Reserve { .. } => !is_general,
            Stmt::Store { buffer, .. } => {
                !is_general && graph.buffer(*buffer).dependence != Dependence::Active
            }
            _ => true,
        }
    });
    is_local
}

/// Whether `equality` compares a candidate with the largest or the smallest. That holds all around,
/// but for a true kink.
fn finds_an_extreme(graph: &Graph, sources: &Sources, equality: NodeId) -> bool {
    let passes_on = |item: Item| {
        matches!(item, Item::Node(id)
        if graph[id].op == Op::Select || sources.carried.contains_key(&id))
    };
    let is_choice = |item: &Item| {
        let &Item::Node(id) = item else { return false };
        let [condition, then, otherwise] = graph[id].args;
        let compares_its_arms = || {
            let test = graph
                .backward_slice(&[condition], |id| graph[id].ty == Ty::Float)
                .into_iter()
                .flat_map(|id| graph[id].operands());
            test.filter(|operand| [then, otherwise].contains(operand)).count() > 1
        };
        matches!(graph[id].op, Op::Math(Prim::Max | Prim::Min))
            || (graph[id].op == Op::Select && graph[id].ty == Ty::Float && compares_its_arms())
    };
    let is_extreme = |&side: &NodeId| {
        sources
            .reach(graph, vec![Item::Node(side)], &|from, _, decides| !decides && passes_on(from))
            .iter()
            .any(is_choice)
    };
    let sides = graph[equality].operands();
    sides.iter().all(|&side| graph.is_active(side)) && sides.iter().any(is_extreme)
}
