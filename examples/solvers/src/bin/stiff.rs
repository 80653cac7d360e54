//! A stiff ODE and its parameter sensitivities with `diffsol`: HIRES, eight species in a plant's
//! response to light.
//!
//! The problem and its solution are from the Test Set for IVP Solvers (Mazzia and Magherini,
//! University of Bari).

use diffsol::{NalgebraLU, NalgebraMat, OdeBuilder, OdeSolverMethod, SensitivitiesOdeSolverMethod};
use rolldiff_solvers::{Outcome, compare};
use std::time::{Duration, Instant};

const START: [f64; 8] = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0057];
/// The rate of binding, and the source of the first species.
const PARAMETERS: [f64; 2] = [280.0, 0.0007];
const TIMES: [f64; 6] = [0.1, 1.0, 10.0, 100.0, 200.0, 321.8122];

#[rolldiff::model(wrt(y), jvp)]
#[rolldiff::model(wrt(p), jvp, name = hires_by_p)]
fn hires(y: &[f64], p: &[f64], dy: &mut [f64]) {
    let bound: f64 = p[0] * y[5] * y[7];
    dy[0] = -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + p[1];
    dy[1] = 1.71 * y[0] - 8.75 * y[1];
    dy[2] = -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4];
    dy[3] = 8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3];
    dy[4] = -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6];
    dy[5] = -bound + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6];
    dy[6] = bound - 1.81 * y[6];
    dy[7] = -bound + 1.81 * y[6];
}

/// A Jacobian times `v`, as diffsol asks for it: `(y, p, t, v, product)`.
type Product = fn(&[f64], &[f64], f64, &[f64], &mut [f64]);

const GENERATED: [Product; 2] = [
    |y, p, _, v, product| hires::jvp_into(y, p, &mut [0.0; 8], v, product),
    |y, p, _, v, product| hires_by_p::jvp_into(y, p, &mut [0.0; 8], v, product),
];

struct Solution {
    /// One column for each of `TIMES`.
    states: NalgebraMat<f64>,
    /// The same for each parameter.
    sensitivities: Vec<NalgebraMat<f64>>,
    steps: usize,
}

fn solve([by_y, by_p]: [Product; 2]) -> Outcome<Solution> {
    let problem = OdeBuilder::<NalgebraMat<f64>>::new()
        .p(PARAMETERS)
        .rhs_sens_implicit(|y, p, _, dy| hires(y, p, dy), by_y, by_p)
        .init_sens(
            |_, _, y| y.copy_from_slice(&START),
            |_, _, _, product| product.fill(0.0),
            START.len(),
        )
        .rtol(1e-9)
        .atol([1e-13])
        .build()?;
    let mut solver = problem.bdf_sens::<NalgebraLU<f64>>()?;
    let (states, sensitivities, _) = solver.solve_dense_sensitivities(&TIMES)?;
    Ok(Solution { states, sensitivities, steps: solver.get_statistics().number_of_steps })
}

fn column(matrix: &NalgebraMat<f64>, time: usize) -> [f64; 8] {
    std::array::from_fn(|species| matrix[(species, time)])
}

fn main() -> Outcome {
    let Solution { states, sensitivities, .. } = solve(GENERATED)?;
    for (index, time) in TIMES.iter().enumerate() {
        println!("t = {time:<8} {}", column(&states, index).map(|y| format!("{y:9.3e}")).join(" "));
    }
    let end: usize = TIMES.len() - 1;
    compare("Final state, against the test set's", &column(&states, end), &FINAL_STATE, 1e-6)?;
    compare(
        "Its slope by the rate of binding, against CasADi's",
        &column(&sensitivities[0], end),
        &BY_BINDING,
        1e-5,
    )?;
    compare(
        "Its slope by the source, against CasADi's",
        &column(&sensitivities[1], end),
        &BY_SOURCE,
        1e-5,
    )?;

    println!("\nBest of 20 solves");
    for (name, products) in [("rolldiff", GENERATED), ("finite differences", DIFFERENCED)] {
        let (mut best, mut steps): (Duration, usize) = (Duration::MAX, 0);
        for _ in 0..20 {
            let start = Instant::now();
            steps = solve(products)?.steps;
            best = best.min(start.elapsed());
        }
        println!("{name:>19} {best:>9.2?} for {steps} steps");
    }
    Ok(())
}

const DIFFERENCED: [Product; 2] = [
    |y, p, _, v, product| difference::<8>(|y, dy| hires(y, p, dy), y, v, product),
    |y, p, _, v, product| difference::<2>(|p, dy| hires(y, p, dy), p, v, product),
];

/// A central difference along `v`. A forward one would take two calls too, because diffsol does not
/// pass the value.
fn difference<const N: usize>(
    f: impl Fn(&[f64], &mut [f64]),
    x: &[f64],
    v: &[f64],
    product: &mut [f64],
) {
    let size =
        |values: &[f64]| values.iter().fold(1e-100, |size: f64, value| size.max(value.abs()));
    let step: f64 = f64::EPSILON.cbrt() * size(x) / size(v);
    let mut behind: [f64; 8] = [0.0; 8];
    f(&std::array::from_fn::<f64, N, _>(|i| x[i] + step * v[i]), product);
    f(&std::array::from_fn::<f64, N, _>(|i| x[i] - step * v[i]), &mut behind);
    product
        .iter_mut()
        .zip(behind)
        .for_each(|(ahead, behind)| *ahead = (*ahead - behind) / (2.0 * step));
}

const FINAL_STATE: [f64; 8] = [
    7.371312573325668e-4,
    1.442485726316185e-4,
    5.888729740967575e-5,
    1.175651343283149e-3,
    2.386356198831331e-3,
    6.238968252742796e-3,
    2.849998395185769e-3,
    2.850001604814231e-3,
];

// The test set has no sensitivities. These are CasADi's, through 30,000 Runge-Kutta steps.
const BY_BINDING: [f64; 8] = [
    -4.642695e-7,
    -9.116505e-8,
    -8.833966e-8,
    -8.392168e-7,
    -1.488603e-5,
    -5.196557e-5,
    -6.498068e-6,
    6.498068e-6,
];
const BY_SOURCE: [f64; 8] =
    [1.817549, 0.3565806, 0.2274727, 3.088481, 26.88613, 84.76754, 18.93848, -18.93848];
