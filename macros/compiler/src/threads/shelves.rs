//! The buffers in which a loop on threads leaves something for a later one, at places that only
//! running it shows. Each group of iterations gets a *shelf*: a copy that both loops use.

use crate::graph::glue::{Glue, ShelfCall};
use crate::graph::{Block, BufferId, Graph, IntOp, Loop, LoopId, MOST_RUNS, NodeId, Stmt, code};
use indexmap::IndexSet;

pub fn call(call: ShelfCall, buffer: BufferId, number: Option<NodeId>) -> Stmt {
    Stmt::residual(code![Glue::Shelf(call), buffer, number.as_slice()])
}

/// Which iteration of the model's loop an `iteration` of `looped` stands for.
pub fn forward_iteration(graph: &mut Graph, looped: &Loop, iteration: NodeId) -> NodeId {
    let last = graph.offset(looped.trips, -1);
    if looped.is_reversed { graph.integer(IntOp::Sub, last, iteration) } else { iteration }
}

/// Declares the `shelved` buffers, and makes what prepares one of them prepare all its shelves.
/// `None` if code on one thread does anything else with them.
pub fn install(graph: &mut Graph, block: &mut Block, shelved: &IndexSet<BufferId>) -> Option<()> {
    prepare_all(graph, block, LoopId::TOP, shelved)?;
    for &buffer in shelved {
        let known = graph.buffer_mut(buffer);
        (known.len, known.views_temporary) = (None, true);
        block.insert(0, call(ShelfCall::Declare, buffer, None));
    }
    Some(())
}

fn prepare_all(
    graph: &mut Graph,
    block: &mut Block,
    scope: LoopId,
    shelved: &IndexSet<BufferId>,
) -> Option<()> {
    for stmt in block {
        let mut mentioned: IndexSet<BufferId> = IndexSet::new();
        stmt.walk(&mut |inner| {
            mentioned.extend(
                inner.residual_buffers().chain(inner.buffer()).filter(|own| shelved.contains(own)),
            )
        });
        match stmt {
            _ if mentioned.is_empty() => {}
            Stmt::Loop(frame) if frame.is_team => {
                mentioned.iter().all(|&own| takes(frame, own)).then_some(())?
            }
            // There are no more runs than shelves, so each has one.
            Stmt::Loop(looped) if looped.gathers => {
                let run = forward_iteration(graph, looped, looped.counter);
                looped.body.splice(
                    ..0,
                    mentioned.iter().map(|&own| call(ShelfCall::Open, own, Some(run))),
                );
            }
            Stmt::Loop(looped) if !looped.is_parallel => {
                prepare_all(graph, &mut looped.body, looped.id, shelved)?
            }
            Stmt::Branch(branch) => {
                prepare_all(graph, &mut branch.then, scope, shelved)?;
                prepare_all(graph, &mut branch.otherwise, scope, shelved)?;
            }
            &mut (Stmt::Store { buffer, .. } | Stmt::Reserve { buffer, .. }) => {
                let room = graph
                    .buffer(buffer)
                    .len
                    .map(|len| Stmt::Reserve { buffer, len: graph.int(len as i64) });
                let shelves = graph.int(MOST_RUNS);
                *stmt = graph.counted(scope, shelves, &mut |_, _, number| {
                    let open = call(ShelfCall::Open, buffer, Some(number));
                    [open].into_iter().chain(room.clone()).chain([stmt.clone()]).collect()
                });
            }
            _ => return None,
        }
    }
    Some(())
}

fn takes(frame: &Loop, buffer: BufferId) -> bool {
    frame.body.iter().any(|stmt| {
        matches!(stmt.glue(), Some(Glue::Shelf(_))) && stmt.residual_buffers().eq([buffer])
    })
}
