//! How the cost of sparse derivatives grows with a network, and what one output and a
//! generic float cost.

use rolldiff::{Sparse, model};
use std::hint::black_box;
use std::time::Instant;

/// Flows along the pipes of a network first, and the balance of each junction after.
#[model(wrt(head), sparse_jacobian, weighted_sparse_hessian)]
fn network(head: &[f64], pipes: &[[usize; 2]], balance: &mut [f64]) {
    let flows: Vec<f64> = pipes.iter().map(|&[from, to]| (head[from] - head[to]).tanh()).collect();
    balance.fill(0.0);
    for (&[from, to], flow) in pipes.iter().zip(&flows) {
        balance[from] -= flow;
        balance[to] += flow;
    }
}

#[model(wrt(x), sparse_jacobian, each_output)]
fn constraints(x: &[f64; 1002], g: &mut [f64; 1000]) {
    let load = (x[0] * x[1001]).exp();
    for i in 0..1000 {
        g[i] = load * (x[i] - x[i + 1]).sin() + (1.0 + x[i + 2] * x[i + 2]).ln();
    }
}

#[model(gradient)]
fn concrete(x: &[f64]) -> f64 {
    x.iter().map(|&x| x * (-0.5 * x * x).exp()).sum()
}

#[model(gradient)]
fn generic<T: num_traits::Float>(x: &[T]) -> T {
    x.iter().fold(T::zero(), |sum, &x| sum + x * (T::from(-0.5).unwrap() * x * x).exp())
}

/// The least time of `rounds` batches of `calls`, in seconds for one call.
fn fastest(rounds: u32, calls: u32, mut work: impl FnMut()) -> f64 {
    let mut batch = || {
        let start: Instant = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed().as_secs_f64() / f64::from(calls)
    };
    (0..rounds).map(|_| batch()).fold(f64::INFINITY, f64::min)
}

/// Each junction is joined to the next one and to two others within a few hundred places, as in a
/// numbered mesh.
fn pipes(junctions: usize) -> Vec<[usize; 2]> {
    let near = |from: usize, salt: usize| (from + 2 + (from * salt) % 509) % junctions;
    (0..junctions)
        .flat_map(|from| {
            [(from + 1) % junctions, near(from, 7919), near(from, 104_729)].map(|to| [from, to])
        })
        .collect()
}

fn time_network(name: &str, fill: impl Fn(&[f64], &[[usize; 2]], &mut [f64], &mut Sparse<f64>)) {
    let mut refills: Vec<f64> = Vec::new();
    for junctions in [100_000, 1_000_000] {
        let head: Vec<f64> = (0..junctions).map(|i| (i as f64).sin()).collect();
        let (pipes, mut balance, mut matrix) =
            (pipes(junctions), vec![0.0; junctions], Sparse::new());
        let first: f64 = fastest(1, 1, || fill(&head, &pipes, &mut balance, &mut matrix));
        let refill: f64 = fastest(5, 1, || fill(&head, &pipes, &mut balance, &mut matrix));
        println!(
            "{name:8} {junctions:9} inputs, {:8} entries: refill {:7.1} ms, first call {:4.1} refills",
            matrix.nnz(),
            1e3 * refill,
            first / refill
        );
        refills.push(refill);
    }
    println!("{name:8} ten times the size costs {:.1} times as much", refills[1] / refills[0]);
}

fn time_outputs() {
    let x: [f64; 1002] = std::array::from_fn(|i| (i as f64).cos());
    let (mut g, mut matrix, mut row, mut i) = ([0.0; 1000], Sparse::new(), Sparse::new(), 0);
    let all: f64 = fastest(50, 20, || constraints(black_box(&x), black_box(&mut g)));
    let all_rows: f64 =
        fastest(50, 20, || constraints::sparse_jacobian_into(black_box(&x), &mut g, &mut matrix));
    let mut next = || {
        i = (i + 387) % 1000;
        i
    };
    let one: f64 =
        fastest(50, 1000, || _ = black_box(constraints::output(black_box(&x), &mut g, next())));
    let one_row: f64 = fastest(50, 1000, || {
        _ = black_box(constraints::output_gradient_into(black_box(&x), &mut g, next(), &mut row))
    });
    println!("one output of 1000:  {:5.0} ns, {:.2}% of all", 1e9 * one, 100.0 * one / all);
    println!(
        "with its gradient:   {:5.0} ns, {:.2}% of the whole Jacobian",
        1e9 * one_row,
        100.0 * one_row / all_rows
    );
}

fn time_forms() {
    type Gradient = fn(&[f64], &mut [f64]) -> f64;
    let (x, mut gradient): (Vec<f64>, Vec<f64>) =
        ((0..1000).map(|i| f64::from(i).sin()).collect(), vec![0.0; 1000]);
    let forms: [Gradient; 2] = [concrete::gradient_into, generic::gradient_into];
    let [concrete, generic] =
        forms.map(|form| fastest(50, 20, || _ = black_box(form(black_box(&x), &mut gradient))));

    println!("a generic float:     {:.2} times f64", generic / concrete);
}

fn main() {
    let weights: Vec<f64> = (0..1_000_000).map(|i| f64::from(i % 7) - 3.0).collect();
    time_network("Jacobian", network::sparse_jacobian_into);
    time_network("Hessian", |head, pipes, balance, matrix| {
        network::weighted_sparse_hessian_into(head, pipes, balance, &weights[..head.len()], matrix)
    });
    time_outputs();
    time_forms();
}
