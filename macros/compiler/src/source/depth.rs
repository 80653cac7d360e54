//! How deep the syntax tree of some tokens will be, found before anything recurses along it on
//! rustc's stack.
//!
//! Each construct weighs about as much as the stack that it takes to parse, read and print it, in
//! units of 512 bytes.

use super::trees::{body, rewrite};
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Error, Result};

/// Brackets, closures, generic arguments, and whatever else the parser recurses for.
const LEVEL: usize = 81;
const ELSE_IF: usize = 22;
/// A method call, a field, an index or a cast.
const LINK: usize = 8;
/// rustc itself overflows its stack on a sum of 5,500 terms.
const OPERATOR: usize = 2;
const MOST_LEVELS: usize = 128;
const DEEPEST: usize = MOST_LEVELS * LEVEL;

pub struct Survey {
    /// Whether `macro_rules!` has put any fragment, such as an `$e:expr`, among the tokens.
    pub has_fragments: bool,
}

pub fn survey(tokens: &TokenStream) -> Result<Survey> {
    let mut survey = Survey { has_fragments: false };
    survey.depth(tokens.clone(), 0).map_err(|span| {
        let branches = DEEPEST / ELSE_IF / 100 * 100;
        let links = DEEPEST / LINK / 1000 * 1000;
        let limit = format!(
            "{MOST_LEVELS} levels of brackets, or about {branches} `else if`s, {links} chained \
             calls or {} terms",
            DEEPEST / OPERATOR / 1000 * 1000
        );
        Error::new(
            span,
            format!(
                "this nests deeper than a model may, which is {limit}; name its parts with `let`"
            ),
        )
    })?;
    Ok(survey)
}

/// `item` with nothing left in the bodies that are too deep, which rustc might not survive either.
pub fn without_deep_bodies(item: TokenStream) -> TokenStream {
    rewrite(item, &mut |trees, at| {
        let is_deep = survey(&body(trees, at)?.to_token_stream()).is_err();
        Some(if is_deep { quote!({ ::core::unreachable!() }) } else { trees[at].to_token_stream() })
    })
}

/// The depth of a statement or of an item in a list, as far as it has been read.
#[derive(Default)]
struct Run {
    /// What lasts to the end, such as a closure or the `+` of a sum.
    spine: usize,
    /// The present term: its own weight, and the deepest of its groups.
    term: [usize; 2],
    deepest_term: usize,
    /// The `<` and `|` that are open, between which a comma ends nothing.
    angles: usize,
    is_in_parameters: bool,
}

/// What the last token was.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Operand,
    /// A capitalised name, or the `::` of a turbofish.
    Type,
    Block,
    Else,
    Prefix,
    Operator,
}

impl Survey {
    /// Fails at the token where the limit is passed.
    fn depth(&mut self, tokens: TokenStream, levels: usize) -> std::result::Result<usize, Span> {
        let mut run = Run::default();
        let mut last = Last::Operator;
        let mut deepest: usize = 0;
        let mut trees = tokens.into_iter().peekable();
        while let Some(tree) = trees.next() {
            last = match &tree {
                TokenTree::Group(group) if levels == MOST_LEVELS => return Err(group.span_open()),
                TokenTree::Group(group) => {
                    self.has_fragments |= group.delimiter() == Delimiter::None;
                    run.group(group.delimiter(), self.depth(group.stream(), levels + 1)?, last)
                }
                TokenTree::Ident(word) => run.word(&word.to_string(), last),
                TokenTree::Literal(_) => run.word("", last),
                TokenTree::Punct(punct) => {
                    let pair = |next: &TokenTree| match next {
                        TokenTree::Punct(next) if punct.spacing() == Spacing::Joint => {
                            is_one_operator(punct.as_char(), next.as_char(), last)
                        }
                        _ => false,
                    };
                    let second = if let Some(TokenTree::Punct(next)) = trees.next_if(pair) {
                        Some(next.as_char())
                    } else {
                        None
                    };
                    run.punct(punct.as_char(), second, last)
                }
            };
            deepest = deepest.max(run.depth());
            if deepest > DEEPEST {
                return Err(if let TokenTree::Group(group) = &tree {
                    group.span_open()
                } else {
                    tree.span()
                });
            }
        }
        Ok(deepest)
    }
}

fn is_one_operator(first: char, second: char, last: Last) -> bool {
    match (first, second) {
        (':', ':') | ('=' | '-', '>') | ('=' | '!' | '<' | '>', '=') | ('.', '.') => true,
        ('&', '&') | ('|', '|') | ('<', '<') => last.ends_operand(),
        _ => false,
    }
}

impl Last {
    fn ends_operand(self) -> bool {
        matches!(self, Last::Operand | Last::Type | Last::Block)
    }
}

impl Run {
    fn depth(&self) -> usize {
        self.spine + self.deepest_term.max(self.term[0] + self.term[1])
    }

    fn group(&mut self, delimiter: Delimiter, inside: usize, last: Last) -> Last {
        match (delimiter, last) {
            (Delimiter::Brace | Delimiter::None, Last::Block)
            | (Delimiter::None, Last::Operand) => *self = Run::default(),
            (Delimiter::Bracket, Last::Operand) => self.term[0] += LINK,
            (Delimiter::Parenthesis, Last::Operand) => self.term[0] += OPERATOR,
            _ => {}
        }
        self.term[1] = self.term[1].max(inside + LEVEL);
        if delimiter == Delimiter::Brace { Last::Block } else { Last::Operand }
    }

    fn word(&mut self, word: &str, last: Last) -> Last {
        if last == Last::Block && !matches!(word, "else" | "as") {
            *self = Run::default();
        }
        match word {
            "else" => return Last::Else,
            "if" if last == Last::Else => self.spine += ELSE_IF,
            "if" | "match" | "while" | "for" if last == Last::Prefix => self.term[0] += LEVEL,
            "if" | "match" | "while" | "for" => return Last::Prefix,
            "return" | "break" => self.spine += LEVEL,
            "as" => self.term[0] += LINK,
            "mut" | "move" | "in" | "let" => {
                return if last == Last::Prefix { last } else { Last::Operator };
            }
            _ if word.starts_with(char::is_uppercase) => return Last::Type,
            _ => return Last::Operand,
        }
        Last::Operator
    }

    fn punct(&mut self, first: char, second: Option<char>, last: Last) -> Last {
        match (first, second) {
            (';' | '#', _) | ('=', Some('>')) => *self = Run::default(),
            (',', _) if self.angles == 0 && !self.is_in_parameters => *self = Run::default(),
            (':', Some(':')) => return Last::Type,
            (',' | ':' | '\'', _) => {}
            ('?', _) => {
                self.term[0] += LINK;
                return Last::Operand;
            }
            ('.', None) => self.term[0] += LINK - OPERATOR,
            ('=' | '@', None) | ('-', Some('>')) => self.spine += LEVEL / 2,
            ('|', _) if self.is_in_parameters => self.is_in_parameters = false,
            ('|', _) if !last.ends_operand() => {
                (self.spine, self.is_in_parameters) = (self.spine + LEVEL, true)
            }
            ('<', None) if last == Last::Type || !last.ends_operand() => {
                self.angles += 1;
                self.term[1] = self.term[1].max(self.angles * LEVEL);
            }
            ('>', None) if self.angles > 0 => {
                self.angles -= 1;
                return Last::Operand;
            }
            _ if !last.ends_operand() => {
                self.term[0] += if last == Last::Prefix { LEVEL } else { LINK };
                return Last::Prefix;
            }
            ('*' | '/' | '%' | '!', None) => self.term[0] += OPERATOR,
            _ => {
                self.deepest_term = self.deepest_term.max(self.term[0] + self.term[1]);
                (self.spine, self.term) = (self.spine + OPERATOR, [0, 0]);
            }
        }
        Last::Operator
    }
}
