//! What differentiation gives, and the settings that it takes.

use super::method::Method;
use crate::graph::{Block, Graph, LoopId, Stmt, Structure, Write};
use crate::trace::Model;

/// The body of a generated function.
#[derive(Clone)]
pub struct Program {
    pub graph: Graph,
    pub block: Block,
    /// A measure of the code's length, if it was rolled from straight code, and how many loops that
    /// found.
    pub rolled: Option<(usize, usize)>,
    /// The same with its directions in the given loop, which is faster if that runs on lanes, and
    /// else slower.
    pub for_lanes: Option<(Box<Program>, LoopId)>,
    /// Of a sparse matrix, if it is known at expansion.
    pub structure: Option<Structure>,
    pub method: Method,
}

impl Program {
    /// The statements of `model`, with its writes among them.
    pub fn of_model(mut model: Model) -> Self {
        let graph = &mut model.graph;
        let store = |write: &Write| Stmt::Store {
            buffer: write.buffer,
            index: graph.int(write.index as i64),
            value: write.value,
        };
        let writes = model.writes.iter().map(store).collect();
        Self::new(model.graph, [model.prologue, model.body, writes, model.epilogue].concat())
    }

    pub fn new(graph: Graph, block: Block) -> Self {
        Self {
            graph,
            block,
            rolled: None,
            for_lanes: None,
            structure: None,
            method: Method::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether the model's own sums must keep their order.
    pub exact: bool,
    /// Whether to look for loops.
    pub rolls: bool,
    /// Whether a report will ask how many operations there were.
    pub counts: bool,
    /// Whether outer loops may run on lanes.
    pub batches: bool,
    /// For tests: how many iterations lie between checkpoints, however short the tape is.
    pub segment: Option<i64>,
}
