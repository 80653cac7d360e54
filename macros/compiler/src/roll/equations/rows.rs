//! The roots that one loop computes, by iteration.

use super::search::{Model, Target};

/// A loop as a table of roots: a column for each statement of the body, and a row for each
/// iteration.
pub struct Rows {
    pub columns: Vec<Vec<usize>>,
    /// An estimate of the body's size.
    pub bundles: usize,
    pub is_linear: bool,
}

impl Rows {
    pub fn iterations(&self) -> usize {
        self.columns[0].len()
    }

    pub fn level(&self, model: &Model) -> u32 {
        model.roots[self.columns[0][0]].level
    }

    /// The root of the first term that the loop computes.
    pub fn first_term(&self, model: &Model) -> Option<usize> {
        let is_term = |root: &usize| matches!(model.roots[*root].target, Target::Sum { .. });
        self.columns.iter().map(|column| column[0]).filter(is_term).min()
    }
}
