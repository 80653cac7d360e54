//! The invisible brackets around an `$e:expr`. rustc ignores those that a procedural macro hands
//! back, so `$e * 2.0` would become `a + b * 2.0` in all code that goes through as written.

use crate::source::trees::{before, is_punct, is_word, rewrite};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::Expr;

/// `tokens` with parentheses around each such expression that its neighbours could take apart.
pub fn with_parentheses(tokens: TokenStream) -> TokenStream {
    rewrite(tokens, &mut |trees, at| {
        let TokenTree::Group(group) = &trees[at] else { return None };
        if group.delimiter() != Delimiter::None {
            return None;
        }
        // syn takes a `$label:lifetime` for an expression.
        if syn::parse2::<syn::Lifetime>(group.stream()).is_ok() {
            return Some(group.stream());
        }
        could_be_split(group, trees, at).then(|| {
            let mut visible = Group::new(Delimiter::Parenthesis, with_parentheses(group.stream()));
            // As the macro's own, they are never reported as needless.
            visible.set_span(Span::call_site().located_at(group.span()));
            TokenTree::from(visible).into()
        })
    })
}

/// A type or a pattern may look like an expression too, and takes parentheses wherever this says
/// so.
fn could_be_split(group: &Group, trees: &[TokenTree], at: usize) -> bool {
    let is_operator = |tree: Option<&TokenTree>, others: &str| match tree {
        Some(TokenTree::Punct(punct)) => !others.contains(punct.as_char()),
        _ => false,
    };
    let next = trees.get(at + 1);
    let has_postfix = match next {
        Some(TokenTree::Punct(dot)) if dot.as_char() == '.' => !is_punct(trees.get(at + 2), '.'),
        Some(TokenTree::Punct(punct)) => punct.as_char() == '?',
        Some(TokenTree::Group(next)) => {
            matches!(next.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket)
        }
        _ => false,
    };
    let has_right = has_postfix || is_operator(next, ",;:") || is_word(next, "as");
    let has_left = is_operator(before(trees, at, 1), ",;:") || is_word(before(trees, at, 1), "mut");
    if !has_left && !has_right {
        return false;
    }
    let Ok(mut expr) = syn::parse2::<Expr>(group.stream()) else { return false };
    while let Expr::Group(inner) = expr {
        expr = *inner.expr;
    }
    match expr {
        Expr::Binary(_) | Expr::Cast(_) | Expr::Closure(_) | Expr::Return(_) | Expr::Break(_) => {
            true
        }
        Expr::Range(range) => range.start.is_some() || range.end.is_some(),
        Expr::Unary(_) | Expr::Reference(_) => has_postfix,
        Expr::Lit(_) => has_postfix && group.to_string().starts_with('-'),
        Expr::Field(_) => {
            matches!(next, Some(TokenTree::Group(next))
                if next.delimiter() == Delimiter::Parenthesis)
        }
        Expr::If(_) | Expr::Match(_) => is_operator(next, ",;:#'") || is_word(next, "as"),
        _ => false,
    }
}
