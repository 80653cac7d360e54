//! Bodies that do not parse, as while they are being typed. Each is set aside in a macro call, so
//! that the rest of the item expands, and is put back for rustc to report.

use crate::source::trees::{body, is_word, regrouped, rewrite};
use crate::syntax::UNPARSED_MACRO;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};

pub fn set_aside(item: TokenStream) -> TokenStream {
    rewrite(item, &mut |trees, at| {
        let body = body(trees, at)?;
        let name = Ident::new(UNPARSED_MACRO, body.span());
        let parses = syn::parse2::<syn::Block>(body.to_token_stream()).is_ok();
        Some(
            if parses { trees[at].clone() } else { regrouped(&body, quote!(#name!(#body))) }.into(),
        )
    })
}

pub fn put_back(tokens: TokenStream) -> TokenStream {
    rewrite(tokens, &mut |trees, at| {
        let TokenTree::Group(group) = &trees[at] else { return None };
        let mut inside = group.stream().into_iter();
        match is_word(inside.next().as_ref(), UNPARSED_MACRO).then(|| inside.nth(1))?? {
            TokenTree::Group(arguments) => Some(arguments.stream()),
            _ => None,
        }
    })
}
