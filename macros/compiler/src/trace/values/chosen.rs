//! A `&mut` reference or an iterator that is one of two. What is done with it is done in a branch.

use super::value::{Kind, Place, Value};
use crate::graph::NodeId;
use crate::trace::{Flow, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

pub const HANDED_ON: &str = "code that the model cannot see gets a `&mut` or an iterator that is chosen at run time; call it inside each branch";

pub fn chosen(condition: NodeId, both: [&Value; 2]) -> Value {
    Value::Compound(
        Kind::Chosen { condition, is_place: false },
        Rc::new(both.map(Value::clone).to_vec()),
    )
}

impl Value {
    pub fn is_chosen(&self) -> bool {
        matches!(self, Value::Compound(Kind::Chosen { .. }, _))
    }
}

impl Place {
    pub fn is_chosen(&self) -> bool {
        matches!(self, Place::Value(Value::Compound(Kind::Chosen { is_place: true, .. }, _)))
    }
}

impl Tracer<'_> {
    /// `work` on whichever of its two `value` is, or on itself if it is no such choice.
    pub(in crate::trace) fn on_chosen(
        &mut self,
        value: &Value,
        span: Span,
        work: &mut dyn FnMut(&mut Self, Place) -> Flow<Value>,
    ) -> Flow<Value> {
        let &Value::Compound(Kind::Chosen { condition, is_place }, ref both) = value else {
            return work(self, Place::Value(value.clone()));
        };
        self.branch(condition, span, &mut |this, holds| {
            let side = Place::Value(both[usize::from(!holds)].clone());
            let side = if is_place { this.deref(side) } else { side };
            match &side {
                Place::Value(inner) if inner.is_chosen() => this.on_chosen(inner, span, work),
                _ => work(this, side),
            }
        })
    }

    /// The place that `project` leads to from `base`, which may be chosen or hold a chosen reference.
    pub(in crate::trace) fn through_chosen(
        &mut self,
        base: Place,
        span: Span,
        project: &mut dyn FnMut(&mut Self, Place) -> Flow<Place>,
    ) -> Flow<Place> {
        let value = match &base {
            Place::Element(..) => None,
            _ => Some(self.peek(&base)).filter(Value::is_chosen),
        };
        let Some(value) = value else { return project(self, base) };
        let reference = self.on_chosen(&value, span, &mut |this, side| {
            this.through_chosen(side, span, project).map(|part| this.borrow(part, true))
        })?;
        Ok(self.deref(Place::Value(reference)))
    }
}
