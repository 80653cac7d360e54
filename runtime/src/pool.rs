//! A per-thread store of working memory that outlives the calls that borrow it.

use std::cell::RefCell;
use std::thread::LocalKey;

/// Values in numbered slots. A loan takes the lowest free slot and goes back to the same one, so a repeated
/// sequence of loans meets the same values again, whatever order it returns them in.
pub struct Pool<T>(RefCell<Vec<Option<T>>>);

impl<T: Default> Pool<T> {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// Lends a slot's number and its value. During thread teardown the value is a fresh one.
    #[inline]
    pub(crate) fn lend(key: &'static LocalKey<Self>) -> (usize, T) {
        let lent = key.try_with(|pool| {
            let mut slots = pool.0.borrow_mut();
            let free = slots.iter_mut().enumerate().find_map(|(slot, value)| Some((slot, value.take()?)));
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
    pub(crate) fn restore(key: &'static LocalKey<Self>, slot: usize, value: T) {
        let _ = key.try_with(|pool| {
            if let Some(place) = pool.0.borrow_mut().get_mut(slot) {
                *place = Some(value);
            }
        });
    }
}
