//! Dense matrices from a tape.

use super::rows;
use super::sweeps::{DIRECTIONS, Mode, Sweeper};
use crate::Real;
use crate::threads::Cells;
use core::ops::Range;

/// The directions of the sweep of this `number`, among `count` in all.
pub fn block(number: usize, count: usize) -> Range<usize> {
    number * DIRECTIONS..count.min((number + 1) * DIRECTIONS)
}

/// Overwrites `out` with the Jacobian, row by row.
pub fn jacobian<T: Real>(sweeper: &Sweeper<T>, out: &mut [T]) {
    let n = sweeper.graph.inputs;
    let done = rows::fill_thin(sweeper, out);
    let outputs = &sweeper.graph.outputs[done..];
    let m = outputs.len();
    let out = Cells::new(&mut out[done * n..]);
    sweeper.in_parts(n.min(m).div_ceil(DIRECTIONS), &mut [], &|memory, numbers, _| {
        for number in numbers.clone() {
            let own = block(number, n.min(m));
            if n <= m {
                let seeds = own.clone().map(|col| col + 1).zip(0..);
                let tangents = sweeper.sweep(memory, Mode::Forward, own.len(), seeds);
                for (row, &output) in outputs.iter().enumerate() {
                    own.clone()
                        .zip(tangents.of(output as usize))
                        .for_each(|(col, &value)| out.set(row * n + col, value));
                }
            } else {
                let seeds = own.clone().map(|row| outputs[row] as usize).zip(0..);
                let adjoints = sweeper.sweep(memory, Mode::Reverse, own.len(), seeds);
                for col in 0..n {
                    own.clone()
                        .zip(adjoints.of(col + 1))
                        .for_each(|(row, &value)| out.set(row * n + col, value));
                }
            }
        }
        numbers.end
    });
}

/// Overwrites `out` with the Hessian that `sweeper` has been weighed for. It is exactly symmetric.
pub fn hessian<T: Real>(sweeper: &Sweeper<T>, out: &mut [T]) {
    let n = sweeper.graph.inputs;
    let out = Cells::new(out);
    sweeper.in_parts(n.div_ceil(DIRECTIONS), &mut [], &|memory, numbers, _| {
        for cols in numbers.clone().map(|number| block(number, n)) {
            let seeds = cols.clone().map(|col| col + 1).zip(0..);
            let products = sweeper.sweep(memory, Mode::SecondOrder, cols.len(), seeds);
            for row in cols.start..n {
                for (col, &value) in (cols.start..cols.end.min(row + 1)).zip(products.of(row + 1)) {
                    out.set(row * n + col, value);
                    out.set(col * n + row, value);
                }
            }
        }
        numbers.end
    });
}
