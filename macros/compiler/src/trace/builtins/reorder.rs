//! The methods that move the items of a sequence around.

use super::methods::Call;
use crate::graph::Dependence;
use crate::graph::{IntOp, NodeId, Op};
use crate::syntax::tree::ListKind;
use crate::trace::control::loops::ENDLESS;
use crate::trace::memory::storage::View;
use crate::trace::values::value::{Kind, Place, Value};
use crate::trace::{Flow, Tracer};
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;

impl Tracer<'_> {
    /// `len` is the length of the sequence at `list`.
    pub(super) fn reordering_method(
        &mut self,
        list: &Place,
        len: NodeId,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let name: &str = &call.method.name;
        let span: Span = call.span();
        let zero: NodeId = self.graph.int(0);
        let last: NodeId = self.graph.offset(len, -1);
        match (name, call.args) {
            ("reverse", []) => self.reverse(list, zero, len, call)?,
            ("rotate_left" | "rotate_right", [count]) => {
                let count = self.size(count, span)?;
                self.require_order(count, len, "a rotation by more than the length", span)?;
                let middle = if name == "rotate_left" {
                    count
                } else {
                    self.graph.integer(IntOp::Sub, len, count)
                };
                self.rotate(list, [zero, middle, len], call)?;
            }
            ("insert", [index, item]) => {
                let index = self.size(index, span)?;
                let end = self.graph.offset(len, 1);
                self.require_order(index, len, "insertion index should be <= len", span)?;
                self.push(list, item.clone(), span)?;
                self.rotate(list, [index, len, end], call)?;
            }
            ("remove" | "swap_remove", [index]) => {
                let removed = self.index(list.clone(), index, span)?;
                if name == "remove" {
                    let index = self.size(index, span)?;
                    let next = self.graph.offset(index, 1);
                    self.rotate(list, [index, next, len], call)?;
                } else {
                    self.item(list.clone(), last, span)
                        .and_then(|end| self.swap(&removed, &end, span))?;
                }
                let item =
                    self.item(list.clone(), last, span).and_then(|item| self.load(&item, span))?;
                return self.truncate(list, last, span).map(|()| Some(item));
            }
            ("copy_within", [range @ Value::Compound(Kind::Range { .. }, _), to]) => {
                let source = self.index(list.clone(), range, span)?;
                let to = self.size(to, span)?;
                let count = self.len_at(&source);
                let copy = self.clone_of(&source, span)?;
                let copy = Place::Var(self.new_var(copy));
                let room = self.graph.integer(IntOp::Sub, len, count);
                self.require_order(to, room, "dest is out of bounds", span)?;
                self.repeat(call.site, count, span, &mut |this, index| {
                    let item = this
                        .item(copy.clone(), index, span)
                        .and_then(|item| this.load(&item, span))?;
                    let target = this.graph.integer(IntOp::Add, to, index);
                    this.item(list.clone(), target, span)
                        .and_then(|target| this.store(&target, item, span))
                })?;
            }
            ("sort_by" | "sort_unstable_by" | "sort_by_key" | "sort_unstable_by_key", [order])
                if self.is_active_at(list) || self.is_active(order) =>
            {
                // std may leave equal items in another order.
                if name.contains("unstable") {
                    self.changes.note_lasting();
                }
                self.sort(list, call)?
            }
            ("select_nth_unstable_by" | "select_nth_unstable_by_key", [index, order]) => {
                return self.select(list, index, order, call).map(Some);
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::unit()))
    }

    /// std orders the positions, so the items end up as they do in the function itself.
    fn select(&mut self, list: &Place, index: &Value, order: &Value, call: &Call) -> Flow<Value> {
        let span = call.span();
        let view = self.in_memory(list, span)?;
        let index = self.size(index, span)?;
        let whole = Value::Memory(view.clone());
        let old = Place::Value(self.in_new_memory(&whole, ListKind::Slice, span)?);
        let items = self.with_plain_values(|this| this.render_place(&old, false, span))?;
        let at = self.render(&Value::size(index), span)?;
        let compare = self.with_plain_values(|this| this.render(order, span))?;
        let dependence =
            self.strongest(&[whole, order.clone(), Value::size(index)]).min(Dependence::Discrete);
        let function = &call.method.ident;
        let positions = self.fresh_name();
        self.statement(quote!(let #positions = __rt::#function(&#items[..], #at, #compare);));
        self.run_time_loop(view.len, span, &mut |this, to| {
            let position = this.render(&Value::size(to), span)?;
            let from = this.deferred(quote!(#positions[#position]), dependence, span);
            let from = Value::size(this.size(&from, span)?);
            let item =
                this.index(old.clone(), &from, span).and_then(|item| this.load(&item, span))?;
            let target = this.element_at(&view, to);
            this.store(&target, item, span)
        })?;
        let zero = self.graph.int(0);
        let next = self.graph.offset(index, 1);
        let after = self.graph.integer(IntOp::Sub, view.len, next);
        let parts = [
            self.subview(&view, zero, index),
            self.element_at(&view, index),
            self.subview(&view, next, after),
        ];
        Ok(Value::tuple(parts.map(|part| Value::reference(part, true)).to_vec()))
    }

    fn reverse(&mut self, list: &Place, start: NodeId, end: NodeId, call: &Call) -> Flow<()> {
        let span = call.span();
        let two = self.graph.int(2);
        let last = self.graph.offset(end, -1);
        let len = self.graph.integer(IntOp::Sub, end, start);
        let half = self.graph.integer(IntOp::Div, len, two);
        self.repeat(call.site, half, span, &mut |this, step| {
            let front = this.graph.integer(IntOp::Add, start, step);
            let back = this.graph.integer(IntOp::Sub, last, step);
            let a = this.item(list.clone(), front, span)?;
            let b = this.item(list.clone(), back, span)?;
            this.swap(&a, &b, span).map(drop)
        })
    }

    /// Exchanges the ranges on the two sides of `middle`.
    fn rotate(&mut self, list: &Place, [start, middle, end]: [NodeId; 3], call: &Call) -> Flow<()> {
        let ranges = [(start, middle), (middle, end), (start, end)];
        ranges.into_iter().try_for_each(|(start, end)| self.reverse(list, start, end, call))
    }

    /// A merge sort, which is stable and leaves only n log n moves for reverse mode to record.
    fn sort(&mut self, list: &Place, call: &Call) -> Flow<()> {
        let span = call.span();
        let one = self.graph.int(1);
        let endless = self.graph.int(ENDLESS);
        let view = self.in_memory(list, span)?;
        let run = self.new_var(Value::size(one));
        self.until(&mut |this, done| {
            this.run_time_loop(endless, span, &mut |this, _| {
                let width = this.size(&this.value(&run), span)?;
                let is_sorted = this.graph.compare(Op::LessEqual, view.len, width);
                this.leave_when(is_sorted, done, &Value::unit(), span)?;
                let doubled = this.graph.integer(IntOp::Add, width, width);
                this.write(&run, Value::size(doubled));
                this.merge_runs(&view, width, call)
            })
        })
    }

    /// Merges each pair of sorted runs of `width` items.
    fn merge_runs(&mut self, view: &Rc<View>, width: NodeId, call: &Call) -> Flow<()> {
        let span = call.span();
        let runs =
            Place::Value(self.in_new_memory(&Value::Memory(view.clone()), ListKind::Vec, span)?);
        let cursors = [self.new_counter(), self.new_counter()];
        let pair = self.graph.integer(IntOp::Add, width, width);
        let read = |this: &mut Self, index: NodeId| {
            this.index(runs.clone(), &Value::size(index), span).map(|item| this.peek(&item))
        };
        self.run_time_loop(view.len, span, &mut |this, position| {
            let within = this.graph.integer(IntOp::RemUnsigned, position, pair);
            let start = this.graph.integer(IntOp::Sub, position, within);
            let [middle, end] = [width, pair].map(|len| {
                let end = this.graph.integer(IntOp::Add, start, len);
                this.graph.int_min(end, view.len)
            });
            let is_first = this.graph.compare(Op::Equal, position, start);
            let left = this.size(&this.value(&cursors[0]), span)?;
            let right = this.size(&this.value(&cursors[1]), span)?;
            let left = this.graph.select(is_first, start, left);
            let right = this.graph.select(is_first, middle, right);
            let is_left_done = this.graph.compare(Op::LessEqual, middle, left);
            let has_right = this.graph.compare(Op::Less, right, end);
            let takes_right = this.short_circuit(is_left_done, true, span, &mut |this| {
                this.short_circuit(has_right, false, span, &mut |this| {
                    let a = read(this, left)?;
                    let b = read(this, right)?;
                    this.is_greater(&a, &b, call)
                })
            })?;
            let taken = this.graph.select(takes_right, right, left);
            let next = this.graph.offset(taken, 1);
            for (cursor, (then, otherwise)) in cursors.iter().zip([(left, next), (next, right)]) {
                let moved = this.graph.select(takes_right, then, otherwise);
                this.write(cursor, Value::size(moved));
            }
            let item = read(this, taken)?;
            let target = this.element_at(view, position);
            this.store(&target, item, span)
        })
    }
}
