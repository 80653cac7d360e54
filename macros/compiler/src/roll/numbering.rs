//! Dense numbers for hashes, so that tables about them can be plain vectors.

const EMPTY: u32 = u32::MAX;

/// Open addressing, which is several times faster than a `HashMap` in an unoptimised macro.
pub struct Numbering {
    slots: Vec<u32>,
    hashes: Vec<u64>,
}

impl Numbering {
    pub fn new() -> Self {
        Self { slots: vec![EMPTY; 16], hashes: Vec::new() }
    }

    /// Counts from 0 in the order of first appearance. `hash` must be well mixed.
    pub fn number(&mut self, hash: u64) -> usize {
        let slot: usize = self.slot(hash);
        if self.slots[slot] != EMPTY {
            return self.slots[slot] as usize;
        }
        self.slots[slot] = self.hashes.len() as u32;
        self.hashes.push(hash);
        if 2 * self.hashes.len() > self.slots.len() {
            self.slots = vec![EMPTY; 4 * self.slots.len()];
            for number in 0..self.hashes.len() {
                let slot: usize = self.slot(self.hashes[number]);
                self.slots[slot] = number as u32;
            }
        }
        self.hashes.len() - 1
    }

    fn slot(&self, hash: u64) -> usize {
        let (slots, hashes): (&[u32], &[u64]) = (&self.slots, &self.hashes);
        let mut slot: usize = hash as usize & (slots.len() - 1);
        while slots[slot] != EMPTY && hashes[slots[slot] as usize] != hash {
            slot = (slot + 1) & (slots.len() - 1);
        }
        slot
    }
}

/// Items collected by a hash, in the order of first appearance.
pub struct Classes<T> {
    numbering: Numbering,
    pub members: Vec<Vec<T>>,
}

impl<T> Classes<T> {
    pub fn new() -> Self {
        Self { numbering: Numbering::new(), members: Vec::new() }
    }

    pub fn add(&mut self, hash: u64, item: T) {
        let number: usize = self.numbering.number(hash);
        if number == self.members.len() {
            self.members.push(Vec::new());
        }
        self.members[number].push(item);
    }

    pub fn with_at_least(self, count: usize) -> Vec<Vec<T>> {
        self.members.into_iter().filter(|class| class.len() >= count).collect()
    }
}
