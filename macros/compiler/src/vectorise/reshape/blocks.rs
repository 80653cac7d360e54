//! A loop over blocks of another loop's iterations. Its body is a row of stages: loops that each do
//! a part of the work for the whole block, and hand values on in small arrays.

use super::copier::{Copier, Kept};
use crate::graph::{
    BufferId, BufferKind, Carried, Dependence, Graph, IntOp, Loop, LoopId, NodeId, Stmt,
};
use crate::vectorise::thresholds::{BLOCK_TRIPS, MIN_BLOCKED_TRIPS};
use std::rc::Rc;

pub fn is_long_enough(graph: &Graph, looped: &Loop) -> bool {
    graph.as_int(looped.trips).is_none_or(|trips| trips >= MIN_BLOCKED_TRIPS)
}

pub struct Blocks<'a> {
    source: &'a Loop,
    outer: Loop,
    /// The block's first iteration, and how many it has.
    first: NodeId,
    count: NodeId,
    kept: Kept,
}

impl<'a> Blocks<'a> {
    /// Covers the first `trips` iterations of `source`, which lies in `scope`.
    pub fn new(graph: &mut Graph, source: &'a Loop, scope: LoopId, trips: NodeId) -> Self {
        let (id, counter) = graph.new_loop(scope);
        let size = graph.int(BLOCK_TRIPS);
        let padded = graph.offset(trips, BLOCK_TRIPS - 1);
        let outer = Loop::new(id, counter, graph.integer(IntOp::Div, padded, size), Vec::new());
        let first = graph.scale(counter, BLOCK_TRIPS);
        let left = graph.integer(IntOp::Sub, trips, first);
        Self { source, outer, first, count: graph.int_min(left, size), kept: Kept::default() }
    }

    /// An empty stage that takes `group` iterations at a time. The block's length must be a
    /// multiple of that.
    pub fn stage(&self, graph: &mut Graph, group: i64) -> Loop {
        let (id, counter) = graph.new_loop(self.outer.id);
        let group = graph.int(group);
        Loop::new(id, counter, graph.integer(IntOp::Div, self.count, group), Vec::new())
    }

    /// For the iteration at `position` in the block.
    pub fn copier(&self, graph: &mut Graph, position: NodeId) -> Copier {
        let iteration = graph.integer(IntOp::Add, self.first, position);
        Copier::new(graph, self.source, iteration, position, self.kept.clone())
    }

    pub fn is_kept(&self, id: NodeId) -> bool {
        self.kept.contains_key(&id)
    }

    /// Ends a stage, after storing `values` for later ones. Each copier is one of the stage's
    /// iterations.
    pub fn push(
        &mut self,
        graph: &mut Graph,
        mut stage: Loop,
        copiers: Vec<Copier>,
        values: &[(NodeId, (BufferId, i64))],
    ) {
        for mut copier in copiers {
            for &(id, (buffer, first)) in values {
                let index = graph.offset(copier.position, first);
                let value = copier.value(graph, id);
                stage.body.push(Stmt::Store { buffer, index, value });
            }
            stage.body.splice(0..0, copier.loads);
        }
        Rc::make_mut(&mut self.kept).extend(values.iter().copied());
        self.outer.body.push(Stmt::Loop(stage));
    }

    /// Adds a last stage, which runs `statements` and carries the source's values into `results`.
    pub fn finish(mut self, graph: &mut Graph, statements: &[Stmt], results: &[NodeId]) -> Loop {
        let mut stage = Loop { disjoint: self.source.disjoint, ..self.stage(graph, 1) };
        let mut copier = self.copier(graph, stage.counter);
        for carried in &self.source.carried {
            copier.variable(graph, carried.current, stage.id);
        }
        copier.statements(graph, statements, &mut stage);
        for (carried, &result) in self.source.carried.iter().zip(results) {
            let ty = graph[carried.current].ty;
            let dependence = graph[carried.current].dependence;
            let [before, after] = [(); 2].map(|()| graph.var(ty, self.outer.id, dependence));
            let [current, next] = [carried.current, carried.next].map(|id| copier.value(graph, id));
            stage.carried.push(Carried { current, initial: before, next, result: after });
            self.outer.carried.push(Carried {
                current: before,
                initial: carried.initial,
                next: after,
                result,
            });
        }
        self.push(graph, stage, vec![copier], &[]);
        self.outer
    }
}

/// One array for `values`, which are of one type, and the place of each in it.
pub fn array_for(graph: &mut Graph, values: &[NodeId]) -> Vec<(NodeId, (BufferId, i64))> {
    let len = values.len() * BLOCK_TRIPS as usize;
    let buffer =
        graph.new_buffer(graph[values[0]].ty, BufferKind::Temporary, Some(len), Dependence::Active);
    values
        .iter()
        .zip(0..)
        .map(|(&id, at): (&NodeId, i64)| (id, (buffer, at * BLOCK_TRIPS)))
        .collect()
}
