//! The methods of floats, integers and `bool`.

use super::methods::Call;
use crate::graph::{IntTy, NodeId, Precision, Prim};
use crate::syntax::tree::{BinOp, FloatTy, Number, ORDERING};
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;

impl Tracer<'_> {
    /// `args` starts with the receiver.
    pub(super) fn float_method(
        &mut self,
        name: &str,
        args: &[Value],
        span: Span,
    ) -> Flow<Option<Value>> {
        if let Some(prim) = Prim::method(name).filter(|prim| prim.arity() == args.len()) {
            return self.math(prim, args, span).map(Some);
        }
        let x = &args[0];
        let constant =
            |double: f64, single: f32| Value::Number(Number { double, single, ty: None });
        Ok(Some(match (name, &args[1..]) {
            ("recip", []) => self.math(Prim::Div, &[Value::number(1.0), x.clone()], span)?,
            ("fract", []) => {
                let whole = self.math(Prim::Trunc, args, span)?;
                self.math(Prim::Sub, &[x.clone(), whole], span)?
            }
            ("log", [base]) => {
                let logarithms = [
                    self.math(Prim::Ln, &args[..1], span)?,
                    self.math(Prim::Ln, std::slice::from_ref(base), span)?,
                ];
                self.math(Prim::Div, &logarithms, span)?
            }
            ("to_degrees", []) => self.math(
                Prim::Mul,
                &[x.clone(), constant(1f64.to_degrees(), 1f32.to_degrees())],
                span,
            )?,
            ("to_radians", []) => self.math(
                Prim::Mul,
                &[x.clone(), constant(1f64.to_radians(), 1f32.to_radians())],
                span,
            )?,
            ("sin_cos", []) => Value::tuple(vec![
                self.math(Prim::Sin, args, span)?,
                self.math(Prim::Cos, args, span)?,
            ]),
            ("clamp", [low, high]) => {
                self.clamp(x, low, high, Some("min > max, or either was NaN"), span)?
            }
            ("abs_sub", [other]) => {
                let is_below = self.holds(BinOp::Le, x, other, span)?;
                let difference = self.math(Prim::Sub, args, span)?;
                self.choose(is_below, &Value::number(0.0), &difference, span)?
            }
            ("is_nan", []) => Value::Bool(self.holds(BinOp::Ne, x, x, span)?),
            ("is_finite" | "is_infinite", []) => {
                let size = self.math(Prim::Abs, args, span)?;
                let op = if name == "is_finite" { BinOp::Lt } else { BinOp::Eq };
                Value::Bool(self.holds(op, &size, &Value::number(f64::INFINITY), span)?)
            }
            ("is_sign_negative" | "is_sign_positive", []) => {
                let sign = self.math(Prim::Copysign, &[Value::number(1.0), x.clone()], span)?;
                let op = if name == "is_sign_negative" { BinOp::Lt } else { BinOp::Gt };
                Value::Bool(self.holds(op, &sign, &Value::number(0.0), span)?)
            }
            ("partial_cmp", [other]) => {
                let below = self.holds(BinOp::Le, x, other, span)?;
                let above = self.holds(BinOp::Ge, x, other, span)?;
                let is_ordered = self.graph.or(below, above);
                self.optional(is_ordered, span, &mut |this| this.ordering(x, other, span))?
            }
            _ => return Ok(None),
        }))
    }

    /// Methods of std whose result has no derivative, and that no nodes express: rustc runs them on
    /// the plain value.
    pub(super) fn classifying_method(&mut self, call: &Call, x: &Value) -> Flow<Option<Value>> {
        let name = call.method.name.as_str();
        let span = call.span();
        if !(matches!(name, "is_normal" | "is_subnormal" | "classify" | "total_cmp")
            || name == "to_bits" && self.is_in_predicate())
        {
            return Ok(None);
        }
        let receiver = self.with_plain_values(|this| this.render(x, span))?;
        let args: Vec<_> = self.with_plain_values(|this| {
            call.args.iter().map(|arg| this.render(arg, span)).collect::<Flow<_>>()
        })?;
        let float = if self.is_single(x) { quote::quote!(f32) } else { self.float.clone() };
        let ident = &call.method.ident;
        let borrow = (name == "total_cmp").then(|| quote::quote!(&));
        let dependence = self
            .strongest(call.args)
            .max(self.dependence(x))
            .min(crate::graph::Dependence::Discrete);
        let tokens = quote::quote!(<#float>::#ident(#borrow #receiver, #(#args),*));
        if name != "total_cmp" {
            return Ok(Some(self.deferred(tokens, dependence, span)));
        }
        let sign = self.deferred(quote::quote!((#tokens as i64)), dependence, span);
        let sign = self.int(&sign, Some(IntTy::I64), span)?;
        let tag = self.graph.offset(sign, 1);
        self.note_ordering(tag, x, &call.args[0], span)?;
        Ok(Some(self.with_tag(ORDERING, tag)))
    }

    pub(in crate::trace) fn holds(
        &mut self,
        op: BinOp,
        a: &Value,
        b: &Value,
        span: Span,
    ) -> Flow<NodeId> {
        let result = self.binary(op, a.clone(), b.clone(), span)?;
        self.bool(&result, span)
    }

    pub(super) fn ordering(&mut self, a: &Value, b: &Value, span: Span) -> Flow<Value> {
        let less = self.holds(BinOp::Lt, a, b, span)?;
        let greater = self.holds(BinOp::Gt, a, b, span)?;
        let [zero, one, two] = [0, 1, 2].map(|tag| self.graph.int(tag));
        let rest = self.graph.select(greater, two, one);
        let tag = self.graph.select(less, zero, rest);
        self.note_ordering(tag, a, b, span)?;
        Ok(self.with_tag(ORDERING, tag))
    }

    /// Without a `failure`, the bounds may cross.
    pub(in crate::trace) fn clamp(
        &mut self,
        x: &Value,
        low: &Value,
        high: &Value,
        failure: Option<&'static str>,
        span: Span,
    ) -> Flow<Value> {
        let low = self.scalar_like(x, low, span)?;
        let high = self.scalar_like(x, high, span)?;
        if let Some(failure) = failure {
            let is_ordered = self.holds(BinOp::Le, &low, &high, span)?;
            self.require(is_ordered, failure, span)?;
        }
        let is_below = self.holds(BinOp::Lt, x, &low, span)?;
        let is_above = self.holds(BinOp::Gt, x, &high, span)?;
        let capped = self.choose(is_above, &high, x, span)?;
        self.choose(is_below, &low, &capped, span)
    }

    pub(super) fn bool_method(&mut self, call: &Call, flag: NodeId) -> Flow<Option<Value>> {
        match (call.method.name.as_str(), call.args) {
            ("then", [make]) => self
                .optional(flag, call.span(), &mut |this| this.call(make, Vec::new(), call.span()))
                .map(Some),
            ("then_some", [value]) => {
                self.optional(flag, call.span(), &mut |_| Ok(value.clone())).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `f64::NAME` or `std::f64::consts::NAME`.
    pub(super) fn float_constant(
        &self,
        name: &str,
        ty: FloatTy,
        is_mathematical: bool,
    ) -> Option<Value> {
        macro_rules! lookup {
            ($($double:ident)::+, $($single:ident)::+; $names:tt) => {{
                use {$($double)::+ as double, $($single)::+ as single};
                lookup!(@ double, single, $names)
            }};
            (@ $double:ident, $single:ident, [$($name:ident)+]) => {
                match name { $(stringify!($name) => Some(($double::$name, $single::$name)),)+ _ =>
                    None }
            };
        }
        let (double, single) = match is_mathematical {
            true => {
                lookup!(std::f64::consts, std::f32::consts;
                    [PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
                FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 FRAC_1_PI FRAC_2_PI
                    FRAC_1_SQRT_2 FRAC_2_SQRT_PI])
            }
            false => lookup!(@ f64, f32, [EPSILON INFINITY NEG_INFINITY NAN MAX MIN MIN_POSITIVE]),
        }?;
        (ty != FloatTy::Param).then_some(Value::Number(Number { double, single, ty: Some(ty) }))
    }

    /// A constant of a generic float type.
    pub(super) fn generic_constant(&mut self, value: &Value, span: Span) -> Flow<Option<Value>> {
        let double = match *value {
            Value::Number(Number { single, ty: Some(FloatTy::F32), .. }) => single.into(),
            Value::Number(number) => number.double,
            Value::Int(node, ty) => {
                return Ok(Some(Value::Float(
                    self.graph.cast_to_float(ty.unwrap_or(IntTy::I64), node),
                )));
            }
            Value::Float(node) | Value::Single(node) => return Ok(Some(Value::Float(node))),
            _ if self.is_active(value) => {
                return Err(Stop::error(span, crate::trace::passive::render::UNSEEN));
            }
            _ => return Ok(None),
        };
        let single = f64::from(double as f32);
        Ok(Some(Value::Float(self.graph.float(if self.graph.precision == Precision::Single {
            single
        } else {
            double
        }))))
    }
}
