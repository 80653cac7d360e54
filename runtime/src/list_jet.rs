//! The jet of a call whose partials are many, or must keep their structure.

use crate::jet::{Arguments, Jet};
use crate::real::Real;
use crate::scratch::Scratch;

/// Partials as a program: a row and two columns for each, of which the second is negative for a first
/// partial. Intermediate values are the first rows and the last columns, and are complete before they are read.
pub struct ListJet<'a, T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> {
    arguments: Arguments<'a>,
    places: Scratch<i64>,
    values: Scratch<T>,
    /// How many partials there are.
    pub len: i64,
    /// How many intermediate values there are.
    pub steps: i64,
}

impl<'a, T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64>
    ListJet<'a, T, SECOND, ACTIVE, MUTABLE>
{
    /// An empty list.
    pub fn new(arguments: Arguments<'a>) -> Self {
        Self { arguments, places: Scratch::take(), values: Scratch::take(), len: 0, steps: 0 }
    }

    /// The row and the columns of partial `index`, and its coefficient in the Taylor polynomial.
    #[inline(always)]
    pub fn entry(&self, index: i64) -> (i64, i64, i64, T) {
        let at = 3 * index as usize;
        (self.places[at], self.places[at + 1], self.places[at + 2], self.values[index as usize])
    }

    fn push(&mut self, [row, a, b]: [i64; 3], value: T) {
        let place = [if row < 0 { !row } else { self.steps + row }, a, b];
        let index = self.len as usize;
        self.len += 1;
        self.places.reserve(3 * self.len);
        self.values.reserve(self.len);
        self.places[3 * index..][..3].copy_from_slice(&place);
        self.values[index] = value;
    }
}

impl<T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> Jet<T, SECOND>
    for ListJet<'_, T, SECOND, ACTIVE, MUTABLE>
{
    const ACTIVE: u64 = ACTIVE;
    const MUTABLE: u64 = MUTABLE;

    fn arguments(&self) -> Arguments<'_> {
        self.arguments
    }

    fn open_steps(&mut self, count: usize) -> Option<i64> {
        self.steps = count as i64;
        Some(self.arguments.0.iter().map(|active| active.2).sum())
    }

    fn push_first(&mut self, row: i64, column: i64, value: T) {
        self.push([row, column, -1], value);
    }

    fn push_second(&mut self, row: i64, [a, b]: [i64; 2], value: T) {
        self.push([row, a, b], if a == b { value * T::from_f64(0.5) } else { value });
    }
}
