//! The passive data that decides a sparse structure.

use crate::graph::{BufferId, BufferKind, Graph, LoopId, NodeId, Op, Piece, Stmt, operands_within};
use indexmap::IndexSet;

/// Everything from outside that `search` reads. The variables in `later` are not from outside.
pub fn key(graph: &Graph, search: &[Stmt], later: &IndexSet<NodeId>) -> Vec<Piece> {
    let mut key = Vec::new();
    let mut tables: IndexSet<BufferId> = IndexSet::new();
    for id in graph.backward_slice(&operands_within(search), |_| false) {
        match graph[id].op {
            Op::Var if graph[id].scope == LoopId::TOP && !later.contains(&id) => {
                key.push(Piece::Use(id))
            }
            Op::Read(buffer)
                if graph.buffer(buffer).kind == BufferKind::Input && tables.insert(buffer) =>
            {
                key.push(Piece::Buffer(buffer))
            }
            _ => {}
        }
    }
    key
}
