//! Copies of statements, which run where the model would not have run them.

use super::edit::{diverges, stop_gradient, unless, walk, when};
use super::sources::written_buffer;
use super::thresholds::MAX_TRIAL_COUNT;
use crate::graph::glue::Glue;
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Carried, Dependence, Effect, Graph, Loop, LoopId, NodeId,
    Op, Piece, ResidualCode, Stmt, code,
};
use crate::trace::{Hints, Model};
use indexmap::IndexMap;
use proc_macro2::TokenStream;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Run {
    /// It takes the place of the original.
    Same,
    /// It repeats code that has run without a failure, so it leaves out checks and messages.
    Again,
    /// As `Again`, but a check may fail. The copy then skips what depends on that check, and
    /// reports the failure in a flag.
    Trial,
    /// As `Trial`, but a failure inside a loop only ends that loop.
    Glance,
}

pub struct Copier {
    pub nodes: IndexMap<NodeId, NodeId>,
    pub buffers: IndexMap<BufferId, BufferId>,
    run: Run,
    /// The variables and the buffers that lose their derivatives.
    pub stopped: (Range<u32>, Range<u32>),
    stops_inputs: bool,
    /// The equalities to switch off, each with two conditions: that its sides have different
    /// tangents, which is copied, and that the switch is on.
    pub counts: IndexMap<NodeId, (NodeId, NodeId)>,
}

/// Puts the `test` of an `assertion` into `verdict`, and does not panic.
pub fn tested(assertion: &ResidualCode, test: &TokenStream, verdict: NodeId) -> Stmt {
    let code = code![Glue::Assign, Piece::Def(verdict), test];
    Stmt::Residual(ResidualCode {
        code,
        variables: assertion.variables.clone(),
        ..ResidualCode::default()
    })
}

/// Whether `stmt` opens or closes a Rust block, which only ends the life of a guard.
pub fn is_brace(stmt: &Stmt) -> bool {
    matches!(stmt.glue(), Some(Glue::OpenBlock | Glue::CloseBlock))
}

/// Whether `stmt` may panic or run for ever after a check that has failed.
pub fn is_fragile(stmt: &Stmt) -> bool {
    stmt.contains(|inner| {
        matches!(
            inner,
            Stmt::Residual(ResidualCode { removable: false, .. })
                | Stmt::Loop(_)
                | Stmt::Reserve { .. }
        )
    })
}

/// Whether a copy can do without `stmt`, which gives nothing to the code after it.
pub fn is_sink(stmt: &Stmt) -> bool {
    let Stmt::Residual(residual) = stmt else { return false };
    let gives = || {
        residual.code.iter().any(|piece| matches!(piece, Piece::Def(_)))
            || !residual.variables.declared.is_empty()
    };
    matches!(residual.effect, Effect::Prints)
        || (matches!(residual.effect, Effect::Lasting) && !gives())
}

impl Copier {
    pub fn new(run: Run) -> Self {
        Self {
            nodes: IndexMap::new(),
            buffers: IndexMap::new(),
            run,
            stopped: (0..0, 0..0),
            stops_inputs: false,
            counts: IndexMap::new(),
        }
    }

    /// One whose copies have no derivatives.
    pub fn stopping_gradients(run: Run) -> Self {
        Self { stopped: (0..u32::MAX, 0..u32::MAX), stops_inputs: true, ..Self::new(run) }
    }

    /// Gives the copy buffers of its own for those that `block` writes.
    pub fn own_memory(&mut self, graph: &mut Graph, block: &[Stmt]) {
        walk(block, &mut |stmt| {
            if let Some(buffer) =
                written_buffer(stmt).filter(|buffer| !self.buffers.contains_key(buffer))
            {
                let mut known = graph.buffer(buffer).clone();
                if known.kind == BufferKind::Output && stmt.buffer().is_some() {
                    known.kind = BufferKind::Temporary;
                }
                if self.stopped.1.contains(&buffer.0) {
                    known.dependence = known.dependence.min(Dependence::Discrete);
                }
                self.buffers.insert(
                    buffer,
                    graph.new_buffer(known.ty, known.kind, known.len, known.dependence),
                );
            }
        });
    }

    pub fn buffer(&self, buffer: BufferId) -> BufferId {
        self.buffers.get(&buffer).copied().unwrap_or(buffer)
    }

    pub fn node(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        for id in graph.backward_slice(&[root], |id| self.nodes.contains_key(&id)) {
            let copy = match graph[id].op {
                Op::Read(buffer) => graph.read(self.buffer(buffer), self.nodes[&graph[id].args[0]]),
                _ => graph.rebuild(id, |operand| self.nodes[&operand]),
            };
            self.nodes
                .insert(id, if self.stops_inputs { stop_gradient(graph, copy) } else { copy });
            if let Some((moves, counts)) = self.counts.swap_remove(&id) {
                let moves = self.node(graph, moves);
                self.nodes.insert(id, unless(graph, copy, moves, counts));
            }
        }
        self.nodes[&root]
    }

    /// The copy of `value`, with its gradient stopped unless the `place` that it goes to is active.
    fn given(&mut self, graph: &mut Graph, value: NodeId, place: Dependence) -> NodeId {
        let value = self.node(graph, value);
        if place == Dependence::Active { value } else { stop_gradient(graph, value) }
    }

    fn var(&mut self, graph: &mut Graph, old: NodeId, scope: LoopId) -> NodeId {
        let most =
            if self.stopped.0.contains(&old.0) { Dependence::Discrete } else { Dependence::Active };
        let new = graph.var(graph[old].ty, scope, graph[old].dependence.min(most));
        graph.name_after(new, &[old]);
        self.nodes.insert(old, new);
        new
    }

    /// Lists the copies of the user's equalities among the hints too.
    pub fn pass_on(&self, graph: &Graph, hints: &mut Hints) {
        let copy = |(old, &site)| Some((*self.nodes.get(old)?, site));
        let copies: Vec<_> = hints.equalities.iter().filter_map(copy).collect();
        let has_derivatives = |id: NodeId| {
            graph[id].op == Op::Equal
                && graph[id].operands().iter().any(|&side| graph.is_active(side))
        };
        hints.equalities.extend(copies.into_iter().filter(|copy| has_derivatives(copy.0)));
    }

    /// Replaces the body by its copy, whose variables are in the order of the program, as reverse
    /// mode needs them.
    pub fn model(&mut self, model: &mut Model) {
        let graph = &mut model.graph;
        for buffer in self.stopped.1.clone().map(BufferId) {
            let known = graph.buffer_mut(buffer);
            known.dependence = known.dependence.min(Dependence::Discrete);
        }
        model.body = self.block(graph, &model.body, LoopId::TOP).0;
        model.epilogue = self.block(graph, &model.epilogue, LoopId::TOP).0;
        model.map_results(&mut |graph, id| self.node(graph, id));
    }

    /// The copy, and whether it has run without a failure.
    pub fn block(&mut self, graph: &mut Graph, block: &[Stmt], scope: LoopId) -> (Block, NodeId) {
        let mut out = Vec::new();
        let mut passes = graph.bool(true);
        if self.run != Run::Same && diverges(block) {
            self.skip(graph, block);
            return (out, graph.bool(self.run == Run::Again));
        }
        for (at, stmt) in block.iter().enumerate() {
            if graph.as_bool(passes) != Some(true) && is_fragile(stmt) {
                let (rest, later) = self.block(graph, &block[at..], scope);
                out.push(when(passes, rest));
                return (out, graph.and(passes, later));
            }
            if let Some(own) = self.stmt(graph, stmt, scope, &mut out) {
                passes = graph.and(passes, own);
            }
        }
        (out, passes)
    }

    fn skip(&mut self, graph: &mut Graph, block: &[Stmt]) {
        walk(block, &mut |stmt| {
            stmt.for_each_definition(|var| _ = self.nodes.insert(var, graph.zero(graph[var].ty)));
        });
    }

    fn may_fail(&self) -> bool {
        matches!(self.run, Run::Trial | Run::Glance)
    }

    /// `count` within its bound, and whether it was.
    fn bounded(&self, graph: &mut Graph, count: NodeId) -> (NodeId, NodeId) {
        let largest = graph.int(MAX_TRIAL_COUNT);
        (graph.int_min(count, largest), graph.compare(Op::Less, count, largest))
    }

    fn stmt(
        &mut self,
        graph: &mut Graph,
        stmt: &Stmt,
        scope: LoopId,
        out: &mut Block,
    ) -> Option<NodeId> {
        let mut copy = match stmt {
            Stmt::Branch(branch) => return self.branch(graph, branch, scope, out),
            Stmt::Loop(looped) => return self.repeat(graph, looped, scope, out),
            _ if self.run != Run::Same
                && (is_sink(stmt) || is_brace(stmt) || stmt.is_only_compiled()) =>
            {
                return None;
            }
            &Stmt::Check { holds, .. } if self.run != Run::Same => {
                return self.may_fail().then(|| self.node(graph, holds));
            }
            Stmt::Residual(
                residual @ ResidualCode { effect: Effect::Asserts { test, verdict }, .. },
            ) if self.run != Run::Same => {
                let verdict = self.may_fail().then(|| self.var(graph, *verdict, scope))?;
                out.push(tested(residual, test, verdict));
                return Some(verdict);
            }
            _ => stmt.clone(),
        };
        let mut passes = None;
        copy.replace_operands(&mut |id| self.node(graph, id));
        copy.replace_definitions(|var| self.var(graph, var, scope));
        match &mut copy {
            Stmt::Load { var, buffer, .. } => {
                (*var, *buffer) = (self.var(graph, *var, scope), self.buffer(*buffer))
            }
            Stmt::Store { buffer, value, .. } | Stmt::Add { buffer, value, .. } => {
                *buffer = self.buffer(*buffer);
                *value = if graph.buffer(*buffer).dependence == Dependence::Active {
                    *value
                } else {
                    stop_gradient(graph, *value)
                };
            }
            Stmt::Reserve { buffer, len } => {
                *buffer = self.buffer(*buffer);
                if self.may_fail() && graph[*len].dependence != Dependence::Passive {
                    let (bounded, fits) = self.bounded(graph, *len);
                    (*len, passes) = (bounded, Some(fits));
                }
            }
            Stmt::Residual(residual) => {
                if let Effect::Asserts { verdict, .. } = &mut residual.effect {
                    *verdict = self.var(graph, *verdict, scope);
                }
                for piece in &mut residual.code {
                    if let Piece::Buffer(buffer) = piece {
                        *buffer = self.buffer(*buffer);
                    }
                }
            }
            _ => {}
        }
        out.push(copy);
        passes
    }

    fn branch(
        &mut self,
        graph: &mut Graph,
        branch: &Branch,
        scope: LoopId,
        out: &mut Block,
    ) -> Option<NodeId> {
        let condition = self.node(graph, branch.condition);
        let [(then, first), (otherwise, second)] =
            [(&branch.then, true), (&branch.otherwise, false)].map(|(side, taken)| {
                if graph.as_bool(condition) == Some(!taken) && self.run != Run::Same {
                    self.skip(graph, side);
                    return (Vec::new(), graph.bool(true));
                }
                self.block(graph, side, scope)
            });
        out.extend((!then.is_empty() || !otherwise.is_empty()).then_some(Stmt::Branch(Branch {
            condition,
            then,
            otherwise,
        })));
        Some(graph.select(condition, first, second))
    }

    fn repeat(
        &mut self,
        graph: &mut Graph,
        old: &Loop,
        scope: LoopId,
        out: &mut Block,
    ) -> Option<NodeId> {
        let trips = self.node(graph, old.trips);
        let (id, counter) = graph.new_loop(scope);
        self.nodes.insert(old.counter, counter);
        let mut new = Loop {
            disjoint: old.disjoint,
            is_parallel: old.is_parallel,
            gathers: old.gathers,
            ..Loop::new(id, counter, trips, Vec::new())
        };
        for carried in &old.carried {
            let current = self.var(graph, carried.current, id);
            let initial = self.given(graph, carried.initial, graph[current].dependence);
            new.carried.push(Carried { current, initial, next: current, result: current });
        }
        let (body, mut passes) = self.block(graph, &old.body, id);
        (new.body, new.stop) = (body, old.stop.map(|stop| self.node(graph, stop)));
        for (copy, carried) in new.carried.iter_mut().zip(&old.carried) {
            copy.next = self.given(graph, carried.next, graph[copy.current].dependence);
        }
        if self.may_fail()
            && old
                .stop
                .into_iter()
                .chain([old.trips])
                .any(|id| graph[id].dependence != Dependence::Passive)
        {
            let fits = self.bounded(graph, counter).1;
            passes = graph.and(passes, fits);
        }
        for (copy, carried) in new.carried.iter_mut().zip(&old.carried) {
            copy.result = self.var(graph, carried.result, scope);
        }
        let mut verdict = None;
        if graph.as_bool(passes) != Some(true) {
            let fails = graph.not(passes);
            let yes = graph.bool(true);
            new.stop = Some(new.stop.map_or(fails, |stop| graph.or(stop, fails)));
            verdict = (self.run == Run::Trial).then(|| last(graph, &mut new, scope, yes, passes));
        }
        out.push(Stmt::Loop(new));
        verdict
    }
}

/// A variable of `scope` for what `value` was in the last iteration of `looped`, or else `initial`.
/// It has no derivative.
pub fn last(
    graph: &mut Graph,
    looped: &mut Loop,
    scope: LoopId,
    initial: NodeId,
    value: NodeId,
) -> NodeId {
    let ty = graph[value].ty;
    let [current, result] =
        [looped.id, scope].map(|scope| graph.var(ty, scope, Dependence::Discrete));
    looped.carried.push(Carried {
        current,
        initial: stop_gradient(graph, initial),
        next: stop_gradient(graph, value),
        result,
    });
    result
}

/// Replaces nodes wherever they are read. What replaces one may read older ones that are replaced
/// too.
pub fn replace(model: &mut Model, replacements: IndexMap<NodeId, NodeId>) {
    let graph = &mut model.graph;
    let mut copier = Copier::new(Run::Same);
    let mut pairs: Vec<(NodeId, NodeId)> = replacements.into_iter().collect();
    pairs.sort_unstable();
    for (old, new) in pairs {
        let new = copier.node(graph, new);
        copier.nodes.insert(old, new);
    }
    model.map_nodes(&mut |graph, id| copier.node(graph, id));
    copier.pass_on(&model.graph, &mut model.hints);
}
