//! Makes room for all that an innermost loop pushes, before that loop.
//!
//! ```text
//! for i { reserve y, i + 1; y[i] = x[i] }  =>  reserve y, n
//!                                              for i { y[i] = x[i] }
//! ```

use crate::graph::{Block, BufferKind, Graph, IntOp, Loop, Stmt};

pub fn take_out(graph: &mut Graph, looped: &mut Loop) -> Option<Stmt> {
    (looped.stop.is_none() && looped.is_innermost()).then_some(())?;
    let Loop { counter, trips, .. } = *looped;
    let mut before = Block::new();
    looped.body.retain(|stmt| {
        let Stmt::Reserve { buffer, len } = *stmt else { return true };
        let len = graph.affine(len, counter).filter(|len| {
            graph.as_int(len.step).is_some_and(|step| step > 0)
                && graph.buffer(buffer).kind == BufferKind::Temporary
        });
        let Some(len) = len else { return true };
        let steps = graph.offset(trips, -1);
        let growth = graph.integer(IntOp::Mul, steps, len.step);
        before.push(Stmt::Reserve { buffer, len: graph.integer(IntOp::Add, len.start, growth) });
        false
    });
    (!before.is_empty()).then(|| Stmt::when(graph.is_positive(trips), before))
}
