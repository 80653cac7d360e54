//! The lanes of a batch: the iterations of an outer loop that run side by side.
//!
//! Each iteration has a copy of the loop's private arrays. The copies are interleaved, so that an
//! element of all of them is one *row* of adjacent floats.

mod twice;

use crate::access::get;
use crate::lanes::Lanes;
use crate::real::Real;
use crate::scratch::Scratch;
pub use twice::Twice;

/// What a batch needs beside [`Lanes`].
pub trait Batch: Lanes<Real: Real> {
    /// The length of a row of partial sums.
    const PARTS: usize;

    /// Adds the lanes to row `index` of partial sums.
    ///
    /// # Safety
    /// That row must exist.
    unsafe fn accumulate(sums: &mut [Self::Real], index: i64, value: Self);

    /// The total of a row of partial sums.
    #[inline(always)]
    fn total(sums: &[Self::Real], index: i64) -> Self::Real {
        let mut total = Self::Real::default();
        for &part in &sums[index as usize * Self::PARTS..][..Self::PARTS] {
            total = total + part;
        }
        total
    }

    /// The first lane in which `mask` is false.
    #[inline(always)]
    fn first_false(mask: Self::Mask) -> usize {
        let mut lane = 0;
        while lane + 1 < Self::WIDTH && Self::mask_lane(mask, lane) {
            lane += 1;
        }
        lane
    }

    /// The index of a lane's element in the row `index`.
    #[inline(always)]
    fn in_row(index: i64, lane: usize) -> i64 {
        index.clamp(-1, i32::MAX.into()) * Self::WIDTH as i64 + lane as i64
    }

    /// The row `index`, or zeros if there is none.
    #[inline(always)]
    fn row(rows: &[Self::Real], index: i64) -> Self {
        if (index as u64) < (rows.len() / Self::WIDTH) as u64 {
            // SAFETY: just tested.
            unsafe { Self::load(rows, index * Self::WIDTH as i64) }
        } else {
            Self::splat(Default::default())
        }
    }

    /// Overwrites the row `index`, if there is one.
    #[inline(always)]
    fn set_row(rows: &mut [Self::Real], index: i64, value: Self) {
        if (index as u64) < (rows.len() / Self::WIDTH) as u64 {
            // SAFETY: just tested.
            unsafe { Self::store(rows, index * Self::WIDTH as i64, value) }
        }
    }

    /// The elements from `first` on, with zero for those that do not exist.
    #[inline(always)]
    fn adjacent(slice: &[Self::Real], first: i64) -> Self {
        if fits::<Self>(first, slice.len()) {
            // SAFETY: just tested.
            return unsafe { Self::load(slice, first) };
        }
        let elements = near_an_end(slice, first);
        // SAFETY: no batch is wider than these elements are many.
        unsafe { Self::load(&elements, 0) }
    }

    /// Overwrites, or adds to, those elements from `first` on that exist and are in `mask`.
    #[inline(always)]
    fn set_adjacent<const ADD: bool>(
        slice: &mut [Self::Real],
        first: i64,
        mask: Self::Mask,
        value: Self,
    ) {
        if fits::<Self>(first, slice.len()) {
            // SAFETY: just tested.
            unsafe {
                let old = Self::load(slice, first);
                let new = if ADD { old + value } else { value };
                Self::store(slice, first, Self::select(mask, new, old));
            }
        } else {
            let at = Self::ints(
                #[inline(always)]
                |lane| first.wrapping_add(lane as i64),
            );
            Self::set_each::<ADD>(slice, at, mask, value);
        }
    }

    /// The same for an element of each lane, in turn.
    #[inline(always)]
    fn set_each<const ADD: bool>(
        slice: &mut [Self::Real],
        at: Self::Ints,
        mask: Self::Mask,
        value: Self,
    ) {
        let mut values = [Self::Real::default(); MOST_LANES];
        // SAFETY: no batch is wider than these elements are many.
        unsafe { Self::store(&mut values, 0, value) };
        for (lane, &value) in values[..Self::WIDTH].iter().enumerate() {
            let element = usize::try_from(at[lane]).ok().and_then(|index| slice.get_mut(index));
            if let (Some(element), true) = (element, Self::mask_lane(mask, lane)) {
                *element = if ADD { *element + value } else { value };
            }
        }
    }

    /// Puts a row on a stack.
    #[inline(always)]
    fn push(stack: &mut Scratch<Self::Real>, value: Self) {
        Self::set_row(stack.push_many(Self::WIDTH), 0, value);
    }

    /// Takes the latest row off a stack.
    #[inline(always)]
    fn pop(stack: &mut Scratch<Self::Real>) -> Self {
        Self::row(stack.pop_many(Self::WIDTH), 0)
    }
}

/// Two of the widest vectors of `f32`.
const MOST_LANES: usize = 32;

impl<V: Lanes<Real: Real>> Batch for Twice<V> {
    const PARTS: usize = {
        assert!(Self::WIDTH <= MOST_LANES);
        V::WIDTH
    };

    #[inline(always)]
    unsafe fn accumulate(sums: &mut [V::Real], index: i64, value: Self) {
        // SAFETY: the caller promises the row.
        unsafe { V::add_to(sums, index * Self::PARTS as i64, value.0 + value.1) }
    }
}

#[inline(always)]
fn fits<V: Lanes>(first: i64, len: usize) -> bool {
    (first as u64) < (len + 1).saturating_sub(V::WIDTH) as u64
}

#[cold]
#[inline(never)]
fn near_an_end<T: Real>(slice: &[T], first: i64) -> [T; MOST_LANES] {
    core::array::from_fn(|lane| get(slice, first.wrapping_add(lane as i64)))
}
