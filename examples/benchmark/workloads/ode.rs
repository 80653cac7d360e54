//! 100 Runge-Kutta steps of a chain of 1000 equations (GradBench's `ode`). The state starts at one and the result is its
//! sum, because the original's last element, started at zero, underflows.
use crate::workload::*;

mod ode {
    fn rates(x: &[f64], y: &[f64], dy: &mut [f64]) {
        dy[0] = x[0];
        for i in 1..x.len() {
            dy[i] = x[i] * y[i - 1];
        }
    }

    fn advance(y: &[f64], h: f64, slope: &[f64], out: &mut [f64]) {
        for ((out, y), slope) in out.iter_mut().zip(y).zip(slope) {
            *out = y + h * slope;
        }
    }

    #[rolldiff::model(wrt(x), gradient)]
    pub fn solve(x: &[f64], steps: usize) -> f64 {
        let (n, h) = (x.len(), 2.0 / steps as f64);
        let (mut y, mut trial) = (vec![1.0; n], vec![0.0; n]);
        let (mut k1, mut k2, mut k3, mut k4) = (vec![0.0; n], vec![0.0; n], vec![0.0; n], vec![0.0; n]);
        for _ in 0..steps {
            rates(x, &y, &mut k1);
            advance(&y, 0.5 * h, &k1, &mut trial);
            rates(x, &trial, &mut k2);
            advance(&y, 0.5 * h, &k2, &mut trial);
            rates(x, &trial, &mut k3);
            advance(&y, h, &k3, &mut trial);
            rates(x, &trial, &mut k4);
            for i in 0..n {
                y[i] += h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
            }
        }
        y.iter().sum()
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    Inputs {
        outputs: 1,
        wrt: vec![("x", rng.floats(1000, 0.1, 1.0))],
        sizes: vec![("steps", 100)],
        ..Inputs::default()
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    y[0] = ode::solve(i.floats("x"), i.size("steps"));
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    y[0] = ode::solve::gradient_into(i.floats("x"), i.size("steps"), &mut out.dense);
}
