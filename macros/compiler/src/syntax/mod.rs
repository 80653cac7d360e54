//! Reads syn's tree into a small resolved one. Surface forms are reduced here, once.

pub mod algebra;
mod body;
mod conditions;
pub mod hygiene;
mod items;
mod macros;
pub mod options;
mod patterns;
mod scope;
pub mod tree;
mod types;
mod verbatim;

pub use items::{Reader, positional};
pub use macros::UNPARSED_MACRO;
pub use verbatim::{Rename, any_ident, substitute};
