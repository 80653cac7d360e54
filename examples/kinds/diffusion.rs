//! Nonlinear diffusion by finite volumes: the fluxes first, and then their balance in each cell.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::{Sparse, model};

with_plain_twin! {
    #[model(wrt(u), sparse_jacobian)]
    pub fn rates(u: &[f64], width: f64, rate: &mut [f64]) {
        let mut flux: Vec<f64> = vec![0.0; u.len() + 1];
        for i in 1..u.len() {
            flux[i] = -(1.0 + 0.5 * (u[i] + u[i - 1]).powi(2)) * (u[i] - u[i - 1]) / width;
        }
        for i in 0..u.len() {
            rate[i] = (flux[i] - flux[i + 1]) / width;
        }
    }
}

const CELLS: usize = 1000;
const WIDTH: f64 = 0.5;

pub fn report() {
    let u: &[f64] = &scattered(15, CELLS, 0.0, 1.0);
    let [first, second, third] = &mut std::array::from_fn(|_| vec![0.0; CELLS]);

    let mut jacobian: Sparse<f64> = rates::sparse_jacobian(u, WIDTH, first);
    let rates_at = |u: &[f64]| {
        let mut rate: Vec<f64> = vec![0.0; CELLS];
        plain::rates(u, WIDTH, &mut rate);
        rate
    };
    check::sparse(u, rates_at, &jacobian);

    print_row(
        &format!("diffusion through fluxes, {CELLS} cells"),
        batch(|| plain::rates(u, WIDTH, first)),
        batch(|| rates(u, WIDTH, second)),
        vec![(
            "sparse_jacobian",
            batch(|| rates::sparse_jacobian_into(u, WIDTH, third, &mut jacobian)),
        )],
    );
}
