//! Collects a wide loop's limits, and merges those that differ only by a constant offset.

use super::thresholds::MAX_OFFSET;
use super::{Bound, Limit};
use crate::graph::{Affine, Graph, IntOp, Loop, NodeId, Op};

#[derive(Default)]
pub struct Limits {
    ranges: Vec<Range>,
    others: Vec<Limit>,
}

/// `low <= base + offset + step * i < high` for every offset from `first` to `last`.
struct Range {
    base: NodeId,
    step: NodeId,
    bounds: (Bound, Bound),
    first: i64,
    last: i64,
}

/// `id` as a base and a moderate constant. The base of a constant is zero.
pub fn split(graph: &mut Graph, id: NodeId) -> (NodeId, i64) {
    let (base, offset) = match graph.as_int(id) {
        Some(constant) => (graph.int(0), constant),
        None => graph.split_offset(id),
    };
    if offset.unsigned_abs() <= MAX_OFFSET { (base, offset) } else { (id, 0) }
}

/// The first and the last value of `start` in `outer`. If it might wrap between them, the last is
/// the lowest integer.
fn extremes(graph: &mut Graph, start: NodeId, outer: &Loop) -> Option<[NodeId; 2]> {
    let Affine { start: first, step } =
        graph.affine(start, outer.counter).filter(|_| graph[start].scope == outer.id)?;
    let steps = graph.offset(outer.trips, -1);
    let shifted = graph.offset(step, 1 << 30);
    let limit = graph.int(1 << 31);
    let [few, small] =
        [steps, shifted].map(|factor| graph.compare(Op::LessUnsigned, factor, limit));
    let is_moderate = graph.and(few, small);
    let distance = graph.integer(IntOp::Mul, steps, step);
    let last = graph.integer(IntOp::Add, first, distance);
    let lowest = graph.int(i64::MIN);
    Some([first, graph.select(is_moderate, last, lowest)])
}

impl Limits {
    /// Requires `low <= value < high`.
    pub fn within(&mut self, graph: &mut Graph, value: Affine, low: Bound, high: Bound) {
        self.range_within(graph, value, 0, low, high);
    }

    /// Requires `low <= value` and `value + reach < high`.
    pub fn range_within(
        &mut self,
        graph: &mut Graph,
        value: Affine,
        reach: i64,
        low: Bound,
        high: Bound,
    ) {
        let (base, offset) = split(graph, value.start);
        let step = value.step;
        let bounds = (low, high);
        match self
            .ranges
            .iter_mut()
            .find(|range| (range.base, range.step, range.bounds) == (base, step, bounds))
        {
            Some(range) => {
                (range.first, range.last) =
                    (range.first.min(offset), range.last.max(offset + reach))
            }
            None => {
                self.ranges.push(Range { base, step, bounds, first: offset, last: offset + reach })
            }
        }
    }

    pub fn push(&mut self, limit: Limit) {
        if !self.others.contains(&limit) {
            self.others.push(limit);
        }
    }

    /// A check of an index and the access that it guards need only one test between them.
    fn merge_checks_with_accesses(&mut self) {
        let extent =
            |range: &Range| (range.base, range.step, range.bounds.0, range.first, range.last);
        for range in std::mem::take(&mut self.ranges) {
            let merge = |known: &mut Range| match (known.bounds.1, range.bounds.1) {
                (Bound::At(len), Bound::Len(buffer)) if extent(known) == extent(&range) => {
                    known.bounds.1 = Bound::AtMostLen(len, buffer);
                    true
                }
                _ => false,
            };
            if !self.ranges.iter_mut().any(merge) {
                self.ranges.push(range);
            }
        }
    }

    /// `outer` is the loop around, if each of its iterations runs this one for as long.
    pub fn finish(mut self, graph: &mut Graph, outer: Option<&Loop>) -> Vec<Limit> {
        self.merge_checks_with_accesses();
        let limit = |Range { base, step, bounds: (low, high), first, last }: Range| {
            let start = graph.offset(base, first);
            let extremes = outer.and_then(|outer| extremes(graph, start, outer));
            Limit::Within { start, step, reach: last - first, low, high, extremes }
        };
        self.ranges.into_iter().map(limit).chain(self.others).collect()
    }
}
