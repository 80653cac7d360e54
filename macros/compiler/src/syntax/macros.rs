//! Macro calls: the few that are traced, and the roles of those that go through as written.

use super::conditions::CONDITIONAL;
use super::expansion::Expansion;
use super::reader::{Origin, Reader};
use super::tokens::{any_ident, name_of};
use super::tree::{Expr, ExprKind, ListKind, Role};
use super::verbatim::{LOGS, looks_pure};
use crate::resolve::Crate;
use crate::resolve::{Def, Namespace};
use crate::source::Code;
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;

/// Holds a body that does not parse.
pub const UNPARSED_MACRO: &str = "__rolldiff_unparsed";

impl Reader<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let expansion = self.expansion(call);
        self.expanded_macro(call, expansion)
    }

    pub(super) fn is_log(&self, call: &syn::Macro) -> bool {
        LOGS.contains(&macro_name(call).0.as_str())
    }

    /// `expansion` is that of a macro of the crate's.
    pub(super) fn expanded_macro(
        &mut self,
        call: &syn::Macro,
        expansion: Option<Result<Expansion, &'static str>>,
    ) -> Expr {
        let (name, span) = macro_name(call);
        let (traced, is_local) = match expansion {
            None => return self.foreign_macro(call),
            Some(Err(why)) => (self.node(ExprKind::Unsupported(why), span), false),
            Some(Ok(Expansion { stmts, is_local })) => {
                self.expansions[0] += 1;
                let traced = match &stmts[..] {
                    // It may be a place.
                    [syn::Stmt::Expr(only, None)] => self.expr(only),
                    _ => self.block_of(&stmts, None, span),
                };
                self.expansions[0] -= 1;
                (traced, is_local)
            }
        };
        let is_place = matches!(
            traced.kind,
            ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Deref(_)
        );
        let is_defined_here =
            self.scopes.iter().any(|scope| scope.macros.iter().any(|defined| defined.name == name));
        if is_local || is_place || is_defined_here {
            traced
        } else {
            self.or_as_written(
                traced,
                call,
                if self.is_log(call) { Role::Sink } else { Role::Macro },
            )
        }
    }

    fn or_as_written(&mut self, traced: Expr, call: &syn::Macro, role: Role) -> Expr {
        let span = macro_name(call).1;
        let written = self.verbatim_expr(call.to_token_stream(), role);
        let written = Box::new(self.node(written, span));
        self.node(ExprKind::Expanded { traced: Box::new(traced), written }, span)
    }

    /// An assertion as a branch, if it may name what is private, give a value to the crate's code, or
    /// read one item of a long list.
    fn assertion(&mut self, call: &syn::Macro) -> Option<Expr> {
        let (name, span) = macro_name(call);
        let types = &self.items.types;
        let is_own = |word: &proc_macro2::Ident| {
            let word = name_of(word);
            types.has_member(&word)
                || matches!(
                    types.krate.declared_as(self.env.scope, &word, Namespace::Value),
                    Some(Def::Item(_))
                )
        };
        let plain = name.strip_prefix("debug_").unwrap_or(&name);
        if !plain.starts_with("assert")
            || self.origin != Origin::File
                && !looks_pure(call.tokens.clone())
                && !any_ident(call.tokens.clone(), &is_own)
        {
            return None;
        }
        let parse = |input: ParseStream| {
            let first: syn::Expr = input.parse()?;
            input.parse::<Option<syn::Token![,]>>()?;
            let second = (plain != "assert").then(|| input.parse::<syn::Expr>()).transpose()?;
            input.parse::<Option<syn::Token![,]>>()?;
            Ok((first, second, input.parse::<proc_macro2::TokenStream>()?))
        };
        let (first, second, message) = call.parse_body_with(parse).ok()?;
        let (holds, text) = match (plain, second) {
            ("assert", _) => (quote!((#first)), first.to_token_stream().to_string()),
            ("assert_eq", Some(second)) => (
                quote_spanned!(span=> ((#first) == (#second))),
                quote!(#first == #second).to_string(),
            ),
            ("assert_ne", Some(second)) => (
                quote_spanned!(span=> ((#first) != (#second))),
                quote!(#first != #second).to_string(),
            ),
            _ => return None,
        };
        let text = format!("assertion failed: {text}").replace('{', "{{").replace('}', "}}");
        let message = if message.is_empty() { quote!(#text) } else { message };
        // A dependency is taken to check as much as the model's crate does.
        let checks = self
            .items
            .types
            .krate
            .settings(Crate::ROOT)
            .configuration
            .holds(&Code::new("debug_assertions".to_owned()));
        let is_on = (plain != name).then(|| {
            checks.map_or(
                quote_spanned!(span=> cfg!(debug_assertions) &&),
                |checks| quote!(#checks &&),
            )
        });
        let branch =
            syn::parse2(quote_spanned!(span=> if #is_on !#holds { panic!(#message) })).ok()?;
        self.expansions[0] += 1;
        let traced = self.expr(&branch);
        self.expansions[0] -= 1;
        Some(self.or_as_written(traced, call, Role::Sink))
    }

    fn foreign_macro(&mut self, call: &syn::Macro) -> Expr {
        let (name, span) = macro_name(call);
        if let Some(branch) = self.assertion(call) {
            return branch;
        }
        let predicate = || Code::new(call.tokens.to_string()).list().pop();
        if name == "cfg"
            && let Some(holds) = predicate().and_then(|predicate| {
                self.items.types.krate.settings(self.env.scope).configuration.holds(&predicate)
            })
        {
            return self.node(ExprKind::Bool(holds), span);
        }
        if name == "cfg" && self.is_in_dependency() {
            return self.node(ExprKind::Unsupported(UNRECORDED), span);
        }
        if name == "try"
            && self.items.types.krate.settings(self.env.scope).is_edition_2015
            && let Ok(operand) = call.parse_body::<syn::Expr>()
        {
            let operand = self.boxed(&operand);
            return self.node(ExprKind::Try(operand), span);
        }
        if let Some(literal) = self.algebra_literal(&name, call, span) {
            return literal;
        }
        if name == UNPARSED_MACRO {
            return self.node(ExprKind::Unparsed, span);
        }
        if call.path.is_ident("vec")
            && self.origin != Origin::File
            && self.origin != Origin::Library
        {
            let path = &call.path;
            self.items.assume(name.clone(), quote!(let _: &[()] = &#path![(), ()];));
        }
        if name == "izip"
            && self.is_of_itertools(call)
            && let Ok(zipped) = call.parse_body_with(|input: ParseStream| izip_as_zips(input, span))
        {
            let traced = self.expr(&zipped);
            return self.or_as_written(traced, call, Role::Macro);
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
            let kind = match self.verbatim_expr(call.to_token_stream(), Role::of_macro(&name)) {
                // The model's crate cannot name the logger.
                ExprKind::Verbatim(code)
                    if code.is_log
                        && code.private.get().is_some()
                        && self.is_in_dependency()
                        && looks_pure(call.tokens.clone()) =>
                {
                    ExprKind::Tuple(Vec::new())
                }
                kind => kind,
            };
            return self.node(kind, span);
        };
        let mut expr = self.expr(&traced);
        if let ExprKind::List(kind, _) | ExprKind::Repeat { kind, .. } = &mut expr.kind {
            *kind = ListKind::Vec;
        }
        expr
    }

    fn is_of_itertools(&self, call: &syn::Macro) -> bool {
        let krate = &self.items.types.krate;
        let path = crate::types::names(&call.path, call.path.segments.len());
        let has_it = krate.settings(self.env.scope).dependency("itertools").is_some();
        matches!(krate.resolve(self.env.scope, &path, Namespace::Macro).0, Def::Foreign(foreign) if foreign.path[0] == "itertools" || foreign.home.is_some() && has_it)
    }

    /// Only a macro without effect on the model's values can stand under `#[cfg]`.
    pub(super) fn conditional_macro(&mut self, stmt: &syn::StmtMacro) -> Expr {
        let (name, span) = macro_name(&stmt.mac);
        let kind = match Role::of_macro(&name) {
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

const UNRECORDED: &str = "a model cannot tell whether this `cfg!` holds in a dependency; give its function a `#[rolldiff::rule(replaces = ..)]`";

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

fn izip_as_zips(input: ParseStream, span: Span) -> syn::Result<syn::Expr> {
    let mut sources = input
        .parse_terminated(<syn::Expr as syn::parse::Parse>::parse, syn::Token![,])?
        .into_iter();
    let names: Vec<proc_macro2::Ident> =
        (0..sources.len()).map(|at| quote::format_ident!("__h_item{at}", span = span)).collect();
    let first = sources
        .next()
        .filter(|_| names.len() > 1)
        .ok_or_else(|| input.error("expected two iterators"))?;
    let zipped = sources.fold(
        quote!(#first),
        |zipped, next| quote_spanned!(span=> ::core::iter::zip(#zipped, #next)),
    );
    let nested =
        names[1..].iter().fold(names[0].to_token_stream(), |nested, next| quote!((#nested, #next)));
    syn::parse2(quote_spanned!(span=> #zipped.map(|#nested| (#(#names),*))))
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
