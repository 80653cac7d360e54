//! Jacobians and Hessians of models whose sizes are known only at run time.
//!
//! Generated code runs the model once and records a graph with local partials. A dense result comes
//! from [`sweeps`] over it. A sparse one follows a [`plan`], which is made once from the graph
//! alone: [`elements`] where that stays small, [`colours`] otherwise.
//!
//! In every product here, a factor that is exactly zero wins over an infinite or NaN one.

mod colours;
mod dense;
mod graph;
mod jet;
#[cfg(feature = "std")]
mod parts;
mod plan;
mod preaccumulation;
mod recording;
mod rows;
mod sweeps;

pub(crate) use plan::Plan;
#[cfg(feature = "std")]
pub use plan::force_fill;
pub use plan::{Fill, fill_of};

use crate::access::{check_len, dense_len};
use crate::scratch::Scratch;
use crate::threads::Join;
use crate::{Real, Sparse};
use graph::Graph;
use preaccumulation::Elements;
use recording::Recording;
use sweeps::{Sweeper, Sweeps};

/// A record of one run of a model, in memory borrowed from this thread's pool.
///
/// A vertex is named by an id: 0 for anything passive, `1..=n` for the inputs, and what `record`
/// returned.
pub struct Tape<T: Real> {
    recording: Recording<T>,
    outputs: Scratch<u32>,
    /// By each part of a loop on threads so far: the id before that of its first vertex.
    #[cfg(feature = "std")]
    bases: Option<Scratch<u32>>,
    /// If such a loop has been long enough for several parts.
    crew: Option<Crew<T>>,
}

/// What puts the work on a finished tape on threads. Through these pointers, only a model that has
/// threads compiles that code.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "std"), allow(dead_code))]
struct Crew<T: Real> {
    join: Join,
    sweep: InParts<T>,
    fill: fn(Join, &Elements, &mut [T], &mut [T]),
}

/// [`Sweeper::in_parts`]
type InParts<T> = fn(Join, &Sweeper<T>, usize, &mut [T], Sweeps<T>) -> usize;

impl<T: Real> Tape<T> {
    /// An empty tape for a model with so many inputs.
    pub fn take(inputs: usize) -> Self {
        Self {
            recording: Recording::take(inputs),
            outputs: Scratch::take(),
            #[cfg(feature = "std")]
            bases: None,
            crew: None,
        }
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
        match self.recording.push(from, partials, pairs, second) {
            Some(number) => (self.recording.inputs + number) as i64,
            None => 0,
        }
    }

    fn has_vertex(&self, id: i64) -> bool {
        (0..=(self.recording.inputs + self.recording.len()) as i64).contains(&id)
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
        let graph = self.graph();
        check_len("j", out.len(), dense_len(graph.outputs.len(), graph.inputs));
        dense::jacobian(&Sweeper::new(self), out);
    }

    /// Overwrites `out` with the Hessian of the weighted sum of the rows. It is exactly symmetric.
    #[track_caller]
    pub fn hessian(&mut self, weights: &[T], out: &mut [T]) {
        let graph = self.graph();
        check_len("w", weights.len(), graph.outputs.len());
        check_len("h", out.len(), dense_len(graph.inputs, graph.inputs));
        let mut sweeper = Sweeper::new(self);
        sweeper.weigh(weights);
        dense::hessian(&sweeper, out);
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

    fn graph(&self) -> Graph<'_> {
        let own = &self.recording;
        Graph {
            inputs: own.inputs,
            links: own.links(),
            ends: own.ends(),
            outputs: self.outputs.pushed(),
        }
    }
}
