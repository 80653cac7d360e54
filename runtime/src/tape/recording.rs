//! The recorded vertices of a tape, or of one part of a loop on threads.

use super::graph::{FIRST_CELL, pack_pair};
use crate::Real;
use crate::scratch::Scratch;

/// The most cells, and the most vertices. A Hessian's structure takes two `u32` nodes for each
/// vertex.
const LIMIT: usize = i32::MAX as usize;

/// It must be [restarted](Self::restart) before its first use.
#[derive(Default)]
pub struct Recording<T: Real> {
    pub inputs: usize,
    /// The integer part, as `Graph` describes it.
    links: Scratch<u32>,
    ends: Scratch<[u32; 2]>,
    /// The first or second partial in each cell.
    partials: Scratch<T>,
    cells: usize,
    recorded: usize,
    /// Up to this many cells fit in `links` and `partials`, and even at one vertex each, in `ends`.
    capacity: usize,
}

/// Consecutive vertices, with their cells.
#[cfg(feature = "std")]
pub struct Room<'a, T> {
    pub links: &'a mut [u32],
    pub ends: &'a mut [[u32; 2]],
    pub partials: &'a mut [T],
}

impl<T: Real> Recording<T> {
    /// In memory from this thread's pool.
    pub fn take(inputs: usize) -> Self {
        let mut recording = Self {
            links: Scratch::take(),
            ends: Scratch::take(),
            partials: Scratch::take(),
            inputs,
            cells: 0,
            recorded: 0,
            capacity: 0,
        };
        recording.restart();
        recording
    }

    pub fn restart(&mut self) {
        (self.cells, self.recorded) = (FIRST_CELL, 0);
        self.make_room(0);
        self.links[..FIRST_CELL].fill(0);
        self.ends[0] = [FIRST_CELL as u32; 2];
    }

    /// How many vertices it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.recorded
    }

    pub fn links(&self) -> &[u32] {
        &self.links[..self.cells]
    }

    pub fn ends(&self) -> &[[u32; 2]] {
        &self.ends[..=self.recorded]
    }

    pub fn partials(&self) -> &[T] {
        &self.partials[..self.cells]
    }

    /// The partials, and `more` elements after them.
    pub fn partials_and(&mut self, more: usize) -> &mut [T] {
        self.partials.reserve((self.cells + more) as i64);
        &mut self.partials[..self.cells + more]
    }

    /// Adds a vertex, unless all of `from` are 0. Gives its number, from 1.
    #[inline(always)]
    pub fn push<const K: usize, const S: usize>(
        &mut self,
        from: [i64; K],
        partials: [T; K],
        pairs: [(u8, u8); S],
        second: [T; S],
    ) -> Option<usize> {
        debug_assert!(
            pairs.iter().all(|&(a, b)| a >= b && usize::from(a) < K),
            "malformed pair in {pairs:?}"
        );
        if from.iter().fold(0, |any, id| any | id) == 0 {
            return None;
        }
        let start = self.cells;
        let middle = start + K;
        let end = start + K + S;
        if end > self.capacity {
            self.make_room(K + S);
        }
        let recorded = self.recorded + 1;
        // SAFETY: `end` is within `capacity`, and the vertex takes at least one cell, since `from`
        // is not empty.
        unsafe {
            let links = self.links.as_mut_ptr();
            let values = self.partials.as_mut_ptr();
            *self.ends.get_unchecked_mut(recorded) = [middle as u32, end as u32];
            for k in 0..K {
                *links.add(start + k) = from[k] as u32;
                *values.add(start + k) = partials[k];
            }
            for s in 0..S {
                *links.add(middle + s) = pack_pair(pairs[s]);
                *values.add(middle + s) = second[s];
            }
        }
        (self.cells, self.recorded) = (end, recorded);
        Some(recorded)
    }

    /// Adds so many vertices with so many cells, which the caller must fill.
    #[cfg(feature = "std")]
    pub fn push_many(&mut self, vertices: usize, cells: usize) -> Room<'_, T> {
        assert!(vertices <= cells);
        self.make_room(cells);
        let (cell, vertex) = (self.cells, self.recorded + 1);
        self.cells += cells;
        self.recorded += vertices;
        Room {
            links: &mut self.links[cell..][..cells],
            ends: &mut self.ends[vertex..][..vertices],
            partials: &mut self.partials[cell..][..cells],
        }
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, cells: usize) {
        let needed = self.cells + cells;
        let limit = LIMIT.saturating_sub(self.inputs);
        assert!(
            needed <= limit,
            "the model is too large: its inputs and local partials number over {LIMIT}"
        );
        self.links.reserve(needed as i64);
        self.partials.reserve(needed as i64);
        self.ends.reserve((self.recorded + 1 + cells) as i64);
        let spare_vertices = self.ends.len() - (self.recorded + 1);
        self.capacity =
            self.links.len().min(self.partials.len()).min(self.cells + spare_vertices).min(limit);
    }
}
