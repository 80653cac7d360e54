//! Cuts a loop into pieces whose indices are linear, which is by far the fastest pattern in lanes.
//!
//! It may drop a few odd iterations, split at a few bends, and put a short period of iterations
//! into one body.

use crate::roll::thresholds::{MAX_BUNDLES, MAX_DROPPED_PERIODS, MAX_PERIOD, MAX_PIECES};
use std::ops::Range;

/// Each piece is a range of the old iterations, of which every `period` make a new one.
pub struct Pieces {
    pub period: usize,
    pub ranges: Vec<Range<usize>>,
}

/// `sequences` are the distinct indices of a body of `bundles` nodes, each with one entry per
/// iteration.
pub fn straighten(
    sequences: &[Vec<i64>],
    iterations: usize,
    bundles: usize,
    min_iterations: usize,
) -> Pieces {
    let cut = |sequences: &[&[i64]]| {
        (1..=MAX_PERIOD).find_map(|period| {
            let ranges = linear_ranges(sequences, iterations, period, min_iterations)?;
            let copies = period * ranges.len();
            (copies == 1 || copies * bundles <= MAX_BUNDLES).then_some(Pieces { period, ranges })
        })
    };
    // An index that needs a table whatever is done should not stop the others from becoming linear.
    let regular: Vec<&[i64]> =
        sequences.iter().map(Vec::as_slice).filter(|&one| cut(&[one]).is_some()).collect();
    cut(&regular)
        .unwrap_or_else(|| Pieces { period: 1, ranges: std::iter::once(0..iterations).collect() })
}

fn linear_ranges(
    sequences: &[&[i64]],
    iterations: usize,
    period: usize,
    min_iterations: usize,
) -> Option<Vec<Range<usize>>> {
    let max_dropped = (MAX_DROPPED_PERIODS * period).min(iterations / 4);
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut start: usize = 0;
    let mut dropped: usize = 0;
    while start < iterations {
        let ends = sequences.iter().map(|sequence| linear_until(sequence, start, period));
        let trips = (ends.min().unwrap_or(iterations) - start) / period;
        if trips >= min_iterations {
            ranges.push(start..start + trips * period);
            start += trips * period;
        } else {
            (start, dropped) = (start + 1, dropped + 1);
        }
        (dropped <= max_dropped && ranges.len() <= MAX_PIECES).then_some(())?;
    }
    Some(ranges)
}

/// The end of the range from `start` in which every entry is the same amount above the one a
/// `period` before.
fn linear_until(sequence: &[i64], start: usize, period: usize) -> usize {
    let mut end = start + period;
    let Some(next) = sequence.get(end) else { return sequence.len() };
    let step = next.wrapping_sub(sequence[start]);
    while end < sequence.len() && sequence[end].wrapping_sub(sequence[end - period]) == step {
        end += 1;
    }
    end
}

pub fn is_linear(sequence: &[i64], period: usize) -> bool {
    linear_until(sequence, 0, period) == sequence.len()
}
