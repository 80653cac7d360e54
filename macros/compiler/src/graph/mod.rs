//! The intermediate representation that every stage after `syntax` reads and writes.
//!
//! A [`Graph`] holds pure scalar nodes. They have no position and cannot fail: a read out of range
//! or a division by zero gives 0, and the panic that Rust would raise is a separate
//! [`Stmt::Check`]. A [`Block`] orders the effects. Only loops scope values. A variable defined on
//! the untaken side of a branch holds an arbitrary number, and a `Select` on the same condition
//! keeps that number out of every result.

mod affine;
mod batch;
mod block;
mod code;
mod copier;
mod fold;
pub mod glue;
mod hash;
mod intern;
pub mod interpret;
pub mod loose;
mod names;
mod naming;
mod needs;
mod node;
mod primitive;
mod private;
mod reach;
mod special;
mod structure;
mod sums;
mod text;
mod thresholds;
pub mod verify;

pub use affine::Affine;
pub use batch::{Batch, Layout};
pub use block::{
    Block, Branch, Carried, Effect, Failure, Loop, Piece, ResidualCode, Stmt, Variables, Write,
    definitions, exchanged, has_parallel_loops, operands_within,
};
pub use code::Fragment;
pub(crate) use code::code;
pub use copier::Copier;
pub use hash::mix;
use indexmap::{IndexMap, IndexSet};
pub use names::{Label, Name, Names};
pub use needs::Needs;
pub use node::{BufferId, Dependence, IntOp, IntTy, LoopId, Node, NodeId, Op, Ty};
pub use primitive::{Formula, Partials, Precision, Prim, Rule};
pub use private::Mentions;
pub use reach::{Reach, Reaches};
use std::rc::Rc;
pub use structure::{Entries, Structure};
pub use sums::{is_float_sum, is_sum};
pub use thresholds::MOST_RUNS;

/// Hash-consed nodes, born simplified, with the buffers and loops that they mention. Operands
/// precede their users.
#[derive(Clone)]
pub struct Graph {
    pub precision: Precision,
    /// Of the target's narrower vectors. Only estimates of cost may depend on it.
    pub vector_bits: u32,
    pub names: Names,
    nodes: Vec<Node>,
    /// Open addressing over `nodes`. Macros run unoptimised, and with an `IndexMap` here, the
    /// benchmarks' models and two long stencils took 30% longer to expand.
    interned: Vec<NodeId>,
    buffers: Vec<Buffer>,
    loop_depths: Vec<u32>,
}

/// Flat memory of floats or integers.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub ty: Ty,
    pub kind: BufferKind,
    pub len: Option<usize>,
    pub dependence: Dependence,
    /// Whether the elements of a temporary are zero until they are written.
    pub is_zeroed: bool,
    /// Whether it is bound to the memory of a temporary, whose integers and flags are `i64`s.
    pub views_temporary: bool,
    /// A promise that what an iteration of a parallel loop leaves in it is only for the same iteration
    /// of its reverse, or of a loop that gathers. Any group of iterations may then have a buffer of its own.
    pub follows_iterations: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BufferKind {
    /// Bound by a residual statement and never written: [`Op::Read`] applies.
    Input,
    /// Bound by a residual statement, and loaded and stored in order.
    Output,
    /// Bound for a part of a loop on threads, which only adds to it, or else only stores. It is no
    /// slice, so every element is written on its own.
    Scattered { adds: bool },
    /// Constant nodes: [`Op::Read`] applies.
    Table(Rc<[NodeId]>),
    /// Memory of unspecified content. Without a fixed length it grows by [`Stmt::Reserve`].
    Temporary,
    /// Memory for [`Stmt::Push`] and [`Stmt::Pop`].
    Stack,
}

impl Graph {
    /// For a target with vectors of 256 bits.
    pub fn new(precision: Precision) -> Self {
        Self::for_vectors(precision, 256)
    }

    /// An empty graph for the same floats and the same target.
    pub fn blank(&self) -> Self {
        Self::for_vectors(self.precision, self.vector_bits)
    }

    /// Of the target's narrower vectors.
    pub fn lane_count(&self) -> usize {
        self.vector_bits as usize / if self.precision == Precision::Double { 64 } else { 32 }
    }

    pub fn for_vectors(precision: Precision, vector_bits: u32) -> Self {
        let interned = vec![NodeId::NONE; 256];
        Self {
            precision,
            vector_bits,
            names: Names::default(),
            nodes: Vec::new(),
            interned,
            buffers: Vec::new(),
            loop_depths: vec![0],
        }
    }

    /// A graph with the nodes that `keeps` accepts and all constants, and where each node has gone.
    /// The variables in `flags` become constants.
    pub fn copy(
        &self,
        flags: &IndexMap<NodeId, bool>,
        keeps: &dyn Fn(NodeId) -> bool,
    ) -> (Self, Vec<Option<NodeId>>) {
        let mut new = Self {
            buffers: self.buffers.clone(),
            loop_depths: self.loop_depths.clone(),
            ..Self::new(self.precision)
        };
        let mut copies: Vec<Option<NodeId>> = Vec::with_capacity(self.nodes.len());
        let copies_of = |copies: &[Option<NodeId>], ids: &[NodeId]| -> Vec<NodeId> {
            ids.iter()
                .map(|id| copies[id.index()].expect("operands are kept with their users"))
                .collect()
        };
        let copy_table = |new: &mut Self, copies: &[Option<NodeId>], buffer: BufferId| {
            if let BufferKind::Table(constants) = &self.buffer(buffer).kind {
                new.buffer_mut(buffer).kind =
                    BufferKind::Table(copies_of(copies, constants).into());
            }
        };
        let mut read: IndexSet<BufferId> = IndexSet::new();
        for (node, id) in self.nodes.iter().zip((0..).map(NodeId)) {
            // Folding a read looks into its table.
            if let Op::Read(buffer) = node.op
                && read.insert(buffer)
            {
                copy_table(&mut new, &copies, buffer);
            }
            copies.push((keeps(id) || node.is_constant()).then(|| {
                match (node.op, flags.get(&id)) {
                    (_, Some(&value)) => new.bool(value),
                    (Op::Var, _) => new.var(node.ty, node.scope, node.dependence),
                    _ => new.apply(node.op, &copies_of(&copies, node.operands())),
                }
            }));
        }
        (0..self.buffers.len() as u32)
            .for_each(|buffer| copy_table(&mut new, &copies, BufferId(buffer)));
        new.names = self.names.for_copies(&copies);
        (new, copies)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn buffer_count(&self) -> usize {
        self.buffers.len()
    }

    pub fn buffer(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.index()]
    }

    pub fn buffer_mut(&mut self, id: BufferId) -> &mut Buffer {
        &mut self.buffers[id.index()]
    }

    pub fn new_buffer(
        &mut self,
        ty: Ty,
        kind: BufferKind,
        len: Option<usize>,
        dependence: Dependence,
    ) -> BufferId {
        self.buffers.push(Buffer {
            ty,
            kind,
            len,
            dependence,
            is_zeroed: false,
            views_temporary: false,
            follows_iterations: false,
        });
        BufferId(self.buffers.len() as u32 - 1)
    }

    /// A temporary or a stack that can stand in for `buffer`.
    pub fn buffer_like(&mut self, buffer: BufferId) -> BufferId {
        let mut copy = self.buffer(buffer).clone();
        if copy.kind != BufferKind::Stack {
            copy.kind = BufferKind::Temporary;
        }
        self.buffers.push(copy);
        BufferId(self.buffers.len() as u32 - 1)
    }

    /// A statement that loads an element in `scope`, and its variable.
    pub fn load(&mut self, buffer: BufferId, index: NodeId, scope: LoopId) -> (Stmt, NodeId) {
        let var = self.var(self.buffer(buffer).ty, scope, self.buffer(buffer).dependence);
        (Stmt::Load { var, buffer, index }, var)
    }

    /// A loop in `scope` that carries nothing. `body` is given its id and its counter.
    pub fn counted(
        &mut self,
        scope: LoopId,
        trips: NodeId,
        body: &mut dyn FnMut(&mut Self, LoopId, NodeId) -> Block,
    ) -> Stmt {
        let (id, counter) = self.new_loop(scope);
        Stmt::Loop(Loop::new(id, counter, trips, body(self, id, counter)))
    }

    /// An empty loop in `scope` over the blocks of `len` among so many `trips`. It takes over
    /// `carried`, whose next values are for the caller to set.
    pub fn over_blocks(
        &mut self,
        scope: LoopId,
        carried: &[Carried],
        trips: NodeId,
        len: NodeId,
    ) -> Loop {
        let last = self.offset(trips, -1);
        let others = self.integer(IntOp::Div, last, len);
        let [count, runs, zero] = [self.offset(others, 1), self.is_positive(trips), self.int(0)];
        let (id, counter) = self.new_loop(scope);
        let mut outer = Loop::new(id, counter, self.select(runs, count, zero), Block::new());
        for &carried in carried {
            let current = self.var(self[carried.current].ty, id, self[carried.current].dependence);
            outer.carried.push(Carried { current, ..carried });
        }
        outer
    }

    /// How many of a parallel loop's `trips` go into each run: at least `least`.
    pub fn run_size(&mut self, trips: NodeId, least: i64) -> NodeId {
        let [runs, least, last] = [self.int(MOST_RUNS), self.int(least), self.offset(trips, -1)];
        let others = self.integer(IntOp::Div, last, runs);
        let size = self.offset(others, 1);
        self.int_max(size, least)
    }

    /// A loop in `scope` that copies `len` elements. Each place is a buffer and an index.
    pub fn copy_range(
        &mut self,
        scope: LoopId,
        [from, to]: [(BufferId, NodeId); 2],
        len: NodeId,
    ) -> Stmt {
        self.counted(scope, len, &mut |graph, id, counter| {
            let [source, index] =
                [from.1, to.1].map(|first| graph.integer(IntOp::Add, first, counter));
            let (load, value) = graph.load(from.0, source, id);
            vec![load, Stmt::Store { buffer: to.0, index, value }]
        })
    }

    /// A loop in `scope` that [exchanges](Loop::exchanges) the first `len` elements of each pair.
    pub fn exchange(&mut self, scope: LoopId, pairs: &[[BufferId; 2]], len: NodeId) -> Loop {
        let (id, index) = self.new_loop(scope);
        let mut looped = Loop { exchanges: true, ..Loop::new(id, index, len, Vec::new()) };
        for &pair in pairs {
            let loads = pair.map(|buffer| self.load(buffer, index, id));
            let stores =
                [0, 1].map(|at| Stmt::Store { buffer: pair[at], index, value: loads[1 - at].1 });
            looped.body.extend(loads.map(|load| load.0).into_iter().chain(stores));
        }
        looped
    }

    /// The pairs that `looped` exchanges, if all are on the heap. `body` stands for its own.
    pub fn swaps_addresses(&self, looped: &Loop, body: &[Stmt]) -> Option<Vec<[BufferId; 2]>> {
        let is_growable = |&id: &BufferId| {
            self.buffer(id).kind == BufferKind::Temporary && self.buffer(id).len.is_none()
        };
        exchanged(looped, body).filter(|pairs| pairs.as_flattened().iter().all(is_growable))
    }

    /// Whether `id` may change from one iteration of `scope` to the next, or within one.
    pub fn changes_in(&self, id: NodeId, scope: LoopId) -> bool {
        self.depth(self[id].scope) >= self.depth(scope)
    }

    /// A table of `constants`, which are of one type. Equal tables are shared.
    pub fn table(&mut self, constants: &[NodeId]) -> BufferId {
        let same = |buffer: &Buffer| {
            matches!(&buffer.kind, BufferKind::Table(known)
            if **known == *constants)
        };
        if let Some(found) = self.buffers.iter().position(same) {
            return BufferId(found as u32);
        }
        let ty = constants.first().map_or(Ty::Float, |&first| self[first].ty);
        self.new_buffer(
            ty,
            BufferKind::Table(constants.into()),
            Some(constants.len()),
            Dependence::Passive,
        )
    }

    /// A new loop directly inside `parent`, and its counter.
    pub fn new_loop(&mut self, parent: LoopId) -> (LoopId, NodeId) {
        self.loop_depths.push(self.depth(parent) + 1);
        let id = LoopId(self.loop_depths.len() as u32 - 1);
        (id, self.var(Ty::Int, id, Dependence::Passive))
    }

    pub fn depth(&self, scope: LoopId) -> u32 {
        self.loop_depths[scope.index()]
    }

    /// A value that a statement in `scope` defines.
    pub fn var(&mut self, ty: Ty, scope: LoopId, dependence: Dependence) -> NodeId {
        let dependence = dependence.of_type(ty);
        self.nodes.push(Node {
            op: Op::Var,
            args: [NodeId::NONE; 3],
            arity: 0,
            ty,
            scope,
            dependence,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn is_active(&self, id: NodeId) -> bool {
        matches!(self[id].dependence, Dependence::Active)
    }

    /// Marks, by node index, `roots` and all that they are computed from. Variables are leaves.
    pub fn reachable(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let mut marked = vec![false; self.nodes.len()];
        let mut pending: Vec<NodeId> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !marked[id.index()] {
                marked[id.index()] = true;
                pending.extend_from_slice(self[id].operands());
            }
        }
        marked
    }

    /// `roots` and all that they are computed from, operands first, without entering nodes that
    /// `stop` accepts. Unlike [`Self::reachable`], the cost hardly grows with the rest of the
    /// graph.
    pub fn backward_slice(&self, roots: &[NodeId], stop: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        self.search(roots, &stop)
    }

    fn search(&self, roots: &[NodeId], stop: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        // A bit for each node. Operands precede their users, so none is after the last root.
        let mut seen = vec![0u64; roots.iter().max().map_or(0, |last| last.index() / 64 + 1)];
        let mut found: Vec<NodeId> = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            let word = &mut seen[id.index() / 64];
            let bit = 1 << (id.0 % 64);
            if *word & bit == 0 && !stop(id) {
                *word |= bit;
                found.push(id);
                pending.extend_from_slice(self[id].operands());
            }
        }
        found.sort_unstable();
        found
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}
