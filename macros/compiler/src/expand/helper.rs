//! The hidden function through which other models call this one: it gives the value, and its
//! partials to a jet.

use super::generator::{Audience, Generator, Source};
use super::signature::{Namespace, Signature};
use crate::ad;
use crate::graph::glue::SECOND;
use crate::graph::{Needs, Precision};
use crate::pipeline;
use crate::refusal::{Refusal, Result};
use crate::syntax::options::{Math, Options, PlacePath, Purpose};
use crate::syntax::tree::{Param, PatKind, TypeKind};
use crate::trace::{Model, jet_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

/// The parameters that a helper differentiates by and those that it writes, a bit for each.
pub struct Masks {
    pub inputs: u64,
    pub mutable: u64,
}

impl Masks {
    pub fn of(model: &Model) -> Self {
        Self {
            inputs: mask(model.inputs.iter().map(|input| input.parameter)),
            mutable: mask(model.mutable.iter().map(|part| part.0)),
        }
    }
}

pub fn mask(positions: impl Iterator<Item = usize>) -> u64 {
    positions.fold(0, |mask, position| mask | 1u64.checked_shl(position as u32).unwrap_or(0))
}

/// A caller that cannot read the crate takes the structs that it has not been shown for passive data.
/// That of a twin has read the trait.
fn is_traced(param: &Param, purpose: Purpose) -> bool {
    purpose == Purpose::Twin || param.is_shown || param.has_shown_structs && !param.ty.is_mutable()
}

impl Generator<'_> {
    /// Adds the hidden function. If the body cannot be traced, a call of it is a compile error that
    /// says why.
    pub fn helper(&mut self, options: &Options, purpose: Purpose) -> Result<()> {
        let source = self.read(options)?;
        if matches!(self.namespace, Namespace::Companion) {
            self.signature
                .make_way_for(&[self.parts.sig.ident.unraw().to_string()].into_iter().collect());
        }
        self.ask_for_claimed_structs(&source, options);
        let has_floats =
            |param: &Param| source.items.find_float(&param.ty, &|_| is_traced(param, purpose));
        let Some(float) = source.function().params.iter().find_map(has_floats) else {
            return Ok(());
        };
        // A receiver's floats are usually constants, which may go to any passive code.
        let traced = self.trace(&source, |this| {
            this.trace_helper(&source, options, purpose, 0).or_else(|error| {
                if source.function().has_receiver {
                    this.trace_helper(&source, options, purpose, 1)
                } else {
                    Err(error)
                }
            })
        });
        let name = self.parts.sig.ident.unraw().to_string();
        match traced {
            Ok(model) => {
                let masks = Masks::of(&model);
                let compiled = self.compile(
                    ad::jet(model.clone(), &name),
                    &model,
                    self.settings(&model, false),
                );
                let tokens = self.statements(&compiled, source.function());
                let allocates = compiled.body.allocates;
                let opening = &self.opening;
                let body = quote!(#opening #tokens);
                let is_generic = model.graph.precision == Precision::Generic;
                self.with_alloc(allocates, |this| {
                    this.jet_function(&model.float, is_generic, Some(masks), body)
                });
                if let Some((program, id)) =
                    ad::jet_on_lanes(model.clone()).filter(|_| options.math != Math::Strict)
                {
                    let mut settings = self.settings(&model, false);
                    settings.emit.is_one_vector = true;
                    let body = self.compile(program, &model, settings);
                    if body.vectorised_loops.contains(&id) {
                        self.hidden_function(
                            &model.float,
                            is_generic,
                            true,
                            self.statements(&body, source.function()),
                        );
                    }
                }
                Ok(())
            }
            Err(error) => {
                let message = format!("`{name}` cannot be differentiated: {error}");
                let second = Ident::new(SECOND, Span::call_site());
                let generic = source.function().float_param.as_ref();
                let float = generic.map_or(
                    if float == crate::syntax::tree::FloatTy::F32 {
                        quote!(f32)
                    } else {
                        quote!(f64)
                    },
                    ToTokens::to_token_stream,
                );
                self.jet_function(
                    &float,
                    generic.is_some(),
                    None,
                    quote!(const { ::core::assert!(#second != #second, "{}", #message) };
                        ::core::unreachable!()),
                );
                Err(error)
            }
        }
    }

    /// The function by all its floats, from the parameter at `first` on.
    pub(super) fn trace_helper(
        &self,
        source: &Source,
        options: &Options,
        purpose: Purpose,
        first: usize,
    ) -> Result<Model> {
        let mut wrt: Vec<PlacePath> = Vec::new();
        let mut outputs: Vec<PlacePath> = Vec::new();
        for param in &source.function().params[first..] {
            if let (PatKind::Bind { local, .. }, Some(_)) = (
                &param.pattern.kind,
                source.items.find_float(&param.ty, &|_| is_traced(param, purpose)),
            ) && !matches!(*param.ty.referent().kind, TypeKind::Adt(_, Some(_)))
            {
                let place = PlacePath {
                    root: source.items.local(*local).ident.clone(),
                    fields: Vec::new(),
                };
                outputs.extend(
                    matches!(*param.ty.kind, TypeKind::Ref { mutable: true, .. })
                        .then(|| place.clone()),
                );
                let is_named = |named: &Vec<PlacePath>| {
                    named.iter().any(|input| input.root == place.root && input.fields.is_empty())
                };
                // A model's passive floats may meet any passive code.
                let is_input = options.wrt.as_ref().is_none_or(is_named)
                    || outputs.last().is_some_and(|last| last.root == place.root);
                wrt.extend(is_input.then_some(place));
            }
        }
        let options = Options {
            wrt: Some(wrt),
            outputs: Some(outputs),
            types: options.types.clone(),
            purpose,
            differentiates_steps: options.differentiates_steps,
            ..Options::plain()
        };
        let model = source.trace(&options, &self.signature.arguments)?;
        let model = ad::smooth_helper(pipeline::specialised(&model, Needs::SECOND_ORDER))?;
        // Where the floats end up in a type that the macro cannot see, rustc may well refuse what
        // was assumed.
        let output = &source.function().output;
        let is_plain = model.results == 0 || source.items.find_float(output, &|_| true).is_some();
        if purpose == Purpose::ImplicitHelper
            && (!is_plain || model.mutable.iter().any(|part| part.1))
        {
            return Err(Refusal::new(
                Span::call_site(),
                "it gives floats to a type that the macro cannot see; add a bare #[model] to it",
            ));
        }
        Ok(model)
    }

    /// Declares the hidden function around `body`, which sees the jet and the constant by their
    /// names in `ad`.
    pub fn jet_function(
        &mut self,
        float: &TokenStream,
        is_generic: bool,
        masks: Option<Masks>,
        body: TokenStream,
    ) {
        let function = &self.parts.sig.ident;
        let checks = masks.map_or(TokenStream::new(), |Masks { inputs, mutable }| {
            let unseen = format!(
                "a differentiated value is passed to a parameter of `{function}` that it does not \
                 differentiate by; give it a bare #[model], and name a hidden type with \
                 `types(..)`"
            );
            let unfollowed = format!(
                "`{function}` writes floats through a `&mut` that its caller does not follow, or \
                 the reverse; pass a local array or slice"
            );
            quote!(const { ::core::assert!(__Jet::ACTIVE & !#inputs == 0, #unseen);
                ::core::assert!(__Jet::MUTABLE == #mutable, #unfollowed) };)
        });
        self.hidden_function(float, is_generic, false, quote!(#checks #body));
    }

    /// The form `on_lanes` takes its floats from the jet, and gives its result to it.
    fn hidden_function(
        &mut self,
        float: &TokenStream,
        is_generic: bool,
        on_lanes: bool,
        body: TokenStream,
    ) {
        let function = &self.parts.sig.ident;
        let runtime = quote!(::rolldiff::__private);

        let mut signature = Signature::new(self.parts.sig, self.namespace);
        signature.make_way_for(self.signature.taken());
        let turbofish = signature.turbofish();
        let mut checks = TokenStream::new();
        let mut extra = vec![signature.take_jet(float, is_generic, on_lanes)];
        let is_companion = matches!(self.namespace, Namespace::Companion);
        if is_companion && (self.parts.has_impl_parameters() || self.parts.sig.unsafety.is_some()) {
            extra.push(quote!(_: impl ::core::marker::Sized));
        } else if is_companion {
            let types = self.parts.sig.inputs.iter().filter_map(|input| {
                if let syn::FnArg::Typed(typed) = input { Some(&typed.ty) } else { None }
            });
            signature.generics.params.push(syn::parse_quote!(__Returned));
            extra.push(quote!(__written: impl ::core::ops::FnOnce(#(#types),*) -> __Returned));
            checks.extend(quote!(#runtime::check_callee(&__written, &#function #turbofish);));
        }
        let name = jet_name((!is_companion).then_some(function), on_lanes);
        self.is_helper = true;
        self.add(
            if on_lanes {
                quote!(#[doc(hidden)] #[inline(always)])
            } else {
                quote!(#[doc(hidden)] #[inline])
            },
            Audience::Models,
            signature.declare(
                &name,
                &extra,
                &if on_lanes { quote!(()) } else { signature.output.clone() },
            ),
            quote!(#checks #body),
        );
    }
}
