//! Newton's method with `faer`'s sparse LU: a steady Burgers equation with 250,000 unknowns.
//!
//! The equation is u (∂u/∂x + ∂u/∂y) - ν Δu = f on the unit square, with u = 0 on its edges. The
//! source f is made from a chosen solution, so the answer is known.

use faer::ColMut;
use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Lu, SymbolicLu};
use faer::sparse::{SparseColMat, SparseColMatRef};
use rolldiff::{Csc, Sparse};
use rolldiff_solvers::{Outcome, compare, write_heat_map};
use std::f64::consts::PI;
use std::time::Instant;

/// Unknowns along each side.
const SIDE: usize = 500;
const VISCOSITY: f64 = 0.1;

#[rolldiff::model(wrt(u), sparse_jacobian)]
fn burgers(u: &[f64], source: &[f64], n: usize, residual: &mut [f64]) {
    let h: f64 = 1.0 / (n + 1) as f64;
    for i in 0..n {
        for j in 0..n {
            let k: usize = i * n + j;
            let south: f64 = if i > 0 { u[k - n] } else { 0.0 };
            let north: f64 = if i + 1 < n { u[k + n] } else { 0.0 };
            let west: f64 = if j > 0 { u[k - 1] } else { 0.0 };
            let east: f64 = if j + 1 < n { u[k + 1] } else { 0.0 };
            let convection: f64 = u[k] * (east - west + north - south) / (2.0 * h);
            let diffusion: f64 = VISCOSITY * (east + west + north + south - 4.0 * u[k]) / (h * h);
            residual[k] = convection - diffusion - source[k];
        }
    }
}

#[rolldiff::model(gradient, hessian)]
fn solution(x: f64, y: f64) -> f64 {
    (PI * x).sin() * (PI * y).sin() * (16.0 * x * y + 3.0 * x).sin()
}

fn source(x: f64, y: f64) -> f64 {
    let ((by_x, by_y), hessian) = (solution::gradient(x, y), solution::hessian(x, y));
    solution(x, y) * (by_x + by_y) - VISCOSITY * (hessian[(0, 0)] + hessian[(1, 1)])
}

fn on_grid(f: fn(f64, f64) -> f64) -> Vec<f64> {
    let place = |index: usize| (index + 1) as f64 / (SIDE + 1) as f64;
    (0..SIDE * SIDE).map(|k| f(place(k % SIDE), place(k / SIDE))).collect()
}

fn norm(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

/// The Jacobian of `burgers`, in the form that faer factorises.
trait Jacobian {
    /// Also fills `residual`.
    fn at(
        &mut self,
        u: &[f64],
        source: &[f64],
        residual: &mut [f64],
    ) -> SparseColMatRef<'_, usize, f64>;
}

struct Generated {
    rows: Sparse<f64>,
    columns: Csc<f64>,
}

impl Jacobian for Generated {
    fn at(
        &mut self,
        u: &[f64],
        source: &[f64],
        residual: &mut [f64],
    ) -> SparseColMatRef<'_, usize, f64> {
        burgers::sparse_jacobian_into(u, source, SIDE, residual, &mut self.rows);
        self.columns.refill(&self.rows);
        self.columns.as_faer()
    }
}

/// Forward differences into a given structure. Five calls suffice, because points of one colour
/// share no equation.
struct Differenced(SparseColMat<usize, f64>);

impl Jacobian for Differenced {
    fn at(
        &mut self,
        u: &[f64],
        source: &[f64],
        residual: &mut [f64],
    ) -> SparseColMatRef<'_, usize, f64> {
        const STEP: f64 = 1e-7;
        burgers(u, source, SIDE, residual);
        let (mut moved, mut changed): (Vec<f64>, Vec<f64>) = (u.to_vec(), residual.to_vec());
        let (structure, values) = self.0.parts_mut();
        for colour in 0..5 {
            let points = (0..SIDE)
                .flat_map(|i| (i * SIDE..(i + 1) * SIDE).skip((colour + 2 * i) % 5).step_by(5));
            points.clone().for_each(|k| moved[k] += STEP);
            burgers(&moved, source, SIDE, &mut changed);
            for k in points {
                moved[k] = u[k];
                for (entry, row) in structure.col_range(k).zip(structure.row_idx_of_col(k)) {
                    values[entry] = (changed[row] - residual[row]) / STEP;
                }
            }
        }
        self.0.as_ref()
    }
}

/// Newton's method from zero.
fn solve(name: &str, jacobian: &mut dyn Jacobian, source: &[f64]) -> Outcome<Vec<f64>> {
    println!("\nWith {name}");
    let start = Instant::now();
    let (mut u, mut residual): (Vec<f64>, Vec<f64>) =
        (vec![0.0; source.len()], vec![0.0; source.len()]);
    let mut analysis: Option<SymbolicLu<usize>> = None;
    for iteration in 0..8 {
        let before = Instant::now();
        let matrix = jacobian.at(&u, source, &mut residual);
        println!(
            "iteration {iteration}   Jacobian in {:>8.2?}   residual {:.3e}",
            before.elapsed(),
            norm(&residual)
        );
        if norm(&residual) < 1e-7 {
            println!("solved in {:.2?}", start.elapsed());
            return Ok(u);
        }
        // The structure of `burgers` depends only on `SIDE`, so one analysis serves every step.
        let symbolic = analysis.map_or_else(|| SymbolicLu::try_new(matrix.symbolic()), Ok)?;
        Lu::try_new_with_symbolic(symbolic.clone(), matrix)?
            .solve_in_place(ColMut::from_slice_mut(&mut residual));
        analysis = Some(symbolic);
        u.iter_mut().zip(&residual).for_each(|(u, step)| *u -= step);
    }
    Err("Newton's method did not converge".into())
}

fn main() -> Outcome {
    let (exact, source): (Vec<f64>, Vec<f64>) = (on_grid(solution), on_grid(source));
    let mut generated = Generated { rows: Sparse::new(), columns: Sparse::new().to_csc() };
    let u: Vec<f64> = solve("rolldiff", &mut generated, &source)?;
    let differenced: Vec<f64> =
        solve("finite differences", &mut Differenced(generated.rows.into()), &source)?;

    // The grid's own error is of the order of h² times the square of the wave number.
    let diagonal = |field: &[f64]| [100, 200, 300, 400].map(|i| field[i * SIDE + i]);
    compare("Four points, against the exact solution", &diagonal(&u), &diagonal(&exact), 1e-3)?;
    let distance = |to: &[f64]| norm(&u.iter().zip(to).map(|(a, b)| a - b).collect::<Vec<f64>>());
    compare(
        "Root mean square distance from the exact solution",
        &[distance(&exact)],
        &[0.0],
        5e-5,
    )?;
    compare(
        "The same from the solution with finite differences",
        &[distance(&differenced)],
        &[0.0],
        1e-8,
    )?;
    write_heat_map("newton.png", &u, SIDE)
}
