//! Walks over token trees.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// `tokens` with what `change` gives in the place of a tree. It sees the tree's siblings, and outer
/// trees first.
pub fn rewrite(
    tokens: TokenStream,
    change: &mut impl FnMut(&[TokenTree], usize) -> Option<TokenStream>,
) -> TokenStream {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let mut rewritten: Vec<TokenTree> = Vec::with_capacity(trees.len());
    for (at, tree) in trees.iter().enumerate() {
        match (change(&trees, at), tree) {
            (Some(changed), _) => rewritten.extend(changed),
            (None, TokenTree::Group(group)) => {
                rewritten.push(regrouped(group, rewrite(group.stream(), change)))
            }
            (None, _) => rewritten.push(tree.clone()),
        }
    }
    rewritten.into_iter().collect()
}

/// The tree at `at`, if it is the body of a function. A `$body:block` is looked into.
pub fn body(trees: &[TokenTree], at: usize) -> Option<Group> {
    fn block(tree: &TokenTree) -> Option<Group> {
        let TokenTree::Group(group) = tree else { return None };
        match group.delimiter() {
            Delimiter::Brace => Some(group.clone()),
            Delimiter::None => block(&group.stream().into_iter().next()?),
            _ => None,
        }
    }
    let mut signature = trees[..at]
        .iter()
        .rev()
        .take_while(|tree| !is_punct(Some(tree), ';') && block(tree).is_none());
    block(&trees[at]).filter(|_| signature.any(|tree| is_word(Some(tree), "fn")))
}

pub fn regrouped(group: &Group, content: TokenStream) -> TokenTree {
    let mut changed = Group::new(group.delimiter(), content);
    changed.set_span(group.span());
    changed.into()
}

/// The `count`th tree before `at`.
pub fn before(trees: &[TokenTree], at: usize, count: usize) -> Option<&TokenTree> {
    trees.get(at.checked_sub(count)?)
}

pub fn is_punct(tree: Option<&TokenTree>, wanted: char) -> bool {
    matches!(tree, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub fn is_word(tree: Option<&TokenTree>, wanted: &str) -> bool {
    matches!(tree, Some(TokenTree::Ident(word)) if word == wanted)
}

/// Whether `::` comes before the tree at `at`.
pub fn follows_colons(trees: &[TokenTree], at: usize) -> bool {
    is_punct(before(trees, at, 1), ':') && is_punct(before(trees, at, 2), ':')
}

/// `tokens` with one `span`, which also gives them its edition and its hygiene.
pub fn respanned(tokens: TokenStream, span: proc_macro2::Span) -> TokenStream {
    let respan = |mut tree: TokenTree| {
        if let TokenTree::Group(group) = &tree {
            tree = Group::new(group.delimiter(), respanned(group.stream(), span)).into();
        }
        tree.set_span(span);
        tree
    };
    tokens.into_iter().map(respan).collect()
}

/// Before the edition of 2021, `&dyn Fn()` may be written without its `dyn`, which syn does not parse.
pub fn with_dyn(tokens: TokenStream) -> TokenStream {
    rewrite(tokens, &mut |trees, at| {
        let is_function = ["Fn", "FnMut", "FnOnce"].iter().any(|name| is_word(trees.get(at), name))
            && matches!(trees.get(at + 1), Some(TokenTree::Group(_)));
        let previous = before(trees, at, 1);
        let is_type = is_punct(previous, '&')
            || is_word(previous, "mut")
            || is_punct(previous, '<')
            || is_punct(before(trees, at, 2), '\'');
        let name = &trees[at];
        (is_function && is_type).then(|| quote::quote!(dyn #name))
    })
}
