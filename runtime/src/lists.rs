//! Many short lists in one allocation.

use crate::heap::{Vec, vec};
use core::ops::{Index, IndexMut};

/// A list for each key in `0..len`, filled by a counting sort.
pub struct Lists<T> {
    /// While filling, `offsets[key + 1]` is the list's next free place. Once it is full, that is
    /// its end.
    offsets: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Groups the `(key, item)`s that `produce` puts into its sink, in order. It is run twice: to
    /// count, and to fill.
    pub fn group(len: usize, mut produce: impl FnMut(&mut Sink<T>)) -> Self {
        let mut sink =
            Sink { counting: true, lists: Self { offsets: vec![0; len + 1], items: Vec::new() } };
        produce(&mut sink);
        let mut total = 0;
        for offset in &mut sink.lists.offsets {
            total += core::mem::replace(offset, total);
        }
        sink.lists.items = vec![T::default(); total];
        sink.counting = false;
        produce(&mut sink);
        sink.lists
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }
}

pub struct Sink<T> {
    counting: bool,
    lists: Lists<T>,
}

impl<T> Sink<T> {
    #[inline(always)]
    pub fn put(&mut self, key: usize, item: T) {
        let next = &mut self.lists.offsets[key + 1];
        if !self.counting {
            self.lists.items[*next] = item;
        }
        *next += 1;
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.offsets[key]..self.offsets[key + 1]]
    }
}

impl<T> IndexMut<usize> for Lists<T> {
    #[inline]
    fn index_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.offsets[key]..self.offsets[key + 1]]
    }
}
