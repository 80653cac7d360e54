//! Values whose derivatives do not come from the code that computed them.

use crate::real::Real;

/// `solution`, with the derivatives of the solution of `residual(u) = 0`.
///
/// `U` is a float, an array, a `Vec` or an nalgebra vector. In a model, `solution` is computed on
/// plain values, so it may be any code at all. A singular Jacobian gives NaN. Outside a derivative,
/// `residual` is not called.
///
/// ```
/// fn solve(b: f64) -> f64 {
///     (0..50).fold(b, |u, _| u - (u * u * u + u - b) / (3.0 * u * u + 1.0))
/// }
///
/// #[rolldiff::model(gradient)]
/// fn level(b: f64) -> f64 {
///     rolldiff::root(solve(b), |u: &f64| u * u * u + u - b)
/// }
///
/// assert_eq!(level::gradient(2.0), 0.25);
/// ```
#[inline(always)]
pub fn root<U>(solution: U, residual: impl Fn(&U) -> U) -> U {
    let _ = residual;
    solution
}

/// `value`, without derivatives. In a model it is computed on plain values, so it may be any code
/// at all.
///
/// ```
/// #[rolldiff::model(gradient)]
/// fn weighted(x: f64) -> f64 {
///     rolldiff::stop_gradient(x * x) * x
/// }
///
/// assert_eq!(weighted::gradient(3.0), 9.0);
/// ```
#[inline(always)]
pub fn stop_gradient<T>(value: T) -> T {
    value
}

pub(crate) fn magnitude(value: f64) -> f64 {
    if value < 0.0 { -value } else { value }
}

/// By Gauss-Jordan elimination with scaled partial pivoting. All of a singular matrix's inverse is
/// NaN.
pub fn inverse<F: Real, const N: usize>(matrix: [[F; N]; N]) -> [[F; N]; N] {
    let mut left = matrix.map(|row| row.map(F::to_f64));
    let mut right = core::array::from_fn(|i| core::array::from_fn(|j| f64::from(i == j)));
    let mut scales = left.map(|row| row.iter().map(|&entry| magnitude(entry)).sum::<f64>());
    for k in 0..N {
        let size = |i: usize| magnitude(left[i][k]) / scales[i];
        let best = (k..N).fold(k, |best, i| if size(i) > size(best) { i } else { best });
        if size(best) == 0.0 || size(best).is_nan() {
            return [[F::from_f64(f64::NAN); N]; N];
        }
        left.swap(k, best);
        right.swap(k, best);
        scales.swap(k, best);
        let pivot = left[k][k];
        (left[k], right[k]) =
            (left[k].map(|entry| entry / pivot), right[k].map(|entry| entry / pivot));
        for i in (0..N).filter(|&i| i != k) {
            let factor = left[i][k];
            for j in 0..N {
                left[i][j] -= factor * left[k][j];
                right[i][j] -= factor * right[k][j];
            }
        }
    }
    right.map(|row| row.map(F::from_f64))
}
