//! Models of fixed size, which need no allocator.

use crate::assert_close;
use num_traits::Float;
use rolldiff::model;

fn drag(speed: f64) -> f64 {
    0.5 * speed * speed.abs()
}

#[model(wrt(state), jacobian, each_output, explain)]
fn pendulum(state: &[f64; 2], gravity: f64) -> [f64; 2] {
    [state[1], -gravity * state[0].sin() - drag(state[1])]
}

#[model(wrt(state), jacobian, sparse_jacobian, weighted_sparse_hessian)]
fn frictionless(state: &[f64; 2], gravity: f64) -> [f64; 2] {
    [state[1], -gravity * state[0].sin()]
}

#[model(gradient, hvp)]
fn steps(rates: &[f32; 2]) -> f32 {
    let mut y: f32 = 1.0;
    for _ in 0..5000 {
        y += 1e-4 * (rates[0] * y + rates[1].powi(2));
    }
    y
}

/// The legs of a right triangle with the given sum and hypotenuse, from a guess that is right for 7
/// and 5.
#[model(jacobian)]
fn legs(sum: f64, hypotenuse: f64) -> [f64; 2] {
    let legs = rolldiff::root([3.0, 4.0], |u: &[f64; 2]| {
        [u[0] + u[1] - sum, u[0] * u[0] + u[1] * u[1] - hypotenuse * hypotenuse]
    });
    [legs[0], legs[1] * rolldiff::stop_gradient(sum)]
}

pub fn check() {
    let mut slopes = [f64::NAN; 4];
    legs::jacobian_into(7.0, 5.0, &mut slopes);
    assert_close(&slopes, &[4.0, -5.0, -21.0, 35.0], 1e-14);

    let (state, mut dense): ([f64; 2], [f64; 4]) = ([0.5, 3.0], [f64::NAN; 4]);
    assert_eq!(pendulum::jacobian_into(&state, 9.0, &mut dense), pendulum(&state, 9.0));
    assert_close(&dense, &[0.0, 1.0, -9.0 * 0.5.cos(), -3.0], 1e-15);
    assert_eq!(pendulum::output(&state, 9.0, 0), 3.0);
    assert!(pendulum::explain().function("jacobian").is_some());

    let mut values = [f64::NAN; frictionless::sparse_jacobian_structure().nnz()];
    frictionless::sparse_jacobian_values(&state, 9.0, &mut values);
    assert!(frictionless::sparse_jacobian_structure().entries().eq([(0, 1), (1, 0)]));
    assert_close(&values, &[1.0, -9.0 * 0.5.cos()], 1e-15);
    let mut values = [f64::NAN; frictionless::weighted_sparse_hessian_structure().nnz()];
    frictionless::weighted_sparse_hessian_values(&state, 9.0, &[1.0, 2.0], &mut values);
    assert_close(&values, &[18.0 * 0.5.sin()], 1e-15);

    // In the limit of small steps, y = exp(rate / 2).
    assert_close(&steps::gradient(&[1.0, 0.0]).map(f64::from), &[0.5 * 0.5.exp(), 0.0], 1e-3);
}
