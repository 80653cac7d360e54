//! Iterators. One with random access is a length and an `nth`; any other pushes its items into the
//! loop's body. Either way a whole chain becomes one loop.

use super::methods::Call;
use super::table::{is_float_method, is_iterator_method};
use crate::graph::{IntOp, IntTy, NodeId, Op};
use crate::syntax::tree::{BinOp, Method, Site};
use crate::trace::control::effects::{Latitude, watched};
use crate::trace::control::loops::ENDLESS;
use crate::trace::values::value::{Callable, Kind, Place, Value, Var};
use crate::trace::{Flow, Tracer};
use proc_macro2::{Span, TokenStream};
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

#[derive(Clone)]
pub enum Maker {
    Method(Rc<Method>),
    Function(TokenStream),
}

pub enum Source {
    /// Without a `last`, it goes on until its type overflows.
    Count {
        start: NodeId,
        last: Option<NodeId>,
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
    /// A `&mut` to an iterator of the crate's, and its `next`.
    Own(Value, crate::types::Instance),
    /// The iterator in a variable, which goes on where this one stops.
    Lent(Var),
    /// Passive data that rustc iterates over.
    Passive(Value),
    /// An `Option`.
    AtMostOne(Value),
    /// The items of `lazy`, if that turns out to be an iterator, as `later`. Otherwise they have
    /// been `made`.
    Timed {
        is_eager: NodeId,
        made: Rc<Iter>,
        later: Rc<Iter>,
        lazy: Rc<Iter>,
        /// Whether its closures saw a differentiated value when it was made, whatever their
        /// variables hold by now.
        was_active: bool,
    },
    Zip(Rc<Iter>, Rc<Iter>),
    Chain(Rc<Iter>, Rc<Iter>),
    Adapted(Rc<Iter>, Adaptor),
}

#[derive(Clone)]
pub enum Adaptor {
    Map(Value),
    /// An iterator of the algebra library, under the call that the user wrote.
    Same,
    /// Makes an iterator one of rayon's. Unless it `spreads`, it adds no wish for threads.
    Parallel {
        spreads: bool,
    },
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

impl Maker {
    pub fn spell(&self, first: TokenStream, rest: &[TokenStream]) -> TokenStream {
        match self {
            Maker::Function(path) => quote!(#path(#first, #(#rest),*)),
            Maker::Method(method) => {
                let name = &method.ident;
                let turbofish = &method.turbofish;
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

impl Tracer<'_> {
    /// `value.into_iter()`
    pub(in crate::trace) fn iterator(
        &mut self,
        value: &Value,
        site: Site,
        span: Span,
    ) -> Flow<Rc<Iter>> {
        let (place, target) = self.behind_references(Place::Value(value.clone()));
        let borrows = if let Value::Ref { mutable, .. } = value { Some(*mutable) } else { None };
        let source = match &target {
            Value::Iter(_) | Value::Compound(Kind::Range { .. }, _) if borrows == Some(true) => {
                self.lent_source(&place, site, span)?
            }
            &Value::Compound(Kind::Collection(collection, _), _) => {
                return self.collection_iterator(&place, collection, borrows, site, span);
            }
            Value::Iter(iter) => return Ok(iter.clone()),
            Value::Compound(Kind::Range { inclusive }, ends) => {
                self.range_source(ends, *inclusive, span)?
            }
            Value::Compound(Kind::Record(_), _) if self.is_own_data(&target) => {
                return self.own_iterator(value, site, span);
            }
            Value::Opaque(opaque) if opaque.hides_traced_fields() && self.is_own_data(&target) => {
                return self.own_iterator(value, site, span);
            }
            Value::Compound(Kind::Record(_), _) => Source::AtMostOne(match borrows {
                Some(mutable) => self.borrowed_fields(&place, mutable),
                None => target,
            }),
            Value::Compound(Kind::Algebra(_), parts) => {
                let mutable =
                    borrows.unwrap_or(matches!(parts[0], Value::Ref { mutable: true, .. }));
                return self.grid_iterator(&place, mutable, site, span);
            }
            Value::Opaque(opaque) => {
                if let Some(traced) = self.lasting_algebra(opaque)? {
                    return self.iterator(&traced.borrowed(), site, span);
                }
                self.flush();
                Source::Passive(value.clone())
            }
            _ if target.is_sequence() => {
                let len = self.value_len(&target);
                Source::Items {
                    of: if borrows.is_some() {
                        place
                    } else {
                        Place::Var(Var::whole(self.new_slot(target, false)))
                    },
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
        iter.stepped().map_or_else(
            || (iter.clone(), self.graph.int(0)),
            |(start, used)| (start.clone(), used),
        )
    }

    /// The iterator that both started as, if there is one, and how many items each has given.
    pub(in crate::trace) fn common_start(
        &mut self,
        a: &Rc<Iter>,
        b: &Rc<Iter>,
    ) -> Option<(Rc<Iter>, NodeId, NodeId)> {
        let (start, first) = self.progress(a);
        let (other, second) = self.progress(b);
        Rc::ptr_eq(&start, &other).then_some((start, first, second))
    }

    pub(super) fn iterator_method(
        &mut self,
        place: &Place,
        value: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let name: &str = &call.method.name;
        let span = call.span();
        if let (Value::Compound(Kind::Range { inclusive }, ends), "contains", [item]) =
            (value, name, call.args)
        {
            let mut within = self.graph.bool(true);
            for (end, op) in ends
                .iter()
                .zip([BinOp::Ge, if *inclusive { BinOp::Le } else { BinOp::Lt }])
                .filter(|(end, _)| !matches!(end, Value::Uninit))
            {
                let holds = self.holds(op, item, end, span)?;
                within = self.graph.and(within, holds);
            }
            return Ok(Some(Value::Bool(within)));
        }
        if let Value::Iter(iter) = value {
            self.retry_method_on_grid(iter, name).map_or(Ok(()), Err)?;
        }
        if !is_iterator_method(name) {
            return if matches!(value, Value::Iter(_)) && self.is_active(value) {
                self.enum_method(place, value, call)
            } else {
                Ok(None)
            };
        }
        let inner = self.iterator(value, call.site, span)?;
        let adapt = |adaptor: Adaptor| Source::Adapted(inner.clone(), adaptor);
        let source = match (name, call.args) {
            ("into_iter" | "fuse" | "peekable", []) => return Ok(Some(Value::Iter(inner))),
            ("by_ref", []) => return Ok(Some(value.clone())),
            ("map", [function]) => adapt(Adaptor::Map(function.clone())),
            ("copied" | "cloned", []) => adapt(Adaptor::Cloned),
            ("enumerate", []) => adapt(Adaptor::Enumerate),
            ("tuple_windows" | "tuples", []) => self.tuples(&inner, call)?,
            ("rev", []) => adapt(Adaptor::Rev),
            ("cycle", []) => adapt(Adaptor::Cycle),
            ("skip", [count]) => adapt(Adaptor::Skip(self.count(count, span)?)),
            ("take", [count]) => adapt(Adaptor::Take(self.count(count, span)?)),
            ("step_by", [step]) => {
                let step = self.count(step, span)?;
                let zero = self.graph.int(0);
                let moves = self.comparison(BinOp::Ne, step, zero, false);
                self.require(moves, "assertion failed: step != 0", span)?;
                adapt(Adaptor::StepBy(step))
            }
            ("filter", [test]) => adapt(Adaptor::Filter(test.clone())),
            ("flatten", []) => adapt(Adaptor::Flatten),
            ("flat_map" | "filter_map", [function]) => Source::Adapted(
                adapted(inner.clone(), Adaptor::Map(function.clone())),
                Adaptor::Flatten,
            ),
            ("scan", [initial, step]) => adapt(Adaptor::Scan(initial.clone(), step.clone())),
            ("take_while", [test]) => adapt(Adaptor::TakeWhile(test.clone())),
            ("skip_while", [test]) => adapt(Adaptor::SkipWhile(test.clone())),
            ("map_while", [function]) => adapt(Adaptor::MapWhile(function.clone())),
            ("inspect", [function]) => adapt(Adaptor::Inspect(function.clone())),
            ("zip", [other]) => {
                self.zip_partner(other, call).map(|other| self.zipped(inner.clone(), other))?
            }
            ("chain", [other]) => {
                Source::Chain(inner.clone(), self.iterator(other, call.site, span)?)
            }
            _ => return self.consume(place, &inner, call),
        };
        self.flush();
        let ingredients: Vec<Value> =
            std::iter::once(value.clone()).chain(call.args.iter().cloned()).collect();
        let made_by = Some(Maker::Method(call.method.clone()));
        let made = |source: Source| {
            Rc::new(Iter {
                source,
                site: inner.site,
                ingredients: ingredients.clone(),
                made_by: made_by.clone(),
            })
        };
        let source = if self.may_run_at_once(value, call) {
            self.timely(made(source), span)?
        } else {
            source
        };
        Ok(Some(Value::Iter(made(source))))
    }

    pub(super) fn zipped(&mut self, first: Rc<Iter>, second: Rc<Iter>) -> Source {
        let ends_first = match (self.extent(&first, true), self.extent(&second, true)) {
            (_, Some(len)) if self.graph.as_int(len) == Some(ENDLESS) => true,
            (Some(first), Some(second)) => {
                let is_longer = self.is_fewer(second, first);
                self.graph.as_bool(is_longer) == Some(false)
            }
            _ => false,
        };
        Source::Zip(if ends_first { first } else { watched(&first, Latitude::LastCall) }, second)
    }

    /// Whether the items of `iter` can be taken from the back by their positions: std runs no
    /// closure on others.
    fn drops_nothing(&mut self, iter: &Iter) -> bool {
        match &iter.source {
            Source::Adapted(inner, Adaptor::Take(_)) => self.extent(inner, false).is_some(),
            Source::Adapted(inner, _) => self.drops_nothing(inner),
            Source::Zip(a, b) => {
                let is_even = self.extent(a, true) == self.extent(b, true)
                    && self.drops_nothing(a)
                    && self.drops_nothing(b);
                is_even || self.extent(iter, false).is_some()
            }
            _ => true,
        }
    }

    /// The length of an iterator with random access. Unless `visits_all`, items may be left out.
    pub(in crate::trace) fn extent(&mut self, iter: &Iter, visits_all: bool) -> Option<NodeId> {
        let endless = self.graph.int(ENDLESS);
        let shorter = |this: &mut Self, a: NodeId, b: NodeId| {
            if a == endless {
                b
            } else if b == endless {
                a
            } else {
                this.fewer(a, b)
            }
        };
        Some(match &iter.source {
            Source::Count { len, .. }
            | Source::Items { len, .. }
            | Source::Chunks { count: len, .. }
            | Source::Repeat(_, len) => *len,
            Source::Zip(a, b) => {
                let a = self.extent(a, visits_all)?;
                let b = self.extent(b, visits_all)?;
                shorter(self, a, b)
            }
            Source::Adapted(inner, adaptor) => match adaptor {
                // The library's own iterators have no effects.
                Adaptor::Same => self.extent(inner, true)?,
                Adaptor::Map(function) if !visits_all && !is_pure(function) => return None,
                Adaptor::Rev if !self.drops_nothing(inner) => return None,
                Adaptor::Map(_)
                | Adaptor::Parallel { .. }
                | Adaptor::Cloned
                | Adaptor::Enumerate
                | Adaptor::Rev => self.extent(inner, visits_all)?,
                Adaptor::Skip(_) | Adaptor::StepBy(_) if self.extent(inner, false)? == endless => {
                    endless
                }
                Adaptor::Skip(count) => {
                    let len = self.extent(inner, false)?;
                    self.excess(len, *count)
                }
                Adaptor::Take(count) => {
                    self.extent(inner, visits_all).map(|len| shorter(self, len, *count))?
                }
                Adaptor::StepBy(step) => {
                    self.extent(inner, false).map(|len| self.steps(len, *step))?
                }
                Adaptor::Cycle => {
                    let len = self.extent(inner, false)?;
                    let zero = self.graph.int(0);
                    let is_empty = self.graph.compare(Op::Equal, len, zero);
                    self.graph.select(is_empty, zero, endless)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Item `index` of an iterator that has an extent beyond it.
    pub(in crate::trace) fn nth(&mut self, iter: &Iter, index: NodeId, span: Span) -> Flow<Value> {
        if let Source::Adapted(inner, Adaptor::Rev) = &iter.source
            && let Source::Count { start, last: Some(last), ty, .. } = inner.source
        {
            self.note_open_type(index, [start, last], ty);
            return Ok(Value::Int(self.graph.integer(IntOp::Sub, last, index), ty));
        }
        match &iter.source {
            &Source::Count { start, last: None, ty: Some(ty), .. }
                if self.sized(ty).bits() < 64 || !self.graph[start].is_constant() =>
            {
                // std takes the step before it gives the item.
                let item = self.graph.integer(IntOp::Add, start, index);
                let one = self.graph.int(1);
                let item = self.wrapped(item, ty);
                self.on_ints(BinOp::Add, (item, Some(ty)), (one, None), span)
                    .map(|_| Value::Int(item, Some(ty)))
            }
            &Source::Count { start, last, ty, .. } => {
                self.note_open_type(index, [start, last.unwrap_or(start)], ty);
                Ok(Value::Int(self.graph.integer(IntOp::Add, start, index), ty))
            }
            Source::Repeat(value, len) => {
                self.copied(value.clone(), self.graph.as_int(*len) != Some(1), span)
            }
            Source::Items { of, borrows, .. } => {
                let item = self.item(of.clone(), index, span)?;
                if let Some(mutable) = *borrows {
                    Ok(self.borrow(item, mutable))
                } else {
                    self.load(&item, span)
                }
            }
            Source::Chunks { of, size, step, total, mutable, .. } => {
                let start = self.graph.integer(IntOp::Mul, index, *step);
                let left = total.map(|total| self.graph.integer(IntOp::Sub, total, start));
                let len = left.map_or(*size, |left| self.graph.int_min(*size, left));
                self.window(of.clone(), start, len, span).map(|chunk| self.borrow(chunk, *mutable))
            }
            Source::Zip(a, b) => {
                Ok(Value::tuple(vec![self.nth(a, index, span)?, self.nth(b, index, span)?]))
            }
            Source::Adapted(inner, adaptor) => {
                let len = self.extent(inner, true).unwrap_or(index);
                let position = match adaptor {
                    Adaptor::Skip(count) => self.graph.integer(IntOp::Add, *count, index),
                    Adaptor::StepBy(step) => self.graph.integer(IntOp::Mul, index, *step),
                    Adaptor::Cycle => self.graph.integer(IntOp::RemUnsigned, index, len),
                    Adaptor::Rev => {
                        let last = self.graph.offset(len, -1);
                        self.graph.integer(IntOp::Sub, last, index)
                    }
                    _ => index,
                };
                let item = self.nth(inner, position, span)?;
                let item = if matches!(adaptor, Adaptor::Cycle) {
                    self.copied(item, true, span)?
                } else {
                    item
                };
                self.transformed(adaptor, item, index, span)
            }
            _ => unreachable!("only iterators with an extent are asked for an item"),
        }
    }

    pub(super) fn transformed(
        &mut self,
        adaptor: &Adaptor,
        item: Value,
        index: NodeId,
        span: Span,
    ) -> Flow<Value> {
        match adaptor {
            Adaptor::Map(function) => self.call(function, vec![item], span),
            Adaptor::Enumerate => Ok(Value::tuple(vec![Value::size(index), item])),
            Adaptor::Cloned => {
                let target = self.deref(Place::Value(item));
                self.clone_of(&target, span)
            }
            _ => Ok(item),
        }
    }
}

pub fn is_pure(function: &Value) -> bool {
    matches!(function, Value::Callable(callable) if match &**callable {
        Callable::Closure { closure, .. } => closure.is_pure,
        Callable::Watched(..) => false, Callable::Builtin { is_pure, .. } => *is_pure, Callable::Chosen(..) | Callable::Boxed(..) => callable.parts().iter().all(is_pure),
        Callable::Path(path) => path.names.len() == 2
            && is_float_method(&path.names[1]),
    })
}
