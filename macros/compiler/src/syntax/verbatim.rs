//! Code that is kept as tokens: which locals it mentions, and how to put other tokens in their
//! place.

use super::hygiene::origin;
use super::reader::Reader;
use super::tokens::{any_ident, name_of};
use super::tree::{Access, ExprKind, Mention, Role, Verbatim};
use crate::graph::Prim;
use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::quote;
use std::cell::OnceCell;

impl Reader<'_> {
    pub(super) fn verbatim_expr(&mut self, tokens: TokenStream, role: Role) -> ExprKind {
        let leaves = |ident: &Ident| ident == "return" || ident == "break" || ident == "continue";
        if role != Role::Literal && any_ident(tokens.clone(), &leaves) {
            return ExprKind::Unsupported(
                "a model cannot leave from inside this; move the exit out of it",
            );
        }
        ExprKind::Verbatim(self.verbatim(tokens, role))
    }

    pub(super) fn verbatim(&mut self, tokens: TokenStream, role: Role) -> Verbatim {
        let mut mentions: Vec<Mention> = Vec::new();
        if role != Role::Literal {
            visit_names(tokens.clone(), &mut |ident, access, is_in_text| {
                let Some(local) = self.local(&name_of(ident), ident) else {
                    self.items
                        .outside_names
                        .borrow_mut()
                        .extend((access == Access::Call).then(|| name_of(ident)));
                    return;
                };
                let at = mentions.iter().position(|mention| mention.local == local).unwrap_or_else(
                    || {
                        mentions.push(Mention { local, access, origins: Vec::new(), is_in_text });
                        mentions.len() - 1
                    },
                );
                let mention = &mut mentions[at];
                let origin = origin(ident.span());
                (mention.access, mention.is_in_text) =
                    (mention.access.max(access), mention.is_in_text || is_in_text);
                mention.origins.extend((!mention.origins.contains(&origin)).then_some(origin));
            });
        }
        self.used.extend(mentions.iter().map(|mention| mention.local));
        let is_quiet = match &tokens.clone().into_iter().collect::<Vec<TokenTree>>()[..] {
            [TokenTree::Ident(name), TokenTree::Punct(_), TokenTree::Group(arguments)] => {
                let is_assertion = role == Role::Sink && name.to_string().contains("assert");
                (is_assertion || matches!(role, Role::Panic | Role::Format))
                    && looks_pure(arguments.stream())
            }
            _ => false,
        };
        let is_log = role == Role::Sink
            && syn::parse2(tokens.clone()).is_ok_and(|call: syn::Macro| {
                let name = call.path.segments.last().map(|last| name_of(&last.ident));
                LOGS.contains(&name.unwrap_or_default().as_str()) && !has_question_mark(call.tokens)
            });
        let locals: Vec<String> = mentions
            .iter()
            .map(|mention| name_of(&self.items.local(mention.local).ident))
            .collect();
        let (tokens, private) = match role {
            Role::Literal => (tokens, OnceCell::new()),
            _ => self.portable_expr(tokens.clone(), &locals).map_or_else(
                |private| (tokens, private.into()),
                |tokens| (tokens, OnceCell::new()),
            ),
        };
        Verbatim { tokens, private, env: self.env.clone(), mentions, role, is_quiet, is_log }
    }
}

/// The macros of `log` and `tracing`.
pub const LOGS: [&str; 5] = ["trace", "debug", "info", "warn", "error"];

impl Role {
    pub(super) fn of_macro(name: &str) -> Self {
        match name.strip_prefix("debug_").unwrap_or(name) {
            "assert" | "assert_eq" | "assert_ne" | "print" | "println" | "eprint" | "eprintln" => {
                Role::Sink
            }
            _ if LOGS.contains(&name) => Role::Sink,
            "panic" | "unreachable" | "todo" | "unimplemented" => Role::Panic,
            "bail" => Role::Bail { always: true },
            "ensure" => Role::Bail { always: false },
            "format" | "anyhow" => Role::Format,
            "cfg" => Role::Expression,
            _ => Role::Macro,
        }
    }
}

fn has_question_mark(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Group(group) => has_question_mark(group.stream()),
        TokenTree::Punct(punct) => punct.as_char() == '?',
        _ => false,
    })
}

fn regrouped(group: &Group, content: TokenStream) -> TokenTree {
    let mut changed = Group::new(group.delimiter(), content);
    changed.set_span(group.span());
    changed.into()
}

fn is_punct(trees: &[TokenTree], at: usize, wanted: char) -> bool {
    matches!(trees.get(at), Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

fn is_group(trees: &[TokenTree], at: usize, wanted: Delimiter) -> bool {
    matches!(trees.get(at), Some(TokenTree::Group(group)) if group.delimiter() == wanted)
}

/// The operator that starts at `at`.
fn operator(trees: &[TokenTree], at: usize) -> String {
    let mut text = String::new();
    for tree in trees.iter().skip(at) {
        let TokenTree::Punct(punct) = tree else { break };
        text.push(punct.as_char());
        if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    text
}

fn assigns(operator: &str) -> bool {
    let compares =
        ["==", "!=", "<=", ">=", "=>", "..="].iter().any(|other| operator.starts_with(other));
    operator.contains('=') && !compares
}

/// Whether the identifier at `at` could be a local: it is no field, path segment, lifetime or
/// macro.
fn may_be_local(trees: &[TokenTree], at: usize) -> bool {
    let before = |back: usize, wanted: char| at >= back && is_punct(trees, at - back, wanted);
    let after = operator(trees, at + 1);
    let is_qualified = (before(1, '.') && !before(2, '.'))
        || (before(1, ':') && before(2, ':'))
        || before(1, '\'');
    !is_qualified && !after.starts_with("::") && after != "!"
}

/// The names in the braces of a format string, with their byte positions.
pub(super) fn interpolated(literal: &str) -> Vec<(usize, &str)> {
    let is_name_part = |c: char| c.is_alphanumeric() || c == '_';
    let mut names: Vec<(usize, &str)> = Vec::new();
    let mut from: usize = 0;
    while let Some(open) = literal[from..].find('{').map(|offset| from + offset + 1) {
        if literal[open..].starts_with('{') {
            from = open + 1;
            continue;
        }
        from = literal[open..].find('}').map_or(literal.len(), |offset| open + offset);
        let mut start = open;
        for word in literal[open..from].split(|c: char| !is_name_part(c)) {
            let is_argument = start == open || literal[start + word.len()..].starts_with('$');
            if is_argument && word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                names.push((start, word));
            }
            start +=
                word.len() + literal[start + word.len()..].chars().next().map_or(0, char::len_utf8);
        }
    }
    names
}

fn is_string(literal: &str) -> bool {
    literal.starts_with(['"', 'r'])
}

/// Visits each name that could be a local, with what the text around it does, and whether it is in
/// a string.
fn visit_names(tokens: TokenStream, visit: &mut impl FnMut(&Ident, Access, bool)) {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    for (at, tree) in trees.iter().enumerate() {
        match tree {
            TokenTree::Group(group) => visit_names(group.stream(), visit),
            TokenTree::Ident(ident) if may_be_local(&trees, at) => {
                let mut end = at + 1;
                while is_group(&trees, end, Delimiter::Bracket) || operator(&trees, end) == "." {
                    end += 1 + usize::from(is_punct(&trees, end, '.'));
                }
                let is_borrowed =
                    at > 0 && matches!(&trees[at - 1], TokenTree::Ident(word) if word == "mut");
                visit(
                    ident,
                    match is_group(&trees, end, Delimiter::Parenthesis) {
                        _ if is_borrowed || assigns(&operator(&trees, end)) => Access::Write,
                        true => Access::Call,
                        false => Access::Read,
                    },
                    false,
                );
            }
            TokenTree::Literal(literal) => {
                let text = literal.to_string();
                for (_, name) in interpolated(&text).into_iter().filter(|_| is_string(&text)) {
                    if let Ok(mut ident) = syn::parse_str::<Ident>(name) {
                        ident.set_span(literal.span());
                        visit(&ident, Access::Read, true);
                    }
                }
            }
            _ => {}
        }
    }
}

/// A local and its name in generated code.
pub struct Rename<'a> {
    pub old: String,
    pub origins: &'a [String],
    pub new: Ident,
}

/// `tokens` with the locals in `renames` under their new names.
pub fn substitute(tokens: TokenStream, renames: &[Rename]) -> TokenStream {
    rename(tokens, renames, Context::Plain)
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Plain,
    /// The braces of a struct literal or pattern.
    Fields,
    MacroArguments,
}

fn rename(tokens: TokenStream, renames: &[Rename], context: Context) -> TokenStream {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let new_name = |name: &str, span: Span| {
        let is_meant =
            |rename: &&Rename| rename.old == name && rename.origins.contains(&origin(span));
        renames.iter().find(is_meant).map(|rename| rename.new.clone())
    };
    let mut out = TokenStream::new();
    for (at, tree) in trees.iter().enumerate() {
        let previous = at.checked_sub(1).map(|at| &trees[at]);
        let starts_field = context == Context::Fields && (at == 0 || is_punct(&trees, at - 1, ','));
        out.extend(match tree {
            TokenTree::Group(group) => {
                let inner = match previous {
                    Some(TokenTree::Punct(bang)) if bang.as_char() == '!' && at > 1 => {
                        Context::MacroArguments
                    }
                    Some(TokenTree::Ident(name))
                        if names_a_struct(name) && group.delimiter() == Delimiter::Brace =>
                    {
                        Context::Fields
                    }
                    _ => Context::Plain,
                };
                regrouped(group, rename(group.stream(), renames, inner)).into()
            }
            TokenTree::Ident(ident) if may_be_local(&trees, at) => {
                match new_name(&name_of(ident), ident.span()) {
                    Some(_) if starts_field && is_punct(&trees, at + 1, ':') => quote!(#ident),
                    Some(new)
                        if starts_field
                            && (at + 1 == trees.len() || is_punct(&trees, at + 1, ',')) =>
                    {
                        quote!(#ident: #new)
                    }
                    Some(new) => quote!(#new),
                    None => quote!(#ident),
                }
            }
            TokenTree::Literal(literal) if context == Context::MacroArguments => {
                let mut text = literal.to_string();
                let written = text.clone();
                for (start, name) in
                    interpolated(&written).into_iter().rev().filter(|_| is_string(&written))
                {
                    if let Some(new) = new_name(name, literal.span()) {
                        text.replace_range(start..start + name.len(), &new.to_string());
                    }
                }
                let changed = text.parse().ok().filter(|_| text != written);
                TokenTree::from(changed.unwrap_or_else(|| literal.clone())).into()
            }
            _ => TokenStream::from(tree.clone()),
        });
    }
    out
}

fn names_a_struct(ident: &Ident) -> bool {
    let name = ident.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Whether `tokens` have no assignment, no macro and no call but of a float's methods or for a
/// length.
pub(super) fn looks_pure(tokens: TokenStream) -> bool {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    trees.iter().enumerate().all(|(at, tree)| match tree {
        TokenTree::Group(group) => looks_pure(group.stream()),
        TokenTree::Ident(ident) if is_group(&trees, at + 1, Delimiter::Parenthesis) => {
            let name = ident.to_string();
            let is_method = at > 0 && is_punct(&trees, at - 1, '.');
            is_method
                && (Prim::method(&name).is_some()
                    || ["len", "is_empty", "is_finite", "is_nan"].contains(&name.as_str()))
        }
        TokenTree::Ident(_) => operator(&trees, at + 1) != "!",
        TokenTree::Punct(_)
            if at > 0
                && matches!(&trees[at - 1], TokenTree::Punct(p) if p.spacing() == Spacing::Joint) =>
        {
            true
        }
        TokenTree::Punct(_) => !assigns(&operator(&trees, at)),
        TokenTree::Literal(_) => true,
    })
}
