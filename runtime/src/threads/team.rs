//! The parts of one run of a loop.

use super::{Join, both};
use crate::Real;
use crate::lanes::{Lanes, Level, force_level, level};
use core::cell::Cell;
use core::ops::Range;

/// Enough to keep many threads busy, and few enough that each part is long.
pub const MAX_PARTS: usize = 64;
/// In additions. Less than this is over before another thread has woken.
const MIN_PART_COST: i64 = 100_000;
/// The same, for each element that a part must clear and hand in.
const WINDOW_COST: i64 = 8;
/// A long part has a multiple of this many iterations, so that its last vector is full.
const GRAIN: i64 = 16;

std::thread_local!(static IS_FINE: Cell<bool> = const { Cell::new(false) });

/// For tests, on each thread of a pool: from now on, the smallest loop is cut as finely as the
/// largest.
pub fn force_fine_parts() {
    IS_FINE.set(true);
}

/// The least size of something that is worth its cost.
pub fn least<T>(usual: T, fine: T) -> T {
    if IS_FINE.get() { fine } else { usual }
}

/// How a loop is cut.
pub struct Team {
    pub(crate) join: Join,
    trips: i64,
    /// Of the whole loop.
    cost: i64,
    /// The iterations of each part but the last.
    size: i64,
    /// How many the first part lacks of that.
    lack: i64,
}

/// Consecutive iterations.
#[derive(Clone, Copy)]
pub struct Part {
    pub(crate) number: usize,
    /// The first iteration.
    pub first: i64,
    /// How many there are.
    pub count: i64,
}

impl Team {
    /// For a loop whose iterations each take about as long as `cost` additions.
    pub fn new(join: Join, trips: i64, cost: i64) -> Self {
        let trips = trips.max(0);
        let mut team = Self { join, trips, cost: trips.saturating_mul(cost), size: 1, lack: 0 };
        team.limit(team.cost / least(MIN_PART_COST, 100));
        team
    }

    pub(crate) fn limit(&mut self, parts: i64) {
        let size = (self.trips - 1) / parts.clamp(1, MAX_PARTS as i64) + 1;
        let grain = if size >= GRAIN * GRAIN { GRAIN } else { 1 };
        self.size = self.size.max(size.saturating_add(grain - 1) / grain * grain);
    }

    /// Makes one part of all, unless iterations that are `step` apart cannot meet in the elements
    /// from `low` to `high`.
    pub fn keep_apart(&mut self, [step, low, high]: [i64; 3]) {
        if high.saturating_sub(low) >= step.saturating_abs() {
            self.limit(1);
        }
    }

    /// Makes the parts so few that each can afford its own copy of the elements from `low` to
    /// `high`.
    pub fn afford(&mut self, [_, low, high]: [i64; 3]) {
        self.limit(self.cost / WINDOW_COST / high.saturating_sub(low).max(1));
    }

    /// There is one even if the loop is empty.
    pub(crate) fn parts(&self) -> usize {
        ((self.trips - 1).max(0) / self.size + 1) as usize
    }

    pub(super) fn part(&self, number: usize) -> Part {
        let start = number as i64 * self.size - self.lack;
        let first = start.max(0);
        Part { number, first, count: start.saturating_add(self.size).min(self.trips) - first }
    }

    /// How many iterations share a shelf.
    pub(super) fn shelf_size(&self) -> i64 {
        (self.trips as u64).div_ceil(MAX_PARTS as u64).next_power_of_two() as i64
    }

    /// Gives each part whole shelves. A reversed loop counts those from its end.
    pub fn align(&mut self, is_reversed: bool) {
        self.size = (self.size as u64).next_multiple_of(self.shelf_size() as u64) as i64;
        self.lack = if is_reversed { (-self.trips).rem_euclid(self.size) } else { 0 };
    }

    /// Runs `work` for each part, and adds up its totals pairwise. If it panics, so does this,
    /// once the parts under way have ended.
    pub fn run<T: Real, const N: usize>(&self, work: &(dyn Fn(Part) -> [T; N] + Sync)) -> [T; N] {
        let level = level();
        self.run_range(0..self.parts(), &|part| at_level(level, || work(part)))
    }

    fn run_range<T: Real, const N: usize>(
        &self,
        parts: Range<usize>,

        work: &(dyn Fn(Part) -> [T; N] + Sync),
    ) -> [T; N] {
        if parts.len() == 1 {
            return work(self.part(parts.start));
        }
        let middle = parts.start.midpoint(parts.end);
        let half = |half: Range<usize>| move || self.run_range(half, work);
        let [a, b] = both(self.join, half(parts.start..middle), half(middle..parts.end));
        core::array::from_fn(|at| a[at] + b[at])
    }
}

/// A test may have forced another level on the caller's thread than a worker has.
fn at_level<R>(wanted: Level, work: impl FnOnce() -> R) -> R {
    let own = level();
    if own == wanted {
        return work();
    }
    force_level(Some(wanted));
    let result = work();
    force_level(Some(own));
    result
}

impl Part {
    /// Its iterations.
    pub(crate) fn range(self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }

    /// The least and the greatest of `step * i + k`, for its iterations `i` and `k` from `low` to
    /// `high`.
    pub(super) fn reach(self, [step, low, high]: [i64; 3]) -> [i64; 2] {
        let [a, b] = [self.first, self.first + self.count - 1].map(|at| step.saturating_mul(at));
        [a.min(b).saturating_add(low), a.max(b).saturating_add(high)]
    }
}

/// What a part writes to at indices that nothing foretells.
pub trait Sink<T: Real> {
    /// Stores or adds a value. Out of range it does nothing.
    fn put(&mut self, index: i64, value: T);

    /// The same for each lane in turn.
    #[inline(always)]
    fn scatter<V: Lanes<Real = T>>(&mut self, at: V::Ints, values: V) {
        for lane in 0..V::WIDTH {
            self.put(at[lane], values.lane(lane));
        }
    }
}
