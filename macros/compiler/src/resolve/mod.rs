//! What a name means: a crate's modules, imports and impls, and who may see what.
//!
//! An answer is certain, or else it is [`Foreign`], which says only how to write the name.

mod attributes;
mod collect;
mod definitions;
mod dependencies;
mod derives;
mod expansion;
mod locate;
mod lookup;
mod members;
mod naming;
mod subjects;

pub use crate::source::Settings;
pub use definitions::{Crate, Def, Foreign, Item, ItemId, Macros, Namespace, ScopeId};
pub use dependencies::macro_root;
pub use locate::Wanted;
pub use subjects::Subject;
