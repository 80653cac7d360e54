//! Copies statements, with new loops and new variables.

use super::{Block, Branch, BufferId, Carried, Graph, IntOp, Loop, LoopId, NodeId, Stmt};
use indexmap::IndexMap;

/// What is in neither map stands for itself.
#[derive(Clone, Default)]
pub struct Copier {
    pub nodes: IndexMap<NodeId, NodeId>,
    pub buffers: IndexMap<BufferId, BufferId>,
}

impl Copier {
    pub fn value(&mut self, graph: &mut Graph, id: NodeId) -> NodeId {
        graph.substitute(id, &mut self.nodes)
    }

    pub fn variable(&mut self, graph: &mut Graph, var: NodeId, scope: LoopId) -> NodeId {
        let copy = graph.var(graph[var].ty, scope, graph[var].dependence);
        self.nodes.insert(var, copy);
        copy
    }

    pub fn buffer(&self, buffer: BufferId) -> BufferId {
        self.buffers.get(&buffer).copied().unwrap_or(buffer)
    }

    pub fn block(&mut self, graph: &mut Graph, block: &[Stmt], scope: LoopId) -> Block {
        block.iter().map(|stmt| self.stmt(graph, stmt, scope)).collect()
    }

    pub fn stmt(&mut self, graph: &mut Graph, stmt: &Stmt, scope: LoopId) -> Stmt {
        let mut copy = match stmt {
            Stmt::Branch(branch) => {
                return Stmt::Branch(Branch {
                    condition: self.value(graph, branch.condition),
                    then: self.block(graph, &branch.then, scope),
                    otherwise: self.block(graph, &branch.otherwise, scope),
                });
            }
            Stmt::Loop(looped) => {
                let trips = self.value(graph, looped.trips);
                return Stmt::Loop(self.part(graph, looped, scope, trips, &|_, counter| counter));
            }
            _ => stmt.clone(),
        };
        copy.replace_operands(&mut |id| self.value(graph, id));
        copy.replace_definitions(|var| self.variable(graph, var, scope));
        if let Stmt::Load { var, .. } | Stmt::Pop { var, .. } = &mut copy {
            *var = self.variable(graph, *var, scope);
        }
        if let Stmt::Load { buffer, .. }
        | Stmt::Store { buffer, .. }
        | Stmt::Add { buffer, .. }
        | Stmt::Reserve { buffer, .. }
        | Stmt::Push { buffer, .. }
        | Stmt::Pop { buffer, .. } = &mut copy
        {
            *buffer = self.buffer(*buffer);
        }
        copy
    }

    /// A loop of `trips` iterations of `looped`. `iteration` tells which, from the new counter.
    pub fn part(
        &mut self,
        graph: &mut Graph,
        looped: &Loop,
        scope: LoopId,
        trips: NodeId,
        iteration: &dyn Fn(&mut Graph, NodeId) -> NodeId,
    ) -> Loop {
        let (id, counter) = graph.new_loop(scope);
        self.nodes.insert(looped.counter, iteration(graph, counter));
        self.fill(graph, looped, Loop::new(id, counter, trips, Block::new()), scope)
    }

    /// A loop over blocks of `size` iterations of `looped`, and the loop over one block. The caller
    /// puts the second into the body of the first, which is empty.
    pub fn in_blocks(
        &mut self,
        graph: &mut Graph,
        looped: &Loop,
        scope: LoopId,
        size: NodeId,
    ) -> [Loop; 2] {
        let mut outer = graph.over_blocks(scope, &looped.carried, looped.trips, size);
        let first = graph.integer(IntOp::Mul, outer.counter, size);
        let left = graph.integer(IntOp::Sub, looped.trips, first);
        let trips = graph.int_min(left, size);
        let iteration =
            |graph: &mut Graph, counter: NodeId| graph.integer(IntOp::Add, first, counter);
        let mut inner = self.part(graph, looped, outer.id, trips, &iteration);
        outer.is_parallel = std::mem::take(&mut inner.is_parallel);
        for (around, own) in outer.carried.iter_mut().zip(&mut inner.carried) {
            (own.initial, around.next) = (around.current, own.result);
        }
        [outer, inner]
    }

    /// Gives `copy` all that `looped` does. The counter must have its copy already.
    pub fn fill(
        &mut self,
        graph: &mut Graph,
        looped: &Loop,
        mut copy: Loop,
        scope: LoopId,
    ) -> Loop {
        let mut starts: Vec<[NodeId; 2]> = Vec::new();
        for carried in &looped.carried {
            let initial = self.value(graph, carried.initial);
            starts.push([initial, self.variable(graph, carried.current, copy.id)]);
        }
        copy.body = self.block(graph, &looped.body, copy.id);
        copy.stop = looped.stop.map(|stop| self.value(graph, stop));
        for (carried, [initial, current]) in looped.carried.iter().zip(starts) {
            let next = self.value(graph, carried.next);
            let result = self.variable(graph, carried.result, scope);
            copy.carried.push(Carried { current, initial, next, result });
        }
        copy.private = looped.private.iter().map(|&buffer| self.buffer(buffer)).collect();
        Loop {
            disjoint: looped.disjoint,
            exchanges: looped.exchanges,
            is_rare: looped.is_rare,
            is_parallel: looped.is_parallel,
            gathers: looped.gathers,
            is_reversed: looped.is_reversed,
            ..copy
        }
    }
}
