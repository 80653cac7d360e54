//! Moves the constant factors of a derivative's own arithmetic into values that do not change in
//! the loop.
//!
//! The chain rule leaves many such factors. Only constants change places, so no product gets far
//! from the size that it had.
//!
//! ```text
//! for i { g[i] = a * (2 * r[i]) * (2 * x[i]) }  =>  b = 4 * a
//!                                                   for i { g[i] = b * r[i] * x[i] }
//! ```

use super::queries::{is_flat, moving_nodes};
use crate::graph::{Graph, Loop, LoopId, Node, NodeId, Op, Prim};
use crate::vectorise::ownership::own_products;
use crate::vectorise::thresholds::{MAX_BODY_NODES, MAX_FACTOR_DEPTH, MODERATE_FACTORS};
use indexmap::IndexMap;

/// Keeps the rewritten loop only if it is shorter.
pub fn gather(graph: &mut Graph, looped: &mut Loop) {
    if looped.stop.is_some() || !looped.body.iter().all(is_flat) {
        return;
    }
    let nodes = moving_nodes(graph, looped);
    if nodes.len() > MAX_BODY_NODES {
        return;
    }
    let own = own_products(graph, looped, &nodes);
    if own.is_empty() {
        return;
    }
    let mut uses: IndexMap<NodeId, u32> = IndexMap::new();
    own.iter()
        .flat_map(|&id| graph[id].operands())
        .for_each(|&operand| *uses.entry(operand).or_default() += 1);
    let mut gatherer =
        Gatherer { graph, scope: looped.id, terms: IndexMap::new(), uses: IndexMap::new() };
    for &id in &nodes {
        let term = gatherer.rewritten(id, own.contains(&id));
        gatherer.terms.insert(id, term);
        *gatherer.uses.entry(term.core).or_default() += uses.get(&id).copied().unwrap_or(0);
    }
    let mut shorter = looped.clone();
    shorter.body.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |id| gatherer.value(id)));
    shorter.carried.iter_mut().for_each(|carried| carried.next = gatherer.value(carried.next));
    if moving_nodes(graph, &shorter).len() < nodes.len() {
        *looped = shorter;
    }
}

/// `factor * core`
#[derive(Clone, Copy)]
struct Term {
    factor: f64,
    core: NodeId,
}

struct Gatherer<'a> {
    graph: &'a mut Graph,
    scope: LoopId,
    terms: IndexMap<NodeId, Term>,
    /// How many products each core is a factor of.
    uses: IndexMap<NodeId, u32>,
}

impl Gatherer<'_> {
    fn rewritten(&mut self, id: NodeId, is_own: bool) -> Term {
        let Node { op, args: [a, b, _], .. } = self.graph[id];
        match op {
            Op::Math(Prim::Neg) if is_own => {
                let Term { factor, core } = self.term(a);
                return Term { factor: -factor, core };
            }
            Op::Math(prim @ (Prim::Mul | Prim::MulStrongZero)) if is_own => {
                let a = self.term(a);
                let b = self.term(b);
                let factor = a.factor * b.factor;
                if MODERATE_FACTORS.contains(&factor.abs()) {
                    return Term { factor, core: self.graph.math(prim, &[a.core, b.core]) };
                }
            }
            _ => {}
        }
        let node = self.graph[id];
        let operands: Vec<NodeId> =
            node.operands().iter().map(|&operand| self.value(operand)).collect();
        let core = match op {
            Op::Var => id,
            Op::Math(Prim::LooseAdd) => self.sum(operands[0], operands[1]),
            _ => self.graph.apply(op, &operands),
        };
        Term { factor: 1.0, core }
    }

    fn term(&mut self, id: NodeId) -> Term {
        match self.graph.as_float(id) {
            Some(factor) if MODERATE_FACTORS.contains(&factor.abs()) => {
                Term { factor, core: self.graph.float(1.0) }
            }
            _ => self.terms.get(&id).copied().unwrap_or(Term { factor: 1.0, core: id }),
        }
    }

    fn value(&mut self, id: NodeId) -> NodeId {
        match self.terms.get(&id).copied() {
            None => id,
            Some(Term { factor: 1.0, core }) => core,
            Some(Term { factor, core }) => self
                .absorbed(factor, core, MAX_FACTOR_DEPTH)
                .unwrap_or_else(|| self.scaled_where_shared(factor, core)),
        }
    }

    fn scaled(&mut self, factor: f64, id: NodeId) -> NodeId {
        let factor = self.graph.float(factor);
        self.graph.math(Prim::Mul, &[factor, id])
    }

    /// `factor * id`, by way of the operand that most other products have too, so that they can
    /// share that work.
    fn scaled_where_shared(&mut self, factor: f64, id: NodeId) -> NodeId {
        let Node { op, args: [a, b, _], .. } = self.graph[id];
        let uses = |operand: NodeId| self.uses.get(&operand).copied().unwrap_or(0);
        let operands = match op {
            Op::Math(Prim::Mul) if uses(a) > uses(b).max(uses(id)) => [self.scaled(factor, a), b],
            Op::Math(Prim::Mul) if uses(b) > uses(a).max(uses(id)) => [a, self.scaled(factor, b)],
            _ => return self.scaled(factor, id),
        };
        self.graph.math(Prim::Mul, &operands)
    }

    /// `factor * id` with no more operations in the loop than `id` has.
    fn absorbed(&mut self, factor: f64, id: NodeId, depth: u32) -> Option<NodeId> {
        let Node { op, args: [a, b, _], scope, .. } = self.graph[id];
        if scope != self.scope {
            return Some(self.scaled(factor, id));
        }
        let (Op::Math(prim), Some(depth)) = (op, depth.checked_sub(1)) else { return None };
        let operands = match prim {
            Prim::Mul | Prim::MulStrongZero if self.graph[b].scope != self.scope => {
                [a, self.scaled(factor, b)]
            }
            Prim::Mul | Prim::MulStrongZero => match self.absorbed(factor, a, depth) {
                Some(a) => [a, b],
                None => [a, self.absorbed(factor, b, depth)?],
            },
            // Any other factor would round the terms, and spoil a difference that is exactly zero.
            Prim::LooseAdd | Prim::LooseSub if factor.to_bits() << 12 == 0 => {
                [self.absorbed(factor, a, depth)?, self.absorbed(factor, b, depth)?]
            }
            _ => return None,
        };
        Some(self.graph.math(prim, &operands))
    }

    /// `a + b`, with two terms that do not change in the loop added up before it.
    fn sum(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let ordered =
            |a: NodeId, b: NodeId| if self.graph[a].scope == self.scope { [a, b] } else { [b, a] };
        let [moving, mut fixed] = ordered(a, b);
        let Node { op, args: [left, right, _], .. } = self.graph[moving];
        if op == Op::Math(Prim::LooseAdd) && self.graph[fixed].scope != self.scope {
            let [rest, other] = ordered(left, right);
            if self.graph[other].scope != self.scope {
                fixed = self.graph.math(Prim::LooseAdd, &[fixed, other]);
                return self.graph.math(Prim::LooseAdd, &[rest, fixed]);
            }
        }
        self.graph.math(Prim::LooseAdd, &[a, b])
    }
}
