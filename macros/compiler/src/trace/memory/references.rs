//! References as the items of a list in memory.

use super::storage::{Address, Shape, Storage, View};
use crate::syntax::tree::ListKind;
use crate::trace::values::value::{Kind, Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

impl Tracer<'_> {
    /// A list of references to passive data is left to rustc.
    pub(super) fn reference_shape(&mut self, place: &Place, mutable: bool) -> Option<Shape> {
        let place = self.settle(place.clone());
        if !(self.is_active_at(&place) || mutable && self.facts.traces_more) {
            self.builtins.has_left_something |= mutable;
            return None;
        }
        match (&place, mutable) {
            (_, false) => match self.peek(&place) {
                Value::Memory(view) if view.kind == ListKind::Slice => {
                    Some(Shape::Ref(Rc::new(Shape::Vec(view.element.clone()))))
                }
                slice @ Value::Compound(Kind::List(ListKind::Slice), _) => {
                    Some(Shape::Ref(Rc::new(Shape::Vec(self.element_shape(&slice)?))))
                }
                target => self.shape_of(&target).map(Shape::Ref),
            },
            (Place::Element(at, target), _) => Some(Shape::Lent {
                storage: at.storage.clone(),
                target: target.clone(),
                list: None,
            }),
            (Place::Value(Value::Memory(view)), _) => Some(Shape::Lent {
                storage: view.at.storage.clone(),
                target: view.element.clone(),
                list: Some(view.kind),
            }),
            (Place::Var(var) | Place::Window { list: var, .. }, _) => {
                let is_in_list = self.slots[var.slot].value.is_sequence()
                    && (!var.path.is_empty() || matches!(place, Place::Window { .. }));
                self.builtins.lent_lists.extend(self.slots[var.slot].local.filter(|_| is_in_list));
                None
            }
            _ => None,
        }
    }

    pub(super) fn load_lent(
        &mut self,
        at: &Address,
        storage: &Rc<Storage>,
        target: &Rc<Shape>,
        list: Option<ListKind>,
    ) -> Value {
        let [floats, ints, len] = [0, 1, 2].map(|offset| {
            let index = self.graph.offset(at.ints, offset);
            self.load_cell(at.storage.ints, index)
        });
        let at = Address { storage: storage.clone(), floats, ints };
        let place = match list {
            Some(kind) => Place::Value(Value::Memory(Rc::new(View {
                at,
                len,
                element: target.clone(),
                kind,
                source: None,
            }))),
            None => Place::Element(at, target.clone()),
        };
        Value::reference(place, true)
    }

    pub(super) fn store_lent(
        &mut self,
        at: &Address,
        storage: &Rc<Storage>,
        place: &Place,
        span: Span,
    ) -> Flow<()> {
        let (target, len) = match self.settle(place.clone()) {
            Place::Element(target, _) if Rc::ptr_eq(&target.storage, storage) => {
                (target, self.graph.int(0))
            }
            Place::Value(Value::Memory(view)) if Rc::ptr_eq(&view.at.storage, storage) => {
                (view.at.clone(), view.len)
            }
            _ => {
                return Err(Stop::error(
                    span,
                    "the `&mut` references in a list of run-time length must all point into one list; keep indices instead",
                ));
            }
        };
        for (offset, value) in (0..).zip([target.floats, target.ints, len]) {
            let index = self.graph.offset(at.ints, offset);
            self.store_cell(at.storage.ints, index, value);
        }
        Ok(())
    }
}
