//! The compiler behind `#[model]`.

pub mod graph;
