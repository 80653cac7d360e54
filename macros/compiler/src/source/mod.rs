//! A crate's text: its files, the items in them, `cfg` and `macro_rules!`.
//!
//! Items are only skimmed, and kept as ranges of text. That is fast, and unlike tokens it outlives
//! one call of the macro.

mod cargo;
mod conditions;
pub mod depth;
mod files;
mod imports;
mod lexer;
pub mod macro_rules;
mod renaming;
mod settings;
mod skim;
pub mod trees;

pub use conditions::Configuration;
pub use files::{Disk, Files};
pub use imports::{Use, uses};
pub use lexer::{Code, RENAMED, TokenKind};
pub use settings::{Extern, Locator, Settings, Unit};
pub use skim::{Declaration, Kind, skim};
