//! Finds the temporaries through which no value passes from one iteration of a loop to another, or
//! out of the loop.

use super::thresholds::MAX_PRIVATE_STORES;
use super::{BufferId, BufferKind, Graph, IntOp, Loop, LoopId, NodeId, Stmt, Ty};
use indexmap::IndexMap;

/// How a block mentions each buffer.
pub struct Mentions(IndexMap<BufferId, Counts>);

#[derive(Clone, Default)]
struct Counts {
    all: usize,
    reads: usize,
    /// The lengths that are reserved for it.
    lengths: Vec<NodeId>,
    /// How often residual code borrows it.
    loans: usize,
}

impl Mentions {
    pub fn of(block: &[Stmt]) -> Self {
        let mut buffers: IndexMap<BufferId, Counts> = IndexMap::new();
        let mut visit = |stmt: &Stmt| {
            stmt.residual_buffers().for_each(|lent| buffers.entry(lent).or_default().loans += 1);
            let Some(buffer) = stmt.buffer() else { return };
            let counts = buffers.entry(buffer).or_default();
            counts.all += 1;
            match *stmt {
                Stmt::Load { .. } | Stmt::Pop { .. } => counts.reads += 1,
                Stmt::Reserve { len, .. } if !counts.lengths.contains(&len) => {
                    counts.lengths.push(len)
                }
                _ => {}
            }
        };
        block.iter().for_each(|stmt| stmt.walk(&mut visit));
        Self(buffers)
    }

    /// How many statements mention `buffer`.
    pub fn count(&self, buffer: BufferId) -> usize {
        self.0.get(&buffer).map_or(0, |counts| counts.all + counts.loans)
    }

    pub fn is_lent(&self, buffer: BufferId) -> bool {
        self.0.get(&buffer).is_some_and(|counts| counts.loans > 0)
    }

    /// Notes a read after the block.
    pub fn read_later(&mut self, buffer: BufferId) {
        let counts = self.0.entry(buffer).or_default();
        counts.all += 1;
        counts.reads += 1;
    }

    /// The buffers that are private to each iteration of `looped`, which lies in the block.
    pub fn private(&self, graph: &mut Graph, looped: &Loop) -> Vec<BufferId> {
        let mut private: Vec<BufferId> = Vec::new();
        let mut local: Vec<BufferId> = Vec::new();
        let mut remembers = looped.carried.iter().any(|own| graph[own.current].ty != Ty::Float);
        for (buffer, inside) in Self::of(&looped.body).0 {
            let known = graph.buffer(buffer);
            let ty = known.ty;
            let everywhere = self.0.get(&buffer).unwrap_or(&inside);
            let is_candidate = matches!(known.kind, BufferKind::Temporary | BufferKind::Stack)
                && !known.is_zeroed
                && everywhere.loans == 0
                && inside.reads == everywhere.reads;
            let grows = !looped.is_parallel
                && inside.lengths.iter().any(|&len| moves_with(graph, len, looped));
            if looped.private.contains(&buffer)
                || (is_candidate && is_written_first(graph, looped, buffer, &everywhere.lengths))
            {
                private.push(buffer);
            } else if is_candidate && inside.all == everywhere.all && !grows {
                local.push(buffer);
            } else if !graph.buffer(buffer).follows_iterations {
                remembers |= ty != Ty::Float && (1..inside.all).contains(&inside.reads);
            }
        }
        // No element is read before it is written. So a list that only this loop knows can outlast
        // an iteration only if its length does, in an integer or a flag.
        private.extend(local.into_iter().filter(|_| !remembers));
        private
    }
}

fn moves_with(graph: &Graph, id: NodeId, looped: &Loop) -> bool {
    graph.backward_slice(&[id], |id| !graph.changes_in(id, looped.id)).contains(&looped.counter)
}

/// Whether `looped` reads only what the same iteration has stored. `buffer` has these `lengths`.
fn is_written_first(
    graph: &mut Graph,
    looped: &Loop,
    buffer: BufferId,
    lengths: &[NodeId],
) -> bool {
    let len = match (graph.buffer(buffer).len, lengths) {
        (Some(len), _) => Some(graph.int(len as i64)),
        (None, &[len]) if graph[len].scope == LoopId::TOP => Some(len),
        _ => None,
    };
    Search { graph, buffer, len }.is_covered(&looped.body, Written::default())
}

/// What an iteration is sure to have stored so far.
#[derive(Clone, Default)]
struct Written {
    is_whole: bool,
    places: Vec<NodeId>,
}

struct Search<'a> {
    graph: &'a mut Graph,
    buffer: BufferId,
    len: Option<NodeId>,
}

impl Search<'_> {
    fn is_covered(&mut self, block: &[Stmt], mut written: Written) -> bool {
        block.iter().all(|stmt| written.is_whole || self.visit(stmt, &mut written))
    }

    fn visit(&mut self, stmt: &Stmt, written: &mut Written) -> bool {
        match *stmt {
            Stmt::Branch(ref branch) => {
                self.is_covered(&branch.then, written.clone())
                    && self.is_covered(&branch.otherwise, written.clone())
            }
            Stmt::Loop(ref inner) => {
                let is_covered = self.is_covered(&inner.body, written.clone());
                let zero = self.graph.int(0);
                written.is_whole =
                    self.len.is_some_and(|len| self.filled(inner).contains(&[zero, len]));
                is_covered
            }
            _ if stmt.buffer() != Some(self.buffer) => true,
            Stmt::Load { index, .. } | Stmt::Add { index, .. } => written.places.contains(&index),
            Stmt::Store { index, .. } => {
                if written.places.len() < MAX_PRIVATE_STORES && !written.places.contains(&index) {
                    written.places.push(index);
                    written.is_whole = self.are_all(&written.places);
                }
                true
            }
            _ => matches!(stmt, Stmt::Reserve { .. }),
        }
    }

    fn are_all(&self, places: &[NodeId]) -> bool {
        let Some(len) = self.len.and_then(|len| self.graph.as_int(len)) else { return false };
        let is_inside =
            |at: &&NodeId| self.graph.as_int(**at).is_some_and(|at| (0..len).contains(&at));
        places.iter().filter(is_inside).count() as i64 == len
    }

    /// The ranges that `looped` stores to without a gap, each as its start and its length.
    fn filled(&mut self, looped: &Loop) -> Vec<[NodeId; 2]> {
        let mut each: Vec<[NodeId; 2]> = Vec::new();
        let mut stores: Vec<(NodeId, i64)> = Vec::new();
        for stmt in looped.body.iter().filter(|_| looped.stop.is_none()) {
            match *stmt {
                Stmt::Store { buffer, index, .. } if buffer == self.buffer => {
                    stores.push(self.graph.split_offset(index))
                }
                Stmt::Loop(ref inner) => each.extend(self.filled(inner)),
                _ => {}
            }
        }
        let graph = &mut *self.graph;
        stores.sort();
        stores.dedup();
        for run in stores.chunk_by(|a, b| (a.0, a.1.wrapping_add(1)) == *b) {
            each.push([graph.offset(run[0].0, run[0].1), graph.int(run.len() as i64)]);
        }
        let repeated = |[start, len]: [NodeId; 2]| {
            let start = graph.affine(start, looped.counter).filter(|start| start.step == len)?;
            Some([start.start, graph.integer(IntOp::Mul, looped.trips, len)])
        };
        each.into_iter().filter_map(repeated).collect()
    }
}
