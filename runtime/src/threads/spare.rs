//! The working memory of loops on threads. The calling thread keeps it, so that later loops
//! allocate nothing, and so that it does not grow with the number of workers.

use super::team::MAX_PARTS;
use core::any::Any;
use core::cell::RefCell;
use core::ops::{Deref, DerefMut};
use std::boxed::Box;
use std::sync::{Mutex, MutexGuard};
use std::vec::Vec;

std::thread_local! {
    /// A loan goes back to its place, so a repeated sequence of loans meets the same values again.
    static KEPT: RefCell<Vec<Option<Box<dyn Any>>>> = const { RefCell::new(Vec::new()) };
}

/// Frees what this thread keeps.
pub fn release() {
    let _ = KEPT.try_with(RefCell::take);
}

/// A value as its last user has left it.
pub struct Spare<S: Any>(Option<Box<S>>, usize);

impl<S: Any + Default> Spare<S> {
    pub fn take() -> Self {
        let lent = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            let fits = |own: &Option<Box<dyn Any>>| own.as_ref().is_some_and(|own| own.is::<S>());
            let place = kept.iter().position(fits).unwrap_or_else(|| {
                kept.push(None);
                kept.len() - 1
            });
            (kept[place].take().and_then(|own| own.downcast().ok()), place)
        });
        let (value, place) = lent.unwrap_or_default();
        Self(Some(value.unwrap_or_default()), place)
    }
}

impl<S: Any> Deref for Spare<S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl<S: Any> DerefMut for Spare<S> {
    fn deref_mut(&mut self) -> &mut S {
        self.0.as_mut().expect("it is there until it is dropped")
    }
}

impl<S: Any> Drop for Spare<S> {
    fn drop(&mut self) {
        // A panic may have poisoned its locks.
        let value = self.0.take().filter(|_| !std::thread::panicking());
        let _ = KEPT.try_with(|kept| {
            if let Some(place) = kept.borrow_mut().get_mut(self.1) {
                *place = value.map(|value| value as Box<dyn Any>);
            }
        });
    }
}

/// A value for each part.
pub struct Lockers<S>([Locker<S>; MAX_PARTS]);

/// No two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Locker<S>(Mutex<S>);

impl<S: Default> Default for Lockers<S> {
    fn default() -> Self {
        Self(core::array::from_fn(|_| Locker::default()))
    }
}

impl<S> Lockers<S> {
    pub fn lock(&self, number: usize) -> MutexGuard<'_, S> {
        self.0[number].0.lock().expect("only one part takes this")
    }

    /// The first that no part holds. So only as many are ever used as there are parts at once.
    pub fn lock_any(&self) -> MutexGuard<'_, S> {
        // A search may miss each of them, while other parts move from one to another.
        let mut all = self.0.iter().cycle();
        all.find_map(|locker| locker.0.try_lock().ok()).expect("a cycle has no end")
    }

    pub fn get_mut(&mut self, number: usize) -> &mut S {
        self.0[number].0.get_mut().expect("no part has panicked")
    }
}
