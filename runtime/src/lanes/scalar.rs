//! A float as a single lane: the tail of a vector loop, and the whole loop where there are no
//! vectors.

use super::functions::{float_functions, forwarded, with_libm};
use super::{Lanes, Level};
use crate::access::{add, get, set};
use core::hint::select_unpredictable;

macro_rules! scalar_lanes {
    ($float:ty) => {
        impl Lanes for $float {
            type Real = Self;
            type Mask = bool;
            type Ints = [i64; 1];
            const WIDTH: usize = 1;
            const LEVEL: Level = Level::Scalar;

            #[inline(always)]
            fn splat(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn from_fn(mut f: impl FnMut(usize) -> Self) -> Self {
                f(0)
            }

            #[inline(always)]
            fn lane(self, _: usize) -> Self {
                self
            }

            #[inline(always)]
            fn sum(self) -> Self {
                self
            }

            #[inline(always)]
            fn ints(mut f: impl FnMut(usize) -> i64) -> [i64; 1] {
                [f(0)]
            }

            #[inline(always)]
            fn mask(value: bool) -> bool {
                value
            }

            #[inline(always)]
            fn mask_from_fn(mut f: impl FnMut(usize) -> bool) -> bool {
                f(0)
            }

            #[inline(always)]
            fn mask_lane(mask: bool, _: usize) -> bool {
                mask
            }

            #[inline(always)]
            fn all(mask: bool) -> bool {
                mask
            }

            #[inline(always)]
            fn less(a: Self, b: Self) -> bool {
                a < b
            }

            #[inline(always)]
            fn less_equal(a: Self, b: Self) -> bool {
                a <= b
            }

            #[inline(always)]
            fn equal(a: Self, b: Self) -> bool {
                a == b
            }

            #[inline(always)]
            fn select(mask: bool, a: Self, b: Self) -> Self {
                if mask { a } else { b }
            }

            #[inline(always)]
            fn keep(mask: bool, a: Self) -> Self {
                if mask { a } else { 0.0 }
            }

            #[inline(always)]
            fn mul_strong_zero(a: Self, b: Self) -> Self {
                select_unpredictable(a == 0.0, 0.0, a * b)
            }

            #[inline(always)]
            fn fused(a: Self, b: Self, c: Self) -> Self {
                a * b + c
            }

            #[inline(always)]
            fn fused_scalar(a: Self, b: Self, c: Self) -> Self {
                a * b + c
            }

            float_functions!($float);

            #[inline(always)]
            fn in_each_lane(self, order: Self, function: fn(f64, i32) -> f64) -> Self {
                function(self.into(), order as i32) as Self
            }

            #[inline(always)]
            unsafe fn load(slice: &[Self], index: i64) -> Self {
                get(slice, index)
            }

            #[inline(always)]
            unsafe fn store(slice: &mut [Self], index: i64, value: Self) {
                set(slice, index, value);
            }

            #[inline(always)]
            unsafe fn add_to(slice: &mut [Self], index: i64, value: Self) {
                add(slice, index, value);
            }

            #[inline(always)]
            unsafe fn load_run<const N: usize>(
                slice: &[Self],
                [at]: [i64; 1],
                offset: i64,
            ) -> [Self; N] {
                let mut values = [0.0; N];
                for k in 0..N {
                    values[k] = get(slice, at.wrapping_add(offset).wrapping_add(k as i64));
                }
                values
            }

            #[inline(always)]
            unsafe fn store_run<const N: usize>(
                slice: &mut [Self],
                [at]: [i64; 1],
                offset: i64,
                values: [Self; N],
            ) {
                for k in 0..N {
                    set(slice, at.wrapping_add(offset).wrapping_add(k as i64), values[k]);
                }
            }

            #[inline(always)]
            unsafe fn add_run<const N: usize>(
                slice: &mut [Self],
                [at]: [i64; 1],
                offset: i64,
                values: [Self; N],
            ) {
                for k in 0..N {
                    add(slice, at.wrapping_add(offset).wrapping_add(k as i64), values[k]);
                }
            }
        }
    };
}

scalar_lanes!(f64);
scalar_lanes!(f32);
