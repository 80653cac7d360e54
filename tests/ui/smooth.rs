use rolldiff::model;
use std::cell::Cell;

#[model(gradient)]
fn golden_section(centre: f64) -> f64 {
    let (mut a, mut b) = (0.0, 4.0);
    while b - a > 1e-9 {
        let (c, d): (f64, f64) = (b - 0.618 * (b - a), a + 0.618 * (b - a));
        if (c - centre).powi(2) < (d - centre).powi(2) { b = d } else { a = c }
    }
    a
}

#[model(gradient)]
fn halved_steps(square: f64) -> f64 {
    let (mut u, mut step) = (0.0, 4.0);
    for _ in 0..20 {
        step *= 0.5;
        if (u + step) * (u + step) <= square {
            u += step;
        }
    }
    u
}

#[model(gradient)]
fn secant(square: f64) -> f64 {
    let (mut a, mut b) = (1.0, 2.0);
    let (mut at_a, mut at_b) = (1.0 - square, 4.0 - square);
    while at_b.abs() > 1e-13 {
        (a, b) = (b, b - at_b * (b - a) / (at_b - at_a));
        (at_a, at_b) = (at_b, b * b - square);
    }
    b
}

#[model(jacobian)]
fn sweeps(load: &[f64]) -> Vec<f64> {
    let mut u = vec![0.0; load.len()];
    loop {
        let mut change = 0.0_f64;
        for i in 1..u.len() {
            let next = (load[i] + u[i - 1]) / 3.0;
            change = change.max((next - u[i]).abs());
            u[i] = next;
        }
        if change < 1e-14 {
            return u;
        }
    }
}

#[model(wrt(square), gradient)]
fn iteration_with_effects(square: f64, damping: &Cell<f64>) -> f64 {
    let mut u = 2.0;
    while (u * u - square).abs() > 1e-13 {
        u -= damping.take() * (u * u - square) / (2.0 * u);
    }
    u
}

#[model(wrt(gain), gradient)]
fn general_side_with_effects(gain: f64, calls: &Cell<u32>) -> f64 {
    if gain == 0.0 {
        return 1.0;
    }
    calls.set(1);
    1.0 + gain
}

#[model(wrt(x), gradient)]
fn trial_with_effects(x: &[f64], weight: &dyn Fn(usize) -> f64) -> f64 {
    let mut y = vec![0.0; x.len()];
    for i in 0..x.len() {
        let weight = weight(i);
        if x[i] != 0.0 {
            y[i] += weight * x[i];
        }
    }
    y.iter().product()
}

#[model(wrt(a), gradient)]
fn unseen_residual(a: f64, residual: fn(&f64) -> f64) -> f64 {
    rolldiff::root(a, residual)
}

fn main() {}
