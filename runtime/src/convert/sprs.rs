//! Conversions to sprs.

use super::views::views;
use crate::{Csc, Sparse};
use sprs::{CsMat, CsMatView};

/// In CSR form. Has both triangles of a symmetric matrix.
impl<T: Copy> From<Sparse<T>> for CsMat<T> {
    fn from(matrix: Sparse<T>) -> Self {
        let shape = (matrix.nrows(), matrix.ncols());
        let (offsets, indices, values) = matrix.into_full().into_parts();
        Self::new(shape, offsets, indices, values)
    }
}

views!(Sparse, as_sprs, as_sprs_lower, CsMatView<'_, T>, borrow_rows);
views!(Csc, as_sprs, as_sprs_lower, CsMatView<'_, T>, borrow_columns);

fn borrow_rows<T>(matrix: &Sparse<T>) -> CsMatView<'_, T> {
    CsMatView::new(
        (matrix.nrows(), matrix.ncols()),
        matrix.row_offsets(),
        matrix.col_indices(),
        matrix.values(),
    )
}

fn borrow_columns<T>(matrix: &Csc<T>) -> CsMatView<'_, T> {
    CsMatView::new_csc(
        (matrix.nrows(), matrix.ncols()),
        matrix.col_offsets(),
        matrix.row_indices(),
        matrix.values(),
    )
}
