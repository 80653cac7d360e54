//! Straight-line arithmetic on a tape's partials, to be run at each refill.

use crate::heap::Vec;
use crate::tape::graph::Graph;

/// A place in the work array, which holds two constants, the tape's cells, the row weights, and
/// each step's result.
pub type Value = u32;

pub const ZERO: Value = 0;
pub const ONE: Value = 1;

/// `addend + factors[0] * factors[1]`.
pub struct Step {
    pub addend: Value,
    pub factors: [Value; 2],
}

pub struct Program {
    first_weight: usize,
    first_step: usize,
    steps: Vec<Step>,
    budget: usize,
    spent: usize,
}

impl Program {
    /// An empty program, unless the tape alone could exhaust the `u32`s.
    pub fn new(graph: Graph, weights: usize, budget: usize) -> Option<Self> {
        let first_step = graph.links.len() + weights;
        // Two steps for each cell and one for each weight go uncharged, and a charged item takes at
        // most two.
        let spare = (u32::MAX as usize).checked_sub(first_step.checked_mul(3)?)?;
        Some(Self {
            first_weight: graph.links.len(),
            first_step,
            steps: Vec::new(),
            budget: budget.min(spare / 2),
            spent: 0,
        })
    }

    /// Accounts for items that are about to be made. `None` abandons the plan.
    #[inline]
    pub fn charge(&mut self, items: usize) -> Option<()> {
        self.spent = self.spent.saturating_add(items);
        (self.spent <= self.budget).then_some(())
    }

    /// Abandons a plan that has spent far more than its progress warrants. Quadratic growth then
    /// wastes little.
    #[inline]
    pub fn check_pace(&self, done: usize, total: usize) -> Option<()> {
        let ahead = self.spent.saturating_sub(self.budget / 16) as u64;
        let budget = self.budget as u64;
        (ahead * total as u64 <= budget * done as u64).then_some(())
    }

    pub fn weight(&self, row: usize) -> Value {
        (self.first_weight + row) as Value
    }

    #[inline]
    pub fn multiply(&mut self, factors: [Value; 2]) -> Value {
        self.add_product(ZERO, factors)
    }

    #[inline]
    pub fn add_product(&mut self, addend: Value, factors: [Value; 2]) -> Value {
        match (addend, factors) {
            (ZERO, [ONE, other] | [other, ONE]) => other,
            _ => {
                self.steps.push(Step { addend, factors });
                (self.first_step + self.steps.len() - 1) as Value
            }
        }
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }
}
