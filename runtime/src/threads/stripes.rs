//! A buffer of which each part has a stretch to itself.

use super::team::{MAX_PARTS, Part, Team};
use std::sync::Mutex;

/// By part: where its stretch starts, and the stretch.
pub struct Stripes<'a, T>([Mutex<(i64, &'a mut [T])>; MAX_PARTS]);

impl<'a, T> Stripes<'a, T> {
    /// `reach` is what [`Team::keep_apart`] was given.
    pub fn new(team: &Team, mut buffer: &'a mut [T], reach: [i64; 3]) -> Self {
        let mut stripes = core::array::from_fn(|_| Mutex::default());
        let parts = team.parts();
        for from_end in 0..parts {
            let number = if reach[0] < 0 { from_end } else { parts - 1 - from_end };
            let low = if from_end + 1 == parts { 0 } else { team.part(number).reach(reach)[0] };
            let start = low.clamp(0, buffer.len() as i64);
            let (rest, stripe) = buffer.split_at_mut(start as usize);
            (buffer, stripes[number]) = (rest, Mutex::new((start, stripe)));
        }
        Self(stripes)
    }

    /// The stretch of `part`, after the index of its first element.
    pub fn take(&self, part: Part) -> (i64, &'a mut [T]) {
        core::mem::take(&mut *self.0[part.number].lock().expect("only one part takes this"))
    }
}

/// The elements from each start up to each end, as far as they exist. Panics if two overlap.
pub fn stretches<T, const N: usize>(buffer: &mut [T], ranges: [[i64; 2]; N]) -> [&mut [T]; N] {
    let len = buffer.len() as i64;
    let existing = |[start, end]: [i64; 2]| match start.max(0)..end.min(len) {
        range if range.is_empty() => 0..0,
        range => range.start as usize..range.end as usize,
    };
    buffer.get_disjoint_mut(ranges.map(existing)).expect("the stretches are apart")
}
