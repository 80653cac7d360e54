//! Branches, loops, calls and early exits.

pub mod branches;
pub mod calls;
mod carried;
pub mod effects;
pub mod loops;
mod merge;

use crate::syntax::tree::Type;

#[derive(Default)]
pub struct State {
    targets: Vec<branches::Target>,
    /// How many exits have been traced. A change between two points tells that one lies between.
    exits: usize,
    /// The return types of the functions and closures being inlined.
    calls: Vec<Option<Type>>,
    /// Those of the branches around the code at hand.
    conditions: Vec<crate::graph::NodeId>,
    longest_unrolled: i64,
}

impl State {
    /// That of the innermost call, unless the code at hand is the model's own.
    pub fn returned(&self) -> Option<&Option<Type>> {
        self.calls.last()
    }

    pub fn conditions(&self) -> &[crate::graph::NodeId] {
        &self.conditions
    }

    pub fn call_depth(&self) -> usize {
        self.calls.len()
    }

    pub fn longest_unrolled(&self) -> i64 {
        self.longest_unrolled
    }
}
