//! A loop that changes one stretch of a buffer and uses another, as after `split_at_mut`. Only
//! their positions at run time show that they do not meet. Each then becomes a buffer of its own.
//!
//! ```text
//! for i { y[i] += y[n + i] }  =>  if the stretches are apart {
//!                                   (a, b) = those of y; for i { a[i] += b[i] }
//!                                 } else { the loop as it is }
//! ```

use super::frame::{redirect, view_of};
use super::plan::{Access, Memory, accesses, are_apart, groups};
use crate::graph::glue::Glue;
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Copier, Graph, Loop, LoopId, NodeId, Op, Piece, Reach,
    Reaches, Stmt, code,
};
use indexmap::IndexMap;

/// A loop in the terms of stretches.
pub struct Split {
    are_apart: NodeId,
    /// What binds the stretches, and what comes after the loop.
    before: Block,
    after: Block,
    pub looped: Loop,
}

/// The elements from `start` up to `end`, and the positions of the statements that access them.
struct Stretch {
    start: NodeId,
    end: NodeId,
    accesses: Vec<usize>,
}

/// `None` unless a buffer of `looped`, which lies in `scope`, may have several stretches.
pub fn split(graph: &mut Graph, looped: &Loop, scope: LoopId, memory: &Memory) -> Option<Split> {
    let reaches = Reaches::within(looped);
    let mut are_apart = reaches.are_moderate(graph);
    let [mut before, mut after]: [Block; 2] = Default::default();
    let mut places: IndexMap<usize, (BufferId, NodeId)> = IndexMap::new();
    for (buffer, accesses) in accesses(looped).into_iter().filter(|own| memory.is_shared(own.0)) {
        let Some(stretches) = stretches(graph, &accesses, &reaches) else { continue };
        let mut operands: Vec<Piece> = Vec::new();
        for (at, own) in stretches.iter().enumerate() {
            for other in &stretches[..at] {
                let [below, above] = [(own, other), (other, own)]
                    .map(|(low, high)| graph.compare(Op::LessEqual, low.end, high.start));
                let is_apart = graph.or(below, above);
                are_apart = graph.and(are_apart, is_apart);
            }
            let view = view_of(graph, buffer, BufferKind::Output);
            operands.extend(code![view, own.start, own.end]);
            places.extend(own.accesses.iter().map(|&position| (position, (view, own.start))));
        }
        before.push(Stmt::residual(code![Glue::Stretches, buffer, operands]));
        after.push(Stmt::residual(code![Glue::KeepAlive, buffer]));
    }
    (!before.is_empty() && graph.as_bool(are_apart) != Some(false)).then_some(())?;
    let mut copy = looped.clone();
    redirect(graph, &mut copy, &places);
    let looped = Copier::default().part(graph, &copy, scope, copy.trips, &|_, counter| counter);
    Some(Split { are_apart, before, after, looped })
}

/// One for each group of accesses with a store, and one for all others.
fn stretches(graph: &mut Graph, accesses: &[Access], reaches: &Reaches) -> Option<Vec<Stretch>> {
    let indices: Vec<NodeId> =
        accesses.iter().map(|access| Some(access.stmt.place()?.1)).collect::<Option<_>>()?;
    let each: Vec<Option<Reach>> = indices.iter().map(|&index| reaches.of(graph, index)).collect();
    let is_store = |access: &Access| matches!(access.stmt, Stmt::Store { .. });
    let mut stored: Vec<(Reach, Vec<usize>)> = Vec::new();
    let mut rest: Option<(Reach, Vec<usize>)> = None;
    (!accesses.iter().all(is_store) && are_apart(graph, &each).1 != Some(true)).then_some(())?;
    for (reach, members) in groups(graph, &indices, &each) {
        let whole = reaches.throughout(graph, reach?);
        if members.iter().any(|&member| is_store(&accesses[member])) {
            stored.push((whole, members));
        } else if let Some((known, others)) = &mut rest {
            *known = known.with(graph, whole)?;
            others.extend(members);
        } else {
            rest = Some((whole, members));
        }
    }
    stored.extend(rest);
    (stored.len() > 1).then_some(())?;
    let stretch = |(reach, members): (Reach, Vec<usize>)| Stretch {
        start: graph.count(reach.low),
        end: graph.offset(reach.high, 1),
        accesses: members.iter().map(|&member| accesses[member].position).collect(),
    };
    Some(stored.into_iter().map(stretch).collect())
}

impl Split {
    /// What stands for `whole`, given the statements for its loop and those for a copy of `whole`.
    pub fn choice(
        self,
        graph: &mut Graph,
        whole: &Loop,
        mut then: Block,
        (copy, mut otherwise): (&Loop, Block),
    ) -> Block {
        let mut loads = Block::new();
        for (position, carried) in whole.carried.iter().enumerate() {
            let var = carried.result;
            let buffer = graph.new_buffer(
                graph[var].ty,
                BufferKind::Temporary,
                Some(1),
                graph[var].dependence,
            );
            let index = graph.int(0);
            for (side, own) in [(&mut then, &self.looped), (&mut otherwise, copy)] {
                side.push(Stmt::Store { buffer, index, value: own.carried[position].result });
            }
            loads.push(Stmt::Load { var, buffer, index });
        }
        let then = [self.before, then, self.after].concat();
        [vec![Stmt::Branch(Branch { condition: self.are_apart, then, otherwise })], loads].concat()
    }
}
