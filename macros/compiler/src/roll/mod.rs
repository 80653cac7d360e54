//! Finds loops in straight-line code, with no hints.
//!
//! [`equations()`] finds independent iterations and sums by the shape of expressions, in whatever
//! order their nodes were made. [`recurrence()`] finds steps that carry state, as repeats in the
//! order of the nodes. Both write their loops with `builder`, which turns what differs between
//! iterations into an [`IndexPattern`] or a table. [`calls()`] runs before both, and does the same
//! for calls of helpers, which are statements.
//!
//! The writes' values must be of the scope `TOP`, and their variables defined before the block that
//! is returned.

mod builder;
mod calls;
mod classes;
mod equations;
pub mod model;
mod pattern;
mod recurrence;
mod rolled;
#[cfg(test)]
mod tests;
mod thresholds;
mod usage;

use crate::graph::{Block, Graph, Write};
pub use calls::{RolledCalls, calls};
pub use pattern::{IndexPattern, Section};
use rolled::store;
pub use rolled::{LoopReport, Rolled};
use thresholds::{MAX_STRAIGHT_BESIDE_EQUATIONS, Thresholds};

/// The smaller of what [`equations()`] and [`recurrence()`] find.
pub fn roll(graph: &mut Graph, writes: &[Write], exact: bool) -> Rolled {
    let independent = equations(graph, writes, exact);
    if independent.straight_operations
        <= MAX_STRAIGHT_BESIDE_EQUATIONS + 2 * independent.looped_operations
    {
        return independent;
    }
    recurrence(graph, writes)
        .filter(|steps| steps.size() < independent.size())
        .unwrap_or(independent)
}

/// The writes as they are.
pub fn straight(graph: &mut Graph, writes: &[Write]) -> Rolled {
    let block: Block = writes.iter().map(|&write| store(graph, write)).collect();
    Rolled::new(graph, block, Vec::new())
}

/// Rolls independent iterations and sums of like terms. Unless `exact`, the terms of a sum may
/// change places.
pub fn equations(graph: &mut Graph, writes: &[Write], exact: bool) -> Rolled {
    equations::roll(graph, writes, exact, Thresholds::DEFAULT)
}

/// Rolls repeated steps that carry state, if there are any. Every bit of the results is kept.
pub fn recurrence(graph: &mut Graph, writes: &[Write]) -> Option<Rolled> {
    recurrence::roll(graph, writes, Thresholds::DEFAULT)
}
