//! The tracer's variables and open blocks. Writes are journalled, so that a branch or a loop body
//! can be undone.

use super::{Flow, Stop, Tracer};
use crate::graph::{Block, Dependence, Effect, Failure, LoopId, NodeId, Op, ResidualCode, Stmt};
use crate::syntax::tree::LocalId;
use crate::trace::values::value::Kind;
use crate::trace::values::value::{Callable, Place, Slot, Value, Var};
use indexmap::IndexSet;
use proc_macro2::Span;
use std::rc::Rc;

pub struct Cell {
    pub value: Value,
    /// Whether anything may write to it.
    pub mutable: bool,
    pub local: Option<LocalId>,
    /// Whether std leaves its value open, so that it must not be read.
    pub is_unspecified: bool,
}

/// A block that is being filled.
pub struct Frame {
    pub block: Block,
    pub scope: LoopId,
    /// The old values of what has been written to slots from before this frame, oldest first.
    pub journal: Vec<(Var, Value)>,
    pub first_slot: Slot,
    /// The condition of a frame that holds the code after a conditional exit.
    pub guard: Option<NodeId>,
    checked: IndexSet<NodeId>,
}

impl Frame {
    pub fn new(scope: LoopId, first_slot: Slot) -> Self {
        Self {
            block: Vec::new(),
            scope,
            journal: Vec::new(),
            first_slot,
            guard: None,
            checked: IndexSet::new(),
        }
    }
}

impl Tracer<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's own frame stays open")
    }

    pub(super) fn scope(&self) -> LoopId {
        self.frames.last().map_or(LoopId::TOP, |frame| frame.scope)
    }

    pub(super) fn open_frame(&mut self, scope: LoopId) {
        self.flush();
        self.frames.push(Frame::new(scope, self.slots.len()));
    }

    /// Closes the innermost frame and undoes its writes. Its journal then holds the new values.
    pub(super) fn close_frame(&mut self) -> Frame {
        self.flush();
        let mut frame = self.frames.pop().expect("frames are closed as they were opened");
        frame
            .journal
            .iter_mut()
            .rev()
            .for_each(|(var, value)| std::mem::swap(self.value_mut(var), value));
        frame
    }

    /// Opens a closed frame again, with its writes.
    pub(super) fn reopen_frame(&mut self, mut frame: Frame) {
        self.flush();
        frame
            .journal
            .iter_mut()
            .for_each(|(var, value)| std::mem::swap(self.value_mut(var), value));
        self.frames.push(frame);
    }

    pub(super) fn emit(&mut self, mut stmt: Stmt) {
        if !matches!(stmt, Stmt::Check { .. }) {
            self.flush();
        }
        if let Stmt::Residual(ResidualCode {
            removable: false,
            effect: effect @ Effect::None,
            ..
        }) = &mut stmt
        {
            *effect = self.changes.pending().clone();
        }
        self.frame().block.push(stmt);
    }

    pub(super) fn new_slot(&mut self, value: Value, mutable: bool) -> Slot {
        self.slots.push(Cell { value, mutable, local: None, is_unspecified: false });
        self.slots.len() - 1
    }

    /// A variable of the tracer's own, such as an accumulator.
    pub(super) fn new_var(&mut self, value: Value) -> Var {
        self.flush();
        Var::whole(self.new_slot(value, true))
    }

    /// The value of a variable's part, unless that part has moved into memory.
    pub(super) fn try_value(&self, var: &Var) -> Option<&Value> {
        let mut value = &self.slots[var.slot].value;
        let mut path: &[usize] = &var.path;
        while let [index, rest @ ..] = path {
            let Value::Compound(_, parts) = value else { return None };
            (value, path) = (parts.get(*index)?, rest);
        }
        Some(value)
    }

    pub(super) fn value(&self, var: &Var) -> Value {
        self.try_value(var).cloned().unwrap_or(Value::Uninit)
    }

    fn value_mut(&mut self, var: &Var) -> &mut Value {
        let mut value = &mut self.slots[var.slot].value;
        for &index in &var.path {
            let Value::Compound(_, parts) = value else {
                unreachable!("places are settled before they are written")
            };
            value = &mut Rc::make_mut(parts)[index];
        }
        value
    }

    pub(super) fn write(&mut self, var: &Var, value: Value) {
        let old = std::mem::replace(self.value_mut(var), value);
        let frame = self.frame();
        if var.slot < frame.first_slot {
            frame.journal.push((var.clone(), old));
        }
    }

    /// Changes a list in place, without copying it where no branch needs its old value.
    pub(super) fn edit_list<T>(
        &mut self,
        var: &Var,
        edit: impl FnOnce(&mut Vec<Value>) -> T,
    ) -> Option<T> {
        if var.slot < self.frame().first_slot {
            self.write(var, self.value(var));
        }
        let Value::Compound(_, parts) = self.value_mut(var) else { return None };
        Some(edit(Rc::make_mut(parts)))
    }

    /// Panics at run time unless `holds`. A failure that nothing can avoid is a compile error
    /// instead.
    pub(super) fn check(&mut self, holds: NodeId, failure: Failure, span: Span) -> Flow<()> {
        let known = self.graph.as_bool(holds);
        if known != Some(false) && !self.is_new_check(holds) {
            return Ok(());
        }
        if known.is_some() && self.frames.len() == 1 {
            let number = |id: NodeId| self.graph.as_int(id).unwrap_or(0) as u64;
            return Err(Stop::error(
                span,
                match failure {
                    Failure::Overflow(_) => "this always overflows".to_owned(),
                    Failure::Message(message) => format!("this always panics: {message}"),
                    Failure::Index { index, len } => {
                        format!(
                            "index out of bounds: the length is {} but the index is {}",
                            number(len),
                            number(index)
                        )
                    }
                },
            ));
        }
        self.emit(Stmt::Check { holds, failure });
        if known.is_some() { Err(Stop::Diverged) } else { Ok(()) }
    }

    /// Whether `holds` is in doubt here. From now on it counts as checked.
    pub(super) fn is_new_check(&mut self, holds: NodeId) -> bool {
        self.graph.as_bool(holds) != Some(true)
            && !self.frames.iter().any(|frame| frame.checked.contains(&holds))
            && self.frame().checked.insert(holds)
    }

    pub(super) fn require(&mut self, holds: NodeId, message: &'static str, span: Span) -> Flow<()> {
        self.check(holds, Failure::Message(message), span)
    }

    /// Requires `low <= high`, as sizes.
    pub(super) fn require_order(
        &mut self,
        low: NodeId,
        high: NodeId,
        message: &'static str,
        span: Span,
    ) -> Flow<()> {
        if self.graph.as_int(low) == Some(0) {
            return Ok(());
        }
        let fails = self.graph.compare(Op::LessUnsigned, high, low);
        let holds = self.graph.not(fails);
        self.require(holds, message, span)
    }

    pub(super) fn panic(&mut self, message: &'static str, span: Span) -> Flow<Value> {
        let never = self.graph.bool(false);
        self.require(never, message, span).map(|()| Value::Uninit)
    }

    /// The strongest dependence on the inputs of anything that can be reached from `value`.
    pub(super) fn dependence(&self, value: &Value) -> Dependence {
        let strongest = |values: &mut dyn Iterator<Item = &Value>| {
            values.map(|part| self.dependence(part)).max().unwrap_or(Dependence::Passive)
        };
        match value {
            Value::Uninit | Value::Neutral(_) | Value::Number(_) => Dependence::Passive,
            Value::Float(node) | Value::Single(node) | Value::Int(node, _) | Value::Bool(node) => {
                self.graph[*node].dependence
            }
            Value::Compound(_, parts) => strongest(&mut parts.iter()),
            Value::Memory(view) => {
                view.at.dependence(&self.graph).max(view.element.lent_dependence(&self.graph))
            }
            Value::Opaque(opaque) => opaque.dependence,
            Value::Unmeasured(_) => Dependence::Passive,
            Value::Iter(iter) => strongest(&mut iter.ingredients.iter()),
            Value::Callable(callable) => match &**callable {
                Callable::Closure { captures, .. } => {
                    strongest(&mut captures.iter().map(|&(_, slot)| &self.slots[slot].value))
                }
                &Callable::Chosen(condition, ref both) => {
                    strongest(&mut both.iter()).max(self.graph[condition].dependence)
                }
                _ => strongest(&mut callable.parts().iter()),
            },
            Value::Ref { place, .. } => match &**place {
                Place::Var(var) | Place::Window { list: var, .. } => {
                    self.dependence(self.try_value(var).unwrap_or(&self.slots[var.slot].value))
                }
                Place::Element(address, shape) => {
                    address.dependence(&self.graph).max(shape.lent_dependence(&self.graph))
                }
                Place::Value(target) => self.dependence(target),
            },
        }
    }

    /// Whether `value` has a derivative, or is passive data with a field that has one.
    pub(super) fn is_active(&self, value: &Value) -> bool {
        self.dependence(value) == Dependence::Active || self.hides_derivative(value)
    }

    fn hides_derivative(&self, value: &Value) -> bool {
        match value {
            Value::Compound(Kind::List(_), items)
                if items.first().is_some_and(Value::is_scalar) =>
            {
                false
            }
            Value::Compound(_, parts) => parts.iter().any(|part| self.hides_derivative(part)),
            Value::Ref { place, .. } => match &**place {
                Place::Value(target) => self.hides_derivative(target),
                Place::Var(var) => {
                    self.try_value(var).is_some_and(|target| self.hides_derivative(target))
                }
                _ => false,
            },
            Value::Opaque(opaque) => opaque.hides_traced_fields(),
            Value::Iter(iter) => iter.has_run_on_active(),
            Value::Callable(callable) => {
                callable.parts().iter().any(|part| self.hides_derivative(part))
                    || matches!(&**callable, Callable::Closure { captures, .. }
                if captures.iter().any(|&(_, slot)| self.is_active(&self.slots[slot].value)))
            }
            _ => false,
        }
    }
}
