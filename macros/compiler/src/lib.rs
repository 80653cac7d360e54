//! The compiler behind `#[model]`.
