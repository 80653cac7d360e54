//! Iterators that stay in a variable and are used bit by bit: `by_ref`, `peek`, and `next` in a loop.

use super::drive::Sink;
use super::iterators::{Adaptor, Iter, Source, adapted};
use super::methods::Call;
use super::table::is_iterator_method;
use crate::graph::NodeId;
use crate::syntax::tree::Site;
use crate::trace::control::effects::{Latitude, watched};
use crate::trace::values::value::{Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

/// The methods that take `&mut self`, and stop where they have found something.
const SEARCHES: [&str; 7] =
    ["any", "all", "find", "find_map", "position", "try_fold", "try_for_each"];

impl Iter {
    /// The variables whose iterators it takes items from.
    pub(super) fn lenders(&self) -> Vec<Var> {
        match &self.source {
            Source::Adapted(inner, _) => inner.lenders(),
            Source::Zip(a, b) | Source::Chain(a, b) => [a.lenders(), b.lenders()].concat(),
            Source::Lent(var) => vec![var.clone()],
            _ => Vec::new(),
        }
    }
}

impl<'t> Tracer<'t> {
    /// A method of the iterator or the range `value`, which is at `place` behind the references of `receiver`.
    pub(super) fn stepping_method(
        &mut self,
        receiver: &Place,
        place: &Place,
        value: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let name: &str = &call.method.name;
        let span = call.span();
        let is_behind_mut = matches!(self.peek(receiver), Value::Ref { mutable: true, .. });
        let is_stepped = matches!(place, Place::Var(var) if self.slots[var.slot].local.is_some_and(|local| self.facts.stepped.contains(&local)));
        let is_lent = match SEARCHES.contains(&name) {
            true => is_stepped,
            false => {
                is_behind_mut
                    && is_iterator_method(name)
                    && !["next", "nth", "len", "rposition"].contains(&name)
            }
        };
        match (name, call.args) {
            ("by_ref", []) => Ok(Some(self.borrow(place.clone(), true))),
            ("peek", []) | ("next_if", [_]) => self.peeked(place, call).map(Some),
            _ if is_lent => {
                let reference = self.borrow(place.clone(), true);
                let lent = Value::Iter(self.iterator(&reference, call.site, span)?);
                self.iterator_method(&Place::Value(lent.clone()), &lent, call)
            }
            _ => self.iterator_method(place, value, call),
        }
    }

    /// The same items, of which any can be had at any time.
    pub(in crate::trace) fn steppable(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        match self.extent(iter, false).is_some() || self.is_endless(iter) {
            true => Ok(iter.clone()),
            false => self.collected(&watched(iter, Latitude::Calls), span),
        }
    }

    /// The variable at `place`, its iterator, and how many items that has left.
    fn position_of(
        &mut self,
        place: &Place,
        site: Site,
        span: Span,
    ) -> Flow<(Var, Rc<Iter>, NodeId)> {
        let value = self.peek(place);
        let iter = self.iterator(&value, site, span)?;
        let var = if let Place::Var(var) = place { var.clone() } else { self.new_var(value) };
        let Some(len) = self.extent(&iter, false) else {
            self.builtins.spent.extend(self.slots[var.slot].local);
            return Err(Stop::error(span, UNPLACED));
        };
        Ok((var, iter, len))
    }

    /// Leaves `iter` in `var` without its first `count` items.
    fn move_on(&mut self, var: &Var, iter: &Rc<Iter>, count: NodeId) {
        let (start, before) = self.progress(iter);
        let used = self.together(before, count);
        self.write(var, Value::Iter(adapted(start, Adaptor::Skip(used))));
    }

    pub(super) fn lent_source(&mut self, place: &Place, site: Site, span: Span) -> Flow<Source> {
        self.position_of(place, site, span).map(|found| Source::Lent(found.0))
    }

    pub(super) fn drive_lent(
        &mut self,
        var: &Var,
        site: Site,
        span: Span,
        sink: Sink<'_, 't>,
    ) -> Flow<()> {
        let (_, iter, len) = self.position_of(&Place::Var(var.clone()), site, span)?;
        let zero = self.graph.int(0);
        self.move_on(var, &iter, zero);
        self.repeat(site, len, span, &mut |this, index| {
            let item = this.nth(&iter, index, span)?;
            let taken = this.graph.offset(index, 1);
            this.move_on(var, &iter, taken);
            sink(this, item)
        })
    }

    fn peeked(&mut self, place: &Place, call: &Call) -> Flow<Value> {
        let span = call.span();
        let (var, iter, len) = self.position_of(place, call.site, span)?;
        let [zero, one] = [0, 1].map(|count| self.graph.int(count));
        let has_items = self.is_fewer(zero, len);
        self.branch(has_items, span, &mut |this, has_items| {
            if !has_items {
                return this.none();
            }
            let item = this.nth(&iter, zero, span)?;
            let [test] = call.args else { return this.some(item.borrowed()) };
            let passes = this.accepts(test, item.clone().borrowed(), span)?;
            this.optional(passes, span, &mut |this| {
                this.move_on(&var, &iter, one);
                Ok(item.clone())
            })
        })
    }
}

pub const UNPLACED: &str =
    "a model cannot tell how far this iterator has got; `collect` it first, and go through that";
