//! Where the variables of passive code end. A lock or a borrow must be given back where the user's code does so.

use super::opaque::{Form, OpaqueData, Root, RootKind};
use super::value::Value;
use super::{Flow, Stop, Tracer};
use crate::graph::glue::Glue;
use crate::graph::{Stmt, code};
use proc_macro2::{Ident, TokenStream};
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
    pub(super) fn scoped(&mut self, extent: Extent, body: &mut dyn FnMut(&mut Self) -> Flow<Value>) -> Flow<Value> {
        self.flush();
        let depth: usize = self.frames.len();
        let start: usize = self.frame().block.len();
        let escapes: usize = self.escapes;
        let owners: usize = self.passive.owners;
        let guards: usize = self.passive.guards;
        let outcome: Flow<Value> = body(self);
        if (self.passive.owners, self.passive.guards) == (owners, guards) || self.escapes != escapes {
            return outcome;
        }
        let may_have_left: bool = self.frames.len() > depth;
        let may_borrow =
            |part: &Value| matches!(part, Value::Opaque(_) | Value::Iter(_) | Value::Callable(_) | Value::Ref { .. });
        let (opening, outcome): (Option<Ident>, Flow<Value>) = match outcome {
            Ok(ref value @ Value::Opaque(ref opaque))
                if extent == Extent::Block
                    && self.passive.guards != guards
                    && !may_have_left
                    && !opaque.hides_traced_fields() =>
            {
                let name: Ident = self.fresh_name();
                let tokens: TokenStream = self.render_moved(value, opaque.span)?;
                self.statement(quote!(#name = #tokens;));
                let form: Form = Root::new(RootKind::Fixed, depth).place(quote!(#name));
                let result: OpaqueData =
                    OpaqueData { ty: opaque.ty.clone(), ..OpaqueData::new(form, opaque.dependence, opaque.span) };
                (Some(name), Ok(Value::Opaque(Rc::new(result))))
            }
            Ok(ref value) if !value.any_part(&may_borrow) => (None, self.close_guards(depth, outcome)?),
            Err(Stop::Exit) => (None, self.close_guards(depth, outcome)?),
            _ => return outcome,
        };
        let declaration = opening.map(|name| Stmt::residual(code![format!("let mut {name};")]));
        self.frame()
            .block
            .splice(start..start, declaration.into_iter().chain([Stmt::residual(code![Glue::OpenBlock])]));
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
