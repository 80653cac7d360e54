//! The memory that holds a derivative beside each element of a buffer.

use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, IntOp, Loop, LoopId, NodeId, Stmt,
};
use indexmap::IndexMap;

/// Where the tangents, adjoints or ids of a buffer's elements are: in `buffer`, from `offset` on.
#[derive(Clone, Copy)]
pub struct Shadow {
    pub buffer: BufferId,
    pub offset: NodeId,
}

pub type Shadows = IndexMap<BufferId, Shadow>;

impl Shadow {
    /// New memory like `buffer`.
    pub fn beside(graph: &mut Graph, buffer: BufferId) -> Self {
        let buffer = graph.buffer_like(buffer);
        graph.buffer_mut(buffer).dependence = Dependence::Active;
        Self { buffer, offset: graph.int(0) }
    }

    pub fn at(self, graph: &mut Graph, index: NodeId) -> (BufferId, NodeId) {
        (self.buffer, graph.integer(IntOp::Add, index, self.offset))
    }

    /// Statements that make its first `len` elements zero.
    pub fn zeroed(self, graph: &mut Graph, len: NodeId) -> Block {
        let known = graph.buffer(self.buffer);
        let reserve = (known.kind == BufferKind::Temporary && known.len.is_none())
            .then_some(Stmt::Reserve { buffer: self.buffer, len });
        let zero = graph.zero(known.ty);
        let fill = counted_loop(graph, len, |graph, counter| Stmt::Store {
            buffer: self.buffer,
            index: self.at(graph, counter).1,
            value: zero,
        });
        reserve.into_iter().chain([fill]).collect()
    }
}

/// A loop at the top level with one statement.
pub fn counted_loop(
    graph: &mut Graph,
    trips: NodeId,
    body: impl FnOnce(&mut Graph, NodeId) -> Stmt,
) -> Stmt {
    let (id, counter) = graph.new_loop(LoopId::TOP);
    Stmt::Loop(Loop::new(id, counter, trips, vec![body(graph, counter)]))
}
