//! Writes one loop, and its report. A node of the body stands for *members*: one straight node per
//! iteration.

use super::IndexPattern;
use super::pattern::from_zero;
use super::rolled::LoopReport;
use crate::graph::{
    Block, BufferId, BufferKind, Carried, Dependence, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty,
    Write,
};

pub struct LoopBuilder {
    looped: Loop,
    pub report: LoopReport,
}

impl LoopBuilder {
    pub fn new(graph: &mut Graph, iterations: usize) -> Self {
        let (id, counter) = graph.new_loop(LoopId::TOP);
        // No two writes share a place, and a temporary array is loaded only after the loop that
        // fills it.
        let looped = Loop {
            disjoint: true,
            ..Loop::new(id, counter, graph.int(iterations as i64), Vec::new())
        };
        Self { looped, report: LoopReport { iterations, ..LoopReport::default() } }
    }

    /// The integer that runs through `sequence`. Sequences that differ by a constant share their
    /// base node.
    pub fn index(&mut self, graph: &mut Graph, sequence: &[i64]) -> NodeId {
        let pattern = IndexPattern::of(&from_zero(sequence));
        let moved = pattern.node(graph, self.looped.counter);
        if !self.report.patterns.contains(&pattern) {
            self.report.patterns.push(pattern);
        }
        graph.offset(moved, sequence[0])
    }

    /// The iteration's own element of an array that has one for each.
    pub fn counter(&self) -> NodeId {
        self.looped.counter
    }

    /// Stands for `members`, which are all integer constants or all float constants.
    pub fn constants(&mut self, graph: &mut Graph, members: &[NodeId]) -> NodeId {
        if let Some(sequence) = integers(graph, members) {
            return self.index(graph, &sequence);
        }
        let table = graph.table(members);
        graph.read(table, self.looped.counter)
    }

    /// Stands for any `members` of one type, by storing them in an array at the end of `before`.
    pub fn gather(&mut self, graph: &mut Graph, members: &[NodeId], before: &mut Block) -> NodeId {
        let array = Array::for_values(graph, members);
        for (at, &member) in members.iter().enumerate() {
            array.store_at(graph, at, member, before);
        }
        self.load(graph, array, self.looped.counter)
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.looped.body.push(stmt);
    }

    pub fn load(&mut self, graph: &mut Graph, array: Array, index: NodeId) -> NodeId {
        array.load(graph, index, self.looped.id, &mut self.looped.body)
    }

    pub fn stage(&mut self, graph: &mut Graph, array: Array, index: NodeId, value: NodeId) {
        self.report.staged += 1;
        array.store(graph, index, value, &mut self.looped.body);
    }

    /// Performs the writes at the positions `taken`, which are to one buffer.
    pub fn write(&mut self, graph: &mut Graph, writes: &[Write], taken: Vec<usize>, value: NodeId) {
        let sequence: Vec<i64> = taken.iter().map(|&at| writes[at].index as i64).collect();
        let index = self.index(graph, &sequence);
        self.looped.body.push(Stmt::Store { buffer: writes[taken[0]].buffer, index, value });
        self.report.writes.push(taken);
    }

    /// The variables of a carried value. It takes effect once its `next` is set and it is given to
    /// [`Self::carry`].
    pub fn new_carried(
        &self,
        graph: &mut Graph,
        initial: NodeId,
        dependence: Dependence,
    ) -> Carried {
        let ty = graph[initial].ty;
        let current = graph.var(ty, self.looped.id, dependence);
        Carried { current, initial, next: current, result: graph.var(ty, LoopId::TOP, dependence) }
    }

    pub fn carry(&mut self, carried: Carried) {
        self.report.carried += 1;
        self.looped.carried.push(carried);
    }

    pub fn finish(self, block: &mut Block, reports: &mut Vec<LoopReport>) {
        block.push(Stmt::Loop(self.looped));
        reports.push(self.report);
    }
}

/// A temporary array. Memory holds no bools, so those are kept as integers.
#[derive(Clone, Copy)]
pub struct Array {
    buffer: BufferId,
    ty: Ty,
}

impl Array {
    /// With one element for each of `values`, which are of one type.
    pub fn for_values(graph: &mut Graph, values: &[NodeId]) -> Self {
        let ty = graph[values[0]].ty;
        let stored = if ty == Ty::Bool { Ty::Int } else { ty };
        let dependence = joint_dependence(graph, values);
        Self {
            buffer: graph.new_buffer(stored, BufferKind::Temporary, Some(values.len()), dependence),
            ty,
        }
    }

    pub fn store_at(self, graph: &mut Graph, at: usize, value: NodeId, block: &mut Block) {
        let index = graph.int(at as i64);
        self.store(graph, index, value, block);
    }

    pub fn load_at(self, graph: &mut Graph, at: usize, block: &mut Block) -> NodeId {
        let index = graph.int(at as i64);
        self.load(graph, index, LoopId::TOP, block)
    }

    fn store(self, graph: &mut Graph, index: NodeId, mut value: NodeId, block: &mut Block) {
        if self.ty == Ty::Bool {
            let one = graph.int(1);
            let zero = graph.int(0);
            value = graph.select(value, one, zero);
        }
        block.push(Stmt::Store { buffer: self.buffer, index, value });
    }

    fn load(self, graph: &mut Graph, index: NodeId, scope: LoopId, block: &mut Block) -> NodeId {
        let var =
            graph.var(graph.buffer(self.buffer).ty, scope, graph.buffer(self.buffer).dependence);
        block.push(Stmt::Load { var, buffer: self.buffer, index });
        if self.ty != Ty::Bool {
            return var;
        }
        let one = graph.int(1);
        graph.compare(Op::Equal, var, one)
    }
}

pub fn joint_dependence(graph: &Graph, members: &[NodeId]) -> Dependence {
    members.iter().map(|&member| graph[member].dependence).max().unwrap_or(Dependence::Passive)
}

/// The values of `members`, if they are all integer constants.
pub fn integers(graph: &Graph, members: &[NodeId]) -> Option<Vec<i64>> {
    members.iter().map(|&member| graph.as_int(member)).collect()
}

pub fn are_same(members: &[NodeId]) -> bool {
    members.iter().all(|member| member.0 == members[0].0)
}
