//! Whatever is exact only to some order must be taken far enough.

use rolldiff::rule;

#[rule(partials(1.0 / (1.0 - e * result.cos()), result.sin() / (1.0 - e * result.cos())))]
fn anomaly(mean: f64, e: f64, steps: usize) -> f64 {
    (0..steps).fold(mean, |u, _| mean + e * u.sin())
}

#[rule(partials(cosine(x)))]
fn sine(x: f64) -> f64 {
    x.sin()
}

#[rule(partials(-sine(x)))]
fn cosine(x: f64) -> f64 {
    x.cos()
}

fn bisect(a: f64, b: f64) -> f64 {
    let (mut low, mut high) = (0.0, b);
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        if middle + a * middle.powi(3) < b { low = middle } else { high = middle }
    }
    high
}

to_fourth_order! {
    |x|
    fn straight_code([f64; 3]) {
        (x[0] * x[1]).tanh() * x[2].powf(x[0]) + x[1].atan2(x[2]) / x[0].hypot(x[1])
    } at [0.7, 1.3, 0.4];

    fn a_recurrence_with_a_tape([f64]) {
        x.iter().fold(0.3, |u, x| if u > 0.5 { (u * x).sin() } else { u + x * x })
    } at [0.7, 1.3, 0.4, 0.9];

    fn a_series_on_a_stack([f64]) {
        let mut total = 0.0;
        for pair in x.windows(2) {
            let (mut term, mut k) = (pair[0], 1.0);
            while term.abs() > 1e-17 {
                total += term;
                term *= pair[0] * pair[1] / k;
                k += 1.0;
            }
        }
        total
    } at [0.7, 1.3, 0.4];

    fn steps_through_memory([f64]) {
        let (mut u, mut next) = (x.to_vec(), vec![0.0; x.len()]);
        for _ in 0..x.len() {
            for i in 0..u.len() {
                next[i] = u[i] + 0.2 * u[(i + 1) % u.len()].sin() * u[i];
            }
            std::mem::swap(&mut u, &mut next);
        }
        u.iter().map(|u| u * u).sum()
    } at [0.7, 1.3, 0.4];

    fn a_list_that_grows([f64]) {
        let mut all = vec![x[0]];
        for i in 0..x.len() {
            all.push((all[i] * x[i]).cos() + all[i / 2]);
        }
        all.iter().product()
    } at [0.7, 1.3, 0.4];

    fn a_root([f64; 2]) {
        rolldiff::root(bisect(x[0], x[1]), |u: &f64| u + x[0] * u.powi(3) - x[1])
    } at [1.0, 2.0];

    fn a_sparse_root([f64]) {
        let solution: Vec<f64> = x.iter().map(|&b| rolldiff::stop_gradient(bisect(0.5, b))).collect();
        let u = rolldiff::root(solution, |u: &Vec<f64>| (0..x.len()).map(|i| u[i] + 0.5 * u[i].powi(3) - x[i]).collect());
        u.iter().product()
    } at [1.0, 2.0];

    fn an_iteration_that_starts_at_its_answer([f64; 2]) {
        let mut u = 1.0;
        while (u * u * x[1] - x[0]).abs() > 1e-14 {
            u = 0.5 * (u + x[0] / (x[1] * u));
        }
        u
    } at [1.5, 1.5];

    fn short_rules([f64; 2]) {
        anomaly(x[0], x[1], 60) * sine(x[0] * x[1])
    } at [1.1, 0.3];

    fn a_softplus_at_its_tie([f64; 2]) {
        x[1] * (x[0].max(0.0) + (-x[0].abs()).exp().ln_1p())
    } at [0.0, 0.8];

    fn a_shortcut([f64; 2]) {
        if x[0] == 0.0 { x[1] } else { x[1] * (x[0] * x[1]).exp() }
    } at [0.0, 0.8];

    fn a_skipped_term([f64]) {
        let mut y = x.to_vec();
        for i in 1..x.len() {
            if x[i] != 0.0 {
                y[i - 1] *= (x[i] * x[0]).exp();
            }
        }
        y.iter().map(|y| y.sin()).sum()
    } at [0.6, 0.0, 0.8];

    fn special_functions([f64; 2]) {
        libm::erf(x[0]) * libm::lgamma(x[1]) + libm::j0(x[0] * x[1]) * libm::tgamma(x[0])
    } at [1.4, 2.6];
}

#[test]
fn an_even_function_of_a_norm_has_its_fourth_derivative_at_zero() {
    #[rolldiff::model(hessian)]
    fn wave(x: f64, y: f64) -> f64 {
        (x * x + y * y).sqrt().cos()
    }

    #[rolldiff::model(hessian)]
    fn curvature(x: f64, y: f64) -> f64 {
        wave::hessian(x, y)[(0, 0)]
    }

    crate::harness::assert_close(
        curvature::hessian(0.0, 0.0).as_slice(),
        &[1.0, 0.0, 0.0, 1.0 / 3.0],
        1e-14,
    );
}
