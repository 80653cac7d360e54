//! From text to tokens, with the user's own tokens put back so that they keep their spans.

extern crate proc_macro;

use proc_macro2::{Group, TokenStream, TokenTree};

const PLACEHOLDER: &str = "__tokens";

pub fn placeholder(number: usize) -> String {
    format!("{PLACEHOLDER}{number}")
}

/// Inside a macro, `proc_macro2` would first check the text with its own lexer, which runs
/// unoptimised.
pub fn lex(text: &str) -> TokenStream {
    let tokens = match proc_macro::is_available() {
        true => text.parse::<proc_macro::TokenStream>().ok().map(TokenStream::from),
        false => text.parse().ok(),
    };
    tokens.expect("generated code has balanced brackets")
}

pub fn splice(tokens: TokenStream, user_tokens: &[TokenStream]) -> TokenStream {
    if user_tokens.is_empty() {
        return tokens;
    }
    let mut spliced: Vec<TokenTree> = Vec::new();
    for tree in tokens {
        match &tree {
            TokenTree::Group(group) => {
                spliced.push(
                    Group::new(group.delimiter(), splice(group.stream(), user_tokens)).into(),
                );
            }
            TokenTree::Ident(name) => match placeholder_number(&name.to_string()) {
                Some(number) => spliced.extend(user_tokens[number].clone()),
                None => spliced.push(tree),
            },
            _ => spliced.push(tree),
        }
    }
    spliced.into_iter().collect()
}

fn placeholder_number(name: &str) -> Option<usize> {
    name.strip_prefix(PLACEHOLDER)?.parse().ok()
}
