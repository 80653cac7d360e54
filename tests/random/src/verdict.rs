//! Compares results with the oracle's, and counts how much that has shown.

use crate::oracle::{Ball, Entries, Precision};
use crate::program::Program;
use std::collections::BTreeMap;

/// The oracle's bounds are of the first order, and are for its own order of operations.
const MARGIN: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct Fault {
    /// Shrinking keeps this.
    pub kind: String,
    pub details: String,
}

pub type Verdict = Result<(), Fault>;

impl Fault {
    pub fn new(kind: impl Into<String>, details: impl Into<String>) -> Self {
        Self { kind: kind.into(), details: details.into() }
    }

    /// A fault of the generator or the oracle.
    pub fn of_harness(details: impl Into<String>) -> Self {
        Self::new("harness", details)
    }

    pub fn refusal(message: &str) -> Self {
        let start: String =
            message.chars().filter(|next| !next.is_ascii_digit()).take(60).collect();
        Self::new(format!("refused: {start}"), message)
    }

    /// Whether it is one of the right refusals that the grammar can reach.
    pub fn is_by_design(&self, ever_returns: impl FnOnce() -> bool) -> bool {
        let says = |reason: &str| self.kind.starts_with("refused") && self.details.contains(reason);
        says("a model cannot leave from inside this")
            || says("holds differentiated values; bind what this code needs")
            || says("std leaves open")
            || says("where this equality holds at one point alone")
            || says("differentiate_steps")
            || says("a third derivative passes through")
            || ((says("never gives a value") || says("this always panics")) && !ever_returns())
    }

    pub fn within(self, context: impl std::fmt::Display) -> Self {
        Self { details: format!("{}\n{context}", self.details), ..self }
    }
}

/// How often each thing happened.
#[derive(Default)]
pub struct Tally(pub BTreeMap<String, usize>);

impl Tally {
    pub fn count(&mut self, what: &str, times: usize) {
        *self.0.entry(what.to_owned()).or_default() += times;
    }

    pub fn compare(
        &mut self,
        program: &Program,
        name: &str,
        found: &[f64],
        expected: &Entries,
    ) -> Verdict {
        let kind = format!("wrong {name}");
        if found.len() != expected.len() {
            return Err(Fault::new(
                kind,
                format!("{} entries for {}", found.len(), expected.len()),
            ));
        }
        let Precision { epsilon, tiny, .. } = Precision::new(program.is_single);
        let (mut sharp, mut blunt) = (0, 0);
        for (at, (&found, entry)) in found.iter().zip(expected).enumerate() {
            let Ball { centre, radius } = entry.unwrap_or_default();
            let tolerance = MARGIN * (radius + epsilon * centre.abs() + tiny);
            if tolerance.is_finite() && ((found - centre).abs() > tolerance || found.is_nan()) {
                return Err(Fault::new(
                    kind,
                    format!("entry {at} is {found:?}, not {centre:?} ± {tolerance:.1e}"),
                ));
            }
            if centre != 0.0 {
                *if tolerance < 0.01 * centre.abs() { &mut sharp } else { &mut blunt } += 1;
            }
        }
        let is_nan = |entry: &Option<Ball>| {
            entry.is_some_and(|ball| ball.centre.is_nan() && ball.radius == 0.0)
        };
        for at in (0..found.len())
            .filter(|&at| ["plain", "value", "state"].contains(&name) && is_nan(&expected[at]))
        {
            if !found[at].is_nan() {
                return Err(Fault::new(kind, format!("entry {at} is {:?}, not NaN", found[at])));
            }
            self.count("values that must be NaN", 1);
        }
        self.count(&format!("compared: {name}"), 1);
        self.count("nonzero entries known to 1% or better", sharp);
        self.count("nonzero entries known less well", blunt);
        Ok(())
    }
}

/// A CSR matrix by rows, with both triangles if it is symmetric.
pub fn densified(
    offsets: &[usize],
    indices: &[usize],
    values: &[f64],
    columns: usize,
    is_symmetric: bool,
) -> Vec<f64> {
    let mut dense = vec![0.0; (offsets.len() - 1) * columns];
    for (row, ends) in offsets.windows(2).enumerate() {
        for at in ends[0]..ends[1] {
            dense[row * columns + indices[at]] = values[at];
            if is_symmetric {
                dense[indices[at] * columns + row] = values[at];
            }
        }
    }
    dense
}
