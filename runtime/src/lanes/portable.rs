//! Stands in for `dispatch` where there are no vector types to choose from.

use super::Level;

#[inline(always)]
pub fn level() -> Level {
    Level::Scalar
}

#[cfg(feature = "std")]
pub use level as level_of_cpu;

/// Panics for any level but the only one.
pub fn force_level(wanted: Option<Level>) {
    assert!(wanted <= Some(Level::Scalar), "this build lacks the level {wanted:?}");
}

/// # Safety
/// It has no demands.
#[inline(always)]
pub unsafe fn with_wide<R>(body: impl FnOnce() -> R) -> R {
    body()
}

pub use with_wide as with_widest;
