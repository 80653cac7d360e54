//! The passive fields of the structs in an input list, such as names and tags.
//!
//! Memory holds only numbers. Such a field is kept there as the indices that lead to it in the
//! caller's list, which cannot change during the call.

use crate::graph::NodeId;
use crate::syntax::tree::{Field, Type};
use crate::trace::passive::opaque::{Opaque, RootKind};
use crate::trace::values::value::{Kind, Value};
use crate::trace::{Flow, Tracer};
use std::rc::Rc;

#[derive(Clone)]
pub struct Route {
    list: Opaque,
    /// Fields, and `None` for each index.
    steps: Vec<Option<Field>>,
    indices: Vec<Value>,
}

impl Route {
    pub fn to_item(outer: Option<&Route>, list: &Opaque, index: NodeId) -> Option<Route> {
        let is_shared = list.place().is_some_and(|place| place.root.kind == RootKind::Immutable);
        let start = || Route { list: list.clone(), steps: Vec::new(), indices: Vec::new() };
        let mut route = outer.cloned().or_else(|| is_shared.then(start))?;
        route.steps.push(None);
        route.indices.push(Value::size(index));
        Some(route)
    }

    pub fn to_field(&self, field: &Field) -> Route {
        let mut route = self.clone();
        route.steps.push(Some(field.clone()));
        route
    }

    pub fn is_same(&self, other: &Route) -> bool {
        let name = |step: &Option<Field>| step.as_ref().map(|field| field.name.clone());
        let tokens = |route: &Route| route.list.place().map(|place| place.tokens.to_string());
        self.steps.iter().map(name).eq(other.steps.iter().map(name))
            && tokens(self) == tokens(other)
    }

    pub fn into_value(self) -> Value {
        let indices = Rc::new(self.indices.clone());
        Value::Compound(Kind::Routed(Rc::new(self)), indices)
    }
}

impl Tracer<'_> {
    /// Whether a passive field of this type needs a route. A clone of a cell is not the cell, so it
    /// can have none.
    pub(in crate::trace) fn needs_route(&self, ty: &Type) -> bool {
        let is_cell = |ty: &Type| {
            let text = self.items.types.print(&ty.ty).to_string();
            ["Cell", "Mutex", "Lock", "Atomic"].iter().any(|name| text.contains(name))
        };
        !self.is_numeric(ty)
            && !is_cell(ty)
            && !self.items.fields_within(ty).iter().any(|field| is_cell(&field.2))
    }

    /// The place in the caller's list.
    pub(in crate::trace) fn follow(&mut self, route: &Route, indices: &[Value]) -> Flow<Value> {
        let mut indices = indices.iter();
        let mut place = Value::Opaque(route.list.clone());
        for step in &route.steps {
            let Value::Opaque(whole) = &place else { break };
            place = match step {
                Some(field) => Value::Opaque(self.opaque_path(whole, std::slice::from_ref(field))?),
                None => {
                    self.opaque_index(whole, indices.next().unwrap_or(&Value::Uninit), whole.span)?
                }
            };
        }
        Ok(place)
    }
}
