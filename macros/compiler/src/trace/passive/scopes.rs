//! Where the variables of passive code end. A lock or a borrow must be given back where the user's
//! code does so.

use super::opaque::{OpaqueData, Root, RootKind};
use crate::graph::glue::Glue;
use crate::graph::{Stmt, code};
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use quote::quote;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Block,
    /// A `let` may keep the temporaries of its value alive.
    Statement,
}

impl Tracer<'_> {
    /// Traces `body`, in braces if it binds a guard and nothing that it binds is needed afterwards.
    pub(in crate::trace) fn scoped(
        &mut self,
        extent: Extent,
        body: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        self.flush();
        let depth = self.frames.len();
        let start = self.frame().block.len();
        let escapes = self.passive.escapes;
        let owners = self.passive.owners;
        let guards = self.passive.guards;
        let outcome = body(self);
        if (self.passive.owners, self.passive.guards) == (owners, guards)
            || self.passive.escapes != escapes
        {
            return outcome;
        }
        let may_have_left = self.frames.len() > depth;
        let may_borrow = |part: &Value| {
            matches!(
                part,
                Value::Opaque(_) | Value::Iter(_) | Value::Callable(_) | Value::Ref { .. }
            )
        };
        let (opening, outcome) = match outcome {
            Ok(ref value @ Value::Opaque(ref opaque))
                if extent == Extent::Block && !may_have_left && !opaque.hides_traced_fields() =>
            {
                let name = self.fresh_name();
                let tokens = self.render_moved(value, opaque.span)?;
                self.statement(quote!(#name = #tokens;));
                let form = Root::new(RootKind::Fixed, depth).place(quote!(#name));
                let result = OpaqueData {
                    ty: opaque.ty.clone(),
                    ..OpaqueData::new(form, opaque.dependence, opaque.span)
                };
                (Some(name), Ok(Value::Opaque(Rc::new(result))))
            }
            Ok(ref value) if !value.any_part(&may_borrow) => {
                (None, self.close_guards(depth, outcome)?)
            }
            Err(Stop::Exit) => (None, self.close_guards(depth, outcome)?),
            _ => return outcome,
        };
        let declaration = opening.map(|name| Stmt::residual(code![format!("let mut {name};")]));
        self.frame().block.splice(
            start..start,
            declaration.into_iter().chain([Stmt::residual(code![Glue::OpenBlock])]),
        );
        self.emit(Stmt::residual(code![Glue::CloseBlock]));
        self.passive.guards = guards;
        // A result that has been moved out may itself be a guard.
        self.passive.owners = owners + usize::from(matches!(outcome, Ok(Value::Opaque(_))));
        if may_have_left && outcome.is_ok() {
            self.resume()?;
        }
        outcome
    }
}
