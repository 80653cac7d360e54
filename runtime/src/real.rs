//! The float types that models compute in.

use crate::lanes::{Lanes, WideF32, WideF64, WidestF32, WidestF64};
use crate::pool::Pooled;
use core::fmt::Debug;

/// A float type that derivatives can be computed in: `f32` or `f64`. The trait is sealed.
pub trait Real:
    Sealed
    + Lanes<Real = Self, Mask = bool>
    + Pooled
    + PartialOrd
    + Default
    + Debug
    + Send
    + Sync
    + 'static
{
    /// The vector of `Level::Wide`.
    #[doc(hidden)]
    type Wide: Lanes<Real = Self>;

    /// The vector of `Level::Widest`.
    #[doc(hidden)]
    type Widest: Lanes<Real = Self>;

    /// The nearest value of this type.
    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;

    /// The same value as an `f64`.
    #[doc(hidden)]
    fn to_f64(self) -> f64;

    /// `powi`, which std may round in its own way.
    #[doc(hidden)]
    #[inline(always)]
    fn to_the_power(self, exponent: i32) -> Self {
        crate::support::powi(self, exponent)
    }

    /// `value` in the type of a literal that rustc has yet to infer.
    #[doc(hidden)]
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self::from_f64(value)
    }
}

/// Cannot be named outside the crate.
pub trait Sealed {}

macro_rules! real {
    ($float:ty, $wide:ty, $widest:ty) => {
        impl Sealed for $float {}

        impl Real for $float {
            type Wide = $wide;
            type Widest = $widest;

            #[cfg(feature = "std")]
            #[inline(always)]
            fn to_the_power(self, exponent: i32) -> Self {
                self.powi(exponent)
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}

real!(f64, WideF64, WidestF64);
real!(f32, WideF32, WidestF32);
