//! Finds `#[cfg]`. An attribute macro gets its item before rustc has taken out what does not hold.

use super::tokens::any_ident;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

pub fn is_conditional(attrs: &[syn::Attribute]) -> bool {
    attrs.iter().any(|attr| is_condition(attr.meta.to_token_stream()))
}

/// Whether any attribute within `tokens` is a condition.
pub fn has_condition(tokens: TokenStream) -> bool {
    let mut follows_pound = false;
    tokens.into_iter().any(|tree| {
        let is_pound = matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '#');
        let is_attribute = std::mem::replace(&mut follows_pound, is_pound);
        match tree {
            TokenTree::Group(group) if is_attribute && group.delimiter() == Delimiter::Bracket => {
                is_condition(group.stream())
            }
            TokenTree::Group(group) => has_condition(group.stream()),
            _ => false,
        }
    })
}

/// A `cfg_attr` may hold a `cfg` too.
fn is_condition(meta: TokenStream) -> bool {
    let is_cfg = |first: TokenTree| {
        matches!(first, TokenTree::Ident(name)
        if name == "cfg" || name == "cfg_attr")
    };
    meta.clone().into_iter().next().is_some_and(is_cfg) && any_ident(meta, &|name| name == "cfg")
}

pub const CONDITIONAL: &str =
    "a model cannot tell whether `#[cfg]` holds; write `if cfg!(..) { .. }` instead";
