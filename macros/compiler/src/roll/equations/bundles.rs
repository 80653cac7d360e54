//! Lays the iterations' expressions over each other, to get the body of their loop.

use super::rows::Rows;
use super::search::Model;
use super::shapes::Cut;
use crate::graph::{Graph, NodeId, Op, mix};
use crate::roll::builder::are_same;
use crate::roll::usage::likeness;
use indexmap::IndexSet;

pub struct Body {
    /// Operands first.
    pub bundles: Vec<Bundle>,
    /// By column: the bundle of its values.
    pub results: Vec<usize>,
}

/// One node of the body, and the node that it stands for in each iteration.
pub struct Bundle {
    pub members: Vec<NodeId>,
    pub kind: Kind,
}

pub enum Kind {
    Invariant,
    Constants,
    /// Elements of this staging array.
    Staged(usize),
    /// The members' common operation, on these bundles.
    Operation(Vec<usize>),
    /// Members with nothing in common, which are computed before the loop.
    Gathered,
}

enum Task {
    Expand(Vec<NodeId>),
    /// The operands of these members are the last of the finished bundles.
    Combine(Vec<NodeId>, usize),
}

/// `None` if the body would have more than `max_bundles`.
pub fn expand(graph: &Graph, model: &Model, rows: &Rows, max_bundles: usize) -> Option<Body> {
    let level = rows.level(model);
    let values = |column: &Vec<usize>| {
        Task::Expand(column.iter().map(|&root| model.roots[root].value).collect())
    };
    let mut tasks: Vec<Task> = rows.columns.iter().rev().map(values).collect();
    let mut body = Body { bundles: Vec::new(), results: Vec::new() };
    let mut hashes: IndexSet<u64> = IndexSet::new();
    // By the number of a hash of members: the last bundle that had it.
    let mut known: Vec<Option<usize>> = Vec::new();
    while let Some(task) = tasks.pop() {
        let (members, kind, number) = match task {
            Task::Combine(members, number) => {
                let first = body.results.len() - graph[members[0]].operands().len();
                (members, Kind::Operation(body.results.split_off(first)), number)
            }
            Task::Expand(members) => {
                let number = hashes.insert_full(hash(&members)).0;
                known.resize(known.len().max(number + 1), None);
                if let Some(bundle) = known[number]
                    .filter(|&bundle| are_equal(&body.bundles[bundle].members, &members))
                {
                    body.results.push(bundle);
                    continue;
                }
                let Some(kind) = leaf_kind(graph, model, &members, level) else {
                    let operands = operands(graph, model, &members);
                    tasks.push(Task::Combine(members, number));
                    tasks.extend(operands.into_iter().rev().map(Task::Expand));
                    continue;
                };
                (members, kind, number)
            }
        };
        (body.bundles.len() < max_bundles).then_some(())?;
        known[number] = Some(body.bundles.len());
        body.results.push(body.bundles.len());
        body.bundles.push(Bundle { members, kind });
    }
    Some(body)
}

/// `None` if the members are one operation.
fn leaf_kind(graph: &Graph, model: &Model, members: &[NodeId], level: u32) -> Option<Kind> {
    let first = &graph[members[0]];
    if are_same(members) {
        return Some(Kind::Invariant);
    }
    if let Cut::Staged { array, .. } = model.shapes[members[0]].cut
        && model.shapes.is_given(members[0], level)
    {
        let is_element = |&id: &NodeId| {
            matches!(model.shapes[id].cut, Cut::Staged { array: own,
            .. } if own == array)
        };
        return Some(if members.iter().all(is_element) {
            Kind::Staged(array as usize)
        } else {
            Kind::Gathered
        });
    }
    let wanted = likeness(graph, first);
    let mut unchecked = members;
    while let [member, rest @ ..] = unchecked {
        if likeness(graph, &graph[*member]) != wanted || model.shapes.is_given(*member, level) {
            return Some(Kind::Gathered);
        }
        unchecked = rest;
    }
    match first.op {
        Op::Float(_) | Op::Int(_) => Some(Kind::Constants),
        Op::Bool(_) | Op::Var => Some(Kind::Gathered),
        _ => None,
    }
}

/// The members of each operand, in the order in which the first member has them.
fn operands(graph: &Graph, model: &Model, members: &[NodeId]) -> Vec<Vec<NodeId>> {
    let first = &graph[members[0]];
    let mut operands = [members.to_vec(), members.to_vec(), members.to_vec()];
    let [a, b, c] = operands.each_mut().map(Vec::as_mut_slice);
    let mut at: usize = 0;
    while at < members.len() {
        [a[at], b[at], c[at]] = model.shapes.aligned_operands(&graph[members[at]]);
        at += 1;
    }
    if operands[0][0] != first.args[0] {
        operands.swap(0, 1);
    }
    operands.into_iter().take(first.operands().len()).collect()
}

fn hash(mut members: &[NodeId]) -> u64 {
    let mut state: u64 = 0;
    while let [first, rest @ ..] = members {
        (state, members) = (mix(state, first.0 as u64), rest);
    }
    state
}

fn are_equal(a: &[NodeId], b: &[NodeId]) -> bool {
    let mut at: usize = 0;
    while at < a.len() && a[at].0 == b[at].0 {
        at += 1;
    }
    at == a.len()
}
