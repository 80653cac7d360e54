//! Runs a list of products on threads.
//!
//! The steps are cut into *chunks* of consecutive ones. A step's *level* is one more than that of
//! anything that it reads from another chunk, so the chunks of one level can run at once. The parts
//! of a parallel loop read nothing from each other, which keeps the levels few.

use super::Elements;
use super::program::Value;
use crate::Real;
use crate::heap::Vec;
use crate::lists::Lists;
use crate::tape::sweeps::product;
use crate::threads::{Cells, Join, Sink, Stripes, Sums, Team, both, least};

/// Fewer steps are not worth a task.
const CHUNK: u32 = 1 << 14;

/// In additions: a product from the work array.
const PRODUCT_COST: i64 = 6;

/// The order in which threads take the steps.
pub struct Levels {
    chunk: u32,
    /// By level: the numbers of its steps, ascending.
    steps: Lists<u32>,
}

impl Levels {
    fn of(elements: &Elements) -> Self {
        let chunk = least(CHUNK, 8);
        let mut levels: Vec<u32> = Vec::with_capacity(elements.steps.len());
        for (step, number) in elements.steps.iter().zip(0_u32..) {
            let after = |value: Value| {
                let other = value.checked_sub(elements.first_step as Value)?;
                Some(levels[other as usize] + u32::from(other < number - number % chunk))
            };
            let operands = [step.addend, step.factors[0], step.factors[1]];
            levels.push(operands.into_iter().filter_map(after).max().unwrap_or(0));
        }
        let count = levels.iter().max().map_or(0, |&last| last as usize + 1);
        let steps = Lists::group(count, |sink| {
            levels.iter().zip(0..).for_each(|(&level, number)| sink.put(level as usize, number))
        });
        Self { chunk, steps }
    }

    /// Runs the steps of these `numbers`, which are of one level.
    fn run<T: Real>(&self, join: Join, elements: &Elements, numbers: &[u32], work: &Cells<T>) {
        if numbers.len() > 2 * self.chunk as usize {
            let middle = numbers[numbers.len() / 2] / self.chunk * self.chunk;
            let (low, high) = numbers.split_at(numbers.partition_point(|&number| number < middle));
            both(
                join,
                || self.run(join, elements, low, work),
                || self.run(join, elements, high, work),
            );
            return;
        }
        let work = work.share();
        for &number in numbers {
            let step = &elements.steps[number as usize];
            let [a, b] = step.factors.map(|value| work.get(value as usize));
            work.set(
                elements.first_step + number as usize,
                work.get(step.addend as usize) + product(a, b),
            );
        }
    }
}

/// [`Elements::run`] on threads.
pub fn fill<T: Real>(join: Join, elements: &Elements, work: &mut [T], values: &mut [T]) {
    let levels = elements.levels.get_or_init(|| Levels::of(elements));
    let cells = Cells::new(work);
    (0..levels.steps.len())
        .for_each(|level| levels.run(join, elements, &levels.steps[level], &cells));

    let work = &*work;
    let multiply = |[a, b]: [Value; 2]| product(work[a as usize], work[b as usize]);
    let team = Team::new(join, values.len() as i64, PRODUCT_COST);
    let stripes = Stripes::new(&team, values, [1, 0, 0]);
    team.run::<T, 0>(&|part| {
        let own = stripes.take(part).1.iter_mut().zip(&elements.assignments[part.range()]);
        own.for_each(|(value, &factors)| *value = multiply(factors));
        []
    });

    let team = Team::new(join, elements.additions.len() as i64, PRODUCT_COST);
    let sums = Sums::new(&team, values.len());
    team.run::<T, 0>(&|part| {
        let mut window = sums.window(part, 1);
        for &(position, factors) in &elements.additions[part.range()] {
            window.put(position.into(), multiply(factors));
        }
        []
    });
    sums.add_to(values);
}
