//! Reads a function into a small resolved tree. Surface forms are reduced here, once.

mod accessors;
pub mod algebra;
mod body;
mod conditions;
mod expansion;
mod fields;
mod functions;
pub mod hygiene;
mod items;
mod macros;
mod model;
pub mod open_traits;
pub mod options;
mod patterns;
mod portable;
mod reader;
mod scope;
mod statements;
mod thresholds;
mod tokens;
pub mod tree;
mod types;
mod verbatim;

pub use fields::{CONSTRUCTOR, accessor, positional};
pub use items::{Items, LAST_USER_SITE};
pub use macros::UNPARSED_MACRO;
pub use model::{Given, Reading, find, head_fingerprint, read};
pub use tokens::any_ident;
pub use tokens::name_of;
pub use verbatim::{Rename, substitute};
