//! Conversions to faer.

use super::views::views;
use crate::{Csc, Dense, Sparse};
use faer::sparse::{SparseColMat, SparseColMatRef, SymbolicSparseColMat, SymbolicSparseColMatRef};
use faer::sparse::{SparseRowMat, SparseRowMatRef, SymbolicSparseRowMat, SymbolicSparseRowMatRef};
use faer::{Mat, MatRef};

impl<T> Dense<T> {
    /// A view without a copy.
    pub fn as_faer(&self) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(self.as_slice(), self.nrows(), self.ncols())
    }
}

impl<T: Copy> From<Dense<T>> for Mat<T> {
    fn from(matrix: Dense<T>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |row, col| matrix[(row, col)])
    }
}

/// Has both triangles of a symmetric matrix.
impl<T: Copy> From<Sparse<T>> for SparseRowMat<usize, T> {
    fn from(matrix: Sparse<T>) -> Self {
        let nrows = matrix.nrows();
        let ncols = matrix.ncols();
        let (offsets, indices, values) = matrix.into_full().into_parts();
        Self::new(SymbolicSparseRowMat::new_checked(nrows, ncols, offsets, None, indices), values)
    }
}

/// Has both triangles of a symmetric matrix.
impl<T: Copy> From<Sparse<T>> for SparseColMat<usize, T> {
    fn from(matrix: Sparse<T>) -> Self {
        let nrows = matrix.nrows();
        let ncols = matrix.ncols();
        let (offsets, indices, values) = matrix.into_full().to_csc().into_parts();
        Self::new(SymbolicSparseColMat::new_checked(nrows, ncols, offsets, None, indices), values)
    }
}

views!(Sparse, as_faer, as_faer_lower, SparseRowMatRef<'_, usize, T>, borrow_rows);
views!(Csc, as_faer, as_faer_lower, SparseColMatRef<'_, usize, T>, borrow_columns);

fn borrow_rows<T>(matrix: &Sparse<T>) -> SparseRowMatRef<'_, usize, T> {
    let offsets = matrix.row_offsets();
    let indices = matrix.col_indices();
    let structure = SymbolicSparseRowMatRef::new_checked(
        matrix.nrows(),
        matrix.ncols(),
        offsets,
        None,
        indices,
    );
    SparseRowMatRef::new(structure, matrix.values())
}

fn borrow_columns<T>(matrix: &Csc<T>) -> SparseColMatRef<'_, usize, T> {
    let offsets = matrix.col_offsets();
    let indices = matrix.row_indices();
    let structure = SymbolicSparseColMatRef::new_checked(
        matrix.nrows(),
        matrix.ncols(),
        offsets,
        None,
        indices,
    );
    SparseColMatRef::new(structure, matrix.values())
}
