//! Checks a derivative before it is timed.

use crate::scattered;
use rolldiff::Sparse;

/// Panics unless `product`, which multiplies by the Jacobian at `x`, agrees with differences of
/// `function`.
///
/// One direction that moves every input stands for the whole matrix, which would take a call for
/// each input.
pub fn along_a_direction(
    x: &[f64],
    function: impl Fn(&[f64]) -> Vec<f64>,
    product: impl Fn(&[f64]) -> Vec<f64>,
) {
    let direction: Vec<f64> = scattered(99, x.len(), -1.0, 1.0);
    let moved =
        |step: &[f64]| x.iter().zip(&direction).map(|(x, d)| x + step[0] * d).collect::<Vec<f64>>();
    if let Err(mismatch) =
        rolldiff::check_jacobian(|step| function(&moved(step)), &[0.0], &product(&direction))
    {
        panic!("{mismatch}");
    }
}

pub fn gradient(x: &[f64], function: impl Fn(&[f64]) -> f64, gradient: &[f64]) {
    along_a_direction(
        x,
        |x| vec![function(x)],
        |v| vec![gradient.iter().zip(v).map(|(g, v)| g * v).sum()],
    );
}

pub fn sparse(x: &[f64], function: impl Fn(&[f64]) -> Vec<f64>, matrix: &Sparse<f64>) {
    along_a_direction(x, function, |v| {
        let mut product: Vec<f64> = vec![0.0; matrix.nrows()];
        matrix.triplets().for_each(|(row, column, value)| product[row] += value * v[column]);
        product
    });
}
