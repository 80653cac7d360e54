//! Conversions to nalgebra-sparse, which has no views.

use crate::Sparse;
use nalgebra_sparse::{CscMatrix, CsrMatrix};

/// Has both triangles of a symmetric matrix.
impl<T: Copy> From<Sparse<T>> for CsrMatrix<T> {
    fn from(matrix: Sparse<T>) -> Self {
        let nrows = matrix.nrows();
        let ncols = matrix.ncols();
        let (offsets, indices, values) = matrix.into_full().into_parts();
        Self::try_from_csr_data(nrows, ncols, offsets, indices, values)
            .expect("columns are sorted and distinct")
    }
}

/// Has both triangles of a symmetric matrix.
impl<T: Copy> From<Sparse<T>> for CscMatrix<T> {
    fn from(matrix: Sparse<T>) -> Self {
        let nrows = matrix.nrows();
        let ncols = matrix.ncols();
        let (offsets, indices, values) = matrix.into_full().to_csc().into_parts();
        Self::try_from_csc_data(nrows, ncols, offsets, indices, values)
            .expect("rows are sorted and distinct")
    }
}
