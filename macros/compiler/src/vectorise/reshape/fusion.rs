//! Folds a loop that only adds up terms into the next loop, where that one goes on with the same
//! sum.
//!
//! Alone, such a loop waits for each addition. Rolling leaves one wherever a sum has terms of
//! several shapes.
//!
//! ```text
//! for i { s += a[i] }         =>  for i { s += a[i] + b[i] * b[i] }
//! for i { s += b[i] * b[i] }
//! ```

use super::copier::Copier;
use super::queries::{moving_nodes, operands};
use crate::graph::{Block, Graph, Loop, NodeId, Stmt};
use crate::vectorise::sums;
use crate::vectorise::thresholds::{MAX_FUSED_NODES, MAX_PEELED_FOR_FUSION};

/// If this changes anything, the first loop may be left without effect.
pub fn fuse(graph: &mut Graph, block: &mut Block) -> bool {
    let mut changed = false;
    for at in 1..block.len() {
        if let [Stmt::Loop(first), Stmt::Loop(second)] = &mut block[at - 1..=at] {
            changed |= fold(graph, first, second).is_some();
        }
    }
    changed
}

fn fold(graph: &mut Graph, first: &Loop, second: &mut Loop) -> Option<()> {
    let ([sum], [], None, None) = (&first.carried[..], &first.body[..], first.stop, second.stop)
    else {
        return None;
    };
    let trips = graph.as_int(first.trips)?;
    let shared = graph.as_int(second.trips)?;
    let heir = second.carried.iter().position(|carried| carried.initial == sum.result)?;
    let is_plain = |looped: &Loop| {
        sums::are_plain(graph, looped, &moving_nodes(graph, looped), &operands(looped))
    };
    let is_close = shared >= 0 && (0..=MAX_PEELED_FOR_FUSION).contains(&trips.checked_sub(shared)?);
    (is_close
        && moving_nodes(graph, first).len() <= MAX_FUSED_NODES
        && is_plain(first)
        && is_plain(second))
    .then_some(())?;
    let extended = |graph: &mut Graph, partial: NodeId, iteration: NodeId| {
        let mut copier = Copier::new(graph, first, iteration, iteration, Default::default());
        copier.copies.insert(sum.current, partial);
        copier.value(graph, sum.next)
    };
    second.carried[heir].next = extended(graph, second.carried[heir].next, second.counter);
    second.carried[heir].initial = (shared..trips).fold(sum.initial, |partial, iteration| {
        let iteration = graph.int(iteration);
        extended(graph, partial, iteration)
    });
    Some(())
}
