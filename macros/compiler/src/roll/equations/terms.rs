//! A long sum, taken apart.

use crate::graph::NodeId;

pub struct Sum {
    pub total: NodeId,
    /// From left to right.
    pub terms: Vec<Term>,
    pub is_loose: bool,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub value: NodeId,
    pub is_subtracted: bool,
}
