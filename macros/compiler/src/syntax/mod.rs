//! Reads syn's tree into a small resolved one. Surface forms are reduced here, once.

pub mod algebra;
mod body;
mod conditions;
pub mod hygiene;
mod items;
mod macros;
pub mod options;
mod patterns;
mod reader;
mod scope;
mod thresholds;
mod tokens;
pub mod tree;
mod types;
mod verbatim;

pub use items::positional;
pub use macros::UNPARSED_MACRO;
pub use reader::Reader;
pub use tokens::any_ident;
pub use verbatim::{Rename, substitute};
