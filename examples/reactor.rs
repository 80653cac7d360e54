//! The steady state of a plug-flow reactor, by Newton's method with a generated sparse Jacobian.

use rolldiff::{Sparse, model};
use std::hint::black_box;
use std::time::Instant;

const TANKS: usize = 100;
/// Four concentrations, the temperature of the mixture and that of the jacket.
const STATES: usize = 6;
const FEED: [f64; STATES] = [1.5, 1.2, 0.0, 0.0, 340.0, 310.0];
const FLOW: f64 = 0.06;

type Field = [[f64; STATES]; TANKS];

/// A jacketed reactor as 100 stirred tanks in series, with A + B <-> C and B + C -> D.
#[model(wrt(x), sparse_jacobian)]
fn balances(x: &[[f64; 6]; 100], feed: &[f64; 6], flow: f64, dx: &mut [[f64; 6]; 100]) {
    fn arrhenius(factor: f64, energy: f64, temperature: f64) -> f64 {
        factor * (-energy / (8.314 * temperature)).exp()
    }

    let dilution = flow / 0.05;
    for i in 0..100 {
        let upstream = if i == 0 { *feed } else { x[i - 1] };
        let [a, b, c, d, temperature, jacket] = x[i];
        let forward = arrhenius(4.0e6, 4.5e4, temperature) * a * b;
        let backward = arrhenius(2.5e8, 6.2e4, temperature) * c;
        let onward = arrhenius(7.0e6, 5.1e4, temperature) * b * c;
        let capacity = 3900.0 + 75.0 * a + 60.0 * b + 130.0 * c + 185.0 * d;
        let released = 5.2e4 * (forward - backward) + 3.4e4 * onward;
        let exchanged = 850.0 * (temperature - jacket);
        dx[i] = [
            dilution * (upstream[0] - a) - forward + backward,
            dilution * (upstream[1] - b) - forward + backward - onward,
            dilution * (upstream[2] - c) + forward - backward - onward,
            dilution * (upstream[3] - d) + onward,
            dilution * (upstream[4] - temperature) + (released - exchanged) / capacity,
            0.8 * (upstream[5] - jacket) + exchanged / 4180.0,
        ];
    }
}

/// Solves `jacobian * step = residual`. A tank depends only on itself and the one before, so they
/// are solved in turn.
fn newton_step(jacobian: &Sparse<f64>, residual: &Field) -> Field {
    let mut step: Field = [[0.0; STATES]; TANKS];
    let mut entries = jacobian.triplets().peekable();
    for tank in 0..TANKS {
        let (mut block, mut right) = ([[0.0; STATES]; STATES], residual[tank]);
        while let Some((row, column, value)) = entries.next_if(|entry| entry.0 / STATES == tank) {
            if column / STATES == tank {
                block[row % STATES][column % STATES] = value;
            } else {
                right[row % STATES] -= value * step[column / STATES][column % STATES];
            }
        }
        step[tank] = solve(block, right);
    }
    step
}

/// Gauss-Jordan elimination with partial pivoting.
fn solve(mut matrix: [[f64; STATES]; STATES], mut right: [f64; STATES]) -> [f64; STATES] {
    for column in 0..STATES {
        let size = |row: &usize| matrix[*row][column].abs();
        let pivot: usize =
            (column..STATES).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(column);
        matrix.swap(column, pivot);
        right.swap(column, pivot);
        for row in (0..STATES).filter(|&row| row != column) {
            let factor: f64 = matrix[row][column] / matrix[column][column];
            matrix[row] = std::array::from_fn(|k| matrix[row][k] - factor * matrix[column][k]);
            right[row] -= factor * right[column];
        }
    }
    std::array::from_fn(|row| right[row] / matrix[row][row])
}

/// Newton's method from `x`, with steps short enough to keep the concentrations positive.
fn steady_state(x: &mut Field, jacobian: &mut Sparse<f64>) -> Result<(), &'static str> {
    let mut residual: Field = [[0.0; STATES]; TANKS];
    println!("iteration   largest residual");
    for iteration in 0..60 {
        balances::sparse_jacobian_into(x, &FEED, FLOW, &mut residual, jacobian);
        let largest: f64 =
            residual.as_flattened().iter().map(|r| r.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
        println!("{iteration:9}   {largest:16.3e}");
        if largest < 1e-10 {
            return Ok(());
        }
        for (state, step) in
            x.as_flattened_mut().iter_mut().zip(newton_step(jacobian, &residual).as_flattened())
        {
            *state = (*state - step).max(0.1 * *state);
        }
    }
    Err("Newton's method did not converge")
}

fn main() -> Result<(), &'static str> {
    let (mut x, mut jacobian): (Field, Sparse<f64>) = ([FEED; TANKS], Sparse::new());
    steady_state(&mut x, &mut jacobian)?;
    let [a, b, c, d, temperature, jacket] = x[TANKS - 1];
    println!(
        "\noutlet: A {a:.5}, B {b:.5}, C {c:.5}, D {d:.5}, mixture {temperature:.2} K, jacket {jacket:.2} K"
    );

    const CALLS: u32 = 20_000;
    let (mut residual, start): (Field, Instant) = ([[0.0; STATES]; TANKS], Instant::now());
    for _ in 0..CALLS {
        balances::sparse_jacobian_into(
            black_box(&x),
            &FEED,
            FLOW,
            black_box(&mut residual),
            &mut jacobian,
        );
    }
    let (rows, columns, entries) = (jacobian.nrows(), jacobian.ncols(), jacobian.nnz());
    println!(
        "Jacobian: {rows} x {columns} with {entries} entries, {:.2?} each",
        start.elapsed() / CALLS
    );
    Ok(())
}
