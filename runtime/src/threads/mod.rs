//! Runs a loop in parts, on the threads of the caller's rayon pool.
//!
//! How a loop is cut depends only on its length and its cost, and the parts' results are combined
//! in their order. So no bit depends on the number of threads. Generated code passes the user's own
//! `rayon::join`, which spares this crate the dependency.

mod cells;
#[cfg(feature = "std")]
mod shelves;
#[cfg(feature = "std")]
mod spare;
#[cfg(feature = "std")]
mod stripes;
#[cfg(feature = "std")]
mod sums;
#[cfg(feature = "std")]
mod team;

pub use cells::Cells;
#[cfg(feature = "std")]
pub use {
    shelves::Shelves,
    spare::{Lockers, Spare, release},
    stripes::{Stripes, stretches},
    sums::{Sums, Window},
    team::{MAX_PARTS, Part, Sink, Team, force_fine_parts, least},
};

use core::ops::Range;

/// One of two things to do at once.
pub type Task<'a> = &'a mut (dyn FnMut() + Send);
/// `rayon::join`
pub type Join = fn(Task, Task);

/// A shorter pass over memory is over before another thread could take half of it.
const MIN_SHARED_ELEMENTS: usize = 1 << 15;

/// The results of two closures, which may run at once.
pub fn both<R: Send>(
    join: Join,
    first: impl FnOnce() -> R + Send,
    second: impl FnOnce() -> R + Send,
) -> [R; 2] {
    let (mut first, mut second) = (Some(first), Some(second));
    let [mut a, mut b] = [None, None];
    join(&mut || a = first.take().map(|run| run()), &mut || b = second.take().map(|run| run()));
    [a, b].map(|result| result.expect("`join` runs both"))
}

/// Whether `test` accepts all the pieces of `range`, which it is given one at a time.
pub fn all(
    threads: Option<Join>,
    range: Range<usize>,
    test: &(dyn Fn(Range<usize>) -> bool + Sync),
) -> bool {
    let Some(join) = threads.filter(|_| range.len() > MIN_SHARED_ELEMENTS) else {
        return test(range);
    };
    let middle = range.start.midpoint(range.end);
    let half = |half: Range<usize>| move || all(threads, half, test);
    both(join, half(range.start..middle), half(middle..range.end)) == [true; 2]
}

/// Fills `floats` with zeros.
pub fn clear<T: Copy + Default + Send>(threads: Option<Join>, floats: &mut [T]) {
    let Some(join) = threads.filter(|_| floats.len() > MIN_SHARED_ELEMENTS) else {
        return floats.fill(T::default());
    };
    let (first, second) = floats.split_at_mut(floats.len() / 2);
    both(join, || clear(threads, first), || clear(threads, second));
}
