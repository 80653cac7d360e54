//! Every way to get a derivative from a random tape, against dense forward propagation.

use crate::random::Random;
use rolldiff::__private::{self as rt, Fill, Tape};
use rolldiff::{Real, Sparse};

static MODEL: u8 = 0;
const PAIRS: [[(u8, u8); 2]; 4] =
    [[(0, 0), (1, 0)], [(1, 1), (2, 2)], [(2, 1), (2, 0)], [(2, 2), (2, 1)]];

/// A number, or `None` outside the structure.
type Entry = Option<f64>;

fn times(a: Entry, b: Entry) -> Entry {
    a.zip(b).map(|(a, b)| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
}

fn accumulate(sum: &mut Entry, term: Entry) {
    *sum = term.map(|term| term + sum.unwrap_or(0.0)).or(*sum);
}

/// A tape, with the whole gradient and Hessian of each of its vertices.
struct Case<T: Real> {
    tape: Tape<T>,
    n: usize,
    gradients: Vec<Vec<Entry>>,
    hessians: Vec<Vec<Entry>>,
    outputs: Vec<usize>,
    weights: Vec<f64>,
}

/// Never negative, so that nothing cancels and every order of operations meets the same zeros and
/// infinities.
fn number(random: &mut Random, hostile: bool) -> f64 {
    match random.below(24) {
        0..4 => 0.0,
        4 if hostile => f64::NAN,
        5 if hostile => f64::INFINITY,
        _ => random.between(0.3, 1.0),
    }
}

impl<T: Real> Case<T> {
    fn random(random: &mut Random, n: usize, m: usize) -> Self {
        let gradients =
            (0..=n).map(|id| (1..=n).map(|input| (input == id).then_some(1.0)).collect()).collect();
        let hessians = vec![vec![None; n * n]; n + 1];
        let mut case = Self {
            tape: Tape::take(n),
            n,
            gradients,
            hessians,
            outputs: Vec::new(),
            weights: Vec::new(),
        };
        let (hostile, depth) = (random.below(2) == 0, random.below(8));
        for _ in 0..random.below(50) {
            let newest = case.gradients.len() - 1;
            let from = [(); 3].map(|()| match random.below(10) {
                0 => 0,
                choice if choice > depth => random.below(n + 1),
                _ if random.below(2) == 0 => newest.saturating_sub(random.below(2)),
                _ => random.below(newest + 1),
            });
            let pairs = PAIRS.get(random.below(2 * PAIRS.len())).copied();
            let partials = [(); 3].map(|()| number(random, hostile));
            case.record(from, partials, pairs, [(); 2].map(|()| number(random, hostile)));
        }
        for _ in 0..m {
            let count = case.gradients.len();
            let among = if random.below(2) == 0 { count } else { count.min(6) };
            let id = count - 1 - random.below(among);
            case.tape.output(id as i64);
            case.outputs.push(id);
            case.weights.push(number(random, false));
        }
        case
    }

    fn record(
        &mut self,
        from: [usize; 3],
        partials: [f64; 3],
        pairs: Option<[(u8, u8); 2]>,
        second: [f64; 2],
    ) {
        let (ids, first) = (from.map(|id| id as i64), partials.map(T::from_f64));
        let id = match pairs {
            Some(pairs) => self.tape.record_curved(ids, first, pairs, second.map(T::from_f64)),
            None => self.tape.record(ids, first),
        };
        if from == [0; 3] {
            return assert_eq!(id, 0);
        }
        assert_eq!(id as usize, self.gradients.len());
        let mut hessian = combine(&self.hessians, &from, &partials, self.n * self.n);
        for (&(a, b), second) in pairs.iter().flatten().zip(second) {
            for &(a, b) in &[(a, b), (b, a)][..if a == b { 1 } else { 2 }] {
                let (left, right) =
                    (&self.gradients[from[a as usize]], &self.gradients[from[b as usize]]);
                for (place, sum) in hessian.iter_mut().enumerate() {
                    accumulate(
                        sum,
                        times(Some(second), times(left[place / self.n], right[place % self.n])),
                    );
                }
            }
        }
        self.hessians.push(hessian);
        self.gradients.push(combine(&self.gradients, &from, &partials, self.n));
    }

    fn jacobian(&self) -> Vec<Entry> {
        self.outputs.iter().flat_map(|&id| self.gradients[id].clone()).collect()
    }

    fn hessian(&self) -> Vec<Entry> {
        combine(&self.hessians, &self.outputs, &self.weights, self.n * self.n)
    }

    fn weights(&self) -> Vec<T> {
        self.weights.iter().copied().map(T::from_f64).collect()
    }
}

fn combine(vectors: &[Vec<Entry>], ids: &[usize], factors: &[f64], len: usize) -> Vec<Entry> {
    let mut sum = vec![None; len];
    for (&id, &factor) in ids.iter().zip(factors) {
        sum.iter_mut()
            .zip(&vectors[id])
            .for_each(|(sum, &entry)| accumulate(sum, times(Some(factor), entry)));
    }
    sum
}

fn assert_close<T: Real>(found: &[T], expected: &[Entry], context: &str) {
    let tolerance = if size_of::<T>() == 8 { 1e-12 } else { 1e-4 };
    assert_eq!(found.len(), expected.len(), "{context}");
    for (place, (found, expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected) = (found.to_f64(), expected.unwrap_or(0.0));
        let same = found == expected || found.is_nan() && expected.is_nan();
        assert!(
            same || (found / expected - 1.0).abs() < tolerance,
            "{context}, entry {place}: {found} for {expected}"
        );
    }
}

/// A matrix, and the entries that any tape has given it so far.
#[derive(Default)]
struct Growing<T> {
    matrix: Sparse<T>,
    seen: Vec<bool>,
}

impl<T: Real> Growing<T> {
    fn check(&mut self, expected: &[Entry], context: &str, fill: impl FnOnce(&mut Sparse<T>)) {
        let (revision, before) = (self.matrix.revision(), self.seen.clone());
        self.seen.resize(expected.len(), false);
        self.seen.iter_mut().zip(expected).for_each(|(seen, entry)| *seen |= entry.is_some());
        fill(&mut self.matrix);
        let (matrix, n) = (&self.matrix, self.matrix.ncols());
        assert_eq!(
            matrix.revision(),
            revision + u64::from(revision == 0 || before != self.seen),
            "{context}"
        );
        let places = (0..expected.len())
            .filter(|&place| self.seen[place])
            .map(|place| (place / n, place % n));
        let places: Vec<_> =
            places.filter(|(row, col)| !matrix.is_symmetric() || row >= col).collect();
        assert_eq!(
            matrix.triplets().map(|(row, col, _)| (row, col)).collect::<Vec<_>>(),
            places,
            "{context}"
        );
        assert_close(matrix.to_dense().as_slice(), expected, context);
    }
}

/// Several tapes of one size refill the same matrices, and one of them comes twice.
fn check_seed<T: Real>(seed: u64) {
    let mut random = Random(seed);
    let (n, m) = (random.below(21), random.below(21));
    let mut sparse = [Fill::Elements, Fill::Colours]
        .map(|fill| (fill, Growing::<T>::default(), Growing::default()));
    rt::force_level(rt::Level::testable().get(seed as usize % 2).copied());
    for round in [1, 2, 2, 1] {
        let mut case = Case::<T>::random(&mut Random(1000 * seed + round), n, m);
        let (jacobian, hessian, weights) = (case.jacobian(), case.hessian(), case.weights());
        let mut dense = vec![T::from_f64(-1.0); m * n];
        case.tape.jacobian(&mut dense);
        assert_close(&dense, &jacobian, &format!("seed {seed}, dense Jacobian"));
        let mut dense = vec![T::from_f64(-1.0); n * n];
        case.tape.hessian(&weights, &mut dense);
        assert_close(&dense, &hessian, &format!("seed {seed}, dense Hessian"));
        for (fill, first, second) in &mut sparse {
            rt::force_fill(Some(*fill));
            let context = format!("seed {seed}, {fill:?}");
            first.check(&jacobian, &format!("{context} Jacobian"), |j| {
                case.tape.sparse_jacobian(&MODEL, j)
            });
            second.check(&hessian, &format!("{context} Hessian"), |h| {
                case.tape.sparse_hessian(&MODEL, &weights, h)
            });
            assert_eq!([rt::fill_of(&first.matrix), rt::fill_of(&second.matrix)], [Some(*fill); 2]);
        }
    }
    rt::force_fill(None);
    rt::force_level(None);
}

const SEEDS: u64 = if cfg!(debug_assertions) { 100 } else { 5000 };

#[test]
fn all_ways_agree_with_the_oracle_in_f64() {
    (0..SEEDS).for_each(check_seed::<f64>);
}

#[test]
fn all_ways_agree_with_the_oracle_in_f32() {
    (SEEDS..SEEDS * 3 / 2).for_each(check_seed::<f32>);
}
