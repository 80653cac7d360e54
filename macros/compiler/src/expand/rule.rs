//! `#[rule(..)]`: derivatives given by hand, behind the same hidden function as a traced helper's.

use super::generator::{Context, Generator};
use super::helper::{Masks, mask};
use super::signature::{Namespace, Parts, Signature};
use super::structs::Structs;
use crate::graph::glue::{JET, SECOND};
use crate::invocation::Build;
use crate::syntax::any_ident;
use crate::syntax::options::{Options, PlacePath, Purpose, suggestion};
use crate::trace::{PERTURBED, STOP_GRADIENT};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, ItemFn, Result, Token, Type};

const KEYS: [&str; 6] = ["partials", "forward", "reverse", "second", "pattern", "replaces"];

#[derive(Default)]
struct Rule {
    partials: Option<(Span, Vec<Expr>)>,
    /// In the order of `KEYS`.
    products: [Option<Expr>; 4],
    replaced: Option<syn::ExprPath>,
}

impl Parse for Rule {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut rule = Rule::default();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            match KEYS.iter().position(|known| key == known) {
                None => {
                    return Err(Error::new(
                        key.span(),
                        format!("unknown option `{key}`; {}", suggestion(&key.to_string(), &KEYS)),
                    ));
                }
                Some(0) => {
                    let content;
                    syn::parenthesized!(content in input);
                    rule.partials = Some((
                        key.span(),
                        Punctuated::<Expr, Token![,]>::parse_terminated(&content)?
                            .into_iter()
                            .collect(),
                    ));
                }
                Some(5) => {
                    rule.replaced = Some(input.parse::<Token![=]>().and_then(|_| input.parse())?)
                }
                Some(position) => {
                    rule.products[position - 1] =
                        Some(input.parse::<Token![=]>().and_then(|_| input.parse())?)
                }
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(rule)
    }
}

pub fn rule(options: TokenStream, item: TokenStream, build: Build) -> TokenStream {
    let function = syn::parse2(item.clone())
        .map_err(|_| Error::new(Span::call_site(), "`#[rule]` goes on a function with a body"));
    let generated = function.and_then(|function| {
        let rule: Rule = syn::parse2(options)?;
        let check = rule
            .replaced
            .as_ref()
            .map(|replaced| same_signature(&function, replaced))
            .transpose()?;
        let generated = match (&rule.partials, &rule.products) {
            (Some((span, partials)), [None, None, None, None]) => {
                short_form(&function, *span, partials, build)
            }
            (None, [Some(_), ..] | [_, Some(_), ..]) => full_form(&function, &rule.products, build),
            _ => Err(Error::new(
                Span::call_site(),
                "a rule takes either `partials(..)`, or at least one of `forward = ..` and \
                 `reverse = ..`",
            )),
        };
        generated.map(|generated| quote!(#generated #check))
    });
    let generated = generated.unwrap_or_else(|error| error.to_compile_error());
    quote!(#item #generated)
}

/// Has rustc check that `function` can stand for the `replaced` one. It also counts as used then.
fn same_signature(function: &ItemFn, replaced: &syn::ExprPath) -> Result<TokenStream> {
    let sig = &function.sig;
    if sig.receiver().is_some() || sig.generics.type_params().next().is_some() {
        return Err(Error::new_spanned(
            replaced,
            "a rule that replaces a function is a free function without type parameters; take a receiver as its first parameter",
        ));
    }
    let name = &sig.ident;
    let conditions = Parts::of(function).conditions();
    let output = &sig.output;
    let types = sig
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&typed.ty) } else { None });
    let lifetimes = sig.generics.lifetimes();
    Ok(
        quote!(#conditions const _: [for<#(#lifetimes),*> fn(#(#types),*) #output; 2] = [#name, #replaced];),
    )
}

fn float_name(ty: &Type) -> Option<String> {
    Some(ty.to_token_stream().to_string()).filter(|name| name == "f64" || name == "f32")
}

fn writes_floats(input: &FnArg) -> bool {
    let FnArg::Typed(typed) = input else { return false };
    matches!(&*typed.ty, Type::Reference(reference) if reference.mutability.is_some())
        && any_ident(typed.ty.to_token_stream(), &|name| name == "f64" || name == "f32")
}

/// The float of `&[f64]` or `&mut [f64]`.
fn slice_float(input: &FnArg, mutable: bool) -> Option<&Type> {
    let FnArg::Typed(typed) = input else { return None };
    let Type::Reference(reference) = &*typed.ty else { return None };
    let Type::Slice(slice) = &*reference.elem else { return None };
    (reference.mutability.is_some() == mutable && float_name(&slice.elem).is_some())
        .then_some(&slice.elem)
}

/// A call of the function itself.
fn call(function: &ItemFn, args: &[TokenStream]) -> TokenStream {
    let name = &function.sig.ident;
    let owner = function.sig.receiver().map(|_| quote!(Self::));
    quote!(#owner #name(#(#args),*))
}

/// Traces `f(x) + d · (p(x) + p(x + d)) / 2`, which has the first and second derivatives of `f` at
/// `d = 0`.
fn short_form(
    function: &ItemFn,
    span: Span,
    partials: &[Expr],
    build: Build,
) -> Result<TokenStream> {
    let names = Signature::new(&function.sig, Namespace::of_lone(&function.sig)).arguments;
    let is_float =
        |input: &FnArg| matches!(input, FnArg::Typed(typed) if float_name(&typed.ty).is_some());
    let floats: Vec<&Ident> = names
        .iter()
        .zip(&function.sig.inputs)
        .filter(|(_, input)| is_float(input))
        .map(|pair| pair.0)
        .collect();
    if floats.len() != partials.len()
        || !matches!(&function.sig.output, syn::ReturnType::Type(_, ty) if float_name(ty).is_some())
    {
        let advice = "for slices or several results, use `forward = ..` or `reverse = ..`";
        return Err(Error::new(
            span,
            format!(
                "`partials` takes one expression for each of the {} `f64` or `f32` parameters of \
                 a function that returns a float; {advice}",
                floats.len()
            ),
        ));
    }
    if let Some(written) = function.sig.inputs.iter().find(|input| writes_floats(input)) {
        return Err(Error::new_spanned(
            written,
            "`partials` says nothing of floats that the function writes; use `forward = ..` or \
             `reverse = ..`",
        ));
    }
    let [stop_gradient, perturbed] =
        [STOP_GRADIENT, PERTURBED].map(|name| Ident::new(name, Span::call_site()));
    let args: Vec<TokenStream> = names
        .iter()
        .map(
            |name| {
                if floats.contains(&name) { quote!(#stop_gradient(#name)) } else { quote!(#name) }
            },
        )
        .collect();
    let value = call(function, &args);
    let output = &function.sig.output;
    let slots = (0..floats.len()).map(syn::Index::from).collect::<Vec<_>>();
    let (syn::ReturnType::Type(_, float), result) = (output, Ident::new("result", span)) else {
        unreachable!("it returns a float")
    };
    let stand_in: syn::Block = syn::parse_quote!({
        let __value: #float = #value;
        let __partials = |#(#floats: #float,)* #result: #float| (#(#partials,)*);
        let __here = __partials(#(#stop_gradient(#floats),)* __value);
        let __moved = __partials(#(#floats,)* __value #(+ #perturbed(#floats, __here.#slots))*);
        __value #(+ #perturbed(#floats, 0.5 * __here.#slots + 0.5 * __moved.#slots))*
    });

    // Floats in any other parameter have no partial. As inputs they would send the stand-in's call
    // back to itself.
    let inputs = floats.iter().map(|&name| PlacePath { root: name.clone(), fields: Vec::new() });
    let options = Options { wrt: Some(inputs.collect()), ..Options::plain() };
    let structs = Structs::default();
    let item =
        syn::Item::Fn(syn::ItemFn { attrs: vec![syn::parse_quote!(#[rule])], ..function.clone() });
    let context = Context::new(&structs, [&item], true, build);
    let parts = Parts::of(function);
    let mut generator =
        Generator::new(&context, &parts, Namespace::of_lone(&function.sig), &options);
    generator.traced = &stand_in;
    // The tracer may evaluate all that they name, and rustc would then take that for unused.
    generator.assumptions =
        quote!(let _ = |#(#floats: #float,)* #result: #float| (#(#partials,)*););
    generator.helper(&options, Purpose::Helper).map_err(|refusal| refusal.error)?;
    Ok(generator.finish())
}

fn full_form(function: &ItemFn, products: &[Option<Expr>; 4], build: Build) -> Result<TokenStream> {
    let inputs = &function.sig.inputs;
    let names = Signature::new(&function.sig, Namespace::of_lone(&function.sig)).arguments;
    let first = usize::from(function.sig.receiver().is_some());
    let float = inputs.iter().nth(first).and_then(|input| slice_float(input, false));
    let (Some(float), Some(_), syn::ReturnType::Default) =
        (float, inputs.last().and_then(|input| slice_float(input, true)), &function.sig.output)
    else {
        return Err(Error::new(
            function.sig.span(),
            "this form of rule is for a function like `fn f(x: &[f64], .., y: &mut [f64])`",
        ));
    };
    let x = &names[first];
    let y = &names[names.len() - 1];
    let others = &names[..names.len() - 1];
    let product = |given: &Option<Expr>, seeds: TokenStream| match given {
        Some(given) => {
            quote!(::core::option::Option::Some(&|#seeds| #given(#(#others,)* &*#y, #seeds)))
        }
        None => quote!(::core::option::Option::None),
    };
    let [forward, reverse] =
        [&products[0], &products[1]].map(|given| product(given, quote!(__seed, __product)));
    let curved = product(&products[2], quote!(__weights, __seed, __product));
    let pattern = products[3].as_ref().map_or(quote!(|_, _| true), ToTokens::to_token_stream);
    let [jet, second] = [JET, SECOND].map(|name| Ident::new(name, Span::call_site()));
    let missing = format!(
        "a second derivative needs the second-order product of `{}`; add `second = ..` to its rule",
        function.sig.ident
    );
    let order =
        products[2].is_none().then(|| quote!(const { ::core::assert!(!#second, #missing) };));
    let value = call(
        function,
        &others.iter().map(ToTokens::to_token_stream).chain([quote!(&mut *#y)]).collect::<Vec<_>>(),
    );
    let body = quote! {
        #order #value;
        let __products = ::rolldiff::__private::Products::<#float> {
            inputs: (#first, #x.len()), outputs: #y.len(), forward: #forward, reverse: #reverse,
                second: #curved, pattern: &#pattern,
        };
        __products.hand_over(#jet);
    };
    let structs = Structs::default();
    let options = Options::plain();
    let context = Context::new(&structs, [], true, build);
    let parts = Parts::of(function);
    let mut generator =
        Generator::new(&context, &parts, Namespace::of_lone(&function.sig), &options);
    // What `y` holds on entry is overwritten, so it may have any derivative.
    let written = mask([names.len() - 1].into_iter());
    let masks = Masks { inputs: 1 << first | written, mutable: written };
    generator.with_alloc(true, |this| {
        this.jet_function(&float.to_token_stream(), false, Some(masks), body)
    });
    Ok(generator.finish())
}
