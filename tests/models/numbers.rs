//! The conventions at kinks, singular points and extreme values.

use crate::harness::assert_close;
use rolldiff::__private::{Level, force_level};
use rolldiff::model;

/// The gradient of an expression at each point: forward and reverse, straight and in a loop with
/// lanes.
macro_rules! slopes {
    ($($name:ident: |$a:ident, $b:ident| $body:expr, $($at:expr => $expected:expr),+;)*) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            #[model(gradient, jvp)]
            fn straight($a: f64, $b: f64) -> f64 { $body }
            #[model(gradient)]
            fn looped(a: &[f64], b: &[f64]) -> f64 { a.iter().zip(b).map(|(&$a, &$b)| $body).sum() }

            force_level(Some(Level::highest_testable()));
            for ([a, b], expected) in [$(($at, $expected)),+] {
                let (reverse, lanes) = (straight::gradient(a, b), looped::gradient(&[a; 9], &[b; 9]));
                let forward = [[1.0, 0.0], [0.0, 1.0]].map(|v| straight::jvp(a, b, &v)[0]);
                for given in [reverse.into(), forward, [lanes.0[0], lanes.1[0]], [lanes.0[8], lanes.1[8]]] {
                    let is_close = |i: usize| given[i] == expected[i] || (given[i] / expected[i] - 1.0).abs() < 1e-13;
                    assert!(is_close(0) && is_close(1), "at ({a}, {b}): {given:?}, not {expected:?}");
                }
            }
        }
    )*};
}

slopes! {
    abs_at_zero: |a, b| a.abs() + b, [0.0, 1.0] => [0.0, 1.0], [-2.0, 1.0] => [-1.0, 1.0];
    ties_are_shared: |a, b| a.max(b) + 3.0 * a.min(b), [1.0, 1.0] => [2.0, 2.0], [2.0, 1.0] => [1.0, 3.0];
    clamp_at_its_bounds: |a, b| a.clamp(0.0, b), [0.0, 1.0] => [1.0, 0.0], [1.0, 1.0] => [1.0, 0.0], [2.0, 1.0] => [0.0, 1.0];
    polar_origin: |a, b| a.hypot(b) + a.atan2(b), [0.0, 0.0] => [0.0, 0.0];
    steps_are_flat: |a, b| a.floor() + b.signum() + (a as i32) as f64, [1.0, 0.0] => [0.0, 0.0];
    untaken_sides_leak_nothing: |a, b| if a > 0.0 { a.ln() * b.sqrt() } else { b }, [0.0, -1.0] => [0.0, 1.0];
    zero_beats_an_infinite_partial: |a, b| a.sqrt() + b, [0.0, 1.0] => [f64::INFINITY, 1.0];
    saturated_tanh: |a, b| a.tanh(), [30.0, 0.0] => [4.0 * (-60f64).exp(), 0.0];
    extreme_hypot: |a, b| a.hypot(b), [3e200, 4e200] => [0.6, 0.8], [3e-200, 4e-200] => [0.6, 0.8];
    extreme_quotient: |a, b| a / b, [1e200, 1e200] => [1e-200, -1e-200], [1e-200, 1e-200] => [1e200, -1e200];
    low_powers_at_zero: |a, b| a.powi(0) + a.powi(1) + b.powf(0.0) + b.powf(1.0), [0.0, 0.0] => [1.0, 1.0];
    exponent_at_base_zero: |a, b| a.powf(b), [0.0, 2.0] => [0.0, 0.0];
    negative_base: |a, b| a.powf(3.0), [-2.0, 0.0] => [12.0, 0.0];
}

#[test]
fn kinks_add_no_hessian_entries() {
    #[model(sparse_hessian)]
    fn kinks(x: &[f64; 3]) -> f64 {
        x[0].abs() + x[0].max(x[1]) + x[2].clamp(0.0, 1.0) + x[1].floor()
    }
    assert_eq!(kinks::sparse_hessian(&[0.0, 0.0, 1.0]).nnz(), 0);
}

#[test]
fn arithmetic_is_never_simplified() {
    #[model(jacobian)]
    fn identities(a: f64, b: f64) -> [f64; 5] {
        [(a + b) - b, a * 0.0, a + 0.0, a - a, a / a]
    }
    assert_eq!(identities(1.0, 1e20)[0], 0.0);
    assert!(
        identities(f64::INFINITY, 0.0)[1].is_nan() && identities(f64::INFINITY, 0.0)[3].is_nan()
    );
    assert!(identities(-0.0, 0.0)[2].is_sign_positive() && identities(0.0, 0.0)[4].is_nan());
}

#[test]
fn strict_math_keeps_the_order_of_a_sum() {
    #[model(gradient, math = strict)]
    fn total(x: &[f64]) -> f64 {
        x.iter().map(|v| v.exp()).sum()
    }
    force_level(Some(Level::highest_testable()));
    let (x, mut gradient) = (crate::harness::random(101, 1), [0.0; 101]);
    assert_eq!(total::gradient_into(&x, &mut gradient), x.iter().map(|v| v.exp()).sum());
    assert_close(&gradient, &x.iter().map(|v| v.exp()).collect::<Vec<_>>(), 0.0, "gradient");
}
