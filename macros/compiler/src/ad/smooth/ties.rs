//! Kinks that cancel, as those of `max` and `abs` do in a softplus.
//!
//! The node in which one cancels gets the derivatives of one side of the tie. Any other node keeps
//! those of the kink.
//!
//! ```text
//! max(z, 0) + ln_1p(exp(-|z|))  =>  the same value, and at z = 0 the derivatives of
//!                                   z + ln_1p(exp(-z))
//! ```

use super::copy::replace;
use super::edit::{walk, with_derivatives};
use super::kinks::{OFFSETS, Users, Walk, arbitrary};
use super::squares::{self, Radical};
use super::thresholds::MAX_TIE_ROUNDS;
use crate::graph::loose::{plus, scaled};
use crate::graph::{BufferId, Graph, LoopId, NodeId, Op, Prim, Stmt, Ty};
use crate::trace::{Model, Output};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeMap;

#[derive(Clone)]
pub enum Kink {
    /// Each member compares a multiple of the difference of the pair.
    Tie {
        pair: [NodeId; 2],
        members: IndexMap<NodeId, [NodeId; 2]>,
    },
    Root(Radical),
}

pub fn cancel(model: &mut Model, order: usize) -> bool {
    let has_averaged = order > 1 && average_escapes(model);
    let mut stored = squares::stored_kinks(model, order);
    let mut waiting: Option<Waiting> = None;
    for round in 0..MAX_TIE_ROUNDS {
        let (mends, postponed) = find(model, order, &stored, waiting.as_ref());
        if mends.is_empty() {
            return round > 0 || has_averaged;
        }
        let mut copies: IndexMap<NodeId, NodeId> = IndexMap::new();
        let mut companions: squares::Companions = squares::Companions::default();
        // The nodes among which a kink that had to wait may cancel in the next round.
        let mut successors: IndexMap<NodeId, Vec<NodeId>> = IndexMap::new();
        model.map_nodes(&mut |graph, root| {
            for id in graph.backward_slice(&[root], |id| copies.contains_key(&id)) {
                let value = graph.rebuild(id, |operand| copies[&operand]);
                let first_new = graph.node_count() as u32;
                let derivatives = match mends.get(&id) {
                    Some((Kink::Tie { pair, members }, region)) => {
                        one_side(graph, *pair, members, region, &copies, true)
                    }
                    Some((Kink::Root(radical), region)) => {
                        radical.series(graph, region, value, &copies, &mut companions, order)
                    }
                    None => value,
                };
                copies.insert(id, with_derivatives(graph, value, derivatives));
                if postponed.iter().any(|&(_, waits)| waits == id) {
                    let new = (first_new..graph.node_count() as u32).map(NodeId);
                    successors.insert(id, new.chain([value]).collect());
                }
            }
            copies[&root]
        });
        let squares = companions.add_to(model);
        let next = waiting.insert(squares.into_iter().map(|square| (None, square)).collect());
        for (kink, id) in postponed {
            let kink = copies.get(&kink).copied();
            next.extend(
                successors.get(&id).into_iter().flatten().map(|&successor| (kink, successor)),
            );
        }
        if next.is_empty() {
            break;
        }
        stored.clear();
    }
    true
}

/// Kinks of one tie that leave their loop apart, in memory or in carried values, may meet later,
/// where no walk can follow. Each takes the mean of its two sides, so that their sum has the second
/// derivatives of either side.
fn average_escapes(model: &mut Model) -> bool {
    let roots = roots(model);
    let mut loads = IndexMap::new();
    walk(&model.body, &mut |stmt| {
        if let Stmt::Load { var, buffer, .. } = *stmt {
            loads.insert(var, buffer);
        }
    });
    // By what ties: each node that escapes, with its tie and its region.
    let mut escapes: BTreeMap<Result<BufferId, NodeId>, Vec<Path>> = BTreeMap::new();
    walks(model, 2, &IndexMap::new(), &mut |graph, kink, walk| {
        let Kink::Tie { pair, members } = kink else { return };
        let source = match graph[pair[0]].op {
            Op::Read(buffer) => Ok(buffer),
            _ => loads.get(&pair[0]).copied().ok_or(pair[0]),
        };
        for &root in
            roots.iter().filter(|&&root| walk.is_kinked(root) && graph[root].scope != LoopId::TOP)
        {
            let mut region = walk.region(root);
            // A running sum must stay one.
            while let [.., term, sum] = region[..]
                && matches!(graph[sum].op, Op::Math(Prim::Add | Prim::Sub))
                && graph[sum]
                    .operands()
                    .iter()
                    .all(|&operand| operand == term || !walk.is_kinked(operand))
            {
                region.pop();
            }
            if region.iter().all(|id| !members.contains_key(id) || takes_mean(graph, *id)) {
                escapes.entry(source).or_default().push((kink.clone(), region));
            }
        }
    });
    let graph = &mut model.graph;
    let mut replacements = IndexMap::new();
    for group in escapes.into_values() {
        // Two uses of one `abs` or `max` are two functions of a true kink.
        let first = |region: &[NodeId]| graph[region[0]].op;
        if group.iter().all(|(_, region)| first(region) == first(&group[0].1)) {
            continue;
        }
        for (kink, region) in group {
            if let (Kink::Tie { pair, members }, [_, .., last]) = (&kink, &region[..]) {
                let sides = [true, false].map(|is_above| {
                    one_side(graph, *pair, members, &region, &IndexMap::new(), is_above)
                });
                let sum = plus(graph, sides[0], sides[1]);
                let mean = scaled(graph, 0.5, sum);
                replacements.insert(*last, with_derivatives(graph, *last, mean));
            }
        }
    }
    let has_changed = !replacements.is_empty();
    if has_changed {
        replace(model, replacements);
    }
    has_changed
}

/// Whether the derivative of `id` at its tie is the mean of those on both sides.
fn takes_mean(graph: &Graph, id: NodeId) -> bool {
    matches!(graph[id].op, Op::Math(Prim::Abs | Prim::Max | Prim::Min))
}

/// The nodes that are returned, stored or carried.
fn roots(model: &Model) -> Vec<NodeId> {
    let mut roots: Vec<NodeId> = model
        .outputs
        .iter()
        .filter_map(|output| if let Output::Scalar(id) = *output { Some(id) } else { None })
        .collect();
    walk(&model.body, &mut |stmt| match stmt {
        Stmt::Store { value, .. } => roots.push(*value),
        Stmt::Loop(looped) => {
            roots.extend(looped.carried.iter().flat_map(|carried| [carried.initial, carried.next]))
        }
        _ => {}
    });
    roots
}

/// The readers of the nodes whose derivatives reach an output, and those nodes in order. The
/// readers are left out of a model without kinks, unless that `is_wanted`.
pub fn readers(model: &Model, is_wanted: bool) -> (Users, Vec<NodeId>) {
    let graph = &model.graph;
    let roots = roots(model);
    let mut is_live = vec![false; graph.node_count()];
    let mut users = Users::default();
    let mut nodes = Vec::new();
    roots.iter().for_each(|&root| is_live[root.index()] = graph.is_active(root));
    for id in (0..graph.node_count() as u32).rev().map(NodeId) {
        if is_live[id.index()] {
            nodes.push(id);
            mark_operands(graph, id, &mut is_live);
        }
    }
    nodes.reverse();
    if is_wanted
        || nodes.iter().any(|&id| {
            compared(graph, id).is_some() || Radical::of(graph, id, &IndexMap::new()).is_some()
        })
    {
        nodes.iter().for_each(|&id| {
            graph[id]
                .operands()
                .iter()
                .for_each(|&operand| users.entry(operand).or_default().push(id))
        });
    }
    (users, nodes)
}

/// Marks the operands that have derivatives, or that may switch at a tie.
fn mark_operands(graph: &Graph, id: NodeId, is_live: &mut [bool]) {
    for &operand in graph[id].operands().iter().filter(|_| graph.is_active(id)) {
        is_live[operand.index()] |= graph.is_active(operand)
            || matches!(graph[operand].op, Op::Less | Op::LessEqual | Op::Math(Prim::Signum));
    }
}

/// The two floats whose order switches `id`. `None` stands for zero.
fn compared(graph: &Graph, id: NodeId) -> Option<(NodeId, Option<NodeId>)> {
    let [a, b, _] = graph[id].args;
    match graph[id].op {
        Op::Math(Prim::Abs | Prim::Signum) => Some((a, None)),
        Op::Math(Prim::Copysign) => Some((b, None)),
        Op::Math(Prim::Max | Prim::Min) | Op::Less | Op::LessEqual if graph[a].ty == Ty::Float => {
            Some((a, Some(b)))
        }
        _ => None,
    }
}

/// The pair that `a - b` is a multiple of the difference of, with the one that has derivatives
/// first, and the factors.
pub fn tie_of(
    graph: &Graph,
    [a, b]: [NodeId; 2],
    zero: NodeId,
) -> ([NodeId; 2], Vec<Option<NodeId>>) {
    let is_zero = |id: NodeId| graph.as_float(id) == Some(0.0);
    // `None` stands for a factor of -1.
    let mut pair = if is_zero(a) { [b, a] } else { [a, b] };
    let mut factors = Vec::new();
    factors.extend(is_zero(a).then_some(None));
    while is_zero(pair[1]) {
        let [left, right, _] = graph[pair[0]].args;
        let (inner, factor) = match graph[pair[0]].op {
            Op::Math(Prim::Sub) => {
                pair = [left, right];
                continue;
            }
            Op::Math(Prim::Neg) => (left, None),
            Op::Math(Prim::Mul | Prim::Div) if !graph.is_active(right) => (left, Some(right)),
            Op::Math(Prim::Mul) if !graph.is_active(left) => (right, Some(left)),
            _ => {
                pair[1] = zero;
                break;
            }
        };
        pair[0] = inner;
        factors.push(factor);
    }
    if (graph.is_active(pair[1]), pair[1]) > (graph.is_active(pair[0]), pair[0]) {
        pair.reverse();
        factors.push(None);
    }
    (pair, factors)
}

/// Follows each kink that a derivative of this order could get wrong.
pub fn walks(
    model: &mut Model,
    order: usize,
    stored: &IndexMap<NodeId, Radical>,
    visit: &mut dyn FnMut(&Graph, &Kink, &Walk),
) {
    let zero = model.graph.float(0.0);
    let (users, nodes) = readers(model, !stored.is_empty());
    let graph = &model.graph;
    let mut groups: BTreeMap<[NodeId; 2], IndexMap<NodeId, [NodeId; 2]>> = BTreeMap::new();
    for &id in &nodes {
        if let Some((a, b)) = compared(graph, id) {
            let sides = [a, b.unwrap_or(zero)];
            groups.entry(tie_of(graph, sides, zero).0).or_default().insert(id, sides);
        }
    }
    for (pair, members) in groups.into_iter().filter(|group| graph.is_active(group.0[0])) {
        // The mean of the derivatives on both sides is right for a first derivative, unless some
        // node has taken a side.
        let takes_mean = |id: &NodeId| takes_mean(graph, *id);
        let has_kink =
            members.keys().any(|id| takes_mean(id) || graph[*id].op == Op::Math(Prim::Copysign));
        if has_kink && (order > 1 || !members.keys().all(takes_mean)) {
            let level = graph.as_float(pair[1]).unwrap_or(arbitrary(pair[1]));
            let given = [(pair[0], OFFSETS.map(|offset| level + offset)), (pair[1], [level; 4])];
            visit(
                graph,
                &Kink::Tie { pair, members: members.clone() },
                &Walk::new(graph, &users, &members, &given),
            );
        }
    }
    let none = IndexMap::new();
    let sums = squares::carried(&model.body);
    for &id in &nodes {
        if let Some(radical) = Radical::of(graph, id, &sums)
            .or(stored.get(&id).copied())
            .filter(|radical| order > 1 || !radical.is_flat())
        {
            let given = [(id, [OFFSETS[0], -OFFSETS[0], 0.0, OFFSETS[0]])];
            visit(graph, &Kink::Root(radical), &Walk::new(graph, &users, &none, &given));
        }
    }
}

/// A kink, and the nodes that lead from it to some other.
type Path = (Kink, Vec<NodeId>);

/// By each node in which a kink cancels.
type Mends = IndexMap<NodeId, Path>;

/// What a later round may mend: the first node of a kink, or `None` for any, and a node in which it
/// cancels.
type Waiting = IndexSet<(Option<NodeId>, NodeId)>;

/// The mends of one round, and those that must wait for the next.
fn find(
    model: &mut Model,
    order: usize,
    stored: &IndexMap<NodeId, Radical>,
    only: Option<&Waiting>,
) -> (Mends, Vec<(NodeId, NodeId)>) {
    let mut postponed = Vec::new();
    let mut mends: IndexMap<NodeId, _> = IndexMap::new();
    let mut passed: IndexSet<NodeId> = IndexSet::new();
    walks(model, order, stored, &mut |graph, kink, walk| {
        for &id in &walk.smooth {
            let region = walk.region(id);
            if only.is_some_and(|only| {
                !only.contains(&(None, id)) && !only.contains(&(Some(region[0]), id))
            }) {
                continue;
            }
            // A node that one kink passes through must not be mended for another in the same round.
            let is_free = !passed.contains(&id) && region.iter().all(|id| !mends.contains_key(id));
            if matches!(kink, Kink::Root(radical) if !radical.has_series(graph, &region)) {
                continue;
            }
            if !is_free {
                postponed.push((region[0], id));
            } else {
                passed.extend(&region);
                mends.insert(id, (kink.clone(), region));
            }
        }
    });
    (mends, postponed)
}

/// The last of `region`, by the formula from one side of the tie of `pair`. `copies` has the nodes
/// as they now are.
fn one_side(
    graph: &mut Graph,
    pair: [NodeId; 2],
    members: &IndexMap<NodeId, [NodeId; 2]>,
    region: &[NodeId],
    copies: &IndexMap<NodeId, NodeId>,
    is_above: bool,
) -> NodeId {
    let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|value| graph.float(value));
    let now = |id: NodeId| copies.get(&id).copied().unwrap_or(id);
    let is_tie = graph.compare(Op::Equal, now(pair[0]), now(pair[1]));
    let mut sided: IndexMap<NodeId, NodeId> = IndexMap::new();
    for &id in region {
        let plain =
            graph.rebuild(id, |operand| sided.get(&operand).copied().unwrap_or(now(operand)));
        let Some(&sides) = members.get(&id) else {
            sided.insert(id, plain);
            continue;
        };
        let mut is_greater = graph.bool(is_above);
        for factor in tie_of(graph, sides, zero).1 {
            let flips = graph.compare(Op::Less, factor.map_or(minus_one, now), zero);
            let opposite = graph.not(is_greater);
            is_greater = graph.select(flips, opposite, is_greater);
        }
        let [a, b] = [0, 1].map(|slot| {
            graph[id]
                .operands()
                .get(slot)
                .map_or(zero, |operand| sided.get(operand).copied().unwrap_or(now(*operand)))
        });
        let mut arms = match graph[id].op {
            Op::Math(Prim::Abs | Prim::Copysign) => [a, graph.neg(a)],
            Op::Math(Prim::Max) => [a, b],
            Op::Math(Prim::Min) => [b, a],
            Op::Math(_) => [one, minus_one],
            _ => [false, true].map(|value| graph.bool(value)),
        };
        if graph[id].op == Op::Math(Prim::Copysign) && !graph.is_active(a) {
            arms = [one, minus_one].map(|sign| graph.math(Prim::Copysign, &[a, sign]));
        }
        let at_tie = graph.select(is_greater, arms[0], arms[1]);
        let chosen = graph.select(is_tie, at_tie, plain);
        let keeps_value = matches!(graph[id].op, Op::Math(Prim::Abs | Prim::Max | Prim::Min));
        sided.insert(id, if keeps_value { with_derivatives(graph, plain, chosen) } else { chosen });
    }
    sided[&region[region.len() - 1]]
}
