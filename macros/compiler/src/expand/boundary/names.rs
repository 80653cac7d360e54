//! Names of the user's that start with `__`, as generated names do.
//!
//! They pass through the stages with a mark, so whatever comes out under such a name is ours, and
//! makes way.

use crate::source::RENAMED as MARK;
use crate::source::trees::{before, follows_colons, is_punct, is_word, rewrite};
use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;

/// Hidden options and fields of the runtime, which no variable of ours is named after.
const RESERVED: [&str; 8] = [
    "__batches",
    "__keep_calls",
    "__keep_loops",
    "__small_tapes",
    "__try_c",
    "__unchecked",
    "__more",
    "__text",
];

pub struct Lookalikes(BTreeSet<String>);

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Lookalikes {
    pub fn among(given: &[TokenStream]) -> Self {
        let mut names: BTreeSet<String> = BTreeSet::new();
        for tokens in given.iter().filter(|tokens| tokens.to_string().contains("__")) {
            rewrite(tokens.clone(), &mut |trees, at| {
                names.extend(
                    name(&trees[at])
                        .filter(|name| name.starts_with("__") && !RESERVED.contains(&&**name)),
                );
                None
            });
        }
        Self(names)
    }

    pub fn hide(&self, tokens: TokenStream) -> TokenStream {
        if self.0.is_empty() {
            return tokens;
        }
        rewrite(tokens, &mut |trees, at| match &trees[at] {
            TokenTree::Literal(literal) => edited(literal, |text| self.with_suffix(text, MARK)),
            tree => name(tree)
                .filter(|name| self.0.contains(name))
                .map(|name| renamed(tree, &(name + MARK))),
        })
    }

    pub fn restore(&self, tokens: TokenStream) -> TokenStream {
        if self.0.is_empty() {
            return tokens;
        }
        // Longer than any name of the user's ends in.
        let longest = self
            .0
            .iter()
            .map(|name| name.len() - name.trim_end_matches('_').len())
            .max()
            .unwrap_or(0);
        let suffix = "_".repeat(longest + 1);
        rewrite(tokens, &mut |trees, at| match (&trees[at], name(&trees[at])) {
            (TokenTree::Literal(literal), _) => {
                edited(literal, |text| self.with_suffix(text, &suffix).replace(MARK, ""))
            }
            (tree, Some(name)) if name.contains(MARK) => {
                Some(renamed(tree, &name.replace(MARK, "")))
            }
            (tree, Some(name)) if self.0.contains(&name) && !is_member(trees, at, &name) => {
                Some(renamed(tree, &(name + &suffix)))
            }
            _ => None,
        })
    }

    /// For a format string, which may name a variable.
    fn with_suffix(&self, text: &str, suffix: &str) -> String {
        let extended = |piece: &str| match piece.trim_end_matches(|letter| !is_name_part(letter)) {
            word if self.0.contains(word) => format!("{word}{suffix}{}", &piece[word.len()..]),
            _ => piece.to_owned(),
        };
        text.split_inclusive(|letter| !is_name_part(letter)).map(extended).collect()
    }
}

/// Whether the name belongs to a type or a module, where other expansions look for it. Inner
/// functions have numbers.
fn is_member(trees: &[TokenTree], at: usize, name: &str) -> bool {
    let is_field = is_punct(before(trees, at, 1), '.') && !is_punct(before(trees, at, 2), '.');
    let is_method = is_word(before(trees, at, 1), "fn") && !name.ends_with(char::is_numeric);
    is_field || is_method || follows_colons(trees, at)
}

fn name(tree: &TokenTree) -> Option<String> {
    let TokenTree::Ident(ident) = tree else { return None };
    Some(ident.to_string().trim_start_matches("r#").to_owned())
}

fn renamed(tree: &TokenTree, name: &str) -> TokenStream {
    Ident::new(name, tree.span()).into_token_stream()
}

fn edited(literal: &Literal, edit: impl FnOnce(&str) -> String) -> Option<TokenStream> {
    let written = Some(literal.to_string()).filter(|text| text.contains("__"))?;
    let mut changed: Literal =
        Some(edit(&written)).filter(|text| *text != written)?.parse().ok()?;
    changed.set_span(literal.span());
    Some(changed.into_token_stream())
}
