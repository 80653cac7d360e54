//! The sparse LU factors of a root's Jacobian, as a list of steps that generated code can
//! differentiate.

use crate::real::Real;
use crate::roots::magnitude;
use crate::sparse::Sparse;
use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

/// A pivot may be this much smaller than the largest in its row, if that spares fill.
const THRESHOLD: f64 = 0.1;
const NONE: usize = usize::MAX;

/// Steps `work[target] += factor * work[source]`. With the right side in the first half of `work`
/// and zeros in the second, they leave the solution in the second.
#[derive(Default)]
pub struct Factors<F> {
    steps: Vec<(usize, usize, F)>,
}

/// A row of U.
struct Pivot {
    row: usize,
    column: usize,
    value: f64,
    others: Vec<(usize, f64)>,
}

impl<F: Real> Factors<F> {
    /// Those of a singular matrix make all of the solution NaN.
    pub fn of(matrix: &Sparse<F>) -> Self {
        let n = matrix.nrows();
        let mut factors = Self { steps: Vec::new() };
        let Some(pivots) = factors.eliminate(matrix) else {
            let nan = F::from_f64(f64::NAN);
            let gathering = (0..n).map(|row| (n, row, nan));
            return Self {
                steps: gathering.chain((1..n).map(|column| (n + column, n, nan))).collect(),
            };
        };
        for Pivot { row, column, value, others } in pivots.into_iter().rev() {
            factors.push(n + column, row, value.recip());
            others
                .into_iter()
                .for_each(|(other, entry)| factors.push(n + column, n + other, -entry / value));
        }
        factors
    }

    /// The number of steps.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> i64 {
        self.steps.len() as i64
    }

    /// A target, a source and a factor.
    #[inline]
    pub fn step(&self, index: i64) -> (i64, i64, F) {
        let (target, source, factor) = self.steps[index as usize];
        (target as i64, source as i64, factor)
    }

    fn push(&mut self, target: usize, source: usize, factor: f64) {
        self.steps.push((target, source, F::from_f64(factor)));
    }

    /// Adds the steps of L, and gives U. Rows keep their order, which keeps a band, but the dense
    /// ones go last.
    fn eliminate(&mut self, matrix: &Sparse<F>) -> Option<Vec<Pivot>> {
        let n = matrix.nrows();
        let offsets = matrix.row_offsets();
        let columns = matrix.col_indices();
        let mut order: Vec<usize> = (0..n).collect();
        order.sort_by_key(|&row| offsets[row + 1] - offsets[row] > 16 + 4 * matrix.nnz() / n);
        // By column: how many rows to come have an entry in it, and the pivot that has taken it.
        let mut waiting = vec![0usize; n];
        let mut taken = vec![NONE; n];
        columns.iter().for_each(|&column| waiting[column] += 1);
        let mut work = vec![0.0; n];
        let mut last_row = vec![NONE; n];
        let mut pivots: Vec<Pivot> = Vec::new();
        let mut earlier: BinaryHeap<Reverse<usize>> = BinaryHeap::default();
        for row in order {
            let mut open: Vec<usize> = Vec::new();
            let mut add =
                |work: &mut [f64], earlier: &mut BinaryHeap<_>, column: usize, term: f64| {
                    if core::mem::replace(&mut last_row[column], row) != row {
                        work[column] = 0.0;
                        if taken[column] == NONE {
                            open.push(column)
                        } else {
                            earlier.push(Reverse(taken[column]))
                        }
                    }
                    work[column] += term;
                };
            for at in offsets[row]..offsets[row + 1] {
                waiting[columns[at]] -= 1;
                add(&mut work, &mut earlier, columns[at], matrix.values()[at].to_f64());
            }
            while let Some(Reverse(step)) = earlier.pop() {
                let pivot = &pivots[step];
                let factor = -work[pivot.column] / pivot.value;
                self.push(row, pivot.row, factor);
                pivot.others.iter().for_each(|&(column, entry)| {
                    add(&mut work, &mut earlier, column, factor * entry)
                });
            }
            let largest = open.iter().map(|&column| magnitude(work[column])).fold(0.0, f64::max);
            let candidates = open
                .iter()
                .filter(|&&column| largest > 0.0 && magnitude(work[column]) >= THRESHOLD * largest);
            let column = *candidates.min_by_key(|&&column| {
                (waiting[column], Reverse(magnitude(work[column]).to_bits()))
            })?;
            taken[column] = pivots.len();
            let others = open
                .into_iter()
                .filter(|&other| other != column)
                .map(|other| (other, work[other]))
                .collect();
            pivots.push(Pivot { row, column, value: work[column], others });
        }
        Some(pivots)
    }
}
