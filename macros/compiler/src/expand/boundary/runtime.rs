//! The name by which the user's crate knows `rolldiff`. Only the command line tells a macro that.

use crate::invocation::{current_crate, other_name};
use crate::source::trees::{before, follows_colons, rewrite};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

const OWN: &str = "rolldiff";

pub fn is_runtime(name: &str) -> bool {
    name == OWN || other_name(OWN).is_some_and(|other| other == name)
}

/// `tokens` with each `::rolldiff` under the name that it has here.
pub fn renamed(tokens: TokenStream) -> TokenStream {
    let Some(other) = other_name(OWN).and_then(|name| syn::parse_str::<Ident>(&name).ok()) else {
        return tokens;
    };
    rewrite(tokens, &mut |trees, at| match &trees[at] {
        TokenTree::Ident(name)
            if name == OWN && follows_colons(trees, at) && !is_segment(before(trees, at, 3)) =>
        {
            Some(Ident::new(&other.to_string(), name.span()).into_token_stream())
        }
        _ => None,
    })
}

fn is_segment(tree: Option<&TokenTree>) -> bool {
    let Some(TokenTree::Ident(word)) = tree else { return false };
    word == "crate"
        || word == "self"
        || word == "super"
        || syn::parse_str::<Ident>(&word.to_string()).is_ok()
}

/// In the edition of 2015, `::core` with a span of the user's would start at the crate's root.
pub fn with_extern_roots(tokens: TokenStream) -> TokenStream {
    if !current_crate().1.is_edition_2015 {
        return tokens;
    }
    let is_root = |trees: &[TokenTree], at: usize| {
        matches!(trees.get(at), Some(TokenTree::Ident(name)) if name == "core" || name == OWN)
            && follows_colons(trees, at)
            && !is_segment(before(trees, at, 3))
    };
    rewrite(tokens, &mut |trees, at| {
        (at..at + 3).any(|name| is_root(trees, name)).then(|| {
            let mut tree = trees[at].clone();
            tree.set_span(tree.span().resolved_at(Span::call_site()));
            tree.into()
        })
    })
}
