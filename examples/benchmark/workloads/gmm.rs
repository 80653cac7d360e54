//! The log posterior of a Gaussian mixture with a Wishart prior, less its constants (GradBench's `gmm`):
//! 25 components, and 1000 points in 10 dimensions.
use crate::workload::*;

mod gmm {
    fn log_sum_exp(v: &[f64]) -> f64 {
        let top = v.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        top + v.iter().map(|v| (v - top).exp()).sum::<f64>().ln()
    }

    /// |Q c|², for a lower triangular Q whose part below the diagonal is packed by columns.
    fn mahalanobis(diagonal: &[f64], lower: &[f64], c: &[f64], z: &mut [f64]) -> f64 {
        let d = c.len();
        for j in 0..d {
            z[j] = diagonal[j] * c[j];
        }
        let mut at = 0;
        for col in 0..d {
            for row in col + 1..d {
                z[row] += lower[at] * c[col];
                at += 1;
            }
        }
        z.iter().map(|z| z * z).sum()
    }

    #[rolldiff::model(wrt(alpha, mu, q, l), gradient)]
    pub fn posterior(alpha: &[f64], mu: &[f64], q: &[f64], l: &[f64], points: &[f64], gamma: f64, m: f64) -> f64 {
        let (k, d) = (alpha.len(), mu.len() / alpha.len());
        let packed = d * (d - 1) / 2;
        let diagonal: Vec<f64> = q.iter().map(|q| q.exp()).collect();
        let log_det: Vec<f64> = q.chunks(d).map(|q| q.iter().sum()).collect();
        let (mut centred, mut z, mut beta) = (vec![0.0; d], vec![0.0; d], vec![0.0; k]);
        let mut total = 0.0;
        for x in points.chunks(d) {
            for c in 0..k {
                for j in 0..d {
                    centred[j] = x[j] - mu[c * d + j];
                }
                let lower = &l[c * packed..(c + 1) * packed];
                beta[c] =
                    alpha[c] + log_det[c] - 0.5 * mahalanobis(&diagonal[c * d..(c + 1) * d], lower, &centred, &mut z);
            }
            total += log_sum_exp(&beta);
        }
        let frobenius: f64 = diagonal.iter().chain(l).map(|v| v * v).sum();
        let prior = m * log_det.iter().sum::<f64>() - 0.5 * gamma * gamma * frobenius;
        total - (points.len() / d) as f64 * log_sum_exp(alpha) + prior
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let (k, d, n) = (25, 10, 1000);
    Inputs {
        outputs: 1,
        wrt: vec![
            ("alpha", rng.floats(k, -1.0, 1.0)),
            ("mu", rng.floats(k * d, -1.0, 1.0)),
            ("q", rng.floats(k * d, -0.5, 0.5)),
            ("l", rng.floats(k * d * (d - 1) / 2, -0.5, 0.5)),
        ],
        data: vec![("points", rng.floats(n * d, -2.0, 2.0)), ("prior", vec![1.2, 2.0])],
        ..Inputs::default()
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    let [alpha, mu, q, l, points, prior] = ["alpha", "mu", "q", "l", "points", "prior"].map(|name| i.floats(name));
    y[0] = gmm::posterior(alpha, mu, q, l, points, prior[0], prior[1]);
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    let [alpha, mu, q, l, points, prior] = ["alpha", "mu", "q", "l", "points", "prior"].map(|name| i.floats(name));
    y[0] = gmm::posterior::gradient_into(alpha, mu, q, l, points, prior[0], prior[1], &mut out.dense);
}
