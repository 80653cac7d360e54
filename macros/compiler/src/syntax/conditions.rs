//! `#[cfg]` in a body. An attribute macro gets its item before rustc has taken out what does not hold.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Whether any attribute within `tokens` is a condition.
pub fn has_condition(tokens: TokenStream) -> bool {
    let mut follows_pound = false;
    tokens.into_iter().any(|tree| {
        let is_pound = matches!(&tree, TokenTree::Punct(punct) if punct.as_char() == '#');
        let is_attribute = std::mem::replace(&mut follows_pound, is_pound);
        match tree {
            TokenTree::Group(group) if is_attribute && group.delimiter() == Delimiter::Bracket => {
                super::tokens::any_ident(group.stream(), &|name| name == "cfg")
            }
            TokenTree::Group(group) => has_condition(group.stream()),
            _ => false,
        }
    })
}

pub const CONDITIONAL: &str =
    "a model cannot tell whether `#[cfg]` holds here; write `if cfg!(..) { .. }` instead";
