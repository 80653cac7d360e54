//! Helpers that are lent floats before any of them is differentiated, as in the first iteration of
//! a loop.
//!
//! Such a call looks like passive code, so the variable is left to rustc. It is taken back once a
//! derivative reaches it.

use crate::syntax::tree::{LocalId, Site};
use crate::trace::helpers::callee::Callee;
use crate::trace::memory::storage::Shape;
use crate::trace::values::value::{Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;

impl Tracer<'_> {
    /// The call as `passive` code. Where that cannot change the floats it is lent, as of an output,
    /// it is a helper's.
    pub(in crate::trace) fn passive_or_helper(
        &mut self,
        callee: Callee,
        args: &[Value],
        site: Site,
        span: Span,
        passive: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let may_be_helper = self.note_lent_floats(&callee, args);
        if may_be_helper && self.facts.helpers.contains(&callee.name()) {
            return self.call_helper(callee, args, site, span);
        }
        match passive(self) {
            // The failed attempt has taken operands out of their order, so the trace starts again.
            Err(Stop::Error(_)) if may_be_helper && self.facts.helpers.insert(callee.name()) => {
                Err(Stop::Restart)
            }
            result => result,
        }
    }

    /// Notes which variables a call may change. True if leaving them to rustc may be impossible.
    fn note_lent_floats(&mut self, callee: &Callee, args: &[Value]) -> bool {
        let mut may_be_helper = false;
        for arg in args {
            let Value::Ref { place, mutable: true } = arg else { continue };
            let value = self.peek(place);
            let local = match (&**place, &value) {
                (Place::Var(var) | Place::Window { list: var, .. }, _) => {
                    self.slots[var.slot].local
                }
                (Place::Element(at, _), _) => at.storage.owner.get(),
                (_, Value::Memory(view)) => view.at.storage.owner.get(),
                _ => None,
            };
            may_be_helper |= value.is_float();
            if let Some(local) = local.filter(|_| holds_floats(&value)) {
                may_be_helper |= self.facts.taken_back.contains(&local);
                self.facts.lent.insert((local, callee.name()));
            }
        }
        may_be_helper && !self.passive.allows_plain_values()
    }

    /// Takes back what has been lent to `callee`, which has turned out to be a helper.
    pub(in crate::trace) fn take_back_from(&mut self, callee: &Callee) -> Flow<()> {
        let name = callee.name();
        let locals: Vec<LocalId> =
            self.facts.lent.iter().filter(|lent| lent.1 == name).map(|lent| lent.0).collect();
        self.take_back(&locals)
    }

    /// Takes back those of `locals` that have been lent, if `value` is differentiated.
    pub(in crate::trace) fn take_back_for(
        &mut self,
        locals: &[LocalId],
        value: &Value,
    ) -> Flow<()> {
        if matches!(value, Value::Opaque(_)) || !self.is_active(value) {
            return Ok(());
        }
        let locals: Vec<LocalId> = self
            .facts
            .lent
            .iter()
            .map(|lent| lent.0)
            .filter(|local| locals.contains(local))
            .collect();
        self.take_back(&locals)
    }

    fn take_back(&mut self, locals: &[LocalId]) -> Flow<()> {
        let before = self.facts.taken_back.len();
        for local in locals {
            if self.facts.opaques.swap_remove(local) {
                self.facts.taken_back.insert(*local);
            }
        }
        if self.facts.taken_back.len() > before { Err(Stop::Restart) } else { Ok(()) }
    }
}

pub fn holds_floats(value: &Value) -> bool {
    value.any_part(&|part| {
        part.is_float()
            || matches!(part, Value::Memory(view) if view.element.any(&|shape|
                matches!(shape, Shape::Float | Shape::Single)))
    })
}
