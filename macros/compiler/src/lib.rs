//! The compiler behind `#[model]`.

pub mod emit;
pub mod graph;
pub mod schedule;
pub mod vectorise;
