//! What a model knows of std, num-traits and libm.

mod arithmetic;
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
pub mod methods;
mod outcomes;
mod reorder;
mod scalars;
pub mod sequences;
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
    /// By its tag: the floats that an `Ordering` compares.
    orderings: IndexMap<NodeId, [NodeId; 2]>,
}
