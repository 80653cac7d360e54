//! The bound on the type parameter of a generic model's derivatives.

use crate::real::{Real, Sealed};
use crate::target::Target;
#[cfg(feature = "alloc")]
use crate::{heap::Vec, sparse::Sparse};

/// `f32` or `f64`. The derivatives of a model that is generic over its float `T` require
/// `T: rolldiff::Float`.
///
/// Unlike [`Real`] it has no methods, so it can stand beside `num_traits::Float` without making
/// `x.sin()` ambiguous.
pub trait Float: Sealed + Copy + 'static {
    /// `Self` again, under a name that has the arithmetic.
    #[doc(hidden)]
    type Native: Real;

    #[doc(hidden)]
    fn __native(values: &[Self]) -> &[Self::Native];
    #[doc(hidden)]
    fn __native_mut(values: &mut [Self]) -> &mut [Self::Native];
    #[doc(hidden)]
    fn __own(values: &[Self::Native]) -> &[Self];
    #[doc(hidden)]
    fn __own_mut(values: &mut [Self::Native]) -> &mut [Self];
    #[cfg(feature = "alloc")]
    #[doc(hidden)]
    fn __sparse(matrix: &mut Sparse<Self>) -> &mut Sparse<Self::Native>;
    #[cfg(feature = "alloc")]
    #[doc(hidden)]
    fn __native_vec(values: Vec<Self>) -> Vec<Self::Native>;
    #[cfg(feature = "alloc")]
    #[doc(hidden)]
    fn __own_vec(values: Vec<Self::Native>) -> Vec<Self>;
    #[doc(hidden)]
    fn __target(target: Target<'_, Self>) -> Target<'_, Self::Native>;
}

macro_rules! identities {
    ($($name:ident: $ty:ty;)+) => {$(
        #[inline(always)]
        fn $name(value: $ty) -> $ty {
            value
        }
    )+};
}

macro_rules! floats {
    ($($float:ty)+) => {$(
        impl Float for $float {
            type Native = Self;

            identities! {
                __native: &[Self];
                __native_mut: &mut [Self];
                __own: &[Self];
                __own_mut: &mut [Self];
                __target: Target<'_, Self>;
            }

            #[cfg(feature = "alloc")]
            identities! { __sparse: &mut Sparse<Self>;
                __native_vec: Vec<Self>;
                __own_vec: Vec<Self>;
            }
        }
    )+};
}

floats!(f32 f64);

/// The user's float as one with arithmetic.
#[inline(always)]
pub fn native<T: Float>(value: T) -> T::Native {
    T::__native(&[value])[0]
}

/// The reverse of [`native`].
#[inline(always)]
pub fn own<T: Float>(value: T::Native) -> T {
    T::__own(&[value])[0]
}

/// [`native`] for a slice.
#[inline(always)]
pub fn native_slice<T: Float>(values: &[T]) -> &[T::Native] {
    T::__native(values)
}

/// [`native`] for a mutable slice.
#[inline(always)]
pub fn native_slice_mut<T: Float>(values: &mut [T]) -> &mut [T::Native] {
    T::__native_mut(values)
}

/// [`own`] for a slice.
#[inline(always)]
pub fn own_slice<T: Float>(values: &[T::Native]) -> &[T] {
    T::__own(values)
}

/// [`own`] for a mutable slice.
#[inline(always)]
pub fn own_slice_mut<T: Float>(values: &mut [T::Native]) -> &mut [T] {
    T::__own_mut(values)
}

/// Zero.
#[inline(always)]
pub fn zero<T: Float>() -> T {
    own(Default::default())
}
