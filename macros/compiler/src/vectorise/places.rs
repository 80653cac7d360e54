//! Turns batches into vector accesses.
//!
//! This is where an access loses its check: it becomes `Contiguous`, `Packed` or a `Run` only if
//! its interval is inside the buffer's fixed length, or if it is affine and a limit holds it inside
//! the buffer's length at run time.

use super::batches::{Action, Batch, Kind};
use super::interval::Intervals;
use super::limits::Limits;
use super::{Bound, LaneStmt, Place};
use crate::graph::{Affine, Buffer, BufferId, BufferKind, Graph, NodeId, Precision, Prim, Ty};
use indexmap::IndexSet;

pub fn choose(
    graph: &mut Graph,
    intervals: &Intervals,
    counter: NodeId,
    actions: &[Action],
    limits: &mut Limits,
) -> Vec<LaneStmt> {
    let ordered = actions.iter().filter_map(Action::batch).filter(|batch| batch.kind != Kind::Add);
    let ordered: IndexSet<BufferId> = ordered.map(|batch| batch.buffer).collect();
    let mut chooser = Chooser { graph, intervals, counter, limits, ordered, body: Vec::new() };
    for action in actions {
        match action {
            Action::Require(condition) => chooser.body.push(LaneStmt::Require(*condition)),
            Action::Call(call) => chooser.body.push(LaneStmt::Call(call.clone())),
            Action::Access(batch) => chooser.batch(batch),
        }
    }
    chooser.body
}

struct Chooser<'a> {
    graph: &'a mut Graph,
    intervals: &'a Intervals,
    counter: NodeId,
    limits: &'a mut Limits,
    /// The buffers that are loaded or stored, where an addition cannot wait for a later iteration.
    ordered: IndexSet<BufferId>,
    body: Vec<LaneStmt>,
}

impl Chooser<'_> {
    fn batch(&mut self, batch: &Batch) {
        let affine = self.graph.affine(batch.base, self.counter);
        if !self.hold_in_range(batch, affine) {
            for &(offset, node) in &batch.members {
                let at = self.graph.offset(batch.base, offset);
                self.push(batch, vec![node], Place::Checked { at });
            }
            return;
        }
        let holds_lanes = holds_lanes(self.graph.buffer(batch.buffer), self.graph.precision);
        if holds_lanes
            && let Some(Affine { start, step }) = affine
            && let Some(step @ (1 | -1)) = self.graph.as_int(step)
        {
            return self.contiguous(batch, start, step);
        }
        for adjacent in batch.members.chunk_by(|a, b| a.0 + 1 == b.0) {
            for run in adjacent.chunks(if holds_lanes { Place::MAX_RUN } else { 1 }) {
                let nodes: Vec<NodeId> = run.iter().map(|member| member.1).collect();
                let place = match affine {
                    Some(Affine { start, step })
                        if holds_lanes && self.graph.as_int(step) == Some(run.len() as i64) =>
                    {
                        Place::Packed { origin: self.graph.offset(start, run[0].0) }
                    }
                    _ => Place::Run { at: batch.base, offset: run[0].0 },
                };
                self.push(batch, nodes, place);
            }
        }
    }

    fn hold_in_range(&mut self, batch: &Batch, affine: Option<Affine>) -> bool {
        let first = batch.first_offset();
        let last = batch.last_offset();
        if self.intervals.prove_in_range(self.graph, batch.buffer, batch.base, (first, last)) {
            return true;
        }
        let Some(affine) = affine else { return false };
        let zero = self.graph.int(0);
        let start = self.graph.offset(affine.start, first);
        let first_element = Affine { start, ..affine };
        self.limits.range_within(
            self.graph,
            first_element,
            last - first,
            Bound::At(zero),
            Bound::Len(batch.buffer),
        );
        true
    }

    /// Additions at neighbouring offsets would overlap in memory, and each would wait for the store
    /// before it. So a term that lands where the next iteration adds is handed to that iteration.
    fn contiguous(&mut self, batch: &Batch, start: NodeId, step: i64) {
        let may_delay = !self.ordered.contains(&batch.buffer);
        let mut members = batch.members.clone();
        if step > 0 {
            members.reverse();
        }
        for chain in members.chunk_by(|ahead, behind| may_delay && ahead.0 == behind.0 + step) {
            let mut origin = self.graph.offset(start, chain[0].0);
            let mut node = chain[0].1;
            for &(offset, term) in &chain[1..] {
                origin = self.graph.offset(start, offset);
                let var = self.graph.var(
                    Ty::Float,
                    self.graph[self.counter].scope,
                    self.graph[node].dependence,
                );
                self.body.push(LaneStmt::Delay {
                    var,
                    value: node,
                    buffer: batch.buffer,
                    origin,
                    step,
                });
                node = self.graph.math(Prim::LooseAdd, &[term, var]);
            }
            self.push(batch, vec![node], Place::Contiguous { origin, is_reversed: step < 0 });
        }
    }

    fn push(&mut self, batch: &Batch, nodes: Vec<NodeId>, place: Place) {
        let buffer = batch.buffer;
        self.body.push(match batch.kind {
            Kind::Load => LaneStmt::Load { vars: nodes, buffer, place },
            Kind::Store => LaneStmt::Store { values: nodes, buffer, place },
            Kind::Add => LaneStmt::Add { values: nodes, buffer, place },
        });
    }
}

/// Whether the elements have the type of a lane. The tables of a generic model hold `f64`.
pub fn holds_lanes(buffer: &Buffer, precision: Precision) -> bool {
    buffer.ty == Ty::Float
        && !(precision == Precision::Generic && matches!(buffer.kind, BufferKind::Table(_)))
}
