//! A column-major copy of a sparse matrix that is cheap to keep up to date.

use super::{Pattern, Sparse};
use crate::heap::Arc;
use crate::heap::Vec;

/// A matrix in compressed sparse column (CSC) form, with sorted rows in each column. Made by
/// [`Sparse::to_csc`].
#[derive(Clone, Debug)]
pub struct Csc<T> {
    /// The structure that `columns` and `origins` were computed from.
    original: Arc<Pattern>,
    columns: Pattern,
    origins: Vec<usize>,
    values: Vec<T>,
}

impl<T: Copy> Csc<T> {
    pub(super) fn new(matrix: &Sparse<T>) -> Self {
        let (columns, origins) = matrix.pattern.transposed();
        let values = origins.iter().map(|&origin| matrix.values[origin]).collect();
        Self { original: Arc::clone(&matrix.pattern), columns, origins, values }
    }

    /// Becomes a copy of `matrix`, and returns whether that changed the structure.
    ///
    /// While the structure stays the same, this only permutes the values and allocates nothing.
    pub fn refill(&mut self, matrix: &Sparse<T>) -> bool {
        if !Arc::ptr_eq(&self.original, &matrix.pattern) {
            if self.original != matrix.pattern {
                *self = Self::new(matrix);
                return true;
            }
            self.original = Arc::clone(&matrix.pattern);
        }
        for (value, &origin) in self.values.iter_mut().zip(&self.origins) {
            *value = matrix.values[origin];
        }
        false
    }
}

impl<T> Csc<T> {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.original.nrows()
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.original.ncols
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// Whether this is the lower triangle of a symmetric matrix.
    pub fn is_symmetric(&self) -> bool {
        self.original.symmetric
    }

    /// Where each column starts in [`row_indices`](Self::row_indices) and [`values`](Self::values),
    /// then `nnz()`.
    pub fn col_offsets(&self) -> &[usize] {
        &self.columns.row_offsets
    }

    /// The row of each stored entry, ascending within a column.
    pub fn row_indices(&self) -> &[usize] {
        &self.columns.col_indices
    }

    /// The stored entries, column by column.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// For each stored entry, its position in [`Sparse::values`].
    pub fn permutation(&self) -> &[usize] {
        &self.origins
    }

    /// The column offsets, the row indices and the values, as other libraries' CSC constructors
    /// take them.
    ///
    /// Of a symmetric matrix they are only the lower triangle.
    pub fn into_parts(self) -> (Vec<usize>, Vec<usize>, Vec<T>) {
        (self.columns.row_offsets, self.columns.col_indices, self.values)
    }
}

impl<T: PartialEq> PartialEq for Csc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.original == other.original && self.values == other.values
    }
}
