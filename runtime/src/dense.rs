//! The result type of dense Jacobians and Hessians.

use crate::access::{check_len, dense_len};
use crate::heap::{Vec, vec};
use core::fmt::{self, Display, Formatter};
use core::ops::{Index, IndexMut};

/// A row-major matrix, indexed as `matrix[(row, column)]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense<T> {
    nrows: usize,
    ncols: usize,
    values: Vec<T>,
}

impl<T> Dense<T> {
    /// A matrix of zeros. Panics if its size overflows.
    #[doc(hidden)]
    #[track_caller]
    pub fn zeros(nrows: usize, ncols: usize) -> Self
    where
        T: Clone + Default,
    {
        Self { nrows, ncols, values: vec![T::default(); dense_len(nrows, ncols)] }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The entries, row by row.
    pub fn as_slice(&self) -> &[T] {
        &self.values
    }

    /// The entries, row by row, in the form that `jacobian_into` and `hessian_into` refill.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The entries, row by row, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }

    /// Overwrites `columns` with the entries, column by column. Panics unless it has
    /// `nrows() * ncols()` elements.
    #[track_caller]
    pub fn fill_column_major(&self, columns: &mut [T])
    where
        T: Copy,
    {
        check_len("columns", columns.len(), self.values.len());
        for col in 0..self.ncols {
            for row in 0..self.nrows {
                columns[col * self.nrows + row] = self.values[row * self.ncols + col];
            }
        }
    }

    #[track_caller]
    fn position(&self, row: usize, col: usize) -> usize {
        let Self { nrows, ncols, .. } = *self;
        assert!(
            row < nrows && col < ncols,
            "entry ({row}, {col}) is outside a {nrows} x {ncols} matrix"
        );
        row * ncols + col
    }
}

impl<T> Default for Dense<T> {
    fn default() -> Self {
        Self { nrows: 0, ncols: 0, values: Vec::new() }
    }
}

/// Prints a line for each row, honouring a width and a precision such as `{:8.3}`.
impl<T: Display> Display for Dense<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} matrix", self.nrows, self.ncols)?;
        for (at, value) in self.values.iter().enumerate() {
            f.write_str(if at % self.ncols == 0 { "\n " } else { " " })?;
            value.fmt(f)?;
        }
        Ok(())
    }
}

impl<T> Index<(usize, usize)> for Dense<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        &self.values[self.position(row, col)]
    }
}

impl<T> IndexMut<(usize, usize)> for Dense<T> {
    #[track_caller]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        let position = self.position(row, col);
        &mut self.values[position]
    }
}
