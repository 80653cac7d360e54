//! Jacobians and Hessians of models whose sizes are known only at run time.
//!
//! Generated code runs the model once and records a graph with local partials. A dense result comes
//! from [`sweeps`] over it. A sparse one follows a [`plan`], which is made once from the graph
//! alone: [`elements`] where that stays small, [`colours`] otherwise.
//!
//! In every product here, a factor that is exactly zero wins over an infinite or NaN one.

mod colours;
mod graph;
mod jet;
mod plan;
mod preaccumulation;
mod rows;
mod sweeps;

pub(crate) use plan::Plan;
#[cfg(feature = "std")]
pub use plan::force_fill;
pub use plan::{Fill, fill_of};

use crate::access::{check_len, dense_len};
use crate::scratch::Scratch;
use crate::{Real, Sparse};
use graph::{FIRST_CELL, Graph, pack_pair};
use sweeps::{DIRECTIONS, Mode, Sweeper};

/// The most cells, and the most vertices. A Hessian's structure takes two `u32` nodes for each
/// vertex.
const LIMIT: usize = i32::MAX as usize;

/// A record of one run of a model, in memory borrowed from this thread's pool.
///
/// A vertex is named by an id: 0 for anything passive, `1..=n` for the inputs, and what `record`
/// returned.
pub struct Tape<T: Real> {
    inputs: usize,
    /// The integer part, as [`Graph`] describes it.
    links: Scratch<u32>,
    ends: Scratch<[u32; 2]>,
    outputs: Scratch<u32>,
    /// The first or second partial in each cell.
    partials: Scratch<T>,
    cells: usize,
    recorded: usize,
    /// Up to this many cells fit in `links` and `partials`, and even at one vertex each, in `ends`.
    capacity: usize,
}

impl<T: Real> Tape<T> {
    /// An empty tape for a model with so many inputs.
    pub fn take(inputs: usize) -> Self {
        let mut tape = Self {
            inputs,
            links: Scratch::take(),
            ends: Scratch::take(),
            outputs: Scratch::take(),
            partials: Scratch::take(),
            cells: FIRST_CELL,
            recorded: 0,
            capacity: 0,
        };
        tape.make_room(0);
        tape.links[..FIRST_CELL].fill(0);
        tape.ends[0] = [FIRST_CELL as u32; 2];
        tape
    }

    /// Adds a vertex that is linear in the vertices `from`, and returns its id, or 0 if they are
    /// all passive.
    #[inline(always)]
    pub fn record<const K: usize>(&mut self, from: [i64; K], partials: [T; K]) -> i64 {
        self.record_curved(from, partials, [], [])
    }

    /// The same, with second partials. Each pair `(a, b)`, with `a >= b`, indexes `from`.
    #[inline(always)]
    pub fn record_curved<const K: usize, const S: usize>(
        &mut self,
        from: [i64; K],
        partials: [T; K],
        pairs: [(u8, u8); S],
        second: [T; S],
    ) -> i64 {
        debug_assert!(from.iter().all(|&id| self.has_vertex(id)), "unknown vertex in {from:?}");
        debug_assert!(
            pairs.iter().all(|&(a, b)| a >= b && usize::from(a) < K),
            "malformed pair in {pairs:?}"
        );
        if from.iter().fold(0, |any, id| any | id) == 0 {
            return 0;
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
        (self.inputs + recorded) as i64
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

    fn has_vertex(&self, id: i64) -> bool {
        (0..=(self.inputs + self.recorded) as i64).contains(&id)
    }

    /// Appends a row: any vertex, even one that is passive, an input, or already a row.
    #[inline(always)]
    pub fn output(&mut self, id: i64) {
        debug_assert!(self.has_vertex(id), "unknown vertex {id}");
        self.outputs.push(id as u32);
    }

    /// Overwrites `out` with the Jacobian, row by row.
    #[track_caller]
    pub fn jacobian(&mut self, out: &mut [T]) {
        let (graph, partials) = self.parts();
        let n = graph.inputs;
        check_len("j", out.len(), dense_len(graph.outputs.len(), n));
        let done = rows::fill_thin(graph, partials, out);
        let graph = Graph { outputs: &graph.outputs[done..], ..graph };
        let out = &mut out[done * n..];
        let m = graph.outputs.len();
        let mut sweeper = Sweeper::new(graph, partials);
        if n <= m {
            for cols in blocks(n) {
                let tangents = sweeper.sweep(
                    Mode::Forward,
                    cols.len(),
                    cols.clone().map(|col| col + 1).zip(0..),
                );
                for (row, &output) in graph.outputs.iter().enumerate() {
                    out[row * n..][cols.clone()]
                        .copy_from_slice(&tangents.of(output as usize)[..cols.len()]);
                }
            }
        } else {
            for rows in blocks(m) {
                let seeds = rows.clone().map(|row| graph.outputs[row] as usize).zip(0..);
                let adjoints = sweeper.sweep(Mode::Reverse, rows.len(), seeds);
                for col in 0..n {
                    rows.clone()
                        .zip(adjoints.of(col + 1))
                        .for_each(|(row, &value)| out[row * n + col] = value);
                }
            }
        }
    }

    /// Overwrites `out` with the Hessian of the weighted sum of the rows. It is exactly symmetric.
    #[track_caller]
    pub fn hessian(&mut self, weights: &[T], out: &mut [T]) {
        let (graph, partials) = self.parts();
        let n = graph.inputs;
        check_len("w", weights.len(), graph.outputs.len());
        check_len("h", out.len(), dense_len(n, n));
        let mut sweeper = Sweeper::new(graph, partials);
        sweeper.weigh(weights);
        for cols in blocks(n) {
            let products = sweeper.sweep(
                Mode::SecondOrder,
                cols.len(),
                cols.clone().map(|col| col + 1).zip(0..),
            );
            for row in cols.start..n {
                for (col, &value) in (cols.start..cols.end.min(row + 1)).zip(products.of(row + 1)) {
                    out[row * n + col] = value;
                    out[col * n + row] = value;
                }
            }
        }
    }

    /// Fills `out` with the Jacobian. The address of `model`, a `static`, identifies the model.
    pub fn sparse_jacobian(&mut self, model: &'static u8, out: &mut Sparse<T>) {
        plan::fill(self, model, None, out);
    }

    /// Fills `out` with the lower triangle of the Hessian of the weighted sum of the rows.
    #[track_caller]
    pub fn sparse_hessian(&mut self, model: &'static u8, weights: &[T], out: &mut Sparse<T>) {
        check_len("w", weights.len(), self.outputs.pushed().len());
        plan::fill(self, model, Some(weights), out);
    }

    fn parts(&self) -> (Graph<'_>, &[T]) {
        let links = &self.links[..self.cells];
        let ends = &self.ends[..=self.recorded];
        (
            Graph { inputs: self.inputs, links, ends, outputs: self.outputs.pushed() },
            &self.partials[..self.cells],
        )
    }
}

/// `0..count` in pieces that fit one sweep.
fn blocks(count: usize) -> impl Iterator<Item = core::ops::Range<usize>> {
    (0..count).step_by(DIRECTIONS).map(move |start| start..count.min(start + DIRECTIONS))
}
