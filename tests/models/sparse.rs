//! When a `Sparse` keeps its structure, and when it is rebuilt.

use crate::harness::Flat;
use rolldiff::{Sparse, model};

fn pattern(matrix: &Sparse<f64>) -> Vec<(usize, usize)> {
    matrix.triplets().map(|(row, column, _)| (row, column)).collect()
}

#[model(sparse_jacobian)]
fn upwind(x: &[f64]) -> Vec<f64> {
    x.windows(3).map(|w| if w[1] > 0.0 { w[1] * w[0] } else { w[1] * w[2] }).collect()
}

#[model(sparse_jacobian)]
fn switch(x: &[f64; 3]) -> f64 {
    if x[1] > 0.0 { x[1] * x[0] } else { x[1] * x[2] }
}

#[test]
fn both_sides_of_a_branch_are_covered() {
    let calls: [fn(&[f64; 3], &mut Sparse<f64>); 2] = [
        |x, j| _ = upwind::sparse_jacobian_into(x, j),
        |x, j| _ = switch::sparse_jacobian_into(x, j),
    ];
    for call in calls {
        let mut jacobian = Sparse::new();
        call(&[2.0, 1.0, 3.0], &mut jacobian);
        let revision = jacobian.revision();
        assert_eq!(jacobian.values(), [1.0, 2.0, 0.0]);
        call(&[2.0, -1.0, 3.0], &mut jacobian);
        assert_eq!(jacobian.values(), [0.0, 3.0, -1.0]);
        call(&[0.0; 3], &mut jacobian);
        assert_eq!((jacobian.nnz(), jacobian.revision()), (3, revision));
    }
}

#[test]
fn another_length_or_model_rebuilds() {
    let mut jacobian = Sparse::new();
    upwind::sparse_jacobian_into(&[1.0; 5], &mut jacobian);
    let first = jacobian.revision();
    upwind::sparse_jacobian_into(&[1.0; 4], &mut jacobian);
    let second = jacobian.revision();
    assert_eq!(
        (jacobian.nrows(), jacobian.ncols(), jacobian.row_offsets()),
        (2, 4, &[0, 3, 6][..])
    );
    switch::sparse_jacobian_into(&[1.0; 3], &mut jacobian);
    assert_eq!(pattern(&jacobian), [(0, 0), (0, 1), (0, 2)]);
    assert!(first < second && second < jacobian.revision());
}

#[test]
fn index_data_is_followed() {
    #[model(sparse_hessian)]
    fn products(x: &[f64], pairs: &[(usize, usize)]) -> f64 {
        pairs.iter().map(|&(i, j)| x[i] * x[j]).sum()
    }
    let mut hessian = Sparse::new();
    products::sparse_hessian_into(&[1.0; 3], &[(0, 2)], &mut hessian);
    let revision = hessian.revision();
    assert!(hessian.is_symmetric());
    assert_eq!(pattern(&hessian), [(2, 0)]);
    products::sparse_hessian_into(&[1.0; 3], &[(1, 1)], &mut hessian);
    assert_eq!(hessian.flat(), [0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
    assert!(hessian.revision() > revision);
}

#[test]
fn an_index_from_the_inputs_only_grows_the_structure() {
    #[model(sparse_jacobian)]
    fn lookup(x: &[f64]) -> f64 {
        2.0 * x[x[0] as usize]
    }
    let mut jacobian = Sparse::new();
    lookup::sparse_jacobian_into(&[1.5, 0.0, 0.0], &mut jacobian);
    lookup::sparse_jacobian_into(&[2.5, 0.0, 0.0], &mut jacobian);
    let revision = jacobian.revision();
    assert_eq!(jacobian.flat(), [0.0, 0.0, 2.0]);
    lookup::sparse_jacobian_into(&[1.5, 0.0, 0.0], &mut jacobian);
    assert_eq!((jacobian.flat(), jacobian.revision()), (vec![0.0, 2.0, 0.0], revision));
}

#[test]
fn a_list_made_in_a_branch_recalls_nothing_of_earlier_calls() {
    #[model(sparse_jacobian, gradient)]
    fn total(x: &[f64]) -> f64 {
        let sines: Vec<f64> = x.iter().map(|x| x.sin()).collect();
        if x[0] > 0.0 {
            let squares: Vec<f64> = x.iter().map(|x| x * x).collect();
            (1..x.len()).map(|i| squares[i] * squares[i - 1] + sines[i]).sum()
        } else {
            0.0
        }
    }
    for x in [&[0.5; 90][..], &[0.7, 0.2, 0.3], &[-1.0, 2.0, 3.0]] {
        let jacobian = total::sparse_jacobian(x);
        crate::harness::assert_close(jacobian.values(), &total::gradient(x), 1e-14, "the gradient");
    }
}
