//! Splits text into tokens, one level of brackets at a time.

use proc_macro2::TokenStream;
use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

/// What the compiler adds to a name of the user's to keep it apart from another.
pub const RENAMED: &str = "_as_the_user_wrote_it";

struct Text {
    content: String,
    file: Option<Rc<Path>>,
    /// The call of the macro that has written it.
    call: Option<Code>,
    line_starts: OnceCell<Vec<usize>>,
}

/// A range of a text.
#[derive(Clone)]
pub struct Code {
    text: Rc<Text>,
    start: usize,
    end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    /// Also a lifetime.
    Literal,
    /// One character.
    Punct,
    /// Brackets, with all that is in them.
    Group,
}

impl Code {
    fn whole(content: String, file: Option<Rc<Path>>, call: Option<Code>) -> Self {
        let end = content.len();
        Self {
            text: Rc::new(Text { content, file, call, line_starts: OnceCell::new() }),
            start: 0,
            end,
        }
    }

    pub fn new(content: String) -> Self {
        Self::whole(content, None, None)
    }

    /// A file as rustc reads it: without a byte-order mark or a shebang, and with `\n` for `\r\n`.
    pub fn of_file(content: &str, file: &Path) -> Self {
        let content = content.strip_prefix('\u{feff}').unwrap_or(content).replace("\r\n", "\n");
        let mut code = Self::whole(content, Some(file.into()), None);
        if code.as_str().starts_with("#!") {
            let rest = Self { start: 2, ..code.clone() };
            if !rest.tokens().next().is_some_and(|next| next.opens_with('[')) {
                code.start = code.as_str().find('\n').unwrap_or(code.end);
            }
        }
        code
    }

    pub fn written_by(call: &Code, content: String) -> Self {
        Self::whole(content, None, Some(call.clone()))
    }

    pub fn as_str(&self) -> &str {
        &self.text.content[self.start..self.end]
    }

    pub fn is(&self, text: &str) -> bool {
        self.as_str() == text
    }

    /// A word without its `r#`.
    pub fn name(&self) -> &str {
        let word = self.as_str();
        word.strip_prefix("r#").unwrap_or(word)
    }

    pub fn kind(&self) -> TokenKind {
        let bytes = self.as_str().as_bytes();
        match (bytes[0], bytes[bytes.len() - 1]) {
            (b'(' | b'[' | b'{', _) => TokenKind::Group,
            (b'\'' | b'"' | b'0'..=b'9', _) => TokenKind::Literal,
            (first, _) if !is_word_part(first) => TokenKind::Punct,
            (_, b'"' | b'#') => TokenKind::Literal,
            _ => TokenKind::Word,
        }
    }

    pub fn opens_with(&self, bracket: char) -> bool {
        self.text.content.as_bytes().get(self.start) == Some(&(bracket as u8))
    }

    /// What is between the brackets of a group.
    pub fn inside(&self) -> Self {
        let is_closed = self.end > self.start + 1 && self.as_str().ends_with([')', ']', '}']);
        Self {
            text: self.text.clone(),
            start: self.start + 1,
            end: self.end - usize::from(is_closed),
        }
    }

    /// From the start of this range to the end of `last`.
    pub fn through(&self, last: &Code) -> Self {
        Self { end: last.end, ..self.clone() }
    }

    pub fn tokens(&self) -> impl Iterator<Item = Code> + use<> {
        let mut rest = self.clone();
        std::iter::from_fn(move || {
            let bytes = &rest.text.content.as_bytes()[..rest.end];
            let start = after_blanks(bytes, rest.start);
            if start >= bytes.len() {
                return None;
            }
            rest.start = after_token(bytes, start).min(bytes.len());
            Some(Code { text: rest.text.clone(), start, end: rest.start })
        })
    }

    /// The tokens of all levels but the brackets themselves.
    pub fn leaves(&self) -> Vec<Code> {
        let bytes = &self.text.content.as_bytes()[..self.end];
        let mut leaves: Vec<Code> = Vec::new();
        let mut start = after_blanks(bytes, self.start);
        while start < bytes.len() {
            let mut end = start + 1;
            if !matches!(bytes[start], b'(' | b'[' | b'{' | b')' | b']' | b'}') {
                end = after_token(bytes, start).min(bytes.len());
                leaves.push(Code { text: self.text.clone(), start, end });
            }
            start = after_blanks(bytes, end);
        }
        leaves
    }

    /// The runs of tokens between commas.
    pub fn list(&self) -> Vec<Code> {
        let tokens: Vec<Code> = self.tokens().collect();
        let runs = tokens.split(|token| token.is(","));
        runs.filter_map(|run| Some(run.first()?.through(run.last()?))).collect()
    }

    pub fn stream(&self) -> Option<TokenStream> {
        self.as_str().parse().ok()
    }

    pub fn string_value(&self) -> Option<String> {
        syn::parse_str::<syn::LitStr>(self.as_str()).ok().map(|literal| literal.value())
    }

    /// What a macro has written stands where its call does.
    pub fn file(&self) -> Option<Rc<Path>> {
        self.origin().text.file.clone()
    }

    pub fn line(&self) -> usize {
        let origin = self.origin();
        origin.line_starts().partition_point(|&start| start <= origin.start)
    }

    fn line_starts(&self) -> &[usize] {
        self.text.line_starts.get_or_init(|| {
            let ends = self.text.content.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(ends).collect()
        })
    }

    /// The character at a line and a column, which count from 1.
    pub fn at(&self, line: usize, column: usize) -> Option<Code> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        let (offset, _) = self.text.content[start..].char_indices().nth(column.checked_sub(1)?)?;
        Some(Self { text: self.text.clone(), start: start + offset, end: start + offset })
    }

    /// The text in a file that it is, or that has led macros to write it.
    pub fn origin(&self) -> &Code {
        self.text.call.as_ref().map_or(self, Code::origin)
    }

    pub fn is_from_macro(&self) -> bool {
        self.text.call.is_some()
    }

    pub fn contains(&self, other: &Code) -> bool {
        Rc::ptr_eq(&self.text, &other.text) && self.start <= other.start && other.start < self.end
    }

    /// Equal for two texts of the same tokens, whatever their attributes and brackets. A macro adds
    /// brackets around its fragments, and rustc takes away the attribute that it expands.
    pub fn fingerprint(&self) -> String {
        let mut text = String::new();
        let mut open = vec![self.tokens()];
        let mut is_attribute = false;
        while let Some(level) = open.last_mut() {
            match level.next() {
                None => _ = open.pop(),
                Some(token) if token.kind() == TokenKind::Group => open
                    .extend((!std::mem::take(&mut is_attribute)).then(|| token.inside().tokens())),
                Some(token) if token.is("#") || is_attribute && token.is("!") => {
                    is_attribute = true
                }
                Some(token) if token.is("$") => {}
                Some(token) => text.push_str(token.as_str()),
            }
        }
        text.replace(RENAMED, "")
    }
}

fn is_word_part(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

/// The position after any white space and comments.
fn after_blanks(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() {
        match bytes[at] {
            b' ' | b'\t'..=b'\r' => at += 1,
            b'/' if after_comment(bytes, at) > at => at = after_comment(bytes, at),
            // The next line, the marks of direction, and the separators of lines and paragraphs.
            0xc2 if bytes.get(at + 1) == Some(&0x85) => at += 2,
            0xe2 if matches!(bytes[at + 1..], [0x80, 0x8e | 0x8f | 0xa8 | 0xa9, ..]) => at += 3,
            _ => break,
        }
    }
    at
}

fn after_comment(bytes: &[u8], mut at: usize) -> usize {
    let end = bytes.len();
    if at + 1 < end && bytes[at + 1] == b'/' {
        while at < end && bytes[at] != b'\n' {
            at += 1;
        }
    } else if at + 1 < end && bytes[at + 1] == b'*' {
        let mut depth: usize = 1;
        at += 2;
        while depth > 0 && at + 1 < end {
            match (bytes[at], bytes[at + 1]) {
                (b'/', b'*') => (depth, at) = (depth + 1, at + 2),
                (b'*', b'/') => (depth, at) = (depth - 1, at + 2),
                _ => at += 1,
            }
        }
        at = if depth > 0 { end } else { at };
    }
    at
}

fn after_word(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && is_word_part(bytes[at]) {
        at += 1;
    }
    at
}

fn after_token(bytes: &[u8], start: usize) -> usize {
    match bytes[start] {
        b'(' | b'[' | b'{' => after_group(bytes, start),
        b'"' => after_string(bytes, start),
        b'\'' => after_quote(bytes, start),
        first if is_word_part(first) => {
            let end = after_word(bytes, start);
            let mut next = end;
            while next < bytes.len() && bytes[next] == b'#' {
                next += 1;
            }
            match &bytes[start..end] {
                [b'r'] | [b'b' | b'c', b'r'] if bytes.get(next) == Some(&b'"') => {
                    after_string(bytes, next)
                }
                [b'r'] if next == end + 1 => after_word(bytes, next),
                _ => end,
            }
        }
        _ => start + 1,
    }
}

/// Most of a crate is skipped here, in a build without optimisation, so the loop stays plain.
fn after_group(bytes: &[u8], mut at: usize) -> usize {
    let end = bytes.len();
    let mut depth: usize = 0;
    while at < end {
        match bytes[at] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 1 => return at + 1,
            b')' | b']' | b'}' => depth -= 1,
            b'"' => at = after_string(bytes, at) - 1,
            b'\'' => at = after_quote(bytes, at) - 1,
            b'/' => at = after_comment(bytes, at).max(at + 1) - 1,
            _ => {}
        }
        at += 1;
    }
    end
}

/// What stands before the `quote` tells whether the string is raw.
fn after_string(bytes: &[u8], quote: usize) -> usize {
    let mut hashes: usize = 0;
    while hashes < quote && bytes[quote - hashes - 1] == b'#' {
        hashes += 1;
    }
    let is_raw = hashes < quote && bytes[quote - hashes - 1] == b'r';
    let fence = &bytes[quote - if is_raw { hashes } else { 0 }..quote];
    let mut at = quote + 1;
    while at < bytes.len() {
        match bytes[at] {
            b'\\' if !is_raw => at += 1,
            b'"' if bytes[at + 1..].starts_with(fence) => return at + 1 + fence.len(),
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// A character or a lifetime.
fn after_quote(bytes: &[u8], quote: usize) -> usize {
    let mut at = quote + 1;
    match bytes.get(at) {
        Some(b'\\') => {
            at += 2;
            while at < bytes.len() && bytes[at] != b'\'' {
                at += 1;
            }
            at + 1
        }
        Some(&first) if is_word_part(first) => {
            at = after_word(bytes, at);
            at + usize::from(bytes.get(at) == Some(&b'\''))
        }
        _ => at + 2,
    }
}

#[cfg(test)]
mod tests {
    use super::Code;

    fn split(code: &Code) -> Vec<String> {
        code.tokens().map(|token| token.as_str().to_owned()).collect()
    }

    #[test]
    fn brackets_in_literals_and_comments_close_nothing() {
        let inside = r###"'}' '\'' '"' b'{' "}\"" r#"}"\"# br"\" 'a 'é' /* } /* ) */ */ // ]"###;
        let group = format!("{{ {inside}\n }}");
        assert_eq!(split(&Code::new(format!("r#fn {group} x"))), ["r#fn", &group, "x"]);
    }

    #[test]
    fn a_file_reads_as_it_does_for_rustc() {
        let read = |text| split(&Code::of_file(text, "a.rs".as_ref()));
        assert_eq!(read("\u{feff}#!/bin/run (\r\nfn \"a\r\nb\""), ["fn", "\"a\nb\""]);
        assert_eq!(read("#! /* */ [a] b"), ["#", "!", "[a]", "b"]);
    }

    #[test]
    fn broken_text_ends() {
        for text in ["(", "{ \"é", "'", "'\\", "/*", "r#\"", ")", "['", "('\\"] {
            let code = Code::new(text.to_owned());
            assert!(code.tokens().count() <= 1 && code.leaves().len() <= 1, "{text}");
            assert!(code.fingerprint().len() <= text.len());
        }
    }
}
