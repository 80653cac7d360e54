//! 256-bit vectors with AVX2 and FMA.
//!
//! Every intrinsic here is sound for one reason: these types are used only after `wide_available()` has found both
//! extensions (see [`Lanes`](super::Lanes)).
//!
//! An intrinsic is inlined only into a function that enables its extension, so everything between `with_wide` and an
//! intrinsic is `inline(always)`. That rules out passing closures to std's helpers. Debug builds inline nothing, since
//! there every inlined temporary would keep its own stack slot.

mod f32x8;
mod f64x4;
mod lanes;
mod operations;

pub use f32x8::F32x8;
pub use f64x4::F64x4;

/// The index of the first of `count` elements that the caller has promised to exist.
#[cfg_attr(not(debug_assertions), inline(always))]
fn promised(index: i64, count: usize, len: usize) -> usize {
    debug_assert!(index >= 0 && index as usize + count <= len, "{count} elements at {index} exceed length {len}");
    index as usize
}
