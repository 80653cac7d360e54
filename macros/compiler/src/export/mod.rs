//! Writes a scheduled program in a language other than Rust.
//!
//! `listing` turns the schedule into lines of plain expressions, with the names that `naming`
//! chooses. A [`Language`] spells those names and prints the lines. `standalone` frees a model of
//! its Rust, which only C needs.

mod c;
mod c_expression;
mod dot;
mod equations;
mod latex;
mod listing;
mod mathml;
mod naming;
mod plain;
mod standalone;

pub use c::{C, CFunction, c_name, parameter_names};
pub use dot::Dot;
pub use equations::Equations;
pub use latex::Latex;
pub use listing::{Expr, Line, Listing};
pub use mathml::MathMl;
pub use naming::{Symbol, name_passive_data};
pub use plain::Plain;
pub use standalone::{OPAQUE, Port, Role, standalone};

/// How a language writes names.
pub trait Language {
    /// Whether a variable is assigned again once its value is dead, as in a program, or has one
    /// meaning, as in a formula.
    const REUSES: bool;

    fn spell(symbol: &Symbol) -> String;

    /// Whether a spelling means something else already.
    fn is_reserved(_spelling: &str) -> bool {
        false
    }
}

/// A language in which one listing makes a document.
pub trait Document: Language {
    fn write(title: &str, listing: &Listing) -> String;
}
