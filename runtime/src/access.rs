//! Slice access that cannot panic, and the length checks that can.
//!
//! Generated code also evaluates the side of a branch that is not taken, where an index may be
//! anything.

use core::ops::Add;

/// `slice[index]`, or the default value when the index is out of range.
#[inline(always)]
pub fn get<T: Copy + Default>(slice: &[T], index: i64) -> T {
    if in_range(index, slice.len()) { slice[index as usize] } else { T::default() }
}

/// `slice[index] = value`, or nothing when the index is out of range.
#[inline(always)]
pub fn set<T: Copy + Default>(slice: &mut [T], index: i64, value: T) {
    if in_range(index, slice.len()) {
        slice[index as usize] = value;
    }
}

/// `slice[index] += value`, or nothing when the index is out of range.
#[inline(always)]
pub fn add<T: Copy + Default + Add<Output = T>>(slice: &mut [T], index: i64, value: T) {
    if in_range(index, slice.len()) {
        slice[index as usize] = slice[index as usize] + value;
    }
}

/// `slice[index]`
///
/// # Safety
/// The element must exist.
#[inline(always)]
pub unsafe fn get_proven<T: Copy>(slice: &[T], index: i64) -> T {
    debug_assert!(in_range(index, slice.len()), "{index} exceeds length {}", slice.len());
    // SAFETY: the caller promises the element.
    unsafe { *slice.get_unchecked(index as usize) }
}

/// `slice[index] = value`
///
/// # Safety
/// The element must exist.
#[inline(always)]
pub unsafe fn set_proven<T: Copy>(slice: &mut [T], index: i64, value: T) {
    debug_assert!(in_range(index, slice.len()), "{index} exceeds length {}", slice.len());
    // SAFETY: the caller promises the element.
    unsafe { *slice.get_unchecked_mut(index as usize) = value }
}

/// Compares in 64 bits, so that a negative or huge index cannot wrap into range on a 32-bit target.
#[inline(always)]
fn in_range(index: i64, len: usize) -> bool {
    (index as u64) < len as u64
}

/// Panics unless the buffer called `name` has exactly the length needed.
#[inline(always)]
#[track_caller]
pub fn check_len(name: &str, len: usize, needed: usize) {
    if len != needed {
        wrong_len(name, len, needed);
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn wrong_len(name: &str, len: usize, needed: usize) -> ! {
    panic!("buffer `{name}` has length {len}, but length {needed} is needed")
}

/// The number of entries of a dense matrix. Panics if so many `f64`s could not be addressed.
#[inline]
#[track_caller]
pub fn dense_len(rows: usize, cols: usize) -> usize {
    match rows.checked_mul(cols) {
        Some(len) if len <= isize::MAX as usize / size_of::<f64>() => len,
        _ => too_large(rows, cols),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn too_large(rows: usize, cols: usize) -> ! {
    panic!(
        "a dense {rows} x {cols} matrix is too large: use the sparse form (`sparse_jacobian`, \
         `sparse_hessian`)"
    )
}
