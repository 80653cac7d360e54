//! Writes what only a derivative has in the statements of a model: additions, stacks, and memory that
//! starts as zeros.
//!
//! ```text
//! a[i] += v  =>  t = a[i]; a[i] = t + v
//! push s, v  =>  n = top[0]; s[n] = v; top[0] = n + 1
//! ```

use crate::ad::smooth::rewrite_each;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, IntOp, LoopId, NodeId, Prim, Stmt, Ty,
};
use indexmap::{IndexMap, IndexSet};

struct Rewriter<'a> {
    graph: &'a mut Graph,
    /// By stack: its length. By zeroed buffer: how much of it has been cleared.
    counters: IndexMap<BufferId, BufferId>,
    /// The zeroed buffers that are reserved more than once, or not at the top level.
    growing: IndexSet<BufferId>,
}

pub fn rewrite(graph: &mut Graph, block: Block) -> Block {
    let mut seen: IndexSet<BufferId> = IndexSet::new();
    let mut growing: IndexSet<BufferId> = IndexSet::new();
    for outer in &block {
        outer.walk(&mut |stmt| {
            if let Stmt::Reserve { buffer, .. } = *stmt
                && (!seen.insert(buffer) || !std::ptr::eq(stmt, outer))
            {
                growing.insert(buffer);
            }
        });
    }
    let mut this = Rewriter { graph, counters: IndexMap::new(), growing };
    let block =
        rewrite_each(block, LoopId::TOP, &mut |stmt, scope, out| this.stmt(stmt, scope, out));
    let zero = this.graph.int(0);
    let mut opening: Block = this
        .counters
        .values()
        .map(|&buffer| Stmt::Store { buffer, index: zero, value: zero })
        .collect();
    for id in (0..this.graph.buffer_count() as u32).map(BufferId) {
        let buffer = this.graph.buffer_mut(id);
        if buffer.kind == BufferKind::Stack {
            buffer.kind = BufferKind::Temporary;
        }
        if let (true, Some(len)) = (std::mem::take(&mut buffer.is_zeroed), buffer.len) {
            let len = this.graph.int(len as i64);
            opening.push(this.cleared(id, zero, len, LoopId::TOP));
        }
    }
    [opening, block].concat()
}

impl Rewriter<'_> {
    fn cleared(&mut self, buffer: BufferId, from: NodeId, to: NodeId, scope: LoopId) -> Stmt {
        let count = self.graph.integer(IntOp::Sub, to, from);
        self.graph.counted(scope, count, &mut |graph, _, counter| {
            vec![Stmt::Store {
                buffer,
                index: graph.integer(IntOp::Add, from, counter),
                value: graph.float(0.0),
            }]
        })
    }

    /// Changes the counter of `buffer`, and gives what it was and what it is.
    fn count(
        &mut self,
        buffer: BufferId,
        scope: LoopId,
        out: &mut Block,
        next: &dyn Fn(&mut Graph, NodeId) -> NodeId,
    ) -> [NodeId; 2] {
        let graph = &mut *self.graph;
        let buffer = *self.counters.entry(buffer).or_insert_with(|| {
            graph.new_buffer(Ty::Int, BufferKind::Temporary, Some(1), Dependence::Discrete)
        });
        let index = graph.int(0);
        let (load, before) = graph.load(buffer, index, scope);
        let value = next(graph, before);
        out.extend([load, Stmt::Store { buffer, index, value }]);
        [before, value]
    }

    fn stmt(&mut self, mut stmt: Stmt, scope: LoopId, out: &mut Block) {
        match stmt {
            Stmt::Add { buffer, index, value } => {
                let (load, old) = self.graph.load(buffer, index, scope);
                let value = self.graph.math(Prim::LooseAdd, &[old, value]);
                out.extend([load, Stmt::Store { buffer, index, value }]);
            }
            Stmt::Push { buffer, value } => {
                let [index, len] =
                    self.count(buffer, scope, out, &|graph, len| graph.offset(len, 1));
                out.extend([Stmt::Reserve { buffer, len }, Stmt::Store { buffer, index, value }]);
            }
            Stmt::Pop { var, buffer } => {
                let [_, index] =
                    self.count(buffer, scope, out, &|graph, len| graph.offset(len, -1));
                out.push(Stmt::Load { var, buffer, index });
            }
            Stmt::Reserve { buffer, .. } if self.graph.buffer(buffer).kind == BufferKind::Stack => {
                self.count(buffer, scope, out, &|graph, _| graph.int(0));
            }
            Stmt::Reserve { buffer, len }
                if self.graph.buffer(buffer).is_zeroed
                    && self.graph.buffer(buffer).len.is_none() =>
            {
                let [from, to] = match self.growing.contains(&buffer) {
                    true => self
                        .count(buffer, scope, out, &|graph, cleared| graph.int_max(cleared, len)),
                    false => [self.graph.int(0), len],
                };
                out.extend([stmt, self.cleared(buffer, from, to, scope)]);
            }
            Stmt::Loop(ref mut looped) => {
                // What lies beyond its trips must stay zero.
                looped.exchanges &= !looped.contains(&|stmt| {
                    stmt.buffer().is_some_and(|buffer| self.graph.buffer(buffer).is_zeroed)
                });
                out.push(stmt);
            }
            _ => out.push(stmt),
        }
    }
}
