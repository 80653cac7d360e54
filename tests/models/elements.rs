//! Sparse matrices that are assembled from the terms of loops over index tables.

use crate::harness::{assert_close, random};
use rolldiff::__private::{Level, force_level};
use rolldiff::{Sparse, model};

#[model(wrt(x), jacobian, sparse_jacobian, weighted_hessian, weighted_sparse_hessian, explain)]
fn network(x: &[f64], pipes: &[[usize; 2]], fixed: &[usize], y: &mut [f64]) -> f64 {
    y.fill(0.0);
    let mut energy = 0.0;
    for &[a, b] in pipes {
        let drop = x[a] - 0.5 * x[b];
        let flow = if drop > 0.0 { drop.powf(1.5) } else { drop * x[a] };
        y[a] -= flow;
        y[b] += flow;
        energy += flow * drop;
    }
    for &node in fixed {
        y[node] += x[node].ln();
    }
    energy
}

fn pairs(count: usize, nodes: usize, seed: u64) -> Vec<[usize; 2]> {
    let node = |value: &f64| (value * 1e6) as usize % nodes;
    random(2 * count, seed).chunks(2).map(|pair| [node(&pair[0]), node(&pair[1])]).collect()
}

#[test]
fn elements_agree_with_the_dense_matrices() {
    for name in ["sparse_jacobian", "weighted_sparse_hessian"] {
        assert_eq!(network::explain().function(name).unwrap().tier, Some("elements"));
    }
    let (mut jacobian, mut hessian) = (Sparse::new(), Sparse::new());
    // Among so few nodes, pipes repeat and join a node to itself.
    for (seed, (n, count)) in
        (0..).zip([(5, 0), (5, 3), (5, 40), (5, 40), (30, 17), (30, 300), (1, 9)])
    {
        let (x, w, mut y) = (random(n, seed), random(n + 1, 9), vec![0.0; n]);
        let (pipes, fixed) = (pairs(count, n, seed + 50), [0, n / 2]);
        let first = network::jacobian(&x, &pipes, &fixed, &mut y);
        let second = network::weighted_hessian(&x, &pipes, &fixed, &mut y, &w);
        for &level in Level::testable() {
            force_level(Some(level));
            network::sparse_jacobian_into(&x, &pipes, &fixed, &mut y, &mut jacobian);
            network::weighted_sparse_hessian_into(&x, &pipes, &fixed, &mut y, &w, &mut hessian);
            assert_close(jacobian.to_dense().as_slice(), first.as_slice(), 1e-12, "the Jacobian");
            assert_close(hessian.to_dense().as_slice(), second.as_slice(), 1e-12, "the Hessian");
        }
    }
}

#[test]
fn a_row_that_is_assigned_twice_keeps_the_last() {
    #[model(wrt(x), sparse_jacobian)]
    fn scatter(x: &[f64], rows: &[usize], y: &mut [f64]) {
        y.fill(0.0);
        for (i, &row) in rows.iter().enumerate() {
            y[row] = x[i] * x[i];
        }
    }
    let jacobian = scatter::sparse_jacobian(&[1.0, 2.0, 3.0], &[1, 0, 1], &mut [0.0; 2]);
    assert_eq!(jacobian.to_dense().as_slice(), [0.0, 4.0, 0.0, 0.0, 0.0, 6.0]);
}

#[test]
fn a_kept_matrix_stays_small_when_the_table_keeps_changing() {
    let (x, mut y, mut kept) = (random(1000, 1), vec![0.0; 1000], Sparse::new());
    for seed in 0..40 {
        let pipes = pairs(500, 1000, seed);
        network::sparse_jacobian_into(&x, &pipes, &[], &mut y, &mut kept);
        let fresh = network::sparse_jacobian(&x, &pipes, &[], &mut y);
        assert!(kept.nnz() <= 2 * fresh.nnz() + 1024, "{} for {}", kept.nnz(), fresh.nnz());
        let nonzero = |matrix: &Sparse<f64>| {
            matrix.triplets().filter(|entry| entry.2 != 0.0).collect::<Vec<_>>()
        };
        assert_eq!(nonzero(&kept), nonzero(&fresh));
    }
}
