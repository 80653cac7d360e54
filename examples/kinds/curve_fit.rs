//! The residuals of a rational curve with seven parameters.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::model;

with_plain_twin! {
    #[model(wrt(b), jacobian)]
    pub fn residuals(b: &[f64], xs: &[f64], ys: &[f64]) -> Vec<f64> {
        let curve = |x: f64| (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) / (1.0 + x * (b[4] + x * (b[5] + x * b[6])));
        xs.iter().zip(ys).map(|(&x, &y)| curve(x) - y).collect()
    }
}

const POINTS: usize = 1000;

pub fn report() {
    let b: &[f64] = &scattered(12, 7, 0.5, 1.5);
    let (xs, ys): (&[f64], &[f64]) =
        (&scattered(13, POINTS, 0.0, 2.0), &scattered(14, POINTS, 0.0, 1.0));

    let mut jacobian: Vec<f64> = vec![0.0; POINTS * b.len()];
    residuals::jacobian_into(b, xs, ys, &mut jacobian);
    let product = |v: &[f64]| {
        jacobian.chunks(b.len()).map(|row| row.iter().zip(v).map(|(j, v)| j * v).sum()).collect()
    };
    check::along_a_direction(b, |b| plain::residuals(b, xs, ys), product);

    print_row(
        &format!("rational fit, {} parameters, {POINTS} points", b.len()),
        batch(|| plain::residuals(b, xs, ys)),
        batch(|| residuals(b, xs, ys)),
        vec![("jacobian", batch(|| residuals::jacobian_into(b, xs, ys, &mut jacobian)))],
    );
}
