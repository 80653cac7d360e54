//! Runs the examples of the manual's page on algebra as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/algebra.md")]
mod manual {}

/// A model would write to its own copy of a mutable view that passive code has made.
/// ```compile_fail,E0277
/// #[rolldiff::model(wrt(factor), gradient)]
/// fn scaled(factor: f64, weights: &ndarray::Array1<f64>) -> f64 {
///     let mut list = weights.to_vec();
///     ndarray::aview_mut1(&mut list).mapv_into(|weight| weight * factor);
///     list[0]
/// }
/// ```
#[cfg(doctest)]
mod passive_view {}
