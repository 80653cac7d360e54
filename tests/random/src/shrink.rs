//! Makes a failing program smaller, at the marks that the generator has left in its text.

use crate::program::Program;
use std::ops::Range;
use std::time::{Duration, Instant};

/// Stops early after `patience`.
pub fn shrink(
    mut program: Program,
    patience: Duration,
    mut still_fails: impl FnMut(&Program) -> bool,
) -> Program {
    let start = Instant::now();
    let alone =
        |&derivative: &&'static str| Program { derivatives: vec![derivative], ..program.clone() };
    program =
        program.derivatives.iter().map(alone).find(&mut still_fails).unwrap_or(program.clone());
    loop {
        let before = program.text.len();
        for marks in [['«', '»'], ['‹', '›']] {
            let mut rank = 0;
            while let Some(region) = regions(&program.text, marks).into_iter().nth(rank) {
                if start.elapsed() > patience {
                    return program;
                }
                let replaced = |simpler: String| {
                    let text = format!(
                        "{}{simpler}{}",
                        &program.text[..region.start],
                        &program.text[region.end..]
                    );
                    Program { text, ..program.clone() }
                };
                match simpler(&program.text[region.clone()])
                    .into_iter()
                    .map(replaced)
                    .find(&mut still_fails)
                {
                    Some(smaller) => program = smaller,
                    None => rank += 1,
                }
            }
        }
        if program.text.len() == before {
            return program;
        }
    }
}

/// Nothing or an inner statement for a statement, and a constant or an operand for a float.
fn simpler(region: &str) -> Vec<String> {
    let (marks, least) =
        if region.starts_with('«') { (['«', '»'], "") } else { (['‹', '›'], "0.75f64") };
    let least = if region.len() > least.len() + 8 || least.is_empty() {
        Some(least.to_owned())
    } else {
        None
    };
    let inner =
        regions(region, marks).into_iter().skip(1).take(4).map(|inner| region[inner].to_owned());
    least.into_iter().chain(inner).collect()
}

/// With their marks, by where they start.
fn regions(text: &str, [open, close]: [char; 2]) -> Vec<Range<usize>> {
    let (mut found, mut starts) = (Vec::new(), Vec::new());
    for (at, next) in text.char_indices() {
        if next == open {
            starts.push(at);
        } else if next == close {
            found.push(starts.pop().expect("balanced marks")..at + close.len_utf8());
        }
    }
    found.sort_by_key(|region| region.start);
    found
}
