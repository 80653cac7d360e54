//! Times derivatives on one thread and on all, and a batch of Jacobians beside single calls.

use rayon::prelude::*;
use rolldiff::{Sparse, model};
use std::hint::black_box;
use std::time::Instant;

const NODES: usize = 100_000;
const ITEMS: usize = 1_000_000;

struct Bond {
    from: usize,
    to: usize,
    stiffness: f64,
}

/// The energy of a net of bonds.
#[model(wrt(x), gradient, sparse_hessian)]
fn net(x: &[f64], edges: &[(usize, usize)]) -> f64 {
    let bond = |d: f64| (1.0 + d * d).ln() * (-0.1 * d * d).exp() + (3.0 * d).cos();
    edges.par_iter().map(|&(a, b)| bond(x[a] - x[b])).sum()
}

/// A net with a struct for each bond, which sends its Hessian through the tape.
#[model(wrt(x), sparse_hessian)]
fn net_of_structs(x: &[f64], bonds: &[Bond]) -> f64 {
    bonds.par_iter().map(|bond| bond.stiffness * (x[bond.from] - x[bond.to]).cos()).sum()
}

/// Pendulums that each take their own number of steps, and are then compared.
#[model(gradient)]
fn pendulums(angles: &[f64]) -> f64 {
    let swing = |(i, &angle): (usize, &f64)| {
        let step = |(angle, speed): (f64, f64), _| (angle + 0.1 * speed, speed - 0.1 * angle.sin());
        (0..20 + i % 20).fold((angle, 0.0), step).0
    };
    let ends: Vec<f64> = angles.par_iter().enumerate().map(swing).collect();
    ends.par_windows(2).map(|pair| pair[0] * pair[1]).sum()
}

/// Where a camera sees a point. The inputs are a rotation vector, a translation, a focal length, two
/// terms of distortion, and the point.
#[model(jacobian)]
fn project(x: &[f64; 12]) -> [f64; 2] {
    let [wx, wy, wz, tx, ty, tz, focal, k1, k2, px, py, pz] = *x;
    let angle = (wx * wx + wy * wy + wz * wz).sqrt();
    let (axis, point) = ([wx / angle, wy / angle, wz / angle], [px, py, pz]);
    let (sin, cos) = angle.sin_cos();
    let along = (1.0 - cos) * (axis[0] * px + axis[1] * py + axis[2] * pz);
    let turned = |i: usize| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        cos * point[i] + sin * (axis[j] * point[k] - axis[k] * point[j]) + along * axis[i]
    };
    let depth = turned(2) + tz;
    let (u, v) = (-(turned(0) + tx) / depth, -(turned(1) + ty) / depth);
    let r2 = u * u + v * v;
    let scale = focal * (1.0 + r2 * (k1 + k2 * r2));
    [scale * u, scale * v]
}

#[model(sparse_jacobian)]
fn project_all(items: &[[f64; 12]], pixels: &mut [[f64; 2]]) {
    pixels.par_iter_mut().zip(items).for_each(|(pixel, item)| *pixel = project(item));
}

/// The fastest of some calls, in milliseconds.
fn fastest(calls: usize, mut call: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        call();
        1e3 * start.elapsed().as_secs_f64()
    };
    (0..calls).map(once).fold(f64::INFINITY, f64::min)
}

fn row(name: &str, calls: usize, mut call: impl FnMut() + Send) {
    let [one, all] = [1, rayon::current_num_threads()].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.expect("threads can be started").install(|| fastest(calls, &mut call))
    });
    println!("| {name} | {one:.2} | {all:.2} | {:.2} |", one / all);
}

fn wave(i: usize) -> f64 {
    (i as f64).sin()
}

fn time_net(name: &str, partner: impl Fn(usize, usize) -> usize) {
    let x: Vec<f64> = (0..NODES).map(wave).collect();
    let edges: Vec<(usize, usize)> =
        (0..NODES).flat_map(|i| [1, 2, 40, 41].map(|k| (i, partner(i, k) % NODES))).collect();
    let (mut gradient, mut hessian) = (vec![0.0; NODES], Sparse::new());
    row(&format!("{name}, `gradient`"), 100, || _ = net::gradient_into(&x, &edges, &mut gradient));
    row(&format!("{name}, `sparse_hessian`"), 100, || {
        net::sparse_hessian_into(&x, &edges, &mut hessian);
    });
}

fn time_tapes() {
    let x: Vec<f64> = (0..NODES).map(wave).collect();
    let bond = |i: usize| Bond { from: i, to: (i + 40) % NODES, stiffness: 2.0 + wave(i) };
    let bonds: Vec<Bond> = (0..NODES).map(bond).collect();
    let (mut gradient, mut hessian) = (vec![0.0; NODES], Sparse::new());
    row("100,000 bonds as structs, `sparse_hessian` from a tape", 20, || {
        net_of_structs::sparse_hessian_into(&x, &bonds, &mut hessian);
    });
    row("100,000 simulations of 20 to 39 steps, `gradient`", 20, || {
        pendulums::gradient_into(&x, &mut gradient);
    });
}

fn time_batch() {
    let item =
        |i: usize| std::array::from_fn(|k| wave(12 * i + k) + if k == 5 { 9.0 } else { 0.0 });
    let items: Vec<[f64; 12]> = (0..ITEMS).map(item).collect();
    let (mut pixels, mut blocks) = (vec![[0.0; 2]; ITEMS], vec![[0.0; 24]; ITEMS]);
    let singly = fastest(10, || {
        for ((item, pixel), block) in items.iter().zip(&mut pixels).zip(&mut blocks) {
            *pixel = project::jacobian_into(black_box(item), &mut block[..]);
        }
    });
    println!("| a million Jacobians of 2 by 12, in single calls | {singly:.2} | | |");
    // Kept matrices need memory that a virtual machine's host may have yet to provide.
    let mut kept: Vec<Sparse<f64>> = Vec::new();
    row("as one `sparse_jacobian`, first call, in memory never used", 3, || {
        kept.push(project_all::sparse_jacobian(&items, &mut pixels));
    });
    let mut matrix = kept.swap_remove(0);
    drop(kept);
    row(
        "as one `sparse_jacobian`, first call, in memory that the system has used before",
        10,
        || {
            black_box(project_all::sparse_jacobian(&items, &mut pixels));
        },
    );
    row("as one `sparse_jacobian`, refill", 10, || {
        project_all::sparse_jacobian_into(&items, &mut pixels, &mut matrix);
    });
    let last = |block: &[f64]| block[block.len() - 1];
    assert!((last(matrix.values()) - last(blocks.as_flattened())).abs() < 1e-12);
}

fn main() {
    let threads = rayon::current_num_threads();
    println!("| Work | 1 thread, ms | {threads} threads, ms | Gain |");
    println!("|---|--:|--:|--:|");
    time_net("400,000 bonds to neighbours", |i, k| i + k);
    time_net("400,000 bonds to any node", |i, k| (i + k) * 7919 * k);
    time_tapes();
    time_batch();
}
