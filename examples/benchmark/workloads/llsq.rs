//! The squared error of a polynomial with 64 coefficients against the sign function, at 4096 points (GradBench's `llsq`).
use crate::workload::*;

#[rolldiff::model(wrt(x), gradient)]
fn error(x: &[f64], n: usize) -> f64 {
    let mut total = 0.0;
    for i in 0..n {
        let t = -1.0 + 2.0 * i as f64 / (n - 1) as f64;
        let (mut residual, mut power) = (t.signum(), 1.0);
        for coefficient in x {
            residual -= coefficient * power;
            power *= t;
        }
        total += residual * residual;
    }
    0.5 * total
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    Inputs { outputs: 1, wrt: vec![("x", rng.floats(64, -1.0, 1.0))], sizes: vec![("n", 4096)], ..Inputs::default() }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    y[0] = error(i.floats("x"), i.size("n"));
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    y[0] = error::gradient_into(i.floats("x"), i.size("n"), &mut out.dense);
}
