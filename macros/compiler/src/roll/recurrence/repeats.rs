//! Finds the ranges of the sequence in which each step does what the one before did.

use super::sequence::{Item, LEAF, Sequence};
use crate::graph::{Graph, NodeId};
use crate::roll::thresholds::{MAX_LAG, Thresholds};
use crate::roll::usage::likeness;
use std::ops::Range;

/// `trips` steps of `period` items. From step to step, each operand stays a leaf of one kind, stays
/// the same node from before `start`, or moves on by `period`.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub start: usize,
    pub period: usize,
    pub trips: usize,
}

impl Repeat {
    pub fn end(self) -> usize {
        self.start + self.period * self.trips
    }

    /// The positions of the item at `offset` in every step.
    pub fn positions(self, offset: usize) -> impl Iterator<Item = usize> {
        (self.start + offset..self.end()).step_by(self.period)
    }
}

/// Repeats that do not overlap, in order. Those that save most have the first pick.
pub fn choose(
    graph: &Graph,
    sequence: &Sequence,
    periods: &[usize],
    thresholds: Thresholds,
) -> Vec<Repeat> {
    let finder = Finder { graph, sequence, thresholds };
    let mut ranges: Vec<(Range<usize>, usize)> = Vec::new();
    for &period in periods {
        ranges.extend(finder.ranges(period).into_iter().map(|range| (range, period)));
    }
    ranges.sort_by_cached_key(|(range, period)| std::cmp::Reverse(range.len() - period));
    let mut chosen: Vec<Repeat> = Vec::new();
    for (mut range, period) in ranges {
        let after = chosen.partition_point(|repeat| repeat.start <= range.start);
        range.start = chosen[..after].last().map_or(0, |before| before.end()).max(range.start);
        range.end = chosen.get(after).map_or(usize::MAX, |next| next.start).min(range.end);
        if let Some(repeat) = finder.fit(range, period) {
            chosen.insert(after, repeat);
        }
    }
    chosen
}

struct Finder<'a> {
    graph: &'a Graph,
    sequence: &'a Sequence<'a>,
    thresholds: Thresholds,
}

/// How an item's operands relate to those of the item one period on.
#[derive(Clone, Copy)]
struct Match {
    /// A bit for each operand that moves on.
    moving: u8,
    /// Just past the operands that stay, none of which may be in the loop.
    earliest_start: usize,
}

impl Finder<'_> {
    fn is_long_enough(&self, items: usize, period: usize) -> bool {
        items / period >= self.thresholds.iterations.max(MAX_LAG)
            && items - period >= self.thresholds.saving
    }

    fn ranges(&self, period: usize) -> Vec<Range<usize>> {
        let tokens = &self.sequence.tokens;
        let mut found: Vec<Range<usize>> = Vec::new();
        let mut start: usize = 0;
        let mut at: usize = 0;
        // Tokens are quick to compare, so only their long runs are looked at closely.
        while at + period <= tokens.len() {
            if at + period == tokens.len() || tokens[at] != tokens[at + period] {
                if at > start + period && self.is_long_enough(at + 3 * period - start, period) {
                    // Values have other use counts in the first and the last step, and so their
                    // users other tokens.
                    let run =
                        start.saturating_sub(period)..(at + period).min(tokens.len() - period);
                    self.matching_parts(run, period, &mut found);
                }
                start = at + 1;
            }
            at += 1;
        }
        found
    }

    /// Adds the ranges in which the items of `run` match those one period on.
    fn matching_parts(&self, run: Range<usize>, period: usize, found: &mut Vec<Range<usize>>) {
        let mut moving: Vec<u8> = vec![0; period];
        let mut start = run.start;
        for at in run.start..=run.end {
            let matched = if at < run.end { self.compare(at, period) } else { None };
            let restart = match matched {
                None => at + 1,
                Some(new) if at >= start + period && new.moving != moving[at % period] => {
                    new.earliest_start.max(at + 1 - period)
                }
                Some(new) => new.earliest_start,
            };
            moving[at % period] = matched.map_or(0, |new| new.moving);
            if restart > start {
                if self.is_long_enough(at + period - start, period) {
                    found.push(start..at + period);
                }
                start = restart;
            }
        }
    }

    fn compare(&self, at: usize, period: usize) -> Option<Match> {
        let Finder { graph, sequence, .. } = *self;
        let are_alike =
            |a: NodeId, b: NodeId| likeness(graph, &graph[a]) == likeness(graph, &graph[b]);
        let is_same_action = match (sequence.items[at], sequence.items[at + period]) {
            (Item::Operation(a), Item::Operation(b)) => are_alike(a, b),
            (Item::Write(a), Item::Write(b)) => {
                sequence.writes[a].buffer == sequence.writes[b].buffer
            }
            _ => false,
        };
        is_same_action.then_some(())?;
        let own = sequence.operands(graph, at);
        let later = sequence.operands(graph, at + period);
        let mut matched = Match { moving: 0, earliest_start: 0 };
        for slot in 0..own.len() {
            match (sequence.positions[own[slot].index()], sequence.positions[later[slot].index()]) {
                (LEAF, LEAF) if are_alike(own[slot], later[slot]) => {}
                (LEAF, _) | (_, LEAF) => return None,
                (a, b) if a == b => matched.earliest_start = matched.earliest_start.max(a + 1),
                (a, b) if a + period == b && at - a <= MAX_LAG * period => {
                    matched.moving |= 1 << slot
                }
                _ => return None,
            }
        }
        Some(matched)
    }

    /// Starts the steps where the fewest values pass from one to the next. `None` if none do, or if
    /// it does not pay.
    fn fit(&self, range: Range<usize>, period: usize) -> Option<Repeat> {
        self.is_long_enough(range.len(), period).then_some(())?;
        let crossing = self.values_crossing(range.start, period);
        let with_phase = |phase: usize| Repeat {
            start: range.start + phase,
            period,
            trips: (range.len() - phase) / period,
        };
        let phases = (0..period)
            .filter(|&phase| self.is_long_enough(with_phase(phase).trips * period, period));
        let parts_a_write =
            |phase: usize| matches!(self.sequence.items[range.start + phase], Item::Write(_));
        let phase = phases.min_by_key(|&phase| (crossing[phase], parts_a_write(phase)))?;
        let repeat = with_phase(phase);
        let used_later = |&&last_use: &&usize| last_use >= repeat.end();
        let loaded =
            self.sequence.last_use[repeat.start..repeat.end()].iter().filter(used_later).count();
        let saving = ((repeat.trips - 1) * period).saturating_sub(loaded);
        (crossing[phase] > 0 && saving >= self.thresholds.saving).then_some(repeat)
    }

    /// By offset in the step at `start`: how many values are made before that item and used from
    /// there on.
    fn values_crossing(&self, start: usize, period: usize) -> Vec<usize> {
        let mut lifetimes: Vec<usize> = vec![0; period];
        for at in start..start + period {
            let moving = self.compare(at, period).map_or(0, |matched| matched.moving);
            for (slot, operand) in self.sequence.operands(self.graph, at).iter().enumerate() {
                if moving >> slot & 1 == 1 {
                    let made = self.sequence.positions[operand.index()];
                    let offset = (made + MAX_LAG * period - start) % period;
                    lifetimes[offset] = lifetimes[offset].max(at - made);
                }
            }
        }
        let mut changes: Vec<isize> = vec![0; (MAX_LAG + 1) * period + 1];
        for (offset, lifetime) in lifetimes.into_iter().enumerate() {
            changes[offset + 1] += 1;
            changes[offset + 1 + lifetime] -= 1;
        }
        let mut crossing: Vec<usize> = vec![0; period];
        let mut alive: isize = 0;
        for (at, change) in changes.into_iter().enumerate() {
            alive += change;
            crossing[at % period] += alive as usize;
        }
        crossing
    }
}
