//! Growable working buffers that cost no allocation once they have been used.

use crate::float::Float;
use crate::heap::{Box, Vec, vec};
use crate::pool::Pooled;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

/// A buffer borrowed from this thread's pool, used either as a slice or as a stack.
///
/// The slice may be longer than asked for, and holds whatever its last user left in it.
pub struct Scratch<T: Pooled> {
    buffer: Box<[T]>,
    top: usize,
    slot: usize,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl<T: Pooled> Scratch<T> {
    /// Borrows a buffer until it is dropped. As a stack it is empty.
    #[inline]
    pub fn take() -> Self {
        let (slot, buffer) = T::lend();
        Self { buffer, top: 0, slot, stays_on_its_thread: PhantomData }
    }

    /// Makes the slice at least `len` long and keeps its contents. A negative length asks for
    /// nothing.
    #[inline(always)]
    pub fn reserve(&mut self, len: i64) {
        if len > self.buffer.len() as i64 {
            self.grow(usize::try_from(len).unwrap_or(usize::MAX));
        }
    }

    /// Puts a value on the stack.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if self.top >= self.buffer.len() {
            self.grow(self.top + 1);
        }
        self.buffer[self.top] = value;
        self.top += 1;
    }

    /// Takes the latest value off the stack. Panics if there is none.
    #[inline(always)]
    pub fn pop(&mut self) -> T {
        let value = self.buffer[self.top.wrapping_sub(1)];
        self.top -= 1;
        value
    }

    /// What is on the stack, oldest first.
    pub(crate) fn pushed(&self) -> &[T] {
        &self.buffer[..self.top]
    }

    /// The cold call takes the buffer by value: given `&mut self`, it would force the fields out of
    /// registers.
    #[inline(always)]
    fn grow(&mut self, len: usize) {
        self.buffer = grown(core::mem::take(&mut self.buffer), len);
    }
}

#[cold]
#[inline(never)]
fn grown<T: Pooled>(buffer: Box<[T]>, len: usize) -> Box<[T]> {
    // Zeroed pages come untouched from the system, so the spare half costs nothing until it is
    // used.
    let mut larger = vec![T::default(); len.max(2 * buffer.len()).max(64)].into_boxed_slice();
    larger[..buffer.len()].copy_from_slice(&buffer);
    larger
}

impl<T: Pooled> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.buffer
    }
}

impl<T: Pooled> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer
    }
}

impl<T: Pooled> Drop for Scratch<T> {
    #[inline]
    fn drop(&mut self) {
        T::restore(self.slot, core::mem::take(&mut self.buffer));
    }
}

/// A long array of fixed length, which would not be safe on the stack.
pub struct Room<T: Pooled, const N: usize>(Scratch<T>);

impl<T: Pooled, const N: usize> Room<T, N> {
    /// Its content is unspecified.
    #[inline]
    pub fn take() -> Self {
        let mut scratch = Scratch::take();
        scratch.reserve(N as i64);
        Self(scratch)
    }

    /// The elements.
    #[inline]
    pub fn array(&mut self) -> &mut [T; N] {
        self.0.first_chunk_mut().expect("the elements have been reserved")
    }
}

/// A `Vec` for a helper to change, in memory from the pool.
pub struct LentVec<T: Float> {
    /// What is lent.
    pub floats: Vec<T>,
    loan: Scratch<T::Native>,
}

impl<T: Float> LentVec<T> {
    /// A copy of `floats`.
    pub fn of(floats: &[T]) -> Self {
        let mut loan = Scratch::take();
        let mut copy = T::__own_vec(core::mem::take(&mut loan.buffer).into_vec());
        copy.clear();
        copy.extend_from_slice(floats);
        Self { floats: copy, loan }
    }
}

impl<T: Float> Drop for LentVec<T> {
    fn drop(&mut self) {
        let mut floats = T::__native_vec(core::mem::take(&mut self.floats));
        // A full `Vec` becomes a box in place.
        floats.resize(floats.capacity(), Default::default());
        self.loan.buffer = floats.into_boxed_slice();
    }
}
