//! What a model knows of std, num-traits and libm.

mod arithmetic;
mod chunks;
mod collections;
mod consumers;
mod counts;
mod drive;
mod eager;
mod equalities;
mod fallible;
pub mod integers;
pub mod iterators;
mod libm;
mod library;
mod maps;
pub mod methods;
mod outcomes;
mod parallel;
mod reorder;
pub mod runs;
mod scalars;
pub mod sequences;
mod stepping;
pub mod table;
mod try_into;

use crate::graph::NodeId;
use crate::syntax::tree::Site;
use indexmap::{IndexMap, IndexSet};
use proc_macro2::Span;

#[derive(Default)]
pub struct State {
    /// The calls whose result goes straight to a method that only iterators have.
    iterator_sites: IndexSet<Site>,
    /// The calls of `try_into` whose target is not known yet, and whether each is passive.
    unconverted: Vec<(Site, Span, bool)>,
    /// Whether a collection, or a list of `&mut`, has been left to rustc that could have been traced.
    pub has_left_something: bool,
    /// The lists that are taken apart although a list of references points into them.
    pub lent_lists: IndexSet<crate::syntax::tree::LocalId>,
    /// The variables whose iterators have been used up, since it was not known how far they had got.
    pub spent: IndexSet<crate::syntax::tree::LocalId>,
    /// Whether an iterator of rayon's over passive data has been left to rustc. No loop can drive that.
    has_left_rayon: bool,
    /// The loops that go through an iterator of rayon's.
    pub parallel_loops: IndexSet<crate::graph::LoopId>,
    /// Those that concatenate what the runs of such a loop have collected.
    pub gathering_loops: IndexSet<crate::graph::LoopId>,
    /// How long a run should be at least, if a loop of the reduction at hand carries more than sums.
    least_run: Option<i64>,
    /// By its tag: the floats that an `Ordering` compares.
    orderings: IndexMap<NodeId, [NodeId; 2]>,
}
