//! The partials of a function whose products with vectors are written by hand.

use crate::jet::Jet;
use crate::real::Real;
use crate::scratch::Scratch;

/// Overwrites its second argument with a matrix times its first.
pub type Product<'a, T> = &'a dyn Fn(&[T], &mut [T]);

/// The same, for a matrix that depends on the weights that come first.
pub type WeightedProduct<'a, T> = &'a dyn Fn(&[T], &[T], &mut [T]);

/// The products of a function from `inputs` floats to `outputs` floats, at one point.
pub struct Products<'a, T> {
    /// The position of the parameter that holds the inputs, and their number.
    pub inputs: (usize, usize),
    /// The number of outputs.
    pub outputs: usize,
    /// The Jacobian times a direction.
    pub forward: Option<Product<'a, T>>,
    /// Weights times the Jacobian.
    pub reverse: Option<Product<'a, T>>,
    /// The Hessian of the weighted outputs times a direction: the weights, the direction, the
    /// result.
    pub second: Option<WeightedProduct<'a, T>>,
    /// Whether an output can depend on an input.
    pub pattern: &'a dyn Fn(usize, usize) -> bool,
}

fn zeros<T: Real>(len: usize) -> Scratch<T> {
    let mut scratch = Scratch::take();
    scratch.reserve(len as i64);
    scratch[..len].fill(T::default());
    scratch
}

/// Calls `visit` with each unit vector of length `len` and the position of its one.
fn for_each_unit<T: Real>(len: usize, mut visit: impl FnMut(usize, &[T])) {
    let mut unit = zeros(len);
    for position in 0..len {
        unit[position] = T::from_f64(1.0);
        visit(position, &unit[..len]);
        unit[position] = T::default();
    }
}

impl<T: Real> Products<'_, T> {
    /// Gives `jet` the partials, by whichever first-order product takes fewer calls.
    pub fn hand_over<const SECOND: bool>(&self, jet: &mut impl Jet<T, SECOND>) {
        let (parameter, n) = self.inputs;
        let m = self.outputs;
        let mut result = zeros(n.max(m));
        let mut give = |row: usize, column: usize, value: T| {
            if (self.pattern)(row, column) {
                jet.first(row as i64, (parameter, column as i64), value);
            }
        };
        match (self.forward.filter(|_| n <= m || self.reverse.is_none()), self.reverse) {
            (Some(forward), _) => for_each_unit(n, |column, direction| {
                result[..m].fill(T::default());
                forward(direction, &mut result[..m]);
                (0..m).for_each(|row| give(row, column, result[row]));
            }),
            (None, Some(reverse)) => for_each_unit(m, |row, weights| {
                result[..n].fill(T::default());
                reverse(weights, &mut result[..n]);
                (0..n).for_each(|column| give(row, column, result[column]));
            }),
            (None, None) => unreachable!("the attribute demands one of the two"),
        }
        let Some(second) = self.second.filter(|_| SECOND) else { return };
        for_each_unit(m, |row, weights| {
            for_each_unit(n, |a, direction| {
                if (self.pattern)(row, a) {
                    result[..n].fill(T::default());
                    second(weights, direction, &mut result[..n]);
                    let read = (0..=a).filter(|&b| (self.pattern)(row, b));
                    read.for_each(|b| {
                        jet.second(
                            row as i64,
                            (parameter, a as i64),
                            (parameter, b as i64),
                            result[b],
                        )
                    });
                }
            });
        });
    }
}
