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

mod checkpoints;
mod cut;
mod loops;
mod rematerialise;
pub mod seeds;
mod slots;
mod survey;

use super::shadow::{Shadow, Shadows, counted_loop};
use crate::ad::chain::Derivative;
use crate::ad::partials::partials;
use crate::graph::glue::{Glue, RuleTask};
use crate::graph::loose::both;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, IntOp, LoopId, NodeId, Op, Stmt, Ty,
};
use crate::opt::invariant_loads;
use crate::trace::Model;
use checkpoints::Candidates;
pub use checkpoints::Checkpointing;
use indexmap::{IndexMap, IndexSet};
use rematerialise::Rematerialiser;
use seeds::{OutputRange, Seeds};
use std::collections::BTreeMap;
use survey::Survey;

/// `block`, the body of `model`, followed by what adds the adjoint of each input to its place in
/// `inputs`. The adjoints of other inputs at fixed indices come second, by the index of their node.
pub fn sweep(
    model: &mut Model,
    mut block: Block,
    seeds: &Seeds,
    inputs: Shadows,
    checkpoints: Checkpointing,
) -> (Block, BTreeMap<u32, Derivative>) {
    let Model { graph, memories, epilogue, .. } = model;
    invariant_loads::hoist(graph, &mut block, LoopId::TOP);
    let survey = Survey::of(graph, &block, epilogue, seeds);
    let mut this = Reverse {
        checkpoints: Candidates::find(graph, &block, memories, checkpoints),
        graph,
        shadows: inputs,
        direct: IndexMap::new(),
        rematerialise: Rematerialiser::default(),
        levels: vec![Level::new(LoopId::TOP, LoopId::TOP)],
        survey,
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
        this.shadow(buffer);
    }
    for &(buffer, len) in memories.iter() {
        let shadow = this.shadows.get(&buffer);
        opening.extend(shadow.map(|shadow| Stmt::Reserve { buffer: shadow.buffer, len }));
    }
    for &(output, weight) in &seeds.scalars {
        this.contribute(output, Derivative::of(weight));
    }
    let reverse = this.scope_body(&mut block);
    this.reserve_shadows(&mut block);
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
    /// The buffers that are written from the statement at hand to the end of the scope.
    changed: IndexSet<BufferId>,
}

impl Level {
    fn new(scope: LoopId, reverse: LoopId) -> Self {
        Self {
            scope,
            reverse,
            pending: BTreeMap::new(),
            outer: BTreeMap::new(),
            out: Vec::new(),
            changed: IndexSet::new(),
        }
    }
}

struct Reverse<'a> {
    graph: &'a mut Graph,
    survey: Survey,
    shadows: Shadows,
    /// Outputs that are stored once and never loaded, whose adjoints are their weights.
    direct: IndexMap<BufferId, Option<Shadow>>,
    checkpoints: Candidates,
    rematerialise: Rematerialiser,
    levels: Vec<Level>,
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

    /// The adjoints of `buffer`. They start as zeros, and the reverse of a store leaves a zero.
    fn shadow(&mut self, buffer: BufferId) -> Shadow {
        *self.shadows.entry(buffer).or_insert_with(|| {
            let shadow = Shadow::beside(self.graph, buffer);
            self.graph.buffer_mut(shadow.buffer).is_zeroed = true;
            shadow
        })
    }

    fn seed(&mut self, range: &OutputRange) -> Stmt {
        let shadow = self.shadow(range.buffer);
        counted_loop(self.graph, range.len, |graph, counter| {
            let value = weight(graph, range.weights, counter);
            Stmt::Add {
                buffer: shadow.buffer,
                index: graph.integer(IntOp::Add, range.start, counter),
                value,
            }
        })
    }

    /// Makes the forward sweep keep the adjoints of temporaries as long as they are.
    fn reserve_shadows(&self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                &mut Stmt::Reserve { buffer, len }
                    if self.graph.buffer(buffer).kind == BufferKind::Temporary =>
                {
                    let shadow = self.shadows.get(&buffer);
                    block.extend(shadow.map(|shadow| Stmt::Reserve { buffer: shadow.buffer, len }))
                }
                Stmt::Branch(branch) => [&mut branch.then, &mut branch.otherwise]
                    .into_iter()
                    .for_each(|side| self.reserve_shadows(side)),
                Stmt::Loop(looped) => self.reserve_shadows(&mut looped.body),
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
        let out = &mut self.level().out;
        match (guard, out.last_mut()) {
            (Some(condition), Some(Stmt::Branch(last))) if last.condition == condition => {
                last.then.push(stmt)
            }
            (Some(condition), _) => out.push(Stmt::when(condition, vec![stmt])),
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
            if !matches!(block[position], Stmt::Branch(_)) {
                let changed = &mut self.level().changed;
                block[position].walk(&mut |stmt| changed.extend(stmt.written_buffer()));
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
                stmt if matches!(stmt.glue(), Some(Glue::Rule(_))) => {
                    _ = self.rule(stmt, conditions)
                }
                _ => {}
            }
            block.splice(position..position, before);
        }
    }

    /// The stores before the `call` clear the adjoints of its outputs.
    fn rule(&mut self, call: &Stmt, conditions: &[NodeId]) -> Option<()> {
        let values = call.residual_buffers().next()?;
        let mut product =
            call.with_task(RuleTask::Reverse, &[values, self.shadows.get(&values)?.buffer]);
        product.replace_operands(&mut |id| self.value(id));
        let guard = self.guard(conditions);
        self.emit(guard, product);
        Some(())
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
}

fn weight(graph: &mut Graph, weights: Option<Shadow>, index: NodeId) -> NodeId {
    match weights.map(|weights| weights.at(graph, index)) {
        Some((buffer, index)) => graph.read(buffer, index),
        None => graph.float(1.0),
    }
}
