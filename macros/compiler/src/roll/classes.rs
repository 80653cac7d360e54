//! Items collected by a hash, in the order of first appearance.

use indexmap::IndexMap;

pub struct Classes<T>(IndexMap<u64, Vec<T>>);

impl<T> Classes<T> {
    pub fn new() -> Self {
        Self(IndexMap::new())
    }

    pub fn add(&mut self, hash: u64, item: T) {
        self.0.entry(hash).or_default().push(item);
    }

    pub fn with_at_least(self, count: usize) -> Vec<Vec<T>> {
        self.0.into_values().filter(|class| class.len() >= count).collect()
    }
}
