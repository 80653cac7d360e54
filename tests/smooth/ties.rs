//! Kinks that cancel, and some that do not.

use rolldiff::model;

fn softplus(z: f64) -> f64 {
    z.exp().ln_1p()
}

#[model]
fn magnitude(z: f64) -> f64 {
    z.abs()
}

#[model]
fn ramp(z: f64) -> f64 {
    z.max(0.0)
}

#[model]
fn norm(x: &[f64]) -> f64 {
    x.iter().map(|v| v * v).sum::<f64>().sqrt()
}

#[model]
fn distance(a: f64, b: f64) -> f64 {
    2.0 * (a * a + b * b).sqrt()
}

smooth! {
    |x|

    fn softplus_by_helpers_elsewhere([f64]) {
        x.iter().map(|&z| (ramp(z) + (-magnitude(z)).exp().ln_1p()).powi(2)).sum()
    } is x.iter().map(|&z| softplus(z).powi(2)).sum(), at [0.0, 0.5, 0.0, 0.0, -0.5];

    fn squares_of_helpers_elsewhere([f64]) {
        let (whole, part) = (norm(x), distance(x[0], x[1]));
        whole * whole + (1.0 + x[2]) * part * part
    } is x.iter().map(|v| v * v).sum::<f64>() + 4.0 * (1.0 + x[2]) * (x[0] * x[0] + x[1] * x[1]), at [0.0; 3], [0.0, 0.0, 0.5];

    fn softplus_by_max_and_abs([f64; 1]) { x[0].max(0.0) + (-x[0].abs()).exp().ln_1p() } is softplus(x[0]), at [0.0], [0.5];

    fn softplus_by_if_and_abs([f64; 1]) {
        (if x[0] > 0.0 { x[0] } else { 0.0 }) + (1.0 + (-x[0].abs()).exp()).ln()
    } is softplus(x[0]), at [0.0];

    fn a_scaled_softplus_in_two_functions([f64; 1]) {
        fn tail(z: f64) -> f64 { (-z.abs()).exp().ln_1p() }
        let ramp = |z: f64| z.max(0.0);
        ramp(x[0]) + tail(-3.0 * x[0]) / 3.0
    } is softplus(3.0 * x[0]) / 3.0, at [0.0];

    fn a_logistic_loss([f64]) {
        let mut loss = 0.0;
        for z in x { loss = loss + z.max(0.0) - 0.3 * z + (-z.abs()).exp().ln_1p(); }
        loss
    } is x.iter().map(|&z| softplus(z) - 0.3 * z).sum(), at [0.0, 0.4, 0.0, 0.0, 0.0, -0.2, 0.0, 0.0, 0.0];

    fn log_add_exp([f64; 2]) {
        let (high, low) = (x[0].max(x[1]), x[0].min(x[1]));
        (high + (-(x[1] - x[0]).abs()).exp().ln_1p()) * (high + (low - high).exp().ln_1p())
    } is (x[0].exp() + x[1].exp()).ln().powi(2), at [0.3, 0.3];

    fn a_stable_sigmoid([f64; 1]) {
        let decay = (-x[0].abs()).exp();
        if x[0] >= 0.0 { 1.0 / (1.0 + decay) } else { decay / (1.0 + decay) }
    } is 1.0 / (1.0 + (-x[0]).exp()), at [0.0];

    fn an_odd_function_of_a_magnitude([f64; 1]) {
        let decay = (-2.0 * x[0].abs()).exp();
        ((1.0 - decay) / (1.0 + decay)).copysign(x[0]) + x[0].signum() * x[0].abs()
    } is x[0].tanh() + x[0], at [0.0];

    fn a_huber_loss([f64]) {
        x.iter().map(|r| r.abs()).map(|size| if size < 1.0 { 0.5 * size * size } else { size - 0.5 }).sum()
    } is 0.5 * x[0] * x[0] + x[1] - 0.5, at [0.0, 2.0];

    fn squares_of_stored_norms([f64]) {
        let norms: Vec<f64> = x.chunks(2).map(|p| p[0].hypot(p[1])).collect();
        (0..norms.len()).map(|i| 3.0 * norms[i] * norms[i]).sum()
    } is x.iter().map(|v| 3.0 * v * v).sum(), at [0.0, 0.0, 0.5, 0.1];

    fn a_softplus_in_two_sums([f64]) {
        let (mut ramps, mut rests) = (0.0, 0.0);
        for z in x {
            ramps += z.max(0.0);
            rests += (-z.abs()).exp().ln_1p();
        }
        (ramps + rests).powi(2)
    } is x.iter().map(|z| z.exp().ln_1p()).sum::<f64>().powi(2), at [0.0, 0.3];

    fn a_softplus_in_two_lists([f64]) {
        let ramps: Vec<f64> = x.iter().map(|z| z.max(0.0)).collect();
        let rests: Vec<f64> = x.iter().map(|z| (-z.abs()).exp().ln_1p()).collect();
        ramps.iter().zip(&rests).map(|(ramp, rest)| ramp + rest).sum()
    } is x.iter().map(|z| z.exp().ln_1p()).sum(), at [0.0, 0.3];

    fn the_square_of_a_choice_between_kinks([f64; 3]) {
        let size = if x[2] > 0.5 { x[0].abs() } else if x[2] > 0.0 { x[1].abs() } else { x[0].hypot(x[1]) };
        size * size
    } is if x[2] > 0.5 { x[0] * x[0] } else if x[2] > 0.0 { x[1] * x[1] } else { x[0] * x[0] + x[1] * x[1] },
        at [0.0, 0.0, 1.0], [0.0, 0.0, 0.2], [0.0, 0.0, -1.0];

    fn the_square_of_a_long_norm([f64]) {
        x.iter().map(|v| v * v).sum::<f64>().sqrt().powi(2)
    } is x.iter().map(|v| v * v).sum(), at [0.0, 0.0];

    fn an_even_function_of_a_root([f64; 1]) {
        x[0].sqrt().cos()
    } is if x[0] < 0.0 { (-x[0]).sqrt().cosh() } else { x[0].sqrt().cos() }, at [0.0], [0.5];

    fn the_square_of_an_angle([f64; 1]) { x[0].cos().min(1.0).acos().powi(2) } is x[0] * x[0], at [0.0], [0.5];
}

#[test]
fn true_kinks_keep_their_slopes() {
    #[model(gradient, hessian)]
    fn kinked(x: &[f64; 3]) -> f64 {
        x[0].max(0.0).powi(2)
            + x[1].abs().exp()
            + x[2].abs() * x[2]
            + x[0].abs().max(x[1].abs())
            + x[2].min(0.0)
    }
    assert_eq!(kinked::gradient(&[0.0; 3]), [0.0, 0.0, 0.5]);
    assert_eq!(
        kinked::hessian(&[0.0; 3]).as_slice(),
        [0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    );
}
