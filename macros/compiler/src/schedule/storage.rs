//! Lets temporaries of one type and length share memory when their lifetimes are disjoint.
//!
//! ```text
//! fill a; read a; fill b; read b  =>  fill a; read a; fill a; read a
//! ```

use crate::graph::{BufferId, BufferKind, Graph, Loop, Stmt};
use indexmap::{IndexMap, IndexSet};

/// Gives a fixed length to each temporary that only ever reserves constant ones, so that it needs
/// no allocator.
pub fn fix_lengths(graph: &mut Graph, block: &[Stmt]) {
    let mut lengths: IndexMap<BufferId, Option<i64>> = IndexMap::new();
    for stmt in block {
        stmt.walk(&mut |inner| {
            if let Stmt::Reserve { buffer, len } = *inner
                && graph.buffer(buffer).kind != BufferKind::Stack
            {
                let longest = lengths.entry(buffer).or_insert(Some(0));
                *longest = longest.zip(graph.as_int(len)).map(|(longest, len)| longest.max(len));
            }
        });
    }
    for (buffer, len) in lengths {
        let known = &mut graph.buffer_mut(buffer).len;
        *known = known.or(len.filter(|&len| len <= i64::from(i32::MAX)).map(|len| len as usize));
    }
}

/// By buffer: the buffer whose memory it uses.
pub fn share(graph: &Graph, block: &[Stmt]) -> Vec<BufferId> {
    let mut lifetimes =
        Lifetimes { born: Vec::new(), last: vec![None; graph.buffer_count()], now: 0 };
    lifetimes.visit(block);
    let mut storage: Vec<BufferId> = (0..graph.buffer_count() as u32).map(BufferId).collect();
    let mut own: IndexSet<BufferId> = IndexSet::new();
    for stmt in block {
        stmt.walk(&mut |inner| {
            if let Stmt::Loop(Loop { batch: Some(batch), .. }) = inner {
                own.extend(batch.own.keys());
            }
        });
    }
    let mut owners: Vec<(BufferId, Option<usize>)> = Vec::new();
    for (id, first) in lifetimes.born {
        let buffer = graph.buffer(id);
        if !matches!(buffer.kind, BufferKind::Temporary)
            || buffer.is_zeroed
            || buffer.views_temporary
            || own.contains(&id)
        {
            continue;
        }
        let last = lifetimes.last[id.index()];
        let fits = |owner: BufferId| {
            (graph.buffer(owner).ty, graph.buffer(owner).len) == (buffer.ty, buffer.len)
        };
        match owners
            .iter_mut()
            .find(|(owner, busy_until)| *busy_until < Some(first) && fits(*owner))
        {
            Some((owner, busy_until)) => (storage[id.index()], *busy_until) = (*owner, last),
            None => owners.push((id, last)),
        }
    }
    storage
}

struct Lifetimes {
    /// Each buffer with the time of its first mention, in that order.
    born: Vec<(BufferId, usize)>,
    last: Vec<Option<usize>>,
    now: usize,
}

impl Lifetimes {
    /// A whole loop is one instant, because an iteration may load what an earlier one stored.
    fn visit(&mut self, block: &[Stmt]) {
        for stmt in block {
            self.now += 1;
            if let Stmt::Branch(branch) = stmt {
                self.mention_buffers(stmt);
                self.visit(&branch.then);
                self.visit(&branch.otherwise);
            } else {
                stmt.walk(&mut |inner| self.mention_buffers(inner));
            }
        }
    }

    fn mention_buffers(&mut self, stmt: &Stmt) {
        for buffer in stmt.residual_buffers().chain(stmt.buffer()) {
            if self.last[buffer.index()].replace(self.now).is_none() {
                self.born.push((buffer, self.now));
            }
        }
    }
}
