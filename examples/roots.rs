//! How the cost of a root's derivatives grows with a banded system.

use rolldiff::{model, root};
use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The energy of a rod whose temperatures `solution` balance `load`. Each one feels two neighbours
/// on either side.
#[model(wrt(load), gradient, hvp)]
fn energy(load: &[f64], solution: &[f64]) -> f64 {
    let u = root(solution.to_vec(), |u: &Vec<f64>| {
        let at = |i: usize| if i < u.len() { u[i] } else { 0.0 };
        let around =
            |i: usize| at(i.wrapping_sub(2)) + at(i.wrapping_sub(1)) + at(i + 1) + at(i + 2);
        (0..u.len()).map(|i| 4.0 * u[i] + u[i].powi(3) - around(i) - load[i]).collect()
    });
    u.iter().map(|u| u * u).sum()
}

/// The least time of a call in milliseconds, and the peak of the heap in megabytes, on a thread
/// with an empty pool.
fn measure(mut call: impl FnMut() + Send) -> (f64, f64) {
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let mut timed = move |_| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64()
    };
    let least = std::thread::scope(|scope| {
        scope.spawn(|| (0..20).map(&mut timed).fold(f64::INFINITY, f64::min)).join()
    });
    (1e3 * least.unwrap(), (PEAK.load(Relaxed) - before) as f64 / 1e6)
}

fn main() {
    println!("| Unknowns | `gradient` | `hvp` |\n|--:|--:|--:|");
    for n in [1_000, 10_000, 100_000] {
        let neighbours = |i: usize| i.min(2) + (n - 1 - i).min(2);
        let (load, solution): (Vec<f64>, _) =
            ((0..n).map(|i| 5.0 - neighbours(i) as f64).collect(), vec![1.0; n]);
        let mut result = vec![0.0; n];
        let first = measure(|| _ = black_box(energy::gradient_into(&load, &solution, &mut result)));
        // Far from the ends, a uniform change of the load moves each temperature by a third of it.
        assert!((result[n / 2] - 2.0 / 3.0).abs() < 1e-9);
        let second =
            measure(|| _ = black_box(energy::hvp_into(&load, &solution, &solution, &mut result)));
        println!(
            "| {n} | {:.2} ms, {:.1} MB | {:.2} ms, {:.1} MB |",
            first.0, first.1, second.0, second.1
        );
    }
}
