//! Growable working buffers that cost no allocation once they have been used.

use crate::float::Float;
use crate::heap::{Vec, vec};
use crate::pool::Pooled;
use core::ops::{Deref, DerefMut};

/// In bytes. A vector that straddles two cache lines takes twice as long to load or store.
const LINE: usize = 64;

/// A buffer borrowed from this thread's pool, used either as a slice or as a stack.
///
/// The slice starts a cache line. It may be longer than asked for, and holds whatever its last user
/// left in it.
pub struct Scratch<T: Pooled> {
    /// The slice, which lies in `buffer`.
    start: *mut T,
    len: usize,
    /// How many elements have been reserved or pushed.
    top: usize,
    buffer: Vec<T>,
    slot: usize,
}

// SAFETY: it owns what `start` points to, as a `Vec` does. Dropped on another thread, it only gives
// its buffer to that thread's pool.
unsafe impl<T: Pooled + Send> Send for Scratch<T> {}
// SAFETY: a shared reference gives only shared access to the elements.
unsafe impl<T: Pooled + Sync> Sync for Scratch<T> {}

/// An empty buffer that belongs to no pool.
impl<T: Pooled> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            start: core::ptr::dangling_mut(),
            len: 0,
            top: 0,
            buffer: Vec::new(),
            slot: usize::MAX,
        }
    }
}

impl<T: Pooled> Scratch<T> {
    /// Borrows a buffer until it is dropped. As a stack it is empty.
    #[inline]
    pub fn take() -> Self {
        let (slot, mut buffer) = T::lend();
        let (start, len) = aligned(&mut buffer);
        Self { start, len, top: 0, buffer, slot }
    }

    /// Makes the slice at least `len` long and keeps its contents. A negative length asks for
    /// nothing.
    #[inline(always)]
    pub fn reserve(&mut self, len: i64) {
        if len > self.len as i64 {
            self.grow(usize::try_from(len).unwrap_or(usize::MAX));
        }
        self.top = self.top.max(len.max(0) as usize);
    }

    /// The same, with zeros in the elements that have not been reserved before.
    #[inline(always)]
    pub fn reserve_zeroed(&mut self, len: i64) {
        let old = self.top;
        if len > old as i64 {
            self.reserve(len);
            self[old..len as usize].fill(T::default());
        }
    }

    /// How many elements have been reserved.
    #[inline(always)]
    pub fn reserved(&self) -> i64 {
        self.top as i64
    }

    /// Swaps the contents of two slices, each of which is then as long as either was.
    #[inline(always)]
    pub fn exchange<const ZEROED: bool>(&mut self, other: &mut Self) {
        if self.top != other.top {
            let len = self.top.max(other.top) as i64;
            for side in [&mut *self, &mut *other] {
                if ZEROED { side.reserve_zeroed(len) } else { side.reserve(len) }
            }
        }
        core::mem::swap(self, other);
    }

    /// Puts a value on the stack.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        let top = self.top;
        if top >= self.len {
            self.grow(top + 1);
        }
        self[top] = value;
        self.top = top + 1;
    }

    /// Takes the latest value off the stack. Panics if there is none.
    #[inline(always)]
    pub fn pop(&mut self) -> T {
        let value = self[self.top.wrapping_sub(1)];
        self.top -= 1;
        value
    }

    /// Empties the stack.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.top = 0;
    }

    /// Puts `count` elements of unspecified content on the stack, and gives them.
    #[inline(always)]
    pub(crate) fn push_many(&mut self, count: usize) -> &mut [T] {
        let top = self.top;
        self.reserve((top + count) as i64);
        &mut self[top..][..count]
    }

    /// Takes the latest `count` elements off the stack. Panics if there are fewer.
    #[inline(always)]
    pub(crate) fn pop_many(&mut self, count: usize) -> &[T] {
        self.top = self.top.wrapping_sub(count);
        &self[self.top..][..count]
    }

    /// What is on the stack, oldest first.
    pub(crate) fn pushed(&self) -> &[T] {
        &self[..self.top]
    }

    /// The cold call takes the buffer by value: given `&mut self`, it would force the fields out of
    /// registers.
    #[inline(always)]
    fn grow(&mut self, len: usize) {
        self.buffer = grown(self.take_buffer(), len);
        (self.start, self.len) = aligned(&mut self.buffer);
    }

    #[inline(always)]
    fn take_buffer(&mut self) -> Vec<T> {
        (self.start, self.len) = (core::ptr::dangling_mut(), 0);
        core::mem::take(&mut self.buffer)
    }
}

/// The start and the length of `buffer` from its first cache line on.
#[inline(always)]
fn aligned<T>(buffer: &mut Vec<T>) -> (*mut T, usize) {
    let skipped = skipped(buffer);
    (buffer.as_mut_ptr().wrapping_add(skipped), buffer.len() - skipped)
}

#[inline(always)]
fn skipped<T>(buffer: &[T]) -> usize {
    (buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>()).min(buffer.len())
}

#[cold]
#[inline(never)]
fn grown<T: Pooled>(buffer: Vec<T>, len: usize) -> Vec<T> {
    // Zeroed pages come untouched from the system, so the spare half costs nothing until it is
    // used.
    let len = len.max(2 * buffer.len()).max(64).saturating_add(LINE / size_of::<T>());
    let mut larger = vec![T::default(); len];
    let old = &buffer[skipped(&buffer)..];
    let start = skipped(&larger);
    larger[start..][..old.len()].copy_from_slice(old);
    larger
}

impl<T: Pooled> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: these are elements of `buffer`, or none, and nothing else touches that.
        unsafe { core::slice::from_raw_parts(self.start, self.len) }
    }
}

impl<T: Pooled> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { core::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl<T: Pooled> Drop for Scratch<T> {
    #[inline]
    fn drop(&mut self) {
        T::restore(self.slot, self.take_buffer());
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
        let mut copy = T::__own_vec(loan.take_buffer());
        copy.clear();
        copy.extend_from_slice(floats);
        Self { floats: copy, loan }
    }
}

impl<T: Float> Drop for LentVec<T> {
    fn drop(&mut self) {
        let mut floats = T::__native_vec(core::mem::take(&mut self.floats));
        floats.resize(floats.capacity(), Default::default());
        self.loan.buffer = floats;
    }
}
