//! Groups the roots that share temporaries into iterations.
//!
//! A node belongs to the first root that reaches it, and any other root that reaches it is *linked*
//! to that owner. Links fall into classes by the paths from both roots to the node. A class that
//! joins many small sets is a temporary of an iteration. One that joins a few large sets is an
//! invariant or runs across iterations.

use super::search::{Model, Root};
use crate::graph::{Graph, NodeId, mix};
use crate::roll::classes::Classes;
use crate::roll::thresholds::MAX_JOINED;
use crate::roll::usage::is_leaf;

pub const NO_ROOT: u32 = u32::MAX;

pub struct Groups {
    /// The roots whose shape is frequent enough for a loop, in order.
    pub candidates: Vec<usize>,
    /// By root: the first root of its group.
    pub leader: Vec<usize>,
    /// By node: the candidate that it belongs to, or `NO_ROOT`.
    pub owner: Vec<u32>,
    /// By node: whether a root that is no candidate needs it, so that it is computed outside the
    /// loops anyway.
    pub is_straight: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Link {
    owner: usize,
    user: usize,
    cost: u32,
}

/// `None` if there are no candidates.
pub fn find(graph: &Graph, model: &Model) -> Option<Groups> {
    let mut by_shape: Classes<usize> = Classes::new();
    model.roots.iter().enumerate().for_each(|(at, root)| by_shape.add(root.shape, at));
    let mut is_candidate = vec![false; model.roots.len()];
    by_shape
        .with_at_least(model.thresholds.iterations)
        .iter()
        .flatten()
        .for_each(|&at| is_candidate[at] = true);
    let (candidates, others): (Vec<usize>, Vec<usize>) =
        (0..model.roots.len()).partition(|&at| is_candidate[at]);
    if candidates.is_empty() {
        return None;
    }
    let mut owner = vec![NO_ROOT; graph.node_count()];
    let mut classes = link(graph, model, &candidates, &mut owner);
    classes.sort_by_cached_key(|class| std::cmp::Reverse(class[0].cost));
    let mut sets = Sets::new(model.roots.len());
    let mut trial = Sets::new(model.roots.len());
    for class in &classes {
        join_if_local(class, &mut sets, &mut trial, model.thresholds.iterations);
    }
    let leader: Vec<usize> = (0..model.roots.len()).map(|root| sets.find(root)).collect();
    Some(Groups { candidates, leader, owner, is_straight: needed_by(graph, model, &others) })
}

/// Fills in `owner`, and returns the frequent classes of links.
fn link(graph: &Graph, model: &Model, candidates: &[usize], owner: &mut [u32]) -> Vec<Vec<Link>> {
    let mut classes: Classes<Link> = Classes::new();
    let mut paths: Vec<u64> = vec![0; graph.node_count()];
    let mut pending: Vec<(NodeId, u64)> = Vec::new();
    for &user in candidates {
        let root = &model.roots[user];
        pending.push((root.value, root.shape));
        while let Some((id, path)) = pending.pop() {
            let first = owner[id.index()];
            if first == user as u32 || is_leaf(graph, id) || model.shapes.is_given(id, root.level) {
                continue;
            }
            if first == NO_ROOT {
                (owner[id.index()], paths[id.index()]) = (user as u32, path);
                let operands = model.shapes.aligned_operands(&graph[id]);
                let mut slot = graph[id].operands().len();
                while slot > 0 {
                    slot -= 1;
                    pending.push((operands[slot], mix(path, slot as u64)));
                }
            } else if model.roots[first as usize].level == root.level {
                let link = Link { owner: first as usize, user, cost: model.shapes[id].cost };
                classes.add(mix(paths[id.index()], path), link);
            }
        }
    }
    classes.with_at_least(model.thresholds.iterations)
}

/// Tries `class` on `trial`, which it leaves as it was, and applies it to `sets` if it forms enough
/// small groups.
fn join_if_local(class: &[Link], sets: &mut Sets, trial: &mut Sets, min_groups: usize) {
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for link in class {
        let a = sets.find(link.owner);
        let b = sets.find(link.user);
        if a != b {
            trial.join(a, b);
            pairs.push((a, b));
        }
    }
    let mut local: Vec<(usize, usize)> = Vec::new();
    let mut leaders: Vec<usize> = Vec::new();
    for &(a, b) in &pairs {
        let leader = trial.find(a);
        if trial.sizes[leader] <= MAX_JOINED {
            local.push((a, b));
            leaders.push(leader);
        }
    }
    for &(a, b) in &pairs {
        trial.isolate(a);
        trial.isolate(b);
    }
    leaders.sort();
    leaders.dedup();
    if leaders.len() >= min_groups {
        local.into_iter().for_each(|(a, b)| sets.join(a, b));
    }
}

fn needed_by(graph: &Graph, model: &Model, roots: &[usize]) -> Vec<bool> {
    let mut is_needed = vec![false; graph.node_count()];
    let mut pending: Vec<NodeId> = Vec::new();
    for &root in roots {
        let Root { value, level, .. } = model.roots[root];
        pending.push(value);
        while let Some(id) = pending.pop() {
            if !is_needed[id.index()] && !model.shapes.is_given(id, level) {
                is_needed[id.index()] = true;
                pending.extend_from_slice(graph[id].operands());
            }
        }
    }
    is_needed
}

/// Union-find, in which a set is named by its least member.
struct Sets {
    parents: Vec<usize>,
    sizes: Vec<usize>,
}

impl Sets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect(), sizes: vec![1; count] }
    }

    fn find(&mut self, mut member: usize) -> usize {
        let parents = &mut self.parents;
        while parents[member] != member {
            parents[member] = parents[parents[member]];
            member = parents[member];
        }
        member
    }

    fn join(&mut self, a: usize, b: usize) {
        let a = self.find(a);
        let b = self.find(b);
        if a != b {
            let (kept, gone) = if a < b { (a, b) } else { (b, a) };
            self.parents[gone] = kept;
            self.sizes[kept] += self.sizes[gone];
        }
    }

    /// Valid once it is done to every member of the set.
    fn isolate(&mut self, member: usize) {
        (self.parents[member], self.sizes[member]) = (member, 1);
    }
}
