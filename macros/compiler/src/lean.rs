//! Collecting, extending and sorting `Vec`s with little code for each use.
//!
//! Every user builds this crate, unoptimised. std's `collect`, `extend` and `sort` each make rustc compile a dozen or
//! more functions anew for every closure, and these make it compile one or two.

use std::cmp::Ordering;

pub trait CollectVec: Iterator + Sized {
    /// `collect`, for a `Vec` or an `Option` or `Result` of one.
    fn collect_vec<C: Collected<Self::Item>>(self) -> C {
        C::of(self)
    }
}

impl<I: Iterator> CollectVec for I {}

pub trait Collected<T> {
    fn of(items: impl Iterator<Item = T>) -> Self;
}

impl<T> Collected<T> for Vec<T> {
    fn of(items: impl Iterator<Item = T>) -> Self {
        let mut all: Vec<T> = Vec::new();
        for item in items {
            all.push(item);
        }
        all
    }
}

impl<T> Collected<Option<T>> for Option<Vec<T>> {
    fn of(items: impl Iterator<Item = Option<T>>) -> Self {
        let mut all: Vec<T> = Vec::new();
        for item in items {
            all.push(item?);
        }
        Some(all)
    }
}

impl<T, E> Collected<Result<T, E>> for Result<Vec<T>, E> {
    fn of(items: impl Iterator<Item = Result<T, E>>) -> Self {
        let mut all: Vec<T> = Vec::new();
        for item in items {
            all.push(item?);
        }
        Ok(all)
    }
}

pub trait PushAll<T> {
    /// `extend`.
    fn push_all(&mut self, items: impl IntoIterator<Item = T>);
}

impl<T> PushAll<T> for Vec<T> {
    fn push_all(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(item);
        }
    }
}

/// Stable sorts.
pub trait Arrange<T> {
    fn arrange(&mut self)
    where
        T: Ord;

    /// Computes each key once.
    fn arrange_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> Arrange<T> for [T] {
    fn arrange(&mut self)
    where
        T: Ord,
    {
        let swaps: Vec<usize> = sorting_swaps(self.len(), &|a, b| self[a].cmp(&self[b]));
        apply(&swaps, self);
    }

    fn arrange_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect_vec();
        apply(&sorting_swaps(keys.len(), &|a, b| keys[a].cmp(&keys[b])), self);
    }
}

/// For each place in turn, the place to swap it with.
fn sorting_swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut swaps: Vec<usize> = (0..len).collect();
    let (mut place_of, mut item_at): (Vec<usize>, Vec<usize>) = (swaps.clone(), swaps.clone());
    swaps.sort_by(|&a, &b| compare(a, b));
    for (place, swap) in swaps.iter_mut().enumerate() {
        let (source, perturbed): (usize, usize) = (place_of[*swap], item_at[place]);
        (place_of[perturbed], item_at[source], *swap) = (source, perturbed, source);
    }
    swaps
}

fn apply<T>(swaps: &[usize], items: &mut [T]) {
    for (place, &source) in swaps.iter().enumerate() {
        items.swap(place, source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_as_std_does() {
        for len in 0..60 {
            let items: Vec<(usize, usize)> = (0..len).map(|at| ((at * at * 31 + len) % 11, len - at)).collect();
            let [mut ours, mut theirs] = [items.clone(), items];
            ours.arrange_by_key(|item| item.0);
            theirs.sort_by_key(|item| item.0);
            assert_eq!(ours, theirs);
            ours.arrange();
            theirs.sort();
            assert_eq!(ours, theirs);
        }
    }

    #[test]
    fn collecting_stops_at_the_first_failure() {
        let mut items = [Ok(1), Err('a'), Ok(2), Err('b')].into_iter();
        assert_eq!(items.by_ref().collect_vec::<Result<Vec<_>, _>>(), Err('a'));
        assert_eq!(items.next(), Some(Ok(2)));
    }
}
