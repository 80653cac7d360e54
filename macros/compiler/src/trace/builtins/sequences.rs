//! The methods of arrays, slices and `Vec`s.

use super::iterators::{Iter, Maker, Source};
use super::methods::Call;
use crate::graph::{IntOp, NodeId, Op};
use crate::syntax::tree::ListKind;
use crate::trace::memory::storage::{Shape, UNSTORABLE, View};
use crate::trace::values::value::{Kind, Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;

impl Tracer<'_> {
    /// `receiver` is the place as written, and `place` the sequence behind its references.
    pub(super) fn sequence_method(
        &mut self,
        receiver: &Place,
        place: &Place,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let written = &call.method.name;
        let span = call.span();
        let (name, mutable): (&str, bool) =
            written.strip_suffix("_mut").map_or((written, false), |name| (name, true));
        let len = self.len_at(place);
        let zero = self.graph.int(0);
        let one = self.graph.int(1);
        let lend = |this: &mut Self, part: Flow<Place>| part.map(|part| this.borrow(part, mutable));
        if let ("as_flattened", []) = (name, call.args)
            && let Value::Memory(view) = self.peek(place)
            && let Shape::Array(element, each) = &*view.element
        {
            let len = self.graph.integer(IntOp::Mul, view.len, *each);
            let flat = View {
                at: view.at.clone(),
                len,
                element: element.clone(),
                kind: ListKind::Slice,
                source: None,
            };
            return Ok(Some(Value::reference(Place::Value(Value::Memory(Rc::new(flat))), mutable)));
        }
        Ok(Some(match (name, call.args) {
            ("len", []) => Value::size(len),
            ("is_empty", []) => Value::Bool(self.graph.compare(Op::Equal, len, zero)),
            ("as_slice" | "as_mut_slice" | "as_ref" | "as", []) => {
                self.borrow(place.clone(), written.contains("mut"))
            }
            ("iter", []) | ("windows" | "chunks" | "chunks_exact", [_]) => {
                self.sequence_iterator(place, name, mutable, call)?
            }
            ("into_iter", []) => {
                let source = self.load(receiver, span)?;
                Value::Iter(self.iterator(&source, call.site, span)?)
            }
            ("first" | "last" | "split_first" | "split_last", []) => {
                let has_items = self.graph.compare(Op::Less, zero, len);
                let last = self.graph.offset(len, -1);
                let (index, rest) =
                    if name.ends_with("first") { (zero, one) } else { (last, zero) };
                self.optional(has_items, span, &mut |this| {
                    let item = this.item(place.clone(), index, span);
                    let item = lend(this, item)?;
                    if !name.starts_with("split") {
                        return Ok(item);
                    }
                    let rest = this.window(place.clone(), rest, last, span);
                    Ok(Value::tuple(vec![item, lend(this, rest)?]))
                })?
            }
            ("get", [index]) => {
                let fits = self.is_in_range(index, len, span)?;
                self.optional(fits, span, &mut |this| {
                    let part = this.index(place.clone(), index, span);
                    lend(this, part)
                })?
            }
            ("split_at", [middle]) => {
                let middle = self.size(middle, span)?;
                self.require_order(middle, len, "mid > len", span)?;
                let rest = self.graph.integer(IntOp::Sub, len, middle);
                let halves = [(zero, middle), (middle, rest)]
                    .map(|(start, len)| self.window(place.clone(), start, len, span));
                Value::tuple(halves.into_iter().map(|half| lend(self, half)).collect::<Flow<_>>()?)
            }
            ("clone" | "to_owned" | "to_vec", []) => {
                let owned = |kind: ListKind| {
                    if name == "to_vec" || kind == ListKind::Slice { ListKind::Vec } else { kind }
                };
                let value = self.peek(place);
                match (self.own_clone(&value, span)?, value) {
                    (Some(clone), _) => relisted(clone, owned),
                    (_, value) if value.has_opaque() => return Ok(None),
                    (_, Value::Memory(view)) => self.own_copy(&view, owned(view.kind), span)?,
                    (_, value) => relisted(self.copied(value, true, span)?, owned),
                }
            }
            ("into_boxed_slice" | "into_vec", []) => self.load(place, span)?,
            ("try_into", []) => {
                let is_owned = !matches!(self.peek(receiver), Value::Ref { .. });
                self.try_into_array(place, is_owned, None, call.site, span)?
            }
            ("map", [function]) => {
                let items = self.load(place, span)?;
                let source = Place::Var(Var::whole(self.new_slot(items, false)));
                self.build_list(ListKind::Array, len, span, &mut |this, index| {
                    let item = this
                        .item(source.clone(), index, span)
                        .and_then(|item| this.load(&item, span))?;
                    this.call(function, vec![item], span)
                })?
            }
            ("concat" | "as_flattened", []) if !mutable => {
                let rows = self.borrow(place.clone(), false);
                let flat = self.new_var(Value::list(ListKind::Vec, Vec::new()));
                let rows = self.iterator(&rows, call.site, span)?;
                self.drive(&rows, span, &mut |this, row| {
                    this.extend(&Place::Var(flat.clone()), &row, call)
                })?;
                if name == "concat" {
                    self.value(&flat)
                } else {
                    self.borrow(Place::Var(flat), false)
                }
            }
            _ => match self.chunk_method(place, name, mutable, call)? {
                Some(chunks) => chunks,
                None => return self.changing_method(place, len, call),
            },
        }))
    }

    fn changing_method(&mut self, place: &Place, len: NodeId, call: &Call) -> Flow<Option<Value>> {
        let span = call.span();
        let place = &match place {
            Place::Value(list @ Value::Compound(..)) => Place::Var(self.new_var(list.clone())),
            _ => place.clone(),
        };
        match (call.method.name.as_str(), call.args) {
            ("swap", [a, b]) => {
                let a = self.index(place.clone(), a, span)?;
                let b = self.index(place.clone(), b, span)?;
                self.swap(&a, &b, span)?;
            }
            ("fill", [value]) => {
                let value = self.reusable(value)?;
                self.set_each(place, len, call, &mut |this, _| {
                    this.copied(value.clone(), true, span)
                })?;
            }
            ("copy_from_slice" | "clone_from_slice", [source]) => {
                let (source, given) = self.as_sequence(source, span)?;
                let fits = self.graph.compare(Op::Equal, given, len);
                self.require(
                    fits,
                    "source slice length does not match destination slice length",
                    span,
                )?;
                self.set_each(place, len, call, &mut |this, index| {
                    let item = this.index(source.clone(), &Value::size(index), span)?;
                    this.clone_of(&item, span)
                })?;
            }
            ("push", [item]) => self.push(place, item.clone(), span)?,
            ("extend" | "extend_from_slice", [items]) => self.extend(place, items, call)?,
            ("append", [other]) => {
                self.extend(place, other, call)?;
                let other = self.deref(Place::Value(other.clone()));
                let zero = self.graph.int(0);
                self.truncate(&other, zero, span)?;
            }
            ("clear", []) => {
                let zero = self.graph.int(0);
                self.truncate(place, zero, span)?;
            }
            ("truncate" | "resize", [wanted, filler @ ..]) => {
                let wanted = self.count(wanted, span)?;
                let kept = self.fewer(wanted, len);
                let missing = self.excess(wanted, len);
                self.truncate(place, kept, span)?;
                if let [filler] = filler {
                    self.require_capacity(wanted, span)?;
                    let source = Source::Repeat(self.reusable(filler)?, missing);
                    let copies = Iter {
                        source,
                        site: call.site,
                        ingredients: vec![filler.clone()],
                        made_by: None,
                    };
                    self.extend(place, &Value::Iter(Rc::new(copies)), call)?;
                }
            }
            ("pop", []) => {
                let zero = self.graph.int(0);
                let last = self.graph.offset(len, -1);
                let has_items = self.graph.compare(Op::Less, zero, len);
                return self
                    .optional(has_items, span, &mut |this| {
                        let item = this
                            .item(place.clone(), last, span)
                            .and_then(|item| this.load(&item, span))?;
                        this.truncate(place, last, span).map(|()| item)
                    })
                    .map(Some);
            }
            ("reserve" | "reserve_exact", [more]) => {
                self.count(more, span).and_then(|more| self.require_capacity(more, span))?
            }
            ("shrink_to_fit", []) => {}
            ("fill_with", [make]) => {
                self.set_each(place, len, call, &mut |this, _| this.call(make, Vec::new(), span))?
            }
            ("retain" | "split_off" | "drain" | "dedup" | "dedup_by" | "dedup_by_key", _)
                if self.peek(place).has_opaque() =>
            {
                return Ok(None);
            }
            ("retain", [test]) => self.retain(place, len, test, call)?,
            ("dedup", []) | ("dedup_by" | "dedup_by_key", [_]) => self.dedup(place, len, call)?,
            ("split_off", [at]) => {
                let ends = Rc::new(vec![at.clone(), Value::Uninit]);
                return self
                    .drain(
                        place,
                        len,
                        &Value::Compound(Kind::Range { inclusive: false }, ends),
                        call,
                    )
                    .map(Some);
            }
            ("drain", [range]) => {
                let taken = self.drain(place, len, range, call)?;
                return self
                    .iterator(&taken, call.site, span)
                    .map(|items| Some(Value::Iter(items)));
            }
            _ => return self.reordering_method(place, len, call),
        }
        Ok(Some(Value::unit()))
    }

    /// `value` in a form that can be used many times.
    pub(in crate::trace) fn reusable(&mut self, value: &Value) -> Flow<Value> {
        if let Value::Opaque(opaque) = value {
            self.pinned(opaque).map(Value::Opaque)
        } else {
            Ok(value.clone())
        }
    }

    pub(in crate::trace) fn len_at(&mut self, place: &Place) -> NodeId {
        match self.settle(place.clone()) {
            Place::Window { len, .. } => self.graph.int(len as i64),
            place => {
                let value = self.peek(&place);
                self.value_len(&value)
            }
        }
    }

    /// The place of a sequence, traced or passive, and its length.
    pub(super) fn as_sequence(&mut self, value: &Value, span: Span) -> Flow<(Place, NodeId)> {
        match self.behind_references(Place::Value(value.clone())) {
            (_, Value::Opaque(opaque)) => {
                let opaque = self.pinned(&opaque)?;
                let tokens = self.opaque_tokens(&opaque)?;
                let len = self.deferred(quote!(#tokens.len()), opaque.dependence, span);
                Ok((Place::Value(Value::Opaque(opaque)), self.size(&len, span)?))
            }
            (place, value) if value.is_sequence() => Ok((place, self.value_len(&value))),
            (place, _) => Err(self.misshapen(&place, span, "the model expected a slice here")),
        }
    }

    fn is_in_range(&mut self, index: &Value, len: NodeId, span: Span) -> Flow<NodeId> {
        let Value::Compound(Kind::Range { inclusive }, ends) = index else {
            let index = self.size(index, span)?;
            return Ok(self.graph.compare(Op::LessUnsigned, index, len));
        };
        let (start, end) = self.range_ends(ends, *inclusive, len, span)?;
        let backwards = self.graph.compare(Op::LessUnsigned, end, start);
        let beyond = self.graph.compare(Op::LessUnsigned, len, end);
        let fails = self.graph.or(backwards, beyond);
        Ok(self.graph.not(fails))
    }

    /// `place.clone()`
    pub(in crate::trace) fn clone_of(&mut self, place: &Place, span: Span) -> Flow<Value> {
        let value = self.peek(place);
        if let Value::Opaque(opaque) = value {
            if let Some(scalar) = self.typed_scalar(&opaque) {
                return Ok(scalar);
            }
            let tokens = self.render_operand(&Value::Opaque(opaque.clone()), span)?;
            let clone = self.deferred(
                quote!(::core::clone::Clone::clone(&#tokens)),
                opaque.dependence,
                span,
            );
            return Ok(self.typed_result(clone, opaque.ty.clone()));
        }
        if let Some(clone) = self.own_clone(&value, span)? {
            return Ok(clone);
        }
        match value {
            Value::Compound(kind, parts)
                if parts.iter().any(Value::has_opaque) && !matches!(kind, Kind::Algebra(_)) =>
            {
                let clones = parts.iter().map(|part| {
                    self.clone_of(&Place::Value(part.clone()), span).inspect(|_| self.flush())
                });
                Ok(Value::Compound(kind, Rc::new(clones.collect::<Flow<_>>()?)))
            }
            value => self.copied(value, true, span),
        }
    }

    fn set_each(
        &mut self,
        place: &Place,
        len: NodeId,
        call: &Call,
        make: &mut dyn FnMut(&mut Self, NodeId) -> Flow<Value>,
    ) -> Flow<()> {
        let span = call.span();
        self.repeat(call.site, len, span, &mut |this, index| {
            let value = make(this, index)?;
            let item = this.item(place.clone(), index, span)?;
            this.store(&item, value, span)
        })
    }

    /// The size of the pieces that the method `name` cuts from `total` items, their number, and the
    /// step from one to the next.
    pub(super) fn pieces(
        &mut self,
        name: &str,
        total: NodeId,
        size: &Value,
        span: Span,
    ) -> Flow<[NodeId; 3]> {
        let size = self.count(size, span)?;
        let zero = self.graph.int(0);
        let one = self.graph.int(1);
        let is_empty = self.graph.compare(Op::Equal, size, zero);
        let has_size = self.graph.not(is_empty);
        self.require(
            has_size,
            if name == "windows" {
                "window size must be non-zero"
            } else {
                "chunk size must be non-zero"
            },
            span,
        )?;
        let size = self.capped(size);
        let overhang = self.graph.offset(size, -1);
        let (count, step) = match name {
            "windows" => (self.excess(total, overhang), one),
            "chunks" => (self.steps(total, size), size),
            _ => (self.graph.integer(IntOp::DivUnsigned, total, size), size),
        };
        Ok([size, count, step])
    }

    fn sequence_iterator(
        &mut self,
        place: &Place,
        name: &str,
        mutable: bool,
        call: &Call,
    ) -> Flow<Value> {
        let span = call.span();
        let total = self.len_at(place);
        let receiver = self.borrow(place.clone(), mutable);
        let of = self.deref(Place::Value(receiver.clone()));
        let source = match call.args {
            [size] => {
                let [size, count, step] = self.pieces(name, total, size, span)?;
                Source::Chunks {
                    of,
                    count,
                    size,
                    step,
                    total: (name == "chunks").then_some(total),
                    mutable,
                }
            }
            _ => Source::Items { of, len: total, borrows: Some(mutable) },
        };
        let ingredients: Vec<Value> =
            std::iter::once(receiver).chain(call.args.iter().cloned()).collect();
        Ok(Value::Iter(Rc::new(Iter {
            source,
            site: call.site,
            ingredients,
            made_by: Some(Maker::Method(call.method.clone())),
        })))
    }

    /// The list of `make(index)` for each index below `len`.
    pub(in crate::trace) fn build_list(
        &mut self,
        kind: ListKind,
        len: NodeId,
        span: Span,
        make: &mut dyn FnMut(&mut Self, NodeId) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(count) = self.graph.as_int(len).filter(|_| self.is_short(len, false)) {
            let mut items: Vec<Value> = Vec::with_capacity(count as usize);
            for index in 0..count {
                self.spend(span)?;
                let index = self.graph.int(index);
                items.push(make(self, index)?);
            }
            return Ok(Value::list(kind, items));
        }
        self.fill_list(kind, len, span, make).map(Value::Memory)
    }

    /// The same in memory, by a loop.
    pub(super) fn fill_list(
        &mut self,
        kind: ListKind,
        len: NodeId,
        span: Span,
        make: &mut dyn FnMut(&mut Self, NodeId) -> Flow<Value>,
    ) -> Flow<Rc<View>> {
        let at = self.new_storage();
        let element = self.allocated_before(&at, len, &mut |this| {
            let mut element: Option<Rc<Shape>> = None;
            this.run_time_loop(len, span, &mut |this, index| {
                let item = make(this, index)?;
                let shape = this.item_shape(&item, span)?;
                this.prepare_pool(&at, &shape);
                let place = at.after(&mut this.graph, &shape, index);
                this.store_element(&place, element.insert(shape), &item, span)
            })?;
            Ok(element)
        })?;
        Ok(Rc::new(View { at, len, element, kind, source: None }))
    }

    /// Makes room for `len` elements ahead of `fill`, which gives their shape once it has been traced.
    pub(in crate::trace) fn allocated_before(
        &mut self,
        at: &crate::trace::memory::storage::Address,
        len: NodeId,
        fill: &mut dyn FnMut(&mut Self) -> Flow<Option<Rc<Shape>>>,
    ) -> Flow<Rc<Shape>> {
        self.flush();
        let depth = self.frames.len();
        let start = self.frame().block.len();
        let element = fill(self)?.unwrap_or_else(|| Rc::new(Shape::Float));
        self.at_depth(depth, |this| {
            let filling = this.frame().block.split_off(start);
            this.allocate(at, &element, len);
            this.frame().block.extend(filling);
        });
        Ok(element)
    }

    /// The shape of `item`, which must not change from one iteration to the next.
    fn item_shape(&mut self, item: &Value, span: Span) -> Flow<Rc<Shape>> {
        let shape = self.shape_of(item);
        let varies = |shape: &Shape| {
            matches!(shape, Shape::Array(_, len)
            if self.graph[*len].scope == self.scope())
        };
        shape.filter(|shape| !shape.any(&varies)).ok_or_else(|| Stop::error(span, UNSTORABLE))
    }
}

pub fn relisted(list: Value, change: impl Fn(ListKind) -> ListKind) -> Value {
    match list {
        Value::Compound(Kind::List(kind), items) => {
            Value::Compound(Kind::List(change(kind)), items)
        }
        Value::Memory(view) => {
            Value::Memory(Rc::new(View { kind: change(view.kind), ..View::clone(&view) }))
        }
        _ => list,
    }
}
