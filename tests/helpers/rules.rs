//! Derivatives given by hand.

use rolldiff::{model, rule};
use std::cell::Cell;
use std::f64::consts::FRAC_2_SQRT_PI;

#[rule(partials(FRAC_2_SQRT_PI * (-x * x).exp()))]
fn erf(x: f64) -> f64 {
    libm::erf(x)
}

/// The root of Kepler's equation, whose partials follow from the implicit function theorem.
#[rule(partials(1.0 / (1.0 - e * result.cos()), result.sin() / (1.0 - e * result.cos())))]
fn anomaly(mean: f64, e: f64, steps: usize) -> f64 {
    (0..steps).fold(mean, |root, _| root - (root - e * root.sin() - mean) / (1.0 - e * root.cos()))
}

/// `y[i] = gain * x[i] * x[i + 1]`
#[rule(forward = tangents, reverse = adjoints, second = curvature, pattern = |i, j| j == i || j == i + 1)]
fn neighbours(x: &[f64], gain: f64, y: &mut [f64]) {
    y.iter_mut().zip(x.windows(2)).for_each(|(y, x)| *y = gain * x[0] * x[1]);
}

fn tangents(x: &[f64], gain: f64, _y: &[f64], dx: &[f64], dy: &mut [f64]) {
    (0..dy.len()).for_each(|i| dy[i] = gain * (dx[i] * x[i + 1] + x[i] * dx[i + 1]));
}

fn adjoints(x: &[f64], gain: f64, _y: &[f64], w: &[f64], wx: &mut [f64]) {
    for i in 0..w.len() {
        wx[i] += gain * w[i] * x[i + 1];
        wx[i + 1] += gain * w[i] * x[i];
    }
}

fn curvature(_x: &[f64], gain: f64, y: &[f64], w: &[f64], dx: &[f64], out: &mut [f64]) {
    adjoints(dx, gain, y, w, out);
}

#[rule(forward = tangents)]
fn forward_only(x: &[f64], gain: f64, y: &mut [f64]) {
    neighbours(x, gain, y);
}

callers! { |x|
    fn a_special_function() -> f64 { erf(x[0] * x[1]) * x[2] }
    fn an_implicit_root() -> f64 { anomaly(x[1] * x[3], x[2], 30).powi(2) }
    fn products_over_slices() -> f64 {
        let mut y = vec![0.0; x.len() - 1];
        neighbours(&x[..], 1.5, &mut y);
        y[0] * y[2] + y[1].sin()
    }
}

#[test]
fn a_pattern_gives_the_structure_and_first_order_needs_one_product() {
    #[model(wrt(x), sparse_jacobian)]
    fn banded(x: &[f64], y: &mut [f64]) {
        neighbours(x, 2.0, y);
    }
    #[model(wrt(x), vjp)]
    fn unpatterned(x: &[f64], y: &mut [f64]) {
        forward_only(x, 2.0, y);
    }
    let entries: Vec<_> =
        banded::sparse_jacobian(&[1.0, 2.0, 3.0], &mut [0.0; 2]).triplets().collect();
    assert_eq!(entries, [(0, 0, 4.0), (0, 1, 2.0), (1, 1, 6.0), (1, 2, 4.0)]);
    assert_eq!(unpatterned::vjp(&[1.0, 2.0, 3.0], &mut [0.0; 2], &[1.0, 1.0]), [4.0, 8.0, 4.0]);
}

#[test]
fn the_checker_finds_a_wrong_rule() {
    #[rule(partials(x.sin()))]
    fn wrong(x: f64) -> f64 {
        x.cos()
    }
    #[model(gradient)]
    fn caller(x: f64) -> f64 {
        wrong(x)
    }
    let mismatch =
        rolldiff::check_jacobian(|x| vec![caller(x[0])], &[1.0], &[caller::gradient(1.0)])
            .unwrap_err();
    assert!((mismatch.estimated + 1f64.sin()).abs() < 1e-9, "{mismatch}");
}

/// `y[i] = decay * y[i - 1] + x[i]²`
#[rule(forward = filter_tangents, reverse = filter_adjoints, second = filter_curvature)]
fn filter(x: &[f64], decay: f64, calls: &Cell<usize>, y: &mut [f64]) {
    calls.set(calls.get() + 1);
    (0..x.len()).for_each(|i| y[i] = x[i] * x[i] + if i > 0 { decay * y[i - 1] } else { 0.0 });
}

fn filter_tangents(
    x: &[f64],
    decay: f64,
    calls: &Cell<usize>,
    _: &[f64],
    dx: &[f64],
    dy: &mut [f64],
) {
    calls.set(calls.get() + 1);
    (0..x.len())
        .for_each(|i| dy[i] = 2.0 * x[i] * dx[i] + if i > 0 { decay * dy[i - 1] } else { 0.0 });
}

fn filter_adjoints(
    x: &[f64],
    decay: f64,
    calls: &Cell<usize>,
    _: &[f64],
    w: &[f64],
    wx: &mut [f64],
) {
    calls.set(calls.get() + 1);
    let mut later = 0.0;
    for i in (0..x.len()).rev() {
        later = w[i] + decay * later;
        wx[i] = 2.0 * x[i] * later;
    }
}

fn filter_curvature(
    _: &[f64],
    decay: f64,
    calls: &Cell<usize>,
    y: &[f64],
    w: &[f64],
    dx: &[f64],
    out: &mut [f64],
) {
    filter_adjoints(dx, decay, calls, y, w, out);
}

#[test]
fn a_product_takes_a_few_calls_of_a_rule_however_long_its_slices_are() {
    #[model(wrt(x), gradient, jvp, hvp, hessian)]
    fn filtered(x: &[f64], steps: usize, calls: &Cell<usize>) -> f64 {
        let (mut u, mut y) = (x.to_vec(), vec![0.0; x.len()]);
        for step in 0..steps {
            if step != 1 {
                filter(&u, 0.1 * step as f64, calls, &mut y);
                u.iter_mut().zip(&y).for_each(|(u, y)| *u += 0.3 * y.sin());
            }
        }
        u.iter().map(|u| u * u).sum()
    }

    let calls = Cell::new(0);
    let x: Vec<f64> = (0..12).map(|i| (i as f64).cos()).collect();
    let (gradient, slope) = (filtered::gradient(&x, 4, &calls), filtered::jvp(&x, 4, &calls, &x));
    assert_eq!(calls.take(), 2 * 3 * 3);
    let product = filtered::hvp(&x, 4, &calls, &x);
    assert!(calls.get() <= 3 * 9, "{calls:?}");
    rolldiff::check_jacobian(|x| vec![filtered(x, 4, &calls)], &x, &gradient).unwrap();
    let along = |row: &[f64]| row.iter().zip(&x).map(|(a, b)| a * b).sum::<f64>();
    crate::harness::assert_close(&slope, &[along(&gradient)]);
    let rows: Vec<f64> =
        filtered::hessian(&x, 4, &calls).as_slice().chunks(12).map(along).collect();
    crate::harness::assert_close(&product, &rows);
}

#[test]
fn an_output_that_is_not_used_may_have_an_infinite_partial() {
    #[rule(reverse = adjoints)]
    fn roots(x: &[f64], y: &mut [f64]) {
        y.iter_mut().zip(x).for_each(|(y, x)| *y = x.sqrt());
    }

    fn adjoints(_: &[f64], y: &[f64], w: &[f64], wx: &mut [f64]) {
        (0..y.len()).filter(|&i| w[i] != 0.0 || y[i] > 0.0).for_each(|i| wx[i] = 0.5 * w[i] / y[i]);
    }

    #[model(gradient, jvp)]
    fn first(x: &[f64]) -> f64 {
        let mut y = vec![0.0; x.len()];
        roots(x, &mut y);
        y[0]
    }

    assert_eq!(first::gradient(&[4.0, 0.0]), [0.25, 0.0]);
    assert_eq!(first::jvp(&[4.0, 0.0], &[1.0, 0.0]), [0.25]);
}
