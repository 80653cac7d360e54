//! Determinants, inverses and factorisations, up to second derivatives.

use crate::harness::{Flat, assert_close, differences};
use nalgebra::*;

algebra! { |x: [f64; 6], p| [6], [jacobian, vjp, weighted_hessian]
    fn small_inverses() -> (Matrix2<f64>, Matrix3<f64>, f64) {
        let small = Matrix2::new(x[0] + 2.0, x[1], x[2], x[3] + 2.0);
        let m = Matrix3::from_fn(|i, j| x[i] * x[j + 3] + if i == j { 2.0 } else { 0.0 });
        let single = Matrix1::new(x[0]).try_inverse().unwrap().determinant();
        (small.try_inverse().unwrap(), m.try_inverse().unwrap_or_else(Matrix3::zeros), m.determinant() * small.determinant() + single)
    }
    fn static_lu() -> (Vector3<f64>, f64) {
        let m = Matrix3::new(x[0], 3.0, x[1], x[2], x[3], -2.0, -x[4], 0.1, x[5] + 4.0);
        let lu = m.lu();
        assert!(m.norm() > 0.0);
        (lu.solve(&Vector3::new(x[0], 1.0, x[5])).unwrap(), if lu.is_invertible() { LU::new(m).determinant() } else { 0.0 })
    }
    fn static_cholesky() -> (Vector3<f64>, [f64; 3]) {
        // Only the lower triangle counts.
        let m = Matrix3::from_fn(|i, j| x[i] * x[j + 3] * 0.3 + if i == j { 3.0 } else { 0.0 });
        let factors = m.cholesky().expect("positive definite");
        let mut b = Vector3::new(x[0], 1.0, x[5]);
        factors.solve_mut(&mut b);
        (b, [factors.determinant() + factors.ln_determinant(), factors.l()[(2, 1)], Cholesky::new(m).unwrap().unpack()[(1, 1)]])
    }
}

algebra! { |x: [f64; 6], p| [6], [jacobian]
    fn larger_inverse() -> (Matrix4<f64>, f64) {
        let m = Matrix4::from_fn(|i, j| x[(i + 2 * j) % 6] + if i + j == 3 { 4.0 } else { 0.0 });
        (m.try_inverse().unwrap(), m.determinant())
    }
    fn triangles() -> [Vector3<f64>; 2] {
        let (m, b) = (Matrix3::from_fn(|i, j| x[i] + x[j + 3]), Vector3::new(x[0], 1.0, x[5]));
        [
            m.solve_lower_triangular(&b).unwrap() + m.tr_solve_lower_triangular(&b).unwrap() * 2.0,
            m.solve_upper_triangular(&b).unwrap() + m.tr_solve_upper_triangular(&b).unwrap() * 2.0,
        ]
    }
    fn failures() -> [f64; 3] {
        let (singular, b) = (Matrix2::new(x[0], 0.0, x[1], 0.0), Vector2::new(x[2], x[3]));
        let fallback = |solution: Option<Vector2<f64>>| solution.map_or(x[4], |solution| solution.x);
        let indefinite = Matrix2::new(x[0] - 1.0, 0.0, 0.0, 1.0);
        [
            fallback(singular.lu().solve(&b)),
            match singular.try_inverse() { Some(inverse) => inverse.sum(), None => x[5] },
            fallback(indefinite.cholesky().map(|factors| factors.solve(&b))),
        ]
    }
}

algebra! { |x: [f64], p| [1, 2, 5], [jacobian, vjp, weighted_hessian, sparse_jacobian]
    fn dynamic_lu() -> (DVector<f64>, f64) {
        let n = x.len();
        let m = DMatrix::from_fn(n, n, |i, j| (x[i] * x[j] + j as f64).sin() + if (i + 1) % n == j { 4.0 } else { 0.0 });
        let determinant = m.determinant();
        (m.lu().solve(&DVector::from_column_slice(x)).unwrap(), determinant)
    }
    fn dynamic_cholesky() -> (DVector<f64>, f64) {
        let (n, v) = (x.len(), DVector::from_column_slice(x));
        let kernel = DMatrix::from_fn(n, n, |i, j| (-(x[i] - x[j]).powi(2)).exp()) + DMatrix::identity(n, n);
        let factors = kernel.cholesky().unwrap();
        (factors.solve(&v), factors.ln_determinant())
    }
}

algebra! { |x: [f64], p| [6], [jacobian]
    fn dynamic_inverses() -> (DMatrix<f64>, DMatrix<f64>) {
        let m = &p.design + DMatrix::from_diagonal(&DVector::from_column_slice(x));
        ((&m * m.transpose()).cholesky().unwrap().inverse() + m.clone().lu().try_inverse().unwrap(), m.try_inverse().unwrap())
    }
    fn passive_factors() -> (DVector<f64>, Vector3<f64>) {
        let v = DVector::from_column_slice(x);
        (p.design.clone().lu().solve(&v).unwrap(), (p.inertia * p.inertia.transpose()).cholesky().unwrap().solve(&v.fixed_rows::<3>(1)))
    }
}

#[test]
fn a_singular_matrix_has_the_derivatives_of_its_determinant() {
    #[rolldiff::model(gradient, hessian)]
    fn volume(m: &DMatrix<f64>) -> f64 {
        m.determinant()
    }

    for zero_columns in 1..=3 {
        let m = DMatrix::from_fn(4, 4, |i, j| {
            if j < zero_columns { 0.0 } else { (1.0 + (i * i * j + j) as f64).sin() }
        });
        let at = |x: &[f64]| DMatrix::from_column_slice(4, 4, x);
        assert_close(
            volume::gradient(&m).as_slice(),
            &differences(m.as_slice(), &|x| vec![volume(&at(x))]),
            1e-8,
            "gradient",
        );
        let hessian = differences(m.as_slice(), &|x| volume::gradient(&at(x)).flat());
        assert_close(volume::hessian(&m).as_slice(), &hessian, 1e-8, "Hessian");
    }
}
