//! What derivatives do with the caller's pool.

use crate::harness::{Mesh, fine_pools, pools, wave};
use rayon::prelude::*;
use rolldiff::model;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

#[model(wrt(x), gradient, sparse_hessian)]
fn energy(x: &[f64], edges: &[(usize, usize)]) -> f64 {
    edges.par_iter().map(|&(a, b)| (x[a] - x[b]).cos()).sum()
}

#[test]
fn a_panic_reaches_the_caller_and_leaves_the_pools_usable() {
    let (x, edges) = (wave(20_000, 1.7), Mesh::new(20_000).near);
    let mut broken = edges.clone();
    broken[31_000].1 = x.len();
    for pool in pools() {
        let before = pool.install(|| energy::gradient(&x, &edges));
        let failed =
            catch_unwind(AssertUnwindSafe(|| pool.install(|| energy::gradient(&x, &broken))));
        assert!(failed.unwrap_err().downcast::<String>().unwrap().contains("index out of bounds"));
        assert_eq!(pool.install(|| energy::gradient(&x, &edges)), before);
    }
}

#[test]
fn so_does_one_while_tapes_are_being_filled() {
    #[model(wrt(x), gradient, sparse_hessian)]
    fn chains(x: &[f64], lists: &[Vec<usize>]) -> f64 {
        let chain = |list: &Vec<usize>| list.iter().fold(1.0, |u, &j| (u * x[j]).sin());
        let ends: Vec<f64> = lists.par_iter().map(chain).collect();
        ends.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }
    let (x, lists) = (wave(200, 1.7), Mesh::new(200).lists);
    let mut broken = lists.clone();
    broken[151][2] = x.len();
    let both = || (chains::gradient(&x, &lists), chains::sparse_hessian(&x, &lists));
    for pool in fine_pools() {
        let before = pool.install(both);
        let fails = |call: &(dyn Fn() + Sync)| {
            catch_unwind(AssertUnwindSafe(|| pool.install(call))).is_err()
        };
        assert!(fails(&|| drop(chains::gradient(&x, &broken))));
        assert!(fails(&|| drop(chains::sparse_hessian(&x, &broken))));
        assert_eq!(pool.install(both), before);
    }
}

/// Notes the threads that call it. The first waits until there are `wanted`.
struct Visitors {
    seen: Mutex<BTreeSet<Option<usize>>>,
    arrival: Condvar,
    wanted: usize,
}

impl Visitors {
    fn visit(&self) {
        let mut seen = self.seen.lock().unwrap();
        if seen.insert(rayon::current_thread_index()) {
            self.arrival.notify_all();
            let is_early = |seen: &mut BTreeSet<_>| seen.len() < self.wanted;
            drop(self.arrival.wait_timeout_while(seen, Duration::from_secs(60), is_early));
        }
    }
}

#[model(wrt(x), gradient)]
fn visited(x: &[f64], visitors: &Visitors) -> f64 {
    let term = |x: &f64| {
        visitors.visit();
        x.sin()
    };
    x.par_iter().map(term).sum()
}

fn visitors(len: usize, wanted: usize) -> Vec<Option<usize>> {
    let visitors = Visitors { seen: Mutex::default(), arrival: Condvar::new(), wanted };
    let x = wave(len, 1.7);
    let gradient = pools()[1].install(|| visited::gradient(&x, &visitors));
    assert!((gradient[len - 1] - x[len - 1].cos()).abs() < 1e-15);
    visitors.seen.into_inner().unwrap().into_iter().collect()
}

#[test]
fn a_long_loop_runs_on_the_callers_pool() {
    assert_eq!(visitors(50_000, 2), [Some(0), Some(1)]);
}

#[test]
fn so_does_the_recording_of_a_tape() {
    let visitors = Visitors { seen: Mutex::default(), arrival: Condvar::new(), wanted: 2 };
    let x = wave(50_000, 1.7);
    #[model(wrt(x), sparse_jacobian)]
    fn squared(x: &[f64], visitors: &Visitors) -> f64 {
        let term = |x: &f64| {
            visitors.visit();
            x.sin()
        };
        x.par_iter().map(term).sum::<f64>().powi(2)
    }
    let jacobian = pools()[1].install(|| squared::sparse_jacobian(&x, &visitors));
    assert!(rolldiff::__private::fill_of(&jacobian).is_some());
    assert_eq!(visitors.seen.into_inner().unwrap().len(), 2);
}

#[test]
fn a_short_loop_stays_on_one_thread() {
    assert_eq!(visitors(100, 1).len(), 1);
}

#[test]
fn singles_and_generic_floats() {
    #[model(gradient)]
    fn squares<T: num_traits::Float + Send + Sync + std::iter::Sum>(x: &[T]) -> T {
        x.par_windows(2).map(|x| x[0] * x[1]).sum()
    }
    let x: Vec<f32> = (0..100_000).map(|i| (i % 7) as f32).collect();
    let gradient = squares::gradient(&x);
    assert!(x.windows(3).zip(&gradient[1..]).all(|(x, &slope)| slope == x[0] + x[2]));
}

#[test]
fn a_maximum() {
    #[model(jvp, gradient)]
    fn highest(x: &[f64]) -> f64 {
        x.par_iter().map(|x| x * x).reduce(|| f64::NEG_INFINITY, f64::max)
    }
    let mut x = wave(100_000, 1.7);
    x[77_777] = -3.0;
    assert_eq!(highest::gradient(&x)[77_777], -6.0);
    assert_eq!(highest::jvp(&x, &vec![1.0; x.len()]), [-6.0]);
}
