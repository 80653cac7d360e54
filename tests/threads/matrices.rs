//! Each way from a tape to a matrix, against the same model without rayon.

use crate::harness::{Mesh, assert_near, assert_on_threads, fine_pools, wave};
use rolldiff::__private::{Fill, fill_of, force_fill};

macro_rules! twins {
    ($($module:ident: $items:ident, $items_mut:ident;)*) => {$(
        mod $module {
            use crate::harness::Mesh;
            #[allow(unused_imports)]
            use rayon::prelude::*;
            use rolldiff::model;

            /// Every output reads every input.
            #[model(wrt(x), jacobian, weighted_hessian, sparse_jacobian, weighted_sparse_hessian, explain)]
            pub fn coupled(x: &[f64], mesh: &Mesh, y: &mut [f64]) {
                let energy: f64 = mesh.springs.$items().map(|s| (x[s.ends[0]] * x[s.ends[1]]).sin()).sum();
                y.$items_mut().enumerate().for_each(|(i, y)| *y = (0.01 * energy + x[i % x.len()]).cos());
            }

            /// The outputs share nothing, but for the last ones.
            #[model(wrt(x), jacobian)]
            pub fn layer(x: &[f64], y: &mut [f64]) {
                let (shared, outputs) = (x.$items().map(|x| x * x).product::<f64>(), y.len());
                y.$items_mut().enumerate().for_each(|(i, y)| {
                    let own: f64 = (0..1 + i % 3).map(|k| x[(i + k) % x.len()].sin()).sum();
                    *y = if 4 * i < 3 * outputs { own } else { own * shared };
                });
            }

            #[model(jacobian)]
            pub fn fit(p: &[f64; 2], y: &mut [f64]) {
                y.$items_mut().enumerate().for_each(|(i, y)| *y = p[0] * (p[1] * i as f64).sin());
            }

            #[model]
            pub fn helper(x: &[f64]) -> f64 {
                x.$items().map(|x| x.exp()).sum::<f64>().ln()
            }

            #[model(hessian)]
            pub fn caller(x: &[f64]) -> f64 {
                helper(x) * helper(&x[1..])
            }

            /// Each iteration solves for a root of its own.
            #[model(hessian)]
            pub fn roots(x: &[f64]) -> f64 {
                let cube_root = |&x: &f64| rolldiff::root((x + 2.0).cbrt(), |u: &f64| u * u * u - x - 2.0);
                x.$items().map(cube_root).sum::<f64>().sin()
            }

            #[model(gradient)]
            pub fn inner(x: &[f64]) -> f64 {
                let ends: Vec<f64> = x.$items().enumerate().map(|(i, &x)| (0..i % 3).fold(x, |u, _| (u * x).sin())).collect();
                ends.$items().filter(|end| **end < 0.5).map(|end| 1.0 + 0.1 * end).product()
            }

            #[model(gradient, hessian)]
            pub fn nested(x: &[f64]) -> f64 {
                inner::gradient(x).$items().map(|slope| slope * slope).sum()
            }
        }
    )*};
}

twins! {
    serial: iter, iter_mut;
    parallel: par_iter, par_iter_mut;
}

/// Evaluates the expression for both modules.
macro_rules! compare {
    (|$module:ident| $floats:expr) => {{
        let expected: Vec<f64> = {
            use serial as $module;
            $floats
        };
        use parallel as $module;
        let all: [Vec<f64>; 3] = fine_pools().map(|pool| pool.install(|| $floats));
        assert!(all[0] == all[1] && all[0] == all[2], "the bits depend on the threads");
        assert!(expected.iter().any(|&float| float != 0.0));
        assert_near(&all[0], &expected, 1e-11);
    }};
}

#[test]
fn dense_by_sweeps_of_each_kind() {
    let (mesh, x) = (Mesh::new(70), wave(70, 1.7));
    for outputs in [1, 45, 150] {
        let (y, w) = (|| vec![0.0; outputs], wave(outputs, 2.3));
        compare!(|models| models::coupled::jacobian(&x, &mesh, &mut y()).as_slice().to_vec());
        compare!(|models| models::coupled::weighted_hessian(&x, &mesh, &mut y(), &w)
            .as_slice()
            .to_vec());
    }
    assert_on_threads(
        &parallel::coupled::explain(),
        &["jacobian", "hessian", "jacobian", "hessian"],
    );
}

#[test]
fn dense_row_by_row_until_that_is_slow() {
    for (inputs, outputs) in [(5, 400), (200, 400), (200, 60)] {
        let x: Vec<f64> = wave(inputs, 1.7).iter().map(|x| 1.0 + 0.1 * x).collect();
        compare!(|models| models::layer::jacobian(&x, &mut vec![0.0; outputs]).as_slice().to_vec());
    }
}

#[test]
fn dense_by_columns() {
    compare!(|models| models::fit::jacobian(&[0.7, 0.2], &mut vec![0.0; 500]).as_slice().to_vec());
}

#[test]
fn sparse_by_each_plan() {
    let (mesh, x, w) = (Mesh::new(40), wave(40, 1.7), wave(30, 2.3));
    for fill in [Fill::Elements, Fill::Colours] {
        compare!(|models| {
            force_fill(Some(fill));
            let jacobian = models::coupled::sparse_jacobian(&x, &mesh, &mut [0.0; 30]);
            let hessian = models::coupled::weighted_sparse_hessian(&x, &mesh, &mut [0.0; 30], &w);
            assert_eq!([fill_of(&jacobian), fill_of(&hessian)], [Some(fill); 2]);
            [jacobian.values(), hessian.values()].concat()
        });
    }
}

#[test]
fn helpers_roots_and_nested_derivatives() {
    let x = wave(40, 1.7);
    compare!(|models| models::caller::hessian(&x).as_slice().to_vec());
    compare!(|models| models::roots::hessian(&x).as_slice().to_vec());
    compare!(|models| models::nested::gradient(&x));
    compare!(|models| models::nested::hessian(&x).as_slice().to_vec());
}
