//! Automatic differentiation of ordinary Rust functions, at compile time and on stable Rust.
//!
//! Put [`model`] on a function, and name the derivatives that you want: gradients, Jacobians and
//! Hessians, dense or sparse. The generated code uses SIMD instructions where it can.
//!
//! ```
//! #[rolldiff::model(wrt(x), gradient, sparse_hessian)]
//! fn energy(x: &[f64], stiffness: f64) -> f64 {
//!     x.windows(2).map(|pair| 0.5 * stiffness * (pair[1] - pair[0]).powi(2)).sum()
//! }
//!
//! assert_eq!(energy::gradient(&[0.0, 1.0, 3.0], 2.0), [-2.0, -2.0, 4.0]);
//! assert_eq!(energy::sparse_hessian(&[0.0, 1.0, 3.0], 2.0).nnz(), 5);
//! ```
//!
//! This page has [a tutorial](#tutorial), [the attribute's options](#the-attributes-options) and
//! [the crate's features](#features).
//!
// The first definition of a link wins. The tutorial's own lead to files that rustdoc does not have.
//! [`newton.rs`]: #the-rest-of-the-manual
//! [Fitting]: #the-rest-of-the-manual
//! [Optimisation]: #the-rest-of-the-manual
//! [ODEs]: #the-rest-of-the-manual
//! [Sampling]: #the-rest-of-the-manual
//! [Options]: #the-attributes-options
//! [Models]: #the-rest-of-the-manual
//! [Troubleshooting]: #the-rest-of-the-manual
//!
// These are links to files in `docs`, which packaging turns into copies.
#![doc = include_str!("../tutorial.md")]
//!
#![doc = include_str!("../options.md")]
//!
//! # Features
//!
//! The features `faer`, `nalgebra`, `nalgebra-0-32`, `nalgebra-0-34`, `nalgebra-sparse`, `ndarray`
//! and `sprs` convert [`Dense`] and [`Sparse`] to the matrices of those crates.
//!
//! Without the default feature `std` the crate is `no_std`. `libm` then gives the float functions,
//! and `alloc` gives the owned results and the working memory that run-time sizes need.
//!
//! # The rest of the manual
//!
//! The repository's `docs` folder has a page for each topic, among them `models.md` and
//! `troubleshooting.md`. The crate `rolldiff-adapters` hands a model to solvers for fitting,
//! optimisation, ODEs and sampling. Whole programs such as `newton.rs` are in `examples/solvers`.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod access;
mod any_jet;
mod features;
mod float;
mod jet;
mod lanes;
mod layout;
mod passive;
mod pool;
mod product;
mod real;
pub mod report;
mod roots;
mod structure;
mod support;
mod target;

#[cfg(feature = "alloc")]
mod batch;
#[cfg(feature = "alloc")]
mod convert;
#[cfg(feature = "alloc")]
mod dense;
#[cfg(feature = "alloc")]
mod factors;
#[cfg(feature = "alloc")]
mod heap;
#[cfg(feature = "alloc")]
mod list_jet;
#[cfg(feature = "alloc")]
mod lists;
#[cfg(feature = "alloc")]
mod narrowed;
#[cfg(feature = "alloc")]
mod rule;
#[cfg(feature = "alloc")]
mod scratch;
#[cfg(feature = "alloc")]
mod selection;
#[cfg(feature = "alloc")]
mod sparse;
#[cfg(feature = "alloc")]
mod tape;
#[cfg(feature = "alloc")]
mod threads;

#[cfg(not(feature = "alloc"))]
mod room;

#[cfg(feature = "std")]
mod check;
#[cfg(feature = "std")]
mod self_check;

#[cfg(feature = "std")]
pub use check::{Mismatch, check_jacobian};
pub use float::Float;
pub use pool::release_memory;
pub use real::Real;
pub use report::Report;
pub use rolldiff_macros::Flat;
#[cfg(target_pointer_width = "64")]
pub use rolldiff_macros::{model, rule};
#[cfg(target_pointer_width = "16")]
pub use rolldiff_macros::{model_16 as model, rule_16 as rule};
#[cfg(target_pointer_width = "32")]
pub use rolldiff_macros::{model_32 as model, rule_32 as rule};
pub use roots::{root, stop_gradient};
pub use structure::Structure;
#[cfg(feature = "alloc")]
pub use {
    dense::Dense,
    sparse::{Csc, Sparse},
};

/// What generated code calls. Not covered by semantic versioning.
#[doc(hidden)]
pub mod __private {
    pub use crate::access::{add, check_len, dense_len, get, get_proven, set, set_proven};
    pub use crate::any_jet::{AnyJet, Erased};
    pub use crate::float::{
        native, native_slice, native_slice_mut, own, own_slice, own_slice_mut, zero,
    };
    pub use crate::jet::{
        Arguments, DenseJet, Flat, Helper, Jet, Unmarked, check_callee, check_impl, is_flat,
        is_helper,
    };
    pub use crate::lanes::{Lanes, Level};
    pub use crate::layout::*;
    pub use crate::passive::*;
    pub use crate::product::{Product, Strided};
    pub use crate::real::Real;
    pub use crate::roots::inverse;
    pub use crate::support::*;
    pub use crate::target::{Target, check_one_output, fixed_values};
    pub use crate::{
        __if_lanes as if_lanes, __needs_alloc as needs_alloc, __needs_math as needs_math,
        __needs_threads as needs_threads, __passes as passes, __with_alloc as with_alloc,
        __with_std as with_std,
    };

    #[cfg(not(feature = "alloc"))]
    pub use crate::room::Room;
    #[cfg(feature = "alloc")]
    pub use crate::{
        batch::{Batch, Twice},
        factors::Factors,
        heap::{BTreeMap, Box, ToOwned, Vec, VecDeque, vec},
        list_jet::ListJet,
        narrowed::{Narrowed, Widened},
        rule::{Products, RuleCall, TaskJet},
        scratch::{LentVec, Room, Scratch},
        selection::*,
        sparse::{AssemblyFill, Blocks, Key, StencilFill, fixed_row},
        tape::{Fill, Tape, fill_of},
    };
    #[cfg(feature = "std")]
    pub use {
        crate::lanes::force_level,
        crate::self_check::{Listed, SelfCheck},
        crate::tape::force_fill,
        crate::threads::{
            Cells, Shelves, Sink, Stripes, Sums, Team, Window, force_fine_parts, stretches,
        },
        std::collections::HashMap,
        std::eprintln,
    };
}
