//! The reverse sweep of a loop: within each of its iterations, or as a loop of its own.

use super::checkpoints::Plan;
use super::{Level, Reverse};
use crate::ad::chain::{Derivative, resolve};
use crate::graph::loose::plus;
use crate::graph::{
    Block, BufferId, Carried, Dependence, IntOp, Loop, NodeId, Stmt, Ty, exchanged, is_sum,
};

impl Reverse<'_> {
    /// Reverses a loop, and returns what must run before it.
    pub(super) fn repeat(&mut self, looped: &mut Loop, conditions: &[NodeId]) -> Block {
        if self.exchange(looped, conditions).is_some() {
            return Vec::new();
        }
        let active: Vec<usize> = (0..looped.carried.len())
            .filter(|&position| self.graph.is_active(looped.carried[position].current))
            .collect();
        if let Some(first) = active.iter().map(|&position| looped.carried[position].result).min() {
            self.drain(first);
        }
        let mut sums: Vec<(Carried, Derivative)> = Vec::new();
        let mut states: Vec<(Carried, Option<Derivative>)> = Vec::new();
        for position in active {
            let carried = looped.carried[position];
            let adjoint = self.take(looped.carried[position].result);
            if is_sum(self.graph, looped, position, &|id| !self.graph.is_active(id)) {
                sums.extend(adjoint.map(|adjoint| (carried, adjoint)))
            } else {
                states.push((carried, adjoint))
            }
        }
        let touches = |test: &dyn Fn(&BufferId) -> bool| {
            looped.contains(&|stmt| stmt.buffer().as_ref().is_some_and(test))
        };
        let uses_shadows = touches(&|buffer| self.shadows.contains_key(buffer));
        let is_output = touches(&|buffer| self.direct.contains_key(buffer));
        if sums.is_empty()
            && states.iter().all(|state| state.1.is_none())
            && !uses_shadows
            && !is_output
        {
            return Vec::new();
        }
        let guard = self.guard(conditions);
        let seeds: Vec<NodeId> = sums
            .iter()
            .flat_map(|(_, adjoint)| adjoint.predicate.into_iter().chain([adjoint.value]))
            .collect();
        let private = self.survey.mentions.private(self.graph, looped);
        let is_later = |id: &NodeId| self.survey.is_defined_later(self.graph, *id, looped);
        let is_fused = states.is_empty()
            && self.rematerialise.reversed_loops.is_empty()
            && self.keeps_iterations_apart(looped, &private)
            && !self.graph.backward_slice(&seeds, |_| false).iter().any(is_later);

        let parent = self.level().reverse;
        let is_recurrence = !states.is_empty();
        let plan = (!is_fused && self.levels.len() == 1)
            .then(|| {
                let changed = &self.levels[0].changed;
                self.checkpoints.plan(self.graph, looped, is_recurrence, changed, &private)
            })
            .flatten();
        let mut reversed = (!is_fused)
            .then(|| self.start_reversal(looped, is_recurrence, conditions, plan.as_ref()));
        let scope = reversed.as_ref().map_or(looped.id, |reverse| reverse.id);
        self.levels.push(Level::new(looped.id, scope));
        sums.iter().for_each(|&(carried, adjoint)| self.contribute(carried.next, adjoint));
        let currents: Vec<NodeId> = states.iter().map(|_| self.new_var(scope)).collect();
        // A state that is not read after the loop starts with a zero adjoint, and may be infinite.
        let has_choices = self.survey.has_choices;
        let of_state = |var: NodeId, last: Option<Derivative>| Derivative {
            has_strong_zero: has_choices || last.is_none(),
            ..Derivative::of(var)
        };
        for (&(carried, adjoint), &current) in states.iter().zip(&currents) {
            self.contribute(carried.next, of_state(current, adjoint));
        }
        let body = self.scope_body(&mut looped.body);
        let level = self.levels.pop().expect("it has just been pushed");

        // Each adjoint that leaves the loop, and the node that it is added to.
        let mut carried: Vec<Carried> = Vec::new();
        let mut leaving: Vec<(NodeId, Derivative)> =
            sums.iter().map(|(sum, adjoint)| (sum.initial, *adjoint)).collect();
        for ((state, adjoint), current) in states.into_iter().zip(currents) {
            let initial = resolve(self.graph, adjoint);
            let next = resolve(self.graph, level.pending.get(&state.current.0).copied());
            carried.push(Carried { current, initial, next, result: self.new_var(parent) });
            leaving.push((state.initial, of_state(carried[carried.len() - 1].result, adjoint)));
        }
        let trips = reversed.as_ref().map_or(looped.trips, |reverse| reverse.trips);
        let has_run = self.graph.is_positive(trips);
        for (id, term) in level.outer {
            let current = self.new_var(scope);
            let result = self.new_var(parent);
            let value = term.resolve(self.graph);
            carried.push(Carried {
                current,
                initial: self.graph.float(0.0),
                next: plus(self.graph, current, value),
                result,
            });
            leaving.push((
                NodeId(id),
                Derivative {
                    has_strong_zero: term.has_strong_zero || term.predicate.is_some(),
                    ..Derivative::of(result)
                }
                .predicated(self.graph, Some(has_run)),
            ));
        }
        let target = reversed.as_mut().unwrap_or(looped);
        target.body.extend(body);
        target.carried.extend(carried);
        target.disjoint = false;
        let shadows = private.iter().filter_map(|buffer| self.shadows.get(buffer));
        target.private.extend(shadows.map(|shadow| shadow.buffer));
        let before = reversed.map_or(Vec::new(), |mut reverse| {
            let mut before = self.rematerialise.leave(self.graph, looped, &mut reverse);
            if let Some(plan) = plan {
                let per_step = self.rematerialise.slots.per_step;
                before = plan.apply(self.graph, before, [looped, &mut reverse], per_step);
            }
            self.emit(guard, Stmt::Loop(reverse));
            before
        });
        for (id, adjoint) in leaving {
            let adjoint = adjoint.predicated(self.graph, guard);
            self.contribute(id, adjoint);
        }
        before
    }

    /// The adjoints of buffers that trade places do the same.
    fn exchange(&mut self, looped: &Loop, conditions: &[NodeId]) -> Option<()> {
        let shadow = |buffer: BufferId| Some(self.shadows.get(&buffer)?.buffer);
        let pairs: Vec<[BufferId; 2]> = exchanged(looped, &looped.body)?
            .into_iter()
            .map(|[a, b]| Some([shadow(a)?, shadow(b)?]))
            .collect::<Option<_>>()?;
        let guard = self.guard(conditions);
        let len = self.value(looped.trips);
        let scope = self.level().reverse;
        let reverse = self.graph.exchange(scope, &pairs, len);
        self.emit(guard, Stmt::Loop(reverse));
        Some(())
    }

    /// Whether nothing changes `buffer` from the statement at hand until its reverse sweep.
    fn is_settled(&self, buffer: BufferId) -> bool {
        let mut levels = self.levels.iter().rev();
        !self.survey.lent.contains(&buffer)
            && levels
                .find(|level| level.scope == level.reverse)
                .is_some_and(|level| !level.changed.contains(&buffer))
    }

    /// Whether the adjoints of the memory that `looped` touches can be passed on within each
    /// iteration.
    fn keeps_iterations_apart(&self, looped: &Loop, private: &[BufferId]) -> bool {
        let is_apart = |buffer: BufferId| {
            !self.shadows.contains_key(&buffer)
                || self.is_settled(buffer)
                || private.contains(&buffer)
        };
        !looped.contains(&|stmt| stmt.buffer().is_some_and(|buffer| !is_apart(buffer)))
    }

    /// The empty reverse loop of `looped`, which counts its iterations if it may stop early.
    fn start_reversal(
        &mut self,
        looped: &mut Loop,
        is_recurrence: bool,
        conditions: &[NodeId],
        plan: Option<&Plan>,
    ) -> Loop {
        let &mut Level { scope, reverse: parent, .. } = self.level();
        let mut trips = looped.trips;
        if looped.stop.is_some() {
            let current = self.graph.var(Ty::Int, looped.id, Dependence::Discrete);
            trips = self.graph.var(Ty::Int, scope, Dependence::Discrete);
            looped.carried.push(Carried {
                current,
                initial: self.graph.int(0),
                next: self.graph.offset(current, 1),
                result: trips,
            });
        }
        let trips = self.value(trips);
        let (id, counter) = self.graph.new_loop(parent);
        let last = self.graph.offset(trips, -1);
        let iteration = self.graph.integer(IntOp::Sub, last, counter);
        // Within one iteration of a loop that does both sweeps at once, a tape is short and stays
        // in the cache.
        let is_brief =
            self.levels.get(1).is_some_and(|outermost| outermost.scope == outermost.reverse);
        let mut loads: Vec<(NodeId, (BufferId, NodeId))> = Vec::new();
        looped.walk(&mut |stmt| {
            if let Stmt::Load { var, buffer, index } = *stmt
                && self.is_settled(buffer)
            {
                loads.push((var, (buffer, index)));
            }
        });
        let Reverse { graph, rematerialise, survey, .. } = self;
        rematerialise.repeatable.extend(loads);
        let is_rare = !conditions.is_empty() && !is_brief;
        let slots = &mut rematerialise.slots;
        slots.enter(graph, looped, scope, is_rare, plan.map(|plan| plan.segment));
        slots.snapshot(graph, looped, &survey.lent, &mut rematerialise.repeatable);
        let is_nested = !rematerialise.reversed_loops.is_empty();
        rematerialise.enter(looped, id, iteration, is_recurrence || is_brief || is_nested);
        Loop {
            is_parallel: looped.is_parallel,
            gathers: looped.gathers,
            is_reversed: true,
            ..Loop::new(id, counter, trips, Vec::new())
        }
    }
}
