//! The logarithm of a sum of 40,000 exponentials (GradBench's `lse`).
use crate::workload::*;

#[rolldiff::model(wrt(x), gradient)]
fn log_sum_exp(x: &[f64]) -> f64 {
    let top = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    top + x.iter().map(|x| (x - top).exp()).sum::<f64>().ln()
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    Inputs { outputs: 1, wrt: vec![("x", rng.floats(40_000, -5.0, 5.0))], ..Inputs::default() }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    y[0] = log_sum_exp(i.floats("x"));
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    y[0] = log_sum_exp::gradient_into(i.floats("x"), &mut out.dense);
}
