//! How a sparse matrix is filled from a tape, and when that has to be worked out again.

use super::Tape;
use super::colours::Colours;
use super::graph::{Graph, OwnedGraph};
use super::preaccumulation::Elements;
use crate::sparse::Pattern;
use crate::{Real, Sparse};
#[cfg(feature = "std")]
use core::cell::Cell;

/// Elements are used while their plan has at most this many items for each cell, row and input of
/// the tape.
const ELEMENTS_PER_CELL: usize = 16;

/// The two ways to fill a sparse matrix from a tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// A list of products that go straight to their entries.
    Elements,
    /// Sweeps that carry many rows or columns in each direction.
    Colours,
}

#[cfg(feature = "std")]
std::thread_local!(static FORCED: Cell<Option<Fill>> = const { Cell::new(None) });

/// For tests: chooses the way for the plans that this thread makes from now on. `None` ends the
/// override.
#[cfg(feature = "std")]
pub fn force_fill(fill: Option<Fill>) {
    FORCED.set(fill);
}

#[cfg(feature = "std")]
fn forced() -> Option<Fill> {
    FORCED.get()
}

#[cfg(not(feature = "std"))]
fn forced() -> Option<Fill> {
    None
}

/// For tests: the way that `matrix` is filled, if a tape built it.
pub fn fill_of<T: Real>(matrix: &Sparse<T>) -> Option<Fill> {
    matrix.plan().map(|plan| match plan.method {
        Method::Elements(_) => Fill::Elements,
        Method::Colours(_) => Fill::Colours,
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Derivative {
    Jacobian,
    Hessian,
}

/// Fills one matrix from any tape with the same graph.
pub struct Plan {
    model: &'static u8,
    derivative: Derivative,
    graph: OwnedGraph,
    method: Method,
}

enum Method {
    Elements(Elements),
    Colours(Colours),
}

/// Fills `matrix` with the Hessian if there are weights, else with the Jacobian.
pub fn fill<T: Real>(
    tape: &mut Tape<T>,
    model: &'static u8,
    weights: Option<&[T]>,
    matrix: &mut Sparse<T>,
) {
    let derivative = if weights.is_some() { Derivative::Hessian } else { Derivative::Jacobian };
    let graph = tape.graph();
    let threads = tape.crew.map(|crew| crew.join);
    if !matrix.plan().is_some_and(|plan| {
        plan.is_for(model, derivative, graph) && plan.graph.equals(graph, threads)
    }) {
        rebuild(graph, model, derivative, matrix);
    }
    let (plan, values) = matrix.plan_and_values().expect("the matrix has a plan by now");
    match &plan.method {
        Method::Elements(elements) => elements.fill(tape, weights.unwrap_or_default(), values),
        Method::Colours(colours) => colours.fill(tape, weights, values),
    }
}

#[cold]
#[inline(never)]
fn rebuild<T: Real>(
    graph: Graph,
    model: &'static u8,
    derivative: Derivative,
    matrix: &mut Sparse<T>,
) {
    let (mut pattern, mut method) = Method::choose(graph, derivative);
    let is_known = matrix.plan().is_some_and(|plan| plan.is_for(model, derivative, graph));
    if is_known && let Some((union, positions)) = pattern.widened(matrix.pattern()) {
        match &mut method {
            Method::Elements(elements) => elements.relocate(&positions, union.nnz()),
            Method::Colours(colours) => colours.relocate(&positions),
        }
        pattern = union;
    }
    let new_pattern = (!is_known || pattern != *matrix.pattern()).then_some(pattern);
    matrix.adopt(Plan { model, derivative, graph: OwnedGraph::new(graph), method }, new_pattern);
}

impl Plan {
    /// Whether the plan is for this derivative of this model, at the sizes of this graph.
    fn is_for(&self, model: &'static u8, derivative: Derivative, graph: Graph) -> bool {
        let own = self.graph.view();
        core::ptr::eq(self.model, model)
            && (self.derivative, own.inputs, own.outputs.len())
                == (derivative, graph.inputs, graph.outputs.len())
    }
}

impl Method {
    fn choose(graph: Graph, derivative: Derivative) -> (Pattern, Self) {
        let size = graph.links.len() + graph.outputs.len() + graph.inputs;
        let elements = match forced() {
            None => Elements::plan(graph, derivative, size.saturating_mul(ELEMENTS_PER_CELL)),
            Some(Fill::Elements) => Elements::plan(graph, derivative, usize::MAX),
            Some(Fill::Colours) => None,
        };
        if let Some((pattern, elements)) = elements {
            return (pattern, Self::Elements(elements));
        }
        let (pattern, colours) = Colours::plan(graph, derivative);
        (pattern, Self::Colours(colours))
    }
}
