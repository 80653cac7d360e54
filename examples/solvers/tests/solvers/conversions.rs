//! `Dense` and `Sparse` in other crates, read back with those crates' own accessors.

use faer::sparse::{SparseColMat, SparseRowMat};
use nalgebra_sparse::{CscMatrix, CsrMatrix};
use rolldiff::{Dense, Sparse};

/// Its Jacobian has an empty row, an empty column, and an entry that is zero at `X`.
#[rolldiff::model(jacobian, sparse_jacobian)]
fn wide(x: &[f64; 4]) -> [f64; 3] {
    [2.0 * x[1] + 3.0 * x[3], 1.0, x[0] * x[3]]
}

#[rolldiff::model(sparse_hessian)]
fn energy(x: &[f64]) -> f64 {
    x[0] * x[0] + 3.0 * x[0] * x[2] + 4.0 * x[1] * x[2] + 2.5 * x[2] * x[2]
}

type Rows = &'static [&'static [f64]];

const X: [f64; 4] = [0.0, 1.0, 1.0, 5.0];
const WIDE: Rows = &[&[0.0, 2.0, 0.0, 3.0], &[0.0; 4], &[5.0, 0.0, 0.0, 0.0]];
const WHOLE: Rows = &[&[2.0, 0.0, 3.0], &[0.0, 0.0, 4.0], &[3.0, 4.0, 5.0]];
const LOWER: Rows = &[&[2.0, 0.0, 0.0], &[0.0; 3], &[3.0, 4.0, 5.0]];

fn general() -> Sparse<f64> {
    wide::sparse_jacobian(&X)
}

fn symmetric() -> Sparse<f64> {
    energy::sparse_hessian(&X[..3])
}

/// Each matrix, what an owned conversion must make of it, and how many entries that stores.
fn sparse_cases() -> [(Sparse<f64>, Rows, usize); 3] {
    [(general(), WIDE, 4), (symmetric(), WHOLE, 6), (Sparse::new(), &[], 0)]
}

fn dense_cases() -> [(Dense<f64>, Rows); 2] {
    [(wide::jacobian(&X), WIDE), (Dense::default(), &[])]
}

fn rows((nrows, ncols): (usize, usize), entry: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    (0..nrows).map(|i| (0..ncols).map(|j| entry(i, j)).collect()).collect()
}

/// For the sparse types of faer and sprs, whose `get` gives an `Option`.
macro_rules! sparse_rows {
    ($matrix:expr) => {
        rows($matrix.shape(), |i, j| $matrix.get(i, j).copied().unwrap_or(0.0))
    };
}

#[test]
fn nalgebra_gets_columns_in_each_version() {
    for (dense, expected) in dense_cases() {
        let matrix = nalgebra_0_32::DMatrix::from(dense.clone());
        assert_eq!(rows(matrix.shape(), |i, j| matrix[(i, j)]), expected);
        let matrix = nalgebra::DMatrix::from(dense.clone());
        assert_eq!(rows(matrix.shape(), |i, j| matrix[(i, j)]), expected);
        let matrix = nalgebra_sparse::na::DMatrix::from(dense.clone());
        assert_eq!(rows(matrix.shape(), |i, j| matrix[(i, j)]), expected);

        let mut filled = nalgebra::DMatrix::repeat(dense.nrows(), dense.ncols(), f64::NAN);
        dense.fill_column_major(filled.as_mut_slice());
        assert_eq!(rows(filled.shape(), |i, j| filled[(i, j)]), expected);
    }
}

#[test]
fn ndarray_borrows_or_takes_the_values() {
    for (dense, expected) in dense_cases() {
        let (view, address) = (dense.as_ndarray(), dense.as_slice().as_ptr());
        assert_eq!(rows(view.dim(), |i, j| view[[i, j]]), expected);
        assert_eq!(view.as_ptr(), address);
        let array = ndarray::Array2::from(dense);
        assert_eq!(rows(array.dim(), |i, j| array[[i, j]]), expected);
        assert_eq!(array.as_ptr(), address);
    }
}

#[test]
fn faer_borrows_or_copies_a_dense_matrix() {
    for (dense, expected) in dense_cases() {
        let view = dense.as_faer();
        assert_eq!(rows(view.shape(), |i, j| view[(i, j)]), expected);
        assert_eq!(view.as_ptr(), dense.as_slice().as_ptr());
        let matrix = faer::Mat::from(dense);
        assert_eq!(rows(matrix.shape(), |i, j| matrix[(i, j)]), expected);
    }
}

#[test]
fn an_owned_sparse_matrix_has_both_triangles_and_keeps_its_zeros() {
    for (sparse, expected, nnz) in sparse_cases() {
        let csr = CsrMatrix::from(sparse.clone());
        assert_eq!(
            rows((csr.nrows(), csr.ncols()), |i, j| csr.index_entry(i, j).into_value()),
            expected
        );
        let csc = CscMatrix::from(sparse.clone());
        assert_eq!(
            rows((csc.nrows(), csc.ncols()), |i, j| csc.index_entry(i, j).into_value()),
            expected
        );
        let (by_rows, by_columns) =
            (SparseRowMat::from(sparse.clone()), SparseColMat::from(sparse.clone()));
        assert_eq!(sparse_rows!(by_rows.as_ref()), expected);
        assert_eq!(sparse_rows!(by_columns.as_ref()), expected);
        let sprs = sprs::CsMat::from(sparse);
        assert_eq!(sparse_rows!(sprs), expected);
        assert_eq!(
            [csr.nnz(), csc.nnz(), by_rows.val().len(), by_columns.val().len(), sprs.nnz()],
            [nnz; 5]
        );
    }
}

#[test]
fn a_general_matrix_moves_its_values_into_csr() {
    let matrices = [general(), general(), general()];
    let addresses = matrices.each_ref().map(|matrix| matrix.values().as_ptr());
    let [a, b, c] = matrices;
    let (a, b, c) = (CsrMatrix::from(a), SparseRowMat::from(b), sprs::CsMat::from(c));
    assert_eq!([a.values().as_ptr(), b.val().as_ptr(), c.data().as_ptr()], addresses);
}

macro_rules! view_tests {
    ($($name:ident: $matrix:expr, $whole:ident, $lower:ident, $values:ident;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn borrow_what_is_stored() {
                let (general, symmetric) = ($matrix(general()), $matrix(symmetric()));
                assert_eq!(sparse_rows!(general.$whole()), WIDE);
                assert_eq!(sparse_rows!(symmetric.$lower()), LOWER);
                assert_eq!(general.$whole().$values().as_ptr(), general.values().as_ptr());
            }

            #[test]
            fn show_both_triangles_after_to_full() {
                let full = $matrix(symmetric().to_full());
                assert_eq!(sparse_rows!(full.$whole()), WHOLE);
            }

            #[test]
            #[should_panic(expected = "only the lower triangle of this symmetric matrix is stored")]
            fn refuse_a_triangle_as_a_matrix() {
                $matrix(symmetric()).$whole();
            }

            #[test]
            #[should_panic(expected = "this matrix is not a lower triangle")]
            fn refuse_a_matrix_as_a_triangle() {
                $matrix(general()).$lower();
            }
        }
    )+};
}

fn by_columns(matrix: Sparse<f64>) -> rolldiff::Csc<f64> {
    matrix.to_csc()
}

view_tests! {
    faer_row_views: std::convert::identity, as_faer, as_faer_lower, val;
    faer_column_views: by_columns, as_faer, as_faer_lower, val;
    sprs_row_views: std::convert::identity, as_sprs, as_sprs_lower, data;
    sprs_column_views: by_columns, as_sprs, as_sprs_lower, data;
}
