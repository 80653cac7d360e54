//! The partials of a function whose products with vectors are written by hand.

use crate::jet::{Arguments, Jet};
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
    /// Adds the product to `sums`, unless the rule lacks it. One that is not finite is left to the
    /// partials too, since a zero in the vector must cancel an infinite partial.
    fn fulfil(&self, product: Wanted<T>, sums: &mut [T]) -> bool {
        let mut room = zeros(sums.len());
        let result = &mut room[..sums.len()];
        match (product, self.forward, self.reverse, self.second) {
            (Wanted::Value, ..) => {}
            (Wanted::Forward(vector), Some(multiply), ..)
            | (Wanted::Reverse(vector), _, Some(multiply), _) => multiply(vector, result),
            (Wanted::Second { weights, direction }, .., Some(multiply)) => {
                multiply(weights, direction, result)
            }
            _ => return false,
        }
        let is_finite = result.iter().all(|&value| value * T::default() == T::default());
        sums.iter_mut()
            .zip(result)
            .filter(|_| is_finite)
            .for_each(|(sum, term)| *sum = *sum + *term);
        is_finite
    }

    /// Gives `jet` the partials, by whichever first-order product takes fewer calls.
    pub fn hand_over<const SECOND: bool>(&self, jet: &mut impl Jet<T, SECOND>) {
        let wants_second = match jet.task() {
            Some(Task { product, sums }) => {
                if self.fulfil(product, sums) {
                    return;
                }
                matches!(product, Wanted::Second { .. })
            }
            None => SECOND,
        };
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
        let Some(second) = self.second.filter(|_| wants_second) else { return };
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

/// A product of a rule's derivatives with vectors.
#[derive(Clone, Copy)]
pub enum Wanted<'a, T> {
    Value,
    Forward(&'a [T]),
    Reverse(&'a [T]),
    Second { weights: &'a [T], direction: &'a [T] },
}

/// A product, and what it is to be added to.
pub struct Task<'a, T> {
    product: Wanted<'a, T>,
    sums: &'a mut [T],
}

/// The jet of a caller that wants one product. It computes that itself if it is given partials.
pub struct TaskJet<'a, T, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> {
    task: Task<'a, T>,
    arguments: [(usize, i64, i64); 1],
}

impl<'a, T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64>
    TaskJet<'a, T, SECOND, ACTIVE, MUTABLE>
{
    /// For a call with so many `inputs`.
    pub fn new(task: Task<'a, T>, inputs: usize) -> Self {
        Self { task, arguments: [(ACTIVE.trailing_zeros() as usize, 0, inputs as i64)] }
    }

    fn add(&mut self, at: i64, factor: T, partial: T) {
        if factor != T::default() {
            self.task.sums[at as usize] = self.task.sums[at as usize] + factor * partial;
        }
    }
}

impl<T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> Jet<T, SECOND>
    for TaskJet<'_, T, SECOND, ACTIVE, MUTABLE>
{
    const ACTIVE: u64 = ACTIVE;
    const MUTABLE: u64 = MUTABLE;

    fn arguments(&self) -> Arguments<'_> {
        Arguments(&self.arguments)
    }

    fn task(&mut self) -> Option<Task<'_, T>> {
        Some(Task { product: self.task.product, sums: self.task.sums })
    }

    fn push_first(&mut self, row: i64, column: i64, value: T) {
        match self.task.product {
            Wanted::Forward(direction) => self.add(row, direction[column as usize], value),
            Wanted::Reverse(weights) => self.add(column, weights[row as usize], value),
            Wanted::Value | Wanted::Second { .. } => {}
        }
    }

    fn push_second(&mut self, row: i64, [a, b]: [i64; 2], value: T) {
        if let Wanted::Second { weights, direction } = self.task.product {
            self.add(a, weights[row as usize] * direction[b as usize], value);
            if a != b {
                self.add(b, weights[row as usize] * direction[a as usize], value);
            }
        }
    }
}

/// Runs the function on its inputs and its outputs, and then the task.
type Call<'a, T> = &'a dyn Fn(&[T], &mut [T], Task<T>);

/// One call of a rule. Its outputs follow its inputs, in the values and in each of their shadows.
pub struct RuleCall<'a, T> {
    start: usize,
    inputs: usize,
    outputs: usize,
    call: Call<'a, T>,
}

impl<'a, T: Real> RuleCall<'a, T> {
    /// `range` is where the inputs start, their number, and that of the outputs.
    pub fn new(range: [i64; 3], call: Call<'a, T>) -> Self {
        let [start, inputs, outputs] = range.map(|count| count as usize);
        Self { start, inputs, outputs, call }
    }

    fn parts<'b>(&self, buffer: &'b [T]) -> (&'b [T], &'b [T]) {
        buffer[self.start..][..self.inputs + self.outputs].split_at(self.inputs)
    }

    fn parts_mut<'b>(&self, buffer: &'b mut [T]) -> (&'b mut [T], &'b mut [T]) {
        buffer[self.start..][..self.inputs + self.outputs].split_at_mut(self.inputs)
    }

    /// A product may rely on what the function has just left in a passive argument, so that runs again.
    fn again(&self, values: &[T], product: Wanted<T>, sums: &mut [T]) {
        let (inputs, before) = self.parts(values);
        let mut outputs = zeros(self.outputs);
        (self.call)(inputs, &mut outputs[..self.outputs], Task { product, sums });
        let squares = |sum: T, value: T| sum + value * value;
        let size = before.iter().copied().fold(T::default(), squares);
        let change =
            before.iter().zip(outputs.iter()).map(|(&a, &b)| a - b).fold(T::default(), squares);
        let has_changed = change > T::from_f64(1e-10) * size;
        assert!(
            !has_changed,
            "a function with a rule has given other outputs for the same arguments"
        );
    }

    /// Computes the outputs.
    pub fn value(&self, values: &mut [T]) {
        let (inputs, outputs) = self.parts_mut(values);
        (self.call)(inputs, outputs, Task { product: Wanted::Value, sums: &mut [] });
    }

    /// Adds to the tangents of the outputs.
    pub fn forward(&self, values: &[T], tangents: &mut [T]) {
        let (direction, sums) = self.parts_mut(tangents);
        self.again(values, Wanted::Forward(direction), sums);
    }

    /// Adds to the adjoints of the inputs.
    pub fn reverse(&self, values: &[T], adjoints: &mut [T]) {
        let (sums, weights) = self.parts_mut(adjoints);
        self.again(values, Wanted::Reverse(weights), sums);
    }

    /// Adds to the tangents of those what comes of the inputs' own.
    pub fn second(&self, values: &[T], adjoints: &[T], tangents: &[T], moved: &mut [T]) {
        let product =
            Wanted::Second { weights: self.parts(adjoints).1, direction: self.parts(tangents).0 };
        self.again(values, product, self.parts_mut(moved).0);
    }
}
