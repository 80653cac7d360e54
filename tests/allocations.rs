//! What `_into` calls ask of the allocator, apart from the check in debug builds.

use rolldiff::{Sparse, model};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static REQUESTED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTED.set(REQUESTED.get() + layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn bytes_requested<T>(call: impl FnOnce() -> T) -> usize {
    let before = REQUESTED.get();
    call();
    REQUESTED.get() - before
}

#[model(gradient, jvp, vjp, jacobian, sparse_jacobian, hessian, hvp, sparse_hessian, __unchecked)]
fn diffuse(x: &[f64]) -> f64 {
    let mut level = x.to_vec();
    while level.len() > 1 {
        level = level.windows(2).map(|w| (w[0] * w[1]).sin()).collect();
    }
    level[0]
}

#[test]
fn repeated_calls_allocate_nothing() {
    let (x, mut vector, mut matrix) = ([0.9; 12], [0.0; 12], [0.0; 144]);
    let (mut jacobian, mut hessian) = (Sparse::new(), Sparse::new());
    let mut round = || {
        [
            bytes_requested(|| diffuse::gradient_into(&x, &mut vector)),
            bytes_requested(|| diffuse::jvp_into(&x, &x, &mut [0.0])),
            bytes_requested(|| diffuse::vjp_into(&x, &[1.0], &mut vector)),
            bytes_requested(|| diffuse::jacobian_into(&x, &mut vector)),
            bytes_requested(|| diffuse::sparse_jacobian_into(&x, &mut jacobian)),
            bytes_requested(|| diffuse::hessian_into(&x, &mut matrix)),
            bytes_requested(|| diffuse::hvp_into(&x, &x, &mut vector)),
            bytes_requested(|| diffuse::sparse_hessian_into(&x, &mut hessian)),
        ]
    };
    assert_ne!(round(), [0; 8]);
    assert_eq!(round(), [0; 8]);
}

#[model(gradient, jvp, vjp)]
fn sum(x: &[f64]) -> f64 {
    x.windows(2).map(|w| (w[0] * w[1]).exp()).sum()
}

#[model(jvp, vjp, __unchecked)]
fn map(x: &[f64], y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = x.sin() * x;
    }
}

#[test]
fn maps_and_sums_need_no_memory_that_grows() {
    let round = |n: usize| {
        let (x, mut y, mut result) = (vec![0.5; n], vec![0.0; n], vec![0.0; n]);
        [
            bytes_requested(|| sum::gradient_into(&x, &mut result)),
            bytes_requested(|| sum::jvp_into(&x, &x, &mut [0.0])),
            bytes_requested(|| sum::vjp_into(&x, &[1.0], &mut result)),
            bytes_requested(|| map::jvp_into(&x, &mut y, &x, &mut result)),
            bytes_requested(|| map::vjp_into(&x, &mut y, &x, &mut result)),
        ]
    };
    round(100);
    assert_eq!(round(100_000), [0; 5]);
}

#[test]
fn a_released_pool_is_allocated_again() {
    let (x, mut gradient) = ([0.9; 12], [0.0; 12]);
    let mut call = || bytes_requested(|| diffuse::gradient_into(&x, &mut gradient));
    call();
    assert_eq!(call(), 0);
    rolldiff::release_memory();
    assert_ne!(call(), 0);
}

#[model(wrt(x), gradient, __unchecked)]
fn simulate(x: &[f64], steps: usize) -> f64 {
    let mut state = x.to_vec();
    for _ in 0..steps {
        for value in &mut state {
            *value -= 1e-5 * *value * *value;
        }
    }
    state.iter().sum()
}

#[test]
fn a_long_simulation_keeps_checkpoints_in_place_of_its_whole_tape() {
    let (x, steps, mut gradient) = ([1.0; 1000], 15_000, [0.0; 1000]);
    simulate::gradient_into(&x, steps / 3, &mut gradient);
    let bytes = bytes_requested(|| simulate::gradient_into(&x, steps, &mut gradient));
    assert!(bytes < 1 << 20, "three times the steps take {bytes} more bytes");
    let (mut value, mut slope) = (1.0, 1.0);
    for _ in 0..steps {
        slope *= 1.0 - 2e-5 * value;
        value -= 1e-5 * value * value;
    }
    assert!(
        gradient.iter().all(|entry| (entry - slope).abs() < 1e-11),
        "{} for {slope}",
        gradient[0]
    );
}

#[model(gradient, __unchecked)]
fn binned(x: &[f64]) -> f64 {
    let mut bins: Vec<Vec<f64>> = vec![Vec::new(); 2];
    for i in 0..x.len() {
        bins[i % 2].push(x[i]);
    }
    bins.iter().map(|bin| bin.iter().sum::<f64>().powi(2)).sum()
}

#[test]
fn pushes_to_an_inner_vec_take_memory_in_proportion() {
    let (x, mut gradient) = ([1.0; 4000], [0.0; 4000]);
    let bytes = bytes_requested(|| binned::gradient_into(&x, &mut gradient));
    assert!(bytes < 1000 * x.len() && gradient == [4000.0; 4000], "{bytes}");
}
