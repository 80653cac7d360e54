//! Small operations that generated code needs beside [`Lanes`].

use crate::lanes::Lanes;
use crate::real::Real;

/// The iterations `from..to` of a loop, narrowed to those that may run on lanes. It only ever
/// shrinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first iteration.
    pub from: i64,
    /// One past the last iteration.
    pub to: i64,
}

impl Span {
    const EMPTY: Self = Self { from: 0, to: 0 };

    /// All of a loop's iterations.
    #[inline(always)]
    pub fn new(trips: i64) -> Self {
        Self { from: 0, to: trips.max(0) }
    }

    /// The iterations `i` with `low <= start + step * i` and `start + step * i + reach < high`, in
    /// exact arithmetic.
    #[inline(always)]
    pub fn within(self, start: i64, step: i64, reach: i64, low: i64, high: i64) -> Self {
        let start = i128::from(start);
        let step = i128::from(step);
        let least = i128::from(low) - start;
        let most = i128::from(high) - 1 - i128::from(reach) - start;
        let holds = |i: i64| (least..=most).contains(&(step * i128::from(i)));
        match step {
            1 => self.between(least, most),
            _ if holds(self.from) && holds(self.to - 1) => self,
            _ => self.divided(step, least, most),
        }
    }

    /// Whether every iteration has `0 <= start + step * i` and `start + step * i + reach < high`,
    /// where the index itself may wrap. It takes a few instructions, and most of them are the same
    /// for all indices into one slice. `reach` must not be negative. With a negative step, only a
    /// single iteration can fit.
    #[inline(always)]
    pub fn fits(self, start: i64, step: i64, reach: i64, high: i64) -> bool {
        let steps = (self.to - self.from - 1).max(0) as u64;
        let extent = (step as u64).saturating_mul(steps).saturating_add(reach as u64);
        (start.wrapping_add(step.wrapping_mul(self.from)) as u64)
            < (high.max(0) as u64).saturating_sub(extent)
    }

    /// [`within`](Self::within) from 0, for where [`fits`](Self::fits) has failed.
    #[cold]
    #[inline(never)]
    pub fn fitted(self, start: i64, step: i64, reach: i64, high: i64) -> Self {
        self.within(start, step, reach, 0, high)
    }

    /// The iterations `i` with `least <= step * i <= most`.
    #[cold]
    fn divided(self, step: i128, least: i128, most: i128) -> Self {
        match step {
            0 => self.only_if(least <= 0 && 0 <= most),
            ..0 => self.divided(-step, -most, -least),
            _ => self.between((least + step - 1).div_euclid(step), most.div_euclid(step)),
        }
    }

    #[inline(always)]
    fn between(self, first: i128, last: i128) -> Self {
        let from = first.max(self.from.into());
        let to = (last + 1).min(self.to.into());
        if from < to { Self { from: from as i64, to: to as i64 } } else { Self::EMPTY }
    }

    /// Empty if two ranges of `reach + 1` elements, which start `distance` apart and move by
    /// `step`, might meet in different iterations that are fewer than `width` apart.
    #[inline(always)]
    pub fn apart(self, distance: i64, step: i64, reach: i64, width: i64) -> Self {
        let distance = i128::from(distance).abs();
        let step = i128::from(step).abs();
        let reach = i128::from(reach);
        self.only_if(if distance == 0 {
            step > reach
        } else {
            distance > step * i128::from(width - 1) + reach
        })
    }

    /// Empty unless `condition` holds.
    #[inline(always)]
    pub fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::EMPTY }
    }
}

/// Starts to bring the element `distance` from `index` into the second cache. It need not exist.
#[inline(always)]
pub fn prefetch<T>(slice: &[T], index: i64, distance: i64) {
    let address = slice.as_ptr().wrapping_offset(index.wrapping_add(distance) as isize);
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: the target has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
    let _ = address;
}

/// Marks the branch that calls it as rare. `core::hint::cold_path` needs Rust 1.95.
#[cold]
#[inline]
pub fn cold_path() {}

/// The lanes in the opposite order.
#[inline(always)]
pub fn reversed<V: Lanes>(value: V) -> V {
    V::from_fn(
        #[inline(always)]
        |lane| value.lane(V::WIDTH - 1 - lane),
    )
}

/// `value` moved up by one lane, with the last lane of `before` in its first. Leaves `value` in
/// `before`.
#[inline(always)]
pub fn delay<V: Lanes>(before: &mut V, value: V) -> V {
    let before = core::mem::replace(before, value);
    V::from_fn(
        #[inline(always)]
        |lane| if lane == 0 { before.lane(V::WIDTH - 1) } else { value.lane(lane - 1) },
    )
}

/// The lanes combined by `combine`, in order.
#[inline(always)]
pub fn reduced<V: Lanes>(value: V, combine: fn(V::Real, V::Real) -> V::Real) -> V::Real {
    let mut all = value.lane(0);
    for lane in 1..V::WIDTH {
        all = combine(all, value.lane(lane));
    }
    all
}

/// [`f64::powi`] in each lane, by repeated squaring.
#[inline(always)]
pub fn powi<V: Lanes<Real: Real>>(mut base: V, exponent: i32) -> V {
    let one = V::splat(Real::from_f64(1.0));
    let mut power = one;
    let mut bits = exponent.unsigned_abs();
    while bits != 0 {
        if bits & 1 == 1 {
            power = power * base;
        }
        base = base * base;
        bits >>= 1;
    }
    if exponent < 0 { one / power } else { power }
}

macro_rules! in_own_precision {
    ($($name:ident($($argument:ident),+))*) => {$(
        #[doc = concat!("[`f64::", stringify!($name), "`] for either float type.")]
        #[inline]
        pub fn $name<R: Real>($($argument: R),+) -> R {
            R::from_f64(match size_of::<R>() {
                4 => f32::$name($($argument.to_f64() as f32),+).into(),
                _ => f64::$name($($argument.to_f64()),+),
            })
        }
    )*};
}

in_own_precision! { midpoint(a, b) next_up(a) next_down(a) }

macro_rules! total_division {
    ($($name:ident: $integer:ident::$checked:ident;)*) => {$(
        #[doc = concat!("[`", stringify!($integer), "::", stringify!($checked),
            "`], with 0 in place of `None`.")]
        #[inline(always)]
        pub fn $name(a: i64, b: i64) -> i64 {
            $integer::$checked(a as $integer, b as $integer).unwrap_or(0) as i64
        }
    )*};
}

total_division! {
    quotient: i64::checked_div;
    remainder: i64::checked_rem;
    unsigned_quotient: u64::checked_div;
    unsigned_remainder: u64::checked_rem;
}

/// Whether `exact(a, b)` lies within the integer type of the given width, which is negated if the
/// type is signed.
#[inline]
pub fn fits(exact: impl Fn(i128, i128) -> Option<i128>, a: i64, b: i64, width: i64) -> bool {
    let widened = |bits: i64| if width < 0 { i128::from(bits) } else { i128::from(bits as u64) };
    let range = if width < 0 { -(1 << (-width - 1))..1 << (-width - 1) } else { 0..1 << width };
    exact(widened(a), widened(b)).is_some_and(|result| range.contains(&result))
}

/// [`unsigned_remainder`], without dividing where `a` is an index next to a period `b`.
#[inline(always)]
pub fn periodic_remainder(a: i64, b: i64) -> i64 {
    let near = (a as u64).min((a as u64).wrapping_sub(b as u64));
    if near < b as u64 { near as i64 } else { unsigned_remainder(a, b) }
}

/// Panics as indexing a slice does.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: i64, len: i64) -> ! {
    panic!("index out of bounds: the len is {} but the index is {}", len as usize, index as usize)
}

/// Whether an assertion would pass.
#[doc(hidden)]
#[macro_export]
macro_rules! __passes {
    (assert, $test:expr $(, $($message:tt)*)?) => { $test };
    (assert_eq, $left:expr, $right:expr $(, $($message:tt)*)?) => { $left == $right };
    (assert_ne, $left:expr, $right:expr $(, $($message:tt)*)?) => { $left != $right };
    (debug_assert, $($rest:tt)*) => { !::core::cfg!(debug_assertions) || $crate::__passes!(assert,
        $($rest)*) };
    (debug_assert_eq, $($rest:tt)*) => { !::core::cfg!(debug_assertions)
        || $crate::__passes!(assert_eq, $($rest)*) };
    (debug_assert_ne, $($rest:tt)*) => { !::core::cfg!(debug_assertions)
        || $crate::__passes!(assert_ne, $($rest)*) };
}

#[cfg(test)]
mod tests {
    use super::{Span, periodic_remainder, unsigned_remainder};

    const NUMBERS: [i64; 10] = [i64::MIN, -7, -3, -1, 0, 1, 2, 5, 11, i64::MAX];

    fn pairs() -> impl Iterator<Item = (i64, i64)> {
        NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| (a, b)))
    }

    #[test]
    fn a_span_fits_only_if_all_its_indices_are_in_range() {
        for ((start, step), high) in pairs().flat_map(|line| NUMBERS.map(|high| (line, high))) {
            let in_range = |i: i64| {
                (0..high.saturating_sub(2)).contains(&start.wrapping_add(step.wrapping_mul(i)))
            };
            let fits = Span { from: 1, to: 4 }.fits(start, step, 2, high);
            assert!(if fits {
                (1..4).all(in_range)
            } else {
                !(0..=11).contains(&step) || !(1..4).all(in_range)
            });
        }
    }

    #[test]
    fn the_periodic_remainder_is_the_remainder() {
        pairs().for_each(|(a, b)| {
            assert_eq!(periodic_remainder(a, b), unsigned_remainder(a, b), "{a} % {b}")
        });
    }

    #[test]
    fn a_span_keeps_exactly_the_iterations_within_bounds() {
        for ((start, step), (low, high)) in
            pairs().flat_map(|line| pairs().map(move |bounds| (line, bounds)))
        {
            let value = |i: i64| i128::from(start) + i128::from(step) * i128::from(i);
            let expected = (0..9).filter(|&i| value(i) >= low.into() && value(i) + 2 < high.into());
            let span = Span::new(9).within(start, step, 2, low, high);
            assert!(expected.eq(span.from..span.to), "{low} <= {start} + {step} * i < {high} - 2");
        }
    }
}
