//! glam, num-complex and statrs, at the points where their source takes a shortcut.

use crate::harness::assert_close;
use glam::{DQuat, DVec3, Mat4, Quat, Vec3, Vec3A};
use num_complex::Complex64;
use rolldiff::model;

#[test]
fn vector_registers_are_inputs_and_outputs_at_no_rotation() {
    #[model(wrt(turn, point), jacobian)]
    fn moved(turn: Vec3, point: Vec3A, shift: Vec3) -> Vec3A {
        Mat4::from_rotation_translation(Quat::from_scaled_axis(turn), shift)
            .transform_point3a(point)
    }
    let jacobian = moved::jacobian(Vec3::ZERO, Vec3A::new(1.0, 2.0, 3.0), Vec3::X);
    let expected = [[0, 3, -2, 1, 0, 0], [-3, 0, 1, 0, 1, 0], [2, -1, 0, 0, 0, 1]];
    assert_eq!(jacobian.as_slice(), expected.map(|row| row.map(|entry| entry as f32)).concat());
}

#[test]
fn a_logarithm_undoes_a_small_rotation() {
    #[model(jacobian, weighted_hessian)]
    fn round_trip(turn: DVec3) -> DVec3 {
        DQuat::from_scaled_axis(turn).to_scaled_axis()
    }
    for angle in [0.0, 1e-12, 1e-6, 1e-3, 0.09, 0.11, 0.21, 2.0] {
        let turn = DVec3::new(2.0, -3.0, 6.0) / 7.0 * angle;
        let identity = glam::DMat3::IDENTITY.to_cols_array();
        assert_close(round_trip::jacobian(turn).as_slice(), &identity, 1e-12, "Jacobian");
        assert_close(
            round_trip::weighted_hessian(turn, &[1.0; 3]).as_slice(),
            &[0.0; 9],
            1e-10,
            "Hessian",
        );
    }
}

#[test]
fn complex_functions_are_analytic_on_the_axes() {
    #[model(jacobian)]
    fn functions(z: Complex64) -> [Complex64; 3] {
        [z.sqrt(), z.ln(), z.powf(1.7)]
    }
    for (re, im) in [(4.0, 0.0), (-4.0, 0.0), (-4.0, -0.0), (0.0, 2.0), (0.0, -2.0), (1.0, 0.0)] {
        let z = Complex64::new(re, im);
        let slopes = [0.5 / z.sqrt(), z.inv(), 1.7 * z.powf(0.7)];
        let expected = slopes.map(|slope| [slope.re, -slope.im, slope.im, slope.re]).concat();
        assert_close(functions::jacobian(z).as_slice(), &expected, 1e-12, &format!("at {z}"));
    }
}

#[test]
fn the_special_functions_of_statrs_have_exact_derivatives() {
    use statrs::function::{erf, gamma};

    #[model(jacobian)]
    fn all(x: f64) -> [f64; 5] {
        [erf::erf(x), erf::erfc(x), gamma::gamma(x), gamma::ln_gamma(x), gamma::digamma(x)]
    }
    use std::f64::consts::{E, EULER_GAMMA, FRAC_2_SQRT_PI, PI};
    let expected =
        [FRAC_2_SQRT_PI / E, -FRAC_2_SQRT_PI / E, -EULER_GAMMA, -EULER_GAMMA, PI * PI / 6.0];
    assert_close(all::jacobian(1.0).as_slice(), &expected, 1e-14, "Jacobian");
}
