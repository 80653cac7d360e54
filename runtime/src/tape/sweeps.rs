//! Forward, reverse and second-order sweeps over a tape, in several directions at once.

use super::graph::Graph;
use super::{Crew, Tape};
use crate::Real;
use crate::lanes::Lanes;
use crate::scratch::Scratch;
use core::ops::Range;

/// The directions of one sweep. In `f64` they fill a cache line for each vertex.
pub const DIRECTIONS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// From seeds on inputs to Jacobian products on outputs.
    Forward,
    /// From seeds on outputs to Jacobian products on inputs.
    Reverse,
    /// From seeds on inputs to Hessian products on inputs.
    SecondOrder,
}

/// What all sweeps over one tape share.
pub struct Sweeper<'a, T: Real> {
    pub graph: Graph<'a>,
    pub partials: &'a [T],
    /// The derivative of the weighted sum of the rows with respect to each vertex.
    weights: Scratch<T>,
    crew: Option<Crew<T>>,
}

/// What one sweep at a time works in.
#[derive(Default)]
pub struct Memory<T: Real> {
    pub tangents: Scratch<T>,
    pub adjoints: Scratch<T>,
    /// A bit for each recorded vertex.
    pub marks: Scratch<u32>,
}

/// Does the sweeps of some numbers, given their share of the results. Gives the number at which it
/// has stopped.
pub type Sweeps<'a, T> = &'a (dyn Fn(&mut Memory<T>, Range<usize>, &mut [T]) -> usize + Sync);

/// What a sweep found.
pub struct Products<'a, T> {
    values: &'a [T],
    stride: usize,
}

impl<T> Products<'_, T> {
    /// A vertex's value in each direction.
    #[inline]
    pub fn of(&self, vertex: usize) -> &[T] {
        &self.values[vertex * self.stride..][..self.stride]
    }
}

impl<'a, T: Real> Sweeper<'a, T> {
    pub fn new(tape: &'a Tape<T>) -> Self {
        Self {
            graph: tape.graph(),
            partials: tape.recording.partials(),
            weights: Scratch::take(),
            crew: tape.crew,
        }
    }

    pub fn has_threads(&self) -> bool {
        self.crew.is_some()
    }

    /// Has `work` do `count` independent sweeps, on threads if the tape was recorded on them. Each
    /// has an equal share of `out`. Gives the first that has not been done.
    pub fn in_parts(&self, count: usize, out: &mut [T], work: Sweeps<T>) -> usize {
        match self.crew {
            Some(crew) => (crew.sweep)(crew.join, self, count, out, work),
            None => {
                let [tangents, adjoints] = [Scratch::take(), Scratch::take()];
                work(&mut Memory { tangents, adjoints, marks: Scratch::take() }, 0..count, out)
            }
        }
    }

    /// Prepares second-order sweeps of the sum of the rows with these weights.
    pub fn weigh(&mut self, row_weights: &[T]) {
        let weights = reserved(&mut self.weights, self.graph.len());
        weights.fill(T::default());
        for (&output, &weight) in self.graph.outputs.iter().zip(row_weights) {
            weights[output as usize] = weights[output as usize] + weight;
        }
        reverse::<T, T, 1>(self.graph, self.partials, weights.as_chunks_mut().0, None);
    }

    /// Sweeps in up to [`DIRECTIONS`] directions, each the sum of the unit vectors that
    /// `(vertex, direction)`s name.
    pub fn sweep<'m>(
        &'m self,
        memory: &'m mut Memory<T>,
        mode: Mode,
        directions: usize,
        seeds: impl Iterator<Item = (usize, usize)>,
    ) -> Products<'m, T> {
        let stride = if directions == 1 { 1 } else { DIRECTIONS };
        let len = self.graph.len() * stride;
        let tangents = reserved(&mut memory.tangents, if mode == Mode::Reverse { 0 } else { len });
        let adjoints = reserved(&mut memory.adjoints, if mode == Mode::Forward { 0 } else { len });
        let weights = &self.weights[..if mode == Mode::SecondOrder { self.graph.len() } else { 0 }];
        adjoints.fill(T::default());
        if mode != Mode::Reverse {
            tangents[..(self.graph.inputs + 1) * stride].fill(T::default());
        }
        let seeded = if mode == Mode::Reverse { &mut *adjoints } else { &mut *tangents };
        seeds
            .for_each(|(vertex, direction)| seeded[vertex * stride + direction] = T::from_f64(1.0));

        let pass =
            Pass { mode, graph: self.graph, partials: self.partials, weights, tangents, adjoints };
        Products { values: pass.dispatch(stride), stride }
    }
}

fn reserved<T: Real>(scratch: &mut Scratch<T>, len: usize) -> &mut [T] {
    scratch.reserve(len as i64);
    &mut scratch[..len]
}

/// A seeded sweep.
struct Pass<'a, T> {
    mode: Mode,
    graph: Graph<'a>,
    partials: &'a [T],
    weights: &'a [T],
    tangents: &'a mut [T],
    adjoints: &'a mut [T],
}

impl<'a, T: Real> Pass<'a, T> {
    fn dispatch(self, stride: usize) -> &'a [T] {
        if stride == 1 {
            self.run::<T, 1>()
        } else if T::Wide::is_available() {
            // SAFETY: just tested.
            unsafe {
                T::Wide::enable(
                    #[inline(always)]
                    || self.run::<T::Wide, DIRECTIONS>(),
                )
            }
        } else {
            self.run::<T, DIRECTIONS>()
        }
    }

    #[inline(always)]
    fn run<V: Lanes<Real = T>, const D: usize>(self) -> &'a [T] {
        let tangents = self.tangents.as_chunks_mut().0;
        let adjoints = self.adjoints.as_chunks_mut().0;
        if self.mode != Mode::Reverse {
            forward::<T, V, D>(self.graph, self.partials, tangents);
        }
        if self.mode == Mode::Forward {
            return self.tangents;
        }
        let curvature = (self.mode == Mode::SecondOrder).then_some((self.weights, &*tangents));
        reverse::<T, V, D>(self.graph, self.partials, adjoints, curvature);
        self.adjoints
    }
}

#[inline(always)]
fn forward<T: Real, V: Lanes<Real = T>, const D: usize>(
    graph: Graph,
    partials: &[T],
    tangents: &mut [[T; D]],
) {
    for vertex in graph.vertices() {
        let mut tangent = [T::default(); D];
        for (cell, from) in vertex.edges() {
            add_scaled::<T, V, D>(&mut tangent, partials[cell], &tangents[from]);
        }
        tangents[vertex.id] = tangent;
    }
}

/// With the vertices' weights and tangents, this is the derivative of a reverse sweep along those
/// tangents.
#[inline(always)]
fn reverse<T: Real, V: Lanes<Real = T>, const D: usize>(
    graph: Graph,
    partials: &[T],
    adjoints: &mut [[T; D]],
    curvature: Option<(&[T], &[[T; D]])>,
) {
    for vertex in graph.vertices().rev() {
        let adjoint = adjoints[vertex.id];
        for (cell, from) in vertex.edges() {
            add_scaled::<T, V, D>(&mut adjoints[from], partials[cell], &adjoint);
        }
        let Some((weights, tangents)) = curvature else { continue };
        for pair in vertex.pairs() {
            let factor = product(weights[vertex.id], partials[pair.cell]);
            add_scaled::<T, V, D>(&mut adjoints[pair.a], factor, &tangents[pair.b]);
            if pair.off_diagonal {
                add_scaled::<T, V, D>(&mut adjoints[pair.b], factor, &tangents[pair.a]);
            }
        }
    }
}

/// `sum += factor * values`.
#[inline(always)]
fn add_scaled<T: Real, V: Lanes<Real = T>, const D: usize>(
    sum: &mut [T; D],
    factor: T,
    values: &[T; D],
) {
    const { assert!(D.is_multiple_of(V::WIDTH)) };
    let factor = V::splat(factor);
    let nonzero = !V::equal(factor, V::splat(T::default()));
    for vector in 0..D / V::WIDTH {
        let at = (vector * V::WIDTH) as i64;
        // SAFETY: a whole number of vectors fits in `D`.
        unsafe {
            V::add_to(sum, at, V::keep(nonzero, V::mul_strong_zero(V::load(values, at), factor)))
        }
    }
}

/// `a * b`, with a strong zero in either factor: zero times an infinity is zero.
#[inline(always)]
pub fn product<T: Real>(a: T, b: T) -> T {
    let plain = a * b;
    if T::equal(plain, plain) {
        return plain;
    }
    crate::support::cold_path();
    if a == T::default() || b == T::default() { T::default() } else { plain }
}
