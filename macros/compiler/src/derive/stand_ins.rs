//! Variables that stand for intermediate results while an expression is differentiated twice by them.
//!
//! A first partial that is built on the results themselves may be folded with what they are made of, or turn out to be
//! one of them. It keeps its value, but no longer shows how it depends on each.

use crate::graph::{Dependence, FastMap, Graph, NodeId, Op, Ty};
use crate::lean::CollectVec;

pub struct StandIns {
    /// Each result with its variable. The variables are adjacent nodes.
    pairs: Vec<(NodeId, NodeId)>,
}

impl StandIns {
    /// Inputs and variables are opaque already, and stand for themselves.
    pub fn new(graph: &mut Graph, leaves: &[NodeId]) -> Self {
        let mut pairs: Vec<(NodeId, NodeId)> = Vec::new();
        for &leaf in leaves {
            if !matches!(graph[leaf].op, Op::Read(_) | Op::Var) {
                pairs.push((leaf, graph.var(Ty::Float, graph[leaf].scope, Dependence::Active)));
            }
        }
        Self { pairs }
    }

    /// `root`, an expression in the sorted `leaves`, in terms of the variables.
    pub fn put_in(&self, graph: &mut Graph, root: NodeId, leaves: &[NodeId]) -> NodeId {
        if self.pairs.is_empty() {
            return root;
        }
        let inside: Vec<NodeId> = graph.cone(&[root], |id| !graph.is_active(id) || leaves.binary_search(&id).is_ok());
        copied(graph, &inside, self.pairs.iter().copied().collect(), &[root])[0]
    }

    /// `nodes` in terms of the results again.
    pub fn take_out(&self, graph: &mut Graph, nodes: &[NodeId]) -> Vec<NodeId> {
        let Some(&(_, last)) = self.pairs.last() else { return nodes.to_vec() };
        let newer: Vec<NodeId> = graph.cone(nodes, |id| id <= last);
        copied(graph, &newer, self.pairs.iter().map(|&(result, var)| (var, result)).collect(), nodes)
    }

    /// What `id` stands for, or itself.
    pub fn original(&self, id: NodeId) -> NodeId {
        self.pairs.binary_search_by_key(&id, |pair| pair.1).map_or(id, |rank| self.pairs[rank].0)
    }
}

/// What `roots` become when `nodes` are rebuilt in order on `copies`.
fn copied(graph: &mut Graph, nodes: &[NodeId], mut copies: FastMap<NodeId, NodeId>, roots: &[NodeId]) -> Vec<NodeId> {
    for &id in nodes {
        let copy: NodeId = graph.rebuild(id, |operand| copies.get(&operand).copied().unwrap_or(operand));
        copies.insert(id, copy);
    }
    roots.iter().map(|root| copies.get(root).copied().unwrap_or(*root)).collect_vec()
}
