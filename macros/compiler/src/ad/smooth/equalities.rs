//! Finds the equalities that may hide a derivative, and tells when one holds at this point alone.
//!
//! It does if its two sides have different tangents in a generic direction. The *general* side of a
//! choice is the one that is taken once such equalities count as false.

use super::copy::Copier;
use super::edit::{diverges, stop_gradient, walk, walk_onward};
use super::sources::{Item, Sources, outer_changes, outputs};
use super::thresholds::GUARD_WINDOW;
use super::{shortcuts, trial};
use crate::ad::modes::forward::{Forward, transform};
use crate::ad::modes::shadow::Shadows;
use crate::graph::{
    Dependence, Effect, Graph, NodeId, Op, Precision, Prim, ResidualCode, Stmt, Ty, operands_within,
};
use crate::opt::rewrite::drop_unread;
use crate::syntax::tree::Site;
use crate::trace::Model;
use indexmap::{IndexMap, IndexSet};
use proc_macro2::Span;

/// The nodes of one equality in the source.
pub struct Equality {
    pub nodes: Vec<NodeId>,
    pub span: Span,
}

/// The tangents of a model in a generic direction, up to the order that is needed.
pub struct Tangents {
    pub sweeps: Vec<Forward>,
}

/// A set of equalities. The last bit stands for all from there on.
pub type Mask = u64;

pub fn bit(position: usize) -> Mask {
    1 << position.min(63)
}

/// For each condition that is built from equalities, the set of those equalities.
pub fn conditions(graph: &Graph, equalities: &[Equality]) -> IndexMap<NodeId, Mask> {
    let mut masks: IndexMap<NodeId, Mask> = IndexMap::new();
    for (position, equality) in equalities.iter().enumerate() {
        masks.extend(equality.nodes.iter().map(|&id| (id, bit(position))));
    }
    for id in (0..graph.node_count() as u32)
        .map(NodeId)
        .filter(|&id| matches!(graph[id].op, Op::Not | Op::And | Op::Or))
    {
        let mask = graph[id]
            .operands()
            .iter()
            .fold(0, |mask, operand| mask | masks.get(operand).unwrap_or(&0));
        masks.extend((mask != 0).then_some((id, mask)));
    }
    masks
}

/// Whether `condition` can hold once the equalities are false, although it did not before; and the
/// same of its opposite.
pub fn may_gain(graph: &Graph, masks: &IndexMap<NodeId, Mask>, condition: NodeId) -> [bool; 2] {
    let mut pending = vec![(condition, false)];
    let mut seen = IndexSet::new();
    let mut gains = [false; 2];
    while let Some((id, is_negated)) = pending.pop() {
        match graph[id].op {
            _ if !masks.contains_key(&id) || !seen.insert((id, is_negated)) => {}
            Op::Equal => gains[usize::from(!is_negated)] = true,
            op => pending.extend(
                graph[id]
                    .operands()
                    .iter()
                    .map(|&operand| (operand, is_negated != (op == Op::Not))),
            ),
        }
    }
    gains
}

/// Rewrites the equalities that may hide a derivative. Tells `copier` which variables and buffers
/// serve only a trial, so that it can stop their gradients.
pub fn look_behind(model: &mut Model, is_second: bool, copier: &mut Copier) -> syn::Result<bool> {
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
    let mut tangents = Tangents::add(model, is_second);
    copier.stopped =
        (first.0..model.graph.node_count() as u32, first.1..model.graph.buffer_count() as u32);
    let nodes = local.iter().chain(&global).flat_map(|equality| &equality.nodes);
    let moves: IndexMap<NodeId, NodeId> =
        nodes.map(|&id| (id, tangents.differ(&mut model.graph, id))).collect();
    let mut accepted = IndexMap::new();
    let trial =
        plan.map(|plan| trial::build(model, &plan, &global, &moves, &mut tangents, &mut accepted));
    let switches = accepted.into_iter().map(|(id, counts)| (id, (moves[&id], counts))).collect();
    shortcuts::rewrite(model, &local, &moves, switches, NodeId(first.0), is_second);
    if let Some((block, restore)) = trial {
        model.body.splice(0..0, before.into_iter().chain(block));
        restore.apply(model);
    }
    drop_unread(model);
    Ok(true)
}

impl Tangents {
    fn add(model: &mut Model, is_second: bool) -> Self {
        let mut sweeps = Vec::new();
        for _ in 0..1 + usize::from(is_second) {
            let mut sweep = Forward::new(Shadows::default());
            for (input, at) in model.inputs.iter().zip(0..) {
                let moves = model
                    .hints
                    .moving
                    .get(&input.buffer)
                    .copied()
                    .unwrap_or(model.graph.bool(true));
                sweep.generic.insert(input.buffer, (0.3 + 0.618 * f64::from(at), moves));
            }
            let start = sweep.start(&mut model.graph, &model.memories);
            let body = transform(
                &mut model.graph,
                std::mem::take(&mut model.body),
                std::slice::from_mut(&mut sweep),
            );
            model.body = [start, body].concat();
            sweeps.push(sweep);
        }
        Self { sweeps }
    }

    /// The first tangent of `value`, and perhaps the second.
    pub fn of(&mut self, graph: &mut Graph, mut value: NodeId) -> Vec<NodeId> {
        let mut next = |sweep: &mut Forward| {
            value = sweep.tangent(graph, value);
            value
        };
        self.sweeps.iter_mut().map(&mut next).collect()
    }

    /// Whether the sides of `equality` move apart.
    fn differ(&mut self, graph: &mut Graph, equality: NodeId) -> NodeId {
        let [a, b, _] = graph[equality].args;
        for (input, other) in [(a, b), (b, a)] {
            if let (Op::Read(buffer), false) = (graph[input].op, graph.is_active(other))
                && let Some(&(_, moves)) = self.sweeps[0].generic.get(&buffer)
            {
                return moves;
            }
        }
        let mut stays = graph.bool(true);
        for (a, b) in self.of(graph, a).into_iter().zip(self.of(graph, b)) {
            let [a, b] = [a, b].map(|tangent| stop_gradient(graph, tangent));
            let is_same = graph.compare(Op::Equal, a, b);
            stays = graph.and(stays, is_same);
        }
        graph.not(stays)
    }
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

/// Those of `nodes`, which are in order, that are infinite or NaN wherever `equality` holds.
pub fn singular(graph: &Graph, equality: NodeId, nodes: &[NodeId]) -> Vec<NodeId> {
    let [a, b, _] = graph[equality].args;
    let mut known: IndexMap<NodeId, f64> = [(a, b), (b, a)]
        .into_iter()
        .filter_map(|(side, other)| Some((side, graph.as_float(other)?)))
        .collect();
    let mut found = Vec::new();
    for &id in nodes.iter().filter(|&&id| id != a && id != b) {
        let (Op::Math(prim), operands) = (graph[id].op, graph[id].operands()) else { continue };
        let value = |id: &NodeId| {
            known.get(id).copied().or(graph.as_float(*id)).or(graph.as_int(*id).map(|n| n as f64))
        };
        let values: Vec<Option<f64>> = operands.iter().map(value).collect();
        let is_bad = |value: &Option<f64>| value.is_some_and(|value| !value.is_finite());
        let result = match (prim, &values[..]) {
            (Prim::Sub, _) if operands == [a, b] || operands == [b, a] => 0.0,
            _ if let Some(all) = values.iter().copied().collect::<Option<Vec<f64>>>() => {
                prim.evaluate(Precision::Double, &all)
            }
            (Prim::Div, [_, Some(0.0)]) => f64::NAN,
            (Prim::Add | Prim::Sub | Prim::Mul, _) if values.iter().any(is_bad) => f64::NAN,
            (Prim::Div, [above, _]) if is_bad(above) => f64::NAN,
            (Prim::Mul, [Some(0.0), _] | [_, Some(0.0)]) | (Prim::Div, [Some(0.0), _]) => 0.0,
            _ => continue,
        };
        found.extend((!result.is_finite()).then_some(id));
        known.insert(id, result);
    }
    found
}
