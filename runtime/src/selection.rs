//! Where std's selection moves the items of a list.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// For each position, the one whose item `select_nth_unstable_by` moves there.
#[track_caller]
pub fn select_nth_unstable_by<T>(
    items: &[T],
    index: usize,
    mut compare: impl FnMut(&T, &T) -> Ordering,
) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.select_nth_unstable_by(index, |&a, &b| compare(&items[a], &items[b]));
    positions
}

/// The same for `select_nth_unstable_by_key`.
#[track_caller]
pub fn select_nth_unstable_by_key<T, K: Ord>(
    items: &[T],
    index: usize,
    mut key: impl FnMut(&T) -> K,
) -> Vec<usize> {
    select_nth_unstable_by(items, index, |a, b| key(a).cmp(&key(b)))
}
