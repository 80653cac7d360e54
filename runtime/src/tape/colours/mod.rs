//! Sparse derivatives from sweeps, for any graph.
//!
//! Rows or columns of one colour share a direction. The colouring sees to it that every entry
//! stands alone in some direction and is read from there as it is, so that a NaN in one entry
//! cannot reach another.

mod colouring;
mod index_sets;
mod split;
mod structure;

use super::Tape;
use super::dense::block;
use super::graph::Graph;
use super::plan::Derivative;
use super::sweeps::{DIRECTIONS, Mode, Sweeper};
use crate::Real;
use crate::heap::Vec;
use crate::sparse::Pattern;
use crate::threads::Cells;
use split::Split;

pub struct Colours {
    sweeps: Vec<Sweep>,
}

struct Sweep {
    mode: Mode,
    directions: usize,
    seeds: Vec<Place>,
    /// Where each entry is found, and its position in the matrix.
    readings: Vec<(Place, usize)>,
}

#[derive(Clone, Copy)]
struct Place {
    vertex: u32,
    direction: u8,
}

impl Colours {
    /// The exact pattern and its plan.
    pub fn plan(graph: Graph, derivative: Derivative) -> (Pattern, Self) {
        match derivative {
            Derivative::Jacobian => Self::plan_jacobian(graph),
            Derivative::Hessian => Self::plan_hessian(graph),
        }
    }

    fn plan_jacobian(graph: Graph) -> (Pattern, Self) {
        let rows = structure::of_jacobian(graph);
        let (columns, _) = rows.transposed();
        let split = Split::choose(&rows, &columns);
        let column_colours = colouring::distance_two(
            &columns,
            |col| split.forward_column(col),
            |row| split.forward_row(row),
        );
        let row_colours = colouring::distance_two(
            &rows,
            |row| split.reverse_row(row),
            |col| split.reverse_column(col),
        );
        let input = |col: usize| col as u32 + 1;
        let mut forward = Schedule::new(Mode::Forward, &column_colours, input);
        let mut reverse = Schedule::new(Mode::Reverse, &row_colours, |row| graph.outputs[row]);
        rows.entries().enumerate().for_each(|(position, (row, col))| {
            if split.forward_row(row) && split.forward_column(col) {
                forward.read(position, graph.outputs[row], column_colours[col]);
            } else {
                reverse.read(position, input(col), row_colours[row]);
            }
        });
        (rows, Self { sweeps: forward.into_sweeps().chain(reverse.into_sweeps()).collect() })
    }

    fn plan_hessian(graph: Graph) -> (Pattern, Self) {
        let full = structure::of_hessian(graph);
        let colours = colouring::star(&full);
        let lower = full.lower_triangle();
        let input = |index: usize| index as u32 + 1;
        let mut schedule = Schedule::new(Mode::SecondOrder, &colours, input);
        lower.entries().enumerate().for_each(|(position, (i, j))| {
            let (row, col) = if colours[i] >= colours[j] { (i, j) } else { (j, i) };
            schedule.read(position, input(row), colours[col]);
        });
        (lower, Self { sweeps: schedule.into_sweeps().collect() })
    }

    /// Moves each entry to its position in a larger pattern, whose other entries are then never
    /// written.
    pub fn relocate(&mut self, positions: &[usize]) {
        for (_, position) in self.sweeps.iter_mut().flat_map(|sweep| &mut sweep.readings) {
            *position = positions[*position];
        }
    }

    pub fn fill<T: Real>(&self, tape: &Tape<T>, weights: Option<&[T]>, values: &mut [T]) {
        let mut sweeper = Sweeper::new(tape);
        if let Some(weights) = weights {
            sweeper.weigh(weights);
        }
        let values = Cells::new(values);
        sweeper.in_parts(self.sweeps.len(), &mut [], &|memory, numbers, _| {
            for sweep in &self.sweeps[numbers.clone()] {
                let seeds = sweep
                    .seeds
                    .iter()
                    .map(|seed| (seed.vertex as usize, usize::from(seed.direction)));
                let products = sweeper.sweep(memory, sweep.mode, sweep.directions, seeds);
                for &(place, position) in &sweep.readings {
                    values.set(
                        position,
                        products.of(place.vertex as usize)[usize::from(place.direction)],
                    );
                }
            }
            numbers.end
        });
    }
}

/// The sweeps of one mode, which take the colours in order.
struct Schedule(Vec<Sweep>);

impl Schedule {
    fn new(mode: Mode, colours: &[u32], vertex_of: impl Fn(usize) -> u32) -> Self {
        let coloured =
            || colours.iter().enumerate().filter(|&(_, &colour)| colour != colouring::NONE);
        let count = coloured().map(|(_, &colour)| colour as usize + 1).max().unwrap_or(0);
        let empty =
            |directions| Sweep { mode, directions, seeds: Vec::new(), readings: Vec::new() };
        let mut schedule = Self(
            (0..count.div_ceil(DIRECTIONS))
                .map(|number| empty(block(number, count).len()))
                .collect(),
        );
        for (index, &colour) in coloured() {
            let (sweep, place) = schedule.locate(vertex_of(index), colour);
            sweep.seeds.push(place);
        }
        schedule
    }

    fn read(&mut self, position: usize, vertex: u32, colour: u32) {
        let (sweep, place) = self.locate(vertex, colour);
        sweep.readings.push((place, position));
    }

    fn locate(&mut self, vertex: u32, colour: u32) -> (&mut Sweep, Place) {
        let colour = colour as usize;
        (&mut self.0[colour / DIRECTIONS], Place { vertex, direction: (colour % DIRECTIONS) as u8 })
    }

    fn into_sweeps(self) -> impl Iterator<Item = Sweep> {
        self.0.into_iter().filter(|sweep| !sweep.readings.is_empty())
    }
}
