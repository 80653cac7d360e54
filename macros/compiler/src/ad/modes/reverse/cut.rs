//! The fewest values from which all that a reverse sweep uses can be computed: a minimum cut, found
//! by augmenting paths.

use crate::graph::{Graph, NodeId, Ty};
use indexmap::IndexSet;

/// Each node is an entry and an exit, with an edge between them that one path may take.
#[derive(Default)]
struct Network {
    /// By vertex: its edges. Edge `e ^ 1` is the reverse of edge `e`.
    leaving: Vec<Vec<usize>>,
    /// The target of each edge, and how many more paths may take it.
    edges: Vec<(usize, usize)>,
}

const UNLIMITED: usize = usize::MAX / 2;

/// The fewest of `nodes` that lie on every path from those that are `used` to those without
/// operands. Of such sets it is the nearest to the uses, and it has no flags.
pub fn fewest(graph: &Graph, nodes: &IndexSet<NodeId>, used: &[NodeId]) -> Vec<NodeId> {
    let uses = 2 * nodes.len();
    let leaves = uses + 1;
    let mut network = Network { leaving: vec![Vec::new(); leaves + 1], ..Network::default() };
    for (at, &id) in nodes.iter().enumerate() {
        network.join(2 * at, 2 * at + 1, if graph[id].ty == Ty::Bool { UNLIMITED } else { 1 });
        for operand in graph[id].operands().iter().filter_map(|id| nodes.get_index_of(id)) {
            network.join(2 * at + 1, 2 * operand, UNLIMITED);
        }
        if graph[id].operands().is_empty() {
            network.join(2 * at + 1, leaves, UNLIMITED);
        }
    }
    let used: IndexSet<usize> = used.iter().filter_map(|id| nodes.get_index_of(id)).collect();
    used.into_iter().for_each(|at| network.join(uses, 2 * at, UNLIMITED));
    loop {
        let arrivals = network.search(uses, leaves);
        if arrivals[leaves].is_none() {
            let is_cut = |at: &usize| arrivals[2 * at].is_some() && arrivals[2 * at + 1].is_none();
            return (0..nodes.len()).filter(is_cut).map(|at| nodes[at]).collect();
        }
        let mut vertex = leaves;
        while let Some(edge) = arrivals[vertex] {
            network.edges[edge].1 -= 1;
            network.edges[edge ^ 1].1 += 1;
            vertex = network.edges[edge ^ 1].0;
        }
    }
}

impl Network {
    fn join(&mut self, from: usize, to: usize, capacity: usize) {
        self.leaving[from].push(self.edges.len());
        self.leaving[to].push(self.edges.len() + 1);
        self.edges.extend([(to, capacity), (from, 0)]);
    }

    /// By vertex: the edge by which a search from `start` has come there, before it found `goal`.
    fn search(&self, start: usize, goal: usize) -> Vec<Option<usize>> {
        let mut arrivals: Vec<Option<usize>> = vec![None; self.leaving.len()];
        let mut pending = vec![start];
        while let (Some(vertex), None) = (pending.pop(), arrivals[goal]) {
            for &edge in &self.leaving[vertex] {
                let (to, capacity) = self.edges[edge];
                if capacity > 0 && to != start && arrivals[to].is_none() {
                    arrivals[to] = Some(edge);
                    pending.push(to);
                }
            }
        }
        arrivals
    }
}
