//! Leaves out of a loop that fills a buffer what a later loop is sure to overwrite.
//!
//! ```text
//! for i in 0..n { y[i] = 0 }     =>  y[0] = 0
//! for i in 1..n { y[i] = x[i] }      for i in 1..n { y[i] = x[i] }
//! ```

use super::copier::Copier;
use crate::graph::{Affine, Block, BufferId, Graph, IntOp, Loop, LoopId, NodeId, Op, Stmt};
use crate::vectorise::thresholds::MAX_FILL_COUNT;
use indexmap::IndexSet;

/// `count` elements from `start` on, if `holds`.
#[derive(Clone, Copy)]
struct OutputRange {
    start: NodeId,
    count: NodeId,
    holds: NodeId,
}

/// `block` is in `scope`.
pub fn trim(graph: &mut Graph, block: &mut Block, scope: LoopId) {
    for at in (0..block.len()).rev() {
        if let Stmt::Loop(fill) = &block[at]
            && let Some(ends) = ends(graph, fill, &block[at + 1..], scope)
        {
            block.splice(at..=at, ends.map(Stmt::Loop));
        }
    }
}

/// The parts of `fill` before and after what `later` overwrites.
fn ends(graph: &mut Graph, fill: &Loop, later: &[Stmt], scope: LoopId) -> Option<[Loop; 2]> {
    let ([Stmt::Store { buffer, index, value }], [], None) =
        (&fill.body[..], &fill.carried[..], fill.stop)
    else {
        return None;
    };
    let filled = graph.affine(*index, fill.counter).filter(|_| graph[*value].is_constant())?;
    (graph.as_int(filled.step) == Some(1)).then_some(())?;
    let mut defined: IndexSet<NodeId> = IndexSet::new();
    let zero = graph.int(0);
    for stmt in later.iter().take_while(|stmt| !stmt.contains(|inner| may_observe(inner, *buffer)))
    {
        let Stmt::Loop(looped) = stmt else {
            stmt.walk(&mut |inner| inner.for_each_definition(|var| defined.extend([var])));
            continue;
        };
        for OutputRange { start, count, holds } in ranges(graph, looped, *buffer) {
            let skip = graph.integer(IntOp::Sub, start, filled.start);
            let is_known = graph
                .backward_slice(&[count, holds], |_| false)
                .iter()
                .all(|id| !defined.contains(id));
            let is_fill = matches!(looped.body[..], [Stmt::Store { value, .. }]
                if graph[value].is_constant());
            if is_known
                && !is_fill
                && graph.as_int(skip).is_some_and(|skip| (0..=i64::from(u16::MAX)).contains(&skip))
            {
                let head = graph.int_min(skip, fill.trips);
                let count = graph.select(holds, count, zero);
                let resumed = graph.integer(IntOp::Add, skip, count);
                let tail = graph.integer(IntOp::Sub, fill.trips, resumed);
                return Some([
                    part(graph, fill, scope, zero, head),
                    part(graph, fill, scope, resumed, tail),
                ]);
            }
        }
        stmt.for_each_definition(|var| defined.extend([var]));
    }
    None
}

/// Whether the statement may see the buffer's content.
fn may_observe(stmt: &Stmt, buffer: BufferId) -> bool {
    match stmt {
        Stmt::Store { .. } => false,
        Stmt::Residual(_) => stmt.residual_buffers().any(|own| own == buffer),
        _ => stmt.buffer() == Some(buffer),
    }
}

/// What the loop stores to without a gap.
fn ranges(graph: &mut Graph, looped: &Loop, buffer: BufferId) -> Vec<OutputRange> {
    let mut each: Vec<OutputRange> = Vec::new();
    let always = graph.bool(true);
    let mut stores: Vec<(NodeId, i64)> = Vec::new();
    for stmt in looped.body.iter().filter(|_| looped.stop.is_none()) {
        match *stmt {
            Stmt::Store { buffer: own, index, .. } if own == buffer => {
                stores.push(graph.split_offset(index))
            }
            Stmt::Loop(ref inner) => each.extend(ranges(graph, inner, buffer)),
            _ => {}
        }
    }
    stores.sort();
    stores.dedup();
    for run in stores.chunk_by(|a, b| (a.0, a.1.wrapping_add(1)) == *b) {
        each.push(OutputRange {
            start: graph.offset(run[0].0, run[0].1),
            count: graph.int(run.len() as i64),
            holds: always,
        });
    }
    let limit = graph.int(MAX_FILL_COUNT);
    let repeated = |one: OutputRange| {
        let Affine { start, step } = graph.affine(one.start, looped.counter)?;
        (step == one.count && graph[one.holds].scope != looped.id).then_some(())?;
        let [few_trips, short] =
            [looped.trips, one.count].map(|count| graph.compare(Op::LessUnsigned, count, limit));
        let moderate = graph.and(few_trips, short);
        Some(OutputRange {
            start,
            count: graph.integer(IntOp::Mul, looped.trips, step),
            holds: graph.and(one.holds, moderate),
        })
    };
    each.into_iter().filter_map(repeated).collect()
}

/// `trips` iterations of `fill` from `first` on.
fn part(graph: &mut Graph, fill: &Loop, scope: LoopId, first: NodeId, trips: NodeId) -> Loop {
    let (id, counter) = graph.new_loop(scope);
    let mut part = Loop::new(id, counter, trips, Block::new());
    let iteration = graph.integer(IntOp::Add, counter, first);
    Copier::new(graph, fill, iteration, counter, Default::default())
        .statements(graph, &fill.body, &mut part);
    part
}
