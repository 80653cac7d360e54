//! Copies a loop's body into a new scope, without branches, and simplified for the iterations away
//! from its ends.

use super::edges::Edges;
use super::limits::Limits;
use super::{Limit, Sum, sums};
use crate::graph::{
    Block, Graph, IntOp, IntTy, Loop, LoopId, Node, NodeId, Op, Precision, Prim, Stmt,
};
use indexmap::{IndexMap, IndexSet};

pub struct Interior {
    pub id: LoopId,
    pub counter: NodeId,
    /// Only loads, stores, additions, checks and calls.
    pub body: Block,
    pub sums: Vec<Sum>,
    pub limits: Limits,
}

/// `own` are the operations that may be rearranged.
pub fn copy(
    graph: &mut Graph,
    looped: &Loop,
    parent: LoopId,
    own: &IndexSet<NodeId>,
) -> Option<Interior> {
    let (id, counter) = graph.new_loop(parent);
    let edges = Edges { counter, trips: looped.trips, limits: Limits::default() };
    let copies: IndexMap<NodeId, NodeId> = [(looped.counter, counter)].into_iter().collect();
    let mut copier =
        Copier { graph, from: looped.id, to: id, copies, own, edges, body: Vec::new() };
    let currents: Vec<NodeId> =
        looped.carried.iter().map(|carried| copier.variable(carried.current)).collect();
    let always = copier.graph.bool(true);
    copier.block(&looped.body, always)?;
    let sums: Vec<Sum> = looped
        .carried
        .iter()
        .zip(currents)
        .map(|(sum, current)| {
            let next = copier.value(sum.next);
            let sum = Sum { prim: sums::combination(copier.graph, sum), current, next };
            Sum { next: sums::with_one_addition(copier.graph, sum), ..sum }
        })
        .collect();
    Some(Interior { id, counter, body: copier.body, sums, limits: copier.edges.limits })
}

struct Copier<'a> {
    graph: &'a mut Graph,
    from: LoopId,
    to: LoopId,
    copies: IndexMap<NodeId, NodeId>,
    own: &'a IndexSet<NodeId>,
    edges: Edges,
    body: Block,
}

impl Copier<'_> {
    /// Copies statements that take effect where `guard` holds.
    fn block(&mut self, block: &[Stmt], guard: NodeId) -> Option<()> {
        if self.graph.as_bool(guard) == Some(false) {
            return Some(());
        }
        block.iter().try_for_each(|stmt| self.stmt(stmt, guard))
    }

    fn stmt(&mut self, stmt: &Stmt, guard: NodeId) -> Option<()> {
        match *stmt {
            Stmt::Load { var, buffer, index } => {
                let index = self.value(index);
                let var = self.variable(var);
                self.body.push(Stmt::Load { var, buffer, index });
            }
            Stmt::Store { buffer, index, value } => {
                let index = self.value(index);
                let mut value = self.value(value);
                if self.graph.as_bool(guard).is_none() {
                    // A lane that writes back the old value must not share its place with one that
                    // does not.
                    let step = self.graph.affine(index, self.edges.counter)?.step;
                    self.graph.as_int(step).filter(|&step| step != 0)?;
                    let old =
                        self.graph.var(self.graph[value].ty, self.to, self.graph[value].dependence);
                    self.body.push(Stmt::Load { var: old, buffer, index });
                    value = self.graph.select(guard, value, old);
                }
                self.body.push(Stmt::Store { buffer, index, value });
            }
            Stmt::Add { buffer, index, value } => {
                let index = self.value(index);
                let value = self.value(value);
                let zero = self.graph.float(0.0);
                self.body.push(Stmt::Add {
                    buffer,
                    index,
                    value: self.graph.select(guard, value, zero),
                });
            }
            Stmt::Check { holds, failure } => {
                self.assume(holds);
                let holds = self.value(holds);
                let skipped = self.graph.not(guard);
                let holds = self.graph.or(skipped, holds);
                if self.graph[holds].scope == self.to {
                    self.body.push(Stmt::Check { holds, failure });
                } else if self.graph.as_bool(holds) != Some(true) {
                    self.edges.limits.push(Limit::Holds(holds));
                }
            }
            Stmt::Branch(ref branch) => {
                let condition = self.value(branch.condition);
                let opposite = self.graph.not(condition);
                for (arm, taken) in [(&branch.then, condition), (&branch.otherwise, opposite)] {
                    let guard = self.graph.and(guard, taken);
                    self.block(arm, guard)?;
                }
            }
            Stmt::Residual(_) => {
                let mut call = stmt.clone();
                call.replace_operands(&mut |id| self.value(id));
                call.replace_definitions(|var| self.variable(var));
                self.body.push(call);
            }
            _ => return None,
        }
        Some(())
    }

    fn variable(&mut self, var: NodeId) -> NodeId {
        let copy = self.graph.var(self.graph[var].ty, self.to, self.graph[var].dependence);
        self.copies.insert(var, copy);
        copy
    }

    /// Limits the wide loop to the iterations in which the affine comparisons among `condition`
    /// come out right.
    fn assume(&mut self, condition: NodeId) {
        let mut pending = vec![(condition, true)];
        while let Some((id, wanted)) = pending.pop() {
            let Node { op, args: [a, b, _], scope, .. } = self.graph[id];
            match (op, wanted) {
                _ if scope != self.from => {}
                (Op::Not, _) => pending.push((a, !wanted)),
                (Op::And, true) | (Op::Or, false) => pending.extend([(a, wanted), (b, wanted)]),
                (Op::Less | Op::LessEqual | Op::LessUnsigned | Op::Equal, _) => {
                    let operands = [self.value(a), self.value(b)];
                    let outcome = self.edges.compare(self.graph, op, operands, Some(wanted));
                    self.copies.extend(outcome.map(|outcome| (id, outcome)));
                }
                _ => {}
            }
        }
    }

    fn value(&mut self, root: NodeId) -> NodeId {
        for id in self.graph.backward_slice(&[root], |id| {
            self.graph[id].scope != self.from || self.copies.contains_key(&id)
        }) {
            let copy = match self.graph[id].op {
                // Its statement is in an arm that the interior never takes, so any value will do.
                Op::Var => self.graph.zero(self.graph[id].ty),
                _ => self
                    .graph
                    .rebuild(id, |operand| self.copies.get(&operand).copied().unwrap_or(operand)),
            };
            let better = if self.own.contains(&id) {
                self.without_division(copy)
            } else {
                self.simplified(copy)
            };
            let copy = better.unwrap_or(copy);
            self.copies.insert(id, copy);
        }
        self.copies.get(&root).copied().unwrap_or(root)
    }

    /// The derivative `(c / b) / b` of a quotient whose numerator does not change, as
    /// `(c / b)² / c`, for a moderate `c`.
    fn without_division(&mut self, id: NodeId) -> Option<NodeId> {
        const DIV: Op = Op::Math(Prim::Div);
        let graph: &mut Graph = self.graph;
        let Node { op: DIV, args: [quotient, below, _], .. } = graph[id] else { return None };
        let Node { op: DIV, args: [above, same, _], .. } = graph[quotient] else { return None };
        (same == below && graph[above].scope != self.to && graph[below].scope == self.to)
            .then_some(())?;
        let bound: f64 = if graph.precision == Precision::Double { 1e150 } else { 1e18 };
        let [zero, least, one, most] =
            [0.0, bound.recip(), 1.0, bound].map(|value| graph.float(value));
        let size = graph.math(Prim::Abs, &[above]);
        let is_zero = graph.compare(Op::Equal, above, zero);
        let size_or_one = graph.select(is_zero, one, size);
        for (low, high) in [(least, size_or_one), (size, most)] {
            self.edges.limits.push(Limit::Holds(graph.compare(Op::Less, low, high)));
        }
        let inverse = graph.math(Prim::Div, &[one, above]);
        let inverse = graph.select(is_zero, zero, inverse);
        let reciprocal = graph.math(Prim::Mul, &[quotient, inverse]);
        Some(graph.math(Prim::Mul, &[quotient, reciprocal]))
    }

    fn simplified(&mut self, id: NodeId) -> Option<NodeId> {
        let Node { op, args: [a, b, _], .. } = self.graph[id];
        match op {
            Op::Less | Op::LessEqual | Op::LessUnsigned | Op::Equal => {
                self.edges.compare(self.graph, op, [a, b], None)
            }
            Op::Integer(IntOp::Rem | IntOp::RemUnsigned) => self.edges.remainder(self.graph, a, b),
            Op::ToInt(IntTy::U32) if self.graph[id].scope == self.to => {
                self.edges.unwrapped(self.graph, a)
            }
            _ => None,
        }
    }
}
