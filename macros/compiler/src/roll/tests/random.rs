//! Random repetitive programs with near misses. `Program` checks each result against the original.

use super::program::{Program, Value};
use crate::graph::{Prim, mix};

const SEEDS: u64 = 200;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = mix(self.0, 1);
        (self.0 % limit as u64) as usize
    }
}

fn leaf<'a>(p: &'a Program, choices: &mut Random, i: usize) -> Value<'a> {
    match choices.below(10) {
        0 => p.number(0.5 + choices.below(3) as f64),
        1 => p.number(1.25 + i as f64),
        2 => p.x(choices.below(5)),
        3 => p.data(7 * (i / 3) + i % 3),
        4 => p.x(i * i % 11),
        5 => p.variable(),
        _ => p.x(i * (1 + choices.below(2)) + choices.below(3)),
    }
}

/// Keeps values bounded, so that reordered sums stay close.
fn operation<'a>(choices: &mut Random, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    match choices.below(7) {
        0 => a + b,
        1 => a - b,
        2 => a * b.call(Prim::Tanh),
        3 => a.call(Prim::Sin),
        4 => a / (2.0 + b.squared()),
        5 => a.0.x(1).is_below(a.0.data(choices.below(9))).select(a, b),
        _ => a.with(Prim::Max, b.call(Prim::Neg)),
    }
}

/// Every iteration replays the same choices, but for a few that it gets wrong.
fn add_phase<'a>(p: &'a Program, random: &mut Random, shared: &mut Vec<Value<'a>>) {
    let iterations = 4 + random.below(25);
    let length = 1 + random.below(8);
    let seed = random.below(1 << 30) as u64;
    let looks_back = random.below(2) == 0;
    let miss_rate = [15, 100, 10_000][random.below(3)];
    let mut previous: Vec<Value> = (0..length).map(|k| p.x(k)).collect();
    let mut sums = [p.number(0.0), p.x(0)];
    for i in 0..iterations {
        let mut own: Vec<Value> = Vec::new();
        for k in 0..length {
            let is_miss = random.below(miss_rate) == 0;
            let choices = &mut Random(mix(seed, if is_miss { random.0 } else { k as u64 }));
            let [a, b] = [(); 2].map(|()| match choices.below(7) {
                0..3 if k > 0 => own[choices.below(k)],
                3 if looks_back => previous[choices.below(length)],
                4 => shared[choices.below(shared.len())],
                _ => leaf(p, choices, i),
            });
            own.push(operation(choices, a, b));
            match (choices.below(7), choices.below(2)) {
                (0 | 1, _) => p.push(own[k]),
                (2, sum) => sums[sum] = sums[sum] + own[k],
                (3, sum) => sums[sum] = sums[sum] - own[k],
                _ => {}
            }
        }
        previous = own;
        if random.below(20) == 0 {
            shared.push(previous[0]);
        }
    }
    sums.into_iter().chain([previous[length - 1]]).for_each(|value| p.push(value));
    shared.extend(sums);
}

#[test]
fn rolled_programs_compute_what_the_originals_do() {
    let mut with_equations = 0;
    let mut with_recurrences = 0;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let p = Program::small();
        let mut random = Random(seed);
        let mut shared = vec![p.x(3).call(Prim::Exp)];
        for _ in 0..=random.below(3) {
            add_phase(&p, &mut random, &mut shared);
        }
        p.equations(false);
        with_equations += u64::from(!p.equations(true).loops.is_empty());
        with_recurrences += u64::from(p.recurrence().is_some());
    }
    assert!(
        with_equations > SEEDS / 2 && with_recurrences > SEEDS / 4,
        "{with_equations}, {with_recurrences}"
    );
}
