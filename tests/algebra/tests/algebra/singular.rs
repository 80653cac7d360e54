//! Exact results where a rounding error, a sign or a shortcut of the library's decides them.

use crate::harness::{assert_close, differences};
use nalgebra::*;
use std::f64::consts::PI;

#[test]
fn a_solve_fails_only_where_nalgebras_does() {
    #[rolldiff::model(gradient)]
    fn with_equal_columns(a: f64, b: f64) -> f64 {
        if Matrix2::new(a, a, b, b).lu().solve(&Vector2::repeat(1.0)).is_some() {
            a
        } else {
            7.0 * b
        }
    }
    // 3 * (1 / 5) * 5 is not 3.
    assert_eq!(with_equal_columns::gradient(5.0, 3.0), (1.0, 0.0));
    assert_eq!(with_equal_columns::gradient(4.0, 3.0), (0.0, 7.0));

    #[rolldiff::model(gradient)]
    fn of_rank_two(scale: f64, fallback: f64) -> f64 {
        Matrix4::from_fn(|i, j| (4 * i + j + 1) as f64 * scale)
            .try_inverse()
            .map_or(fallback, |inverse| inverse.m11)
    }
    assert_eq!(of_rank_two::gradient(1.0, 3.0), (0.0, 1.0));
}

#[test]
fn a_nan_displaces_the_largest_entry_so_far() {
    #[rolldiff::model(gradient)]
    fn largest(v: Vector3<f64>) -> f64 {
        v.max()
    }
    assert_eq!(largest::gradient(Vector3::new(5.0, f64::NAN, 2.0)), Vector3::z());
    assert_eq!(largest::gradient(Vector3::new(5.0, 1.0, 5.0)), Vector3::new(0.5, 0.0, 0.5));
}

/// Each call also runs the check of debug builds, although nalgebra's own result has lost half of
/// its digits.
#[test]
fn a_logarithm_undoes_a_rotation_up_to_a_half_turn() {
    #[rolldiff::model(jacobian, weighted_hessian)]
    fn round_trips(turn: Vector3<f64>) -> [Vector3<f64>; 2] {
        [Rotation3::new(turn).scaled_axis(), UnitQuaternion::new(turn).scaled_axis()]
    }
    let identities = [Matrix3::<f64>::identity().as_slice(); 2].concat();
    for offset in [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 2e-3, 3e-3, 1e-2, 2e-2, 1.0] {
        for angle in [offset, PI - offset] {
            let turn = Vector3::new(2.0, -3.0, 6.0) / 7.0 * angle;
            assert_close(
                round_trips::jacobian(turn).as_slice(),
                &identities,
                1e-7,
                &format!("Jacobian at {angle}"),
            );
            let hessian = round_trips::weighted_hessian(turn, &[1.0; 6]);
            assert_close(hessian.as_slice(), &[0.0; 9], 1e-5, &format!("Hessian at {angle}"));
        }
    }
}

#[test]
fn a_small_rotation_is_differentiated_by_its_stored_numbers() {
    #[rolldiff::model(jacobian)]
    fn logarithm(rotation: Rotation3<f64>) -> Vector3<f64> {
        rotation.scaled_axis()
    }
    let rotation = Rotation3::new(Vector3::new(0.01, -0.02, 0.04));
    let plain = |x: &[f64]| {
        logarithm(Rotation3::from_matrix_unchecked(Matrix3::from_column_slice(x)))
            .as_slice()
            .to_vec()
    };
    let expected = differences(rotation.matrix().as_slice(), &plain);
    assert_close(logarithm::jacobian(rotation).as_slice(), &expected, 1e-6, "Jacobian");
}
