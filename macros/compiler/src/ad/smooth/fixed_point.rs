//! Gives a loop that has converged the derivatives of its fixed point `u = g(u, p)`.
//!
//! The loop runs without derivatives. Each round of `u += (I - g_u)⁻¹ (g(u, p) - u)`, in
//! perturbations, then makes one more order of derivatives right. Where the loop turns out not to
//! have converged, it runs again with the derivatives of its steps.
//!
//! ```text
//! while !done(u) { u = g(u, p) }  =>  while !done(u) { u = stop_gradient(g(u, p)) }
//!                                     u += perturbation((I - g_u)⁻¹ (g(u, p) - u))
//! ```

use super::copy::{Copier, Run, last};
use super::edit::{moved, stop_gradient, when, with_derivatives};
use super::roots::{inverted, jacobian};
use super::sources::written_buffer;
use super::tangents::{magnitude, sum_of_magnitudes};
use super::thresholds::{
    MAX_CONDITION, MAX_TOLERANCE, NEAR_DISTANCE, NEAR_DISTANCE_AT_ZERO, NEAR_DISTANCE_IF_FAST,
};
use crate::graph::{Block, Dependence, Graph, Loop, LoopId, NodeId, Op, Prim, Stmt, Ty};
use crate::trace::Hints;
use indexmap::IndexMap;

/// Where statements are being added.
pub struct Corrector<'a> {
    pub graph: &'a mut Graph,
    pub hints: &'a mut Hints,
    pub scope: LoopId,
    pub out: &'a mut Block,
}

/// A loop, and what it has left.
struct Stopped<'a> {
    looped: &'a Loop,
    iteration: &'a Iteration,
    /// What the counter and the carried values were in the last iteration.
    entry: Vec<(NodeId, NodeId)>,
}

impl Corrector<'_> {
    /// Emits `old`, and adds what stands for its results to `replacements`.
    pub fn correct(
        &mut self,
        mut old: Loop,
        iteration: &Iteration,
        order: usize,
        replacements: &mut IndexMap<NodeId, NodeId>,
    ) {
        // An iteration inside this one has been corrected already.
        let mut known = Copier::new(Run::Same);
        let mut whole = Stmt::Loop(old);
        known.nodes.extend(replacements.iter().map(|(&old, &new)| (old, new)));
        whole.replace_operands(&mut |id| known.node(self.graph, id));
        known.pass_on(self.graph, self.hints);
        let exits = iteration
            .exits
            .iter()
            .map(|&(exit, value)| (known.node(self.graph, exit), value))
            .collect();
        let iteration = &Iteration { state: iteration.state.clone(), exits };
        iteration.exits.iter().for_each(|(exit, _)| _ = self.hints.equalities.swap_remove(exit));
        let has_memory = whole.contains(|stmt| {
            written_buffer(stmt)
                .is_some_and(|buffer| self.graph.buffer(buffer).dependence == Dependence::Active)
        });
        let Stmt::Loop(looped) = &whole else { unreachable!("it has just been wrapped") };
        old = looped.clone();

        // What it stores may be read later, so a loop with memory keeps its derivatives.
        let mut first =
            if has_memory { Copier::new(Run::Same) } else { Copier::stopping_gradients(Run::Same) };
        let Some(Stmt::Loop(mut run)) =
            first.block(self.graph, std::slice::from_ref(&whole), self.scope).0.pop()
        else {
            unreachable!("the copy of a loop is a loop")
        };
        first.pass_on(self.graph, self.hints);
        let mut keep = |graph: &mut Graph, id: NodeId| {
            let value = first.node(graph, id);
            let zero = graph.zero(graph[id].ty);
            (id, last(graph, &mut run, self.scope, zero, value))
        };
        let tops = old.carried.iter().map(|carried| carried.current).chain([old.counter]);
        let entry: Vec<_> = tops.map(|id| keep(self.graph, id)).collect();
        let exits: Vec<_> =
            iteration.exits.iter().map(|&(exit, _)| keep(self.graph, exit)).collect();
        let passed = passes_its_test(self.graph, &old, iteration);
        let passed = keep(self.graph, passed).1;
        let results: Vec<NodeId> = run.carried.iter().map(|carried| carried.result).collect();
        self.out.push(Stmt::Loop(run));

        let stopped = Stopped { looped: &old, iteration, entry };
        let mut state: Vec<NodeId> =
            iteration.state.iter().map(|&at| stop_gradient(self.graph, results[at])).collect();
        let (inverse, is_fixed) = self.linearised(&stopped, &state, passed);
        let going_on: Vec<_> =
            iteration.exits.iter().map(|&(exit, value)| (exit, self.graph.bool(value))).collect();
        let mut block = Vec::new();
        for _ in 0..order {
            let next = self.iterate(&stopped, &state, &going_on, &mut block);
            let differences = iteration
                .state
                .iter()
                .zip(&state)
                .map(|(&at, &own)| self.graph.math(Prim::Sub, &[next[at], own]));
            let differences: Vec<NodeId> = differences.collect();
            let zero = self.graph.float(0.0);
            let differences: Vec<NodeId> =
                differences.into_iter().map(|id| moved(self.graph, zero, id)).collect();
            let steps = product(self.graph, &inverse, &differences);
            state =
                state.iter().zip(steps).map(|(&own, step)| moved(self.graph, own, step)).collect();
        }
        let active: Vec<usize> = (0..old.carried.len())
            .filter(|&at| self.graph.is_active(old.carried[at].result))
            .collect();
        // What else the last iteration has computed follows the state.
        let mut corrected = if active.len() > state.len() {
            self.iterate(&stopped, &state, &exits, &mut block)
        } else {
            results.clone()
        };
        iteration.state.iter().zip(state).for_each(|(&at, own)| corrected[at] = own);
        self.out.push(when(is_fixed, block));

        let is_open = self.graph.not(is_fixed);
        let steps = if has_memory { results.clone() } else { self.steps(&old, is_open) };
        for (at, carried) in old.carried.iter().enumerate() {
            let derivatives = if active.contains(&at) {
                self.graph.select(is_fixed, corrected[at], steps[at])
            } else {
                results[at]
            };
            replacements
                .insert(carried.result, with_derivatives(self.graph, results[at], derivatives));
        }
    }

    /// A copier for one more iteration, from `state` and with `exits` as given.
    fn copier(
        &mut self,
        run: Run,
        stopped: &Stopped,
        state: &[NodeId],
        exits: &[(NodeId, NodeId)],
    ) -> Copier {
        let mut copier = Copier::new(run);
        copier.nodes.extend(stopped.entry.iter().chain(exits).copied());
        copier.nodes.extend(
            stopped
                .iteration
                .state
                .iter()
                .map(|&at| stopped.looped.carried[at].current)
                .zip(state.iter().copied()),
        );
        copier.own_memory(self.graph, &stopped.looped.body);
        copier
    }

    /// Adds an iteration to `out`, and gives all that it carries on.
    fn iterate(
        &mut self,
        stopped: &Stopped,
        state: &[NodeId],
        exits: &[(NodeId, NodeId)],
        out: &mut Block,
    ) -> Vec<NodeId> {
        let mut copier = self.copier(Run::Again, stopped, state, exits);
        out.extend(copier.block(self.graph, &stopped.looped.body, self.scope).0);
        let next = stopped
            .looped
            .carried
            .iter()
            .map(|carried| copier.node(self.graph, carried.next))
            .collect();
        copier.pass_on(self.graph, self.hints);
        next
    }

    /// `(I - g_u)⁻¹` at `state`, and whether that is a fixed point. The loop must have `passed` its
    /// test.
    fn linearised(
        &mut self,
        stopped: &Stopped,
        state: &[NodeId],
        passed: NodeId,
    ) -> (Vec<NodeId>, NodeId) {
        let n = state.len();
        let Stopped { looped, iteration, .. } = stopped;
        let unknowns: Vec<NodeId> = state
            .iter()
            .map(|_| self.graph.var(Ty::Float, self.scope, Dependence::Active))
            .collect();
        let going_on: Vec<_> =
            iteration.exits.iter().map(|&(exit, value)| (exit, self.graph.bool(value))).collect();
        let mut copier = self.copier(Run::Trial, stopped, &unknowns, &going_on);
        let graph = &mut *self.graph;
        let (block, runs) = copier.block(graph, &looped.body, self.scope);
        let next: Vec<NodeId> =
            iteration.state.iter().map(|&at| copier.node(graph, looped.carried[at].next)).collect();
        let (block, partials) = jacobian(graph, block, &unknowns, &next);

        let mut copier = Copier::stopping_gradients(Run::Same);
        copier.nodes.extend(unknowns.iter().copied().zip(state.iter().copied()));
        copier.own_memory(graph, &block);
        let mut block = copier.block(graph, &block, self.scope).0;
        let [next, partials, runs] = [next, partials, vec![runs]]
            .map(|nodes| nodes.into_iter().map(|id| copier.node(graph, id)).collect::<Vec<_>>());
        let mut entry = |(at, &partial): (usize, &NodeId)| {
            let identity = graph.float(f64::from(at % (n + 1) == 0));
            graph.math(Prim::Sub, &[identity, partial])
        };
        let matrix: Vec<NodeId> = partials.iter().enumerate().map(&mut entry).collect();
        let inverse = inverted(graph, &matrix, self.scope, &mut block);
        self.out.push(when(passed, block));

        let differences: Vec<NodeId> = next
            .iter()
            .zip(state)
            .map(|(&next, &own)| graph.math(Prim::Sub, &[next, own]))
            .collect();
        let errors = product(graph, &inverse, &differences);
        let [error, size, rate] =
            [&errors[..], state, &partials].map(|nodes| sum_of_magnitudes(graph, nodes));
        let [one, near, fast, tiny, worst] =
            [1.0, NEAR_DISTANCE, NEAR_DISTANCE_IF_FAST, NEAR_DISTANCE_AT_ZERO, MAX_CONDITION]
                .map(|value| graph.float(value));
        let rate = graph.math(Prim::Min, &[rate, one]);
        let weight = graph.math(Prim::Max, &[rate, fast]);
        let room = graph.math(Prim::Mul, &[near, size]);
        let error = graph.math(Prim::Mul, &[error, weight]);
        let room = graph.math(Prim::Max, &[room, tiny]);
        let mut tests = vec![runs[0], graph.compare(Op::LessEqual, error, room)];
        for &diagonal in inverse.iter().step_by(n + 1) {
            let condition = magnitude(graph, diagonal);
            tests.push(graph.compare(Op::Less, condition, worst));
        }
        (inverse, tests.into_iter().fold(passed, |all, test| graph.and(all, test)))
    }

    /// Runs `looped` again where `is_wanted`, and gives its results. A short one is unrolled, so
    /// that the code stays straight.
    fn steps(&mut self, looped: &Loop, is_wanted: NodeId) -> Vec<NodeId> {
        let graph = &mut *self.graph;
        let is_short = self.hints.loops[&looped.id].is_short;
        let Some(count) =
            graph.as_int(looped.trips).filter(|&count| is_short && count < crate::trace::ENDLESS)
        else {
            let mut copier = Copier::new(Run::Again);
            let whole = [Stmt::Loop(looped.clone())];
            copier.own_memory(graph, &whole);
            self.out.push(when(is_wanted, copier.block(graph, &whole, self.scope).0));
            copier.pass_on(graph, self.hints);
            return looped.carried.iter().map(|carried| copier.nodes[&carried.result]).collect();
        };
        let mut values: Vec<NodeId> =
            looped.carried.iter().map(|carried| carried.initial).collect();
        let mut runs = graph.bool(true);
        for counter in 0..count {
            let mut copier = Copier::new(Run::Again);
            copier.nodes.insert(looped.counter, graph.int(counter));
            copier.nodes.extend(
                looped.carried.iter().map(|carried| carried.current).zip(values.iter().copied()),
            );
            copier.own_memory(graph, &looped.body);
            let block = copier.block(graph, &looped.body, self.scope).0;
            let guard = graph.and(is_wanted, runs);
            self.out.extend((!block.is_empty()).then(|| when(guard, block)));
            for (value, carried) in values.iter_mut().zip(&looped.carried) {
                let next = copier.node(graph, carried.next);
                *value = graph.select(runs, next, *value);
            }
            let stops =
                copier.node(graph, looped.stop.expect("an iteration that converges has a test"));
            let goes_on = graph.not(stops);
            runs = graph.and(runs, goes_on);
            copier.pass_on(graph, self.hints);
        }
        values
    }
}

/// Whether an iteration ends the loop by a tolerance, and not by a count or a wide threshold.
fn passes_its_test(graph: &mut Graph, looped: &Loop, iteration: &Iteration) -> NodeId {
    let state: Vec<NodeId> = iteration.state.iter().map(|&at| looped.carried[at].current).collect();
    let [size, one, share] =
        [sum_of_magnitudes(graph, &state), graph.float(1.0), graph.float(MAX_TOLERANCE)];
    let size = graph.math(Prim::Max, &[size, one]);
    let loosest = graph.math(Prim::Mul, &[share, size]);
    let mut any = graph.bool(false);
    for &(exit, goes_on) in &iteration.exits {
        if graph[exit].operands().first().is_none_or(|&operand| graph[operand].ty == Ty::Float) {
            let mut ends = if goes_on { graph.not(exit) } else { exit };
            let bound = graph[exit].args[usize::from(!goes_on)];
            if matches!(graph[exit].op, Op::Less | Op::LessEqual) && graph[bound].scope != looped.id
            {
                let is_tight = graph.compare(Op::Less, bound, loosest);
                ends = graph.and(ends, is_tight);
            }
            any = graph.or(any, ends);
        }
    }
    looped.stop.map_or(any, |stop| graph.and(stop, any))
}

fn product(graph: &mut Graph, matrix: &[NodeId], vector: &[NodeId]) -> Vec<NodeId> {
    let mut row = |row: &[NodeId]| {
        row.iter().zip(vector).fold(graph.float(-0.0), |sum, (&entry, &element)| {
            let term = graph.math(Prim::Mul, &[entry, element]);
            graph.math(Prim::Add, &[sum, term])
        })
    };
    matrix.chunks(vector.len()).map(&mut row).collect()
}

pub struct Iteration {
    /// The positions of the carried floats that an iteration reads.
    pub state: Vec<usize>,
    /// The conditions that end the loop, each with its value while the loop goes on.
    pub exits: Vec<(NodeId, bool)>,
}
