//! One annotated function: its new body, and the functions that its options ask for.

use super::owned::Owned;
use super::signature::{Parts, Signature};
use super::{Context, keep};
use crate::derive::{self, DIRECTION, Prepared, Program, RESULT, WEIGHTS};
use crate::emit::{self, Body, Settings};
use crate::graph::Precision;
use crate::syntax::options::{Claim, Derivative, Math, Options};
use crate::syntax::tree::{Function, Items};
use crate::trace::{Model, Request, trace};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Result};

/// Straight code longer than this builds faster in our form, even with no loop in it.
const LONG_BODY: usize = 4000;

/// Where generated functions go.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    /// On a type with the function's name.
    Companion,
    /// Beside a method, in a block that the macro does not see.
    Siblings,
    Block(&'a syn::ItemImpl),
}

#[derive(Default)]
pub struct Expansion {
    /// The function's new body, where that is better than its own.
    pub body: Option<TokenStream>,
    pub generated: TokenStream,
}

pub fn expand_function(
    context: &Context,
    parts: &Parts,
    lists: Vec<TokenStream>,
    home: Home,
    errors: &mut Vec<Error>,
) -> Expansion {
    let mut expansion: Expansion = Expansion::default();
    let mut names: Vec<String> = Vec::new();
    for (position, list) in lists.into_iter().enumerate() {
        let is_bare: bool = list.is_empty();
        let Some(options) = keep(Options::read(list), errors) else { continue };
        let name: Ident = options.name.clone().unwrap_or_else(|| parts.sig.ident.clone());
        if options.asks_for_functions() && names.contains(&name.to_string()) {
            errors.push(Error::new(name.span(), "a second `#[model]` needs a name of its own, as in `name = other`"));
            continue;
        }
        names.extend(options.asks_for_functions().then(|| name.to_string()));
        let mut generator: Generator = Generator {
            parts,
            home,
            name,
            signature: Signature::new(parts.sig, home),
            options: &options,
            functions: TokenStream::new(),
        };
        match generator.run(context, position == 0) {
            Ok(body) => expansion.body = expansion.body.or(body),
            // A helper is checked where a model inlines it, with the arguments that it really gets.
            Err(_) if is_bare => {}
            Err(error) => {
                errors.push(error);
                generator.declare_without_bodies();
            }
        }
        expansion.generated.extend(generator.finish());
    }
    expansion
}

pub struct Generator<'a> {
    pub parts: &'a Parts<'a>,
    home: Home<'a>,
    name: Ident,
    pub signature: Signature,
    options: &'a Options,
    functions: TokenStream,
}

/// Generated code is not held to the user's lints.
fn lints() -> TokenStream {
    quote!(#[allow(unused, unreachable_code, non_snake_case, unreachable_patterns, irrefutable_let_patterns, deprecated, clippy::all, clippy::pedantic, clippy::nursery)])
}

impl Generator<'_> {
    /// Generates the functions, and returns the new body if it is `wanted`.
    fn run(&mut self, context: &Context, wanted: bool) -> Result<Option<TokenStream>> {
        let sig: &syn::Signature = self.parts.sig;
        if let Some(token) = sig.asyncness {
            return Err(Error::new(token.span, "a model cannot be `async`; move the arithmetic into a plain function"));
        }
        let reader = context.read(self.options);
        let id = reader.function_id(sig);
        let (items, claims) = reader.finish();
        let Some(function) = id.and_then(|id| items.functions[id].as_ref()) else {
            return Err(Error::new(
                sig.ident.span(),
                "a model cannot be in an impl block under `#[cfg]` inside a `#[model] mod`; move the `#[cfg]` to the function",
            ));
        };
        let arguments: Vec<Ident> = self.signature.arguments.clone();
        let unrolls: bool = self.options.unrolls;
        let model: Model = trace(&Request {
            items: &items,
            function,
            options: self.options,
            claims: &claims,
            arguments: &arguments,
            unrolls,
        })?;
        let is_generic: bool = model.graph.precision == Precision::Generic;
        if is_generic {
            self.signature.require_float(&model.float);
        }
        if !self.options.derivatives.is_empty() {
            let prepared: Prepared = Prepared::new(model.clone(), self.options.math == Math::Strict);
            self.options
                .derivatives
                .iter()
                .try_for_each(|&(kind, span)| check_outputs(kind, span, prepared.output_count()))?;
            for &(kind, _) in &self.options.derivatives {
                let body: Body =
                    self.emit(prepared.derivative(kind), &model, function, self.options.math == Math::Strict);
                self.derivative(kind, &model.float, Some((body.tokens, &model, &items)), is_generic);
            }
        }
        if let Some(span) = self.options.each_output {
            self.each_output(&model, function, span)?;
        }
        let is_replaceable: bool =
            wanted && !is_generic && !model.may_fail && self.signature.is_plain && sig.constness.is_none();
        Ok(is_replaceable.then(|| self.better_body(&model, function)).flatten())
    }

    fn emit(&self, mut program: Program, model: &Model, function: &Function, exact: bool) -> Body {
        let float: &TokenStream = &model.float;
        let native: String = if model.graph.precision == Precision::Generic {
            format!("<{float} as ::rolldiff::Float>::Native")
        } else {
            float.to_string()
        };
        let body: Body = emit::body(&mut program.graph, program.block, &Settings { float: native, exact });
        let (declarations, statements) = (&function.declarations, body.tokens);
        let claims = self.options.types.iter().filter_map(|claim| match claim {
            Claim::Alias { written, ty, .. } => {
                Some(quote!(let _: ::core::marker::PhantomData<#ty> = ::core::marker::PhantomData::<#written>;))
            }
            Claim::Place(..) => None,
        });
        Body { tokens: quote!(use ::rolldiff::__private as __rt; #declarations #(#claims)* #statements), ..body }
    }

    /// Our body, if it is shorter than the source or runs on lanes. The source stays for rustc to check.
    fn better_body(&self, model: &Model, function: &Function) -> Option<TokenStream> {
        let exact: bool = self.options.math != Math::Fast;
        let has_loops: bool =
            model.body.iter().any(|stmt| stmt.contains(|inner| matches!(inner, crate::graph::Stmt::Loop(_))));
        if !has_loops && model.graph.node_count() < 100 {
            return None;
        }
        let program: Program = derive::value(model.clone(), exact);
        let (size, loops): (usize, usize) = program.rolled?;
        let is_shorter: bool = (loops > 0 && 4 * size < function.size) || (size > LONG_BODY && size < function.size);
        if !is_shorter && (size > 4 * function.size || (loops == 0 && !has_loops)) {
            return None;
        }
        let body: Body = self.emit(program, model, function, exact);
        let (source, statements, lints) = (self.parts.block, body.tokens, lints());
        let keeps_source: TokenStream =
            if model.may_overflow { quote!(::core::cfg!(debug_assertions)) } else { quote!(false) };
        (is_shorter || body.vectorised_loops > 0).then(|| {
            quote!({
                #[allow(unreachable_code, unused_braces, clippy::diverging_sub_expression)]
                if #keeps_source { return #source; }
                #lints
                { #statements }
            })
        })
    }

    fn function_name(&self, pattern: &str) -> Ident {
        let (hidden, rest) = pattern.strip_prefix("__").map_or(("", pattern), |rest| ("__", rest));
        let prefix: String =
            if matches!(self.home, Home::Companion) { String::new() } else { format!("{}_", self.name.unraw()) };
        format_ident!("{hidden}{prefix}{rest}", span = self.parts.sig.ident.span().resolved_at(Span::call_site()))
    }

    fn add(&mut self, attributes: TokenStream, is_public: bool, declaration: TokenStream, body: TokenStream) {
        let public: syn::Visibility = syn::Visibility::Public(Default::default());
        let vis = is_public.then_some(if matches!(self.home, Home::Companion) { &public } else { self.parts.vis });
        let (conditions, lints) = (self.parts.conditions(), lints());
        self.functions.extend(quote!(#conditions #attributes #lints #vis #declaration { #body }));
    }

    /// Adds `kind` in both its forms. Without a `body` they only have their types.
    fn derivative(
        &mut self,
        kind: Derivative,
        float: &TokenStream,
        body: Option<(TokenStream, &Model, &Items)>,
        is_generic: bool,
    ) {
        let seeds: Vec<(Ident, Ident)> =
            [(kind.takes_weights(), "w", WEIGHTS), (kind.takes_direction(), "v", DIRECTION)]
                .into_iter()
                .filter(|seed| seed.0)
                .map(|(_, shown, hidden)| (self.signature.free_name(shown), Ident::new(hidden, Span::call_site())))
                .collect();
        let (result, out) = (Ident::new(RESULT, Span::call_site()), self.signature.free_name(result_name(kind)));
        let (core, output) = (self.function_name(&format!("__{}", kind.name())), self.signature.output.clone());
        let params = |names: Vec<&Ident>, last: Option<TokenStream>| {
            names.into_iter().map(|name| quote!(#name: &[#float])).chain(last).collect::<Vec<TokenStream>>()
        };
        let (shown, hidden): (Vec<&Ident>, Vec<&Ident>) = seeds.iter().map(|(shown, hidden)| (shown, hidden)).unzip();
        let call = |last: TokenStream| {
            self.signature
                .call(&core, &shown.iter().map(|name| quote!(#name)).chain([last]).collect::<Vec<TokenStream>>())
        };
        let (given, target, passed, convert): (TokenStream, TokenStream, TokenStream, TokenStream) =
            match kind.is_sparse() {
                true => (
                    quote!(&mut ::rolldiff::Sparse<#float>),
                    quote!(&mut ::rolldiff::Sparse<#float>),
                    quote!(#out),
                    quote!(__sparse),
                ),
                false => (
                    quote!(&mut [#float]),
                    quote!(::rolldiff::__private::Target<'_, #float>),
                    quote!(::rolldiff::__private::Target::Slice(#out)),
                    quote!(__target),
                ),
            };
        let conversions: Option<TokenStream> = is_generic.then(|| {
            quote!(#(let #hidden = ::rolldiff::__private::native_slice(#hidden);)* let #result = <#float as ::rolldiff::Float>::#convert(#result);)
        });
        let owned: Owned =
            Owned::new(kind, float, self.parts.sig, &self.signature, body.as_ref().map(|body| (body.1, body.2)), &call);
        let (into_body, statements) = (call(passed), body.map_or(quote!(::core::unreachable!()), |body| body.0));
        let [into_doc, owned_doc] = documentation(kind, &self.parts.sig.ident, &shown, &out);
        let declarations: [TokenStream; 3] = [
            self.signature.declare(&core, &params(hidden, Some(quote!(#result: #target))), &output),
            self.signature.declare(
                &self.function_name(&format!("{}_into", kind.name())),
                &params(shown.clone(), Some(quote!(#out: #given))),
                &output,
            ),
            self.signature.declare(&self.function_name(kind.name()), &params(shown, None), &owned.output),
        ];
        let [core, into, own] = declarations;
        self.add(TokenStream::new(), false, core, quote!(#conversions #statements));
        self.add(quote!(#[doc = #into_doc] #[inline]), true, into, into_body);
        self.add(quote!(#[doc = #owned_doc]), true, own, owned.body);
    }

    fn each_output(&mut self, model: &Model, function: &Function, span: Span) -> Result<()> {
        if model.is_wrapped {
            return Err(Error::new(span, "`each_output` needs a model that cannot fail; return the floats themselves"));
        }
        let body = |with_gradient: bool| match derive::one_output(model.clone(), with_gradient)
            .filter(|_| !model.outputs.is_empty())
        {
            Some(program) => Ok(self.emit(program, model, function, true).tokens),
            None => Err(Error::new(span, UNFIXED)),
        };
        let bodies: [TokenStream; 2] = [body(false)?, body(true)?];
        self.output_functions(&model.float, bodies, model.graph.precision == Precision::Generic);
        Ok(())
    }

    fn output_functions(&mut self, float: &TokenStream, [value, gradient]: [TokenStream; 2], is_generic: bool) {
        let (index, row, model) =
            (self.signature.free_name("i"), self.signature.free_name("row"), self.parts.sig.ident.unraw());
        let [choice, result] = [derive::CHOICE, RESULT].map(|name| Ident::new(name, Span::call_site()));
        let lent: TokenStream =
            if is_generic { quote!(<#float as ::rolldiff::Float>::__sparse(#row)) } else { quote!(#row) };
        let params: [TokenStream; 2] = [quote!(#index: usize), quote!(#row: &mut ::rolldiff::Sparse<#float>)];
        let doc: String = format!(
            "Returns output `{index}` of `{model}`, computing only what it needs. Mutable parameters stay as they are."
        );
        let declaration: TokenStream = self.signature.declare(&self.function_name("output"), &params[..1], float);
        self.add(quote!(#[doc = #doc]), true, declaration, quote!(let #choice = #index; #value));
        let doc: String = format!("{doc}\n\n`{row}` becomes that output's row of the Jacobian, a 1 × n matrix.");
        let declaration: TokenStream =
            self.signature.declare(&self.function_name("output_gradient_into"), &params, float);
        self.add(quote!(#[doc = #doc]), true, declaration, quote!(let (#choice, #result) = (#index, #lent); #gradient));
    }

    /// After an error, the functions are still declared, so that their callers add no errors of their own.
    fn declare_without_bodies(&mut self) {
        let written: String = quote::ToTokens::to_token_stream(&self.parts.sig.inputs).to_string();
        let float: TokenStream =
            if written.contains("f32") && !written.contains("f64") { quote!(f32) } else { quote!(f64) };
        self.functions = TokenStream::new();
        self.options.derivatives.iter().for_each(|&(kind, _)| self.derivative(kind, &float, None, false));
        if self.options.each_output.is_some() {
            self.output_functions(&float, [quote!(::core::unreachable!()), quote!(::core::unreachable!())], false);
        }
    }

    fn finish(self) -> TokenStream {
        if self.functions.is_empty() || !matches!(self.home, Home::Companion) {
            return self.functions;
        }
        let (name, vis, functions, conditions) = (&self.name, self.parts.vis, &self.functions, self.parts.conditions());
        let (function, doc) =
            (&self.parts.sig.ident, format!("The derivatives of [`{}()`].", self.parts.sig.ident.unraw()));
        // A model that is used only through its derivatives is not dead code.
        let mention: Option<TokenStream> = self.parts.sig.generics.params.is_empty().then(
            || quote!(#conditions #[allow(unused, deprecated)] const _: () = { if false { let _ = #function; } };),
        );
        let mention: Option<TokenStream> = mention.filter(|_| !written_with_impl(self.parts.sig));
        quote! {
            #conditions #[doc = #doc] #[allow(non_camel_case_types, dead_code)] #[derive(Clone, Copy, Debug)] #vis struct #name {}
            #conditions impl #name { #functions }
            #mention
        }
    }
}

const UNFIXED: &str = "`each_output` needs a model whose sizes and loops are fixed at expansion, and small enough to unroll; \
                       use `sparse_jacobian` or `vjp` instead";

fn written_with_impl(sig: &syn::Signature) -> bool {
    quote::ToTokens::to_token_stream(&sig.inputs).to_string().contains("impl ")
}

fn check_outputs(kind: Derivative, span: Span, count: Option<usize>) -> Result<()> {
    match (count, kind.for_several_outputs()) {
        (Some(0), _) => Err(Error::new(
            span,
            "this function has no output to differentiate; return floats, or write them to a `&mut` parameter",
        )),
        (Some(count @ 2..), Some(other)) => Err(Error::new(
            span,
            format!("`{}` needs one output, but this model has {count}; use `{}`", kind.name(), other.name()),
        )),
        _ => Ok(()),
    }
}

fn result_name(kind: Derivative) -> &'static str {
    match kind {
        Derivative::Gradient => "g",
        Derivative::Jvp => "jv",
        Derivative::Vjp => "wj",
        Derivative::Hvp { .. } => "hv",
        Derivative::Jacobian { .. } => "j",
        Derivative::Hessian { .. } => "h",
    }
}

/// The rustdoc of the `_into` form and of the owned form.
fn documentation(kind: Derivative, model: &Ident, seeds: &[&Ident], out: &Ident) -> [String; 2] {
    let subject: &str =
        if kind.takes_weights() && kind != Derivative::Vjp { "the weighted sum of the outputs of " } else { "" };
    let (what, len): (&str, &str) = match kind {
        Derivative::Gradient => ("the gradient", "n floats"),
        Derivative::Jvp => ("the Jacobian times a direction", "m floats"),
        Derivative::Vjp => ("the weights times the Jacobian", "n floats"),
        Derivative::Hvp { .. } => ("the Hessian times a direction", "n floats"),
        Derivative::Jacobian { sparse: false } => ("the Jacobian", "m × n floats, row by row"),
        Derivative::Hessian { sparse: false, .. } => ("the Hessian", "n × n floats"),
        Derivative::Jacobian { sparse: true } => {
            ("the Jacobian", "an m × n matrix, whose structure is kept between calls")
        }
        Derivative::Hessian { sparse: true, .. } => {
            ("the lower triangle of the Hessian", "an n × n matrix, whose structure is kept between calls")
        }
    };
    let describe = |seed: &&Ident| {
        if seed.to_string().starts_with('w') {
            format!(" `{seed}` holds m weights.")
        } else {
            format!(" `{seed}` holds a direction of n floats.")
        }
    };
    let (model, seeds) = (model.unraw(), seeds.iter().map(describe).collect::<String>());
    let sizes: String = format!("The model has n differentiated inputs and m outputs.{seeds}");
    [
        format!(
            "Computes `{model}`, and overwrites `{out}` with {what} of {subject}`{model}`.\n\n{sizes} `{out}` is {len}.\n\n# Panics\n\nWhere `{model}` does, and if a buffer has the wrong length."
        ),
        format!(
            "Returns {what} of {subject}`{model}`.\n\n{sizes}\n\n# Panics\n\nWhere `{model}` does, and if a seed has the wrong length."
        ),
    ]
}
