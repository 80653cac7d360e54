//! The generated methods of a trait impl, which go into an inherent impl block.

use crate::syntax::any_ident;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Generics, ImplItem, ItemImpl};

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    any_ident(tokens, &|ident| ident == name)
}

fn name(param: &GenericParam) -> &Ident {
    match param {
        GenericParam::Lifetime(param) => &param.lifetime.ident,
        GenericParam::Type(param) => &param.ident,
        GenericParam::Const(param) => &param.ident,
    }
}

/// The generics of `block` that its own type uses, and those that only its trait does, which each
/// method must declare.
pub fn split_generics(block: &ItemImpl) -> (Generics, Generics) {
    let is_own = |param: &GenericParam| {
        block.trait_.is_none() || mentions(block.self_ty.to_token_stream(), name(param))
    };
    let mut own = Generics::default();
    let mut others = Generics::default();
    for param in &block.generics.params {
        if is_own(param) { &mut own } else { &mut others }.params.push(param.clone());
    }
    for predicate in block.generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        let is_other =
            others.params.iter().any(|param| mentions(predicate.to_token_stream(), name(param)));
        if is_other { &mut others } else { &mut own }
            .make_where_clause()
            .predicates
            .push(predicate.clone());
    }
    (own, others)
}

pub fn beside_trait_impl(block: &ItemImpl, methods: TokenStream) -> TokenStream {
    let Some((_, of_trait, _)) = block.trait_.as_ref().filter(|_| !methods.is_empty()) else {
        return methods;
    };
    let associated = block.items.iter().filter_map(|item| {
        if let ImplItem::Type(alias) = item { Some(&alias.ident) } else { None }
    });
    let methods =
        qualified(methods, &associated.collect::<Vec<&Ident>>(), &quote!(<Self as #of_trait>));
    let own = split_generics(block).0;
    let owner = &block.self_ty;
    let (generics, _, clause) = own.split_for_impl();
    let conditions = block.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)* impl #generics #owner #clause { #methods })
}

/// Outside the trait's impl, `Self::Name` must say which trait's type it means.
fn qualified(tokens: TokenStream, names: &[&Ident], prefix: &TokenStream) -> TokenStream {
    if names.is_empty() {
        return tokens;
    }
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let rewritten =
        |(at, tree): (usize, &TokenTree)| match (tree, trees.get(at + 1), trees.get(at + 3)) {
            (
                TokenTree::Ident(ident),
                Some(TokenTree::Punct(colon)),
                Some(TokenTree::Ident(name)),
            ) if ident == "Self" && colon.as_char() == ':' && names.contains(&name) => {
                prefix.clone()
            }
            (TokenTree::Group(group), ..) => {
                let mut inner =
                    Group::new(group.delimiter(), qualified(group.stream(), names, prefix));
                inner.set_span(group.span());
                inner.into_token_stream()
            }
            _ => tree.to_token_stream(),
        };
    trees.iter().enumerate().map(rewritten).collect()
}

/// Whether a trait impl is the only one of its trait, and for what looks like a type of this crate.
pub fn can_have_siblings(block: &ItemImpl) -> bool {
    let syn::Type::Path(owner) = &*block.self_ty else { return false };
    let first = owner.path.segments[0].ident.to_string();
    let is_param = block.generics.params.iter().any(|param| *name(param) == first);
    let is_foreign = !first.starts_with(char::is_uppercase)
        || ["Vec", "Box", "Option", "String"].contains(&first.as_str());
    !is_param
        && !is_foreign
        && block
            .trait_
            .iter()
            .all(|(_, path, _)| path.segments.iter().all(|segment| segment.arguments.is_none()))
}
