//! The generated methods of a trait impl, which go into an inherent impl block, or else into a trait of their own.

use super::attributes::option_lists;

use crate::invocation;
use crate::resolve::{Crate, Def, ItemId, Wanted};
use crate::syntax;
use crate::syntax::any_ident;
use crate::syntax::name_of;
use crate::syntax::open_traits::is_open;
use crate::syntax::options::Options;
use crate::types::{Head, Instance, Types};
use proc_macro2::Delimiter;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::format_ident;
use quote::{ToTokens, quote};
use std::rc::Rc;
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

/// What the names in the head of a trait impl mean.
#[derive(Default)]
pub struct Header {
    pub open_trait: Option<(Rc<Crate>, ItemId)>,
    pub is_for_foreign_type: bool,
    /// The models of earlier impls of the trait for the same type, whose derivatives have the usual names.
    pub taken: Vec<String>,
}

impl Header {
    pub fn is_taken(&self, method: &syn::ImplItemFn) -> bool {
        let has_usual_names = |list: TokenStream| {
            Options::read(list)
                .is_ok_and(|options| options.asks_for_functions() && options.name.is_none())
        };
        !self.is_for_foreign_type
            && self.taken.contains(&name_of(&method.sig.ident))
            && option_lists(&method.attrs).into_iter().any(has_usual_names)
    }

    pub fn read(items: &[&syn::Item], block: &ItemImpl) -> Self {
        let Some(last) = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()) else {
            return Self::default();
        };
        let (krate, settings) = invocation::current_crate();
        let wanted = Wanted {
            name: name_of(&last.ident),
            fingerprint: None,
            owner: Some(syntax::head_fingerprint(block)),
            position: invocation::position(last.ident.span()),
        };
        let Some((krate, found)) = syntax::find(wanted, krate.as_ref(), items, &settings) else {
            return Self::default();
        };
        let types = Types::new(krate.clone(), krate.item(found).scope, last.ident.span());
        let subject =
            types.env(&Instance::new(found, Vec::new())).param("Self").cloned().unwrap_or_default();
        let is_for_foreign_type = match (subject.head(), types.own_adt(&subject)) {
            (_, Some(adt)) => krate.is_in_dependency(krate.item(adt).scope),
            (Some(Head::Foreign(foreign)), _) => foreign.home.is_none(),
            (head, _) => head.is_some_and(|head| !matches!(head, Head::Dyn(_))),
        };
        let is_rival = |other: &ItemId| {
            *other < found
                && types.env(&Instance::new(*other, Vec::new())).param("Self") == Some(&subject)
        };
        let rivals = types.trait_of(found).map_or(Vec::new(), |of_trait| types.impls(&of_trait));
        let members = rivals
            .into_iter()
            .filter(is_rival)
            .flat_map(|other| krate.item(other).members.borrow().clone())
            .map(|member| krate.item(member));
        let taken = members
            .filter(|member| member.option_lists().next().is_some() && !member.has_option("name"))
            .map(|member| member.name().to_owned())
            .collect();
        let open_trait = match types.trait_of(found) {
            Some(Def::Item(item)) if is_open(&krate, item) => Some((krate, item)),
            _ => None,
        };
        Self { open_trait, is_for_foreign_type, taken }
    }
}

/// The generated `methods` as the items of a trait and of its impl, which have no `pub` and no `const`.
fn as_trait_items(methods: TokenStream, has_bodies: bool) -> TokenStream {
    let trees: Vec<TokenTree> = methods.into_iter().collect();
    let mut items = TokenStream::new();
    let mut is_in_function = false;
    for (at, tree) in trees.iter().enumerate() {
        let follows = |word: &str| at > 0 && trees[at - 1].to_string() == word;
        items.extend(match tree {
            TokenTree::Ident(word) if !is_in_function && (word == "pub" || word == "const") => {
                continue;
            }
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Brace && follows("!") && !is_in_function =>
            {
                let inner = as_trait_items(group.stream(), has_bodies);
                quote!({ #inner })
            }
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Brace
                    && trees
                        .get(at + 1)
                        .is_none_or(|next| !matches!(next.to_string().as_str(), "," | ">")) =>
            {
                is_in_function = false;
                if has_bodies { quote!(#group) } else { quote!(;) }
            }
            TokenTree::Group(group)
                if !has_bodies
                    && group
                        .stream()
                        .into_iter()
                        .next()
                        .is_some_and(|first| first.to_string() == "mut") =>
            {
                let rest: TokenStream = group.stream().into_iter().skip(1).collect();
                quote!((#rest))
            }
            _ => {
                is_in_function |= matches!(tree, TokenTree::Ident(word) if word == "fn");
                tree.to_token_stream()
            }
        });
    }
    items
}

/// A type of another crate can have them only through a trait.
fn extension(block: &ItemImpl, of_trait: &syn::Path, methods: TokenStream) -> TokenStream {
    let (own, others) = split_generics(block);
    let owner = &block.self_ty;
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let written = quote!(#of_trait For #owner).to_string();
    let is_parameter = |word: &&str| block.generics.params.iter().any(|param| name(param) == word);
    let words = written
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && !is_parameter(word));
    let name = format_ident!("{}Derivatives", words.map(capitalised).collect::<String>());
    let doc = format!(
        "The derivatives of the methods of `{}` for `{}`.",
        of_trait.to_token_stream(),
        owner.to_token_stream()
    );
    let supertrait = others.params.is_empty().then(|| quote!(+ #of_trait));
    let (generics, arguments, clause) = own.split_for_impl();
    let [declared, defined] =
        [false, true].map(|has_bodies| as_trait_items(methods.clone(), has_bodies));
    let conditions: TokenStream = block
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .map(ToTokens::to_token_stream)
        .collect();
    quote! {
     #conditions #[doc = #doc] #[allow(unused, missing_docs, private_bounds)] pub trait #name #generics: ::core::marker::Sized #supertrait #clause { #declared }
     #conditions #[allow(unused_attributes, useless_deprecated)] impl #generics #name #arguments for #owner #clause { #defined }
    }
}

pub fn beside_trait_impl(
    block: &ItemImpl,
    methods: TokenStream,
    is_for_foreign_type: bool,
) -> TokenStream {
    let Some((_, of_trait, _)) = block.trait_.as_ref().filter(|_| !methods.is_empty()) else {
        return methods;
    };
    let associated = block.items.iter().filter_map(|item| {
        if let ImplItem::Type(alias) = item { Some(&alias.ident) } else { None }
    });
    let methods =
        qualified(methods, &associated.collect::<Vec<&Ident>>(), &quote!(<Self as #of_trait>));
    if is_for_foreign_type {
        return extension(block, of_trait, methods);
    }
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
