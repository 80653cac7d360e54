//! Finds the items in a module or a block, without reading their insides.

use super::lexer::{Code, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Const,
    Static,
    Alias,
    Struct,
    Enum,
    Union,
    Trait,
    Impl,
    Module,
    Use,
    ExternCrate,
    ExternBlock,
    MacroRules,
    MacroCall,
}

#[derive(Clone)]
pub struct Declaration {
    pub kind: Kind,
    /// Empty for an item that has none.
    pub name: String,
    /// What is in the brackets of each.
    pub attributes: Vec<Code>,
    /// `pub`, or what is in its parentheses.
    pub visibility: Option<Code>,
    /// All that follows the visibility.
    pub code: Code,
    /// The part of that before the body, the `=` of a const, or the `!` of a macro.
    pub head: Code,
    /// What is in its last brackets.
    pub body: Option<Code>,
}

/// The inner attributes of `code`, and its items. Statements between them are passed over.
pub fn skim(code: &Code) -> (Vec<Code>, Vec<Declaration>) {
    let tokens: Vec<Code> = code.tokens().collect();
    let mut rest = &tokens[..];
    let mut inner: Vec<Code> = Vec::new();
    let mut attributes: Vec<Code> = Vec::new();
    let mut items: Vec<Declaration> = Vec::new();
    while !rest.is_empty() {
        let used = match rest {
            [pound, group, ..] if pound.is("#") && group.opens_with('[') => {
                attributes.push(group.inside());
                2
            }
            [pound, bang, group, ..] if pound.is("#") && bang.is("!") && group.opens_with('[') => {
                inner.push(group.inside());
                3
            }
            _ => match item(rest, std::mem::take(&mut attributes)) {
                Some((item, used)) => {
                    items.push(item);
                    used
                }
                None => rest
                    .iter()
                    .position(|token| token.is(";") || token.opens_with('{'))
                    .map_or(rest.len(), |end| end + 1),
            },
        };
        rest = &rest[used..];
    }
    (inner, items)
}

/// The item that `tokens` start with, and how many of them it has.
fn item(tokens: &[Code], attributes: Vec<Code>) -> Option<(Declaration, usize)> {
    let (visibility, start) = match tokens {
        [word, group, ..] if word.is("pub") && group.opens_with('(') => (Some(group.inside()), 2),
        [word, ..] if word.is("pub") => (Some(word.clone()), 1),
        _ => (None, 0),
    };
    let tokens = &tokens[start..];
    let (kind, keyword) = keyword(tokens)?;
    let end = match kind {
        Kind::MacroCall => keyword + 1,
        Kind::MacroRules => keyword + 3,
        Kind::Const | Kind::Static | Kind::Alias | Kind::Use | Kind::ExternCrate => {
            tokens.iter().position(|token| token.is(";"))?
        }
        _ => end_of_head(tokens)?,
    };
    let body = Some(tokens.get(end)?).filter(|last| last.kind() == TokenKind::Group);
    let head_end = match kind {
        Kind::MacroCall => keyword,
        Kind::Const | Kind::Static => {
            tokens[..end].iter().position(|token| token.is("=")).unwrap_or(end)
        }
        _ => end,
    };
    let name = match kind {
        Kind::Impl | Kind::Use | Kind::ExternBlock | Kind::MacroCall => "",
        Kind::MacroRules | Kind::ExternCrate => tokens.get(keyword + 2)?.name(),
        _ => tokens[keyword + 1..].iter().find(|word| !word.is("mut"))?.name(),
    };
    let declaration = Declaration {
        kind,
        name: name.to_owned(),
        attributes,
        visibility,
        code: tokens[0].through(&tokens[end]),
        head: tokens[0].through(&tokens[head_end.checked_sub(1)?]),
        body: body.map(Code::inside),
    };
    Some((declaration, start + end + 1))
}

/// The kind of item, and the position of its keyword, or of the `!` of a macro's call.
fn keyword(tokens: &[Code]) -> Option<(Kind, usize)> {
    for (at, pair) in tokens.windows(2).enumerate() {
        let next = &pair[1];
        let has_name = next.kind() == TokenKind::Word;
        let kind = match pair[0].as_str() {
            "fn" if has_name => Kind::Function,
            "const" if matches!(next.as_str(), "fn" | "unsafe" | "async" | "extern") => continue,
            "const" if has_name => Kind::Const,
            "static" if has_name => Kind::Static,
            "type" => Kind::Alias,
            "struct" => Kind::Struct,
            "enum" => Kind::Enum,
            "union" if has_name => Kind::Union,
            "trait" => Kind::Trait,
            "impl" => Kind::Impl,
            "mod" => Kind::Module,
            "use" => Kind::Use,
            "extern" if next.is("crate") => Kind::ExternCrate,
            "extern" if next.opens_with('{') => Kind::ExternBlock,
            _ if pair[0].opens_with('"') && at > 0 && next.opens_with('{') => Kind::ExternBlock,
            "macro_rules" if next.is("!") => Kind::MacroRules,
            "extern" | "unsafe" | "async" | "default" | "safe" | "auto" if !next.is("!") => {
                continue;
            }
            _ if pair[0].opens_with('"') && at > 0 => continue,
            _ => return bang(tokens).map(|at| (Kind::MacroCall, at)),
        };
        return Some((kind, at));
    }
    None
}

/// The position of the `!`, if `tokens` start with the call of a macro.
fn bang(tokens: &[Code]) -> Option<usize> {
    let at = tokens.iter().position(|token| !token.is(":") && token.kind() != TokenKind::Word)?;
    let has_name = at == 1 || at > 1 && tokens[at - 2].is(":");
    let is_keyword = matches!(tokens[0].as_str(), "if" | "while" | "match" | "return" | "let");
    (has_name
        && !is_keyword
        && tokens[at].is("!")
        && tokens.get(at + 1)?.kind() == TokenKind::Group)
        .then_some(at)
}

/// The position of the body or the `;`. Braces among generic arguments are neither.
fn end_of_head(tokens: &[Code]) -> Option<usize> {
    let mut angles: usize = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.as_str() {
            "<" => angles += 1,
            ">" if at > 0 && !tokens[at - 1].is("-") => angles = angles.saturating_sub(1),
            ";" => return Some(at),
            _ if angles == 0 && token.opens_with('{') => return Some(at),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Code, Kind::*, skim};

    #[test]
    fn items_are_found_among_statements() {
        let text = r#"#![a] let x = if !(y) { 1 } else { 2 }; #[b] pub(crate) const unsafe extern "C"
            fn f<const N: usize>() -> A<{ N }, fn() -> u8> { } const { } static mut S: A = A { };
            struct T<U>(U) where U: V; a::m!(); impl<T> X for T {} unsafe extern "C" { }
            macro_rules! r { } union.f(); extern crate c as d; unsafe { } mod r#m;"#;
        let (inner, items) = skim(&Code::new(text.to_owned()));
        let found: Vec<_> = items.iter().map(|item| (item.kind, item.name.as_str())).collect();
        let expected = [
            (Function, "f"),
            (Static, "S"),
            (Struct, "T"),
            (MacroCall, ""),
            (Impl, ""),
            (ExternBlock, ""),
            (MacroRules, "r"),
            (ExternCrate, "c"),
            (Module, "m"),
        ];
        assert_eq!(found, expected);
        assert!(inner[0].is("a") && items[0].attributes[0].is("b") && items[3].head.is("a::m"));
    }
}
