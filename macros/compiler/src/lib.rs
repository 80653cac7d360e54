//! The compiler behind `#[model]`.

pub mod emit;
pub mod graph;
pub mod roll;
pub mod schedule;
pub mod vectorise;
