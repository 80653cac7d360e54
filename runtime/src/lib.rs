//! Derivatives of ordinary Rust functions, generated at compile time.

mod access;
mod dense;
mod float;
mod lanes;
mod passive;
mod pool;
mod real;
mod scratch;
mod sparse;
mod support;
mod tape;
mod target;

pub use dense::Dense;
pub use float::Float;
pub use real::Real;
pub use rolldiff_macros::model;
pub use sparse::{Csc, Sparse};

/// What generated code calls. Not covered by semantic versioning.
#[doc(hidden)]
pub mod __private {
    pub use crate::access::{add, check_len, dense_len, get, set};
    pub use crate::float::{native, native_slice, native_slice_mut, own, own_slice, own_slice_mut, zero};
    pub use crate::lanes::{Lanes, force_wide, wide_available, with_wide};
    pub use crate::passive::*;
    pub use crate::real::Real;
    pub use crate::scratch::{Pooled, Scratch};
    pub use crate::sparse::{FixedStructure, StencilFill, StencilKey, fixed_row, fixed_values};
    pub use crate::support::*;
    pub use crate::tape::{Fill, Tape, fill_of, force_fill};
    pub use crate::target::{Target, check_one_output};
}
