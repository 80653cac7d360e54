//! Bounds an integer in terms of the counter of one loop, whatever the loops inside it do.

use super::thresholds::{MAX_BOUNDED_TRIPS, MAX_INDEX_NODES};
use super::{Graph, IntOp, Loop, Node, NodeId, Op, Stmt};
use indexmap::IndexMap;

/// `step * i + low ..= step * i + high`, where none of the three changes in the loop.
#[derive(Clone, Copy, PartialEq)]
pub struct Reach {
    pub step: NodeId,
    pub low: NodeId,
    pub high: NodeId,
}

impl Reach {
    pub fn nodes(self) -> [NodeId; 3] {
        [self.step, self.low, self.high]
    }

    /// Itself if `holds`, and else what covers any buffer.
    pub fn only_if(self, graph: &mut Graph, holds: NodeId) -> Self {
        let [lowest, highest] = [i64::MIN / 2, i64::MAX / 2].map(|end| graph.int(end));
        let [low, high] = [(self.low, lowest), (self.high, highest)]
            .map(|(own, end)| graph.select(holds, own, end));
        Self { low, high, ..self }
    }

    /// What covers both, if they move together.
    pub fn with(self, graph: &mut Graph, other: Self) -> Option<Self> {
        (self.step == other.step).then(|| Self {
            step: self.step,
            low: ordered(graph, self.low, other.low)[0],
            high: ordered(graph, self.high, other.high)[1],
        })
    }
}

/// The lesser and the greater.
fn ordered(graph: &mut Graph, a: NodeId, b: NodeId) -> [NodeId; 2] {
    match graph.gap(a, b) {
        Some(..=0) => [a, b],
        Some(_) => [b, a],
        None => [graph.int_min(a, b), graph.int_max(a, b)],
    }
}

pub struct Reaches<'a> {
    looped: &'a Loop,
    /// By the counter of each loop inside it that runs to its end.
    trips: IndexMap<NodeId, NodeId>,
}

impl<'a> Reaches<'a> {
    pub fn within(looped: &'a Loop) -> Self {
        let mut trips: IndexMap<NodeId, NodeId> = IndexMap::new();
        looped.walk(&mut |stmt| {
            if let Stmt::Loop(inner @ Loop { stop: None, .. }) = stmt {
                trips.insert(inner.counter, inner.trips);
            }
        });
        Self { looped, trips }
    }

    pub fn of(&self, graph: &mut Graph, index: NodeId) -> Option<Reach> {
        self.search(graph, index, false, &mut { MAX_INDEX_NODES })
    }

    /// What `count` does not exceed in any iteration.
    pub fn most(&self, graph: &mut Graph, count: NodeId) -> Option<NodeId> {
        let reach = self.search(graph, count, true, &mut { MAX_INDEX_NODES })?;
        Some(self.throughout(graph, reach).high)
    }

    /// Whether the bounds on all inner loops are small, so that no reach has wrapped around.
    pub fn are_moderate(&self, graph: &mut Graph) -> NodeId {
        let limit = graph.int(MAX_BOUNDED_TRIPS);
        let mut all = graph.bool(true);
        for &trips in self.trips.values() {
            if let Some(most) = self.most(graph, trips) {
                let is_small = graph.compare(Op::Less, most, limit);
                all = graph.and(all, is_small);
            }
        }
        all
    }

    /// What covers `reach` in all iterations.
    pub fn throughout(&self, graph: &mut Graph, reach: Reach) -> Reach {
        let zero = graph.int(0);
        let last = graph.offset(self.looped.trips, -1);
        let travel = graph.integer(IntOp::Mul, last, reach.step);
        let [back, forth] = ordered(graph, zero, travel);
        Reach {
            step: zero,
            low: graph.integer(IntOp::Add, reach.low, back),
            high: graph.integer(IntOp::Add, reach.high, forth),
        }
    }

    /// If it `is_rough`, a choice between values that move apart is bounded for all iterations.
    fn search(
        &self,
        graph: &mut Graph,
        id: NodeId,
        is_rough: bool,
        budget: &mut u32,
    ) -> Option<Reach> {
        *budget = budget.checked_sub(1)?;
        let zero = graph.int(0);
        if !graph.changes_in(id, self.looped.id) {
            return Some(Reach { step: zero, low: id, high: id });
        } else if id == self.looped.counter {
            return Some(Reach { step: graph.int(1), low: zero, high: zero });
        } else if let Some(&trips) = self.trips.get(&id) {
            let trips = self.search(graph, trips, true, budget)?;
            let most = self.throughout(graph, trips).high;
            return Some(Reach { step: zero, low: zero, high: graph.offset(most, -1) });
        }
        let Node { op, args, .. } = graph[id];
        // A reversed loop counts down from its trips.
        if op == Op::Integer(IntOp::Sub) && self.trips.get(&args[1]) == Some(&args[0]) {
            let counter = self.search(graph, args[1], is_rough, budget)?;
            return Some(Reach {
                step: zero,
                low: graph.int(1),
                high: graph.offset(counter.high, 1),
            });
        }
        let sides = match op {
            Op::Integer(_) => [args[0], args[1]],
            Op::Select => [args[1], args[2]],
            _ => return None,
        };
        let a = self.search(graph, sides[0], is_rough, budget)?;
        let b = self.search(graph, sides[1], is_rough, budget)?;
        let is_fixed = |reach: Reach| reach.step == zero && reach.low == reach.high;
        match op {
            Op::Integer(op @ (IntOp::Add | IntOp::Sub)) => {
                let [low, high] = if op == IntOp::Add { [b.low, b.high] } else { [b.high, b.low] };
                Some(Reach {
                    step: graph.integer(op, a.step, b.step),
                    low: graph.integer(op, a.low, low),
                    high: graph.integer(op, a.high, high),
                })
            }
            Op::Integer(IntOp::Mul) if is_fixed(a) || is_fixed(b) => {
                let (moving, factor) = if is_fixed(b) { (a, b.low) } else { (b, a.low) };
                let [step, one, other] =
                    moving.nodes().map(|node| graph.integer(IntOp::Mul, node, factor));
                let [low, high] = match graph.as_int(factor) {
                    Some(0..) => [one, other],
                    _ => ordered(graph, one, other),
                };
                Some(Reach { step, low, high })
            }
            // A remainder by zero is zero, and one by more than `i64::MAX` changes nothing.
            Op::Integer(IntOp::RemUnsigned) if a.step == zero && is_fixed(b) => {
                let [is_huge, last] =
                    [graph.compare(Op::Less, b.low, zero), graph.offset(b.low, -1)];
                let last = graph.select(is_huge, a.high, last);
                Some(Reach { step: zero, low: zero, high: ordered(graph, zero, last)[1] })
            }
            Op::Select if is_rough => {
                let [a, b] = [a, b].map(|side| self.throughout(graph, side));
                let is_least = graph[args[0]].op == Op::Less && graph[args[0]].operands() == sides;
                let high = ordered(graph, a.high, b.high)[usize::from(!is_least)];
                Some(Reach { high, ..a.with(graph, b)? })
            }
            Op::Select => a.with(graph, b),
            _ => None,
        }
    }
}
