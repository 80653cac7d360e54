//! What passive data of unknown type is taken for. rustc checks each guess that a finished trace
//! rests on.
//!
//! Where two types are likely, the trace makes a *choice*, and tries the other one if it ends in an
//! error.

use super::imports::is_lasting;
use crate::graph::{NodeId, Op, Prim};
use crate::syntax::tree::{Algebra, BinOp, Family, Field, LocalId, Size, Type, TypeKind};
use crate::trace::builtins::iterators::{Adaptor, Iter, Source};
use crate::trace::builtins::methods::Call;
use crate::trace::builtins::table::is_iterator_method;
use crate::trace::passive::opaque::{Form, Opaque, Origin, Reach};
use crate::trace::values::types::same_fields;
use crate::trace::values::value::Value;
use crate::trace::{Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

/// How many combinations of choices are tried.
const MOST_ATTEMPTS: usize = 24;

#[derive(Clone, Default)]
pub struct Choices {
    /// For each choice in the order of the trace, whether to take the less likely type.
    unlikely: Vec<bool>,
    attempts: usize,
}

/// Whether `value` is visibly written with `&`, which the libraries do not allow for a float.
pub fn is_borrowed(value: &Value) -> bool {
    match value {
        Value::Opaque(opaque) => {
            matches!(opaque.form(), Form::Deferred { tokens, .. }
                if tokens.to_string().starts_with("(&"))
        }
        _ => matches!(value, Value::Ref { .. }),
    }
}

impl Tracer<'_> {
    /// The choices to try after this trace has failed. The latest one is the most suspect.
    pub fn next_choices(&self) -> Option<Choices> {
        let Choices { mut unlikely, attempts } = self.facts.algebra.choices.clone();
        unlikely.resize(self.algebra.choices.len(), false);
        unlikely.truncate(unlikely.iter().rposition(|is_tried| !is_tried)?);
        unlikely.push(true);
        (attempts < MOST_ATTEMPTS).then_some(Choices { unlikely, attempts: attempts + 1 })
    }

    /// Whether the choice `what` at `span` goes the less likely way.
    pub(super) fn is_unlikely(&mut self, what: &str, span: Span) -> bool {
        let key = format!("{what} {span:?}");
        let made = &mut self.algebra.choices;
        let position = made.iter().position(|choice| *choice == key).unwrap_or(made.len());
        made.extend((position == made.len()).then_some(key));
        self.facts.algebra.choices.unlikely.get(position) == Some(&true)
    }

    /// A grid of any size. For an array, the rank of `likely` is a choice.
    pub(super) fn open_grid(&mut self, likely: Family, span: Span) -> Algebra {
        let (family, rows) = match likely {
            _ if !likely.is_ndarray() => (Family::Matrix, Size::Open),
            Family::ArrayN(_) => (likely, Size::Known(1)),
            _ if (likely == Family::Array1) != self.is_unlikely("rank", span) => {
                (Family::Array1, Size::Known(1))
            }
            _ => (Family::Array2, Size::Open),
        };
        Algebra::new(family, Some(self.own_float()), [rows, Size::Open])
    }

    fn usual_grid(&self) -> Family {
        if self.algebra.has_arrays { Family::Array1 } else { Family::Matrix }
    }

    pub(super) fn is_untyped(&mut self, value: &Value) -> bool {
        matches!(self.target(value), Value::Opaque(opaque) if opaque.ty.as_ref().is_none_or(|ty|
            matches!(*ty.referent().kind, TypeKind::Hidden)))
    }

    /// What the untyped `operand` is, beside one of type `known`. `None` is a float.
    pub(super) fn by_partner(
        &mut self,
        op: BinOp,
        operand: &Value,
        is_left: bool,
        known: &Algebra,
        span: Span,
    ) -> Option<Algebra> {
        let name = match known.family {
            family if family.is_ndarray() && is_borrowed(operand) => "Wider",
            family if family.is_ndarray() => return None,
            Family::Point if op == BinOp::Add => "Vector",
            _ if matches!(op, BinOp::Add | BinOp::Sub) => "Self",
            Family::Matrix | Family::Point if is_borrowed(operand) && op == BinOp::Mul => "Matrix",
            Family::Matrix | Family::Point | Family::Quaternion => return None,
            Family::Translation if is_left => return None,
            Family::Translation => "Point",
            _ if is_left || op == BinOp::Div || self.is_unlikely("factor", span) => "Self",
            _ => "Vector",
        };
        known.described(name, None)
    }

    /// In a model with algebra, `&self.data` beside a differentiated float is more likely a grid
    /// than a float.
    pub(super) fn beside_a_float(
        &mut self,
        op: BinOp,
        operand: &Value,
        other: &Value,
        span: Span,
    ) -> Option<Algebra> {
        let is_field = |target: Value| {
            matches!(target, Value::Opaque(opaque)
            if matches!(opaque.origin, Origin::Place { indices: 0, .. }))
        };
        let is_possible = self.facts.algebra.is_used
            && (self.algebra.has_arrays || matches!(op, BinOp::Mul | BinOp::Div))
            && other.is_float()
            && self.is_active(other)
            && is_borrowed(operand)
            && self.is_untyped(operand)
            && is_field(self.target(operand));
        (is_possible && !self.is_unlikely("borrowed", span))
            .then(|| self.open_grid(self.usual_grid(), span))
    }

    /// Notes that the passive `opaque` has been taken for the float `node`.
    pub fn note_float_guess(&mut self, opaque: &Opaque, node: NodeId) {
        if let (None, Origin::Place { local, fields, indices: 0, .. }) =
            (&opaque.ty, &opaque.origin)
            && !fields.is_empty()
        {
            self.algebra.floats.insert(node, (*local, fields.clone()));
        }
    }

    /// If just one factor of `product` is a field that was taken for a float, learns that it is
    /// `like`.
    pub(super) fn retry_factor_as(&mut self, product: &Value, like: &Algebra) -> Option<Stop> {
        let Value::Float(product) = *product else { return None };
        let mut pending = vec![product];
        let mut guessed: Vec<NodeId> = Vec::new();
        // A product that is typed out has few factors.
        for _ in 0..32 {
            let Some(factor) = pending.pop() else { break };
            match self.graph[factor].op {
                Op::Math(Prim::Mul) => pending.extend(self.graph[factor].operands()),
                Op::Math(Prim::Div | Prim::Neg) => pending.push(self.graph[factor].args[0]),
                _ => guessed.extend(self.algebra.floats.contains_key(&factor).then_some(factor)),
            }
        }
        let [factor] = guessed[..] else { return None };
        let (local, fields) = self.algebra.floats.swap_remove(&factor)?;
        self.facts.algebra.fields.push((local, fields, like.clone().into_type()));
        Some(Stop::Restart)
    }

    /// The type that a field has turned out to have.
    pub fn learnt_field_type(&self, local: LocalId, fields: &[Field]) -> Option<Type> {
        let mut learnt = self.facts.algebra.fields.iter();
        learnt
            .find(|known| known.0 == local && same_fields(&known.1, fields))
            .map(|known| known.2.clone())
    }

    /// The type of a reference into a list of a shared parameter, if there is algebra in it.
    pub fn algebra_item_type(&self, origin: &Origin) -> Option<Type> {
        let Origin::Place { local, indices: 1, whole: Some(whole), .. } = origin else {
            return None;
        };
        let param =
            self.request.function.params.iter().find(|param| param.pattern.locals == [*local])?;
        let target = whole.referent().element()?.clone();
        (param.ty.is_shared_reference() && !self.items.algebra_within(&target).is_empty())
            .then(|| Type::new(TypeKind::Ref { mutable: false, target }, Default::default()))
    }

    /// What passive data of unknown type must be to have this method.
    pub(super) fn receiver_by_use(&mut self, opaque: &Opaque, call: &Call) -> Option<Algebra> {
        let name: &str = &call.method.name;
        let span = call.span();
        if let Some(&family) = self.facts.algebra.mapped.get(&call.site) {
            return Some(self.open_grid(family, span));
        }
        // A type that the macro cannot see may be an alias, but also a struct with helpers of its
        // own.
        let is_alias: bool = matches!(name, "copy_from" | "assign")
            && self.is_untyped(&Value::Opaque(opaque.clone()));
        let first = call.args.first().filter(|_| opaque.ty.is_none() || is_alias)?;
        match (name, self.algebra_of(first)) {
            ("mapv" | "mapv_into" | "mapv_inplace", _) => {
                Some(self.open_grid(Family::Array1, span))
            }
            ("dot", Some(other)) if other.family.is_ndarray() => {
                Some(self.open_grid(Family::Array2, span))
            }
            ("add_scalar" | "zip_map" | "zip_zip_map" | "map_with_location", _)
            | ("tr_mul" | "kronecker", Some(_)) => Some(self.open_grid(Family::Matrix, span)),
            (_, Some(other)) if other.family.is_grid() => {
                let function = self
                    .library
                    .member(other.family, None, name)
                    .filter(|function| function.has_receiver)?;
                (function.params.get(1)?.ty.tokens.to_string() == "Self").then_some(other)
            }
            _ => None,
        }
    }

    /// If `value` is `map` of passive data, which was taken for an iterator, learns that the data
    /// is a grid.
    pub fn retry_as_grid(&mut self, value: &Value, like: Option<Family>) -> Option<Stop> {
        let Value::Iter(iter) = self.target(value) else { return None };
        let opaque = mapped_opaque(&iter)?;
        let family = like.filter(|family| family.is_grid()).unwrap_or(self.usual_grid());
        let is_possible = !matches!(opaque.origin, Origin::Items(_)) && !opaque.is_list();
        (is_possible && self.facts.algebra.mapped.insert(iter.site, family).is_none())
            .then_some(Stop::Restart)
    }

    /// The same for a method of such a value. A field behind a shared reference cannot be an
    /// iterator that is used up.
    pub fn retry_method_on_grid(&mut self, iter: &Rc<Iter>, name: &str) -> Option<Stop> {
        let opaque = mapped_opaque(iter)?;
        let is_field = is_lasting(&opaque)
            && opaque.place().is_some_and(|place| {
                place.reach == Reach::Projected && place.root.local.get().is_some()
            });
        let is_telling = match name {
            "sum" | "product" | "fold" | "max" | "min" => is_field,
            _ => !is_iterator_method(name) && name != "iter" && self.is_algebra_method(name),
        };
        is_telling.then(|| self.retry_as_grid(&Value::Iter(iter.clone()), None)).flatten()
    }
}

fn mapped_opaque(iter: &Iter) -> Option<Opaque> {
    if let Source::Timed { lazy, .. } = &iter.source {
        return mapped_opaque(lazy);
    }
    let Source::Adapted(inner, Adaptor::Map(_)) = &iter.source else { return None };
    if let Source::Passive(Value::Opaque(opaque)) = &inner.source {
        Some(opaque.clone())
    } else {
        mapped_opaque(inner)
    }
}
