//! The state of writing the statements.

use super::search::{Model, Target};
use super::terms::Sum;
use crate::graph::{Block, Graph, NodeId};
use crate::roll::builder::Array;
use crate::roll::rolled::LoopReport;

pub struct Emitter<'a> {
    pub graph: &'a mut Graph,
    pub model: &'a Model<'a>,
    pub block: Block,
    pub reports: Vec<LoopReport>,
    /// By node: what stands for it outside the loops, or `NONE` until that is asked for.
    pub resolved: Vec<NodeId>,
    /// By sum.
    pub sums: Vec<Progress>,
    pub arrays: Vec<Array>,
    /// By node: whether it is in its staging array by now.
    pub is_stored: Vec<bool>,
}

/// A column of a loop's roots, and the node of the body that computes it.
pub type Column<'a> = (&'a [usize], NodeId);

pub struct Progress {
    /// The sum of the terms that are added.
    pub partial: Option<NodeId>,
    /// By term.
    pub states: Vec<State>,
    /// The terms before this one are added.
    pub next: usize,
    pub parked: Option<Array>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Straight,
    InLaterLoop,
    /// In the array, with its sign.
    Parked,
    Added,
}

impl Progress {
    /// `is_looped` tells, by root, whether a loop takes it.
    pub fn of_all_sums(model: &Model, is_looped: &[bool]) -> Vec<Self> {
        let start = |sum: &Sum| Self {
            partial: None,
            states: vec![State::Straight; sum.terms.len()],
            next: 0,
            parked: None,
        };
        let mut sums: Vec<Self> = model.sums.iter().map(start).collect();
        for (root, &is_looped) in model.roots.iter().zip(is_looped) {
            if let (Target::Sum { sum, .. }, true) = (root.target, is_looped) {
                sums[sum].states[root.index] = State::InLaterLoop;
            }
        }
        sums
    }
}
