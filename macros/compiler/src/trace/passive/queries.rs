//! Searches of a list whose answer is an index or a flag. That has no derivative, so rustc runs
//! them on the plain values.

use crate::graph::Dependence;
use crate::trace::builtins::methods::Call;
use crate::trace::values::value::{Place, Value};
use crate::trace::{Flow, Tracer};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Tracer<'_> {
    /// `place` holds `list`. A type of the user's may have a method of the same name, so rustc
    /// checks the answer's type.
    pub(in crate::trace) fn query(
        &mut self,
        place: &Place,
        list: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let is_list =
            list.is_sequence() || matches!(list, Value::Opaque(opaque) if opaque.is_list());
        let answer = match call.method.name.as_str() {
            "partition_point" => quote!(::core::primitive::usize),
            "binary_search_by" | "binary_search_by_key" => {
                quote!(::core::result::Result<::core::primitive::usize, ::core::primitive::usize>)
            }
            "contains" | "is_sorted" | "is_sorted_by" if is_list => quote!(::core::primitive::bool),
            _ => return Ok(None),
        };
        if call.args.iter().any(|arg| self.changes_variables(arg)) {
            return Ok(None);
        }
        // The error analysis cannot see what rounding does to the answer.
        self.changes.note_lasting();
        let name = &call.method.ident;
        let span = call.span();
        let asked = self.with_plain_values(|this| {
            let list = this.render_place(place, false, span)?;
            let args: Vec<TokenStream> =
                call.args.iter().map(|arg| this.render(arg, span)).collect::<Flow<_>>()?;
            Ok(quote_spanned!(span=>
                ::core::convert::identity::<#answer>((&#list).#name(#(#args),*))))
        })?;
        let answer = self.deferred(asked, Dependence::Discrete, span);
        if name.to_string().starts_with("binary") {
            self.with_exact_hit(place, answer, call)
        } else {
            Ok(answer)
        }
        .map(Some)
    }
}
