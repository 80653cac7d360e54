//! Greedy graph colourings.
//!
//! Both hand out 64 colours in a round, and keep in one word the colours that meet at each row or
//! column. A round thus reads each entry twice at most, where visiting the neighbours' neighbours
//! would be quadratic in a long row.

use crate::heap::{Vec, vec};
use crate::sparse::Pattern;
use core::cmp::Reverse;

/// The colour of a row that needs none.
pub const NONE: u32 = u32::MAX;

/// Colours the chosen rows so that no two of a colour have an entry in the same chosen column.
pub fn distance_two(
    pattern: &Pattern,
    row_chosen: impl Fn(usize) -> bool,
    col_chosen: impl Fn(usize) -> bool,
) -> Vec<u32> {
    let columns = |row: usize| pattern.row(row).iter().copied().filter(|&col| col_chosen(col));
    let mut colours = vec![NONE; pattern.nrows()];
    let mut waiting =
        longest_first(pattern, |row| row_chosen(row) && columns(row).next().is_some());
    let mut first = 0;
    while !waiting.is_empty() {
        let mut meeting = vec![0_u64; pattern.ncols];
        waiting.retain(|&row| {
            let Some(free) = lowest_free(columns(row).map(|col| meeting[col])) else { return true };
            colours[row] = first + free;
            columns(row).for_each(|col| meeting[col] |= 1 << free);
            false
        });
        first += u64::BITS;
    }
    colours
}

/// Colours a symmetric pattern so that neighbours differ, and so do any two neighbours of a vertex
/// that both have lower colours than it. This is a restricted star colouring: an entry stands alone
/// in the row of its higher colour.
///
/// A dense row comes first and gets a low colour, so it puts no constraint on its neighbours.
pub fn star(pattern: &Pattern) -> Vec<u32> {
    let neighbours =
        |vertex: usize| pattern.row(vertex).iter().copied().filter(move |&other| other != vertex);
    let mut colours = vec![NONE; pattern.nrows()];
    let mut waiting = longest_first(pattern, |vertex| !pattern.row(vertex).is_empty());
    let mut first = 0;
    while !waiting.is_empty() {
        let mut meeting = vec![0_u64; pattern.nrows()];
        waiting.retain(|&vertex| {
            // The bits of this round's colours that are below a vertex's own: all of them, while it
            // has none.
            let below =
                |other: usize| !u64::MAX.unbounded_shl(colours[other].saturating_sub(first));
            let beyond_neighbours = neighbours(vertex).map(|other| meeting[other] & below(other));
            let Some(free) = lowest_free([meeting[vertex]].into_iter().chain(beyond_neighbours))
            else {
                return true;
            };
            colours[vertex] = first + free;
            neighbours(vertex).for_each(|other| meeting[other] |= 1 << free);
            false
        });
        first += u64::BITS;
    }
    colours
}

/// Rows of about the same length keep their order, which is the best one for a band.
fn longest_first(pattern: &Pattern, chosen: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..pattern.nrows()).filter(|&row| chosen(row)).collect();
    rows.sort_by_key(|&row| Reverse(pattern.span(row).len().ilog2()));
    rows
}

/// The lowest bit that is clear in all the words.
fn lowest_free(mut taken: impl Iterator<Item = u64>) -> Option<u32> {
    taken
        .try_fold(0, |all: u64, word| Some(all | word).filter(|&all| all != u64::MAX))
        .map(u64::trailing_ones)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn symmetric(size: usize, has_entry: impl Fn(usize, usize) -> bool) -> Pattern {
        let mut pattern = Pattern { ncols: size, ..Pattern::empty() };
        for row in 0..size {
            pattern
                .col_indices
                .extend((0..size).filter(|&col| has_entry(row.max(col), row.min(col))));
            pattern.end_row();
        }
        pattern
    }

    /// From nearly empty to so full that colouring takes three rounds.
    fn scattered() -> impl Iterator<Item = Pattern> {
        let percentile = |i: usize, j: usize| {
            ((i * 150 + j + 1) as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) / (u64::MAX / 100)
        };
        [1, 2, 5, 10, 30, 90]
            .into_iter()
            .map(move |percent| symmetric(150, |i, j| percentile(i, j) < percent))
    }

    fn are_distinct(mut colours: impl Iterator<Item = u32>) -> bool {
        let mut seen = HashSet::new();
        colours.all(|colour| colour != NONE && seen.insert(colour))
    }

    fn count(colours: Vec<u32>) -> usize {
        HashSet::<u32>::from_iter(colours).len()
    }

    #[test]
    fn rows_that_share_a_chosen_column_differ() {
        for pattern in scattered() {
            let colours = distance_two(&pattern, |row| row != 7, |col| col != 9);
            assert_eq!(colours[7], NONE);
            for col in (0..pattern.ncols).filter(|&col| col != 9) {
                assert!(are_distinct(
                    pattern.row(col).iter().filter(|&&row| row != 7).map(|&row| colours[row])
                ));
            }
        }
    }

    #[test]
    fn every_entry_stands_alone_in_the_row_of_its_higher_colour() {
        for pattern in scattered() {
            let colours = star(&pattern);
            for row in (0..pattern.nrows()).filter(|&row| !pattern.row(row).is_empty()) {
                let others =
                    pattern.row(row).iter().filter(|&&col| col != row).map(|&col| colours[col]);
                assert!(are_distinct(
                    others.filter(|&colour| colour <= colours[row]).chain([colours[row]])
                ));
            }
        }
    }

    #[test]
    fn bands_and_arrowheads_take_few_colours() {
        assert_eq!(count(distance_two(&symmetric(200, |i, j| i - j <= 2), |_| true, |_| true)), 5);
        assert_eq!(count(star(&symmetric(200, |i, j| i - j <= 1))), 3);
        assert_eq!(count(star(&symmetric(200, |i, j| i == j || i == 199))), 2);
    }
}
