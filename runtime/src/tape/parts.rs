//! A tape whose loops are recorded in parts, on threads.
//!
//! Each part has a recording of its own, and afterwards they are appended in their order. So the
//! tape is the same as one thread would record. Until then a part does not know where its vertices
//! will be. It gives out *provisional* ids, with the part's number among all so far in the upper
//! half. Those stay in the model's memory, and are resolved where they are used.

use super::graph::FIRST_CELL;
use super::preaccumulation::shared;
use super::recording::{Recording, Room};
use super::sweeps::{DIRECTIONS, Memory, Sweeper, Sweeps};
use super::{Crew, Tape};
use crate::Real;
use crate::scratch::Scratch;
use crate::threads::{Join, Lockers, MAX_PARTS, Part, Spare, Stripes, Team, both};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::MutexGuard;

/// In a part's recording, it marks a link to a vertex of the same part. No id is that large.
const OWN: u32 = 1 << 31;

/// So many sweeps may always run at once. Each needs memory for the whole tape.
const SWEEPS_AT_ONCE: usize = 4;

/// More of them may, within so many floats in all.
const SWEEP_BUDGET: usize = 1 << 23;

/// The recordings of one run of a loop.
pub struct Recordings<T: Real>(Spare<Lockers<Recording<T>>>);

/// What one part records on.
pub struct PartTape<'a, T: Real> {
    bases: &'a [u32],
    /// The upper half of its ids.
    number: i64,
    /// Taken out of its locker, so that its fields can stay in registers.
    recording: Recording<T>,
    locker: MutexGuard<'a, Recording<T>>,
}

#[inline(always)]
fn resolved(bases: &[u32], id: i64) -> i64 {
    match id >> 32 {
        0 => id,
        part => i64::from(bases[part as usize - 1] + id as u32),
    }
}

impl<T: Real> Tape<T> {
    #[inline(always)]
    fn bases(&self) -> &[u32] {
        self.bases.as_ref().map_or(&[], Scratch::pushed)
    }

    /// The final ids of vertices.
    #[inline(always)]
    pub fn resolved<const K: usize>(&self, mut ids: [i64; K]) -> [i64; K] {
        if ids.iter().fold(0, |any, id| any | id) >> 32 != 0 {
            for id in &mut ids {
                *id = resolved(self.bases(), *id);
            }
        }
        ids
    }

    /// Prepares for the parts of a loop.
    pub fn share(&self) -> Recordings<T> {
        Recordings(Spare::take())
    }

    /// Starts the work of `part`.
    pub fn part<'a>(&'a self, recordings: &'a Recordings<T>, part: Part) -> PartTape<'a, T> {
        let mut locker = recordings.0.lock(part.number);
        let mut recording = core::mem::take(&mut *locker);
        recording.restart();
        let bases = self.bases();
        PartTape { bases, number: (bases.len() + 1 + part.number) as i64, recording, locker }
    }

    /// Appends what the parts of `team` have recorded.
    pub fn gather(&mut self, mut recordings: Recordings<T>, team: &Team) {
        let bases = self.bases.get_or_insert_with(Scratch::take);
        // Where each part's vertices and cells start, and then where the last one's end.
        let mut starts =
            [[self.recording.inputs + self.recording.len(), self.recording.links().len()];
                MAX_PARTS + 1];
        for number in 0..team.parts() {
            let (own, [id, cell]) = (recordings.0.get_mut(number), starts[number]);
            bases.push(id as u32);
            starts[number + 1] = [id + own.len(), cell + own.links().len() - FIRST_CELL];
        }
        let starts = &starts[..=team.parts()];
        let [vertices, cells] = [0, 1].map(|kind| starts[team.parts()][kind] - starts[0][kind]);
        append(team.join, &recordings.0, 0, starts, self.recording.push_many(vertices, cells));
        if team.parts() > 1 {
            self.crew = Some(Crew { join: team.join, sweep, fill: shared::fill });
        }
    }
}

/// Copies the recordings from `first` on into `room`.
fn append<T: Real>(
    join: Join,
    recordings: &Lockers<Recording<T>>,
    first: usize,
    starts: &[[usize; 2]],
    room: Room<T>,
) {
    let [id, cell] = starts[0];
    if starts.len() > 2 {
        let half = starts.len() / 2;
        let links = room.links.split_at_mut(starts[half][1] - cell);
        let ends = room.ends.split_at_mut(starts[half][0] - id);
        let partials = room.partials.split_at_mut(starts[half][1] - cell);
        let low = Room { links: links.0, ends: ends.0, partials: partials.0 };
        let high = Room { links: links.1, ends: ends.1, partials: partials.1 };
        both(
            join,
            || append(join, recordings, first, &starts[..=half], low),
            || append(join, recordings, first + half, &starts[half..], high),
        );
        return;
    }
    let own = recordings.lock(first);
    room.partials.copy_from_slice(&own.partials()[FIRST_CELL..]);
    for (to, &link) in room.links.iter_mut().zip(&own.links()[FIRST_CELL..]) {
        *to = if link < OWN { link } else { link - OWN + id as u32 };
    }
    let shift = (cell - FIRST_CELL) as u32;
    for (to, &[edges, pairs]) in room.ends.iter_mut().zip(&own.ends()[1..]) {
        *to = [edges + shift, pairs + shift];
    }
}

impl<T: Real> PartTape<'_, T> {
    /// The links to vertices.
    #[inline(always)]
    pub fn resolved<const K: usize>(&self, ids: [i64; K]) -> [i64; K] {
        let mut links = ids;
        for link in &mut links {
            *link = if *link >> 32 == self.number {
                (OWN | *link as u32).into()
            } else {
                resolved(self.bases, *link)
            };
        }
        links
    }

    /// As [`Tape::record_curved`], from links to a provisional id.
    #[inline(always)]
    pub fn record_curved<const K: usize, const S: usize>(
        &mut self,
        from: [i64; K],
        partials: [T; K],
        pairs: [(u8, u8); S],
        second: [T; S],
    ) -> i64 {
        match self.recording.push(from, partials, pairs, second) {
            Some(own) => self.number << 32 | own as i64,
            None => 0,
        }
    }
}

impl<T: Real> Drop for PartTape<'_, T> {
    fn drop(&mut self) {
        core::mem::swap(&mut *self.locker, &mut self.recording);
    }
}

/// [`Sweeper::in_parts`] on threads.
fn sweep<T: Real>(
    join: Join,
    sweeper: &Sweeper<T>,
    count: usize,
    out: &mut [T],
    work: Sweeps<T>,
) -> usize {
    let graph = sweeper.graph;
    let mut team = Team::new(join, count as i64, (graph.links.len() + graph.len()) as i64);
    team.limit((SWEEP_BUDGET / (2 * DIRECTIONS) / graph.len()).max(SWEEPS_AT_ONCE) as i64);
    let each = (out.len() / count.max(1)) as i64;
    let stripes = Stripes::new(&team, out, [each, 0, each - 1]);
    let memories = Spare::<Lockers<Memory<T>>>::take();
    let done = AtomicUsize::new(count);
    team.run::<T, 0>(&|part| {
        let end = work(&mut memories.lock_any(), part.range(), stripes.take(part).1);
        if end < part.range().end {
            done.fetch_min(end, Relaxed);
        }
        []
    });
    done.into_inner()
}
