//! Times a model written with `Vector3` and `Matrix3` beside its twin written with arrays.
//!
//! `cargo run --release -p rolldiff-test-algebra --example algebra`

use nalgebra::{Matrix3, Vector3};
use rolldiff::model;
use std::hint::black_box;
use std::time::Instant;

type Vector = [f64; 3];
/// Column by column, as nalgebra has it.
type Matrix = [Vector; 3];

/// The traction on a plane in a rubber that is deformed by `f`, and its moment about `normal`.
#[model(wrt(f), vjp, jacobian, weighted_hessian)]
fn with_nalgebra(f: &Matrix3<f64>, normal: &Vector3<f64>) -> (Vector3<f64>, Vector3<f64>) {
    let volume = f.determinant();
    let inverse = f.try_inverse().unwrap();
    let stress = f - inverse.transpose() * (f.norm_squared() / 3.0 - volume.ln());
    let traction = stress * normal;
    (traction / traction.norm(), (f * normal).cross(&traction))
}

#[model(wrt(f), vjp, jacobian, weighted_hessian)]
fn with_arrays(f: &[[f64; 3]; 3], normal: &[f64; 3]) -> ([f64; 3], [f64; 3]) {
    let dot = |a: Vector, b: Vector| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let cross = |a: Vector, b: Vector| {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    };
    let times = |m: Matrix, v: Vector| [0, 1, 2].map(|i| dot([m[0][i], m[1][i], m[2][i]], v));

    let cofactors = [cross(f[1], f[2]), cross(f[2], f[0]), cross(f[0], f[1])];
    let volume = dot(f[0], cofactors[0]);
    assert!(volume != 0.0);
    let pressure = (dot(f[0], f[0]) + dot(f[1], f[1]) + dot(f[2], f[2])) / 3.0 - volume.ln();
    let stress =
        [0, 1, 2].map(|j| [0, 1, 2].map(|i| f[j][i] - cofactors[j][i] / volume * pressure));
    let traction = times(stress, *normal);
    let length = dot(traction, traction).sqrt();
    (traction.map(|part| part / length), cross(times(*f, *normal), traction))
}

/// The nanoseconds that a call takes in the best of many short runs, and the result that it leaves.
fn time(len: usize, mut call: impl FnMut(&mut [f64])) -> (f64, Vec<f64>) {
    const CALLS: u32 = if cfg!(debug_assertions) { 10 } else { 10_000 };
    let mut result = vec![0.0; len];
    let run = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| call(black_box(&mut result)));
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    ((0..100).map(run).fold(f64::INFINITY, f64::min), result)
}

fn main() {
    let (f, normal): (Matrix, Vector) =
        ([[1.1, 0.2, -0.1], [0.05, 0.9, 0.3], [-0.2, 0.1, 1.2]], [0.6, 0.0, 0.8]);
    let (matrix, vector, weights) =
        (Matrix3::from(f), Vector3::from(normal), [1.0, -2.0, 0.5, 0.3, 1.5, -1.0]);
    macro_rules! compare {
        ($form:ident, $len:expr $(, $seed:expr)?) => {
            let (ours, given) = time($len, |out| {
                black_box(with_nalgebra::$form(black_box(&matrix), black_box(&vector), $(black_box($seed),)? out));
            });
            let (twin, expected) = time($len, |out| {
                black_box(with_arrays::$form(black_box(&f), black_box(&normal), $(black_box($seed),)? out));
            });
            assert!(given.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9), "the two models differ");
            println!("{:<22} {ours:>8.1} ns {twin:>8.1} ns {:>6.2}", stringify!($form), ours / twin);
        };
    }
    println!("{:<22} {:>11} {:>11} {:>6}", "", "nalgebra", "arrays", "ratio");
    compare!(vjp_into, 9, &weights);
    compare!(jacobian_into, 54);
    compare!(weighted_hessian_into, 81, &weights);
}
