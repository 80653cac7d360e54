//! Finds the long sums of like terms.

use super::shapes::Shapes;
use super::terms::{Sum, Term};
use crate::graph::{Graph, Node, NodeId, Op, Prim};
use crate::roll::classes::Classes;
use crate::roll::thresholds::{SUM_LENGTH_PER_COPY, Thresholds};
use crate::roll::usage::Usage;

/// With `exact`, adding a sum's terms one after the other gives every bit of its total.
pub fn find(
    graph: &Graph,
    usage: &Usage,
    shapes: &Shapes,
    exact: bool,
    thresholds: Thresholds,
) -> Vec<Sum> {
    let mut chains =
        Chains { graph, uses: &usage.uses, exact, lengths: vec![0; graph.node_count()] };
    let mut long: Vec<NodeId> = Vec::new();
    for &id in &usage.live {
        if let Op::Math(Prim::Add | Prim::Sub | Prim::LooseAdd | Prim::LooseSub) = graph[id].op {
            let [left, right] = chains.absorbed_lengths(id);
            let length = left.max(1) + right.max(1);
            chains.lengths[id.index()] = length;
            if length as usize >= thresholds.iterations {
                long.push(id);
            }
        }
    }
    let mut by_shape: Classes<Sum> = Classes::new();
    let mut is_partial = vec![false; graph.node_count()];
    for &total in long.iter().rev() {
        if !is_partial[total.index()] {
            let mut sum = chains.take_apart(total, &mut is_partial);
            put_odd_term_first(&mut sum.terms, shapes, thresholds);
            by_shape.add(shapes[total].hash, sum);
        }
    }
    let stand_alone = |copies: &Vec<Sum>| {
        copies.len() < thresholds.iterations
            || copies[0].terms.len() >= SUM_LENGTH_PER_COPY * copies.len()
    };
    by_shape
        .with_at_least(1)
        .into_iter()
        .filter(stand_alone)
        .flatten()
        .filter(|sum| repeats(sum, shapes, thresholds))
        .collect()
}

/// The first two terms commute, and in `term + start` the start would come between like terms.
fn put_odd_term_first(terms: &mut [Term], shapes: &Shapes, thresholds: Thresholds) {
    let recurs = |term: Term| {
        let mut like =
            terms.iter().filter(|other| shapes[other.value].hash == shapes[term.value].hash);
        like.nth(thresholds.iterations - 1).is_some()
    };
    if !terms[1].is_subtracted && recurs(terms[0]) && !recurs(terms[1]) {
        terms.swap(0, 1);
    }
}

fn repeats(sum: &Sum, shapes: &Shapes, thresholds: Thresholds) -> bool {
    let mut costs: Classes<usize> = Classes::new();
    for term in &sum.terms {
        costs.add(shapes[term.value].hash, shapes[term.value].cost as usize + 1);
    }
    costs.with_at_least(thresholds.iterations).iter().flatten().sum::<usize>() > thresholds.saving
}

struct Chains<'a> {
    graph: &'a Graph,
    uses: &'a [u32],
    exact: bool,
    /// By node: how many terms it adds up, or 0 if it is no sum.
    lengths: Vec<u32>,
}

impl Chains<'_> {
    /// For each operand of the sum `id`, its length if it is a partial sum, and 0 if it is a term.
    fn absorbed_lengths(&self, id: NodeId) -> [u32; 2] {
        let node = &self.graph[id];
        let length = |operand: NodeId| {
            let is_other_kind = self.exact && is_loose(&self.graph[operand]) != is_loose(node);
            if self.uses[operand.index()] > 1 || is_other_kind {
                0
            } else {
                self.lengths[operand.index()]
            }
        };
        let left = length(node.args[0]);
        let right = length(node.args[1]);
        match self.exact {
            false => [left, right],
            true if right > left && !subtracts(node) => [0, right],
            true => [left, 0],
        }
    }

    fn take_apart(&self, total: NodeId, is_partial: &mut [bool]) -> Sum {
        let mut terms: Vec<Term> = Vec::new();
        let mut pending = vec![(Term { value: total, is_subtracted: false }, true)];
        while let Some((term, is_sum)) = pending.pop() {
            if !is_sum {
                terms.push(term);
                continue;
            }
            is_partial[term.value.index()] = true;
            let node = &self.graph[term.value];
            let [left, right] = self.absorbed_lengths(term.value);
            let first = (Term { value: node.args[0], ..term }, left > 0);
            let second = (
                Term { value: node.args[1], is_subtracted: term.is_subtracted != subtracts(node) },
                right > 0,
            );
            // In `term + sum`, the term is the later one.
            pending.extend_from_slice(&if right > left {
                [first, second]
            } else {
                [second, first]
            });
        }
        Sum { total, terms, is_loose: is_loose(&self.graph[total]) }
    }
}

fn subtracts(node: &Node) -> bool {
    matches!(node.op, Op::Math(Prim::Sub | Prim::LooseSub))
}

fn is_loose(node: &Node) -> bool {
    matches!(node.op, Op::Math(Prim::LooseAdd | Prim::LooseSub))
}
