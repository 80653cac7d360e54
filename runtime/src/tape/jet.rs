//! The partials of a helper with run-time sizes, from its tape.

use super::Tape;
use crate::heap::{Box, Vec};
use crate::jet::Arguments;
use crate::jet::{Column, Jet};
use crate::scratch::Scratch;
use crate::{Real, Sparse};
use core::any::Any;

/// The Jacobian and the Hessian of each helper that is not running, so that their structure is
/// found once.
type Matrices = Vec<(&'static u8, Box<dyn Any>)>;

/// Runs `work` on this thread's, unless it has none.
#[cfg(feature = "std")]
fn with_kept<R>(work: impl FnOnce(&mut Matrices) -> R) -> Option<R> {
    use core::cell::RefCell;
    std::thread_local!(static KEPT: RefCell<Matrices> = const { RefCell::new(Vec::new()) });
    KEPT.try_with(|kept| work(&mut kept.borrow_mut())).ok()
}

#[cfg(not(feature = "std"))]
fn with_kept<R>(work: impl FnOnce(&mut Matrices) -> R) -> Option<R> {
    Some(work(&mut Vec::new()))
}

impl<T: Real> Tape<T> {
    /// Gives `jet` the partials of the rows. `inputs` are the parameters that the tape's inputs
    /// come from, with their lengths, and the address of `model` identifies the helper.
    pub fn hand_over<const SECOND: bool>(
        &mut self,
        model: &'static u8,
        inputs: &[Column],
        jet: &mut impl Jet<T, SECOND>,
    ) {
        if self.recording.inputs > FEW_INPUTS
            && let Some(first) = jet.open_steps(self.recording.len())
        {
            return self.hand_over_steps(inputs, first, jet);
        }
        let is_own = |known: &(&'static u8, Box<dyn Any>)| {
            core::ptr::eq(known.0, model) && known.1.is::<[Sparse<T>; 2]>()
        };
        let kept = with_kept(|kept| {
            let position = kept.iter().position(is_own);
            position.and_then(|position| kept.swap_remove(position).1.downcast().ok())
        });
        let mut matrices = kept.flatten().unwrap_or_default();
        let [jacobian, hessian] = &mut *matrices;
        let locate = |column: usize| locate(inputs, column);
        self.sparse_jacobian(model, jacobian);
        jacobian
            .triplets()
            .for_each(|(row, column, value)| jet.first(row as i64, locate(column), value));
        let rows = if SECOND { jacobian.nrows() } else { 0 };
        let mut weights = Scratch::take();
        weights.reserve(rows as i64);
        weights[..rows].fill(T::default());
        for row in 0..rows {
            weights[row] = T::from_f64(1.0);
            self.sparse_hessian(model, &weights[..rows], hessian);
            weights[row] = T::default();
            let is_read = |column: usize| jacobian.get(row, column).is_some();
            for (a, b, value) in
                hessian.triplets().filter(|entry| is_read(entry.0) && is_read(entry.1))
            {
                jet.second(row as i64, locate(a), locate(b), value);
            }
        }
        with_kept(|kept| kept.push((model, matrices)));
    }

    /// The tape itself, which is as long as the helper's own work, however many partials that has.
    fn hand_over_steps<const SECOND: bool>(
        &self,
        inputs: &[Column],
        first: i64,
        jet: &mut impl Jet<T, SECOND>,
    ) {
        let (graph, partials) = (self.graph(), self.recording.partials());
        let step = |id: usize| (id - graph.inputs - 1) as i64;
        let column = |arguments: Arguments, id: usize| match graph.is_recorded(id) {
            true => Some(first + step(id)),
            false => arguments.locate(locate(inputs, id.checked_sub(1)?)),
        };
        for vertex in graph.vertices() {
            let row = !step(vertex.id);
            for (cell, from) in vertex.edges() {
                if let Some(from) = column(jet.arguments(), from) {
                    jet.push_first(row, from, partials[cell]);
                }
            }
            for pair in vertex.pairs().filter(|_| SECOND) {
                if let (Some(a), Some(b)) =
                    (column(jet.arguments(), pair.a), column(jet.arguments(), pair.b))
                {
                    let value = partials[pair.cell];
                    jet.push_second(
                        row,
                        [a, b],
                        if pair.off_diagonal && a == b { value + value } else { value },
                    );
                }
            }
        }
        for (row, &output) in graph.outputs.iter().enumerate() {
            if let Some(from) = column(jet.arguments(), output as usize) {
                jet.push_first(row as i64, from, T::from_f64(1.0));
            }
        }
    }
}

/// With so few, the Jacobian is at most a small multiple of the tape, and often far shorter.
const FEW_INPUTS: usize = 8;

fn locate(inputs: &[Column], column: usize) -> Column {
    let rest = |index: i64, &(parameter, len): &Column| {
        if index < len { Err((parameter, index)) } else { Ok(index - len) }
    };
    inputs.iter().try_fold(column as i64, rest).expect_err("every column belongs to an input")
}
