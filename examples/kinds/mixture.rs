//! The log-likelihood, up to a constant, of a mixture of Gaussians with diagonal covariances.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::model;

with_plain_twin! {
    #[model(wrt(logits, means, log_scales), gradient)]
    pub fn likelihood(logits: &[f64], means: &[f64], log_scales: &[f64], points: &[f64]) -> f64 {
        fn log_sum_exp(terms: &[f64]) -> f64 {
            let largest: f64 = terms.iter().fold(f64::NEG_INFINITY, |a, &b| a.max(b));
            largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
        }

        let dimensions: usize = means.len() / logits.len();
        let precisions: Vec<f64> = log_scales.iter().map(|s| (-s).exp()).collect();
        let mut terms: Vec<f64> = vec![0.0; logits.len()];
        let mut total: f64 = 0.0;
        for point in points.chunks_exact(dimensions) {
            for (k, term) in terms.iter_mut().enumerate() {
                *term = logits[k];
                for (d, x) in point.iter().enumerate() {
                    let at: usize = k * dimensions + d;
                    *term -= 0.5 * ((x - means[at]) * precisions[at]).powi(2) + log_scales[at];
                }
            }
            total += log_sum_exp(&terms);
        }
        total - (points.len() / dimensions) as f64 * log_sum_exp(logits)
    }
}

const COMPONENTS: usize = 10;
const DIMENSIONS: usize = 8;
const POINTS: usize = 500;

fn split(x: &[f64]) -> (&[f64], &[f64], &[f64]) {
    let (means, log_scales) = x[COMPONENTS..].split_at(COMPONENTS * DIMENSIONS);
    (&x[..COMPONENTS], means, log_scales)
}

pub fn report() {
    let x: Vec<f64> = scattered(2, COMPONENTS * (1 + 2 * DIMENSIONS), -0.7, 0.7);
    let points: &[f64] = &scattered(3, POINTS * DIMENSIONS, -2.0, 2.0);
    let (logits, means, log_scales) = split(&x);

    let mut gradient: Vec<f64> = vec![0.0; x.len()];
    likelihood::gradient_into(logits, means, log_scales, points, &mut gradient);
    let value_at = |x: &[f64]| {
        let (logits, means, log_scales) = split(x);
        plain::likelihood(logits, means, log_scales, points)
    };
    check::gradient(&x, value_at, &gradient);

    print_row(
        &format!(
            "Gaussian mixture, {COMPONENTS} components, {POINTS} points in {DIMENSIONS} dimensions"
        ),
        batch(|| plain::likelihood(logits, means, log_scales, points)),
        batch(|| likelihood(logits, means, log_scales, points)),
        vec![(
            "gradient",
            batch(|| likelihood::gradient_into(logits, means, log_scales, points, &mut gradient)),
        )],
    );
}
