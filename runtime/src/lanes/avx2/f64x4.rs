//! Four `f64`s, and their transposes to and from memory.

use super::lanes::{implement_lanes, own_kernels, std_in_each_lane};
use super::operations::{implement_operations, intrinsic_methods, operator};
use super::promised;
use crate::lanes::{Lanes, math};
use std::arch::x86_64::*;

const WIDTH: usize = 4;

/// Four `f64` lanes.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F64x4(__m256d);

/// All ones or all zeros in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask64x4(__m256d);

mod op {
    pub use std::arch::x86_64::{
        _mm256_add_pd as add, _mm256_sub_pd as sub, _mm256_mul_pd as mul, _mm256_div_pd as div, _mm256_fmadd_pd as mul_add,
        _mm256_and_pd as and, _mm256_andnot_pd as and_not, _mm256_or_pd as or, _mm256_xor_pd as xor,
        _mm256_set1_pd as splat, _mm256_cmp_pd as compare, _mm256_blendv_pd as blend, _mm256_movemask_pd as sign_bits,
        _mm256_min_pd as min, _mm256_max_pd as max, _mm256_sqrt_pd as sqrt, _mm256_round_pd as round,
        _mm256_loadu_pd as load, _mm256_storeu_pd as store, _mm256_castpd_si256 as to_bits, _mm256_castsi256_pd as from_bits,
        _mm256_add_epi64 as add_ints, _mm256_sub_epi64 as sub_ints, _mm256_sll_epi64 as shift_left, _mm256_srl_epi64 as shift_right,
    };
}

macro_rules! for_each_lane {
    ($f:ident) => {
        [$f(0), $f(1), $f(2), $f(3)]
    };
}

implement_operations!(F64x4, Mask64x4, f64);
implement_lanes!(F64x4, Mask64x4, f64);

#[cfg_attr(not(debug_assertions), inline(always))]
fn total(vector: F64x4) -> f64 {
    let [a, b, c, d] = vector.to_array();
    (a + c) + (b + d)
}

/// Reads two elements at a time: inserting the upper half from memory takes no shuffle unit.
///
/// # Safety
/// `N` elements must be readable at each start.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn read_runs<const N: usize>([a, b, c, d]: [*mut f64; WIDTH]) -> [F64x4; N] {
    let mut runs = [F64x4::splat(0.0); N];
    // SAFETY: every offset is below `N`.
    unsafe {
        for pair in 0..N / 2 {
            let k = 2 * pair;
            let (even, odd) = (_mm256_loadu2_m128d(c.add(k), a.add(k)), _mm256_loadu2_m128d(d.add(k), b.add(k)));
            runs[k] = F64x4(_mm256_unpacklo_pd(even, odd));
            runs[k + 1] = F64x4(_mm256_unpackhi_pd(even, odd));
        }
        if N % 2 == 1 {
            runs[N - 1] = F64x4(_mm256_setr_pd(*a.add(N - 1), *b.add(N - 1), *c.add(N - 1), *d.add(N - 1)));
        }
    }
    runs
}

/// Stores or adds one lane's run after another.
///
/// # Safety
/// `N` elements must be writable at each start.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn write_runs<const N: usize, const ADD: bool>(starts: [*mut f64; WIDTH], runs: [F64x4; N]) {
    // SAFETY: the caller promises the runs.
    unsafe {
        write_run::<N, ADD, 0>(starts[0], runs);
        write_run::<N, ADD, 1>(starts[1], runs);
        write_run::<N, ADD, 2>(starts[2], runs);
        write_run::<N, ADD, 3>(starts[3], runs);
    }
}

/// # Safety
/// `N` elements must be writable at `start`.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn write_run<const N: usize, const ADD: bool, const LANE: usize>(start: *mut f64, runs: [F64x4; N]) {
    // SAFETY: every offset is below `N`.
    unsafe {
        for pair in 0..N / 2 {
            let (place, a, b) = (start.add(2 * pair), runs[2 * pair].0, runs[2 * pair + 1].0);
            let both = if LANE & 1 == 0 { _mm256_unpacklo_pd(a, b) } else { _mm256_unpackhi_pd(a, b) };
            let own = if LANE < 2 { _mm256_castpd256_pd128(both) } else { _mm256_extractf128_pd::<1>(both) };
            _mm_storeu_pd(place, if ADD { _mm_add_pd(_mm_loadu_pd(place), own) } else { own });
        }
        if N % 2 == 1 {
            let (place, own) = (start.add(N - 1), runs[N - 1].lane(LANE));
            *place = if ADD { *place + own } else { own };
        }
    }
}
