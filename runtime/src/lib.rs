//! Derivatives of ordinary Rust functions, generated at compile time.

mod access;
mod dense;
mod lanes;
mod pool;
mod real;
mod scratch;
mod sparse;
mod support;
mod tape;

pub use dense::Dense;
pub use real::Real;
pub use sparse::{Csc, Sparse};

/// What generated code calls. Not covered by semantic versioning.
#[doc(hidden)]
pub mod __private {
    pub use crate::access::{add, check_len, dense_len, get, set};
    pub use crate::lanes::{Lanes, force_wide, wide_available, with_wide};
    pub use crate::real::Real;
    pub use crate::scratch::{Pooled, Scratch};
    pub use crate::sparse::{FixedStructure, fixed_values};
    pub use crate::support::*;
    pub use crate::tape::{Fill, Tape, fill_of, force_fill};
}
