//! `#[model]` on a trait, and on its impls: the hidden twins of its methods.

use super::attributes::{is_model, option_lists, without_models};
use super::forms::lints;
use super::function::keep;
use super::generator::{Context, Generator};
use super::helper::Masks;
use super::signature::{Namespace, Parts, Signature};
use crate::graph::Precision;
use crate::graph::glue::{JET, SECOND};
use crate::invocation::is_in_editor;
use crate::refusal::{Refusal, Result};
use crate::resolve::{Crate, ItemId};
use crate::syntax::any_ident;
use crate::syntax::name_of;
use crate::syntax::open_traits::{Twin, marker_name, twin_name};
use crate::syntax::options::{Options, PlacePath, Purpose};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{ImplItem, TraitItem};

/// The trait, with its marker and its twins.
pub fn open_trait(
    context: &Context,
    written: &syn::ItemTrait,
    errors: &mut Vec<Refusal>,
) -> TokenStream {
    let mut open = written.clone();
    open.attrs = without_models(&written.attrs).cloned().collect();
    // An editor cannot tell an impl that its trait is marked.
    let end = if is_in_editor() { quote!({}) } else { quote!(;) };
    let marker = marker_name(&name_of(&written.ident));
    let mut added =
        quote!(#[doc(hidden)] #[allow(non_snake_case, dead_code)] fn #marker(&self) #end);
    for item in &mut open.items {
        let TraitItem::Fn(method) = item else { continue };
        let lists = option_lists(&method.attrs).into_iter();
        let options: Vec<Options> = lists
            .filter_map(|list| keep(Options::read(list).map_err(Refusal::from), errors))
            .collect();
        if !options.iter().any(Options::asks_for_functions) {
            method.attrs.retain(|attribute| !is_model(attribute));
        }
        let Some(twin) = Twin::of(&method.sig, options.first()) else { continue };
        let empty = syn::Block { brace_token: Default::default(), stmts: Vec::new() };
        let parts = Parts {
            attrs: &method.attrs,
            vis: &syn::Visibility::Inherited,
            sig: &method.sig,
            block: method.default.as_ref().unwrap_or(&empty),
        };
        let mut signature = Signature::new(&method.sig, Namespace::Siblings);
        let mut body = if is_in_editor() { quote!({ ::core::unreachable!() }) } else { quote!(;) };
        if method.default.is_some() && !is_in_editor() {
            let plain = Options::plain();
            let mut generator = Generator::new(context, &parts, Namespace::Siblings, &plain);
            generator.has_room = false;
            body = generator.twin_body(&twin, errors).0;
            signature = generator.signature;
        }
        for float in
            float_parameters(&written.generics).chain(float_parameters(&method.sig.generics))
        {
            signature.require_float(&float.to_token_stream());
        }
        added.extend(declared(&parts, &signature, body));
    }
    open.items.push(TraitItem::Verbatim(added));
    open.into_token_stream()
}

/// The type parameters whose bounds say that they are floats. rustc refuses an impl that takes another for one.
fn float_parameters(generics: &syn::Generics) -> impl Iterator<Item = &Ident> {
    let is_of_floats = |bounds: TokenStream| {
        any_ident(bounds, &|word| {
            ["Float", "Real"].iter().any(|part| word.to_string().contains(part))
        })
    };
    let predicates = move || generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    generics.type_params().filter(move |param| {
  let is_its = |predicate: &&syn::WherePredicate| matches!(predicate, syn::WherePredicate::Type(bounded) if param.ident == bounded.bounded_ty.to_token_stream().to_string());
  is_of_floats(param.bounds.to_token_stream()) || predicates().filter(is_its).any(|predicate| is_of_floats(predicate.to_token_stream()))
 }).map(|param| &param.ident)
}

fn declared(parts: &Parts, signature: &Signature, body: TokenStream) -> TokenStream {
    let has_body = body.to_string() != ";";
    let jet = quote!(__any: &mut dyn ::rolldiff::__private::AnyJet);
    let declaration = signature.without_mut(!has_body).declare(
        &twin_name(&parts.sig.ident),
        &[jet],
        &signature.output,
    );
    let conditions = parts.conditions();
    let lints = lints();
    let inline = has_body.then(|| quote!(#[inline]));
    quote!(#conditions #[doc(hidden)] #inline #lints #declaration #body)
}

/// What an impl of the open trait `of_trait` gets within it, and what its twins need beside it.
pub fn twins(
    context: &Context,
    block: &syn::ItemImpl,
    (krate, of_trait): (&Crate, ItemId),
    has_room: bool,
    errors: &mut Vec<Refusal>,
) -> [TokenStream; 2] {
    let marker = marker_name(krate.item(of_trait).name());
    let mut within = quote!(fn #marker(&self) {});
    let mut beside = TokenStream::new();
    for item in &block.items {
        let method = match item {
            ImplItem::Fn(method) => method,
            ImplItem::Macro(call) => {
                errors.push(Refusal::new(call.mac.path.span(), "the methods that this macro writes would have no derivatives; write them out, or have the macro write the whole impl with its `#[model]`"));
                continue;
            }
            _ => continue,
        };
        let Some(twin) = krate
            .member(of_trait, &name_of(&method.sig.ident))
            .and_then(|member| Twin::of_member(krate, member))
        else {
            continue;
        };
        let parts = Parts::of_method(method);
        if !parts.exists(Namespace::Block(block)) {
            continue;
        }
        let options = Options {
            name: Some(twin_name(&method.sig.ident)),
            ..option_lists(&method.attrs)
                .pop()
                .and_then(|list| Options::read(list).ok())
                .unwrap_or_else(Options::plain)
        };
        let mut generator = Generator::new(context, &parts, Namespace::Block(block), &options);
        generator.has_room = has_room;
        generator.signature = Signature::new(&method.sig, Namespace::Siblings);
        let (body, float) = generator.twin_body(&twin, errors);
        let mut signature = generator.signature.clone();
        float.iter().for_each(|float| signature.require_float(float));
        within.extend(declared(&parts, &signature, body));
        beside.extend(generator.finish());
    }
    [within, beside]
}

impl Generator<'_> {
    /// With the type parameter that is its float, if one is.
    fn twin_body(
        &mut self,
        twin: &Twin,
        errors: &mut Vec<Refusal>,
    ) -> (TokenStream, Option<TokenStream>) {
        let name = name_of(&self.parts.sig.ident);
        let advised = |refusal: Refusal| Refusal {
            error: syn::Error::new(
                refusal.error.span(),
                format!(
                    "{refusal}\n  if no derivative passes through `{name}`, write `#[model(wrt())]` on it in the trait"
                ),
            ),
            ..refusal
        };
        keep(self.traced_twin(twin).map_err(advised), errors)
            .unwrap_or((quote!({ ::core::unreachable!() }), None))
    }

    fn traced_twin(&mut self, twin: &Twin) -> Result<(TokenStream, Option<TokenStream>)> {
        let sig = self.parts.sig;
        let name = name_of(&sig.ident);
        if self.parts.attrs.iter().any(super::attributes::is_rule) {
            return Err(Refusal::new(
                sig.ident.span(),
                "a method of a trait has no room for a rule; put it on a function that the method calls",
            ));
        }
        let source = self.read(self.options)?;
        let place = |&at: &usize| PlacePath {
            root: self.signature.arguments[at].clone(),
            fields: Vec::new(),
        };
        let options = Options {
            wrt: twin.wrt.as_ref().map(|wrt| wrt.iter().map(place).collect()),
            ..self.options.clone()
        };
        let first = usize::from(sig.receiver().is_some());
        let [jet, second] = [JET, SECOND].map(|name| Ident::new(name, Span::call_site()));
        let has_floats = |param: &crate::syntax::tree::Param| {
            source.items.find_float(&param.ty, &|_| true).is_some()
        };
        if !source.function().params[first..].iter().any(has_floats) {
            let message = format!(
                "a differentiated value reaches `{name}` in a type that shows no floats; name that type in `types(..)`"
            );
            return Ok((quote!({ ::core::panic!(#message) }), None));
        }
        let model =
            self.trace(&source, |this| this.trace_helper(&source, &options, Purpose::Twin, first))?;
        if first == 1 && model.mutable.iter().any(|part| part.0 == 0) {
            return Err(Refusal::new(
                sig.ident.span(),
                "this keeps a differentiated value in `self`, where a caller that does not know the type cannot follow it; return the value, or write it to a `&mut` parameter",
            ));
        }
        let Masks { inputs, mutable } = Masks::of(&model);
        let settings = self.settings(&model, false);
        let native: TokenStream = settings.emit.float.parse().unwrap_or_default();
        let compiled = self.compile(crate::ad::jet(model.clone(), &name), &model, settings);
        let statements = self.statements(&compiled, source.function());
        let [curved, flat] = [true, false].map(|is_second| quote!({
  const #second: bool = #is_second;
  let #jet = &mut ::rolldiff::__private::Erased::<#native, #is_second, #inputs, #mutable>::new(__any, #name);
  #statements
 }));
        let body = quote!({ use ::rolldiff::__private::Jet as _; if __any.is_second() #curved else #flat });
        Ok((body, (model.graph.precision == Precision::Generic).then_some(model.float)))
    }
}
