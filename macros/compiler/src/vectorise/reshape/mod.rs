//! Rewrites loops so that more of their work lies in innermost loops that can run on lanes.
//!
//! `nests` splits a loop around its inner loops, and `recurrences` takes out of a recurrence what does not depend on
//! its state, which `linear` makes more of. Both work on `blocks` of iterations. `planes` gives each component of an
//! array its own, `fusion` joins two loops of one sum, `forwards` turns a descending loop round, `factors` shortens a
//! loop's products, and `fills` a loop that clears memory. Sums may change their order, so none of this is for exact
//! code.

mod blocks;
mod copier;
mod factors;
mod fills;
mod forwards;
mod fusion;
mod linear;
mod nests;
mod planes;
mod recurrences;
#[cfg(test)]
mod tests;

use crate::graph::{Block, BufferId, FastMap, Graph, Loop, LoopId, NodeId, Stmt, operands_within};
use crate::lean::{CollectVec, PushAll};

/// Whether anything changed. If so, some statements may now be without effect.
pub fn reshape(graph: &mut Graph, block: &mut Block) -> bool {
    reshape_within(graph, block, LoopId::TOP)
}

fn reshape_within(graph: &mut Graph, block: &mut Block, scope: LoopId) -> bool {
    let mut changed: bool = fusion::fuse(graph, block);
    fills::trim(graph, block, scope);
    for mut stmt in std::mem::take(block) {
        let mut after: Block = Block::new();
        match &mut stmt {
            Stmt::Branch(branch) => {
                changed |= reshape_within(graph, &mut branch.then, scope);
                changed |= reshape_within(graph, &mut branch.otherwise, scope);
            }
            Stmt::Loop(looped) => {
                changed |= reshape_within(graph, &mut looped.body, looped.id);
                factors::gather(graph, looped);
                forwards::turn(graph, looped);
                if scope == LoopId::TOP
                    && let Some((copies, sums)) = planes::separate(graph, looped)
                {
                    block.push_all(copies);
                    after = sums;
                }
                if let Some(loops) =
                    nests::split(graph, looped, scope).or_else(|| recurrences::split(graph, looped, scope))
                {
                    block.push_all(loops.into_iter().map(Stmt::Loop).chain(after));
                    changed = true;
                    continue;
                }
            }
            _ => {}
        }
        block.push(stmt);
        block.push_all(after);
    }
    changed
}

/// The nodes that the statements of the body read, inner ones included.
fn operands(looped: &Loop) -> Vec<NodeId> {
    operands_within(&looped.body)
}

/// The nodes that change in the loop or in one inside it, operands first.
fn moving_nodes(graph: &Graph, looped: &Loop) -> Vec<NodeId> {
    let roots: Vec<NodeId> = operands(looped).into_iter().chain(looped.closing_operands()).collect_vec();
    graph.cone(&roots, |id| graph.depth(graph[id].scope) < graph.depth(looped.id))
}

/// Whether the accesses of different iterations may change places.
fn accesses_commute(graph: &mut Graph, looped: &Loop) -> bool {
    // Whether a buffer is loaded, stored and added to, and its index if it has only one.
    let mut uses: FastMap<BufferId, ([bool; 3], Option<NodeId>)> = FastMap::default();
    for stmt in &looped.body {
        stmt.walk(&mut |access| {
            let (kind, buffer, index): (usize, BufferId, NodeId) = match *access {
                Stmt::Load { buffer, index, .. } => (0, buffer, index),
                Stmt::Store { buffer, index, .. } => (1, buffer, index),
                Stmt::Add { buffer, index, .. } => (2, buffer, index),
                _ => return,
            };
            let (kinds, only) = uses.entry(buffer).or_insert(([false; 3], Some(index)));
            kinds[kind] = true;
            only.take_if(|only| *only != index);
        });
    }
    uses.values().all(|&([loads, stores, adds], only)| {
        let commute: bool = if adds { !loads && !stores } else { !stores || looped.disjoint };
        commute || only.is_some_and(|index| differs_each_time(graph, looped, index))
    })
}

fn differs_each_time(graph: &mut Graph, looped: &Loop, index: NodeId) -> bool {
    graph[index].scope == looped.id
        && graph
            .affine(index, looped.counter)
            .and_then(|affine| graph.as_int(affine.step))
            .is_some_and(|step| step != 0)
}

/// Whether a statement is no more than accesses and checks, under any conditions.
fn is_flat(stmt: &Stmt) -> bool {
    !stmt.contains(|inner| {
        !matches!(
            inner,
            Stmt::Load { .. } | Stmt::Store { .. } | Stmt::Add { .. } | Stmt::Check { .. } | Stmt::Branch(_)
        )
    })
}
