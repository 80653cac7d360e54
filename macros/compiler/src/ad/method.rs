//! How a derivative is computed and why, for reports.

use crate::graph::{Graph, NodeId, Op, Stmt, Write, operands_within};
use crate::syntax::options::DerivativeKind;

/// The runtime's `report::Function` documents the fields.
#[derive(Clone)]
pub struct Method {
    pub mode: &'static str,
    pub tier: Option<&'static str>,
    pub reason: &'static str,
    pub entries: Option<usize>,
    pub colours: Option<usize>,
    /// Before loops were found.
    pub operations: usize,
    /// Whether it records the runtime's tape.
    pub records: bool,
}

impl Default for Method {
    fn default() -> Self {
        Self::new(
            "no derivative",
            "the traced form replaces its source, as it is shorter or runs on lanes",
        )
    }
}

impl Method {
    pub fn new(mode: &'static str, reason: &'static str) -> Self {
        Self {
            mode,
            tier: None,
            reason,
            entries: None,
            colours: None,
            operations: 0,
            records: false,
        }
    }

    /// For a derivative that is not a matrix.
    pub fn of_product(kind: DerivativeKind) -> Self {
        match kind {
            DerivativeKind::Jvp => Self::new("forward", "one direction takes one sweep"),
            DerivativeKind::Hvp { .. } => {
                Self::new("forward over reverse", "one direction of a gradient takes one sweep")
            }
            _ => Self::new("reverse", "one weighted sum takes one sweep"),
        }
    }
}

/// Those on floats. A loop's body counts once.
pub fn operations(graph: &Graph, block: &[Stmt], writes: &[Write]) -> usize {
    let mut roots: Vec<NodeId> = writes.iter().map(|write| write.value).collect();
    roots.extend(operands_within(block));
    graph
        .backward_slice(&roots, |_| false)
        .into_iter()
        .filter(|&id| matches!(graph[id].op, Op::Math(_)))
        .count()
}
