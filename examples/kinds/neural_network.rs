//! The squared error of a perceptron with 8 inputs, two hidden layers of 16 and one output.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::model;

with_plain_twin! {
    #[model(wrt(weights), gradient)]
    pub fn loss(weights: &[f64], samples: &[[f64; 8]], targets: &[f64]) -> f64 {
        // A neuron's weights are followed by its bias.
        fn neuron(weights: &[f64], inputs: &[f64]) -> f64 {
            weights.iter().zip(inputs).map(|(w, x)| w * x).sum::<f64>() + weights[inputs.len()]
        }

        let (first, rest) = weights.split_at(16 * 9);
        let (second, last) = rest.split_at(16 * 17);
        let mut total: f64 = 0.0;
        for (sample, target) in samples.iter().zip(targets) {
            let lower: [f64; 16] = std::array::from_fn(|i| neuron(&first[9 * i..9 * (i + 1)], sample).tanh());
            let upper: [f64; 16] = std::array::from_fn(|i| neuron(&second[17 * i..17 * (i + 1)], &lower).tanh());
            total += (neuron(last, &upper) - target).powi(2);
        }
        total / targets.len() as f64
    }
}

const SAMPLES: usize = 128;

pub fn report() {
    let weights: &[f64] = &scattered(8, 16 * 9 + 16 * 17 + 17, -0.5, 0.5);
    let features: Vec<f64> = scattered(9, 8 * SAMPLES, -1.0, 1.0);
    let samples: &[[f64; 8]] = features.as_chunks().0;
    let targets: &[f64] = &scattered(10, SAMPLES, -1.0, 1.0);

    let mut gradient: Vec<f64> = loss::gradient(weights, samples, targets);
    check::gradient(weights, |weights| plain::loss(weights, samples, targets), &gradient);

    print_row(
        &format!("neural network, 8-16-16-1, {SAMPLES} samples"),
        batch(|| plain::loss(weights, samples, targets)),
        batch(|| loss(weights, samples, targets)),
        vec![("gradient", batch(|| loss::gradient_into(weights, samples, targets, &mut gradient)))],
    );
}
