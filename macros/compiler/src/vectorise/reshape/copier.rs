//! Copies one iteration of a loop, or a part of it, into another loop.

use crate::graph::{Block, BufferId, Carried, Graph, Loop, LoopId, NodeId, Stmt};
use indexmap::IndexMap;
use std::rc::Rc;

/// The values that earlier stages have left in memory: a buffer, and the index of the block's first
/// iteration.
pub type Kept = Rc<IndexMap<NodeId, (BufferId, i64)>>;

pub struct Copier {
    /// Nodes of lesser depth do not change in the loop, and stand for themselves.
    depth: u32,
    pub copies: IndexMap<NodeId, NodeId>,
    kept: Kept,
    /// The iteration's place in its block.
    pub position: NodeId,
    /// Of the kept values that were met. They must precede all that was copied.
    pub loads: Block,
}

impl Copier {
    /// `iteration` stands for the counter of `looped`.
    pub fn new(
        graph: &Graph,
        looped: &Loop,
        iteration: NodeId,
        position: NodeId,
        kept: Kept,
    ) -> Self {
        let copies: IndexMap<NodeId, NodeId> = [(looped.counter, iteration)].into_iter().collect();
        Self { depth: graph.depth(looped.id), copies, kept, position, loads: Block::new() }
    }

    pub fn value(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            if self.known(graph, id).is_some() {
                pending.pop();
            } else if let Some(&(buffer, first)) = self.kept.get(&id) {
                let var = self.variable(graph, id, graph[self.position].scope);
                self.loads.push(Stmt::Load {
                    var,
                    buffer,
                    index: graph.offset(self.position, first),
                });
            } else if let Some(&operand) =
                graph[id].operands().iter().find(|&&arg| self.known(graph, arg).is_none())
            {
                pending.push(operand);
            } else {
                let copy = graph
                    .rebuild(id, |operand| self.copies.get(&operand).copied().unwrap_or(operand));
                self.copies.insert(id, copy);
            }
        }
        self.known(graph, root).unwrap_or(root)
    }

    fn known(&self, graph: &Graph, id: NodeId) -> Option<NodeId> {
        if graph.depth(graph[id].scope) < self.depth {
            Some(id)
        } else {
            self.copies.get(&id).copied()
        }
    }

    pub fn variable(&mut self, graph: &mut Graph, var: NodeId, scope: LoopId) -> NodeId {
        let copy = graph.var(graph[var].ty, scope, graph[var].dependence);
        self.copies.insert(var, copy);
        copy
    }

    /// Appends copies of flat statements to the body of `target`.
    pub fn statements(&mut self, graph: &mut Graph, statements: &[Stmt], target: &mut Loop) {
        for mut stmt in statements.iter().cloned() {
            stmt.walk_mut(&mut |inner| {
                if let Stmt::Load { var, .. } = inner {
                    *var = self.variable(graph, *var, target.id);
                }
            });
            stmt.replace_operands(&mut |id| self.value(graph, id));
            target.body.push(stmt);
        }
    }

    /// Rewrites the loop in place, with its own variables.
    pub fn substitute(&mut self, graph: &mut Graph, looped: &mut Loop) {
        looped
            .body
            .iter_mut()
            .for_each(|stmt| stmt.replace_operands(&mut |id| self.value(graph, id)));
        looped
            .carried
            .iter_mut()
            .for_each(|carried| carried.next = self.value(graph, carried.next));
    }

    /// Makes `target`, which lies in `scope`, also do what the flat loop `inner` does.
    pub fn join(&mut self, graph: &mut Graph, inner: &Loop, target: &mut Loop, scope: LoopId) {
        self.copies.insert(inner.counter, target.counter);
        for carried in &inner.carried {
            self.variable(graph, carried.current, target.id);
        }
        self.statements(graph, &inner.body, target);
        for carried in &inner.carried {
            let [current, initial, next] =
                [carried.current, carried.initial, carried.next].map(|id| self.value(graph, id));
            target.carried.push(Carried {
                current,
                initial,
                next,
                result: self.variable(graph, carried.result, scope),
            });
        }
    }
}
