//! Floats from `into`, `sum` and `product`, whose type rustc infers. A type of the user's might
//! compute something else.

use crate::syntax::tree::{FloatTy, Type, TypeKind};
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use quote::quote_spanned;

impl Tracer<'_> {
    /// `value.into()`
    pub(in crate::trace) fn float_into(
        &mut self,
        value: Value,
        target: Option<&Type>,
        span: Span,
    ) -> Flow<Value> {
        match (&value, target) {
            (Value::Single(_), Some(ty))
                if matches!(*ty.kind, TypeKind::Float(FloatTy::F32 | FloatTy::F64)) =>
            {
                self.cast(value, ty, span)
            }
            (Value::Single(_), _) => Err(Stop::error(span, UNKNOWN_TARGET)),
            _ => self.inferred_float(value, target, span),
        }
    }

    /// Takes `value` for the model's float, as far as the `target` that is written, or the next
    /// type that it meets, agrees.
    pub(in crate::trace) fn inferred_float(
        &mut self,
        value: Value,
        target: Option<&Type>,
        span: Span,
    ) -> Flow<Value> {
        if let Value::Float(node) = value {
            self.passive.inferred.insert(node);
        }
        target.map_or(Ok(()), |ty| self.settle_inference(&value, ty, span)).map(|()| value)
    }

    pub(in crate::trace) fn settle_inference(
        &mut self,
        value: &Value,
        ty: &Type,
        span: Span,
    ) -> Flow<()> {
        if matches!(*ty.kind, TypeKind::Inferred)
            || !matches!(value, Value::Float(node) if self.passive.inferred.swap_remove(node))
        {
            return Ok(());
        }
        let written = &ty.tokens;
        let float = &self.float;
        match *ty.kind {
            TypeKind::Float(other) if !self.is_own(other) => {
                return Err(self.other_float(true, span));
            }
            TypeKind::Adt(_, None) => return Err(Stop::error(span, CONVERTED)),
            // The type parameters of an inlined function, which have one letter, do not exist in
            // generated code.
            TypeKind::Hidden if written.to_string().len() > 1 => {
                self.assume(quote_spanned!(span=> let _ = __rt::passive::<#float, #written>;));
            }
            _ => {}
        }
        Ok(())
    }
}

const CONVERTED: &str = "a model cannot follow a differentiated value into another type here; \
    build the value from its fields, or convert after the model";
const UNKNOWN_TARGET: &str =
    "a model cannot tell which float this `f32` becomes; write `f64::from(..)`";
