//! Rolls repeated steps that carry state.
//!
//! No two steps have the same shape, since each contains all before it. But a traced loop makes its
//! nodes in the same order every time round: `sequence` lists them, `periods` guesses how long a
//! step is, `repeats` finds where the steps really match, and `emit` writes the statements.
//!
//! ```text
//! u1 = sin(u0) + x[0]  =>  u = u0
//! u2 = sin(u1) + x[1]      for k { u = sin(u) + x[k] }
//! ..
//! ```

mod emit;
mod periods;
mod repeats;
mod sequence;

use super::rolled::Rolled;
use super::thresholds::Thresholds;
use crate::graph::{Graph, Write};
use sequence::Sequence;

pub fn roll(graph: &mut Graph, writes: &[Write], thresholds: Thresholds) -> Option<Rolled> {
    let sequence = Sequence::of(graph, writes, thresholds);
    let periods = periods::guess(&sequence.tokens, thresholds);
    let repeats = repeats::choose(graph, &sequence, &periods, thresholds);
    (!repeats.is_empty()).then(|| emit::emit(graph, &sequence, &repeats))
}
