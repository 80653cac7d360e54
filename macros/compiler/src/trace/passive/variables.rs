//! Notes on each statement which of the tracer's Rust variables it names, so that no later stage
//! reads its code.

use crate::graph::{Effect, Piece, ResidualCode, Stmt};

/// A variable's name is this, and its number.
pub const PREFIX: &str = "__h";

pub fn note_variables(block: &mut [Stmt]) {
    for stmt in block {
        stmt.walk_mut(&mut |inner| {
            if let Stmt::Residual(residual) = inner {
                note(residual);
            }
        });
    }
}

fn note(ResidualCode { code, effect, variables, .. }: &mut ResidualCode) {
    let spelled = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Tokens(tokens) => format!(" {tokens} "),
        _ => " ".into(),
    };
    let text: String = code.iter().map(spelled).collect();
    let mut before = ["", ""];
    for word in text
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
    {
        if let Some(number) = word.strip_prefix(PREFIX).and_then(|number| number.parse().ok()) {
            variables.named.push(number);
            match before {
                [_, "let"] | ["let", "mut"] => variables.declared.push(number),
                [_, "mut"] => variables.changed.push(number),
                _ => variables.changed.extend(matches!(effect, Effect::Local).then_some(number)),
            }
        }
        before = [before[1], word];
    }
    variables.lends_buffers =
        code.iter().any(|piece| matches!(piece, Piece::Text(text) if text == "mut "));
}
