//! Reads an innermost loop as a list of products, each of which is added to something.

use super::bounds::{Axes, Linear};
use crate::graph::glue::ProductKind;
use crate::graph::loose::both;
use crate::graph::{Block, BufferId, Graph, Loop, Node, NodeId, Op, Prim, Stmt, Ty};
use crate::vectorise::thresholds::MAX_PRODUCTS;
use indexmap::IndexMap;

pub struct Term {
    pub target: Target,
    pub factors: [Factor; 2],
    pub kind: ProductKind,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The carried value with this number.
    Sum(usize),
    Memory(BufferId, Linear),
}

#[derive(Clone, Copy)]
pub enum Factor {
    Memory(BufferId, Linear),
    /// A value that does not change in the loop.
    Computed(NodeId),
}

/// The terms and the checks of `looped`, if it does nothing else.
pub fn of(graph: &mut Graph, looped: &Loop, axes: &Axes) -> Option<(Vec<Term>, Block)> {
    let mut reader = Reader {
        graph,
        looped,
        axes,
        loads: IndexMap::new(),
        terms: Vec::new(),
        checks: Block::new(),
    };
    reader.block(&looped.body, None)?;
    for (at, carried) in looped.carried.iter().enumerate() {
        (reader.graph[carried.current].ty == Ty::Float).then_some(())?;
        reader.continued(carried.next, carried.current, Target::Sum(at))?;
    }
    (!reader.terms.is_empty()).then_some((reader.terms, reader.checks))
}

struct Reader<'a> {
    graph: &'a mut Graph,
    looped: &'a Loop,
    axes: &'a Axes,
    loads: IndexMap<NodeId, (BufferId, NodeId)>,
    terms: Vec<Term>,
    checks: Block,
}

/// How a value goes into a target.
#[derive(Clone, Copy)]
struct Addition {
    target: Target,
    guard: Option<NodeId>,
    is_negated: bool,
    /// Whether it is the derivative's own, which may be split and fused.
    is_loose: bool,
}

impl Reader<'_> {
    fn block(&mut self, block: &[Stmt], guard: Option<NodeId>) -> Option<()> {
        for stmt in block {
            match *stmt {
                Stmt::Load { var, buffer, index } => drop(self.loads.insert(var, (buffer, index))),
                Stmt::Check { .. } if guard.is_none() => self.checks.push(stmt.clone()),
                Stmt::Add { buffer, index, value } => {
                    let target = Target::Memory(buffer, self.axes.linear(self.graph, index)?);
                    let is_loose = !matches!(self.graph[value].op, Op::Math(Prim::Mul));
                    self.added(value, Addition { target, guard, is_negated: false, is_loose })?
                }
                Stmt::Store { buffer, index, value } if guard.is_none() => {
                    let mut accesses = 0;
                    self.looped
                        .walk(&mut |inner| accesses += usize::from(inner.buffer() == Some(buffer)));
                    let (&old, _) = self
                        .loads
                        .iter()
                        .find(|load| *load.1 == (buffer, index) && accesses == 2)?;
                    let target = Target::Memory(buffer, self.axes.linear(self.graph, index)?);
                    self.continued(value, old, target)?
                }
                Stmt::Branch(ref branch)
                    if !self.graph.changes_in(branch.condition, self.looped.id) =>
                {
                    let fails = self.graph.not(branch.condition);
                    for (side, taken) in
                        [(&branch.then, branch.condition), (&branch.otherwise, fails)]
                    {
                        let guard = both(self.graph, guard, Some(taken));
                        self.block(side, guard)?;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// Reads `next` as `old` plus terms.
    fn continued(&mut self, mut next: NodeId, old: NodeId, target: Target) -> Option<()> {
        while next != old {
            let Node { op: Op::Math(prim), args: [a, b, _], .. } = self.graph[next] else {
                return None;
            };
            let (is_negated, is_loose) = kind_of_sum(prim)?;
            let is_swapped = !is_negated
                && self
                    .graph
                    .backward_slice(&[b], |id| !self.graph.changes_in(id, self.looped.id))
                    .contains(&old);
            let (rest, value) = if is_swapped { (b, a) } else { (a, b) };
            self.added(value, Addition { target, guard: None, is_negated, is_loose })?;
            next = rest;
        }
        Some(())
    }

    fn added(&mut self, value: NodeId, how: Addition) -> Option<()> {
        let Node { op: Op::Math(prim), args: [a, b, _], .. } = self.graph[value] else {
            return None;
        };
        (self.terms.len() < MAX_PRODUCTS).then_some(())?;
        let signed = |flips: bool| Addition { is_negated: how.is_negated != flips, ..how };
        match prim {
            Prim::Neg => self.added(a, signed(true)),
            Prim::LooseAdd | Prim::LooseSub => {
                self.added(a, how)?;
                self.added(b, signed(prim == Prim::LooseSub))
            }
            Prim::Mul | Prim::MulStrongZero => {
                let is_strong = prim == Prim::MulStrongZero;
                let mut factors = [self.factor(a)?, self.factor(b)?];
                if let Some(guard) = how.guard {
                    (is_strong && !self.graph.changes_in(a, self.looped.id)).then_some(())?;
                    let zero = self.graph.float(0.0);
                    factors[0] = Factor::Computed(self.graph.select(guard, a, zero));
                }
                let kind =
                    ProductKind { is_negated: how.is_negated, is_strong, fuses: how.is_loose };
                self.terms.push(Term { target: how.target, factors, kind });
                Some(())
            }
            _ => None,
        }
    }

    fn factor(&mut self, id: NodeId) -> Option<Factor> {
        if !self.graph.changes_in(id, self.looped.id) {
            return Some(Factor::Computed(id));
        }
        let (buffer, index) = match self.graph[id] {
            Node { op: Op::Read(buffer), args: [index, ..], .. } => (buffer, index),
            _ => *self.loads.get(&id)?,
        };
        Some(Factor::Memory(buffer, self.axes.linear(self.graph, index)?))
    }
}

/// Whether `prim` subtracts, and whether it is loose.
fn kind_of_sum(prim: Prim) -> Option<(bool, bool)> {
    match prim {
        Prim::Add => Some((false, false)),
        Prim::Sub => Some((true, false)),
        Prim::LooseAdd => Some((false, true)),
        Prim::LooseSub => Some((true, true)),
        _ => None,
    }
}
