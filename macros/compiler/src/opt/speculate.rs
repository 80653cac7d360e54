//! Runs both sides of the branches on the inputs, so that a tape has the same structure whichever
//! is taken.
//!
//! ```text
//! if x[i] > 0 { y[i] = a }  =>  y[i] = select(x[i] > 0, a, y[i])
//! ```

use crate::graph::loose::both;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Failure, Graph, LoopId, NodeId, Op, Stmt,
};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Validity {
    /// For each variable that is now defined whether its side is taken or not: when it is a real
    /// element.
    pub conditions: IndexMap<NodeId, NodeId>,
    /// The loads that may find an element that was never written: a store now loads what it
    /// replaces, and what a side reads may be filled only if it is taken.
    pub blind_loads: IndexSet<NodeId>,
    /// The buffers of those loads.
    pub blind_buffers: BTreeSet<BufferId>,
}

pub fn both_sides(
    graph: &mut Graph,
    block: Block,
    scope: LoopId,
    validity: &mut Validity,
) -> Block {
    let mut out: Block = Vec::with_capacity(block.len());
    for mut stmt in block {
        match &mut stmt {
            Stmt::Branch(branch) => {
                let condition = branch.condition;
                let is_on_inputs = graph[condition].dependence != Dependence::Passive;
                for (side, guard) in
                    [(&mut branch.then, condition), (&mut branch.otherwise, graph.not(condition))]
                {
                    *side = both_sides(graph, std::mem::take(side), scope, validity);
                    if is_on_inputs
                        && side
                            .iter()
                            .all(|stmt| !stmt.contains(|inner| !can_speculate(graph, inner)))
                    {
                        out.extend(Speculation { graph, guard, validity }.block(
                            std::mem::take(side),
                            scope,
                            None,
                        ));
                    }
                }
            }
            Stmt::Loop(looped) => {
                looped.body =
                    both_sides(graph, std::mem::take(&mut looped.body), looped.id, validity)
            }
            _ => {}
        }
        out.push(stmt);
    }
    out
}

fn can_speculate(graph: &Graph, stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Load { .. } | Stmt::Store { .. } | Stmt::Check { .. } | Stmt::Branch(_) => true,
        Stmt::Reserve { len, .. } => graph[*len].dependence == Dependence::Passive,
        Stmt::Loop(looped) => {
            looped.stop.is_none() && graph[looped.trips].dependence == Dependence::Passive
        }
        _ => false,
    }
}

struct Speculation<'a> {
    graph: &'a mut Graph,
    guard: NodeId,
    validity: &'a mut Validity,
}

impl Speculation<'_> {
    /// `valid` says that no check so far would have failed.
    fn block(&mut self, block: Block, scope: LoopId, mut valid: Option<NodeId>) -> Block {
        let mut out: Block = Vec::with_capacity(block.len());
        for mut stmt in block {
            match &mut stmt {
                Stmt::Load { var, buffer, .. } => self.note(*var, *buffer, valid),
                Stmt::Store { buffer, index, value } => {
                    let known = self.graph.buffer(*buffer);
                    let old = self.graph.var(known.ty, scope, known.dependence);
                    out.push(Stmt::Load { var: old, buffer: *buffer, index: *index });
                    self.note(old, *buffer, valid);
                    *value = self.graph.select(self.guard, *value, old);
                }
                Stmt::Check { holds, failure } => {
                    if matches!(failure, Failure::Index { .. })
                        || self.graph[*holds].dependence == Dependence::Passive
                    {
                        valid = both(self.graph, valid, Some(*holds));
                    }
                    let skipped = self.graph.not(self.guard);
                    *holds = self.graph.or(skipped, *holds);
                }
                Stmt::Reserve { len, .. } => *len = self.bounded(*len),
                Stmt::Branch(branch) => {
                    branch.then = self.block(std::mem::take(&mut branch.then), scope, valid);
                    branch.otherwise =
                        self.block(std::mem::take(&mut branch.otherwise), scope, valid);
                }
                Stmt::Loop(looped) => {
                    looped.trips = self.bounded(looped.trips);
                    looped.body = self.block(std::mem::take(&mut looped.body), looped.id, valid);
                }
                _ => {}
            }
            out.push(stmt);
        }
        out
    }

    fn note(&mut self, var: NodeId, buffer: BufferId, valid: Option<NodeId>) {
        // The ids of the outputs start as zeros.
        if self.graph.buffer(buffer).kind == BufferKind::Temporary {
            self.validity.blind_loads.insert(var);
            self.validity.blind_buffers.insert(buffer);
        }
        if let Some(valid) = both(self.graph, self.validity.conditions.get(&var).copied(), valid) {
            self.validity.conditions.insert(var, valid);
        }
    }

    /// A size, or zero where it is absurd on a side that is not taken.
    fn bounded(&mut self, size: NodeId) -> NodeId {
        let limit = self.graph.int(i32::MAX.into());
        let zero = self.graph.int(0);
        let is_sane = self.graph.compare(Op::LessUnsigned, size, limit);
        let runs = self.graph.or(self.guard, is_sane);
        self.graph.select(runs, size, zero)
    }
}
