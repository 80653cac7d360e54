//! Gives every node a position and every value a home.
//!
//! [`prune`] drops what has no effect. `place` picks each node's scope, `order` turns the scopes into [`Step`]s,
//! `outline` cuts those into functions, and `homes` and `storage` let dead values and temporaries give up their space.

mod homes;
mod order;
mod outline;
mod place;
mod prune;
mod scopes;
mod step;
mod storage;
#[cfg(test)]
mod tests;

pub use homes::{Class, Home, Homes};
pub use prune::prune;
pub use step::{LoopStep, Step, WideStep};

use crate::graph::{Block, BufferId, Graph};
use crate::vectorise::WideLoops;

pub struct Schedule {
    pub steps: Vec<Step>,
    /// By node: whether it is written inside its only user, and so has no step and no home.
    pub inlined: Vec<bool>,
    pub homes: Homes,
    /// By buffer: the buffer whose memory it uses.
    pub storage: Vec<BufferId>,
}

pub fn schedule(graph: &Graph, block: Block, wide_loops: WideLoops) -> Schedule {
    let storage: Vec<BufferId> = storage::share(graph, &block);
    let placement: place::Placement = place::place(graph, scopes::Scopes::of(graph, block, wide_loops));
    let order::Ordered { steps, inlined, sizes } = order::order(graph, placement);
    let steps: Vec<Step> = outline::outline(steps, &sizes);
    let homes: Homes = homes::assign(graph, &steps, &inlined);
    Schedule { steps, inlined, homes, storage }
}
