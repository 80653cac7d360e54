//! Rewrites loops so that more of their work lies in innermost loops that can run on lanes.
//!
//! `nests` splits a loop around its inner loops, and `recurrences` takes out of a recurrence what
//! does not depend on its state, which `linear` makes more of. Both work on `blocks` of iterations.
//! `soa` gives each component of an array its own, `fusion` joins two loops of one sum, `reversal`
//! turns a descending loop round, `factors` shortens a loop's products, and `fills` a loop that
//! clears memory. `products` finds matrix products.
//! Sums may change their order, so none of this is for exact code.

mod blocks;
mod copier;
mod factors;
mod fills;
mod fusion;
mod linear;
mod nests;
mod products;
mod queries;
mod recurrences;
mod reversal;
mod soa;
#[cfg(test)]
mod tests;

use super::batch::{Candidate, is_independent};
use crate::graph::{Block, Graph, Loop, LoopId, Mentions, Stmt};
use crate::graph::{BufferId, BufferKind};
use crate::opt::reserves;

/// Whether anything changed. If so, some statements may now be without effect.
pub fn reshape(graph: &mut Graph, block: &mut Block, batches: bool) -> bool {
    let mentions = batches.then(|| Mentions::of(block));
    reshape_within(graph, block, LoopId::TOP, mentions.as_ref())
}

/// Without `mentions`, no loop becomes a batch or a matrix product.
fn reshape_within(
    graph: &mut Graph,
    block: &mut Block,
    scope: LoopId,
    mentions: Option<&Mentions>,
) -> bool {
    let mut changed = fusion::fuse(graph, block);
    fills::trim(graph, block, scope);
    for mut stmt in std::mem::take(block) {
        let mut after = Block::new();
        match &mut stmt {
            Stmt::Branch(branch) => {
                changed |= reshape_within(graph, &mut branch.then, scope, mentions);
                changed |= reshape_within(graph, &mut branch.otherwise, scope, mentions);
            }
            Stmt::Loop(looped) if looped.is_rare => {}
            Stmt::Loop(looped) if looped.is_team => {
                // Batches and products write through slices.
                let is_scattered =
                    |id: BufferId| matches!(graph.buffer(id).kind, BufferKind::Scattered { .. });
                let scatters = looped.contains(&|stmt| stmt.buffer().is_some_and(is_scattered));
                let inside = (mentions.is_some() && !scatters).then(|| Mentions::of(&looped.body));
                changed |= reshape_within(graph, &mut looped.body, looped.id, inside.as_ref());
            }
            Stmt::Loop(looped) => {
                if mentions.is_some()
                    && let Some(blocks) = products::extract(graph, looped, scope)
                {
                    *looped = blocks;
                    reshape_within(graph, &mut looped.body, looped.id, None);
                    changed = true;
                } else if let Some((room, batch)) = batch(graph, looped, scope, mentions) {
                    block.extend(room);
                    block.extend(batch.finish(graph, looped, scope).unwrap_or_default());
                    reshape_within(graph, &mut looped.body, looped.id, None);
                    changed = true;
                } else {
                    changed |= reshape_within(graph, &mut looped.body, looped.id, mentions);
                    if looped.is_innermost() {
                        block.extend(reserves::hoist(graph, looped, &|_| true));
                    }
                    factors::gather(graph, looped);
                    reversal::turn(graph, looped);
                    if scope == LoopId::TOP
                        && let Some((copies, sums)) = soa::separate(graph, looped)
                    {
                        block.extend(copies);
                        after = sums;
                    }
                    if let Some(loops) = nests::split(graph, looped, scope)
                        .or_else(|| recurrences::split(graph, looped, scope))
                    {
                        block.extend(loops.into_iter().map(Stmt::Loop).chain(after));
                        changed = true;
                        continue;
                    }
                }
            }
            _ => {}
        }
        block.push(stmt);
        block.extend(after);
    }
    changed
}

/// With what must make room before it. Rows that are walked along only once or twice are not worth
/// copying, where `nests` can help.
fn batch(
    graph: &mut Graph,
    looped: &mut Loop,
    scope: LoopId,
    mentions: Option<&Mentions>,
) -> Option<(Block, Candidate)> {
    let mentions = mentions.filter(|_| is_independent(graph, looped))?;
    let private = mentions.private(graph, looped);
    let mut roomy = looped.clone();
    let room = reserves::hoist(graph, &mut roomy, &|buffer| !private.contains(&buffer));
    let candidate = Candidate::of(graph, &roomy, scope, mentions)?;
    (!(candidate.walks_rows && nests::applies(graph, looped))).then_some(())?;
    *looped = roomy;
    Some((room, candidate))
}
