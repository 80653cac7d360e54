//! Two vectors as one.

use crate::lanes::{Lanes, Level};
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Index, Mul, Neg, Not, Rem, Sub};

/// The lanes of two `V`s, or of their masks or integers. Indices and loop counters are then computed
/// half as often, and each chain of operations has another to overlap with.
#[derive(Clone, Copy)]
pub struct Twice<V>(pub(super) V, pub(super) V);

macro_rules! operators {
    ($($trait:ident $method:ident($($other:ident)?))*) => {$(
        impl<V: $trait<Output = V>> $trait for Twice<V> {
            type Output = Self;

            #[inline(always)]
            fn $method(self $(, $other: Self)?) -> Self {
                Self(self.0.$method($($other.0)?), self.1.$method($($other.1)?))
            }
        }
    )*};
}

operators! {
    Add add(other) Sub sub(other) Mul mul(other) Div div(other) Rem rem(other) Neg neg()
    BitAnd bitand(other) BitOr bitor(other) BitXor bitxor(other) Not not()
}

impl<I: Index<usize, Output = i64>> Index<usize> for Twice<I> {
    type Output = i64;

    #[inline(always)]
    fn index(&self, lane: usize) -> &i64 {
        let half = size_of::<I>() / size_of::<i64>();
        if lane < half { &self.0[lane] } else { &self.1[lane - half] }
    }
}

macro_rules! on_halves {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name($($argument: $ty),*) -> $result {
            Twice(V::$name($($argument.0),*), V::$name($($argument.1),*))
        }
    )*};
    ($($name:ident($($argument:ident),*))*) => {$(
        #[inline(always)]
        fn $name(self $(, $argument: Self)*) -> Self {
            Self(self.0.$name($($argument.0),*), self.1.$name($($argument.1),*))
        }
    )*};
}

macro_rules! from_each_lane {
    ($(fn $name:ident($lane:ty) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(mut f: impl FnMut(usize) -> $lane) -> $result {
            let low = V::$name(#[inline(always)] |lane| f(lane));
            Twice(low, V::$name(#[inline(always)] |lane| f(V::WIDTH + lane)))
        }
    )*};
}

impl<V: Lanes> Lanes for Twice<V> {
    type Real = V::Real;
    type Mask = Twice<V::Mask>;
    type Ints = Twice<V::Ints>;
    const WIDTH: usize = 2 * V::WIDTH;
    const LEVEL: Level = V::LEVEL;

    from_each_lane! {
        fn from_fn(V::Real) -> Self;
        fn ints(i64) -> Self::Ints;
        fn mask_from_fn(bool) -> Self::Mask;
    }

    on_halves! {
        fn less(a: Self, b: Self) -> Self::Mask;
        fn less_equal(a: Self, b: Self) -> Self::Mask;
        fn equal(a: Self, b: Self) -> Self::Mask;
        fn select(mask: Self::Mask, a: Self, b: Self) -> Self;
        fn keep(mask: Self::Mask, a: Self) -> Self;
        fn mul_strong_zero(a: Self, b: Self) -> Self;
        fn fused(a: Self, b: Self, c: Self) -> Self;
    }

    on_halves! {
        abs() sqrt() cbrt() floor() ceil() round() round_ties_even() trunc() signum()
        exp() exp2() exp_m1() ln() log2() log10() ln_1p()
        sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() erf() ln_gamma() digamma() asinh() acosh() atanh()
        powf(exponent) atan2(x) hypot(other) copysign(sign) max(other) min(other)
        rem_euclid(divisor) div_euclid(divisor) mul_add(factor, addend)
    }

    #[inline(always)]
    fn splat(value: V::Real) -> Self {
        Self(V::splat(value), V::splat(value))
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> V::Real {
        if lane < V::WIDTH { self.0.lane(lane) } else { self.1.lane(lane - V::WIDTH) }
    }

    #[inline(always)]
    fn sum(self) -> V::Real {
        (self.0 + self.1).sum()
    }

    #[inline(always)]
    fn mask(value: bool) -> Self::Mask {
        Twice(V::mask(value), V::mask(value))
    }

    #[inline(always)]
    fn mask_lane(mask: Self::Mask, lane: usize) -> bool {
        V::mask_lane(if lane < V::WIDTH { mask.0 } else { mask.1 }, lane % V::WIDTH)
    }

    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        V::all(mask.0 & mask.1)
    }

    #[inline(always)]
    fn fused_scalar(a: V::Real, b: V::Real, c: V::Real) -> V::Real {
        V::fused_scalar(a, b, c)
    }

    #[inline(always)]
    fn in_each_lane(self, order: Self, function: fn(f64, i32) -> f64) -> Self {
        Self(self.0.in_each_lane(order.0, function), self.1.in_each_lane(order.1, function))
    }

    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        let low = self.0.sin_cos();
        let high = self.1.sin_cos();
        (Self(low.0, high.0), Self(low.1, high.1))
    }

    #[inline(always)]
    unsafe fn load(slice: &[V::Real], index: i64) -> Self {
        // SAFETY: the caller promises both halves.
        unsafe { Self(V::load(slice, index), V::load(slice, index + V::WIDTH as i64)) }
    }

    #[inline(always)]
    unsafe fn store(slice: &mut [V::Real], index: i64, value: Self) {
        // SAFETY: the caller promises both halves.
        unsafe {
            V::store(slice, index, value.0);
            V::store(slice, index + V::WIDTH as i64, value.1);
        }
    }

    #[inline(always)]
    unsafe fn add_to(slice: &mut [V::Real], index: i64, value: Self) {
        // SAFETY: the caller promises the range.
        unsafe { Self::store(slice, index, Self::load(slice, index) + value) }
    }

    #[inline(always)]
    unsafe fn load_run<const N: usize>(
        slice: &[V::Real],
        at: Self::Ints,
        offset: i64,
    ) -> [Self; N] {
        // SAFETY: the caller promises every run.
        let (low, high) = unsafe {
            (V::load_run::<N>(slice, at.0, offset), V::load_run::<N>(slice, at.1, offset))
        };
        core::array::from_fn(|k| Self(low[k], high[k]))
    }

    #[inline(always)]
    unsafe fn store_run<const N: usize>(
        slice: &mut [V::Real],
        at: Self::Ints,
        offset: i64,
        values: [Self; N],
    ) {
        // SAFETY: the caller promises every run.
        unsafe {
            V::store_run(slice, at.0, offset, values.map(|value| value.0));
            V::store_run(slice, at.1, offset, values.map(|value| value.1));
        }
    }

    #[inline(always)]
    unsafe fn add_run<const N: usize>(
        slice: &mut [V::Real],
        at: Self::Ints,
        offset: i64,
        values: [Self; N],
    ) {
        // SAFETY: the caller promises every run.
        unsafe {
            V::add_run(slice, at.0, offset, values.map(|value| value.0));
            V::add_run(slice, at.1, offset, values.map(|value| value.1));
        }
    }
}
