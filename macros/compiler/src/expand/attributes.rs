//! Finds `#[model]` among the attributes of an item.

use super::boundary;
use proc_macro2::TokenStream;
use syn::Attribute;

pub fn is_model(attribute: &Attribute) -> bool {
    let names: Vec<String> =
        attribute.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
    names == ["model"]
        || matches!(&names[..], [owner, name] if name == "model" && boundary::is_runtime(owner))
}

/// The options of each `#[model]` among `attributes`.
pub fn option_lists(attributes: &[Attribute]) -> Vec<TokenStream> {
    let list = |attribute: &Attribute| {
        if let syn::Meta::List(list) = &attribute.meta {
            list.tokens.clone()
        } else {
            TokenStream::new()
        }
    };
    attributes.iter().filter(|attribute| is_model(attribute)).map(list).collect()
}

pub fn without_models(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| {
        !is_model(attribute) && matches!(attribute.style, syn::AttrStyle::Outer)
    })
}

pub fn is_rule(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "rule")
}
