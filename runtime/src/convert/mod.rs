//! `Dense` and `Sparse` as the matrices of other crates, each behind the feature of its name.
//!
//! Those crates have no symmetric type, so a lower triangle never passes as a matrix: `From`
//! mirrors it, and a view of it must be asked for by name.

#[cfg(feature = "faer")]
mod faer;
#[cfg(any(feature = "nalgebra", feature = "nalgebra-0-32", feature = "nalgebra-0-34"))]
mod nalgebra;
#[cfg(feature = "nalgebra-sparse")]
mod nalgebra_sparse;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "sprs")]
mod sprs;
#[cfg(any(feature = "faer", feature = "sprs"))]
mod views;
