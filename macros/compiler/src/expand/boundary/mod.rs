//! What lies between the user's tokens and the stages: the input is made safe to parse, and the
//! output fit to stand among the user's names. Each step is skipped for an item that does not need
//! it.

mod groups;
mod names;
mod runtime;
pub mod unparsed;

use crate::source::depth;
pub use depth::without_deep_bodies;
use names::Lookalikes;
use proc_macro2::TokenStream;
pub use runtime::is_runtime;
use syn::Result;

/// Runs `expand` on an attribute's options and its item, unless they nest too deeply.
pub fn across(
    options: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(TokenStream, TokenStream) -> TokenStream,
) -> Result<TokenStream> {
    let mut given = [options, item];
    for tokens in &mut given {
        if depth::survey(tokens)?.has_fragments {
            *tokens = groups::with_parentheses(tokens.clone());
        }
    }
    let lookalikes = Lookalikes::among(&given);
    let [options, item] = given.map(|tokens| lookalikes.hide(tokens));
    Ok(runtime::renamed(runtime::with_extern_roots(lookalikes.restore(expand(options, item)))))
}
