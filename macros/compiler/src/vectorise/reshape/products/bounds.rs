//! Indices that are linear in the counters of a nest, and their checks.

use crate::graph::{Block, Copier, Failure, Graph, IntOp, LoopId, NodeId, Op, Stmt};

/// Steps and trips below this cannot make an index wrap round.
const MODERATE: i64 = 1 << 30;

/// The three loops of a nest, from the outermost.
pub struct Axes {
    pub counters: [NodeId; 3],
    pub trips: [NodeId; 3],
}

/// `start` plus each counter times its step. None of these changes in the nest.
#[derive(Clone, Copy)]
pub struct Linear {
    pub start: NodeId,
    pub steps: [NodeId; 3],
}

impl Axes {
    fn moves(&self, graph: &Graph, id: NodeId) -> bool {
        graph.changes_in(id, graph[self.counters[0]].scope)
    }

    pub fn linear(&self, graph: &mut Graph, index: NodeId) -> Option<Linear> {
        let mut linear = Linear { start: index, steps: [index; 3] };
        for axis in (0..3).rev() {
            let affine = graph.affine(linear.start, self.counters[axis])?;
            (!self.moves(graph, affine.step)).then_some(())?;
            (linear.start, linear.steps[axis]) = (affine.start, affine.step);
        }
        Some(linear)
    }

    /// Takes `checks` out of the innermost loop, and gives what makes them before the nest. Only those
    /// for overflow, which few optimised builds have, may stay.
    pub fn check_first(
        &self,
        graph: &mut Graph,
        checks: &mut Block,
        scope: LoopId,
    ) -> Option<Block> {
        let mut all = graph.bool(true);
        let mut taken = Block::new();
        for check in std::mem::take(checks) {
            let Stmt::Check { holds, failure } = check else { return None };
            let mut is_linear = true;
            check.for_each_operand(|id| {
                is_linear &= id == holds || self.linear(graph, id).is_some()
            });
            match self.throughout(graph, holds).filter(|_| is_linear) {
                Some(holds) => {
                    all = graph.and(all, holds);
                    taken.push(check)
                }
                None if matches!(failure, Failure::Overflow(_)) => checks.push(check),
                None => return None,
            }
        }
        // Where one may fail, they all run, to panic as the model does.
        let each = self.nest(graph, 0, scope, &mut Copier::default(), &taken);
        Some(vec![Stmt::when(graph.not(all), each)])
    }

    fn nest(
        &self,
        graph: &mut Graph,
        axis: usize,
        scope: LoopId,
        copier: &mut Copier,
        body: &[Stmt],
    ) -> Block {
        let Some(&own) = self.counters.get(axis) else { return copier.block(graph, body, scope) };
        let mut looped = graph.counted(scope, self.trips[axis], &mut |graph, id, counter| {
            copier.nodes.insert(own, counter);
            self.nest(graph, axis + 1, id, copier, body)
        });
        if let Stmt::Loop(looped) = &mut looped {
            looped.is_rare = true;
        }
        vec![looped]
    }

    /// A condition under which `holds` does in every iteration.
    fn throughout(&self, graph: &mut Graph, holds: NodeId) -> Option<NodeId> {
        if !self.moves(graph, holds) {
            return Some(holds);
        }
        let [index, len, _] = graph[holds].args;
        (graph[holds].op == Op::LessUnsigned && !self.moves(graph, len)).then_some(())?;
        let Linear { start, steps } = self.linear(graph, index)?;
        let [zero, limit] = [0, 2 * MODERATE].map(|value| graph.int(value));
        let [mut least, mut most] = [start; 2];
        let mut tests: Vec<NodeId> = Vec::new();
        for (step, trips) in steps.into_iter().zip(self.trips) {
            let last = graph.offset(trips, -1);
            let span = graph.integer(IntOp::Mul, step, last);
            let [below, above] = [graph.int_min(span, zero), graph.int_max(span, zero)];
            least = graph.integer(IntOp::Add, least, below);
            most = graph.integer(IntOp::Add, most, above);
            for factor in [step, last] {
                let shifted = graph.offset(factor, MODERATE);
                tests.push(graph.compare(Op::LessUnsigned, shifted, limit));
            }
        }
        tests.extend([
            graph.compare(Op::LessEqual, zero, least),
            graph.compare(Op::LessEqual, least, most),
            graph.compare(Op::LessUnsigned, most, len),
        ]);
        tests.into_iter().reduce(|all, test| graph.and(all, test))
    }
}
