//! The hidden function through which other models call this one: it gives the value, and its partials to a jet.

use super::function::{Generator, Home, Source};
use super::signature::Signature;
use crate::derive::{self, JET, SECOND};
use crate::graph::Precision;
use crate::syntax::options::{Options, PlacePath};
use crate::syntax::tree::{Param, PatKind, TypeKind};
use crate::trace::{Model, jet_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Result;
use syn::ext::IdentExt;

/// The parameters that a helper differentiates by and those that it writes, a bit for each.
pub struct Masks {
    pub inputs: u64,
    pub mutable: u64,
}

fn mask(positions: impl Iterator<Item = usize>) -> u64 {
    positions.fold(0, |mask, position| mask | 1u64.checked_shl(position as u32).unwrap_or(0))
}

impl Generator<'_> {
    /// Adds the hidden function. If the body cannot be traced, a call of it is a compile error that says why.
    pub fn helper(&mut self, options: &Options) -> Result<()> {
        let source: Source = self.read(options)?;
        self.ask_for_claimed_structs(options);
        let has_floats = |param: &Param| source.items.find_float(&param.ty, &|_| true);
        let Some(float) = source.function().params.iter().find_map(has_floats) else { return Ok(()) };
        // A receiver's floats are usually constants, which may go to any passive code.
        let traced: Result<Model> = self.trace_helper(&source, options, 0).or_else(|error| {
            if source.function().has_receiver { self.trace_helper(&source, options, 1) } else { Err(error) }
        });
        let name: String = self.parts.sig.ident.unraw().to_string();
        match traced {
            Ok(model) => {
                let masks: Masks = Masks {
                    inputs: mask(model.inputs.iter().map(|input| input.parameter)),
                    mutable: mask(model.mutable.iter().map(|part| part.0)),
                };
                let body: TokenStream =
                    self.emit(derive::jet(model.clone(), &name), &model, source.function(), false).tokens;
                self.jet_function(&model.float, model.graph.precision == Precision::Generic, Some(masks), body);
                Ok(())
            }
            Err(error) => {
                let (message, second) =
                    (format!("`{name}` cannot be differentiated: {error}"), Ident::new(SECOND, Span::call_site()));
                let generic: Option<&Ident> = source.function().float_param.as_ref();
                let float: TokenStream = generic.map_or(
                    if float == crate::syntax::tree::FloatTy::F32 { quote!(f32) } else { quote!(f64) },
                    ToTokens::to_token_stream,
                );
                self.jet_function(
                    &float,
                    generic.is_some(),
                    None,
                    quote!(const { ::core::assert!(#second != #second, "{}", #message) }; ::core::unreachable!()),
                );
                Err(error)
            }
        }
    }

    /// The function by all its floats, from the parameter at `first` on.
    fn trace_helper(&self, source: &Source, options: &Options, first: usize) -> Result<Model> {
        let (mut wrt, mut outputs): (Vec<PlacePath>, Vec<PlacePath>) = (Vec::new(), Vec::new());
        for param in &source.function().params[first..] {
            if let (PatKind::Bind { local, .. }, Some(_)) =
                (&param.pattern.kind, source.items.find_float(&param.ty, &|_| true))
                && !matches!(*param.ty.referent().kind, TypeKind::Adt(_, Some(_)))
            {
                let place: PlacePath =
                    PlacePath { root: source.items.locals[*local].ident.clone(), fields: Vec::new() };
                outputs.extend(matches!(*param.ty.kind, TypeKind::Ref { mutable: true, .. }).then(|| place.clone()));
                wrt.push(place);
            }
        }
        let options: Options = Options {
            wrt: Some(wrt),
            outputs: Some(outputs),
            types: options.types.clone(),
            is_helper: true,
            ..Options::plain()
        };
        source.trace(&options, &self.signature.arguments)
    }

    /// Declares the hidden function around `body`, which sees the jet and the constant by their names in `derive`.
    pub fn jet_function(&mut self, float: &TokenStream, is_generic: bool, masks: Option<Masks>, body: TokenStream) {
        let (function, runtime) = (&self.parts.sig.ident, quote!(::rolldiff::__private));
        let [jet, second] = [JET, SECOND].map(|name| Ident::new(name, Span::call_site()));
        let mut signature: Signature = Signature::new(self.parts.sig, self.home);
        let turbofish: TokenStream = signature.turbofish();
        let native: TokenStream =
            if is_generic { quote!(<#float as ::rolldiff::Float>::Native) } else { float.clone() };
        if is_generic {
            signature.require_float(float);
        }
        signature.generics.params.push(syn::parse_quote!(const #second: bool));
        signature.generics.params.push(syn::parse_quote!(__Jet: #runtime::Jet<#native, #second>));
        let mut checks: TokenStream = masks.map_or(TokenStream::new(), |Masks { inputs, mutable }| {
            let unseen: String = format!("a differentiated value is passed to a parameter of `{function}` that is not visibly made of floats; name its type with `types(..)`");
            let unfollowed: String = format!("`{function}` writes floats through a `&mut` that its caller does not follow, or the reverse; pass a local array or slice");
            quote!(const { ::core::assert!(__Jet::ACTIVE & !#inputs == 0, #unseen); ::core::assert!(__Jet::MUTABLE == #mutable, #unfollowed) };)
        });
        let mut extra: Vec<TokenStream> = vec![quote!(#jet: &mut __Jet)];
        let is_companion: bool = matches!(self.home, Home::Companion);
        if is_companion && (self.parts.has_impl_parameters() || self.parts.sig.unsafety.is_some()) {
            extra.push(quote!(_: impl ::core::marker::Sized));
        } else if is_companion {
            let types = self
                .parts
                .sig
                .inputs
                .iter()
                .filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(&typed.ty) } else { None });
            signature.generics.params.push(syn::parse_quote!(__Returned));
            extra.push(quote!(__written: impl ::core::ops::FnOnce(#(#types),*) -> __Returned));
            checks.extend(quote!(#runtime::check_callee(&__written, &#function #turbofish);));
        }
        let name: Ident = jet_name((!is_companion).then_some(function));
        self.is_helper = true;
        self.add(
            quote!(#[doc(hidden)] #[inline]),
            true,
            signature.declare(&name, &extra, &signature.output),
            quote!(#checks #body),
        );
    }
}
