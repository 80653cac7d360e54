//! Sparse gradients of chosen vertices, as values of a program.
//!
//! Carrying a gradient through every vertex would make a long sum quadratic. So a vertex whose
//! every path leads to the same root is absorbed into it by a reverse sweep, at one scalar for each
//! vertex. Only the roots get gradients, in a forward sweep. They are the chosen vertices, and
//! those that several roots read.

use super::program::{ONE, Program, Value, ZERO};
use crate::heap::{Vec, vec};
use crate::lists::Lists;
use crate::tape::graph::Graph;

/// An input's index, and the derivative with respect to it.
pub type Entry = (u32, Value);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unused,
    /// Reaches chosen vertices only through this root.
    Absorbed(u32),
    /// A root whose terms are wanted once, so that they need not be summed into a stored gradient.
    Final,
    /// A root with a stored gradient.
    Shared,
}

/// An edge from a root or from what it absorbs, to an input or another root.
#[derive(Clone, Copy, Default)]
struct Leaf {
    vertex: u32,
    /// Their product is the root's derivative along the edge.
    factors: [Value; 2],
}

pub struct Gradients<'a> {
    graph: Graph<'a>,
    roles: Vec<Role>,
    leaves: Lists<Leaf>,
    /// Each vertex's stored gradient is `entries[offsets[id]..offsets[id + 1]]`.
    offsets: Vec<usize>,
    entries: Vec<Entry>,
}

impl<'a> Gradients<'a> {
    /// `roles` holds `Final` or `Shared` for the chosen vertices, and `Unused` for the rest.
    pub fn new(graph: Graph<'a>, mut roles: Vec<Role>, program: &mut Program) -> Option<Self> {
        assign_roles(graph, &mut roles);
        let leaves = find_leaves(graph, &roles, program);
        // The passive vertex has an empty gradient, and each input a unit vector.
        let offsets = core::iter::once(0).chain(0..=graph.inputs).collect();
        let entries = (0..graph.inputs as u32).map(|input| (input, ONE)).collect();
        let mut gradients = Self { graph, roles, leaves, offsets, entries };
        gradients.store_shared(program)?;
        Some(gradients)
    }

    fn store_shared(&mut self, program: &mut Program) -> Option<()> {
        // Where each input's latest entry is. One from before the current gradient's start is
        // stale.
        let mut latest = vec![0; self.graph.inputs];
        let mut terms = Vec::new();
        for id in self.graph.inputs + 1..self.graph.len() {
            if self.roles[id] == Role::Shared {
                self.expand(id, program, |input, factors| terms.push((input, factors)))?;
                program.check_pace(id - self.graph.inputs, self.graph.ends.len())?;
                let start = self.entries.len();
                for (input, factors) in terms.drain(..) {
                    let place = &mut latest[input as usize];
                    if *place < start {
                        *place = self.entries.len();
                        self.entries.push((input, ZERO));
                    }
                    let sum = &mut self.entries[*place].1;
                    *sum = program.add_product(*sum, factors);
                }
            }
            self.offsets.push(self.entries.len());
        }
        Some(())
    }

    /// The gradient of a vertex that is shared, an input, or passive.
    #[inline]
    pub fn stored(&self, id: usize) -> &[Entry] {
        &self.entries[self.offsets[id]..self.offsets[id + 1]]
    }

    /// Calls `emit(input, factors)` with products that sum to a chosen vertex's gradient.
    pub fn terms(
        &self,
        id: usize,
        program: &mut Program,
        mut emit: impl FnMut(u32, [Value; 2]),
    ) -> Option<()> {
        if self.graph.is_recorded(id) && self.roles[id] == Role::Final {
            return self.expand(id, program, emit);
        }
        program.charge(self.stored(id).len())?;
        self.stored(id).iter().for_each(|&(input, value)| emit(input, [ONE, value]));
        Some(())
    }

    fn expand(
        &self,
        root: usize,
        program: &mut Program,
        mut emit: impl FnMut(u32, [Value; 2]),
    ) -> Option<()> {
        for &Leaf { vertex, factors } in &self.leaves[root] {
            if self.graph.is_recorded(vertex as usize) {
                let gradient = self.stored(vertex as usize);
                program.charge(gradient.len())?;
                let scale = program.multiply(factors);
                gradient.iter().for_each(|&(input, value)| emit(input, [scale, value]));
            } else {
                program.charge(1)?;
                emit(vertex - 1, factors);
            }
        }
        Some(())
    }
}

#[inline]
fn root_of(id: usize, roles: &[Role]) -> Option<u32> {
    match roles[id] {
        Role::Unused => None,
        Role::Absorbed(root) => Some(root),
        Role::Final | Role::Shared => Some(id as u32),
    }
}

fn assign_roles(graph: Graph, roles: &mut [Role]) {
    for vertex in graph.vertices().rev() {
        let Some(root) = root_of(vertex.id, roles) else { continue };
        for (_, from) in vertex.edges().filter(|&(_, from)| graph.is_recorded(from)) {
            let only_here = roles[from] == Role::Unused || roles[from] == Role::Absorbed(root);
            roles[from] = if only_here { Role::Absorbed(root) } else { Role::Shared };
        }
    }
}

/// The leaves of each root.
fn find_leaves(graph: Graph, roles: &[Role], program: &mut Program) -> Lists<Leaf> {
    let is_absorbed = |id: usize| graph.is_recorded(id) && matches!(roles[id], Role::Absorbed(_));
    // The derivative of each vertex's root with respect to it.
    let mut adjoints = vec![ZERO; graph.len()];
    let mut leaves = Vec::with_capacity(graph.links.len());
    for vertex in graph.vertices().rev() {
        let Some(root) = root_of(vertex.id, roles) else { continue };
        let adjoint = if is_absorbed(vertex.id) { adjoints[vertex.id] } else { ONE };
        for (cell, from) in vertex.edges() {
            let factors = [adjoint, cell as Value];
            if is_absorbed(from) {
                adjoints[from] = program.add_product(adjoints[from], factors);
            } else {
                leaves.push((root, Leaf { vertex: from as u32, factors }));
            }
        }
    }
    Lists::group(graph.len(), |sink| {
        leaves.iter().rev().for_each(|&(root, leaf)| sink.put(root as usize, leaf))
    })
}
