//! Every test builds straight code with `Program`, whose rolling methods check the result against
//! the original.

mod derivatives;
mod equations;
mod program;
mod random;
mod recurrences;
mod sums;
mod unroll;

use super::IndexPattern;
use super::rolled::Rolled;

fn iterations(rolled: &Rolled) -> Vec<usize> {
    rolled.loops.iter().map(|report| report.iterations).collect()
}

fn linear(step: i64) -> IndexPattern {
    IndexPattern::Linear { step }
}

fn is_linear(rolled: &Rolled) -> bool {
    rolled
        .loops
        .iter()
        .flat_map(|report| &report.patterns)
        .all(|pattern| matches!(pattern, IndexPattern::Linear { .. }))
}

/// `count` positions from `first` on, `step` apart.
fn every(first: usize, step: usize, count: usize) -> Vec<usize> {
    (0..count).map(|i| first + step * i).collect()
}
