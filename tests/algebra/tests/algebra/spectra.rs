//! Eigenvalues and singular values that coincide, and factorisations that passive code has made.

use crate::harness::assert_close;
use nalgebra::{Cholesky, DMatrix, DVector, Dyn, LU, Matrix3, QR, SVD, Vector3};
use rolldiff::model;

/// With three, two and no equal values, and with two that nearly are.
fn stretches() -> Vec<Matrix3<f64>> {
    let turn = nalgebra::Rotation3::new(Vector3::new(0.3, -0.5, 0.8)).into_inner();
    let values = [[1.0, 1.0, 1.0], [2.0, 0.5, 0.5], [1.0, 2.0, 3.0], [1.0, 1.0 + 1e-9, 3.0]];
    let diagonals = values.map(|values| Matrix3::from_diagonal(&Vector3::from(values)));
    diagonals.iter().flat_map(|diagonal| [*diagonal, turn * diagonal * turn.transpose()]).collect()
}

#[test]
fn symmetric_functions_have_the_derivatives_of_their_polynomials() {
    #[model(gradient, hessian)]
    fn by_values(f: Matrix3<f64>) -> f64 {
        let cubes = (f + f.transpose()).symmetric_eigenvalues().map(|value| value.powi(3)).sum();
        cubes + f.singular_values().map(|value| value.powi(4)).sum() * f.singular_values().product()
    }

    #[model(gradient, hessian)]
    fn by_entries(f: Matrix3<f64>) -> f64 {
        let sum = f + f.transpose();
        (sum * sum * sum).trace() + (f.transpose() * f).norm_squared() * f.determinant()
    }

    for f in stretches() {
        let what = format!("at {f}");
        assert_close(
            by_values::gradient(f).as_slice(),
            by_entries::gradient(f).as_slice(),
            1e-7,
            &what,
        );
        assert_close(
            by_values::hessian(f).as_slice(),
            by_entries::hessian(f).as_slice(),
            1e-5,
            &what,
        );
    }
}

#[test]
fn derivatives_that_do_not_exist_are_nan() {
    #[model(gradient)]
    fn largest(a: Matrix3<f64>) -> f64 {
        a.singular_values()[0]
    }

    #[model(gradient)]
    fn direction(a: Matrix3<f64>) -> f64 {
        a.symmetric_eigen().eigenvectors[(1, 0)]
    }

    let has_nan = |gradient: Matrix3<f64>| gradient.iter().any(|entry| entry.is_nan());
    assert!(has_nan(largest::gradient(Matrix3::identity())));
    assert!(has_nan(direction::gradient(Matrix3::identity())));
    let lone = Matrix3::from_diagonal(&Vector3::new(2.0, 0.5, 0.5));
    assert_close(
        largest::gradient(lone).as_slice(),
        Matrix3::from_diagonal(&Vector3::x()).as_slice(),
        1e-14,
        "a lone value",
    );
}

#[test]
fn a_factorisation_from_outside_solves() {
    struct Factors {
        cholesky: Cholesky<f64, Dyn>,
        lu: LU<f64, Dyn, Dyn>,
        qr: QR<f64, Dyn, Dyn>,
        svd: SVD<f64, Dyn, Dyn>,
    }

    #[model(wrt(b), jacobian)]
    fn solved(of: &Factors, b: &DVector<f64>) -> DVector<f64> {
        of.cholesky.solve(b)
            + 2.0 * of.lu.solve(b).unwrap()
            + 4.0 * of.qr.solve(b).unwrap()
            + 8.0 * of.svd.solve(b, 1e-9).unwrap()
    }

    let a = DMatrix::from_row_slice(3, 3, &[1.0, 2.0, 0.5, 2.0, 9.0, 4.0, 0.5, 4.0, 7.0]);
    let factors = Factors {
        cholesky: a.clone().cholesky().unwrap(),
        lu: a.clone().lu(),
        qr: a.clone().qr(),
        svd: a.clone().svd(true, true),
    };
    let expected = 15.0 * a.try_inverse().unwrap();
    assert_close(
        solved::jacobian(&factors, &DVector::repeat(3, 1.0)).as_slice(),
        expected.as_slice(),
        1e-11,
        "Jacobian",
    );
}
