//! Reverse mode over loops, branches and buffers.
//!
//! Adjoints flow through the nodes of each scope from the latest to the earliest, and wait at each
//! variable until the statement that defines it is reversed. A loop that only sums, and whose
//! adjoints are known before it starts, does its reverse sweep in the same iteration, unless
//! derivatives pass between its iterations through memory. Any other loop runs again, backwards.
//!
//! ```text
//! for i { u = sin(u) * x[i] }  =>  for i { tape[i] = u; u = sin(u) * x[i] }
//!                                  for i, backwards {
//!                                    dx[i] += du * sin(tape[i])
//!                                    du = du * x[i] * cos(tape[i])
//!                                  }
//! ```

mod private;
mod rematerialise;
pub mod seeds;
mod survey;

use super::shadow::{Shadow, Shadows, counted_loop};
use crate::ad::chain::{Derivative, resolve};
use crate::ad::partials::partials;
use crate::graph::loose::{both, plus};
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Carried, Dependence, Graph, IntOp, Loop, LoopId, NodeId,
    Op, Stmt, Ty,
};
use indexmap::{IndexMap, IndexSet};
use rematerialise::{Rematerialiser, ReversedLoop};
use seeds::{OutputRange, Seeds};
use std::collections::BTreeMap;
use survey::{Survey, is_sum};

/// `block`, followed by what adds the adjoint of each input to its place in `inputs`.
/// The adjoints of other inputs at fixed indices come second, by the index of their node.
/// `memories` are the lengths of the `Output` buffers.
pub fn sweep(
    graph: &mut Graph,
    mut block: Block,
    seeds: &Seeds,
    inputs: Shadows,
    memories: &[(BufferId, NodeId)],
) -> (Block, BTreeMap<u32, Derivative>) {
    let roots: Vec<NodeId> = seeds.scalars.iter().map(|seed| seed.0).collect();
    let survey = Survey::of(graph, &block, &roots);
    let mut this = Reverse {
        graph,
        survey,
        shadows: inputs,
        direct: IndexMap::new(),
        outputs: seeds.ranges.iter().map(|range| range.buffer).collect(),
        rematerialise: Rematerialiser::default(),
        levels: vec![Level::new(LoopId::TOP, LoopId::TOP)],
        position: 0,
    };
    let mut opening: Block = Vec::new();
    let mut seeding: Block = Vec::new();
    for range in &seeds.ranges {
        let is_alone =
            seeds.ranges.iter().filter(|other| other.buffer == range.buffer).count() == 1;
        let is_whole = memories.contains(&(range.buffer, range.len))
            || this.survey.is_filled(this.graph, range);
        let is_final = is_alone
            && is_whole
            && !this.survey.loaded.contains(&range.buffer)
            && this.survey.is_written_once(this.graph, range.buffer);
        if is_final
            && range.weights.is_none_or(|weights| this.is_known_at_start(weights.offset, &block))
        {
            this.direct.insert(range.buffer, range.weights);
        } else if this.graph.buffer(range.buffer).dependence == Dependence::Active {
            seeding.push(this.seed(range));
        }
    }
    for buffer in this.survey.loaded.iter().copied().collect::<Vec<BufferId>>() {
        this.shadows.entry(buffer).or_insert_with(|| Shadow::beside(this.graph, buffer));
    }
    for &(buffer, len) in memories {
        opening.extend(
            this.shadows.get(&buffer).into_iter().flat_map(|shadow| shadow.zeroed(this.graph, len)),
        );
    }
    for &(output, weight) in &seeds.scalars {
        this.contribute(output, Derivative::of(weight));
    }
    let reverse = this.scope_body(&mut block);
    this.clear_shadows(&mut block);
    ([opening, block, seeding, reverse].concat(), std::mem::take(&mut this.level().pending))
}

/// The adjoints of one scope.
struct Level {
    scope: LoopId,
    /// The scope of its reverse sweep. That is the same scope if both sweeps run in one iteration.
    reverse: LoopId,
    pending: BTreeMap<u32, Derivative>,
    /// What it adds to the adjoints of the scopes around it.
    outer: BTreeMap<u32, Derivative>,
    out: Block,
}

impl Level {
    fn new(scope: LoopId, reverse: LoopId) -> Self {
        Self { scope, reverse, pending: BTreeMap::new(), outer: BTreeMap::new(), out: Vec::new() }
    }
}

struct Reverse<'a> {
    graph: &'a mut Graph,
    survey: Survey,
    shadows: Shadows,
    /// Outputs that are stored once and never loaded, whose adjoints are their weights.
    direct: IndexMap<BufferId, Option<Shadow>>,
    outputs: Vec<BufferId>,
    rematerialise: Rematerialiser,
    levels: Vec<Level>,
    /// The top-level statement that is being reversed.
    position: usize,
}

impl Reverse<'_> {
    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the top level stays")
    }

    fn value(&mut self, id: NodeId) -> NodeId {
        self.rematerialise.value(self.graph, id)
    }

    fn is_known_at_start(&self, id: NodeId, block: &[Stmt]) -> bool {
        let mut is_known = true;
        let backward_slice = self.graph.backward_slice(&[id], |_| false);
        block.iter().for_each(|stmt| {
            stmt.walk(&mut |inner| {
                inner.for_each_definition(|var| is_known &= !backward_slice.contains(&var))
            })
        });
        is_known
    }

    fn seed(&mut self, range: &OutputRange) -> Stmt {
        let shadow = *self
            .shadows
            .entry(range.buffer)
            .or_insert_with(|| Shadow::beside(self.graph, range.buffer));
        counted_loop(self.graph, range.len, |graph, counter| {
            let value = weight(graph, range.weights, counter);
            Stmt::Add {
                buffer: shadow.buffer,
                index: graph.integer(IntOp::Add, range.start, counter),
                value,
            }
        })
    }

    /// Makes the forward sweep keep the adjoints of temporaries as long as they are, and zero
    /// wherever they are stored.
    fn clear_shadows(&mut self, block: &mut Block) {
        let zero = self.graph.float(0.0);
        for mut stmt in std::mem::take(block) {
            let shadow = stmt
                .buffer()
                .filter(|&buffer| self.graph.buffer(buffer).kind == BufferKind::Temporary)
                .and_then(|buffer| self.shadows.get(&buffer));
            match (&mut stmt, shadow.map(|shadow| shadow.buffer)) {
                (&mut Stmt::Store { index, .. }, Some(buffer)) => {
                    block.push(Stmt::Store { buffer, index, value: zero })
                }
                (&mut Stmt::Reserve { len, .. }, Some(buffer)) => {
                    block.push(Stmt::Reserve { buffer, len })
                }
                (Stmt::Branch(branch), _) => [&mut branch.then, &mut branch.otherwise]
                    .into_iter()
                    .for_each(|side| self.clear_shadows(side)),
                (Stmt::Loop(looped), _) => self.clear_shadows(&mut looped.body),
                _ => {}
            }
            block.push(stmt);
        }
    }

    fn contribute(&mut self, id: NodeId, derivative: Derivative) {
        if !self.graph.is_active(id) || derivative.is_zero(self.graph) {
            return;
        }
        let level = self.levels.last_mut().expect("the top level stays");
        let sums =
            if self.graph[id].scope == level.scope { &mut level.pending } else { &mut level.outer };
        sums.entry(id.0)
            .and_modify(|sum| *sum = sum.plus(self.graph, derivative))
            .or_insert(derivative);
    }

    /// Passes on the adjoints of the nodes from `first` on. Those of variables, and of inputs
    /// without a shadow, stay.
    fn drain(&mut self, first: NodeId) {
        let mut kept: Vec<(u32, Derivative)> = Vec::new();
        while let Some(entry) =
            self.level().pending.last_entry().filter(|entry| *entry.key() >= first.0)
        {
            let (index, adjoint) = entry.remove_entry();
            let node = self.graph[NodeId(index)];
            match node.op {
                Op::Read(buffer) if self.shadows.contains_key(&buffer) => {
                    self.scatter(buffer, node.args[0], adjoint)
                }
                Op::Var | Op::Read(_) => kept.push((index, adjoint)),
                _ => {
                    let rematerialise = &mut self.rematerialise;
                    let found = partials(self.graph, NodeId(index), &mut |graph, id| {
                        rematerialise.value(graph, id)
                    });
                    for (operand, partial) in node.args.into_iter().zip(found) {
                        if let Some(partial) = partial {
                            let product = adjoint.times(self.graph, partial);
                            self.contribute(operand, product);
                        }
                    }
                }
            }
        }
        self.level().pending.extend(kept);
    }

    fn take(&mut self, var: NodeId) -> Option<Derivative> {
        self.level().pending.remove(&var.0)
    }

    fn scatter(&mut self, buffer: BufferId, index: NodeId, adjoint: Derivative) {
        let (Some(&shadow), index) =
            (self.shadows.get(&buffer).copied().as_ref(), self.value(index))
        else {
            return;
        };
        let (buffer, index) = shadow.at(self.graph, index);
        self.emit(adjoint.predicate, Stmt::Add { buffer, index, value: adjoint.value });
    }

    fn emit(&mut self, guard: Option<NodeId>, stmt: Stmt) {
        let guarded = |condition: NodeId, stmt: Stmt| {
            Stmt::Branch(Branch { condition, then: vec![stmt], otherwise: Vec::new() })
        };
        let out = &mut self.level().out;
        match (guard, out.last_mut()) {
            (Some(condition), Some(Stmt::Branch(last))) if last.condition == condition => {
                last.then.push(stmt)
            }
            (Some(condition), _) => out.push(guarded(condition, stmt)),
            (None, _) => out.push(stmt),
        }
    }

    fn new_var(&mut self, scope: LoopId) -> NodeId {
        self.graph.var(Ty::Float, scope, Dependence::Active)
    }

    /// The reverse sweep of the innermost level, whose statements are `block`.
    fn scope_body(&mut self, block: &mut Block) -> Block {
        self.block(block, &mut Vec::new());
        self.drain(NodeId(0));
        std::mem::take(&mut self.level().out)
    }

    /// `conditions` are those of the branches around `block`, within its scope.
    fn block(&mut self, block: &mut Block, conditions: &mut Vec<NodeId>) {
        for position in (0..block.len()).rev() {
            if self.levels.len() == 1 && conditions.is_empty() {
                self.position = position;
            }
            let mut before: Block = Vec::new();
            match &mut block[position] {
                &mut Stmt::Load { var, buffer, index } if self.graph.is_active(var) => {
                    self.drain(var);
                    if let Some(adjoint) = self.take(var) {
                        let guard = self.guard(conditions);
                        let adjoint = adjoint.predicated(self.graph, guard);
                        self.scatter(buffer, index, adjoint);
                    }
                }
                &mut Stmt::Store { buffer, index, value } => {
                    self.store(buffer, index, value, conditions)
                }
                Stmt::Branch(branch) => {
                    let taken = branch.condition;
                    for (side, condition) in
                        [(&mut branch.otherwise, self.graph.not(taken)), (&mut branch.then, taken)]
                    {
                        conditions.push(condition);
                        self.block(side, conditions);
                        conditions.pop();
                    }
                }
                Stmt::Loop(looped) => before = self.repeat(looped, conditions),
                _ => {}
            }
            block.splice(position..position, before);
        }
    }

    fn guard(&mut self, conditions: &[NodeId]) -> Option<NodeId> {
        conditions.iter().fold(None, |guard, &condition| {
            let condition = self.value(condition);
            both(self.graph, guard, Some(condition))
        })
    }

    fn store(&mut self, buffer: BufferId, index: NodeId, value: NodeId, conditions: &[NodeId]) {
        let direct = self.direct.get(&buffer).copied();
        let shadow = self.shadows.get(&buffer).copied();
        if shadow.is_none() && (direct.is_none() || !self.graph.is_active(value)) {
            return;
        }
        let guard = self.guard(conditions);
        let index = self.value(index);
        let adjoint = match (shadow, direct) {
            (Some(Shadow { buffer, .. }), _) => {
                let scope = self.level().reverse;
                let var = self.new_var(scope);
                let zero = self.graph.float(0.0);
                self.emit(guard, Stmt::Load { var, buffer, index });
                self.emit(guard, Stmt::Store { buffer, index, value: zero });
                // An element that is never read has a zero adjoint, and may be infinite.
                Derivative { has_strong_zero: true, ..Derivative::of(var) }
            }
            (None, direct) => Derivative::of(weight(self.graph, direct.flatten(), index)),
        };
        let adjoint = adjoint.predicated(self.graph, guard);
        self.contribute(value, adjoint);
    }

    /// Reverses a loop, and returns what must run before it.
    fn repeat(&mut self, looped: &mut Loop, conditions: &[NodeId]) -> Block {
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
            if is_sum(self.graph, looped, position) {
                sums.extend(adjoint.map(|adjoint| (carried, adjoint)))
            } else {
                states.push((carried, adjoint))
            }
        }
        let touches = |test: &dyn Fn(&BufferId) -> bool| {
            looped
                .body
                .iter()
                .any(|stmt| stmt.contains(|inner| inner.buffer().as_ref().is_some_and(test)))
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
        let is_later = |id: &NodeId| self.graph[*id].op == Op::Var && *id > looped.counter;
        let is_fused = states.is_empty()
            && self.rematerialise.reversed_loops.is_empty()
            && self.keeps_iterations_apart(looped, conditions)
            && !self.graph.backward_slice(&seeds, |_| false).iter().any(is_later);

        let parent = self.level().reverse;
        let mut reversed = (!is_fused)
            .then(|| self.start_reversal(looped, parent, !states.is_empty(), conditions));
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
        let zero = self.graph.int(0);
        let has_run = self.graph.compare(
            Op::Less,
            zero,
            reversed.as_ref().map_or(looped.trips, |reverse| reverse.trips),
        );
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
        let before = reversed.map_or(Vec::new(), |mut reverse| {
            let before = self.rematerialise.leave(self.graph, looped, &mut reverse);
            self.emit(guard, Stmt::Loop(reverse));
            before
        });
        for (id, adjoint) in leaving {
            let adjoint = adjoint.predicated(self.graph, guard);
            self.contribute(id, adjoint);
        }
        before
    }

    /// Whether the adjoints of the memory that `looped` touches can be passed on within each
    /// iteration.
    fn keeps_iterations_apart(&self, looped: &Loop, conditions: &[NodeId]) -> bool {
        let is_outermost = self.levels.len() == 1 && conditions.is_empty();
        let is_apart = |buffer: BufferId| {
            !self.shadows.contains_key(&buffer)
                || self.survey.is_settled(buffer, self.position)
                || (is_outermost
                    && !self.outputs.contains(&buffer)
                    && self.survey.is_private(self.graph, buffer, looped, self.position))
        };
        let mut seen: IndexSet<BufferId> = IndexSet::new();
        let mut joins = |stmt: &Stmt| {
            stmt.buffer().is_some_and(|buffer| seen.insert(buffer) && !is_apart(buffer))
        };
        !looped.body.iter().any(|stmt| stmt.contains(&mut joins))
    }

    /// The empty reverse loop of `looped`, which counts its iterations if it may stop early.
    fn start_reversal(
        &mut self,
        looped: &mut Loop,
        parent: LoopId,
        is_recurrence: bool,
        conditions: &[NodeId],
    ) -> Loop {
        let mut trips = looped.trips;
        if looped.stop.is_some() {
            let outer = self.level().scope;
            let current = self.graph.var(Ty::Int, looped.id, Dependence::Discrete);
            trips = self.graph.var(Ty::Int, outer, Dependence::Discrete);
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
        let mut reversal =
            ReversedLoop::new(looped.id, id, self.graph.integer(IntOp::Sub, last, counter));
        // Within one iteration of a loop that does both sweeps at once, a tape is short and stays
        // in the cache.
        let is_brief =
            self.levels.get(1).is_some_and(|outermost| outermost.scope == outermost.reverse);
        reversal.tapes_costly = is_recurrence || is_brief;
        reversal.slot =
            self.rematerialise.slot(self.graph, looped, reversal.iteration, !conditions.is_empty());
        for stmt in &looped.body {
            stmt.walk(&mut |inner| {
                if let Stmt::Load { var, buffer, index } = *inner
                    && self.survey.is_settled(buffer, self.position)
                {
                    reversal.repeatable.insert(var, (buffer, index));
                }
            });
        }
        self.rematerialise.enter(looped.counter, reversal);
        Loop::new(id, counter, trips, Vec::new())
    }
}

fn weight(graph: &mut Graph, weights: Option<Shadow>, index: NodeId) -> NodeId {
    match weights.map(|weights| weights.at(graph, index)) {
        Some((buffer, index)) => graph.read(buffer, index),
        None => graph.float(1.0),
    }
}
