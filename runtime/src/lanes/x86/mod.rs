//! 256-bit vectors with AVX2 and FMA, and 512-bit vectors with AVX-512.
//!
//! Every intrinsic here is sound for one reason: a type is used only after `level()` has found its
//! extensions (see [`Lanes`](super::Lanes)).
//!
//! An intrinsic is inlined only into a function that enables its extension, so everything between
//! `with_wide` and an intrinsic is `inline(always)`. That rules out passing closures to std's
//! helpers. Debug builds inline nothing, since there every inlined temporary would keep its own
//! stack slot.

/// `for $k in 0..$count`, for a constant of at most 4. LLVM would unroll a run-time loop anew in
/// every access that it is inlined into, which takes a large part of a model's build.
macro_rules! unrolled {
    (for $k:ident in $count:expr => $body:block) => {
        unrolled!($k, $count, $body, 0 1 2 3)
    };
    ($k:ident, $count:expr, $body:block, $($value:literal)*) => {{$(
        if const { $value < $count } {
            let $k: usize = $value;
            $body
        }
    )*}};
}

mod f32x16;
mod f32x8;
mod f64x4;
mod f64x8;
mod lanes;
mod operations;

pub use f32x8::F32x8;
pub use f32x16::F32x16;
pub use f64x4::F64x4;
pub use f64x8::F64x8;

/// The index of the first of `count` elements that the caller has promised to exist.
#[cfg_attr(not(debug_assertions), inline(always))]
fn promised(index: i64, count: usize, len: usize) -> usize {
    debug_assert!(
        index >= 0 && index as usize + count <= len,
        "{count} elements at {index} exceed length {len}"
    );
    index as usize
}
