//! One model and its two sparse derivatives, as the five functions that Ipopt asks for.

use crate::ipopt::{self, Callbacks};
use rolldiff::Sparse;
use rolldiff_solvers::Outcome;

type WeightedHessian = fn(&[f64], &mut [f64], &[f64], &mut Sparse<f64>) -> f64;

/// Minimise what `model(x, g)` returns, with `x` and `g` between their bounds.
pub struct Problem {
    pub model: fn(&[f64], &mut [f64]) -> f64,
    pub jacobian: fn(&[f64], &mut [f64], &mut Sparse<f64>) -> f64,
    pub hessian: WeightedHessian,
    pub x_bounds: Vec<[f64; 2]>,
    pub g_bounds: Vec<[f64; 2]>,
}

impl Problem {
    /// Moves `x` to a minimum, and returns the objective there.
    pub fn solve(&self, x: &mut [f64], max_iterations: i32) -> Outcome<f64> {
        let (mut g, mut jacobian, mut hessian) =
            (vec![0.0; self.g_bounds.len()], Sparse::new(), Sparse::new());
        let weights: Vec<f64> = vec![0.0; 1 + g.len()];
        // Ipopt wants the structures before it gives any `x`. They do not depend on values, so the
        // start will do.
        (self.jacobian)(x, &mut g, &mut jacobian);
        (self.hessian)(x, &mut g, &weights, &mut hessian);
        // Row 0 is the objective's. Like rolldiff, Ipopt has only the lower triangle of the
        // Hessian.
        let structure = ipopt::Structure {
            jacobian: jacobian
                .triplets()
                .filter(|entry| entry.0 > 0)
                .map(|(row, col, _)| [row - 1, col])
                .collect(),
            hessian: hessian.triplets().map(|(row, col, _)| [row, col]).collect(),
        };
        let revisions: [u64; 2] = [jacobian.revision(), hessian.revision()];
        let mut workspace = Workspace { problem: self, g, weights, jacobian, hessian, revisions };
        ipopt::solve(&mut workspace, &structure, &self.x_bounds, &self.g_bounds, x, max_iterations)
    }
}

struct Workspace<'a> {
    problem: &'a Problem,
    g: Vec<f64>,
    weights: Vec<f64>,
    jacobian: Sparse<f64>,
    hessian: Sparse<f64>,
    /// Those of the structures that Ipopt was given, which it cannot change.
    revisions: [u64; 2],
}

impl Callbacks for Workspace<'_> {
    fn objective(&mut self, x: &[f64]) -> f64 {
        (self.problem.model)(x, &mut self.g)
    }

    fn constraints(&mut self, x: &[f64], g: &mut [f64]) {
        (self.problem.model)(x, g);
    }

    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) {
        (self.problem.jacobian)(x, &mut self.g, &mut self.jacobian);
        gradient.fill(0.0);
        self.jacobian
            .triplets()
            .take_while(|entry| entry.0 == 0)
            .for_each(|(_, col, value)| gradient[col] = value);
    }

    fn jacobian(&mut self, x: &[f64], values: &mut [f64]) {
        (self.problem.jacobian)(x, &mut self.g, &mut self.jacobian);
        assert_eq!(
            self.jacobian.revision(),
            self.revisions[0],
            "the Jacobian's structure changed during the solve"
        );
        values.copy_from_slice(&self.jacobian.values()[self.jacobian.row_offsets()[1]..]);
    }

    fn hessian(&mut self, x: &[f64], sigma: f64, lambda: &[f64], values: &mut [f64]) {
        self.weights[0] = sigma;
        self.weights[1..].copy_from_slice(lambda);
        (self.problem.hessian)(x, &mut self.g, &self.weights, &mut self.hessian);
        assert_eq!(
            self.hessian.revision(),
            self.revisions[1],
            "the Hessian's structure changed during the solve"
        );
        values.copy_from_slice(self.hessian.values());
    }
}
