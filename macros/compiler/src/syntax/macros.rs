//! Macro calls: the few that are traced, and the roles of those that go through as written.

use super::conditions::CONDITIONAL;
use super::reader::Reader;
use super::tokens::name_of;
use super::tree::{Expr, ExprKind, ListKind, Role};
use super::verbatim::LOGS;
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;

/// Holds a body that does not parse.
pub const UNPARSED_MACRO: &str = "__rolldiff_unparsed";

impl Reader {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let (name, span) = macro_name(call);
        if let Some(literal) = self.algebra_literal(&name, call, span) {
            return literal;
        }
        if name == UNPARSED_MACRO {
            return self.node(ExprKind::Unparsed, span);
        }
        if call.path.is_ident("vec") && self.is_from_outside("vec") {
            let path = &call.path;
            self.assume(name.clone(), quote!(let _: &[()] = &#path![(), ()];));
        }
        let arguments = &call.tokens;
        let traced = match name.as_str() {
            "vec" => syn::parse2(quote_spanned!(span=> [#arguments])).ok(),
            "matches" => call.parse_body_with(matches_as_match).ok(),
            "dbg" => syn::parse2(quote_spanned!(span=> { let __h_shown = #arguments;
                ::std::eprintln!(
                "[{}:{}] {} = {:#?}", ::core::file!(), ::core::line!(),
                    ::core::stringify!(#arguments), &__h_shown
            ); __h_shown }))
            .ok(),
            "probe" => call.parse_body_with(|input: ParseStream| probe_as_block(input, span)).ok(),
            _ => None,
        };
        let Some(traced) = traced else {
            let kind = self.verbatim_expr(call.to_token_stream(), role(&name));
            return self.node(kind, span);
        };
        let mut expr = self.expr(&traced);
        if let ExprKind::List(kind, _) | ExprKind::Repeat { kind, .. } = &mut expr.kind {
            *kind = ListKind::Vec;
        }
        expr
    }

    /// Only a macro without effect on the model's values can stand under `#[cfg]`.
    pub(super) fn conditional_macro(&mut self, stmt: &syn::StmtMacro) -> Expr {
        let (name, span) = macro_name(&stmt.mac);
        let kind = match role(&name) {
            Role::Sink | Role::Panic => self.verbatim_expr(quote!({ #stmt }), Role::Sink),
            _ => ExprKind::Unsupported(CONDITIONAL),
        };
        self.node(kind, span)
    }
}

fn macro_name(call: &syn::Macro) -> (String, Span) {
    call.path.segments.last().map_or((String::new(), call.bang_token.span), |last| {
        (name_of(&last.ident), last.ident.span())
    })
}

fn role(name: &str) -> Role {
    match name.strip_prefix("debug_").unwrap_or(name) {
        "assert" | "assert_eq" | "assert_ne" | "print" | "println" | "eprint" | "eprintln" => {
            Role::Sink
        }
        _ if LOGS.contains(&name) => Role::Sink,
        "panic" | "unreachable" | "todo" | "unimplemented" => Role::Panic,
        "bail" => Role::Bail { always: true },
        "ensure" => Role::Bail { always: false },
        "format" | "anyhow" => Role::Format,
        "cfg" => Role::Expression,
        _ => Role::Macro,
    }
}

/// What the runtime's `probe!` does, in a form that the tracer follows.
fn probe_as_block(input: ParseStream, span: Span) -> syn::Result<syn::Expr> {
    let label: syn::Expr = input.parse()?;
    let _: syn::Token![,] = input.parse()?;
    let value: syn::Expr = input.parse()?;
    input.parse::<Option<syn::Token![,]>>()?;
    syn::parse2(quote_spanned!(span=> {
        let __h_shown = #value;
        ::rolldiff::__private::eprintln!("{} = {:?}", #label, &__h_shown);
        __h_shown
    }))
}

fn matches_as_match(input: ParseStream) -> syn::Result<syn::Expr> {
    let subject: syn::Expr = input.parse()?;
    input.parse::<syn::Token![,]>()?;
    let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
    let guard: Option<syn::Expr> =
        input.parse::<Option<syn::Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<syn::Token![,]>>()?;
    let guard = guard.iter();
    syn::parse2(quote!(match (#subject) { #pattern #(if #guard)* => true, _ => false }))
}
