//! Sparse derivatives as a fixed list of products, for graphs whose rows or summands each read few
//! inputs.
//!
//! The chain rule is applied once, to the names of the partials instead of their values. What
//! remains for a refill is three flat loops with no searching, no zeroing and no branch on the
//! structure.

mod gradients;
mod program;
#[cfg(feature = "std")]
pub mod shared;
mod terms;

use super::Tape;
use super::graph::Graph;
use super::plan::Derivative;
use super::sweeps::product;
use crate::Real;
use crate::heap::{Vec, vec};
use crate::lists::Lists;
use crate::sparse::Pattern;
use program::{ONE, Program, Step, Value, ZERO};
use terms::Term;

pub struct Elements {
    /// Where the row weights go in the work array. The results of the steps follow them.
    first_weight: usize,
    first_step: usize,
    steps: Vec<Step>,
    /// Found when threads first run the steps.
    #[cfg(feature = "std")]
    levels: std::sync::OnceLock<shared::Levels>,
    /// The factors of each entry's first term, in storage order.
    assignments: Vec<[Value; 2]>,
    /// The other terms, in the order that they were found in, which reads the tape almost
    /// sequentially.
    additions: Vec<(u32, [Value; 2])>,
}

impl Elements {
    /// The exact pattern and its plan, unless that would have more than `budget` items.
    pub fn plan(graph: Graph, derivative: Derivative, budget: usize) -> Option<(Pattern, Self)> {
        let symmetric = derivative == Derivative::Hessian;
        let (nrows, weights) =
            if symmetric { (graph.inputs, graph.outputs.len()) } else { (graph.outputs.len(), 0) };
        let mut program = Program::new(graph, weights, budget)?;
        let terms = match derivative {
            Derivative::Jacobian => terms::of_jacobian(graph, &mut program)?,
            Derivative::Hessian => terms::of_hessian(graph, &mut program)?,
        };
        let mut pattern = Pattern { ncols: graph.inputs, symmetric, ..Pattern::empty() };
        let mut elements = Self {
            first_weight: graph.links.len(),
            first_step: graph.links.len() + weights,
            #[cfg(feature = "std")]
            levels: Default::default(),
            steps: program.into_steps(),
            assignments: Vec::new(),
            additions: Vec::new(),
        };
        elements.place(&terms, nrows, &mut pattern);
        Some((pattern, elements))
    }

    /// Gives each term its entry, and `pattern` its rows.
    fn place(&mut self, terms: &[Term], nrows: usize, pattern: &mut Pattern) {
        const ASSIGNED: u32 = u32::MAX;
        // One integer sorts faster than a pair.
        let mut rows = Lists::group(nrows, |sink| {
            terms.iter().zip(0..).for_each(|(term, index)| {
                sink.put(term.row as usize, u64::from(term.col) << 32 | index)
            });
        });
        let mut positions = vec![ASSIGNED; terms.len()];
        for row in 0..nrows {
            rows[row].sort_unstable();
            for entry in rows[row].chunk_by(|a, b| a >> 32 == b >> 32) {
                entry[1..]
                    .iter()
                    .for_each(|&key| positions[key as u32 as usize] = pattern.nnz() as u32);
                self.assignments.push(terms[entry[0] as u32 as usize].factors);
                pattern.col_indices.push((entry[0] >> 32) as usize);
            }
            pattern.end_row();
        }
        self.additions.reserve_exact(terms.len() - pattern.nnz());
        let placed = positions.into_iter().zip(terms).filter(|&(position, _)| position != ASSIGNED);
        self.additions.extend(placed.map(|(position, term)| (position, term.factors)));
    }

    /// Moves each entry to its position in a larger pattern.
    pub fn relocate(&mut self, positions: &[usize], nnz: usize) {
        assert!(u32::try_from(nnz).is_ok(), "the structure has grown too large");
        let mut assignments = vec![[ZERO; 2]; nnz];
        positions
            .iter()
            .zip(&self.assignments)
            .for_each(|(&position, &factors)| assignments[position] = factors);
        self.assignments = assignments;
        self.additions
            .iter_mut()
            .for_each(|(position, _)| *position = positions[*position as usize] as u32);
    }

    /// Overwrites `values`. The work array is the tape's own, so its partials need no copying.
    pub fn fill<T: Real>(&self, tape: &mut Tape<T>, weights: &[T], values: &mut [T]) {
        let work = tape.recording.partials_and(weights.len() + self.steps.len());
        work[ZERO as usize] = T::default();
        work[ONE as usize] = T::from_f64(1.0);
        work[self.first_weight..self.first_step].copy_from_slice(weights);
        match tape.crew {
            Some(crew) => (crew.fill)(crew.join, self, work, values),
            None => self.run(work, values),
        }
    }

    fn run<T: Real>(&self, work: &mut [T], values: &mut [T]) {
        let multiply = |work: &[T], [a, b]: [Value; 2]| product(work[a as usize], work[b as usize]);
        for (index, step) in self.steps.iter().enumerate() {
            work[self.first_step + index] =
                work[step.addend as usize] + multiply(work, step.factors);
        }
        for (value, &factors) in values.iter_mut().zip(&self.assignments) {
            *value = multiply(work, factors);
        }
        for &(position, factors) in &self.additions {
            values[position as usize] = values[position as usize] + multiply(work, factors);
        }
    }
}
