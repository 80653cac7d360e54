//! Expands a `macro_rules!`: finds the first rule that matches, and fills in its right side.

use super::renaming::{bound_names, renamed};
use super::trees::{before, follows_colons, is_word, rewrite};
use super::trees::{is_punct, regrouped};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};

/// One side of a rule.
enum Part {
    Token(TokenTree),
    Group(Group, Vec<Part>),
    /// Its name, and on the left side its kind.
    Variable(String, String),
    Repeat {
        parts: Vec<Part>,
        separator: Vec<TokenTree>,
        operator: char,
    },
}

#[derive(Clone)]
enum Matched {
    Fragment { kind: String, trees: Vec<TokenTree> },
    Repeated(Vec<Matched>),
}

type Bindings = IndexMap<String, Matched>;

/// How the names that a rule itself writes are kept apart from the caller's.
pub struct Hygiene<'a> {
    /// The new name of a variable that the rule binds, if it needs one.
    pub bound: &'a dyn Fn(&str) -> Option<String>,
    /// What stands for any other name that could be a variable, if not that name.
    pub free: &'a dyn Fn(&Ident) -> Option<TokenStream>,
}

/// What the macro with these `rules` gives for `arguments`.
pub fn expand(
    rules: TokenStream,
    arguments: TokenStream,
    hygiene: &Hygiene,
) -> Option<TokenStream> {
    let sides: Vec<Group> = rules
        .into_iter()
        .filter_map(|tree| if let TokenTree::Group(side) = tree { Some(side) } else { None })
        .collect();
    let (bindings, right) = sides.chunks_exact(2).find_map(|rule| {
        let mut bindings = Bindings::new();
        all_of(&parts(rule[0].stream(), true), arguments.clone(), &mut bindings).ok()?;
        Some((bindings, rule[1].stream()))
    })?;
    let mut bound: IndexSet<String> = IndexSet::new();
    bound_names(right.clone(), &mut bound);
    let right = renamed(right, &|name| match bound.contains(&name.to_string()) {
        true => (hygiene.bound)(&name.to_string())
            .map(|new| TokenTree::from(Ident::new(&new, name.span())).into()),
        false => (hygiene.free)(name),
    });
    let mut written: Vec<TokenTree> = Vec::new();
    transcribe(&parts(right, false), &bindings, &mut written)?;
    Some(written.into_iter().collect())
}

/// `rules` with `name` for each `$crate`, and before each macro that they call if they have `local_inner_macros`.
pub fn with_crate(rules: TokenStream, name: &str, has_inner_macros: bool) -> TokenStream {
    if name == "crate" && !has_inner_macros {
        return rules;
    }
    let root = Ident::new(name, Span::call_site());
    let is_crate = |trees: &[TokenTree], at: usize| {
        is_punct(trees.get(at), '$') && is_word(trees.get(at + 1), "crate")
    };
    rewrite(rules, &mut |trees, at| match &trees[at] {
        _ if is_crate(trees, at) => Some(TokenStream::new()),
        _ if at > 0 && is_crate(trees, at - 1) => Some(quote::quote!(#root)),
        TokenTree::Ident(inner)
            if has_inner_macros
                && is_punct(trees.get(at + 1), '!')
                && matches!(trees.get(at + 2), Some(TokenTree::Group(_)))
                && !follows_colons(trees, at)
                && !is_punct(before(trees, at, 1), '$')
                && syn::parse2::<Ident>(trees[at].clone().into()).is_ok() =>
        {
            Some(quote::quote!(#root::#inner))
        }
        _ => None,
    })
}

fn parts(tokens: TokenStream, is_left: bool) -> Vec<Part> {
    let mut trees = tokens.into_iter().peekable();
    let mut found: Vec<Part> = Vec::new();
    while let Some(tree) = trees.next() {
        let after_dollar = trees
            .next_if(|next| is_punct(Some(&tree), '$') && !matches!(next, TokenTree::Punct(_)));
        found.push(match (tree, after_dollar) {
            (_, Some(TokenTree::Ident(name))) if name == "crate" => Part::Token(name.into()),
            (_, Some(TokenTree::Ident(name))) => {
                let kind = is_left.then(|| trees.nth(1)).flatten();
                Part::Variable(name.to_string(), kind.map(|kind| kind.to_string()).unwrap_or_default())
            }
            (_, Some(TokenTree::Group(group))) => {
                let is_operator = |tree: Option<&TokenTree>| "*+?".chars().any(|operator| is_punct(tree, operator));
                let mut separator: Vec<TokenTree> = Vec::new();
                let mut operator = '*';
                while let Some(next) = trees.next() {
                    // In `$(..)+*` the plus separates.
                    let separates = separator.is_empty() && is_operator(trees.peek()) && matches!(&next, TokenTree::Punct(first) if first.spacing() == Spacing::Joint || !is_left);
                    match &next {
                        TokenTree::Punct(punct) if is_operator(Some(&next)) && !separates => {
                            operator = punct.as_char();
                            break;
                        }
                        _ => separator.push(next),
                    }
                }
                if let Some(TokenTree::Punct(last)) = separator.last_mut() {
                    *last = proc_macro2::Punct::new(last.as_char(), Spacing::Alone);
                }
                Part::Repeat { parts: parts(group.stream(), is_left), separator, operator }
            }
            (TokenTree::Group(group), _) => Part::Group(group.clone(), parts(group.stream(), is_left)),
            // What follows is not known yet, and must not be glued to it.
            (TokenTree::Punct(punct), _) if is_punct(trees.peek(), '$') => {
                let mut alone = proc_macro2::Punct::new(punct.as_char(), Spacing::Alone);
                alone.set_span(punct.span());
                Part::Token(alone.into())
            }
            (tree, _) => Part::Token(tree),
        });
    }
    found
}

fn all_of(pattern: &[Part], tokens: TokenStream, bindings: &mut Bindings) -> syn::Result<()> {
    let parser = |input: ParseStream| {
        sequence(pattern, input, bindings)?;
        if input.is_empty() { Ok(()) } else { Err(input.error("")) }
    };
    parser.parse2(tokens)
}

fn token(wanted: &TokenTree, input: ParseStream) -> syn::Result<()> {
    let given: TokenTree = input.parse()?;
    let is_same = !matches!(given, TokenTree::Group(_)) && given.to_string() == wanted.to_string();
    if is_same { Ok(()) } else { Err(input.error("")) }
}

/// rustc refuses a call that one token does not tell how to match, so nothing is ever taken back
/// but a repetition's last attempt.
fn sequence(pattern: &[Part], input: ParseStream, bindings: &mut Bindings) -> syn::Result<()> {
    for part in pattern {
        match part {
            Part::Token(wanted) => token(wanted, input)?,
            Part::Group(wanted, inner) => match input.parse()? {
                TokenTree::Group(given) if given.delimiter() == wanted.delimiter() => {
                    all_of(inner, given.stream(), bindings)?
                }
                _ => return Err(input.error("")),
            },
            Part::Variable(name, kind) => {
                let trees = fragment(kind, input)?;
                bindings.insert(name.clone(), Matched::Fragment { kind: kind.clone(), trees });
            }
            Part::Repeat { parts, separator, operator } => {
                let mut rounds: Vec<Bindings> = Vec::new();
                while !input.is_empty() && (*operator != '?' || rounds.is_empty()) {
                    let ahead = input.fork();
                    let mut round = Bindings::new();
                    let before = if rounds.is_empty() { &[][..] } else { separator };
                    let matches = before.iter().all(|wanted| token(wanted, &ahead).is_ok())
                        && sequence(parts, &ahead, &mut round).is_ok();
                    if !matches || ahead.cursor() == input.cursor() {
                        break;
                    }
                    input.advance_to(&ahead);
                    rounds.push(round);
                }
                if *operator == '+' && rounds.is_empty() {
                    return Err(input.error(""));
                }
                for name in variables(parts) {
                    let each = rounds.iter_mut().filter_map(|round| round.swap_remove(name));
                    bindings.insert(name.to_owned(), Matched::Repeated(each.collect()));
                }
            }
        }
    }
    Ok(())
}

fn fragment(kind: &str, input: ParseStream) -> syn::Result<Vec<TokenTree>> {
    let mut cursor = input.cursor();
    let first = cursor.token_tree().map(|(tree, _)| tree);
    match kind {
        "expr" | "expr_2021" if !input.peek(syn::Token![let]) => _ = input.parse::<syn::Expr>()?,
        "ty" => _ = input.parse::<syn::Type>()?,
        "path" => _ = input.parse::<syn::Path>()?,
        "pat" => _ = syn::Pat::parse_multi_with_leading_vert(input)?,
        "pat_param" => _ = syn::Pat::parse_single(input)?,
        "block" => _ = input.parse::<syn::Block>()?,
        "item" => _ = input.parse::<syn::Item>()?,
        "meta" => _ = input.parse::<syn::Meta>()?,
        "vis" => _ = input.parse::<syn::Visibility>()?,
        "lifetime" => _ = input.parse::<syn::Lifetime>()?,
        "literal" => _ = input.parse::<syn::Lit>()?,
        "ident" if matches!(&first, Some(TokenTree::Ident(name)) if name != "_") => {
            _ = input.parse::<TokenTree>()?
        }
        "stmt" if input.peek(syn::Token![let]) => {
            while !input.is_empty() && !input.peek(syn::Token![;]) && !input.peek(syn::Token![,]) {
                input.parse::<TokenTree>()?;
            }
        }
        "stmt" => _ = input.parse::<syn::Expr>()?,
        "tt" => {
            let mut text = String::new();
            while let TokenTree::Punct(punct) = input.parse()? {
                text.push(punct.as_char());
                let next =
                    input.cursor().punct().map(|(next, _)| format!("{text}{}", next.as_char()));
                let goes_on =
                    next.is_some_and(|longer| OPERATORS.split(' ').any(|known| known == longer));
                if text != "'" && !(goes_on && punct.spacing() == Spacing::Joint) {
                    break;
                }
            }
        }
        _ => return Err(input.error("")),
    }
    let mut trees: Vec<TokenTree> = Vec::new();
    while cursor < input.cursor()
        && let Some((tree, next)) = cursor.token_tree()
    {
        trees.push(tree);
        cursor = next;
    }
    Ok(trees)
}

/// The tokens of several characters.
const OPERATORS: &str =
    ":: -> => == != <= >= && || << >> .. += -= *= /= %= ^= &= |= <- <<= >>= ... ..=";

fn variables(pattern: &[Part]) -> Vec<&str> {
    let mut names: Vec<&str> = Vec::new();
    for part in pattern {
        match part {
            Part::Variable(name, _) => names.push(name),
            Part::Group(_, parts) | Part::Repeat { parts, .. } => names.extend(variables(parts)),
            Part::Token(_) => {}
        }
    }
    names
}

fn transcribe(right: &[Part], bindings: &Bindings, out: &mut Vec<TokenTree>) -> Option<()> {
    for (at, part) in right.iter().enumerate() {
        match part {
            Part::Token(tree) => out.push(tree.clone()),
            Part::Group(group, parts) => {
                let mut inner: Vec<TokenTree> = Vec::new();
                transcribe(parts, bindings, &mut inner)?;
                out.push(regrouped(group, inner.into_iter().collect()));
            }
            Part::Variable(name, _) => match bindings.get(name) {
                Some(Matched::Fragment { kind, trees }) => {
                    let is_colon = |part: Option<&Part>| matches!(part, Some(Part::Token(tree)) if is_punct(Some(tree), ':'));
                    out.extend(spliced(
                        kind,
                        trees,
                        is_colon(right.get(at + 1)) && is_colon(right.get(at + 2)),
                    ));
                }
                Some(Matched::Repeated(_)) => return None,
                // It belongs to a macro that this one defines.
                None => out.extend(format!("${name}").parse::<TokenStream>().ok()?),
            },
            Part::Repeat { parts, separator, .. } => {
                let used = variables(parts);
                let count = used.iter().find_map(|&name| match bindings.get(name)? {
                    Matched::Repeated(each) => Some(each.len()),
                    Matched::Fragment { .. } => None,
                })?;
                for round in 0..count {
                    let now = |&name: &&str| match bindings.get(name)? {
                        Matched::Repeated(each) => {
                            Some((name.to_owned(), each.get(round)?.clone()))
                        }
                        fragment => Some((name.to_owned(), fragment.clone())),
                    };
                    out.extend(separator.iter().filter(|_| round > 0).cloned());
                    transcribe(parts, &used.iter().filter_map(now).collect(), out)?;
                }
            }
        }
    }
    Some(())
}

/// A fragment stays one piece, as it does for rustc. The brackets must be real where they matter,
/// since the result may become text.
fn spliced(kind: &str, trees: &[TokenTree], starts_path: bool) -> TokenStream {
    let tokens: TokenStream = trees.iter().cloned().collect();
    let grouped = |delimiter: Delimiter| {
        let mut group = Group::new(delimiter, tokens.clone());
        group.set_span(trees.first().map_or(Span::call_site(), TokenTree::span));
        TokenTree::from(group).into()
    };
    match (kind, trees) {
        ("expr" | "expr_2021" | "literal", [_, _, ..]) => grouped(Delimiter::Parenthesis),
        ("expr" | "expr_2021", [TokenTree::Ident(_)]) => grouped(Delimiter::None),
        ("ty", [_, _, ..] | [TokenTree::Group(_)]) if starts_path => quote::quote!(<#tokens>),
        _ => tokens,
    }
}

#[cfg(test)]
mod tests {
    use super::{Hygiene, expand};

    #[test]
    fn rules_match_and_are_filled_in() {
        let hygiene = Hygiene { bound: &|name| Some(format!("{name}_1")), free: &|_| None };
        for (rules, arguments, expected) in [
            ("($a:expr) => { $a * 2 }", "x + 1", "(x+1)*2"),
            ("($($a:expr),* $(,)?) => { $($a)+* }", "1, 2,", "1+2"),
            ("($a:ident) => { no }; ($a:tt $b:tt) => { $b $a }", "+= 'a", "'a+="),
            (
                "($t:ty: $($n:ident [$($m:literal)*]);+) => { $($($t::$n($m);)*)+ }",
                "V<u8>: a [1 -2]; b []",
                "<V<u8>>::a(1);<V<u8>>::a((-2));",
            ),
            (
                "($e:expr) => {{ let x = 1; P { x, y: p.x + $e } }}",
                "x",
                "{letx_1=1;P{x:x_1,y:p.x+x}}",
            ),
            (
                "($e:expr) => { for i in 0..n { f(|a, b: T| a + $e) } }",
                "i",
                "fori_1in0..n{f(|a_1,b_1:T|a_1+i)}",
            ),
            (
                "() => { match $crate::f() { Some(v) if v > w => v, _ => w } }",
                "",
                "matchcrate::f(){Some(v_1)ifv_1>w=>v_1,_=>w}",
            ),
        ] {
            let written =
                expand(rules.parse().unwrap(), arguments.parse().unwrap(), &hygiene).unwrap();
            assert_eq!(written.to_string().replace(' ', ""), expected);
        }
        assert!(expand("(a) => {}".parse().unwrap(), "a a".parse().unwrap(), &hygiene).is_none());
    }
}
