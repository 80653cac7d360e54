//! Integer conditions, remainders and casts that are the same in all iterations but a few at the
//! ends.
//!
//! Each function gives the simpler node for the loop's interior, and records the limit under which
//! it is right. A poor guess about where the interior lies leaves more iterations to the scalar
//! loop, and does no other harm.
//!
//! ```text
//! x[(i + 1) % n]  =>  x[i + 1], under the limit i + 1 < n
//! ```

use super::Bound;
use super::limits::Limits;
use super::thresholds::{MAX_INDEX_STEP, MAX_PEELED_HEAD};
use crate::graph::{Affine, Graph, IntOp, LoopId, NodeId, Op, Ty};

pub struct Edges {
    pub counter: NodeId,
    pub trips: NodeId,
    pub limits: Limits,
}

impl Edges {
    /// The outcome of `a op b`. A check passes the outcome that it needs as `wanted`.
    pub fn compare(
        &mut self,
        graph: &mut Graph,
        op: Op,
        [a, b]: [NodeId; 2],
        wanted: Option<bool>,
    ) -> Option<NodeId> {
        let moves = |id: NodeId| graph[id].scope == graph[self.counter].scope;
        if graph[a].ty != Ty::Int || moves(a) == moves(b) {
            return None;
        }
        let is_flipped = moves(b);
        let (moving, bound) = if is_flipped { (b, a) } else { (a, b) };
        let value = graph.affine(moving, self.counter)?;
        let stays_below = match (op, wanted) {
            (Op::Equal, Some(true)) => return None,
            (Op::Equal, _) | (_, None) => self.is_mostly_below(graph, value, bound)?,
            (_, Some(outcome)) => outcome != is_flipped,
        };
        let bound_counts_as_below =
            if op == Op::Equal { !stays_below } else { (op == Op::LessEqual) != is_flipped };
        let threshold = if bound_counts_as_below { Bound::After(bound) } else { Bound::At(bound) };
        let zero = graph.int(0);
        let floor = if op == Op::LessUnsigned { Bound::At(zero) } else { Bound::Open };
        if stays_below {
            self.limits.within(graph, value, floor, threshold);
        } else {
            self.limits.within(graph, value, threshold, Bound::Open);
            if op == Op::LessUnsigned && graph.as_int(bound).is_none_or(i64::is_negative) {
                self.limits.within(graph, Affine { start: bound, step: zero }, floor, Bound::Open);
            }
        }
        Some(graph.bool(op != Op::Equal && stays_below != is_flipped))
    }

    /// On which side of `bound` most iterations lie, if they cross it near an end.
    fn is_mostly_below(&self, graph: &mut Graph, value: Affine, bound: NodeId) -> Option<bool> {
        let step = graph.as_int(value.step)?;
        let gap = graph.integer(IntOp::Sub, bound, value.start);
        let crosses_late = match graph.as_int(gap) {
            // A bound that an outer loop moves, as in `j != i`, may be anywhere.
            None => (graph[gap].scope == LoopId::TOP).then_some(true)?,
            Some(gap) => match (gap.checked_div(step)?, graph.as_int(self.trips)) {
                (crossing, Some(trips)) if crossing >= trips - trips / 4 => true,
                (crossing, trips)
                    if crossing <= trips.map_or(MAX_PEELED_HEAD, |trips| trips / 4) =>
                {
                    false
                }
                _ => return None,
            },
        };
        Some(crosses_late == (step > 0))
    }

    /// `dividend % divisor` as a difference, where it looks like the index of a periodic neighbour.
    pub fn remainder(
        &mut self,
        graph: &mut Graph,
        dividend: NodeId,
        divisor: NodeId,
    ) -> Option<NodeId> {
        let value = graph.affine(dividend, self.counter)?;
        let step = graph.as_int(value.step).filter(|step| step.unsigned_abs() == 1)?;
        if graph[divisor].scope == graph[self.counter].scope || !self.spans_the_loop(graph, divisor)
        {
            return None;
        }
        let zero = graph.int(0);
        let two = graph.int(2);
        let middle = graph.integer(IntOp::Div, self.trips, two);
        let advance = graph.scale(middle, step);
        let at_middle = graph.integer(IntOp::Add, value.start, advance);
        let quotient = graph.integer(IntOp::Div, at_middle, divisor);
        let multiple = graph.integer(IntOp::Mul, quotient, divisor);
        let start = graph.integer(IntOp::Sub, value.start, multiple);
        self.limits.within(graph, Affine { start, ..value }, Bound::At(zero), Bound::At(divisor));
        self.limits.within(graph, value, Bound::At(zero), Bound::Open);
        Some(graph.integer(IntOp::Sub, dividend, multiple))
    }

    /// `value as u32` as `value`, where it looks like an index. Indices wrap like that if `usize` has
    /// 32 bits.
    pub fn unwrapped(&mut self, graph: &mut Graph, value: NodeId) -> Option<NodeId> {
        (graph[value].ty == Ty::Int).then_some(())?;
        let affine = graph.affine(value, self.counter)?;
        graph
            .as_int(affine.step)
            .is_none_or(|step| step.unsigned_abs() <= MAX_INDEX_STEP)
            .then_some(())?;
        let [low, high] = [0, 1 << 32].map(|end| Bound::At(graph.int(end)));
        self.limits.within(graph, affine, low, high);
        Some(value)
    }

    /// A flattened nest, whose length is a product, passes through many periods.
    fn spans_the_loop(&self, graph: &Graph, period: NodeId) -> bool {
        match (graph.as_int(period), graph.as_int(self.trips)) {
            (Some(period), Some(trips)) => period >= trips,
            (Some(_), None) => false,
            (None, _) => {
                let parts = graph
                    .backward_slice(&[self.trips], |id| id == period || graph[id].ty != Ty::Int);
                !parts.iter().any(|&id| graph[id].op == Op::Integer(IntOp::Mul))
            }
        }
    }
}
