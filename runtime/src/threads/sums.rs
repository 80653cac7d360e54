//! A buffer to which several parts add.
//!
//! Each part adds to a *window* of its own: a stretch of zeros that stands for a stretch of the
//! buffer. What falls far from it is listed instead, as a *stray*. Afterwards each thread takes a
//! region of the buffer, and adds to it the windows and the strays of all parts, in their order. So
//! the memory follows the number of additions at most, and never the number of threads.

use super::spare::Spare;
use super::team::{Part, Sink, Team, least};
use super::{Join, both};
use crate::Real;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::vec::Vec;

/// A window that must grow gains at least this many elements.
const MIN_GROWTH: usize = 64;
/// A shorter region is not worth a task.
const MIN_REGION: usize = 4096;

/// What one part has added.
#[derive(Default)]
struct Ledger<T> {
    /// The index that the first of `values` stands for.
    start: usize,
    values: Vec<T>,
    /// By region.
    strays: Vec<Vec<(usize, T)>>,
}

/// The ledgers of all parts: locked while the parts run, and then read by all.
#[derive(Default)]
struct Ledgers<T> {
    open: Vec<Mutex<Ledger<T>>>,
    closed: Vec<Ledger<T>>,
}

/// The additions of one run of a loop to one buffer.
pub struct Sums<T: Real> {
    ledgers: Spare<Ledgers<T>>,
    join: Join,
    parts: usize,
    /// Of the buffer.
    len: usize,
    /// A region has two to the power of this many elements.
    shift: u32,
}

impl<T: Real> Sums<T> {
    /// For a buffer of `len` elements.
    pub fn new(team: &Team, len: usize) -> Self {
        let mut ledgers: Spare<Ledgers<T>> = Spare::take();
        let parts = team.parts();
        let open = &mut ledgers.open;
        open.resize_with(parts.max(open.len()), Mutex::default);
        let shift = len.div_ceil(parts).max(least(MIN_REGION, 4)).next_power_of_two().ilog2();
        Self { ledgers, join: team.join, parts, len, shift }
    }

    /// An empty window, for a part that makes about so many `additions` in each iteration.
    pub fn window(&self, part: Part, additions: i64) -> Window<'_, T> {
        let mut ledger = self.ledgers.open[part.number].lock().expect("only one part takes this");
        ledger.values.clear();
        ledger.strays.iter_mut().for_each(Vec::clear);
        let mut window = Window {
            start: 0,
            values: core::mem::take(&mut ledger.values),
            room: least(MIN_GROWTH, 0),
            stray_count: 0,
            len: self.len,
            shift: self.shift,
            ledger,
        };
        window.expect(usize::try_from(part.count.saturating_mul(additions)).unwrap_or(self.len));
        window
    }

    /// A window over all that `part` can reach, with `reach` as for [`Team::afford`].
    pub fn whole_window(&self, part: Part, reach: [i64; 3]) -> Window<'_, T> {
        let [low, high] = part.reach(reach);
        let [start, end] =
            [low, high.saturating_add(1)].map(|at| at.clamp(0, self.len as i64) as usize);
        let mut window = self.window(part, 0);
        window.start = start;
        window.values.resize(end.saturating_sub(start), T::default());
        window
    }

    /// Adds all to the buffer. Every part must have had its window.
    pub fn add_to(mut self, buffer: &mut [T]) {
        fn unlocked<T>(ledger: &mut Mutex<T>) -> &mut T {
            ledger.get_mut().unwrap_or_else(PoisonError::into_inner)
        }
        let Ledgers { open, closed } = &mut *self.ledgers;
        closed.extend(open[..self.parts].iter_mut().map(|own| core::mem::take(unlocked(own))));
        self.add_to_regions(0, buffer);
        let Ledgers { open, closed } = &mut *self.ledgers;
        open.iter_mut().zip(closed.drain(..)).for_each(|(own, used)| *unlocked(own) = used);
    }

    /// `regions` are those from `first` on.
    fn add_to_regions(&self, first: usize, regions: &mut [T]) {
        let half = regions.len().div_ceil(1 << self.shift) / 2;
        if half > 0 {
            let (low, high) = regions.split_at_mut(half << self.shift);
            both(
                self.join,
                || self.add_to_regions(first, low),
                || self.add_to_regions(first + half, high),
            );
            return;
        }
        let origin = first << self.shift;
        for Ledger { start, values, strays } in &self.ledgers.closed {
            let totals = regions.get_mut(start.saturating_sub(origin)..).unwrap_or_default();
            let terms = values.get(origin.saturating_sub(*start)..).unwrap_or_default();
            totals.iter_mut().zip(terms).for_each(|(total, &term)| *total = *total + term);
            for &(index, term) in strays.get(first).into_iter().flatten() {
                regions[index - origin] = regions[index - origin] + term;
            }
        }
    }
}

/// What one part adds to.
pub struct Window<'a, T> {
    start: usize,
    values: Vec<T>,
    /// How long it may become.
    room: usize,
    stray_count: usize,
    len: usize,
    shift: u32,
    ledger: MutexGuard<'a, Ledger<T>>,
}

impl<T: Real> Window<'_, T> {
    /// Its elements, after the index that the first stands for.
    pub fn elements(&mut self) -> (i64, &mut [T]) {
        (self.start as i64, &mut self.values)
    }

    /// Allows it an element, and a little more, for each of so many further `additions`.
    pub(crate) fn expect(&mut self, additions: usize) {
        self.room = self.room.saturating_add(additions.saturating_add(additions / 4));
    }

    #[inline(never)]
    fn miss(&mut self, index: i64, value: T) {
        let Some(index) = usize::try_from(index).ok().filter(|&index| index < self.len) else {
            return;
        };
        if self.values.is_empty() {
            self.start = index;
        }
        let end = self.start + self.values.len();
        if end.max(index + 1) - self.start.min(index) <= self.room {
            self.grow(index);
            self.values[index - self.start] = value;
            return;
        }
        // Once the strays take as much memory as the whole buffer, the window covers that.
        self.stray_count += 1;
        if self.stray_count > self.len / 2 {
            self.room = self.len;
        }
        let region = index >> self.shift;
        let strays = &mut self.ledger.strays;
        if strays.len() <= region {
            strays.resize_with(region + 1, Vec::new);
        }
        strays[region].push((index, value));
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        let spare = (self.values.len() / 4).max(least(MIN_GROWTH, 1));
        if index >= self.start {
            self.values.resize((index + spare).min(self.len) - self.start, T::default());
        } else {
            let start = index.saturating_sub(spare);
            self.values.splice(..0, core::iter::repeat_n(T::default(), self.start - start));
            self.start = start;
        }
    }
}

impl<T: Real> Sink<T> for Window<'_, T> {
    #[inline(always)]
    fn put(&mut self, index: i64, value: T) {
        let at = index.wrapping_sub(self.start as i64) as u64;
        match usize::try_from(at).ok().and_then(|at| self.values.get_mut(at)) {
            Some(total) => *total = *total + value,
            None => {
                crate::support::cold_path();
                self.miss(index, value);
            }
        }
    }
}

impl<T> Drop for Window<'_, T> {
    fn drop(&mut self) {
        self.ledger.start = self.start;
        self.ledger.values = core::mem::take(&mut self.values);
    }
}
