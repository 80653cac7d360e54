//! The methods that run an iterator until its first `None` or `Err`.

use super::iterators::Iter;
use super::methods::Call;
use crate::syntax::tree::{AdtId, ListKind, OPTION, RESULT, TypeKind};
use crate::trace::values::value::{Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

/// From the state and an item, an `Option` or a `Result`.
type Attempt<'a, 't> = &'a mut dyn FnMut(&mut Tracer<'t>, Value, Value) -> Flow<Value>;

impl<'t> Tracer<'t> {
    pub(super) fn consume_fallibly(&mut self, iter: &Rc<Iter>, call: &Call) -> Flow<Option<Value>> {
        let span = call.span();
        let source = Value::Iter(iter.clone());
        if !call
            .args
            .iter()
            .chain([&source])
            .any(|value| self.is_active(value) || self.changes_variables(value))
        {
            return Ok(None);
        }
        let (id, payload) = match call.method.target.as_ref().map(|ty| &*ty.kind) {
            Some(TypeKind::Adt(id @ (OPTION | RESULT), payload)) => (Some(*id), payload.as_ref()),
            _ => (None, None),
        };
        Ok(Some(match (call.method.name.as_str(), call.args, payload.map(|ty| &*ty.kind)) {
            ("try_fold", [initial, step], _) => {
                let state = self.new_var(initial.clone());
                self.attempts(iter, id, &state, true, span, &mut |this, state, item| {
                    this.call(step, vec![state, item], span)
                })?
            }
            ("try_for_each", [action], _) => {
                let state = self.new_var(Value::unit());
                self.attempts(iter, id, &state, true, span, &mut |this, _, item| {
                    this.call(action, vec![item], span)
                })?
            }
            ("collect", [], Some(TypeKind::Vec(_))) => {
                let list = self.new_var(Value::list(ListKind::Vec, Vec::new()));
                self.attempts(iter, id, &list, false, span, &mut |_, _, item| Ok(item))?
            }
            _ => return Ok(None),
        }))
    }

    /// Each payload replaces `state` or is pushed to it. `id` is the enum, where the user has
    /// written that.
    fn attempts(
        &mut self,
        iter: &Iter,
        mut id: Option<AdtId>,
        state: &Var,
        replaces: bool,
        span: Span,
        attempt: Attempt<'_, 't>,
    ) -> Flow<Value> {
        self.finishing(&mut |this, done| {
            this.drive(iter, span, &mut |this, item| {
                let before = if replaces { this.value(state) } else { Value::Uninit };
                let outcome = attempt(this, before, item)?;
                id = id.or(this.outcome_kind(&outcome));
                let id = id.ok_or_else(|| Stop::error(span, UNTYPED))?;
                this.refine_to_outcome(&outcome, id).map_or(Ok(()), Err)?;
                let mut go_on = |this: &mut Self, payload: Option<Value>, error: Option<Value>| {
                    match payload {
                        Some(payload) if replaces => {
                            this.store(&Place::Var(state.clone()), payload, span)?
                        }
                        Some(payload) => this.push(&Place::Var(state.clone()), payload, span)?,
                        None => this
                            .outcome(id, None, error, span)
                            .and_then(|failure| this.leave(done, failure, span))?,
                    }
                    Ok(Value::unit())
                };
                this.on_outcome(&outcome, span, &mut go_on).map(drop)
            })?;
            this.outcome(
                id.ok_or_else(|| Stop::error(span, UNTYPED))?,
                Some(this.value(state)),
                None,
                span,
            )
        })
    }
}

const UNTYPED: &str =
    "a model cannot tell whether this is an `Option` or a `Result`; give it a type with `let`";
