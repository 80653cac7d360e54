//! Models that convert between `f32` and `f64`.
//!
//! Such a model has a graph of `f64`. An `f32` in it is a [`Value::Single`], whose node is rounded
//! after each operation. Code that does not know that variant asks for [`Tracer::float`], which
//! refuses it, so no `f32` is ever taken for an `f64`.

use proc_macro2::Span;

use crate::graph::{IntTy, NodeId, Prim};
use crate::syntax::options::Purpose;
use crate::syntax::tree::{Expr, FloatTy, Number, Type, TypeKind};
use crate::trace::memory::storage::Shape;
use crate::trace::passive::opaque::Form;
use crate::trace::values::value::{Kind, Value};
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Head, Ty};

/// How one attempt at a model treats its float types, and what it has found out about them.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    /// The type of the inputs, if both types are traced.
    pub inputs: Option<FloatTy>,
    /// The one type that is traced while an input is bound. Floats of the other type in it are
    /// passive.
    pub only: Option<FloatTy>,
    /// Whether a trace of one type has stopped at a float of the other.
    pub has_met_other: bool,
    /// Whether that float was differentiated.
    pub converts: bool,
}

impl Tracer<'_> {
    pub(in crate::trace) fn has_two_floats(&self) -> bool {
        self.widths.inputs.is_some()
    }

    /// Whether floats of type `ty` are nodes.
    pub(in crate::trace) fn is_traced(&self, ty: FloatTy) -> bool {
        self.widths.only.map_or(self.is_own(ty) || self.has_two_floats(), |only| only == ty)
    }

    /// Whether floats of type `ty` are rounded nodes.
    pub(in crate::trace) fn is_rounded(&self, ty: FloatTy) -> bool {
        ty == FloatTy::F32 && self.has_two_floats()
    }

    pub(in crate::trace) fn has_singles(&self, ty: &Type) -> bool {
        self.has_two_floats() && self.items.find_float(ty, &|ty| ty == FloatTy::F32).is_some()
    }

    /// Whether `value` is visibly an `f32` in a model of both types, or refers to one.
    pub(in crate::trace) fn is_single(&mut self, value: &Value) -> bool {
        match value {
            _ if !self.has_two_floats() => false,
            Value::Single(_) | Value::Number(Number { ty: Some(FloatTy::F32), .. }) => true,
            Value::Opaque(opaque) => match (opaque.form(), &opaque.ty) {
                (Form::Arithmetic { operands, .. }, None) => self.any_is_single(&operands),
                (_, ty) => ty
                    .as_ref()
                    .is_some_and(|ty| matches!(*ty.referent().kind, TypeKind::Float(FloatTy::F32))),
            },
            Value::Ref { place, .. } => {
                let target = self.peek(place);
                self.is_single(&target)
            }
            _ => false,
        }
    }

    pub(in crate::trace) fn any_is_single(&mut self, values: &[Value]) -> bool {
        self.has_two_floats() && values.iter().any(|value| self.is_single(value))
    }

    /// Whether a traced part of `value` is such an `f32`.
    pub(in crate::trace) fn holds_singles(&mut self, value: &Value) -> bool {
        match value {
            _ if !self.has_two_floats() => false,
            Value::Compound(_, parts) => parts.iter().any(|part| self.holds_singles(part)),
            Value::Memory(view) => view.element.any(&|part| matches!(part, Shape::Single)),
            Value::Iter(iter) => iter.ingredients.iter().any(|part| self.holds_singles(part)),
            Value::Ref { place, .. } => {
                let target = self.peek(place);
                self.holds_singles(&target)
            }
            Value::Opaque(_) => false,
            _ => self.is_single(value),
        }
    }

    /// `value`, which is an `f32`, as a node.
    pub(in crate::trace) fn single(&mut self, value: &Value, span: Span) -> Flow<NodeId> {
        match value {
            Value::Single(node) => Ok(*node),
            Value::Float(_) | Value::Number(Number { ty: Some(FloatTy::F64), .. }) => {
                Err(Stop::error(span, UNTYPED))
            }
            Value::Number(number) => Ok(self.graph.float(number.single.into())),
            Value::Opaque(opaque) if matches!(opaque.form(), Form::Arithmetic { .. }) => {
                self.compute(opaque, &single_zero()).and_then(|value| self.single(&value, span))
            }
            Value::Opaque(opaque) => self.read_single(opaque),
            Value::Ref { .. } => self.referent(value).and_then(|target| self.single(&target, span)),
            _ => self.float(value, span),
        }
    }

    /// `value` as a float of the type that it shows, or else of the type of the `others`.
    pub(in crate::trace) fn float_beside(
        &mut self,
        value: &Value,
        others: &[Value],
        span: Span,
    ) -> Flow<Value> {
        if self.is_single(value) || self.any_is_single(others) {
            self.single(value, span).map(Value::Single)
        } else {
            self.float(value, span).map(Value::Float)
        }
    }

    /// The node of a float of either type.
    pub(in crate::trace) fn any_float(&mut self, value: &Value, span: Span) -> Flow<NodeId> {
        if self.is_single(value) { self.single(value, span) } else { self.float(value, span) }
    }

    /// `node as to`, for a type that is traced.
    pub(in crate::trace) fn as_float_of(&mut self, node: NodeId, to: FloatTy) -> Value {
        if self.is_rounded(to) {
            Value::Single(self.graph.math(Prim::ToSingle, &[node]))
        } else {
            Value::Float(node)
        }
    }

    /// A primitive on `f32`.
    pub(in crate::trace) fn single_math(
        &mut self,
        prim: Prim,
        args: &[Value],
        span: Span,
    ) -> Flow<Value> {
        use Prim::*;
        if matches!(prim, NextUp | NextDown | DivEuclid) {
            return Err(Stop::error(
                span,
                format!(
                    "a model of two float types has no `{}` on `f32`; compute this in `f64`",
                    prim.name()
                ),
            ));
        }
        let mut nodes = vec![self.single(&args[0], span)?];
        for arg in &args[1..] {
            nodes.push(match prim {
                Powi => self.int(arg, Some(IntTy::I32), span)?,
                _ => self.single(arg, span)?,
            });
        }
        if prim == Powi
            && let Some(exponent) = self.graph.as_int(nodes[1])
        {
            return Ok(Value::Single(self.single_power(nodes[0], exponent)));
        }
        let is_exact = matches!(prim, Neg | Abs | Copysign | Max | Min | Rem) || prim.is_stepwise();
        Ok(Value::Single(if is_exact {
            self.graph.math(prim, &nodes)
        } else {
            self.rounded(prim, &nodes)
        }))
    }

    fn rounded(&mut self, prim: Prim, operands: &[NodeId]) -> NodeId {
        let wide = self.graph.math(prim, operands);
        // An identity such as `1 * x` has left an operand, which is an `f32` already.
        if operands.contains(&wide) { wide } else { self.graph.math(Prim::ToSingle, &[wide]) }
    }

    /// By squaring, as std does it, so that the same products are rounded.
    fn single_power(&mut self, mut base: NodeId, exponent: i64) -> NodeId {
        let one = self.graph.float(1.0);
        let mut power = one;
        let mut bits = exponent.unsigned_abs();
        while bits != 0 {
            if bits & 1 == 1 {
                power = self.rounded(Prim::Mul, &[power, base]);
            }
            bits >>= 1;
            if bits != 0 {
                base = self.rounded(Prim::Mul, &[base, base]);
            }
        }
        if exponent < 0 { self.rounded(Prim::Div, &[one, power]) } else { power }
    }

    /// The value of `expr`, which must agree with the type that inference has found for it.
    pub(in crate::trace) fn with_width(&mut self, value: Value, expr: &Expr) -> Flow<Value> {
        match (&value, expr.ty.get().and_then(Ty::head)) {
            (Value::Float(_), Some(Head::Float(FloatTy::F32)))
            | (Value::Single(_), Some(Head::Float(FloatTy::F64))) => {
                Err(Stop::error(expr.span, UNTYPED))
            }
            (&Value::Number(number), Some(&Head::Float(ty))) if ty != FloatTy::Param => {
                Ok(Value::Number(Number { ty: number.ty.or(Some(ty)), ..number }))
            }
            (Value::Compound(Kind::Algebra(_), _), _) if self.holds_singles(&value) => {
                Err(Stop::error(expr.span, SINGLE_ALGEBRA))
            }
            _ => Ok(value),
        }
    }

    /// The error for a float that is not of the graph's type. A trace of both types may get past it.
    pub(in crate::trace) fn other_float(&mut self, is_converted: bool, span: Span) -> Stop {
        self.widths.has_met_other = true;
        self.widths.converts |= is_converted;
        Stop::error(span, if self.has_two_floats() { ONLY_DOUBLES } else { ONE_FLOAT })
    }

    /// Refuses the signatures that a model of both types cannot have.
    pub(in crate::trace) fn check_two_float_signature(&self) -> Flow<()> {
        let function = self.request.function;
        let params = function.params.iter().map(|param| (&param.ty, param.pattern.span));
        for (ty, span) in params.chain([(&function.output, function.ident.span())]) {
            if self.request.options.purpose != Purpose::Model && self.has_singles(ty) {
                return Err(Stop::error(span, SINGLE_HELPER));
            }
            // Without `wrt`, it would be an input.
            if self.request.options.wrt.is_none() && self.widths.inputs == Some(FloatTy::F32) {
                self.require_no_single_algebra(ty, span)?;
            }
        }
        self.require_no_single_algebra(&function.output, function.ident.span())
    }

    pub(in crate::trace) fn require_no_single_algebra(&self, ty: &Type, span: Span) -> Flow<()> {
        if self.has_singles(ty)
            && self.items.algebra_within(ty).iter().any(|part| self.has_singles(part))
        {
            return Err(Stop::error(span, SINGLE_ALGEBRA));
        }
        Ok(())
    }
}

pub fn single_zero() -> Value {
    Value::Number(Number { double: 0.0, single: 0.0, ty: Some(FloatTy::F32) })
}

const ONE_FLOAT: &str = "a model that is generic over its float cannot convert it to `f32` or \
    `f64`; give the model a concrete float type, or convert before or after it";
const ONLY_DOUBLES: &str =
    "a model of two float types can do this only in `f64`; convert with `f64::from` first";
const UNTYPED: &str = "a model cannot tell whether this is an `f32` or an `f64`; give it a type \
    with `let`, or its literals a suffix";
const SINGLE_ALGEBRA: &str = "a model of two float types cannot trace a matrix or an array of \
    nalgebra or ndarray that holds `f32`; use one of `f64`, or a plain slice";
const SINGLE_HELPER: &str = "a helper that converts between `f32` and `f64` can have only `f64` in \
    its signature; remove its `#[model]`, so that it is inlined";
pub const SINGLE_CALL: &str = "a model of two float types can pass only `f64` to and from a rule \
    or a helper that is not inlined; use one that works in `f64`";
