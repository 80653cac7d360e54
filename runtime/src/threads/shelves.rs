//! A buffer in which a loop leaves something for its reverse, at places that nothing foretells.
//!
//! Each group of consecutive iterations has a *shelf*: a buffer of its own. The groups depend only
//! on the loop's length, so both loops find the same ones, however each is cut into parts.

use super::spare::{Lockers, Spare};
use super::team::{MAX_PARTS, Team};
use crate::pool::Pooled;
use crate::scratch::Scratch;
use std::sync::MutexGuard;

/// All shelves of one buffer.
pub struct Shelves<T: Pooled>(Spare<Lockers<Scratch<T>>>);

/// One part's access to its shelves.
pub struct Hand<'a, T: Pooled> {
    shelves: &'a Lockers<Scratch<T>>,
    shift: u32,
    held: Option<(usize, MutexGuard<'a, Scratch<T>>)>,
}

impl<T: Pooled> Shelves<T> {
    /// They start empty.
    pub fn take() -> Self {
        let mut shelves = Self(Spare::take());
        (0..MAX_PARTS).for_each(|number| shelves.0.get_mut(number).clear());
        shelves
    }

    /// A shelf, while no part runs.
    pub fn open(&mut self, number: i64) -> &mut Scratch<T> {
        self.0.get_mut(number as usize)
    }

    /// For a part of `team`, which has been [aligned](Team::align).
    pub fn hand(&self, team: &Team) -> Hand<'_, T> {
        Hand { shelves: &self.0, shift: team.shelf_size().ilog2(), held: None }
    }
}

impl<T: Pooled> Hand<'_, T> {
    /// The shelf of an iteration of the forward loop.
    #[inline]
    pub fn turn_to(&mut self, iteration: i64) -> &mut Scratch<T> {
        let number = (iteration >> self.shift) as usize;
        self.held.take_if(|held| held.0 != number);
        &mut self.held.get_or_insert_with(|| (number, self.shelves.lock(number))).1
    }
}
