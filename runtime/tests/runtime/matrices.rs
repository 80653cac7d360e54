//! `Sparse`, `Csc` and `Dense`.

use crate::allocations::allocations_in;
use rolldiff::__private as rt;
use rolldiff::{Csc, Dense, Real, Sparse, Structure};

fn structure(ncols: usize, symmetric: bool, rows: &[&[(u32, f64)]]) -> &'static Structure {
    let offsets = (0..=rows.len()).map(|row| rows[..row].concat().len() as u32);
    let entries = rows.concat();
    let has_constants = entries.iter().any(|entry| entry.1 != 0.0);
    Box::leak(Box::new(Structure::__new(
        ncols,
        symmetric,
        Vec::leak(offsets.flat_map(u32::to_le_bytes).collect()),
        Vec::leak(entries.iter().flat_map(|entry| entry.0.to_le_bytes()).collect()),
        Vec::leak(
            entries
                .iter()
                .filter(|_| has_constants)
                .flat_map(|entry| entry.1.to_le_bytes())
                .collect(),
        ),
    )))
}

fn fixed_values<'a, T: Real>(
    matrix: &'a mut Sparse<T>,
    structure: &'static Structure,
) -> &'a mut [T] {
    rt::fixed_values(rt::Target::Sparse(matrix), structure)
}

fn wide() -> &'static Structure {
    structure(3, false, &[&[(1, 1.0), (2, 2.0)], &[(0, 3.0), (2, 4.0)]])
}

fn triangle() -> &'static Structure {
    structure(3, true, &[&[(0, 1.0)], &[], &[(0, 2.0), (1, 3.0), (2, 4.0)]])
}

fn matrix(structure: &'static Structure) -> Sparse<f64> {
    let mut matrix = Sparse::new();
    fixed_values(&mut matrix, structure);
    matrix
}

#[test]
fn results_can_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Sparse<f64>, Csc<f32>, Dense<f64>)>();
}

#[test]
fn a_fixed_structure_is_built_once_and_again_after_another() {
    let (first, mut matrix) = (wide(), Sparse::<f32>::new());
    fixed_values(&mut matrix, first)[0] = 9.0;
    assert_eq!(
        allocations_in(|| assert_eq!(fixed_values(&mut matrix, first), [9.0, 2.0, 3.0, 4.0])),
        0
    );
    assert_eq!(matrix.revision(), 1);
    let without_constants =
        structure(3, true, &[&[(0, 0.0)], &[], &[(0, 0.0), (1, 0.0), (2, 0.0)]]);
    assert_eq!(fixed_values(&mut matrix, without_constants), [0.0; 4]);
    assert_eq!(fixed_values(&mut matrix, first), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(matrix.revision(), 3);
}

#[test]
fn a_general_matrix_converts_and_multiplies() {
    let matrix = matrix(wide());
    assert_eq!(
        matrix.triplets().collect::<Vec<_>>(),
        [(0, 1, 1.0), (0, 2, 2.0), (1, 0, 3.0), (1, 2, 4.0)]
    );
    assert_eq!([matrix.get(1, 0), matrix.get(0, 0), matrix.get(2, 0)], [Some(3.0), None, None]);
    assert_eq!(matrix.to_dense().as_slice(), [0.0, 1.0, 2.0, 3.0, 0.0, 4.0]);
    assert_eq!(matrix.mul_vec(&[1.0, 10.0, 100.0]), [210.0, 403.0]);
    assert_eq!(matrix.to_full(), matrix);
    assert_eq!(
        matrix.to_csc().into_parts(),
        (vec![0, 1, 2, 4], vec![1, 0, 0, 1], vec![3.0, 1.0, 2.0, 4.0])
    );
    assert_eq!(matrix.into_parts(), (vec![0, 2, 4], vec![1, 2, 0, 2], vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn a_lower_triangle_stands_for_both() {
    let matrix = matrix(triangle());
    assert_eq!(matrix.get(1, 2), Some(3.0));
    assert_eq!(matrix.to_dense().as_slice(), [1.0, 0.0, 2.0, 0.0, 0.0, 3.0, 2.0, 3.0, 4.0]);
    let mut product = [f64::NAN; 3];
    matrix.mul_vec_into(&[1.0, 10.0, 100.0], &mut product);
    assert_eq!(product, [201.0, 300.0, 432.0]);
    let full = matrix.to_full();
    assert!(!full.is_symmetric());
    assert_eq!(
        full.into_parts(),
        (vec![0, 2, 3, 6], vec![0, 2, 2, 0, 1, 2], vec![1.0, 2.0, 3.0, 2.0, 3.0, 4.0])
    );
}

#[test]
fn a_csc_says_where_its_columns_start_and_where_its_values_came_from() {
    let mut csc = matrix(wide()).to_csc();
    assert_eq!((csc.nrows(), csc.ncols(), csc.nnz(), csc.is_symmetric()), (2, 3, 4, false));
    assert_eq!((csc.col_offsets(), csc.row_indices()), (&[0, 1, 2, 4][..], &[1, 0, 0, 1][..]));
    assert_eq!(csc.permutation(), [2, 0, 1, 3]);

    csc.refill(&matrix(structure(3, true, &[&[(0, 1.0)], &[], &[(0, 2.0), (2, 4.0)]])));
    assert!(csc.is_symmetric());
    assert_eq!((csc.col_offsets(), csc.row_indices()), (&[0, 2, 2, 3][..], &[0, 2, 2][..]));
    assert_eq!(csc.permutation(), [0, 1, 2]);
}

#[test]
fn a_column_major_fill_overwrites_everything() {
    let cases = [
        (wide(), &[0.0, 3.0, 1.0, 0.0, 2.0, 4.0][..]),
        (triangle(), &[1., 0., 2., 0., 0., 3., 2., 3., 4.]),
    ];
    for (structure, expected) in cases {
        let (sparse, mut columns) = (matrix(structure), vec![f64::NAN; expected.len()]);
        assert_eq!(allocations_in(|| sparse.fill_column_major(&mut columns)), 0);
        assert_eq!(columns, expected);
        columns.fill(f64::NAN);
        sparse.to_dense().fill_column_major(&mut columns);
        assert_eq!(columns, expected);
    }
}

#[test]
#[should_panic(expected = "columns")]
fn a_dense_column_major_fill_refuses_a_longer_buffer() {
    matrix(wide()).to_dense().fill_column_major(&mut [0.0; 9]);
}

#[test]
#[should_panic(expected = "columns")]
fn a_sparse_column_major_fill_refuses_a_longer_buffer() {
    matrix(wide()).fill_column_major(&mut [0.0; 9]);
}

#[test]
fn a_csc_refill_is_never_stale() {
    let first = wide();
    let mut source = matrix(first);
    let mut csc = source.to_csc();
    fixed_values(&mut source, first)[2] = 7.0;
    assert_eq!(allocations_in(|| assert!(!csc.refill(&source))), 0);
    assert_eq!(csc.values(), [7.0, 1.0, 2.0, 4.0]);
    assert!(!csc.refill(&matrix(wide())));
    let other = matrix(triangle());
    assert_eq!((other.revision(), other.nnz()), (source.revision(), source.nnz()));
    assert!(csc.refill(&other));
    assert_eq!(csc, other.to_csc());
}

#[test]
fn display_prints_small_matrices_and_draws_large_ones() {
    assert_eq!(Sparse::<f64>::new().to_string(), "0 x 0 sparse matrix, nnz = 0");
    assert_eq!(
        format!("{:.1}", matrix(wide())),
        "2 x 3 sparse matrix, nnz = 4\n   . 1.0 2.0\n 3.0   . 4.0"
    );
    let corners = matrix(structure(960, false, &[&[(0, 1.0)], &[(959, 1.0)]]));
    let (rule, gap) = ("─".repeat(48), "\u{2800}".repeat(46));
    assert_eq!(
        corners.to_string(),
        format!("2 x 960 sparse matrix, nnz = 2\n┌{rule}┐\n│⠁{gap}⠈│\n└{rule}┘")
    );
}

#[test]
#[should_panic(expected = "entry (0, 3) is outside a 2 x 3 matrix")]
fn a_dense_column_does_not_spill_into_the_next_row() {
    let _ = matrix(wide()).to_dense()[(0, 3)];
}

#[test]
fn a_dense_matrix_prints_by_rows() {
    let mut matrix = rolldiff::Dense::<f64>::zeros(2, 2);
    matrix[(0, 1)] = -1.5;
    assert_eq!(format!("{matrix:4.1}"), "2 x 2 matrix\n  0.0 -1.5\n  0.0  0.0");
}
