//! A check of derivatives against finite differences, for users' own tests.

use crate::heap::Vec;
use crate::real::Real;
use core::fmt;

/// An entry of a Jacobian that finite differences contradict.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The output.
    pub row: usize,
    /// The input.
    pub column: usize,
    /// The entry that was checked.
    pub given: f64,
    /// What finite differences give.
    pub estimated: f64,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row, column, given, estimated } = self;
        write!(
            f,
            "the derivative of output {row} by input {column} is given as {given:e}, but finite \
             differences give {estimated:e}"
        )
    }
}

impl core::error::Error for Mismatch {}

/// Compares `jacobian`, row by row, with extrapolated central differences of `function` at `x`.
///
/// An entry may be off by the differences' own error, and by about one part in a million for `f64`
/// or in a hundred for `f32`. Choose a point away from kinks. To check a Hessian, pass the gradient
/// as `function`.
///
/// ```
/// let cube = |x: &[f64]| vec![x[0].powi(3)];
/// assert!(rolldiff::check_jacobian(cube, &[2.0], &[12.0]).is_ok());
/// assert_eq!(rolldiff::check_jacobian(cube, &[2.0], &[12.1]).unwrap_err().given, 12.1);
/// ```
///
/// # Errors
///
/// The first entry that disagrees, or that is not a number.
///
/// # Panics
///
/// If `jacobian` does not have one entry for each output and input.
pub fn check_jacobian<T: Real>(
    mut function: impl FnMut(&[T]) -> Vec<T>,
    x: &[T],
    jacobian: &[T],
) -> Result<(), Mismatch> {
    let (epsilon, tolerance): (f64, f64) =
        if size_of::<T>() == 4 { (f32::EPSILON.into(), 1e-2) } else { (f64::EPSILON, 1e-6) };
    let values = function(x);
    crate::access::check_len("jacobian", jacobian.len(), values.len() * x.len());
    for column in 0..x.len() {
        let mut derivatives = |step: f64| {
            let ends = [step, -step].map(|step| x[column] + T::from_f64(step));
            let [above, below] =
                ends.map(|end| function(&[&x[..column], &[end], &x[column + 1..]].concat()));
            above
                .iter()
                .zip(below)
                .map(|(&above, below)| (above - below).to_f64() / (ends[0] - ends[1]).to_f64())
                .collect::<Vec<f64>>()
        };
        let step =
            epsilon.cbrt() * if x[column] == T::default() { 1.0 } else { x[column].to_f64().abs() };
        let coarse = derivatives(2.0 * step);
        let fine = derivatives(step);
        for row in 0..values.len() {
            let given = jacobian[row * x.len() + column].to_f64();
            let estimated = fine[row] + (fine[row] - coarse[row]) / 3.0;
            let error =
                (fine[row] - coarse[row]).abs() + 8.0 * epsilon * values[row].to_f64().abs() / step;
            let is_close = (given - estimated).abs() <= error + tolerance * estimated.abs();
            if !is_close {
                return Err(Mismatch { row, column, given, estimated });
            }
        }
    }
    Ok(())
}
