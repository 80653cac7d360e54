//! Adds up the terms of sums, in the loops and between them.
//!
//! A sum that must keep its order is carried through a loop only if that loop has its next terms,
//! in turn. Otherwise the loop parks its terms in an array, and a loop of bare additions collects
//! them later.

use super::emitter::{Column, Emitter, Progress, State};
use super::search::Model;
use super::terms::{Sum, Term};
use crate::graph::{Graph, NodeId, Prim};
use crate::roll::builder::{Array, LoopBuilder};

impl Emitter<'_> {
    /// `columns` are all the terms of `sum` in a loop of `level`, in the order of its first
    /// iteration.
    pub fn add_terms(
        &mut self,
        builder: &mut LoopBuilder,
        sum: usize,
        columns: &[Column],
        level: u32,
    ) {
        let Model { roots, sums, exact, .. } = self.model;
        let term =
            |(column, value): Column| Term { value, ..sums[sum].terms[roots[column[0]].index] };
        builder.report.terms += columns.len();
        let is_carried = !exact || self.are_next_in_turn(sum, columns, level);
        if is_carried {
            if *exact {
                self.add_until(sum, roots[columns[0].0[0]].index);
            }
            self.carry(builder, sum, columns.iter().copied().map(term));
        } else {
            let array = *self.sums[sum].parked.get_or_insert_with(|| {
                Array::for_values(
                    self.graph,
                    &sums[sum].terms.iter().map(|term| term.value).collect::<Vec<_>>(),
                )
            });
            for &column in columns {
                let signed = add(self.graph, &sums[sum], None, term(column));
                self.stage(builder, array, (column.0, signed));
            }
        }
        for &root in columns.iter().flat_map(|(column, _)| *column) {
            self.sums[sum].states[roots[root].index] =
                if is_carried { State::Added } else { State::Parked };
        }
    }

    /// Once every loop with terms of `sum` is written.
    pub fn finish_sum(&mut self, sum: usize) {
        let Sum { total, terms, .. } = &self.model.sums[sum];
        self.add_until(sum, terms.len());
        self.resolved[total.index()] = self.sums[sum].partial.expect("a sum has terms");
    }

    fn are_next_in_turn(&self, sum: usize, columns: &[Column], level: u32) -> bool {
        let roots = &self.model.roots;
        let progress = &self.sums[sum];
        let first = roots[columns[0].0[0]].index;
        let is_ready = |at: usize| {
            progress.states[at] != State::InLaterLoop
                && self.model.shapes[self.model.sums[sum].terms[at].value].level <= level
        };
        let is_in_turn = |(offset, (column, _)): (usize, &Column)| {
            column
                .iter()
                .enumerate()
                .all(|(row, &root)| roots[root].index == first + row * columns.len() + offset)
        };
        columns.iter().enumerate().all(is_in_turn) && (progress.next..first).all(is_ready)
    }

    /// Adds the straight and the parked terms before `end`.
    fn add_until(&mut self, sum: usize, end: usize) {
        let of = &self.model.sums[sum];
        while self.sums[sum].next < end {
            let Progress { ref states, next, parked, partial } = self.sums[sum];
            let run = states[next..end].iter().take_while(|&&state| state == State::Parked).count();
            self.sums[sum].next += if run >= self.model.thresholds.iterations { run } else { 1 };
            let term = match (self.sums[sum].states[next], parked) {
                (State::Parked, Some(array)) if run >= self.model.thresholds.iterations => {
                    self.add_parked(sum, array, next, run);
                    continue;
                }
                (State::Parked, Some(array)) => Term {
                    value: array.load_at(self.graph, next, &mut self.block),
                    is_subtracted: false,
                },
                (State::Straight, _) => {
                    Term { value: self.resolve(of.terms[next].value), ..of.terms[next] }
                }
                _ => continue,
            };
            self.sums[sum].partial = Some(add(self.graph, of, partial, term));
        }
    }

    fn add_parked(&mut self, sum: usize, array: Array, first: usize, count: usize) {
        let mut builder = LoopBuilder::new(self.graph, count);
        let index = self.graph.offset(builder.counter(), first as i64);
        let value = builder.load(self.graph, array, index);
        self.carry(&mut builder, sum, [Term { value, is_subtracted: false }]);
        builder.finish(&mut self.block, &mut self.reports);
    }

    fn carry(
        &mut self,
        builder: &mut LoopBuilder,
        sum: usize,
        terms: impl IntoIterator<Item = Term>,
    ) {
        let of = &self.model.sums[sum];
        // Adding to minus zero changes no bit of any number.
        let initial = self.sums[sum].partial.unwrap_or_else(|| self.graph.float(-0.0));
        let mut carried = builder.new_carried(self.graph, initial, self.graph[of.total].dependence);
        for term in terms {
            carried.next = add(self.graph, of, Some(carried.next), term);
        }
        builder.carry(carried);
        self.sums[sum].partial = Some(carried.result);
    }
}

fn add(graph: &mut Graph, sum: &Sum, partial: Option<NodeId>, term: Term) -> NodeId {
    let prim = match (sum.is_loose, term.is_subtracted) {
        (false, false) => Prim::Add,
        (false, true) => Prim::Sub,
        (true, false) => Prim::LooseAdd,
        (true, true) => Prim::LooseSub,
    };
    match partial {
        Some(partial) => graph.math(prim, &[partial, term.value]),
        None if term.is_subtracted => graph.neg(term.value),
        None => term.value,
    }
}
