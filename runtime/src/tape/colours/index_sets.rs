//! Which inputs reach chosen nodes of an acyclic graph.
//!
//! A set for every node is quadratic on a long sum, and a search from every row is quadratic on a
//! long chain that the rows share. So a node's set is stored only when searching past it has come
//! to cost about as much as copying it: always for small sets, and at geometrically growing
//! distances along a sum.

use crate::heap::{Vec, vec};
use crate::lists::Lists;
use crate::sparse::Pattern;

/// How many elements of a set can be copied for the price of following one edge.
const COPIES_PER_EDGE: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    None,
    Once,
    Often,
    Row,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// Where its set is stored, if it is.
    start: usize,
    /// The size of that set, or else a lower bound for it.
    size: u32,
    /// 0 if its set is stored, else an estimate of the edges between it and stored sets.
    debt: u32,
    /// The part of the debt that lies before any node with several readers.
    own_debt: u32,
}

impl Node {
    fn stored(start: usize, size: usize) -> Self {
        Self { start, size: size as u32, debt: 0, own_debt: 0 }
    }
}

struct Sets<'a> {
    sources: &'a Lists<u32>,
    nodes: Vec<Node>,
    elements: Vec<u32>,
    /// For each node, the latest node whose search met it.
    met_by: Vec<u32>,
    pending: Vec<u32>,
}

/// A pattern with a row for each node in `rows`. Nodes `1..=inputs` are the inputs, and `sources`
/// lists the earlier nodes that each other node reads.
pub fn inputs_reaching(inputs: usize, sources: &Lists<u32>, rows: &[u32]) -> Pattern {
    let mut sets = Sets::propagate(inputs, sources, rows);
    let mut pattern = Pattern { ncols: inputs, ..Pattern::empty() };
    pattern
        .col_indices
        .reserve_exact(rows.iter().map(|&row| sets.nodes[row as usize].size as usize).sum());
    for &row in rows {
        let Node { start, size, .. } = sets.nodes[row as usize];
        let set = &mut sets.elements[start..][..size as usize];
        set.sort_unstable();
        pattern.col_indices.extend(set.iter().map(|&input| input as usize - 1));
        pattern.end_row();
    }
    pattern
}

fn demands(sources: &Lists<u32>, rows: &[u32]) -> Vec<Demand> {
    let mut demands = vec![Demand::None; sources.len()];
    rows.iter().for_each(|&row| demands[row as usize] = Demand::Row);
    for id in (0..sources.len()).rev() {
        if demands[id] == Demand::None {
            continue;
        }
        for &source in &sources[id] {
            let demand = &mut demands[source as usize];
            *demand = match *demand {
                Demand::None => Demand::Once,
                Demand::Once | Demand::Often => Demand::Often,
                Demand::Row => Demand::Row,
            };
        }
    }
    demands
}

impl<'a> Sets<'a> {
    /// Stores the set of every row, and those on the way that pay.
    fn propagate(inputs: usize, sources: &'a Lists<u32>, rows: &[u32]) -> Self {
        let mut nodes = vec![Node::default(); sources.len()];
        (1..=inputs).for_each(|input| nodes[input] = Node::stored(input, 1));
        let elements = (0..=inputs as u32).collect();
        let mut sets =
            Self { sources, nodes, elements, met_by: vec![0; sources.len()], pending: Vec::new() };
        let demands = demands(sources, rows);
        for id in (inputs + 1..sources.len()).filter(|&id| demands[id] != Demand::None) {
            let node = sets.estimate(id, &demands);
            let pays = demands[id] == Demand::Often
                && node.debt.saturating_mul(COPIES_PER_EDGE) >= node.size;
            sets.nodes[id] =
                if pays || demands[id] == Demand::Row { sets.store(id as u32) } else { node };
        }
        sets
    }

    /// Debts behind nodes with several readers may overlap. Their sum could grow exponentially, so
    /// the largest counts.
    fn estimate(&self, id: usize, demands: &[Demand]) -> Node {
        let mut size = 0;
        let mut own_debt = 0_u32;
        let mut shared_debt = 0;
        for &source in &self.sources[id] {
            let node = self.nodes[source as usize];
            let inherited =
                if demands[source as usize] == Demand::Once { node.own_debt } else { 0 };
            size = size.max(node.size);
            own_debt = own_debt.saturating_add(inherited).saturating_add(1);
            shared_debt = shared_debt.max(node.debt - inherited);
        }
        Node { start: 0, size, debt: own_debt.saturating_add(shared_debt), own_debt }
    }

    /// Searches back from a node as far as the stored sets, and stores their union.
    fn store(&mut self, id: u32) -> Node {
        let start = self.elements.len();
        let mut meet = |node: u32| core::mem::replace(&mut self.met_by[node as usize], id) != id;
        self.pending.push(id);
        while let Some(reader) = self.pending.pop() {
            for &source in &self.sources[reader as usize] {
                let node = self.nodes[source as usize];
                if node.debt > 0 {
                    self.pending.extend(meet(source).then_some(source));
                } else if node.size == 1 || meet(source) {
                    // An input's only element is itself, so it must not be marked before it is
                    // copied.
                    for place in node.start..node.start + node.size as usize {
                        let input = self.elements[place];
                        self.elements.extend(meet(input).then_some(input));
                    }
                }
            }
        }
        Node::stored(start, self.elements.len() - start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_of_diamonds_stores_a_linear_number_of_elements() {
        const INPUTS: usize = 4000;
        let last = 3 * INPUTS;
        let sources = Lists::group(last + 1, |sink| {
            for input in 1..=INPUTS {
                let longer = INPUTS + 2 * input - 1;
                let chosen = INPUTS + 2 * input;
                let edges =
                    [(longer, longer - 1), (longer, input), (chosen, longer - 1), (chosen, longer)];
                edges.into_iter().for_each(|(reader, source)| sink.put(reader, source as u32));
            }
        });
        let sets = Sets::propagate(INPUTS, &sources, &[last as u32]);
        assert_eq!(sets.nodes[last].size as usize, INPUTS);
        assert!(sets.elements.len() < 12 * INPUTS, "{} elements", sets.elements.len());
    }
}
