//! When plans are kept, which way they choose, and shapes that a careless algorithm makes
//! quadratic.
//!
//! Nothing is timed: at these sizes a quadratic step would take minutes.

use crate::allocations::allocations_in;
use rolldiff::__private::{self as rt, Fill, Tape};
use rolldiff::Sparse;

static MODEL: u8 = 0;
static OTHER_MODEL: u8 = 0;
const LARGE: usize = 30_000;

fn add(tape: &mut Tape<f64>, a: i64, b: i64) -> i64 {
    tape.record([a, b], [1.0, 1.0])
}

/// A product, at a point where both factors are 1.
fn multiply(tape: &mut Tape<f64>, a: i64, b: i64) -> i64 {
    tape.record_curved([a, b], [1.0, 1.0], [(1, 0)], [1.0])
}

/// `x[0] * x[i]` for each later `i`, and then their sum.
fn arrowhead(n: usize) -> Tape<f64> {
    let mut tape = Tape::take(n);
    let mut sum = 0;
    for input in 2..=n as i64 {
        let product = multiply(&mut tape, 1, input);
        tape.output(product);
        sum = add(&mut tape, sum, product);
    }
    tape.output(sum);
    tape
}

/// Runs a check with the given default way, and then with colours.
fn in_both_ways(default: Fill, check: impl Fn() -> Sparse<f64>) {
    assert_eq!(rt::fill_of(&check()), Some(default));
    if default != Fill::Colours {
        rt::force_fill(Some(Fill::Colours));
        check();
        rt::force_fill(None);
    }
}

fn jacobian(mut tape: Tape<f64>) -> Sparse<f64> {
    let mut matrix = Sparse::new();
    tape.sparse_jacobian(&MODEL, &mut matrix);
    matrix
}

fn hessian(mut tape: Tape<f64>, rows: usize) -> Sparse<f64> {
    let mut matrix = Sparse::new();
    tape.sparse_hessian(&MODEL, &vec![1.0; rows], &mut matrix);
    matrix
}

#[test]
fn an_arrowhead_jacobian_is_linear() {
    in_both_ways(Fill::Elements, || {
        let matrix = jacobian(arrowhead(LARGE));
        assert_eq!(matrix.nnz(), 3 * LARGE - 2);
        assert_eq!(matrix.get(LARGE - 1, 0), Some(LARGE as f64 - 1.0));
        assert_eq!(matrix.values().iter().sum::<f64>(), 4.0 * (LARGE as f64 - 1.0));
        matrix
    });
}

#[test]
fn an_arrowhead_hessian_is_linear() {
    in_both_ways(Fill::Elements, || {
        let matrix = hessian(arrowhead(LARGE), LARGE);
        assert!(matrix.triplets().eq((1..LARGE).map(|row| (row, 0, 2.0))));
        matrix
    });
}

#[test]
fn a_conditional_sum_inside_a_product_is_linear() {
    in_both_ways(Fill::Elements, || {
        let mut tape = Tape::take(LARGE);
        let sum = (2..=LARGE as i64).fold(0, |sum, input| {
            let longer = add(&mut tape, sum, input);
            tape.record([sum, longer], [0.0, 1.0])
        });
        let product = multiply(&mut tape, sum, 1);
        tape.output(product);
        let matrix = hessian(tape, 1);
        assert!(matrix.triplets().eq((1..LARGE).map(|row| (row, 0, 1.0))));
        matrix
    });
}

#[test]
fn coupled_sums_beside_a_chain_that_all_rows_share_are_linear() {
    in_both_ways(Fill::Colours, || {
        let mut tape = Tape::take(LARGE);
        let (mut a, mut b, mut shared) = (0, 0, 1);
        for input in 1..=LARGE as i64 {
            (a, b) = (
                tape.record([a, b, input], [0.5, 0.5, 1.0]),
                tape.record([a, b, input], [0.5, 0.5, 1.0]),
            );
            shared = tape.record([shared, shared], [0.5, 0.5]);
        }
        for input in 2..=LARGE as i64 {
            let row = add(&mut tape, shared, input);
            tape.output(row);
        }
        tape.output(a);
        tape.output(b);
        let matrix = jacobian(tape);
        assert_eq!(matrix.values(), vec![1.0; 4 * LARGE - 2]);
        matrix
    });
}

#[test]
fn a_dense_hessian_takes_colours() {
    in_both_ways(Fill::Colours, || {
        let mut tape = Tape::take(150);
        let product = (2..=150).fold(1, |product, input| multiply(&mut tape, product, input));
        tape.output(product);
        let matrix = hessian(tape, 1);
        assert!(
            matrix.triplets().eq((0..150).flat_map(|row| (0..row).map(move |col| (row, col, 1.0))))
        );
        matrix
    });
}

#[test]
fn refills_follow_the_values_and_allocate_nothing() {
    for fill in [Fill::Elements, Fill::Colours] {
        rt::force_fill(Some(fill));
        let (mut j, mut h, mut dense) = (Sparse::new(), Sparse::new(), [0.0; 900]);
        let mut refill = |weight: f64| {
            arrowhead(30).sparse_jacobian(&MODEL, &mut j);
            arrowhead(30).sparse_hessian(&MODEL, &[weight; 30], &mut h);
            arrowhead(30).jacobian(&mut dense);
            arrowhead(30).hessian(&[weight; 30], &mut dense);
        };
        refill(1.0);
        assert_eq!(allocations_in(|| refill(-3.0)), 0);
        assert_eq!((h.values(), h.revision(), j.revision()), (&[-6.0; 29][..], 1, 1));
    }
    rt::force_fill(None);
}

#[test]
fn only_the_same_derivative_of_the_same_model_at_the_same_size_keeps_old_entries() {
    let mut matrix = Sparse::new();
    let mut columns_after = |model, n, input, weights: Option<&[f64]>| {
        let mut tape = Tape::take(n);
        let square = multiply(&mut tape, input, input);
        tape.output(square);
        match weights {
            Some(weights) => tape.sparse_hessian(model, weights, &mut matrix),
            None => tape.sparse_jacobian(model, &mut matrix),
        }
        (
            matrix.revision(),
            matrix.triplets().map(|(_, col, value)| (col, value)).collect::<Vec<_>>(),
        )
    };
    assert_eq!(columns_after(&MODEL, 3, 1, None), (1, vec![(0, 2.0)]));
    assert_eq!(columns_after(&MODEL, 3, 2, None), (2, vec![(0, 0.0), (1, 2.0)]));
    assert_eq!(columns_after(&MODEL, 3, 1, None), (2, vec![(0, 2.0), (1, 0.0)]));
    assert_eq!(columns_after(&OTHER_MODEL, 3, 1, None), (3, vec![(0, 2.0)]));
    assert_eq!(columns_after(&OTHER_MODEL, 4, 2, None), (4, vec![(1, 2.0)]));
    assert_eq!(columns_after(&OTHER_MODEL, 4, 2, Some(&[5.0])), (5, vec![(1, 10.0)]));
}

#[test]
#[should_panic(expected = "buffer `w` has length 2, but length 3 is needed")]
fn weights_must_match_the_rows() {
    hessian(arrowhead(3), 2);
}
