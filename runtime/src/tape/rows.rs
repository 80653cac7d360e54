//! The rows of a dense Jacobian one at a time, each from the vertices that reach it. Where rows share
//! little, as those of a layer do, that takes one pass over the tape in all.

use super::graph::Graph;
use super::sweeps::{DIRECTIONS, product};
use crate::Real;
use crate::scratch::Scratch;

/// Fills the first rows of `out`, for as long as that is faster than sweeps. Gives their number.
pub fn fill_thin<T: Real>(graph: Graph, partials: &[T], out: &mut [T]) -> usize {
    let sweeps = graph.inputs.min(graph.outputs.len()).div_ceil(DIRECTIONS);
    if sweeps < MIN_SWEEPS {
        return 0;
    }
    let share = sweeps.saturating_mul(graph.links.len()) / graph.outputs.len() / SLOWDOWN;
    let mut adjoints = Scratch::<T>::take();
    adjoints.reserve_zeroed(graph.ends.len() as i64);
    // A bit for each recorded vertex that the row has reached.
    let mut reached = Scratch::<u32>::take();
    reached.reserve_zeroed(graph.ends.len().div_ceil(32) as i64);
    let mut work: usize = 0;
    for (row, (&output, entries)) in
        graph.outputs.iter().zip(out.chunks_mut(graph.inputs)).enumerate()
    {
        if work > share.saturating_mul(row + HEAD_START) {
            return row;
        }
        entries.fill(T::default());
        let mut cone = Cone { entries, adjoints: &mut adjoints, reached: &mut reached, pending: 0 };
        cone.add(output as usize, T::from_f64(1.0));
        let mut word = (output as usize).saturating_sub(graph.inputs) / 32;
        while cone.pending > 0 {
            work += 1;
            let Some(bit) = cone.reached[word].checked_ilog2() else {
                word -= 1;
                continue;
            };
            let index = 32 * word + bit as usize;
            cone.reached[word] ^= 1 << bit;
            cone.pending -= 1;
            let adjoint = core::mem::take(&mut cone.adjoints[index]);
            for (cell, from) in graph.vertex(index).edges() {
                cone.add(from, product(adjoint, partials[cell]));
                work += 1;
            }
        }
    }
    graph.outputs.len()
}

/// Fewer sweeps than this cost little more than the recording did.
const MIN_SWEEPS: usize = 4;

/// How much longer an edge takes here than in a sweep.
const SLOWDOWN: usize = 2;

/// The first rows may take the share of this many.
const HEAD_START: usize = 4;

struct Cone<'a, T> {
    entries: &'a mut [T],
    adjoints: &'a mut [T],
    reached: &'a mut [u32],
    /// How many bits of `reached` are set.
    pending: usize,
}

impl<T: Real> Cone<'_, T> {
    #[inline(always)]
    fn add(&mut self, id: usize, term: T) {
        if id > self.entries.len() {
            let index = id - self.entries.len();
            let bit = 1 << (index % 32);
            self.pending += usize::from(self.reached[index / 32] & bit == 0);
            self.reached[index / 32] |= bit;
            self.adjoints[index] = self.adjoints[index] + term;
        } else if id > 0 {
            self.entries[id - 1] = self.entries[id - 1] + term;
        }
    }
}
