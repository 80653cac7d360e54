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
