//! The rows of a dense Jacobian one at a time, each from the vertices that reach it. Where rows share
//! little, as those of a layer do, that takes one pass over the tape in all.

use super::graph::Graph;
use super::sweeps::{DIRECTIONS, Memory, Sweeper, product};
use crate::Real;

/// Fills the first rows of `out`, for as long as that is faster than sweeps. Gives their number.
pub fn fill_thin<T: Real>(sweeper: &Sweeper<T>, out: &mut [T]) -> usize {
    let Graph { inputs, outputs, links, .. } = sweeper.graph;
    let mut sweeps = inputs.min(outputs.len()).div_ceil(DIRECTIONS);
    // Threads can share many rows, but not one sweep.
    if sweeper.has_threads() && outputs.len() > inputs {
        sweeps = sweeps.max(MIN_SWEEPS);
    }
    if sweeps < MIN_SWEEPS {
        return 0;
    }
    let share = sweeps.saturating_mul(links.len()) / outputs.len() / SLOWDOWN;
    sweeper.in_parts(outputs.len(), out, &|memory, rows, out| {
        rows.start + fill_rows(sweeper, memory, &outputs[rows], share, out)
    })
}

/// The same for the rows of these `outputs`, each of which may take its `share` of work.
fn fill_rows<T: Real>(
    sweeper: &Sweeper<T>,
    memory: &mut Memory<T>,
    outputs: &[u32],
    share: usize,
    out: &mut [T],
) -> usize {
    let Sweeper { graph, partials, .. } = *sweeper;
    let Memory { adjoints, marks: reached, .. } = memory;
    adjoints.clear();
    adjoints.reserve_zeroed(graph.ends.len() as i64);
    reached.clear();
    reached.reserve_zeroed(graph.ends.len().div_ceil(32) as i64);
    let mut work: usize = 0;
    for (row, (&output, entries)) in outputs.iter().zip(out.chunks_mut(graph.inputs)).enumerate() {
        if work > share.saturating_mul(row + HEAD_START) {
            return row;
        }
        entries.fill(T::default());
        let mut cone = Cone { entries, adjoints, reached, pending: 0 };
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
    outputs.len()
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
    /// A bit for each recorded vertex that the row has reached.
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
