//! Outer loops on lanes, and matrix products. A debug build has them only under `__batches`.

use crate::harness::{assert_close, panic_message, random};
use rolldiff::__private::{Level, force_level};
use rolldiff::model;

/// Enough iterations for whole vectors, with and without a rest, and too few for one.
const LENGTHS: &[usize] = &[0, 1, 3, 8, 19, 32, 45];

macro_rules! nests {
    (|$x:ident, $p:ident| $options:tt $(fn $name:ident() -> $output:ty $body:block)*) => {$(
        mod $name {
            #[allow(unused_variables)]
            fn plain($x: &[f64], $p: &$crate::data::Data) -> $output $body

            model_test!(slice, [f64], super::LENGTHS, [__batches], $options, $x, $p, $output, $body);
        }
    )*};
}

nests! { |x, p| [vjp, jvp]
    fn a_recurrence_for_each_point() -> f64 {
        let mut total = 0.0;
        for i in 0..x.len() {
            let (mut value, mut power) = (0.0, 1.0);
            for coefficient in x {
                value += coefficient * power;
                power *= 0.5 * x[i];
            }
            total += value.sin();
        }
        total
    }
    fn a_private_list_and_its_maximum() -> f64 {
        let (mut terms, mut total) = (vec![0.0; x.len().min(5)], 0.0);
        for sample in x {
            for k in 0..terms.len() {
                terms[k] = -(sample - 0.7 * x[k]).powi(2);
            }
            let most = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            total += most + terms.iter().map(|term| (term - most).exp()).sum::<f64>().ln();
        }
        total
    }
    fn a_branch_that_differs_between_lanes() -> Vec<f64> {
        let mut y = vec![0.0; x.len()];
        for i in 0..x.len() {
            let mut state = x[i];
            for _ in 0..p.steps {
                state = if state > 1.0 { (state - 0.9).sqrt() + 0.3 } else { state * x[0] + 0.2 };
            }
            y[i] = state;
        }
        y
    }
    fn gathers_by_group() -> f64 {
        let groups: Vec<usize> = (0..x.len()).map(|i| i * i % 3 % x.len()).collect();
        let mut total = 0.0;
        for i in 0..x.len() {
            let mut level = x[groups[i]];
            for j in 0..p.steps {
                level = (level * x[i] + p.weights[j]).sin();
            }
            total += level * level;
        }
        total
    }
    fn rows_that_overlap() -> Vec<f64> {
        let mut y = vec![1.0; x.len() + p.steps];
        for i in 0..x.len() {
            for j in 0..p.steps {
                y[i + j] = (y[i + j] * x[i]).sin() + 0.5;
            }
        }
        y
    }
    fn a_list_that_carries_over() -> f64 {
        let (mut state, mut total) = (vec![0.1; p.steps], 0.0);
        for sample in x {
            for k in 0..state.len() {
                state[k] = (state[k] + sample * p.weights[k]).sin();
                total += state[k];
            }
        }
        total
    }
}

nests! { |x, p| [jacobian]
    fn passes_over_a_chain_of_states() -> Vec<f64> {
        let mut state = x.to_vec();
        for _ in 0..p.steps {
            for i in 1..state.len() {
                state[i] += (0.3 * state[i - 1] * x[i]).sin();
            }
        }
        state
    }
}

#[model(wrt(x), gradient, explain, __batches)]
fn polynomial_fit(x: &[f64], t: &[f64], degree: usize) -> f64 {
    let mut total = 0.0;
    for t in t {
        let (mut value, mut power) = (0.0, 1.0);
        for j in 0..degree {
            value += x[j] * power;
            power *= t;
        }
        total += value * value;
    }
    total
}

#[test]
fn the_outer_loop_runs_on_lanes() {
    let report = polynomial_fit::explain();
    let loops = report.function("gradient").unwrap().loops;
    let is_batch =
        |pair: &[rolldiff::report::Loop]| pair[0].is_vectorised && pair[1].depth > pair[0].depth;
    assert!(loops.windows(2).any(is_batch), "{report}");
}

#[test]
fn an_index_out_of_range_in_an_inner_loop_panics() {
    let (x, t) = (random(6, 1), random(64, 2));
    for &level in Level::testable() {
        force_level(Some(level));
        let message = panic_message(|| polynomial_fit::gradient(&x, &t, 7));
        assert!(message.contains("index"), "{message}");
    }
}

#[test]
fn a_dense_jacobian_agrees_on_both_sides_of_the_limit_for_passes() {
    #[model(jacobian, explain, __batches)]
    fn running_product(x: &[f64], y: &mut [f64]) {
        let mut product = 1.0;
        for (y, x) in y.iter_mut().zip(x) {
            product *= x;
            *y = product;
        }
    }
    assert_eq!(running_product::explain().function("jacobian").unwrap().tier, Some("passes"));
    for n in [5, 128, 129] {
        let (x, mut y) = (random(n, 3), vec![0.0; n]);
        let jacobian = running_product::jacobian(&x, &mut y);
        let entry = |at: usize| if at % n <= at / n { y[at / n] / x[at % n] } else { 0.0 };
        let expected: Vec<f64> = (0..n * n).map(entry).collect();
        assert_close(jacobian.as_slice(), &expected, 1e-12, "the Jacobian");
    }
}

/// A layer with a kink, and one in another order of its loops.
macro_rules! layers {
    ($name:ident, $($option:ident)?) => {
        #[model(wrt(w, x), gradient, hvp $(, $option)?)]
        fn $name(w: &[f64], x: &[f64], [m, n, d]: [usize; 3]) -> f64 {
            let (mut h, mut y) = (vec![0.0; m * n], vec![0.5; m * d]);
            for i in 0..m {
                for j in 0..n {
                    let sum: f64 = (0..d).map(|k| x[i * d + k] * w[k * n + j]).sum();
                    h[i * n + j] = (sum - 0.9 * d as f64).max(0.0);
                }
            }
            for i in 0..m {
                for j in 0..n {
                    for k in 0..d {
                        y[k * m + i] -= h[i * n + j] * w[k * n + j];
                    }
                }
            }
            y.iter().map(|y| y * y).sum()
        }
    };
}

layers!(on_the_kernel, __batches);
layers!(as_loops,);

#[test]
fn matrix_products_agree_with_their_loops() {
    for sizes in [
        [0, 3, 3],
        [3, 0, 3],
        [3, 3, 0],
        [1, 2, 2],
        [7, 5, 3],
        [6, 17, 9],
        [125, 3, 2],
        [2, 33, 131],
    ] {
        let [m, n, d] = sizes;
        let (w, x, v) = (random(d * n, 1), random(m * d, 2), random(d * (m + n), 3));
        let (gradient, product) =
            (as_loops::gradient(&w, &x, sizes), as_loops::hvp(&w, &x, sizes, &v));
        for &level in Level::testable() {
            force_level(Some(level));
            let found = on_the_kernel::gradient(&w, &x, sizes);
            assert_close(
                &[found.0, found.1].concat(),
                &[&gradient.0[..], &gradient.1].concat(),
                1e-11,
                "the gradient",
            );
            assert_close(&on_the_kernel::hvp(&w, &x, sizes, &v), &product, 1e-11, "the product");
        }
    }
}

#[test]
fn a_factor_that_is_too_short_panics_as_in_the_model() {
    let (w, x, sizes) = (random(69, 1), random(70, 2), [10, 10, 7]);
    let message = panic_message(|| on_the_kernel::gradient(&w, &x, sizes));
    assert_eq!(message, panic_message(|| as_loops(&w, &x, sizes)));
}
