//! Variables that stand for the leaves of an expression while it is differentiated twice by them.
//!
//! A first partial that is built on the leaves themselves may be folded with what they are made of,
//! or turn out to be one of them. It keeps its value, but no longer shows how it depends on each.
//! Inputs need a variable too: the partial of `cos(x)` holds `sin(x)`, which may be another leaf.

use crate::graph::{Dependence, Graph, NodeId, Ty};
use indexmap::IndexMap;

pub struct StandIns<'a> {
    /// In increasing order.
    leaves: &'a [NodeId],
    /// One for each leaf, as adjacent nodes.
    pub vars: Vec<NodeId>,
}

impl<'a> StandIns<'a> {
    pub fn new(graph: &mut Graph, leaves: &'a [NodeId]) -> Self {
        let vars: Vec<NodeId> = leaves
            .iter()
            .map(|&leaf| graph.var(Ty::Float, graph[leaf].scope, Dependence::Active))
            .collect();
        Self { leaves, vars }
    }

    /// `root`, an expression in the leaves, in terms of the variables.
    pub fn put_in(&self, graph: &mut Graph, root: NodeId) -> NodeId {
        let inside = graph.backward_slice(&[root], |id| {
            !graph.is_active(id) || self.leaves.binary_search(&id).is_ok()
        });
        copied(graph, &inside, [self.leaves, &self.vars], &[root])[0]
    }

    /// `nodes` in terms of the leaves again.
    pub fn take_out(&self, graph: &mut Graph, nodes: &[NodeId]) -> Vec<NodeId> {
        let Some(&last) = self.vars.last() else { return nodes.to_vec() };
        let newer = graph.backward_slice(nodes, |id| id <= last);
        copied(graph, &newer, [&self.vars, self.leaves], nodes)
    }
}

/// What `roots` become when `nodes` are rebuilt in order, with `new` in place of `old`.
fn copied(
    graph: &mut Graph,
    nodes: &[NodeId],
    [old, new]: [&[NodeId]; 2],
    roots: &[NodeId],
) -> Vec<NodeId> {
    let mut copies: IndexMap<NodeId, NodeId> =
        old.iter().copied().zip(new.iter().copied()).collect();
    for &id in nodes {
        let copy = graph.rebuild(id, |operand| copies.get(&operand).copied().unwrap_or(operand));
        copies.insert(id, copy);
    }
    roots.iter().map(|root| copies.get(root).copied().unwrap_or(*root)).collect()
}
