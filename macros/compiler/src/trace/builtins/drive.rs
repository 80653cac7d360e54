//! Runs a chain of iterators as one loop.

use super::iterators::{Adaptor, Iter, Source, adapted};
use super::methods::item_origin_of;
use crate::graph::{Effect, IntOp, NodeId, Op};
use crate::syntax::tree::{BinOp, ListKind, Site, Type, TypeKind};
use crate::trace::control::branches::Exit;
use crate::trace::control::effects::{Latitude, watched};
use crate::trace::control::loops::ENDLESS;
use crate::trace::passive::opaque::{Form, OpaqueData};
use crate::trace::values::value::{Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::rc::Rc;

pub type Sink<'a, 't> = &'a mut dyn FnMut(&mut Tracer<'t>, Value) -> Flow<()>;

impl<'t> Tracer<'t> {
    /// Traces `sink` for each item.
    pub(in crate::trace) fn drive(
        &mut self,
        iter: &Iter,
        span: Span,
        sink: Sink<'_, 't>,
    ) -> Flow<()> {
        self.settling(|this| this.drive_source(iter, span, sink))
    }

    /// The same for a part of a chain that goes on.
    fn drive_source(&mut self, iter: &Iter, span: Span, sink: Sink<'_, 't>) -> Flow<()> {
        if let Some(len) = self.extent(iter, true) {
            return self.repeat(iter.site, len, span, &mut |this, index| {
                this.item_of_loop(iter, index, span).and_then(|item| sink(this, item))
            });
        }
        let endless = self.graph.int(ENDLESS);
        match &iter.source {
            Source::Chain(first, second) | Source::Timed { made: first, later: second, .. } => {
                self.drive(first, span, sink).and_then(|()| self.drive(second, span, sink))
            }
            Source::AtMostOne(option) => self
                .on_outcome(option, span, &mut |this, item, _| {
                    item.map_or(Ok(()), |item| sink(this, item)).map(|()| Value::unit())
                })
                .map(drop),
            Source::Zip(first, second) => self.drive_zip(first, second, span, sink),
            Source::Adapted(inner, adaptor) => {
                self.until(&mut |this, done| this.drive_adapted(inner, adaptor, done, span, sink))
            }
            Source::Passive(source) => {
                let cursor = self.open_passive(source, span)?;
                self.until(&mut |this, done| {
                    this.run_time_loop(endless, span, &mut |this, _| {
                        this.pull(&cursor, source, done, span).and_then(|item| sink(this, item))
                    })
                })
            }
            Source::Lent(var) => self.drive_lent(var, iter.site, span, sink),
            Source::Own(state, next) => self.until(&mut |this, done| {
                this.repeat(iter.site, endless, span, &mut |this, _| {
                    let item = this.own_next(state, next, span)?;
                    this.payload_or_leave(&item, done, span).and_then(|item| sink(this, item))
                })
            }),
            Source::Successors(first, next) => {
                let state = self.new_var(first.clone());
                self.until(&mut |this, done| {
                    this.repeat(iter.site, endless, span, &mut |this, _| {
                        let item = this.payload_or_leave(&this.value(&state), done, span)?;
                        let following = this.call(next, vec![item.clone().borrowed()], span)?;
                        this.write(&state, following);
                        sink(this, item)
                    })
                })
            }
            _ => unreachable!("the other sources have an extent"),
        }
    }

    pub(super) fn until(&mut self, body: &mut dyn FnMut(&mut Self, Exit) -> Flow<()>) -> Flow<()> {
        self.finishing(&mut |this, done| body(this, done).map(|()| Value::unit())).map(drop)
    }

    fn payload_or_leave(&mut self, option: &Value, done: Exit, span: Span) -> Flow<Value> {
        self.on_outcome(option, span, &mut |this, payload, _| {
            payload.map_or_else(|| this.leave(done, Value::unit(), span), Ok)
        })
    }

    pub(in crate::trace) fn accepts(
        &mut self,
        test: &Value,
        item: Value,
        span: Span,
    ) -> Flow<NodeId> {
        self.call(test, vec![item], span).and_then(|verdict| self.bool(&verdict, span))
    }

    pub(in crate::trace) fn new_counter(&mut self) -> Var {
        let zero = Value::size(self.graph.int(0));
        self.new_var(zero)
    }

    /// Adds one to `counter`, and returns what it was.
    pub(in crate::trace) fn advance(&mut self, counter: &Var) -> Flow<NodeId> {
        let index = self.size(&self.value(counter), self.span)?;
        let next = Value::size(self.graph.offset(index, 1));
        self.write(counter, next);
        Ok(index)
    }

    fn drive_adapted(
        &mut self,
        inner: &Rc<Iter>,
        adaptor: &Adaptor,
        done: Exit,
        span: Span,
        sink: Sink<'_, 't>,
    ) -> Flow<()> {
        let unit = Value::unit();
        let zero = self.graph.int(0);
        let state = match adaptor {
            Adaptor::Rev => {
                return self
                    .reversed(inner, span)
                    .and_then(|reversed| self.drive(&reversed, span, sink));
            }
            Adaptor::Cycle => {
                return self
                    .collected(inner, span)
                    .and_then(|items| self.drive(&adapted(items, Adaptor::Cycle), span, sink));
            }
            Adaptor::Scan(initial, _) => {
                self.writable(initial.clone(), span).map(|initial| self.new_var(initial))?
            }
            Adaptor::Take(count) => {
                let is_empty = self.graph.compare(Op::Equal, *count, zero);
                self.leave_when(is_empty, done, &unit, span).map(|()| self.new_counter())?
            }
            _ => self.new_counter(),
        };
        self.drive_source(inner, span, &mut |this, item| {
            this.flush();
            let passes = match adaptor {
                Adaptor::Map(_)
                | Adaptor::Same
                | Adaptor::Parallel { .. }
                | Adaptor::Cloned
                | Adaptor::Enumerate => {
                    let index = if matches!(adaptor, Adaptor::Enumerate) {
                        this.advance(&state)?
                    } else {
                        zero
                    };
                    return this
                        .transformed(adaptor, item, index, span)
                        .and_then(|item| sink(this, item));
                }
                Adaptor::Flatten => {
                    let site = Site::MAX - inner.site;
                    return this
                        .iterator(&item, site, span)
                        .and_then(|items| this.drive(&items, span, sink));
                }
                Adaptor::Scan(_, function) | Adaptor::MapWhile(function) => {
                    let state = matches!(adaptor, Adaptor::Scan(..))
                        .then(|| Value::reference(Place::Var(state.clone()), true));
                    let next =
                        this.call(function, state.into_iter().chain([item]).collect(), span)?;
                    return this
                        .payload_or_leave(&next, done, span)
                        .and_then(|item| sink(this, item));
                }
                Adaptor::Take(count) => {
                    let index = this.advance(&state)?;
                    let taken = this.graph.offset(index, 1);
                    let is_last = this.graph.compare(Op::Equal, taken, *count);
                    return sink(this, item)
                        .and_then(|()| this.leave_when(is_last, done, &unit, span));
                }
                Adaptor::TakeWhile(test) => {
                    let goes_on = this.accepts(test, item.clone().borrowed(), span)?;
                    let ends = this.graph.not(goes_on);
                    return this
                        .leave_when(ends, done, &unit, span)
                        .and_then(|()| sink(this, item));
                }
                Adaptor::Inspect(function) => {
                    return this
                        .call(function, vec![item.clone().borrowed()], span)
                        .and_then(|result| this.discard(&result))
                        .and_then(|()| sink(this, item));
                }
                Adaptor::Filter(test) => this.accepts(test, item.clone().borrowed(), span)?,
                Adaptor::Skip(count) => this
                    .advance(&state)
                    .map(|index| this.comparison(BinOp::Ge, index, *count, true))?,
                Adaptor::StepBy(step) => {
                    let phase = this
                        .advance(&state)
                        .map(|index| this.graph.integer(IntOp::RemUnsigned, index, *step))?;
                    this.graph.compare(Op::Equal, phase, zero)
                }
                Adaptor::SkipWhile(test) => {
                    let passed = this.size(&this.value(&state), span)?;
                    let is_at_start = this.graph.compare(Op::Equal, passed, zero);
                    let skips = this.short_circuit(is_at_start, false, span, &mut |this| {
                        this.accepts(test, item.clone().borrowed(), span)
                    })?;
                    let passes = this.graph.not(skips);
                    this.when(passes, span, &mut |this| this.advance(&state).map(drop))
                        .map(|()| passes)?
                }
                Adaptor::Rev | Adaptor::Cycle => unreachable!("they have returned above"),
            };
            this.when(passes, span, &mut |this| sink(this, item.clone()))
        })
    }

    /// For an iterator that cannot run backwards as it stands.
    fn reversed_list(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        self.collected(&watched(iter, Latitude::Calls), span)
            .map(|items| adapted(items, Adaptor::Rev))
    }

    fn reversed(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        let source = match &iter.source {
            _ if self.extent(&adapted(iter.clone(), Adaptor::Rev), true).is_some() => {
                return Ok(adapted(iter.clone(), Adaptor::Rev));
            }
            Source::Adapted(inner, Adaptor::Rev) => return Ok(inner.clone()),
            // std runs the closures on the items that `take` drops from the back, unless it takes
            // none.
            Source::Adapted(inner, Adaptor::Take(count)) => {
                let Some(len) = self.extent(inner, true) else {
                    return self.reversed_list(iter, span);
                };
                let dropped = self.excess(len, *count);
                let kept = self.fewer(len, *count);
                let skipping = adapted(self.reversed(inner, span)?, Adaptor::Skip(dropped));
                Source::Adapted(skipping, Adaptor::Take(kept))
            }
            Source::Adapted(inner, Adaptor::Skip(count)) => {
                let Some(len) = self.extent(inner, true) else {
                    return self.reversed_list(iter, span);
                };
                Source::Adapted(
                    self.reversed(inner, span)?,
                    Adaptor::Take(self.excess(len, *count)),
                )
            }
            Source::Chain(first, second) | Source::Timed { made: first, later: second, .. } => {
                Source::Chain(self.reversed(second, span)?, self.reversed(first, span)?)
            }
            Source::Adapted(
                inner,
                adaptor @ (Adaptor::Map(_)
                | Adaptor::Cloned
                | Adaptor::Filter(_)
                | Adaptor::Inspect(_)),
            ) => Source::Adapted(self.reversed(inner, span)?, adaptor.clone()),
            Source::Passive(source) => {
                let tokens = self.render(source, span)?;
                let items = quote!(::core::iter::IntoIterator::into_iter(#tokens));
                let items = quote!(::core::iter::Iterator::rev(#items));
                Source::Passive(self.deferred(items, self.dependence(source), span))
            }
            _ => return self.reversed_list(iter, span),
        };
        Ok(Rc::new(Iter {
            source,
            site: iter.site,
            ingredients: iter.ingredients.clone(),
            made_by: None,
        }))
    }

    /// The same items with random access.
    pub(super) fn collected(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        if !iter.lenders().is_empty() {
            return Err(Stop::error(
                span,
                "a model would take more from the lent iterator than this does; `collect` its items first",
            ));
        }
        let list = self.new_var(Value::list(ListKind::Vec, Vec::new()));
        let mut is_borrowed = false;
        self.drive(iter, span, &mut |this, item| {
            is_borrowed = matches!(item, Value::Ref { mutable: false, .. });
            let item = if is_borrowed { this.referent(&item)? } else { item };
            this.push(&Place::Var(list.clone()), item, span)
        })?;
        let items =
            if is_borrowed { Value::reference(Place::Var(list), false) } else { self.value(&list) };
        self.iterator(&items, iter.site, span)
    }

    /// Whether `iter` may go on for ever, so that it cannot be collected.
    pub(super) fn is_endless(&self, iter: &Iter) -> bool {
        match &iter.source {
            Source::Count { len, .. } | Source::Repeat(_, len) => {
                self.graph.as_int(*len) == Some(ENDLESS)
            }
            Source::Own(..) | Source::Successors(..) | Source::Adapted(_, Adaptor::Cycle) => true,
            Source::Adapted(_, Adaptor::Take(_) | Adaptor::TakeWhile(_) | Adaptor::MapWhile(_)) => {
                false
            }
            Source::Adapted(inner, _) => self.is_endless(inner),
            Source::Zip(first, second) => self.is_endless(first) && self.is_endless(second),
            Source::Chain(first, second) => self.is_endless(first) || self.is_endless(second),
            _ => false,
        }
    }

    /// One side leads the loop. The other must be able to give its next item at any time.
    fn drive_zip(
        &mut self,
        first: &Rc<Iter>,
        second: &Rc<Iter>,
        span: Span,
        sink: Sink<'_, 't>,
    ) -> Flow<()> {
        if self.extent(second, true).and_then(|len| self.graph.as_int(len)) != Some(ENDLESS) {
            first.lenders().iter().for_each(|var| self.changes.note_unsettled(var.slot));
        }
        let is_passive = |iter: &Iter| matches!(iter.source, Source::Passive(_));
        let is_swapped = match self.extent(second, true) {
            Some(_) => is_passive(first) && self.extent(second, false).is_some(),
            None => {
                !is_passive(second)
                    && (is_passive(first)
                        || self.extent(first, false).is_some()
                        || self.is_endless(second))
            }
        };
        let (leader, mut follower) =
            if is_swapped { (second, first.clone()) } else { (first, second.clone()) };
        // The first side runs after the second then, and not at all where the second ends.
        if is_swapped {
            follower = watched(&follower, Latitude::LastCall);
        }
        let cursor = match &follower.source {
            Source::Passive(source) => Some(self.open_passive(source, span)?),
            _ => None,
        };
        if cursor.is_none() && self.extent(&follower, true).is_none() {
            if self.is_endless(&follower) {
                return Err(Stop::error(
                    span,
                    "a model cannot zip two iterators that may both be endless; `take` from one",
                ));
            }
            follower = self.collected(&watched(&follower, Latitude::Calls), span)?;
        }
        let counter = self.new_counter();
        self.until(&mut |this, done| {
            // The second side is never asked for an item after the first has ended.
            let limit = this.extent(&follower, true).filter(|_| is_swapped);
            let leave_at_limit = |this: &mut Self| {
                let Some(limit) = limit else { return Ok(()) };
                let used = this.size(&this.value(&counter), span)?;
                let has_more = this.is_fewer(used, limit);
                let is_over = this.graph.not(has_more);
                this.leave_when(is_over, done, &Value::unit(), span)
            };
            leave_at_limit(this)?;
            this.drive(leader, span, &mut |this, lead| {
                let other = match (&cursor, &follower.source, this.extent(&follower, true)) {
                    (Some(cursor), Source::Passive(source), _) => {
                        this.pull(cursor, source, done, span)?
                    }
                    (_, _, len) => {
                        let index = this.advance(&counter)?;
                        if limit.is_none() {
                            let has_more = this.is_fewer(index, len.unwrap_or(index));
                            let is_over = this.graph.not(has_more);
                            this.leave_when(is_over, done, &Value::unit(), span)?;
                        }
                        this.nth(&follower, index, span)?
                    }
                };
                sink(
                    this,
                    Value::tuple(if is_swapped { vec![other, lead] } else { vec![lead, other] }),
                )?;
                leave_at_limit(this)
            })
        })
    }

    fn open_passive(&mut self, source: &Value, span: Span) -> Flow<Ident> {
        if self.builtins.has_left_rayon {
            self.facts.traces_more = true;
            return Err(Stop::Restart);
        }
        if let Value::Opaque(opaque) = source {
            self.note_passive_change(opaque, false);
        }
        let tokens = self.render(source, span)?;
        let cursor = self.fresh_name();
        self.statement(quote::quote_spanned!(span=> let mut #cursor =
            ::core::iter::IntoIterator::into_iter(#tokens);));
        Ok(cursor)
    }

    fn pull(&mut self, cursor: &Ident, source: &Value, done: Exit, span: Span) -> Flow<Value> {
        let next = self.fresh_name();
        let dependence = self.dependence(source);
        self.statement_with(
            Effect::Local,
            quote!(let #next = ::core::iter::Iterator::next(&mut #cursor);),
        );
        let is_over = self.deferred(quote!(#next.is_none()), dependence, span);
        let is_over = self.bool(&is_over, span)?;
        self.leave_when(is_over, done, &Value::unit(), span)?;
        let form = Form::Deferred { tokens: quote!(#next.unwrap()), is_place: false };
        let origin = item_origin_of(source);
        let ty = self.item_type(source).or_else(|| self.algebra_item_type(&origin));
        let item = self.defer(OpaqueData { origin, ty, ..OpaqueData::new(form, dependence, span) });
        self.flush();
        Ok(Value::Opaque(item))
    }

    /// The type of the items of a reference to a list of known type.
    fn item_type(&mut self, source: &Value) -> Option<Type> {
        let Value::Opaque(opaque) = self.behind_references(Place::Value(source.clone())).1 else {
            return None;
        };
        let ty = opaque.ty.as_ref()?;
        let mutable = match (source, &*ty.kind) {
            (&Value::Ref { mutable, .. }, _) | (_, &TypeKind::Ref { mutable, .. }) => mutable,
            _ => return None,
        };
        Some(Type::new(
            TypeKind::Ref { mutable, target: ty.referent().element()?.clone() },
            TokenStream::new(),
        ))
    }
}
