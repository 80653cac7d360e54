//! In debug builds, a derivative of a model without effects also runs the function as written, and
//! compares outputs.
//!
//! The derivative runs first, so that its panics are its own. The `&mut` parameters are then set
//! back for the function as written, and in the end hold what the derivative left in them.

use super::generator::{Audience, Generator, Source, has_large_array};
use super::owned::copy;
use super::signature::{Namespace, Signature};
use super::thresholds::{MAX_CHECKED_NODES, MAX_TYPE_PARTS};
use crate::ad;
use crate::graph::Stmt;
use crate::graph::glue::SELF_CHECK;
use crate::pipeline::Settings;
use crate::syntax::Items;
use crate::syntax::tree::{FloatTy, OPTION, RESULT, Type, TypeKind};
use crate::trace::Model;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;

/// The code that lists a model's outputs, and lends its arguments for one more run.
pub struct SelfCheck<'a> {
    items: &'a Items,
    float: FloatTy,
    /// The `&mut` parameters.
    mutable: Vec<(&'a Ident, &'a Type)>,
    /// Each argument, in a form that leaves it to be used again.
    copies: Vec<TokenStream>,
    output: &'a Type,
}

impl<'a> SelfCheck<'a> {
    /// `None` for a model that cannot run twice, or whose outputs may have two precisions.
    pub fn new(source: &'a Source, model: &Model, arguments: &'a [Ident]) -> Option<Self> {
        let function = source.function();
        let items = &*source.items;
        let float = items.find_float(&model.inputs.first()?.ty, &|_| true)?;
        let is_receiver_changed = function.has_receiver && function.params[0].ty.is_mutable();
        let is_small = model.graph.node_count() <= MAX_CHECKED_NODES;
        (!model.has_effects
            && model.two_floats.is_none()
            && !is_receiver_changed
            && !has_large_array(model)
            && is_small)
            .then_some(())?;
        let mut mutable = Vec::new();
        let mut copies = Vec::new();
        for (name, param) in arguments.iter().zip(&function.params) {
            copies.push(match &*param.ty.kind {
                TypeKind::Ref { mutable: false, .. } => quote!(#name),
                TypeKind::Ref { target, .. } if is_made_of(items, target, Some(float)) => {
                    mutable.push((name, &param.ty));
                    quote!(&mut *#name)
                }
                _ if is_made_of(items, &param.ty, None) && !param.ty.is_mutable() => {
                    copy(items, &param.ty, &quote!(#name))
                }
                _ => return None,
            });
        }
        let payload = if let TypeKind::Adt(OPTION | RESULT, payload) = &*function.output.kind {
            payload.as_ref()?
        } else {
            &function.output
        };
        is_made_of(items, payload, None).then_some(Self {
            items,
            float,
            mutable,
            copies,
            output: &function.output,
        })
    }

    /// The body of the derivative whose code is in the function `unchecked`, which also takes
    /// `extra`.
    pub fn around(
        &self,
        generator: &Generator,
        float: &TokenStream,
        unchecked: &Ident,
        extra: &[TokenStream],
    ) -> TokenStream {
        let signature = &generator.signature;
        let check = check_name();
        let entry = self.list_parameters(quote!(Entry));
        let found = self.list_outputs(quote!(Found));
        let first = signature.call_with(unchecked, &[&self.copies[..], extra].concat());
        let verify = signature.call(&generator.function_name("__verify"), &[quote!(#check)]);
        let plain = signature.call(unchecked, extra);
        quote! {
            ::rolldiff::__private::with_std! {
                if let ::core::option::Option::Some(#check) =
                    &mut ::rolldiff::__private::SelfCheck::<#float>::start() {
                    #entry
                    let __returned = #first;
                    #found
                    #verify;
                    return __returned;
                }
            }
            #plain
        }
    }

    fn for_each_parameter(
        &self,
        writes: bool,
        visit: &dyn Fn(&TokenStream) -> TokenStream,
    ) -> TokenStream {
        self.mutable
            .iter()
            .map(|(name, ty)| {
                self.items.for_each_float(ty, self.float, &quote!(#name), writes, visit)
            })
            .collect()
    }

    fn list_parameters(&self, list: TokenStream) -> TokenStream {
        self.for_each_parameter(false, &|leaf| push(&list, leaf))
    }

    /// The parameters, and then the floats of `__returned`.
    fn list_outputs(&self, list: TokenStream) -> TokenStream {
        let parameters = self.list_parameters(list.clone());
        let check = check_name();
        let floats = |ty: &Type, place: TokenStream| {
            self.items.for_each_float(ty, self.float, &place, false, &|leaf| push(&list, leaf))
        };
        let TypeKind::Adt(id @ (OPTION | RESULT), Some(payload)) = &*self.output.kind else {
            return [parameters, floats(self.output, quote!(__returned))].into_iter().collect();
        };
        let success = if *id == OPTION {
            quote!(::core::option::Option::Some)
        } else {
            quote!(::core::result::Result::Ok)
        };
        let payload = floats(payload, quote!((*__payload)));
        quote!(#parameters if let #success(__payload) = &__returned { #payload } else {
            #check.fail(::rolldiff::__private::Listed::#list); })
    }

    fn restore(&self, list: TokenStream) -> TokenStream {
        let check = check_name();
        let floats = self.for_each_parameter(
            true,
            &|leaf| quote!(#leaf = #check.next(::rolldiff::__private::Listed::#list);),
        );
        quote!(#check.rewind(); #floats)
    }
}

impl Generator<'_> {
    /// Adds what the derivatives call. They may have `reordered` sums, and the function's body may
    /// be `replaced`.
    pub fn verification(
        &mut self,
        check: &SelfCheck,
        source: &Source,
        model: &Model,
        reordered: bool,
        replaced: bool,
    ) {
        let variable = check_name();
        let float = &model.float;
        let signature = self.signature.clone();
        let parameter = [quote!(#variable: &mut ::rolldiff::__private::SelfCheck<#float>)];
        let run = |call: TokenStream, list: TokenStream| {
            let restore = check.restore(quote!(Entry));
            let outputs = check.list_outputs(list);
            quote!(#restore let __returned = #call; #outputs)
        };
        let mut functions: Vec<(TokenStream, TokenStream)> = Vec::new();
        let written = self
            .written_call(&signature, &check.copies)
            .filter(|_| !replaced)
            .unwrap_or_else(|| {
                let name = self.function_name("__written");
                let opening = &self.opening;
                let block = self.parts.block;
                functions.push((
                    signature.declare_as_written(&name, self.parts.sig),
                    quote!(#opening #block),
                ));
                signature.call_with(&name, &check.copies)
            });
        let radii = needs_radii(model, reordered).then(|| {
            let settings = Settings { has_lanes: false, ..self.settings(model, true) };
            let name = self.function_name("__radii");
            let body = self.compile(ad::radii(model.clone()), model, settings);
            let opening = &self.opening;
            let body = self.statements(&body, source.function());
            functions.push((
                signature.declare(&name, &parameter, &signature.output),
                quote!(#opening #body),
            ));
            run(
                signature.call_with(&name, &[&check.copies[..], &[quote!(#variable)]].concat()),
                quote!(Radii),
            )
        });
        let expected = run(written, quote!(Expected));
        let found = check.restore(quote!(Found));
        let name = self.parts.sig.ident.unraw().to_string();
        let body =
            quote!(#expected if !#variable.agrees() { #radii #variable.judge(#name); } #found);
        functions.push((
            signature.declare(&self.function_name("__verify"), &parameter, &quote!(())),
            body,
        ));
        self.within(Some(quote!(with_std)), |this| {
            functions.into_iter().for_each(|(declaration, body)| {
                this.add(TokenStream::new(), Audience::Itself, declaration, body)
            })
        });
    }

    /// A call of the annotated function, unless a parameter or an inherent method could hide its
    /// name.
    fn written_call(
        &self,
        signature: &Signature,
        arguments: &[TokenStream],
    ) -> Option<TokenStream> {
        let name = &self.parts.sig.ident;
        let turbofish = signature.turbofish();
        let unsafety = self.parts.sig.unsafety;
        match self.namespace {
            Namespace::Companion if signature.arguments.contains(name) => None,
            Namespace::Companion => Some(quote!(#unsafety { #name #turbofish(#(#arguments),*) })),
            Namespace::Block(block) if block.trait_.is_some() => None,
            Namespace::Block(_) | Namespace::Siblings => Some(signature.call_with(name, arguments)),
        }
    }
}

fn needs_radii(model: &Model, reordered: bool) -> bool {
    let has_loops =
        model.body.iter().any(|stmt| stmt.contains(|inner| matches!(inner, Stmt::Loop(_))));
    reordered || has_loops || ad::has_open_precision(model)
}

fn check_name() -> Ident {
    Ident::new(SELF_CHECK, Span::call_site())
}

fn push(list: &TokenStream, leaf: &TokenStream) -> TokenStream {
    let check = check_name();
    quote!(#check.push(::rolldiff::__private::Listed::#list, #leaf);)
}

/// Whether `ty` visibly holds nothing but numbers, or nothing but floats of the type `only`.
fn is_made_of(items: &Items, ty: &Type, only: Option<FloatTy>) -> bool {
    let mut pending = vec![ty.clone()];
    for _ in 0..MAX_TYPE_PARTS {
        let Some(ty) = pending.pop() else { return true };
        match (&*ty.kind, ty.element(), items.fields(&ty)) {
            (&TypeKind::Float(float), ..) if only.is_none_or(|only| only == float) => {}
            (TypeKind::Int(_) | TypeKind::Bool, ..) if only.is_none() => {}
            (TypeKind::Algebra(algebra), ..)
                if algebra.float.is_some() && (only.is_none() || algebra.family.is_grid()) => {}
            (_, Some(element), _) => pending.push(element.clone()),
            (_, _, Some(fields)) => {
                pending.append(&mut fields.into_iter().map(|field| field.1).collect())
            }
            _ => return false,
        }
    }
    false
}
