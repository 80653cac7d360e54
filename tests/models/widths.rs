//! `usize` has the target's width. `.ci/narrow` runs these on 32 bits, with and without overflow
//! checks.

use crate::harness::catch_unwind;
use rolldiff::model;

/// Each body is an integer, and so the slope of a model. Where it panics, the model and its
/// gradient must too.
macro_rules! integers {
    (|$a:ident, $b:ident| $($name:ident: $body:expr;)*) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            #[model(wrt(x), gradient)]
            fn scaled(x: f64, $a: usize, $b: usize) -> f64 {
                x * ($body) as f64
            }
            let sizes = [0, 1, 3, 65_536, (1 << 31) - 1, 1 << 31, u32::MAX as usize, usize::MAX / 2 + 1, usize::MAX];
            for ($a, $b) in sizes.into_iter().flat_map(|a| sizes.map(|b| (a, b))) {
                let expected = catch_unwind(|| ($body) as f64).ok();
                assert_eq!(catch_unwind(|| scaled(1.0, $a, $b)).ok(), expected, "the value at {}, {}", $a, $b);
                assert_eq!(catch_unwind(|| scaled::gradient(1.0, $a, $b)).ok(), expected, "the slope at {}, {}", $a, $b);
            }
        }
    )*};
}

integers! { |a, b|
    a_sum_overflows: a + b;
    a_difference_overflows: a - b;
    a_product_overflows: a * b;
    a_wrapped_result_is_divided: (a - b) / 3 + (a * b) % 7;
    a_wrapped_result_is_compared: if a + b < a / 2 { 2 } else { 3 };
    the_greatest_is_equal_to_itself: if a == usize::MAX { 2 } else if a + 1 == usize::MAX - b { 3 } else { 4 };
    wrapping_methods: a.wrapping_sub(b).wrapping_mul(3) / 2;
    saturating_methods: a.saturating_add(b).saturating_sub(b / 2);
    checked_methods: a.checked_add(b).unwrap_or(5).checked_sub(b).unwrap_or(7);
    shifts_lose_high_bits: (a << 3) >> (b % 30);
    a_cast_to_a_signed_size: a as isize / 2 - b as isize / 4;
    a_signed_size_overflows: a as isize + b as isize;
    a_cast_from_a_negative_integer: (a as i32 as i64 - 5) as usize;
    a_cast_from_a_wider_integer: (a as u64 / 2 * 3 / 2 + b as u64 / 4 + 4_294_967_296) as usize;
    a_cast_to_a_wider_integer: a.wrapping_sub(b) as u64;
    a_cast_from_a_float_saturates: (a as f64 * 3.0 - b as f64) as usize;
    a_cast_from_a_float_to_a_signed_size: (a as f64 - 3.0 * b as f64) as isize;
    a_range_at_the_end_of_the_type: (a..=b).take(3).map(|i| i % 5 + 1).sum::<usize>();
}

#[test]
fn the_greatest_size_marks_a_root() {
    #[model(wrt(x), gradient)]
    fn total(x: &[f64], parent: &[usize]) -> f64 {
        let mut total = 0.0;
        for i in 0..x.len() {
            total += if parent[i] == usize::MAX { x[i] } else { 6.0 * x[i] };
        }
        total
    }
    assert_eq!(total(&[1.0, 1.0], &[usize::MAX, 0]), 7.0);
    assert_eq!(total::gradient(&[1.0, 1.0], &[usize::MAX, 0]), [1.0, 6.0]);
}

#[test]
fn the_greatest_size_counts_as_all() {
    #[model(wrt(x), gradient)]
    fn total(x: &[f64], all: usize) -> f64 {
        let batches: f64 = x.chunks(all).map(|batch| batch.iter().sum::<f64>().powi(2)).sum();
        batches
            + x.iter().step_by(all).sum::<f64>()
            + x.iter().skip(all).sum::<f64>()
            + x.iter().take(all).sum::<f64>()
    }
    assert_eq!(total::gradient(&[1.0, 2.0], usize::MAX), [8.0, 7.0]);
}

#[test]
fn an_index_from_an_input_saturates() {
    #[model(gradient)]
    fn picked(x: &[f64]) -> f64 {
        x.get(x[0] as usize).copied().unwrap_or(2.0 * x[1])
    }
    assert_eq!(picked::gradient(&[4_294_967_297.0, 1.0]), [0.0, 2.0]);
}
