//! Iterators. One with random access is a length and an `nth`; any other pushes its items into the loop's body.
//! Either way a whole chain becomes one loop.

use super::control::Exit;
use super::host::{Form, Host, HostData};
use super::loops::ENDLESS;
use super::methods::{Call, item_origin_of};
use super::value::{Callable, Kind, Place, Value, Var};
use super::{Flow, Stop, Tracer};
use crate::graph::{IntOp, IntTy, NodeId, Op};
use crate::syntax::tree::{BinOp, ListKind, Method, Site};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::rc::Rc;

pub struct Iter {
    pub source: Source,
    /// Where the chain starts, which stands for its loop.
    pub site: Site,
    /// The receiver and the arguments that it was made of, for passive code to make it again.
    pub ingredients: Vec<Value>,
    pub made_by: Option<Maker>,
}

pub enum Maker {
    Method(Rc<Method>),
    Function(TokenStream),
}

pub enum Source {
    Count {
        start: NodeId,
        ty: Option<IntTy>,
        len: NodeId,
    },
    Items {
        of: Place,
        len: NodeId,
        borrows: Option<bool>,
    },
    /// With a `total`, the last chunk may be shorter.
    Chunks {
        of: Place,
        count: NodeId,
        size: NodeId,
        step: NodeId,
        total: Option<NodeId>,
        mutable: bool,
    },
    Repeat(Value, NodeId),
    Successors(Value, Value),
    /// Passive data that rustc iterates over.
    Passive(Value),
    /// An `Option`.
    AtMostOne(Value),
    Zip(Rc<Iter>, Rc<Iter>),
    Chain(Rc<Iter>, Rc<Iter>),
    Adapted(Rc<Iter>, Adaptor),
}

#[derive(Clone)]
pub enum Adaptor {
    Map(Value),
    Cloned,
    Enumerate,
    Rev,
    Skip(NodeId),
    Take(NodeId),
    StepBy(NodeId),
    Cycle,
    Filter(Value),
    Flatten,
    Scan(Value, Value),
    TakeWhile(Value),
    SkipWhile(Value),
    MapWhile(Value),
    Inspect(Value),
}

pub type Sink<'a, 't> = &'a mut dyn FnMut(&mut Tracer<'t>, Value) -> Flow<()>;

pub const ADAPTORS: [&str; 23] = [
    "map",
    "copied",
    "cloned",
    "enumerate",
    "rev",
    "skip",
    "take",
    "step_by",
    "cycle",
    "filter",
    "filter_map",
    "flatten",
    "flat_map",
    "scan",
    "take_while",
    "skip_while",
    "map_while",
    "inspect",
    "zip",
    "chain",
    "into_iter",
    "fuse",
    "peekable",
];

pub fn is_iterator_method(name: &str) -> bool {
    ADAPTORS.contains(&name) || super::consumers::CONSUMERS.contains(&name)
}

impl Maker {
    pub fn spell(&self, first: TokenStream, rest: &[TokenStream]) -> TokenStream {
        match self {
            Maker::Function(path) => quote!(#path(#first, #(#rest),*)),
            Maker::Method(method) => {
                let (name, turbofish) = (&method.ident, &method.turbofish);
                quote!(#first.#name #turbofish(#(#rest),*))
            }
        }
    }
}

impl Iter {
    /// The iterator that `next` was called on, and how many of its items are gone.
    pub fn stepped(&self) -> Option<(&Rc<Iter>, NodeId)> {
        match (&self.source, &self.made_by) {
            (Source::Adapted(start, Adaptor::Skip(used)), None) => Some((start, *used)),
            _ => None,
        }
    }
}

pub fn adapted(inner: Rc<Iter>, adaptor: Adaptor) -> Rc<Iter> {
    Rc::new(Iter {
        site: inner.site,
        ingredients: vec![Value::Iter(inner.clone())],
        made_by: None,
        source: Source::Adapted(inner, adaptor),
    })
}

impl<'t> Tracer<'t> {
    /// `value.into_iter()`
    pub(super) fn iterator(&mut self, value: &Value, site: Site, span: Span) -> Flow<Rc<Iter>> {
        let (place, target): (Place, Value) = self.behind_references(Place::Value(value.clone()));
        let borrows: Option<bool> = if let Value::Ref { mutable, .. } = value { Some(*mutable) } else { None };
        let source: Source = match &target {
            Value::Iter(_) if borrows.is_some() => {
                return Err(Stop::error(span, "a model cannot go on with an iterator that it lends; collect it first"));
            }
            Value::Iter(iter) => return Ok(iter.clone()),
            Value::Compound(Kind::Range { inclusive }, ends) => self.count(ends, *inclusive, span)?,
            Value::Compound(Kind::Record(_), _) => Source::AtMostOne(match borrows {
                Some(mutable) => self.borrowed_fields(&place, mutable),
                None => target,
            }),
            Value::Host(_) => {
                self.flush();
                Source::Passive(value.clone())
            }
            _ if target.is_sequence() => {
                let len: NodeId = self.value_len(&target);
                Source::Items {
                    of: if borrows.is_some() { place } else { Place::Var(Var::whole(self.new_slot(target, false))) },
                    len,
                    borrows,
                }
            }
            _ => return Err(self.misshapen(&place, span, "a model cannot iterate over this")),
        };
        Ok(Rc::new(Iter { source, site, ingredients: vec![value.clone()], made_by: None }))
    }

    /// `iter` as the iterator that it started as, and how many items it has given since.
    pub(super) fn progress(&mut self, iter: &Rc<Iter>) -> (Rc<Iter>, NodeId) {
        iter.stepped().map_or_else(|| (iter.clone(), self.graph.int(0)), |(start, used)| (start.clone(), used))
    }

    /// The iterator that both started as, if there is one, and how many items each has given.
    pub(super) fn common_start(&mut self, a: &Rc<Iter>, b: &Rc<Iter>) -> Option<(Rc<Iter>, NodeId, NodeId)> {
        let ((start, first), (other, second)) = (self.progress(a), self.progress(b));
        Rc::ptr_eq(&start, &other).then_some((start, first, second))
    }

    fn count(&mut self, ends: &[Value], inclusive: bool, span: Span) -> Flow<Source> {
        let ty: Option<IntTy> = ends.iter().find_map(|end| match end {
            Value::Host(host) if let Some(Value::Int(_, ty)) = host.scalar_leaf() => ty,
            Value::Int(_, ty) => *ty,
            _ => None,
        });
        let start: NodeId = self.int(&ends[0], ty, span)?;
        let endless: NodeId = self.graph.int(ENDLESS);
        if matches!(ends[1], Value::Uninit) {
            return Ok(Source::Count { start, ty, len: endless });
        }
        let last: NodeId = self.int(&ends[1], ty, span)?;
        let end: NodeId = self.graph.offset(last, i64::from(inclusive));
        let difference: NodeId = self.graph.integer(IntOp::Sub, end, start);
        let is_size: bool = matches!(ty, Some(IntTy::Usize | IntTy::U64));
        let zero: NodeId = self.graph.int(0);
        let len: NodeId = if is_size && start == zero { difference } else { self.graph.int_max(difference, zero) };
        // A size that has wrapped around is huge, not negative.
        let may_wrap: bool = is_size
            && (self.graph.split_offset(last).1 < 0
                || matches!(self.graph[last].op, Op::Int(_) | Op::Integer(IntOp::Sub)));
        let has_wrapped: NodeId =
            if may_wrap { self.graph.compare(Op::Less, last, zero) } else { self.graph.bool(false) };
        let huge: NodeId = self.graph.int(ENDLESS / 2);
        Ok(Source::Count { start, ty, len: self.graph.select(has_wrapped, huge, len) })
    }

    pub(super) fn iterator_method(&mut self, place: &Place, value: &Value, call: &Call) -> Flow<Option<Value>> {
        let (name, span): (&str, Span) = (&call.method.name, call.span());
        if let (Value::Compound(Kind::Range { inclusive }, ends), "contains", [item]) = (value, name, call.args) {
            let mut within: NodeId = self.graph.bool(true);
            for (end, op) in ends
                .iter()
                .zip([BinOp::Ge, if *inclusive { BinOp::Le } else { BinOp::Lt }])
                .filter(|(end, _)| !matches!(end, Value::Uninit))
            {
                let holds: NodeId = self.holds(op, item, end, span)?;
                within = self.graph.and(within, holds);
            }
            return Ok(Some(Value::Bool(within)));
        }
        if !is_iterator_method(name) {
            return if matches!(value, Value::Iter(_)) && self.is_active(value) {
                self.enum_method(place, value, call)
            } else {
                Ok(None)
            };
        }
        let inner: Rc<Iter> = self.iterator(value, call.site, span)?;
        let adapt = |adaptor: Adaptor| Source::Adapted(inner.clone(), adaptor);
        let source: Source = match (name, call.args) {
            ("into_iter" | "fuse" | "peekable", []) => return Ok(Some(Value::Iter(inner))),
            ("map", [function]) => adapt(Adaptor::Map(function.clone())),
            ("copied" | "cloned", []) => adapt(Adaptor::Cloned),
            ("enumerate", []) => adapt(Adaptor::Enumerate),
            ("rev", []) => adapt(Adaptor::Rev),
            ("cycle", []) => adapt(Adaptor::Cycle),
            ("skip", [count]) => adapt(Adaptor::Skip(self.size(count, span)?)),
            ("take", [count]) => adapt(Adaptor::Take(self.size(count, span)?)),
            ("step_by", [step]) => {
                let (step, zero): (NodeId, NodeId) = (self.size(step, span)?, self.graph.int(0));
                let moves: NodeId = self.comparison(BinOp::Ne, step, zero, false);
                self.require(moves, "assertion failed: step != 0", span)?;
                adapt(Adaptor::StepBy(step))
            }
            ("filter", [test]) => adapt(Adaptor::Filter(test.clone())),
            ("flatten", []) => adapt(Adaptor::Flatten),
            ("flat_map" | "filter_map", [function]) => {
                Source::Adapted(adapted(inner.clone(), Adaptor::Map(function.clone())), Adaptor::Flatten)
            }
            ("scan", [initial, step]) => adapt(Adaptor::Scan(initial.clone(), step.clone())),
            ("take_while", [test]) => adapt(Adaptor::TakeWhile(test.clone())),
            ("skip_while", [test]) => adapt(Adaptor::SkipWhile(test.clone())),
            ("map_while", [function]) => adapt(Adaptor::MapWhile(function.clone())),
            ("inspect", [function]) => adapt(Adaptor::Inspect(function.clone())),
            ("zip", [other]) => Source::Zip(inner.clone(), self.iterator(other, call.site, span)?),
            ("chain", [other]) => Source::Chain(inner.clone(), self.iterator(other, call.site, span)?),
            _ => return self.consume(place, &inner, call),
        };
        self.flush();
        let ingredients: Vec<Value> = std::iter::once(value.clone()).chain(call.args.iter().cloned()).collect();
        Ok(Some(Value::Iter(Rc::new(Iter {
            source,
            site: inner.site,
            ingredients,
            made_by: Some(Maker::Method(call.method.clone())),
        }))))
    }

    /// The length of an iterator with random access. Unless `visits_all`, items may be left out.
    pub(super) fn extent(&mut self, iter: &Iter, visits_all: bool) -> Option<NodeId> {
        let endless: NodeId = self.graph.int(ENDLESS);
        let shorter = |this: &mut Self, a: NodeId, b: NodeId| {
            if a == endless {
                b
            } else if b == endless {
                a
            } else {
                this.graph.int_min(a, b)
            }
        };
        Some(match &iter.source {
            Source::Count { len, .. }
            | Source::Items { len, .. }
            | Source::Chunks { count: len, .. }
            | Source::Repeat(_, len) => *len,
            Source::Zip(a, b) => {
                let (a, b): (NodeId, NodeId) = (self.extent(a, visits_all)?, self.extent(b, visits_all)?);
                shorter(self, a, b)
            }
            Source::Adapted(inner, adaptor) => match adaptor {
                Adaptor::Map(function) if !visits_all && !is_pure(function) => return None,
                Adaptor::Map(_) | Adaptor::Cloned | Adaptor::Enumerate | Adaptor::Rev => {
                    self.extent(inner, visits_all)?
                }
                Adaptor::Skip(_) | Adaptor::StepBy(_) if self.extent(inner, false)? == endless => endless,
                Adaptor::Skip(count) => {
                    let len: NodeId = self.extent(inner, false)?;
                    self.excess(len, *count)
                }
                Adaptor::Take(count) => {
                    let (len, zero): (NodeId, NodeId) = (self.extent(inner, visits_all)?, self.graph.int(0));
                    let is_huge: NodeId = self.graph.compare(Op::Less, *count, zero);
                    let count: NodeId = self.graph.select(is_huge, len, *count);
                    shorter(self, len, count)
                }
                Adaptor::StepBy(step) => {
                    let (len, overhang): (NodeId, NodeId) = (self.extent(inner, false)?, self.graph.offset(*step, -1));
                    let covered: NodeId = self.graph.integer(IntOp::Add, len, overhang);
                    self.graph.integer(IntOp::DivUnsigned, covered, *step)
                }
                Adaptor::Cycle => {
                    let (len, zero): (NodeId, NodeId) = (self.extent(inner, false)?, self.graph.int(0));
                    let is_empty: NodeId = self.graph.compare(Op::Equal, len, zero);
                    self.graph.select(is_empty, zero, endless)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Item `index` of an iterator that has an extent beyond it.
    pub(super) fn nth(&mut self, iter: &Iter, index: NodeId, span: Span) -> Flow<Value> {
        match &iter.source {
            Source::Count { start, ty, .. } => Ok(Value::Int(self.graph.integer(IntOp::Add, *start, index), *ty)),
            Source::Repeat(value, _) => Ok(value.clone()),
            Source::Items { of, borrows, .. } => {
                let item: Place = self.item(of.clone(), index, span)?;
                if let Some(mutable) = *borrows { Ok(self.borrow(item, mutable)) } else { self.load(&item, span) }
            }
            Source::Chunks { of, size, step, total, mutable, .. } => {
                let start: NodeId = self.graph.integer(IntOp::Mul, index, *step);
                let left: Option<NodeId> = total.map(|total| self.graph.integer(IntOp::Sub, total, start));
                let len: NodeId = left.map_or(*size, |left| self.graph.int_min(*size, left));
                self.window(of.clone(), start, len, span).map(|chunk| self.borrow(chunk, *mutable))
            }
            Source::Zip(a, b) => Ok(Value::tuple(vec![self.nth(a, index, span)?, self.nth(b, index, span)?])),
            Source::Adapted(inner, adaptor) => {
                let len: NodeId = self.extent(inner, true).unwrap_or(index);
                let position: NodeId = match adaptor {
                    Adaptor::Skip(count) => self.graph.integer(IntOp::Add, *count, index),
                    Adaptor::StepBy(step) => self.graph.integer(IntOp::Mul, index, *step),
                    Adaptor::Cycle => self.graph.integer(IntOp::RemUnsigned, index, len),
                    Adaptor::Rev => {
                        let last: NodeId = self.graph.offset(len, -1);
                        self.graph.integer(IntOp::Sub, last, index)
                    }
                    _ => index,
                };
                let item: Value = self.nth(inner, position, span)?;
                self.transformed(adaptor, item, index, span)
            }
            _ => unreachable!("only iterators with an extent are asked for an item"),
        }
    }

    fn transformed(&mut self, adaptor: &Adaptor, item: Value, index: NodeId, span: Span) -> Flow<Value> {
        match adaptor {
            Adaptor::Map(function) => self.call(function, vec![item], span),
            Adaptor::Enumerate => Ok(Value::tuple(vec![Value::size(index), item])),
            Adaptor::Cloned => {
                let target: Place = self.deref(Place::Value(item));
                self.clone_of(&target, span)
            }
            _ => Ok(item),
        }
    }

    /// Traces `sink` for each item.
    pub(super) fn drive(&mut self, iter: &Iter, span: Span, sink: Sink<'_, 't>) -> Flow<()> {
        if let Some(len) = self.extent(iter, true) {
            return self.repeat(iter.site, len, span, &mut |this, index| {
                this.nth(iter, index, span).and_then(|item| sink(this, item))
            });
        }
        let endless: NodeId = self.graph.int(ENDLESS);
        match &iter.source {
            Source::Chain(first, second) => self.drive(first, span, sink).and_then(|()| self.drive(second, span, sink)),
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
                let cursor: Ident = self.open_passive(source, span)?;
                self.until(&mut |this, done| {
                    this.real_loop(endless, span, &mut |this, _| {
                        this.pull(&cursor, source, done, span).and_then(|item| sink(this, item))
                    })
                })
            }
            Source::Successors(first, next) => {
                let state: Var = self.new_var(first.clone());
                self.until(&mut |this, done| {
                    this.repeat(iter.site, endless, span, &mut |this, _| {
                        let item: Value = this.payload_or_leave(&this.value(&state), done, span)?;
                        let following: Value = this.call(next, vec![item.clone().borrowed()], span)?;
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

    pub(super) fn accepts(&mut self, test: &Value, item: Value, span: Span) -> Flow<NodeId> {
        self.call(test, vec![item], span).and_then(|verdict| self.bool(&verdict, span))
    }

    pub(super) fn new_counter(&mut self) -> Var {
        let zero: Value = Value::size(self.graph.int(0));
        self.new_var(zero)
    }

    /// Adds one to `counter`, and returns what it was.
    pub(super) fn advance(&mut self, counter: &Var) -> Flow<NodeId> {
        let index: NodeId = self.size(&self.value(counter), self.span)?;
        let next: Value = Value::size(self.graph.offset(index, 1));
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
        let (unit, zero): (Value, NodeId) = (Value::unit(), self.graph.int(0));
        let state: Var = match adaptor {
            Adaptor::Rev => return self.reversed(inner, span).and_then(|reversed| self.drive(&reversed, span, sink)),
            Adaptor::Cycle => {
                return self
                    .collected(inner, span)
                    .and_then(|items| self.drive(&adapted(items, Adaptor::Cycle), span, sink));
            }
            Adaptor::Scan(initial, _) => self.writable(initial.clone(), span).map(|initial| self.new_var(initial))?,
            Adaptor::Take(count) => {
                let is_empty: NodeId = self.graph.compare(Op::Equal, *count, zero);
                self.leave_when(is_empty, done, &unit, span).map(|()| self.new_counter())?
            }
            _ => self.new_counter(),
        };
        self.drive(inner, span, &mut |this, item| {
            this.flush();
            let passes: NodeId = match adaptor {
                Adaptor::Map(_) | Adaptor::Cloned | Adaptor::Enumerate => {
                    let index: NodeId =
                        if matches!(adaptor, Adaptor::Enumerate) { this.advance(&state)? } else { zero };
                    return this.transformed(adaptor, item, index, span).and_then(|item| sink(this, item));
                }
                Adaptor::Flatten => {
                    let site: Site = Site::MAX - inner.site;
                    return this.iterator(&item, site, span).and_then(|items| this.drive(&items, span, sink));
                }
                Adaptor::Scan(_, function) | Adaptor::MapWhile(function) => {
                    let state: Option<Value> =
                        matches!(adaptor, Adaptor::Scan(..)).then(|| Value::reference(Place::Var(state.clone()), true));
                    let next: Value = this.call(function, state.into_iter().chain([item]).collect(), span)?;
                    return this.payload_or_leave(&next, done, span).and_then(|item| sink(this, item));
                }
                Adaptor::Take(count) => {
                    let index: NodeId = this.advance(&state)?;
                    let taken: NodeId = this.graph.offset(index, 1);
                    let is_last: NodeId = this.graph.compare(Op::Equal, taken, *count);
                    return sink(this, item).and_then(|()| this.leave_when(is_last, done, &unit, span));
                }
                Adaptor::TakeWhile(test) => {
                    let goes_on: NodeId = this.accepts(test, item.clone().borrowed(), span)?;
                    let ends: NodeId = this.graph.not(goes_on);
                    return this.leave_when(ends, done, &unit, span).and_then(|()| sink(this, item));
                }
                Adaptor::Inspect(function) => {
                    return this
                        .call(function, vec![item.clone().borrowed()], span)
                        .and_then(|result| this.discard(&result))
                        .and_then(|()| sink(this, item));
                }
                Adaptor::Filter(test) => this.accepts(test, item.clone().borrowed(), span)?,
                Adaptor::Skip(count) => {
                    this.advance(&state).map(|index| this.comparison(BinOp::Ge, index, *count, true))?
                }
                Adaptor::StepBy(step) => {
                    let phase: NodeId =
                        this.advance(&state).map(|index| this.graph.integer(IntOp::RemUnsigned, index, *step))?;
                    this.graph.compare(Op::Equal, phase, zero)
                }
                Adaptor::SkipWhile(test) => {
                    let passed: NodeId = this.size(&this.value(&state), span)?;
                    let is_at_start: NodeId = this.graph.compare(Op::Equal, passed, zero);
                    let skips: NodeId = this.short_circuit(is_at_start, false, span, &mut |this| {
                        this.accepts(test, item.clone().borrowed(), span)
                    })?;
                    let passes: NodeId = this.graph.not(skips);
                    this.when(passes, span, &mut |this| this.advance(&state).map(drop)).map(|()| passes)?
                }
                Adaptor::Rev | Adaptor::Cycle => unreachable!("they have returned above"),
            };
            this.when(passes, span, &mut |this| sink(this, item.clone()))
        })
    }

    fn reversed(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        let source: Source = match &iter.source {
            _ if self.extent(iter, true).is_some() => return Ok(adapted(iter.clone(), Adaptor::Rev)),
            Source::Chain(first, second) => Source::Chain(self.reversed(second, span)?, self.reversed(first, span)?),
            Source::Adapted(
                inner,
                adaptor @ (Adaptor::Map(_) | Adaptor::Cloned | Adaptor::Filter(_) | Adaptor::Inspect(_)),
            ) => Source::Adapted(self.reversed(inner, span)?, adaptor.clone()),
            Source::Passive(source) => {
                let tokens: TokenStream = self.render(source, span)?;
                let items: TokenStream =
                    quote!(::core::iter::Iterator::rev(::core::iter::IntoIterator::into_iter(#tokens)));
                Source::Passive(self.deferred(items, self.dependence(source), span))
            }
            _ => return self.collected(iter, span).map(|items| adapted(items, Adaptor::Rev)),
        };
        Ok(Rc::new(Iter { source, site: iter.site, ingredients: iter.ingredients.clone(), made_by: None }))
    }

    /// The same items with random access.
    fn collected(&mut self, iter: &Rc<Iter>, span: Span) -> Flow<Rc<Iter>> {
        let (list, mut is_borrowed): (Var, bool) = (self.new_var(Value::list(ListKind::Vec, Vec::new())), false);
        self.drive(iter, span, &mut |this, item| {
            is_borrowed = matches!(item, Value::Ref { mutable: false, .. });
            let item: Value = if is_borrowed { this.referent(&item)? } else { item };
            this.push(&Place::Var(list.clone()), item, span)
        })?;
        let items: Value = if is_borrowed { Value::reference(Place::Var(list), false) } else { self.value(&list) };
        self.iterator(&items, iter.site, span)
    }

    /// One side leads the loop. The other must be able to give its next item at any time.
    fn drive_zip(&mut self, first: &Rc<Iter>, second: &Rc<Iter>, span: Span, sink: Sink<'_, 't>) -> Flow<()> {
        let is_passive = |iter: &Iter| matches!(iter.source, Source::Passive(_));
        let is_swapped: bool = self.extent(second, true).is_some() && is_passive(first)
            || self.extent(second, true).is_none()
                && !is_passive(second)
                && (is_passive(first) || self.extent(first, false).is_some());
        let (leader, mut follower): (&Rc<Iter>, Rc<Iter>) =
            if is_swapped { (second, first.clone()) } else { (first, second.clone()) };
        let cursor: Option<Ident> = match &follower.source {
            Source::Passive(source) => Some(self.open_passive(source, span)?),
            _ => None,
        };
        if cursor.is_none() && self.extent(&follower, true).is_none() {
            follower = self.collected(&follower, span)?;
        }
        let counter: Var = self.new_counter();
        self.until(&mut |this, done| {
            this.drive(leader, span, &mut |this, lead| {
                let other: Value = match (&cursor, &follower.source, this.extent(&follower, true)) {
                    (Some(cursor), Source::Passive(source), _) => this.pull(cursor, source, done, span)?,
                    (_, _, len) => {
                        let index: NodeId = this.advance(&counter)?;
                        let is_over: NodeId = this.graph.compare(Op::LessEqual, len.unwrap_or(index), index);
                        this.leave_when(is_over, done, &Value::unit(), span)?;
                        this.nth(&follower, index, span)?
                    }
                };
                sink(this, Value::tuple(if is_swapped { vec![other, lead] } else { vec![lead, other] }))
            })
        })
    }

    fn open_passive(&mut self, source: &Value, span: Span) -> Flow<Ident> {
        let (tokens, cursor): (TokenStream, Ident) = (self.render(source, span)?, self.fresh_name());
        self.statement(quote::quote_spanned!(span=> let mut #cursor = ::core::iter::IntoIterator::into_iter(#tokens);));
        Ok(cursor)
    }

    fn pull(&mut self, cursor: &Ident, source: &Value, done: Exit, span: Span) -> Flow<Value> {
        let (next, dependence) = (self.fresh_name(), self.dependence(source));
        self.statement(quote!(let #next = ::core::iter::Iterator::next(&mut #cursor);));
        let is_over: Value = self.deferred(quote!(#next.is_none()), dependence, span);
        let is_over: NodeId = self.bool(&is_over, span)?;
        self.leave_when(is_over, done, &Value::unit(), span)?;
        let form: Form = Form::Deferred { tokens: quote!(#next.unwrap()), is_place: false };
        let ty = self.item_type(source);
        let item: Host =
            self.defer(HostData { origin: item_origin_of(source), ty, ..HostData::new(form, dependence, span) });
        self.flush();
        Ok(Value::Host(item))
    }

    /// The type of the items of a reference to a list of known type.
    fn item_type(&mut self, source: &Value) -> Option<crate::syntax::tree::Type> {
        use crate::syntax::tree::{Type, TypeKind};
        let Value::Host(host) = self.behind_references(Place::Value(source.clone())).1 else { return None };
        let ty: &Type = host.ty.as_ref()?;
        let mutable: bool = match (source, &*ty.kind) {
            (&Value::Ref { mutable, .. }, _) | (_, &TypeKind::Ref { mutable, .. }) => mutable,
            _ => return None,
        };
        Some(Type::new(TypeKind::Ref { mutable, target: ty.referent().element()?.clone() }, TokenStream::new()))
    }
}

fn is_pure(function: &Value) -> bool {
    matches!(function, Value::Callable(callable) if match &**callable {
        Callable::Closure { closure, .. } => closure.is_pure,
        Callable::Path(path) => path.names.len() == 2 && super::scalars::is_float_method(&path.names[1]),
    })
}
