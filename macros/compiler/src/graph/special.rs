//! The special functions, as far as trying a graph at sample points needs them.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// The series are good from here on, and a recurrence leads there.
const FAR: f64 = 300.0;

/// The points on the way from `x` to where the series is used, and that one.
fn way_from(x: f64) -> (impl Iterator<Item = f64>, f64) {
    let steps = (FAR - x).ceil().clamp(0.0, 10.0 * FAR);
    ((0..steps as i32).map(move |step| x + f64::from(step)), x + steps)
}

pub fn lgamma(x: f64) -> f64 {
    let (way, far) = way_from(x);
    let series = (far - 0.5) * far.ln() - far
        + 0.5 * std::f64::consts::TAU.ln()
        + (1.0 - 1.0 / (30.0 * far * far)) / (12.0 * far);
    series - way.map(|at| at.abs().ln()).sum::<f64>()
}

pub fn polygamma(x: f64, order: f64) -> f64 {
    let (way, far) = way_from(x);
    let leading = if order == 0.0 { -far.ln() } else { far.powf(-order) / order };
    let series = far.powf(-order - 1.0) * (0.5 + (order + 1.0) / (12.0 * far));
    -(-1f64).powf(order)
        * tgamma(order + 1.0)
        * (leading + series + way.map(|at| at.powf(-order - 1.0)).sum::<f64>())
}

pub fn tgamma(x: f64) -> f64 {
    if x < 0.0 { lgamma(x).exp() * (PI * x).sin().signum() } else { lgamma(x).exp() }
}

pub fn erf(x: f64) -> f64 {
    if x.abs() > 2.0 {
        return (1.0 - erfc(x.abs())).copysign(x);
    }
    let series = (1..60).rev().fold(1.0, |rest, k| 1.0 + rest * 2.0 * x * x / f64::from(2 * k + 1));
    FRAC_2_SQRT_PI * (-x * x).exp() * x * series
}

pub fn erfc(x: f64) -> f64 {
    if x <= 2.0 {
        return 1.0 - erf(x);
    }
    0.5 * FRAC_2_SQRT_PI * (-x * x).exp()
        / (1..100).rev().fold(x, |rest, k| x + 0.5 * f64::from(k) / rest)
}

/// From 0 to `end`, by Simpson's rule.
fn integral(end: f64, f: impl Fn(f64) -> f64) -> f64 {
    let step = end / 1000.0;
    let piece =
        |start: f64| (f(start) + 4.0 * f(start + 0.5 * step) + f(start + step)) * step / 6.0;
    (0..1000).map(|at| piece(f64::from(at) * step)).sum()
}

pub fn bessel_j(x: f64, order: f64) -> f64 {
    integral(PI, |angle| (x * angle.sin() - order * angle).cos()) / PI
}

pub fn bessel_y(x: f64, order: f64) -> f64 {
    let decay = |t: f64| {
        ((order * t).exp() + (-1f64).powf(order) * (-order * t).exp()) * (-x * t.sinh()).exp()
    };
    (integral(PI, |angle| (x * angle.sin() - order * angle).sin())
        - integral((100.0 / x).asinh(), decay))
        / PI
}
