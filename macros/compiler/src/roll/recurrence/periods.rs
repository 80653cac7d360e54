//! Guesses the lengths of steps, from how far apart equal ranges of tokens are.

use crate::graph::mix;
use crate::roll::thresholds::{GUESSES_PER_WINDOW, PERIOD_WINDOWS, Thresholds};

/// Of the polynomial hash of a range.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

pub fn guess(tokens: &[u64], thresholds: Thresholds) -> Vec<usize> {
    let mut periods: Vec<usize> = Vec::new();
    for window in PERIOD_WINDOWS {
        let counts = count_gaps(tokens, window, tokens.len() / thresholds.iterations);
        let mut frequent: Vec<usize> =
            (1..counts.len()).filter(|&gap| counts[gap] > thresholds.saving / 2).collect();
        if frequent.is_empty() {
            break;
        }
        frequent.sort_by_cached_key(|&gap| std::cmp::Reverse(counts[gap]));
        periods.extend(frequent.iter().take(GUESSES_PER_WINDOW));
    }
    periods.sort();
    periods.dedup();
    periods
}

/// By gap: how many ranges of `window` tokens were last seen that far back.
fn count_gaps(tokens: &[u64], window: usize, max_gap: usize) -> Vec<usize> {
    let mut counts: Vec<usize> = vec![0; max_gap + 1];
    // A range that loses its slot to another only loses a vote.
    let mut slots = vec![(0, 0); (4 * counts.len()).next_power_of_two().max(256)];
    let last_seen = &mut slots;
    let leaving_factor = BASE.wrapping_pow(window as u32);
    let mut hash: u64 = 0;
    let mut at: usize = 0;
    while at < tokens.len() {
        let leaving =
            if at >= window { tokens[at - window].wrapping_mul(leaving_factor) } else { 0 };
        hash = hash.wrapping_mul(BASE).wrapping_add(tokens[at]).wrapping_sub(leaving);
        let slot = mix(0, hash) as usize & (last_seen.len() - 1);
        let (seen, before) = last_seen[slot];
        if seen == hash && at - before <= max_gap {
            counts[at - before] += 1;
        }
        last_seen[slot] = (hash, at);
        at += 1;
    }
    counts
}
