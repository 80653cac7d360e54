//! What the user's code changes.
//!
//! An adaptor may run a closure at other times, or on other items, than std's does. That is
//! harmless unless the closure changes something. So it is *watched*, and a change is refused.

use crate::graph::{BufferId, Effect};
use crate::trace::builtins::iterators::{Adaptor, Iter, Source, is_pure};
use crate::trace::builtins::table::{is_float_method, is_iterator_method, is_outcome_method};
use crate::trace::passive::opaque::{Opaque, Origin, RootKind};
use crate::trace::values::value::{Callable, Place, Slot, Value};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

/// What std leaves open about a closure's calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Latitude {
    /// Whether it runs once more at the end, as on the first side of `zip`.
    LastCall,
    /// Their number or their order.
    Calls,
}

/// The things that have been changed since a watch began.
#[derive(Clone, Default)]
pub struct Changes {
    /// Whether anything so far may outlast the call of the model. Passive calls may, unless they
    /// are known to read.
    are_lasting: bool,
    /// What the passive code of the statement at hand may do.
    pending: Effect,
    is_next_call_pure: bool,
    /// The variables that the first side of a running `zip` changes.
    unsettled: Vec<Slot>,
    is_watched: bool,
    slots: Vec<Slot>,
    buffers: Vec<BufferId>,
}

impl Changes {
    pub fn are_lasting(&self) -> bool {
        self.are_lasting
    }

    pub fn note_lasting(&mut self) {
        self.are_lasting = true;
    }

    pub fn note_unsettled(&mut self, slot: Slot) {
        self.unsettled.push(slot);
    }

    pub fn pending(&self) -> &Effect {
        &self.pending
    }

    pub fn note_next_call(&mut self, is_pure: bool) {
        self.is_next_call_pure = is_pure;
    }
}

impl Tracer<'_> {
    /// Notes that the user's code changes what is at `place`.
    pub(in crate::trace) fn note_change(&mut self, place: &Place) {
        match place {
            _ if !self.changes.is_watched => {}
            Place::Var(var) | Place::Window { list: var, .. } => self.changes.slots.push(var.slot),
            Place::Element(at, _) => self.changes.buffers.push(at.storage.floats),
            Place::Value(Value::Memory(view)) => self.changes.buffers.push(view.at.storage.floats),
            Place::Value(Value::Opaque(opaque)) => self.note_passive_change(opaque, true),
            Place::Value(_) => {}
        }
    }

    /// The same for passive data. A call is taken to change a mutable variable or a `&mut`
    /// parameter other than `self`, as a generator of random numbers is.
    pub(in crate::trace) fn note_passive_change(&mut self, opaque: &Opaque, is_certain: bool) {
        let Some(root) = opaque.place().map(|place| place.root) else { return };
        let function = self.request.function;
        let is_parameter =
            |local| function.params.iter().any(|param| param.pattern.locals.contains(&local));
        match root.kind {
            RootKind::Immutable => {}
            _ if root.local.get().is_some_and(is_parameter) => self.note_effect(Effect::Lasting),
            _ => self.note_effect(Effect::Local),
        }
        let Some(local) = root.local.get().filter(|_| self.changes.is_watched) else { return };
        let others = &function.params[usize::from(function.has_receiver)..];
        let is_lent =
            others.iter().any(|param| param.ty.is_mutable() && param.pattern.locals == [local]);
        if is_certain || is_lent || root.kind == RootKind::Variable {
            self.changes.slots.extend(self.bound[local]);
        }
    }

    /// Notes a passive call of the method `name`.
    pub(in crate::trace) fn note_method(&mut self, receiver: &Value, name: &str, args: &[Value]) {
        let is_known = match receiver {
            Value::Opaque(opaque) if matches!(opaque.origin, Origin::Items(_)) => {
                is_iterator_method(name)
            }
            Value::Opaque(opaque) => {
                opaque.is_list()
                    || opaque.ty.as_ref().is_some_and(|ty| ty.referent().algebra().is_some())
            }
            _ => !receiver.has_opaque(),
        };
        let only_reads = is_known
            || is_float_method(name)
            || is_outcome_method(name)
            || ["len", "is_empty", "iter"].contains(&name);
        self.note_call(only_reads, args);
    }

    /// Notes a passive call. A function by its name among the `args` may do anything, even if the
    /// callee `only_reads`.
    pub(in crate::trace) fn note_call(&mut self, only_reads: bool, args: &[Value]) {
        let only_reads = std::mem::take(&mut self.changes.is_next_call_pure) || only_reads;
        let may_run = |arg: &Value| match arg {
            Value::Opaque(opaque) => self
                .outside_path(opaque)
                .is_some_and(|path| path.to_string().contains(char::is_lowercase)),
            _ => matches!(arg, Value::Callable(_)) && !is_pure(arg),
        };

        if !only_reads || args.iter().any(may_run) {
            self.changes.are_lasting = true;
            self.note_effect(Effect::Lasting);
        }
    }

    pub(in crate::trace) fn note_effect(&mut self, effect: Effect) {
        if !matches!(self.changes.pending, Effect::Lasting) {
            self.changes.pending = effect;
        }
    }

    /// Starts a statement of the user's. A call that is still deferred keeps its effect.
    pub(in crate::trace) fn forget_effect(&mut self) {
        self.changes.is_next_call_pure = false;
        if !self.passive.has_deferred() {
            self.changes.pending = Effect::None;
        }
    }

    pub(super) fn call_watched(
        &mut self,
        function: &Value,
        open: Latitude,
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let slots = self.slots.len();
        let buffers = self.graph.buffer_count();
        let pending = self.changes.pending.clone();
        let outer = std::mem::replace(
            &mut self.changes,
            Changes { is_watched: true, pending, ..Changes::default() },
        );
        let result = self.call(function, args, span);
        let mut changes = std::mem::replace(&mut self.changes, outer);
        self.changes.are_lasting |= changes.are_lasting;
        self.changes.pending = changes.pending;
        self.changes.unsettled.append(&mut changes.unsettled);
        changes.slots.retain(|&slot| slot < slots);
        changes.buffers.retain(|buffer| buffer.index() < buffers);
        // What an adaptor lends its closure, such as the state of `scan`, has no name and ends with
        // the iterator.
        changes.slots.retain(|&slot| {
            self.slots[slot].local.is_some() || self.interface.is_seen_by_caller(slot)
        });
        let is_local = |&slot: &Slot| {
            self.slots[slot].local.is_some_and(|local| self.items.local(local).ident != "self")
        };
        let is_contained = open == Latitude::LastCall && changes.slots.iter().all(is_local);
        if result.is_ok()
            && (!changes.buffers.is_empty() || !(is_contained || changes.slots.is_empty()))
        {
            return Err(Stop::error(closure_span(function).unwrap_or(span), CHANGES));
        }
        self.changes.unsettled.extend(&changes.slots);
        if self.changes.is_watched {
            self.changes.slots.append(&mut changes.slots);
        }
        result
    }

    /// Refuses a use of a variable that a closure on the first side of a finished `zip` has
    /// changed.
    pub(in crate::trace) fn require_settled(&self, slot: Slot, span: Span) -> Flow<()> {
        if self.slots[slot].is_unspecified { Err(Stop::error(span, UNSPECIFIED)) } else { Ok(()) }
    }

    /// Runs an iterator with `run`, and then gives up the variables whose last change std leaves
    /// open.
    pub(in crate::trace) fn settling<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.changes.unsettled);
        let result = run(self);
        for slot in std::mem::replace(&mut self.changes.unsettled, outer) {
            self.slots[slot].is_unspecified = true;
        }
        result
    }
}

fn closure_span(function: &Value) -> Option<Span> {
    let Value::Callable(callable) = function else { return None };
    match &**callable {
        Callable::Closure { closure, .. } => Some(closure.body.span),
        _ => closure_span(callable.parts().first()?),
    }
}

pub fn watched_function(function: &Value, open: Latitude) -> Value {
    if is_pure(function) {
        function.clone()
    } else {
        Value::Callable(Rc::new(Callable::Watched(function.clone(), open)))
    }
}

/// `iter` with each of its closures watched.
pub fn watched(iter: &Rc<Iter>, open: Latitude) -> Rc<Iter> {
    let watch = |function: &Value| watched_function(function, open);
    let source = match &iter.source {
        Source::Successors(first, next) => Source::Successors(first.clone(), watch(next)),
        Source::Zip(a, b) => Source::Zip(watched(a, open), watched(b, open)),
        Source::Chain(a, b) | Source::Timed { made: a, later: b, .. } => {
            Source::Chain(watched(a, open), watched(b, open))
        }
        Source::Adapted(inner, adaptor) => {
            let adaptor = match adaptor {
                Adaptor::Map(function) => Adaptor::Map(watch(function)),
                Adaptor::Filter(function) => Adaptor::Filter(watch(function)),

                Adaptor::Scan(initial, function) => Adaptor::Scan(initial.clone(), watch(function)),
                Adaptor::TakeWhile(function) => Adaptor::TakeWhile(watch(function)),
                Adaptor::SkipWhile(function) => Adaptor::SkipWhile(watch(function)),
                Adaptor::MapWhile(function) => Adaptor::MapWhile(watch(function)),
                Adaptor::Inspect(function) => Adaptor::Inspect(watch(function)),
                other => other.clone(),
            };
            Source::Adapted(watched(inner, open), adaptor)
        }
        _ => return iter.clone(),
    };
    Rc::new(Iter {
        source,
        site: iter.site,
        ingredients: iter.ingredients.clone(),
        made_by: iter.made_by.clone(),
    })
}

const CHANGES: &str = "this closure changes a variable, but std leaves open how often or in which \
    order it runs here; `collect` its results first, or write a `for` loop";
const UNSPECIFIED: &str = "std leaves open whether `zip` runs its first side once more, which \
    changes this variable; `collect` that side first, or make it the second";
