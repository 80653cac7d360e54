//! Runs the iterations of an outer loop side by side, around inner loops that are the same for all.
//!
//! What the iterations have in common, such as the indices of the inner loops, is the same in every
//! one of them. So an `inspector` runs those integers alone, once. It finds whether all checks hold
//! and which elements are touched, and the batch then tests neither. The loop as it stands runs if
//! the batch has not.
//!
//! ```text
//! for i { for j { g[j] += a[i][j] * r[i] } }  =>  inspect j
//!                                                 for many i at once { for j { sums[j] += .. } }
//!                                                 for j { g[j] += the lanes of sums[j] }
//! ```

mod cost;
mod inspector;
mod kinds;
mod prepare;
mod rewrite;
mod windows;

use super::thresholds::{MAX_BATCH_ELEMENTS, MAX_BATCH_NODES, MIN_BATCH_TRIPS};
use crate::graph::glue::Glue;
use crate::graph::{
    Batch, Block, BufferId, BufferKind, Copier, Dependence, Graph, IntOp, Layout, Loop, LoopId,
    Mentions, NodeId, Op, Piece, Prim, Stmt, Ty, code, is_sum,
};
use inspector::{FAR, Findings};
use kinds::{Kind, Kinds};
use std::rc::Rc;
use windows::{Role, Windows};

/// A loop that can run as a batch, and is likely to gain by it.
pub struct Candidate {
    frame: Loop,
    /// A copy of the loop, in the frame.
    items: Loop,
    /// The copy of each private buffer, with its original.
    originals: Vec<(BufferId, BufferId)>,
    kinds: Kinds,
    windows: Windows,
    /// Whether its inner loops could run on lanes, and read or write another row for each item.
    pub walks_rows: bool,
}

impl Candidate {
    /// For a loop that [`is_independent`].
    pub fn of(
        graph: &mut Graph,
        looped: &Loop,
        scope: LoopId,
        mentions: &Mentions,
    ) -> Option<Self> {
        let mut copier = Copier::default();
        for buffer in mentions.private(graph, looped) {
            let copy = graph.buffer_like(buffer);
            graph.buffer_mut(copy).len = None;
            copier.buffers.insert(buffer, copy);
        }
        let (id, counter) = graph.new_loop(scope);
        let frame = Loop::new(id, counter, graph.int(0), Block::new());
        let mut items = copier.part(graph, looped, id, looped.trips, &|_, counter| counter);
        prepare::loads_and_checks(graph, &mut items);
        let kinds = Kinds::of(graph, &items, copier.buffers.values().copied())?;
        let windows = Windows::of(graph, &items, &kinds)?;
        let (gain, walks_rows) = cost::estimate(graph, &items, &kinds, &windows);
        let originals =
            copier.buffers.into_iter().map(|(original, copy)| (copy, original)).collect();
        (gain > 0).then_some(Self { frame, items, originals, kinds, windows, walks_rows })
    }

    /// What runs the batch. `looped` is left to follow that, and to run only if the batch has not.
    pub fn finish(self, graph: &mut Graph, looped: &mut Loop, scope: LoopId) -> Option<Block> {
        let Self { mut frame, mut items, originals, kinds, windows, .. } = self;
        let (mut attempt, findings) =
            inspector::run(graph, &items, &kinds, &windows, &originals, scope);
        let suits = suits(graph, looped.trips, &kinds, &windows, &findings, scope, &mut attempt);
        let [zero, one] = [0, 1].map(|value| graph.int(value));
        frame.trips = graph.select(suits, one, zero);

        let mut batch =
            Batch { items: Some(items.id), original: Some(looped.id), ..Batch::default() };
        let [opening, closing] = rewrite::for_lanes(
            graph,
            &mut items,
            frame.id,
            (&kinds, &windows),
            &findings,
            &mut batch,
        );
        let is_shared = |buffer: &BufferId| batch.own.get(buffer) == Some(&Layout::Sums);
        let own = kinds.own().chain(batch.own.keys().copied().filter(|buffer| !is_shared(buffer)));
        let kinds = Kinds::of(graph, &items, own)?;
        for buffer in kinds.own() {
            let is_varying = kinds.of_buffer(buffer) == Some(Kind::Varying);
            batch.own.insert(buffer, if is_varying { Layout::Rows } else { Layout::Uniform });
        }
        batch.varying.extend(kinds.varying());

        let count = items.carried.len();
        let totals =
            graph.new_buffer(Ty::Float, BufferKind::Temporary, Some(count), Dependence::Active);
        let has_run =
            graph.new_buffer(Ty::Int, BufferKind::Temporary, Some(1), Dependence::Passive);
        let nothing = graph.float(-0.0);
        let mut block = vec![Stmt::Store { buffer: has_run, index: zero, value: zero }];
        let mut results = vec![Stmt::Store { buffer: has_run, index: zero, value: one }];
        let mut loads = Block::new();
        for ((own, carried), at) in items.carried.iter_mut().zip(&mut looped.carried).zip(0..) {
            let index = graph.int(at);
            own.initial = nothing;
            block.push(Stmt::Store { buffer: totals, index, value: nothing });
            results.push(Stmt::Add { buffer: totals, index, value: own.result });
            let (load, total) = graph.load(totals, index, scope);
            loads.push(load);
            carried.initial = graph.math(Prim::Add, &[carried.initial, total]);
        }
        frame.body = [opening, vec![Stmt::Loop(items)], closing, results].concat();
        attempt.push(Stmt::Loop(Loop { batch: Some(Rc::new(batch)), ..frame }));
        let least = graph.int(MIN_BATCH_TRIPS);
        block.push(Stmt::when(graph.compare(Op::LessEqual, least, looped.trips), attempt));
        let (load, flag) = graph.load(has_run, zero, scope);
        let is_done = graph.is_positive(flag);
        looped.trips = graph.select(is_done, zero, looped.trips);
        Some([block, loads, vec![load]].concat())
    }
}

/// Whether `looped` holds other loops, and carries nothing but sums from one iteration to the next.
pub fn is_independent(graph: &Graph, looped: &Loop) -> bool {
    let size = || {
        graph.backward_slice(&looped.inner_operands(), |id| !graph.changes_in(id, looped.id)).len()
    };
    let is_sum = |at: usize| {
        graph[looped.carried[at].current].ty == Ty::Float && is_sum(graph, looped, at, &|_| false)
    };
    looped.stop.is_none()
        && !looped.is_innermost()
        && graph.as_int(looped.trips).is_none_or(|trips| trips >= MIN_BATCH_TRIPS)
        && !looped.contains(&|stmt| matches!(stmt, Stmt::Residual(_)))
        && size() <= MAX_BATCH_NODES
        && (0..looped.carried.len()).all(is_sum)
}

/// Whether the batch is right and pays, by what the inspector has found. Unchecked accesses rest on
/// this. Adds what it needs to `block`.
fn suits(
    graph: &mut Graph,
    trips: NodeId,
    kinds: &Kinds,
    windows: &Windows,
    findings: &Findings,
    scope: LoopId,
    block: &mut Block,
) -> NodeId {
    let [zero, least, far] = [0, -FAR, FAR].map(|value| graph.int(value));
    let mut tests = vec![findings.holds];
    let mut size = zero;
    let mut gain = findings.gain;
    for (window, range) in windows.all.iter().zip(&findings.ranges) {
        let floor = if window.role == Role::Bounds { zero } else { least };
        tests.push(graph.compare(Op::LessEqual, floor, range.first));
        tests.push(graph.compare(Op::Less, range.last, far));
        let count = range.count(graph);
        let loss = cost::of_window(graph, window.role, count, trips);
        gain = graph.integer(IntOp::Sub, gain, loss);
        match window.role {
            Role::Bounds if kinds.of_buffer(window.buffer).is_some() => {
                size = graph.integer(IntOp::Add, size, range.last)
            }
            Role::Bounds => {
                let len = length(graph, window.buffer, scope, block);
                tests.push(graph.compare(Op::Less, range.last, len));
            }
            Role::Row | Role::Sums => size = graph.integer(IntOp::Add, size, count),
            Role::Stripe(step) => {
                let backwards = graph.integer(IntOp::Sub, zero, step);
                let stride = graph.int_max(step, backwards);
                tests.push(graph.compare(Op::LessEqual, count, stride));
            }
        }
    }
    let most = graph.int(MAX_BATCH_ELEMENTS);
    tests.extend([graph.compare(Op::LessEqual, size, most), graph.is_positive(gain)]);
    tests.into_iter().fold(graph.bool(true), |all, test| graph.and(all, test))
}

fn length(graph: &mut Graph, buffer: BufferId, scope: LoopId, block: &mut Block) -> NodeId {
    if let Some(len) = graph.buffer(buffer).len {
        return graph.int(len as i64);
    }
    let len = graph.var(Ty::Int, scope, Dependence::Passive);
    block.push(Stmt::pure_residual(code![Glue::Length, Piece::Def(len), buffer]));
    len
}
