//! A buffer to which all parts store, each at indices of its own.

use crate::real::Real;
use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

/// An access is an ordinary instruction. It counts as atomic only so that safety does not rest on
/// the indices being distinct.
pub struct Cells<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: through a shared reference, the elements are only accessed atomically.
unsafe impl<T: Send> Sync for Cells<'_, T> {}

impl<'a, T> Cells<'a, T> {
    /// Shares the elements.
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { start: buffer.as_mut_ptr(), len: buffer.len(), borrow: PhantomData }
    }

    /// The same elements, for one part.
    #[cfg(feature = "std")]
    pub fn share(&self) -> Cells<'_, T> {
        Cells { start: self.start, len: self.len, borrow: PhantomData }
    }
}

impl<T: Real> Cells<'_, T> {
    /// Panics if `index` is out of range.
    #[inline(always)]
    pub(crate) fn set(&self, index: usize, value: T) {
        assert!(index < self.len);
        let place = self.start.wrapping_add(index);
        let words = &raw const value;
        // SAFETY: the element exists, and while any `Cells` borrows it, all accesses are atomic and
        // of this size. `T` is `f32` or `f64`, so it has no padding, and the size and alignment of
        // the words.
        unsafe {
            if size_of::<T>() == size_of::<usize>() {
                AtomicUsize::from_ptr(place.cast()).store(*words.cast(), Relaxed);
            } else {
                for at in 0..size_of::<T>() / 4 {
                    let word = *words.cast::<u32>().add(at);
                    AtomicU32::from_ptr(place.cast::<u32>().add(at)).store(word, Relaxed);
                }
            }
        }
    }

    /// Panics if `index` is out of range.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> T {
        assert!(index < self.len);
        let place = self.start.wrapping_add(index);
        let mut value = T::default();
        let words = &raw mut value;
        // SAFETY: as in `set`, and any bits are a float.
        unsafe {
            if size_of::<T>() == size_of::<usize>() {
                *words.cast() = AtomicUsize::from_ptr(place.cast()).load(Relaxed);
            } else {
                for at in 0..size_of::<T>() / 4 {
                    *words.cast::<u32>().add(at) =
                        AtomicU32::from_ptr(place.cast::<u32>().add(at)).load(Relaxed);
                }
            }
        }
        value
    }
}

#[cfg(feature = "std")]
impl<T: Real> super::Sink<T> for Cells<'_, T> {
    #[inline(always)]
    fn put(&mut self, index: i64, value: T) {
        if (index as u64) < self.len as u64 {
            self.set(index as usize, value);
        }
    }
}
