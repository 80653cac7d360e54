//! The entries of a Jacobian or a Hessian as sums of products.

use super::gradients::{Gradients, Role};
use super::program::{ONE, Program, Value, ZERO};
use crate::heap::{Vec, vec};
use crate::tape::graph::{Graph, Pair};

/// A product that belongs to the entry `(row, col)`.
pub struct Term {
    pub row: u32,
    pub col: u32,
    pub factors: [Value; 2],
}

pub fn of_jacobian(graph: Graph, program: &mut Program) -> Option<Vec<Term>> {
    let mut roles = vec![Role::Unused; graph.len()];
    for &output in graph.outputs {
        let role = &mut roles[output as usize];
        *role = if *role == Role::Unused { Role::Final } else { Role::Shared };
    }
    let gradients = Gradients::new(graph, roles, program)?;
    let mut terms = Vec::new();
    for (&output, row) in graph.outputs.iter().zip(0..) {
        gradients.terms(output as usize, program, |col, factors| {
            terms.push(Term { row, col, factors })
        })?;
    }
    Some(terms)
}

/// The Hessian is the sum, over all second partials, of the vertex's adjoint times that partial
/// times the outer product of its two operands' gradients.
pub fn of_hessian(graph: Graph, program: &mut Program) -> Option<Vec<Term>> {
    let adjoints = adjoints(graph, program);
    let live_vertices = || graph.vertices().filter(|vertex| adjoints[vertex.id] != ZERO);
    let mut roles = vec![Role::Unused; graph.len()];
    for pair in live_vertices().flat_map(|vertex| vertex.pairs()) {
        (roles[pair.a], roles[pair.b]) = (Role::Shared, Role::Shared);
    }
    let gradients = Gradients::new(graph, roles, program)?;
    let mut terms = Vec::new();
    for vertex in live_vertices() {
        for pair in vertex.pairs() {
            outer_product(pair, adjoints[vertex.id], &gradients, program, &mut terms)?;
        }
    }
    Some(terms)
}

/// The derivative of the weighted sum with respect to each vertex that has a second partial at or
/// before it.
fn adjoints(graph: Graph, program: &mut Program) -> Vec<Value> {
    let mut is_curved = vec![false; graph.len()];
    for vertex in graph.vertices() {
        is_curved[vertex.id] =
            vertex.pairs().next().is_some() || vertex.edges().any(|(_, from)| is_curved[from]);
    }
    let mut adjoints = vec![ZERO; graph.len()];
    for (row, &output) in
        graph.outputs.iter().enumerate().filter(|&(_, &output)| is_curved[output as usize])
    {
        adjoints[output as usize] =
            program.add_product(adjoints[output as usize], [ONE, program.weight(row)]);
    }
    for vertex in graph.vertices().rev() {
        let adjoint = adjoints[vertex.id];
        for (cell, from) in vertex.edges().filter(|&(_, from)| adjoint != ZERO && is_curved[from]) {
            adjoints[from] = program.add_product(adjoints[from], [adjoint, cell as Value]);
        }
    }
    adjoints
}

/// Appends one second partial's share of the lower triangle.
fn outer_product(
    pair: Pair,
    adjoint: Value,
    gradients: &Gradients,
    program: &mut Program,
    terms: &mut Vec<Term>,
) -> Option<()> {
    let left = gradients.stored(pair.a);
    let right = gradients.stored(pair.b);
    let count = left.len().saturating_mul(right.len());
    program.charge(if pair.off_diagonal { count } else { count / 2 + left.len() })?;
    let mut emit = |i: u32, j: u32, factors| {
        let copies = if pair.off_diagonal && i == j { 2 } else { 1 };
        (0..copies).for_each(|_| terms.push(Term { row: i.max(j), col: i.min(j), factors }));
    };
    let factors = [adjoint, pair.cell as Value];
    if let (&[(i, ONE)], &[(j, ONE)]) = (left, right) {
        emit(i, j, factors);
        return Some(());
    }
    let scale = program.multiply(factors);
    for (index, &(i, derivative)) in left.iter().enumerate() {
        let scaled = program.multiply([scale, derivative]);
        let partners = if pair.off_diagonal { right } else { &right[..=index] };
        partners.iter().for_each(|&(j, other_derivative)| emit(i, j, [scaled, other_derivative]));
    }
    Some(())
}
