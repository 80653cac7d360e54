//! Loops that converge, and loops that only look as if they did.

use crate::harness::assert_close;
use rolldiff::model;

/// The real root of `u³ + a u = b`, for a positive `a`.
fn cubic(a: f64, b: f64) -> f64 {
    let spread = (b * b / 4.0 + a * a * a / 27.0).sqrt();
    (b / 2.0 + spread).cbrt() + (b / 2.0 - spread).cbrt()
}

#[model]
fn imbalance(u: f64, a: f64, b: f64) -> f64 {
    u * u * u + a * u - b
}

smooth! {
    |x|

    fn heron([f64; 1]) {
        let mut u = 2.0;
        while (u * u - x[0]).abs() > 1e-14 { u = 0.5 * (u + x[0] / u); }
        u
    } is x[0].sqrt(), at [4.0], [3.0];

    fn a_short_loop_that_returns([f64; 2]) {
        let mut u = 1.0_f64;
        for _ in 0..8 {
            let residual = u * u * u + x[0] * u - x[1];
            if residual.abs() < 1e-13 { return u * x[0]; }
            u -= residual / (3.0 * u * u + x[0]);
        }
        f64::NAN
    } is cubic(x[0], x[1]) * x[0], at [1.0, 2.0], [0.5, 3.0];

    fn a_carried_residual_from_a_helper([f64; 2]) {
        let (mut u, mut steps) = (1.0, 0);
        let mut residual = imbalance(u, x[0], x[1]);
        while residual.abs() > 1e-14 && steps < 40 {
            u -= residual / (3.0 * u * u + x[0]);
            residual = imbalance(u, x[0], x[1]);
            steps += 1;
        }
        u
    } is cubic(x[0], x[1]), at [1.0, 2.0], [0.5, 3.0];

    fn two_unknowns([f64; 2]) {
        let (mut a, mut b) = (1.0_f64, 1.0_f64);
        loop {
            let (f, g) = (a * a + b * b - x[0], a - b * x[1]);
            if f.hypot(g) < 1e-13 { break a * b; }
            let determinant = -2.0 * (a * x[1] + b);
            (a, b) = (a + (x[1] * f + 2.0 * b * g) / determinant, b - (2.0 * a * g - f) / determinant);
        }
    } is x[0] * x[1] / (1.0 + x[1] * x[1]), at [2.0, 1.0], [3.0, 0.8];

    fn a_slow_iteration_for_each_element([f64]) {
        let solve = |load: f64| {
            let mut u = 0.0;
            for _ in 0..500 {
                let next = (load - u * u * u) / (3.0 + x[0]);
                let change = (next - u).abs();
                u = next;
                if change < 1e-15 { break; }
            }
            u
        };
        x.iter().map(|&load| solve(load).exp()).sum()
    } is x.iter().map(|&load| cubic(3.0 + x[0], load).exp()).sum(), at [0.0, 0.0, 1.0];

    fn one_that_runs_out_of_steps([f64; 1]) {
        let mut u = 5.0_f64;
        for _ in 0..2 {
            if (u * u - x[0]).abs() < 1e-12 { break; }
            u = 0.5 * (u + x[0] / u);
        }
        u
    } is (0..2).fold(5.0, |u, _| 0.5 * (u + x[0] / u)), at [2.0];

    fn a_series([f64; 1]) {
        let (mut term, mut sum) = (1.0_f64, 1.0);
        while term.abs() > 1e-17 { term *= x[0]; sum += term; }
        sum
    } is 1.0 / (1.0 - x[0]), at [0.3];

    fn a_line_of_fixed_points([f64; 2]) {
        let (mut a, mut b) = (x[0], x[1]);
        while (a - b).abs() > 1e-15 { (a, b) = (0.5 * (a + b), 2.0 * a * b / (a + b)); }
        a
    } is (x[0] * x[1]).sqrt(), at [1.0, 2.0];

    fn halving([f64; 1]) {
        let mut z = x[0];
        while z.abs() > 1e-2 { z *= 0.5; }
        z.sin()
    } is (x[0] / 128.0).sin(), at [0.7];

    fn range_reductions_that_start_at_their_fixed_points([f64; 3]) {
        let (mut halved, mut divided, mut sunk) = (x[0], x[0], x[0]);
        while halved.abs() > 1e-2 { halved *= 0.5; }
        while divided.abs() > x[1] { divided /= x[2]; }
        while sunk > 0.01 * x[1] { sunk /= x[2]; }
        (halved + divided + sunk).exp()
    } is (3.0 * x[0]).exp(), at [0.0, 0.5, 2.0];
}

#[test]
fn the_steps_can_be_asked_for() {
    #[model(gradient, differentiate_steps)]
    fn bisected(a: f64) -> f64 {
        let (mut low, mut high) = (0.0, a);
        for _ in 0..60 {
            let middle = 0.5 * (low + high);
            if middle * middle < a { low = middle } else { high = middle }
        }
        low
    }
    assert_close(&[bisected::gradient(2.0)], &[0.5f64.sqrt()], 1e-15);
}

#[test]
fn a_short_loop_keeps_its_constant_structure() {
    #[model(sparse_jacobian)]
    fn root(x: &[f32; 1]) -> [f32; 1] {
        let mut u = 2.0;
        for _ in 0..6 {
            if (u * u - x[0]).abs() < 1e-5 {
                break;
            }
            u = 0.5 * (u + x[0] / u);
        }
        [u]
    }
    let mut values = [0.0];
    root::sparse_jacobian_values(&[4.0], &mut values);
    assert_eq!(values, [0.25]);
}

#[test]
fn a_step_that_is_tried_again_is_no_solver() {
    #[model(jacobian)]
    fn decayed(start: &[f64]) -> Vec<f64> {
        let (mut y, mut step) = (start.to_vec(), 0.5);
        loop {
            let next: Vec<f64> = y.iter().map(|y| y - step * y * y).collect();
            if next.iter().zip(&y).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max) < 1e-2 {
                y = next;
                break;
            }
            step *= 0.5;
        }
        y
    }
    assert_eq!(decayed::jacobian(&[1.0]).as_slice(), [1.0 - 2.0 / 128.0]);
}
