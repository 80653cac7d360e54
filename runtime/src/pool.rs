//! The buffers that outlive the calls that borrow them. Without `std` there are no threads to keep
//! them for.

#[cfg(feature = "alloc")]
use crate::heap::Box;
#[cfg(feature = "std")]
use {crate::heap::Vec, core::cell::RefCell, std::thread::LocalKey};

/// An element type of working memory.
pub trait Pooled: Copy + Default + 'static {
    /// A slot's number, and its buffer.
    #[cfg(feature = "alloc")]
    #[doc(hidden)]
    fn lend() -> (usize, Box<[Self]>) {
        Default::default()
    }

    /// Ends a loan.
    #[cfg(feature = "alloc")]
    #[doc(hidden)]
    fn restore(_slot: usize, buffer: Box<[Self]>) {
        drop(buffer);
    }
}

macro_rules! pooled {
    ($($element:ty),*) => {$(
        #[cfg(not(feature = "std"))]
        impl Pooled for $element {}

        #[cfg(feature = "std")]
        const _: () = {
            std::thread_local!(static POOL: Pool<Box<[$element]>> = const {
                Pool(RefCell::new(Vec::new())) });

            impl Pooled for $element {
                #[inline]
                fn lend() -> (usize, Box<[Self]>) {
                    Pool::lend(&POOL)
                }

                #[inline]
                fn restore(slot: usize, buffer: Box<[Self]>) {
                    Pool::restore(&POOL, slot, buffer);
                }
            }
        };
    )*};
}

pooled!(f64, f32, i64, u32, [u32; 2]);

/// Values in numbered slots. A loan takes the lowest free slot and goes back to the same one, so a
/// repeated sequence of loans meets the same values again, whatever order it returns them in.
#[cfg(feature = "std")]
struct Pool<T>(RefCell<Vec<Option<T>>>);

#[cfg(feature = "std")]
impl<T: Default> Pool<T> {
    /// Lends a slot's number and its value. During thread teardown the value is a fresh one.
    #[inline]
    fn lend(key: &'static LocalKey<Self>) -> (usize, T) {
        let lent = key.try_with(|pool| {
            let mut slots = pool.0.borrow_mut();
            let free =
                slots.iter_mut().enumerate().find_map(|(slot, value)| Some((slot, value.take()?)));
            free.unwrap_or_else(|| Self::lend_new_slot(&mut slots))
        });
        lent.unwrap_or_default()
    }

    #[cold]
    fn lend_new_slot(slots: &mut Vec<Option<T>>) -> (usize, T) {
        slots.push(None);
        (slots.len() - 1, T::default())
    }

    /// Ends a loan. During thread teardown the value is dropped instead.
    #[inline]
    fn restore(key: &'static LocalKey<Self>, slot: usize, value: T) {
        let _ = key.try_with(|pool| {
            if let Some(place) = pool.0.borrow_mut().get_mut(slot) {
                *place = Some(value);
            }
        });
    }
}
