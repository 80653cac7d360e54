//! Which entries of a Jacobian come from forward sweeps, and which from reverse sweeps.
//!
//! A long row needs a colour for each of its columns, but only one as a row. So the longest rows
//! may be set aside for reverse sweeps, or the longest columns for forward sweeps, and everything
//! else goes the other way.

use crate::heap::{Vec, vec};
use crate::sparse::Pattern;
use crate::tape::sweeps::DIRECTIONS;
use core::cmp::Reverse;

/// An entry is found forward if both its row and its column are, and otherwise both are found in
/// reverse.
pub enum Split {
    /// For each row, whether it is found in reverse.
    Rows(Vec<bool>),
    /// For each column, whether it is found forward.
    Columns(Vec<bool>),
}

impl Split {
    pub fn choose(rows: &Pattern, columns: &Pattern) -> Self {
        let (row_cost, long_rows) = set_aside(rows);
        let (column_cost, long_columns) = set_aside(columns);
        if row_cost <= column_cost { Self::Rows(long_rows) } else { Self::Columns(long_columns) }
    }

    pub fn forward_row(&self, row: usize) -> bool {
        !matches!(self, Self::Rows(reverse) if reverse[row])
    }

    pub fn reverse_row(&self, row: usize) -> bool {
        !matches!(self, Self::Rows(reverse) if !reverse[row])
    }

    pub fn forward_column(&self, col: usize) -> bool {
        !matches!(self, Self::Columns(forward) if !forward[col])
    }

    pub fn reverse_column(&self, col: usize) -> bool {
        !matches!(self, Self::Columns(forward) if forward[col])
    }
}

/// The longest rows to set aside so that a lower bound on the sweeps, and then on the colours, is
/// least.
fn set_aside(pattern: &Pattern) -> ((usize, usize), Vec<bool>) {
    let mut order: Vec<usize> = (0..pattern.nrows()).collect();
    order.sort_by_key(|&row| Reverse(pattern.span(row).len()));
    // The rest needs a colour for each entry of its longest row, and the rows set aside one for
    // each in a column.
    let cost = |rest: usize, aside: usize| {
        (rest.div_ceil(DIRECTIONS) + aside.div_ceil(DIRECTIONS), rest + aside)
    };
    let mut heights = vec![0; pattern.ncols];
    let mut tallest = 0;
    let mut best = ((usize::MAX, usize::MAX), 0);
    for (count, &row) in order.iter().enumerate() {
        best = best.min((cost(pattern.span(row).len(), tallest), count));
        for &col in pattern.row(row) {
            heights[col] += 1;
            tallest = tallest.max(heights[col]);
        }
    }
    let (least, count) = best.min((cost(0, tallest), order.len()));
    let mut is_aside = vec![false; pattern.nrows()];
    order[..count].iter().for_each(|&row| is_aside[row] = true);
    (least, is_aside)
}
