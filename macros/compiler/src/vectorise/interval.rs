//! Bounds on integers, known at expansion. Unchecked accesses rely on them, so any doubt gives
//! `None`.

use super::thresholds::MAX_INTERVAL_NODES;
use crate::graph::{BufferId, BufferKind, Graph, IntOp, Node, NodeId, Op};
use indexmap::IndexMap;

/// The lowest and the highest value.
type Interval = (i64, i64);

#[derive(Default)]
pub struct Intervals {
    counters: IndexMap<NodeId, Interval>,
}

impl Intervals {
    pub fn add_counter(&mut self, graph: &Graph, counter: NodeId, trips: NodeId) {
        if let Some((_, most)) = self.of(graph, trips, &mut { MAX_INTERVAL_NODES }) {
            self.counters.insert(counter, (0, most.max(1) - 1));
        }
    }

    /// Whether `base + offset` is always an index into `buffer`, for every offset from `first` to
    /// `last`.
    pub fn prove_in_range(
        &self,
        graph: &Graph,
        buffer: BufferId,
        base: NodeId,
        (first, last): (i64, i64),
    ) -> bool {
        let indices = self
            .of(graph, base, &mut { MAX_INTERVAL_NODES })
            .and_then(|base| arithmetic(IntOp::Add, base, (first, last)));
        fits(indices, graph.buffer(buffer).len)
    }

    fn of(&self, graph: &Graph, id: NodeId, budget: &mut u32) -> Option<Interval> {
        *budget = budget.checked_sub(1)?;
        let Node { op, args: [a, b, c], .. } = graph[id];
        match op {
            Op::Int(value) => Some((value, value)),
            Op::Var => self.counters.get(&id).copied(),
            Op::Integer(op) => {
                arithmetic(op, self.of(graph, a, budget)?, self.of(graph, b, budget)?)
            }
            Op::Select => Some(union(self.of(graph, b, budget)?, self.of(graph, c, budget)?)),
            Op::Read(buffer) => {
                let BufferKind::Table(entries) = &graph.buffer(buffer).kind else { return None };
                let values = entries.iter().filter_map(|&entry| graph.as_int(entry));
                let held = values.map(|value| (value, value)).reduce(union)?;
                Some(if fits(self.of(graph, a, budget), Some(entries.len())) {
                    held
                } else {
                    union(held, (0, 0))
                })
            }
            _ => None,
        }
    }
}

fn fits(indices: Option<Interval>, len: Option<usize>) -> bool {
    indices.zip(len).is_some_and(|((low, high), len)| low >= 0 && (high as u64) < len as u64)
}

fn union(a: Interval, b: Interval) -> Interval {
    (a.0.min(b.0), a.1.max(b.1))
}

fn arithmetic(op: IntOp, a: Interval, b: Interval) -> Option<Interval> {
    match op {
        IntOp::Add => Some((a.0.checked_add(b.0)?, a.1.checked_add(b.1)?)),
        IntOp::Sub => Some((a.0.checked_sub(b.1)?, a.1.checked_sub(b.0)?)),
        IntOp::Mul => {
            let corners = [
                a.0.checked_mul(b.0)?,
                a.0.checked_mul(b.1)?,
                a.1.checked_mul(b.0)?,
                a.1.checked_mul(b.1)?,
            ];
            corners.into_iter().map(|corner| (corner, corner)).reduce(union)
        }
        _ if a.0 < 0 || b.0 <= 0 => None,
        IntOp::Div | IntOp::DivUnsigned => Some((a.0 / b.1, a.1 / b.0)),
        IntOp::Rem | IntOp::RemUnsigned => Some((0, a.1.min(b.1 - 1))),
    }
}
