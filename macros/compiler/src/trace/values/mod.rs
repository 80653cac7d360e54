//! Values and places: their types, their parts, and the patterns that take them apart.

mod bindings;
pub mod chosen;
mod coercions;
mod conform;
mod enums;
mod naming;
pub mod patterns;
pub mod place;
pub mod singles;
pub mod types;
pub mod value;
