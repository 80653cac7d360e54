//! `#[derive(Flat)]`, which opens a struct's private fields to models, and shows it to those that
//! cannot read it.
//!
//! It declares a macro with the struct's name, so the two are imported together. A model that needs
//! the struct expands to a call of that macro, which puts the attribute back with the struct's
//! fields in front of its options.

use super::generator::{Generator, Source};
use crate::graph::mix;
use crate::syntax::options::{Claim, Options};
use crate::syntax::tree::Field;
use crate::syntax::tree::{Type, TypeKind};
use crate::syntax::{CONSTRUCTOR, accessor, any_ident};
use crate::trace::Model;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, ItemStruct};

pub fn flat(item: TokenStream) -> TokenStream {
    let mut shown = match syn::parse2::<ItemStruct>(item) {
        Ok(item) => item,
        _ => {
            let message = "`Flat` is for structs";
            return Error::new(proc_macro2::Span::call_site(), message).to_compile_error();
        }
    };
    // A reference to a packed field need not be aligned.
    let is_packed = shown.attrs.iter().any(|attribute| {
        attribute.path().is_ident("repr")
            && any_ident(attribute.to_token_stream(), &|word| word == "packed")
    });
    let accessors = if is_packed { TokenStream::new() } else { accessors(&shown) };
    for field in &mut shown.fields {
        if let Some(attribute) = std::mem::take(&mut field.attrs)
            .iter()
            .find(|attribute| attribute.path().is_ident("flat") || attribute.path().is_ident("cfg"))
        {
            if !attribute.parse_args::<Ident>().is_ok_and(|word| word == "skip") {
                return Error::new_spanned(
                    attribute,
                    "a field of a `Flat` struct takes only `#[flat(skip)]`",
                )
                .to_compile_error();
            }
            field.ty = syn::parse_quote!(skipped);
        }
    }
    if !shown.generics.params.is_empty() {
        return accessors;
    }
    let name = &shown.ident;
    let vis = &shown.vis;
    let fields = &shown.fields;
    let end = &shown.semi_token;
    // Exported macros share one name space, so the place in the source tells two structs of one
    // name apart.
    let hash = hash(&format!("{:?}{}", name.span(), fields.to_token_stream()));
    let own = format_ident!("__flat_{}_{hash:x}", name);
    let export = matches!(vis, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)] #[allow(unused_macros, non_local_definitions)] #export
        macro_rules! #own {
            ($name:ident ($($options:tt)*) $($item:tt)*) => {
                #[::rolldiff::model({ struct $name #fields #end } $($options)*)] $($item)*
            };
        }
        #[doc(hidden)] #[allow(unused_imports)] #vis use #own as #name;
        impl ::rolldiff::__private::Flat for #name {}
            #accessors
    }
}

/// What generated code uses in the place of private fields.
fn accessors(item: &ItemStruct) -> TokenStream {
    if item.fields.iter().all(|field| matches!(field.vis, syn::Visibility::Public(_))) {
        return TokenStream::new();
    }
    let members: Vec<syn::Member> = item.fields.members().collect();
    let named = |is_written: bool| {
        members.iter().map(move |member| accessor(&Field::from(member).name, is_written))
    };
    let [read, written] = [false, true].map(|is_written| named(is_written).collect::<Vec<Ident>>());
    let types: Vec<&syn::Type> = item.fields.iter().map(|field| &field.ty).collect();
    let constructor = format_ident!("{CONSTRUCTOR}");
    let name = &item.ident;
    let (generics, arguments, clause) = item.generics.split_for_impl();
    quote! {
               #[doc(hidden)]
               #[allow(dead_code, non_snake_case, private_interfaces, clippy::all, clippy::pedantic, clippy::nursery)]
               impl #generics #name #arguments #clause {
                   #(
                       #[inline(always)]
                       pub fn #read(&self) -> &#types { &self.#members }
                       #[inline(always)]
                       pub fn #written(&mut self) -> &mut #types { &mut self.#members }
                   )*
                   #[inline(always)]
                   pub fn #constructor(#(#read: #types),*) -> Self { Self { #(#members: #read),* } }
               }
    }
}

/// Has the struct `name` expand the attribute again. If it cannot, a bound says what is missing.
pub fn ask(name: &Ident, options: &TokenStream, item: &TokenStream) -> TokenStream {
    let check = format_ident!("__needs_{:x}", hash(&format!("{name}{:?}{item}", name.span())));
    quote! {
        #name! { #name (#options) #item }
        #[allow(dead_code)]
        fn #check() { ::rolldiff::__private::is_flat::<#name>() }
    }
}

fn hash(text: &str) -> u64 {
    text.bytes().fold(0, |hash, byte| mix(hash, byte.into()))
}

/// The name of the hidden type that `ty` is, or is a list of.
fn hidden_name(ty: &Type) -> Option<(Ident, bool)> {
    match &*ty.referent().kind {
        TypeKind::Hidden
            if ty
                .referent()
                .ty
                .head()
                .is_some_and(|head| !matches!(head, crate::types::Head::Foreign(_))) =>
        {
            None
        }
        TypeKind::Hidden => {
            syn::parse2::<Ident>(ty.referent().tokens.clone()).ok().map(|name| (name, false))
        }
        TypeKind::Adt(_, Some(payload)) => hidden_name(payload),
        TypeKind::Tuple(parts) => parts.iter().find_map(hidden_name).map(|(name, _)| (name, true)),
        _ => hidden_name(ty.referent().element()?).map(|(name, _)| (name, true)),
    }
}

/// Whether `tokens` have `name { .. }`, or `name.field` that is no call.
fn shows_fields(tokens: TokenStream, name: &Ident) -> bool {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let is_group = |at: usize, delimiter: Delimiter| match trees.get(at) {
        Some(TokenTree::Group(group)) => group.delimiter() == delimiter,
        _ => false,
    };
    let is_punct = |at: usize, wanted: char| {
        matches!(trees.get(at), Some(TokenTree::Punct(punct))
        if punct.as_char() == wanted)
    };
    trees.iter().enumerate().any(|(at, tree)| match tree {
        TokenTree::Group(group) => shows_fields(group.stream(), name),
        TokenTree::Ident(ident)
            if ident == name && name.to_string().starts_with(char::is_uppercase) =>
        {
            is_group(at + 1, Delimiter::Brace)
        }
        TokenTree::Ident(ident) if ident == name => {
            is_punct(at + 1, '.')
                && !is_punct(at + 2, '.')
                && !is_group(at + 3, Delimiter::Parenthesis)
                && !is_punct(at + 3, ':')
        }
        _ => false,
    })
}

impl Generator<'_> {
    /// `types(Name = Flat)` asks for a struct outright.
    pub fn ask_for_claimed_structs(&self, source: &Source, options: &Options) {
        let types = &source.items.types;
        let is_unread = |name: &Ident| {
            !matches!(
                types.krate.lookup(
                    types.home.get(),
                    &name.to_string(),
                    crate::resolve::Namespace::Type
                ),
                crate::resolve::Def::Item(_)
            )
        };
        let names = options.types.iter().filter_map(|claim| {
            if let Claim::Flat(name) = claim { Some(name.clone()) } else { None }
        });
        self.context.structs.needed.borrow_mut().extend(names.filter(is_unread));
    }

    /// Notes the hidden structs that are used as inputs or outputs. `model` is `None` if the trace
    /// has failed.
    pub fn ask_for_structs(&self, source: &Source, model: Option<&Model>) {
        self.ask_for_claimed_structs(source, self.options);
        let function = source.function();
        let body = || self.parts.block.to_token_stream();
        let mut needed = self.context.structs.needed.borrow_mut();
        for (position, (param, argument)) in
            function.params.iter().zip(&self.signature.arguments).enumerate()
        {
            let types = &source.items.types;
            let is_flat = |adt: &crate::syntax::tree::Adt| {
                types.own_adt(&adt.ty).is_some_and(|item| types.krate.item(item).derives("Flat"))
            };
            let within = source
                .items
                .fields_within(&param.ty)
                .into_iter()
                .filter(|field| model.is_none() && is_flat(&field.0));
            let is_named = self
                .options
                .wrt
                .iter()
                .flatten()
                .any(|place| place.fields.is_empty() && place.root == *argument);
            let unread = within
                .filter(|_| is_named)
                .filter_map(|(adt, field, ty)| source.items.unread_type(&adt, &field, &ty));
            needed.extend(unread.map(|name| Ident::new(&name, argument.span())));
            let Some((name, is_inside)) = hidden_name(&param.ty) else { continue };
            let is_input = self
                .options
                .wrt
                .iter()
                .flatten()
                .any(|place| place.fields.is_empty() && place.root == *argument);
            let is_struct = match model {
                Some(model) => {
                    model.mutable.contains(&(position, true))
                        && argument != "self"
                        && self.options.outputs.is_none()
                }
                None => {
                    is_input
                        && (is_inside
                            || shows_fields(body(), argument)
                            || shows_fields(body(), &name))
                }
            };
            needed.extend(is_struct.then_some(name));
        }
        // A result that passive code makes may hide floats too, but only a literal shows that it is
        // a struct.
        needed.extend(
            hidden_name(&function.output)
                .map(|found| found.0)
                .filter(|name| model.is_none() && shows_fields(body(), name)),
        );
    }
}
