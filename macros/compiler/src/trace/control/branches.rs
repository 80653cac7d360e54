//! Branches and early exits.
//!
//! `return`, `break` and `continue` set a flag. The code after a branch that may have set one goes
//! into a *guard*: a branch on the flags that stays open until the construct around it ends.

use crate::graph::{Branch, NodeId, Stmt};
use crate::syntax::tree::Label;
use crate::trace::memory::storage::Storage;
use crate::trace::state::Frame;
use crate::trace::values::value::{Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Return,
    Break(Label),
    Continue(Label),
    /// The end of an iterator's work, numbered to tell nested ones apart.
    Finish(usize),
}

/// Where an exit leads.
pub struct Target {
    exit: Exit,
    taken: Var,
    value: Var,
}

/// One side of a branch, traced and undone.
pub struct Side {
    pub frame: Option<Frame>,
    /// The value that it ends with. `Err` if it never reaches its end.
    pub outcome: Flow<Value>,
    /// The memory that `&mut` references which outlive it point into.
    pub lent: Vec<Rc<Storage>>,
}

impl Side {
    fn new(frame: Frame, outcome: Flow<Value>) -> Self {
        Self { frame: Some(frame), outcome, lent: Vec::new() }
    }
}

impl Tracer<'_> {
    /// `if condition { arm(true) } else { arm(false) }`
    pub(in crate::trace) fn branch(
        &mut self,
        condition: NodeId,
        span: Span,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(known) = self.graph.as_bool(condition) {
            return arm(self, known);
        }
        let exits = self.control.exits;
        self.control.conditions.push(condition);
        let sides = self
            .side(&mut |this| arm(this, true))
            .and_then(|then| Ok([then, self.side(&mut |this| arm(this, false))?]));
        self.control.conditions.pop();
        let sides = sides?;
        let value = self.join(condition, sides, span)?;
        if self.control.exits != exits {
            self.resume()?;
        }
        Ok(value)
    }

    /// `if condition { then() }`
    pub(in crate::trace) fn when(
        &mut self,
        condition: NodeId,
        span: Span,
        then: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let mut arm = |this: &mut Self, taken: bool| {
            if taken { then(this) } else { Ok(()) }.map(|()| Value::unit())
        };
        self.branch(condition, span, &mut arm).map(drop)
    }

    /// `first && second()`, or `first || second()` if `decisive` is true.
    pub(in crate::trace) fn short_circuit(
        &mut self,
        first: NodeId,
        decisive: bool,
        span: Span,
        second: &mut dyn FnMut(&mut Self) -> Flow<NodeId>,
    ) -> Flow<NodeId> {
        let mut rest: Option<NodeId> = None;
        let mut always_ends = true;
        let undecided = if decisive { self.graph.not(first) } else { first };
        self.when(undecided, span, &mut |this| {
            always_ends = false;
            rest = Some(second(this)?);
            Ok(())
        })?;
        Ok(match rest {
            Some(rest) if decisive => self.graph.or(first, rest),
            Some(rest) => self.graph.and(first, rest),
            None if always_ends => first,
            None => self.graph.bool(decisive),
        })
    }

    /// `if condition { then } else { otherwise }`, of values that are already there.
    pub(in crate::trace) fn choose(
        &mut self,
        condition: NodeId,
        then: &Value,
        otherwise: &Value,
        span: Span,
    ) -> Flow<Value> {
        self.branch(condition, span, &mut |_, taken| {
            Ok(if taken { then } else { otherwise }.clone())
        })
    }

    fn side(&mut self, trace: &mut dyn FnMut(&mut Self) -> Flow<Value>) -> Flow<Side> {
        self.open_frame(self.scope());
        let depth = self.frames.len();
        let outcome = trace(self);
        let outcome = self.close_guards(depth, outcome)?;
        Ok(Side::new(self.close_frame(), outcome))
    }

    /// Closes the frames beyond `depth`. The outer result holds what ends the whole trace.
    pub(in crate::trace) fn close_guards(
        &mut self,
        depth: usize,
        mut outcome: Flow<Value>,
    ) -> Flow<Flow<Value>> {
        loop {
            if let Err(stop @ (Stop::Error(_) | Stop::Overrun(_) | Stop::Restart)) = outcome {
                return Err(stop);
            }
            let Some(running) =
                self.frames.get(depth..).and_then(<[Frame]>::last).and_then(|frame| frame.guard)
            else {
                return Ok(outcome);
            };
            let ran = Side::new(self.close_frame(), outcome);
            let left = Side::new(Frame::new(self.scope(), self.slots.len()), Err(Stop::Exit));
            outcome = self.join(running, [ran, left], self.span);
        }
    }

    /// Emits the branch, and merges what its sides wrote and gave.
    fn join(&mut self, condition: NodeId, mut sides: [Side; 2], span: Span) -> Flow<Value> {
        let mut written: Vec<Var> = Vec::new();
        for side in sides.iter().filter(|side| !matches!(side.outcome, Err(Stop::Diverged))) {
            written.extend(
                side.frame.iter().flat_map(|frame| &frame.journal).map(|(var, _)| var.clone()),
            );
        }
        written.sort();
        written
            .dedup_by(|part, whole| part.slot == whole.slot && part.path.starts_with(&whole.path));
        let mut ends = [Vec::new(), Vec::new()];
        for (side, end) in sides.iter_mut().zip(&mut ends) {
            let diverged = matches!(side.outcome, Err(Stop::Diverged));
            let read = |this: &mut Self| {
                Ok(written
                    .iter()
                    .map(|var| if diverged { Value::Uninit } else { this.value(var) })
                    .collect())
            };
            *end = self.within(side, read)?;
            end.push(side.outcome.as_ref().map_or(Value::Uninit, Value::clone));
            end.iter().for_each(|value| value.list_lent(&mut side.lent));
        }
        let mut merged: Vec<Value> = Vec::new();
        for (then, otherwise) in ends[0].iter().zip(&ends[1]) {
            merged.push(self.merge(condition, &mut sides, [then, otherwise], span)?);
        }
        let [then, otherwise] =
            [0, 1].map(|index| sides[index].frame.take().map_or(Vec::new(), |frame| frame.block));
        if !then.is_empty() || !otherwise.is_empty() {
            self.emit(Stmt::Branch(Branch { condition, then, otherwise }));
        }
        let value = merged.pop().unwrap_or(Value::Uninit);
        written.iter().zip(merged).for_each(|(var, value)| self.write(var, value));
        match sides.map(|side| side.outcome) {
            [Err(Stop::Diverged), Err(Stop::Diverged)] => Err(Stop::Diverged),
            [Err(_), Err(_)] => Err(Stop::Exit),
            _ => Ok(value),
        }
    }

    /// Runs `work` at the end of `side`.
    pub(super) fn within<T>(
        &mut self,
        side: &mut Side,
        work: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        self.reopen_frame(side.frame.take().expect("a side keeps its frame until it is emitted"));
        let result = work(self)?;
        side.frame = Some(self.close_frame());
        Ok(result)
    }

    pub(super) fn is_exit_value(&self, var: &Var) -> bool {
        self.control.targets.iter().any(|target| target.value == *var)
    }

    /// Whether an exit has been taken.
    pub(super) fn is_leaving(&mut self) -> NodeId {
        let mut leaving = self.graph.bool(false);
        for index in 0..self.control.targets.len() {
            if let Value::Bool(taken) = self.value(&self.control.targets[index].taken) {
                leaving = self.graph.or(leaving, taken);
            }
        }
        leaving
    }

    /// Notes that no exit has been taken on the way here.
    pub(super) fn clear_exits(&mut self) {
        let no = Value::Bool(self.graph.bool(false));
        for index in 0..self.control.targets.len() {
            let taken = self.control.targets[index].taken.clone();
            if !self.value(&taken).is_same(&no) {
                self.write(&taken, no.clone());
            }
        }
    }

    /// Goes on where no exit has been taken.
    pub(in crate::trace) fn resume(&mut self) -> Flow<()> {
        let leaving = self.is_leaving();
        match self.graph.as_bool(leaving) {
            Some(true) => return Err(Stop::Exit),
            Some(false) => {}
            None => {
                self.open_frame(self.scope());
                self.frame().guard = Some(self.graph.not(leaving));
                self.clear_exits();
            }
        }
        Ok(())
    }

    /// Traces `body`, which may end early by `exit`.
    pub(in crate::trace) fn catching(
        &mut self,
        exit: Exit,
        body: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let no = Value::Bool(self.graph.bool(false));
        let taken = Var::whole(self.new_slot(no, true));
        let value = Var::whole(self.new_slot(Value::Uninit, true));
        self.control.targets.push(Target { exit, taken, value: value.clone() });
        let depth = self.frames.len();
        let exits = self.control.exits;
        let mut outcome = body(self);
        self.control.targets.pop();
        if self.control.exits == exits {
            return outcome;
        }
        if let Ok(last) = &mut outcome {
            self.flush();
            self.write(&value, std::mem::replace(last, Value::Uninit));
        }
        match (self.close_guards(depth, outcome)?, self.value(&value)) {
            (Err(Stop::Diverged), _) => Err(Stop::Diverged),
            (_, Value::Uninit) => Err(Stop::Exit),
            (_, value) => self.resume().map(|()| value),
        }
    }

    /// Traces `body`, which may end early by the exit that it is given.
    pub(in crate::trace) fn finishing(
        &mut self,
        body: &mut dyn FnMut(&mut Self, Exit) -> Flow<Value>,
    ) -> Flow<Value> {
        let exit = Exit::Finish(self.control.targets.len());
        self.catching(exit, &mut |this| body(this, exit))
    }

    pub(in crate::trace) fn leave<T>(&mut self, exit: Exit, value: Value, span: Span) -> Flow<T> {
        let target = self.control.targets.iter().rev().find(|target| target.exit == exit);
        let target = target.ok_or_else(|| Stop::error(span, "there is nothing here to leave"))?;
        let taken = target.taken.clone();
        let slot = target.value.clone();
        self.flush();
        self.control.exits += 1;
        self.passive.note_escape(&value);
        self.write(&slot, value);
        let yes = Value::Bool(self.graph.bool(true));
        self.write(&taken, yes);
        Err(Stop::Exit)
    }

    pub(in crate::trace) fn leave_when(
        &mut self,
        condition: NodeId,
        exit: Exit,
        value: &Value,
        span: Span,
    ) -> Flow<()> {
        self.when(condition, span, &mut |this| this.leave(exit, value.clone(), span))
    }
}
