//! What the reverse sweep keeps, recomputes and leaves out.

use crate::harness::{assert_close, random};
use rolldiff::model;

macro_rules! sweeps {
    (|$x:ident, $p:ident| $options:tt $(fn $name:ident() -> $output:ty $body:block)*) => {$(
        mod $name {
            #[allow(unused_variables)]
            fn plain($x: &[f64], $p: &$crate::data::Data) -> $output $body

            model_test!(
                checkpoints, [f64], $crate::harness::LENGTHS, [__small_tapes], $options, $x, $p, $output, $body
            );
        }
    )*};
}

sweeps! { |x, p| [vjp, weighted_hvp, weighted_hessian]
    fn three_buffers_that_rotate() -> f64 {
        let (mut old, mut now, mut next) = (x.to_vec(), x.to_vec(), vec![0.5; x.len()]);
        for _ in 0..x.len() {
            for i in 1..x.len().saturating_sub(1) {
                next[i] = now[i] - 0.5 * old[i] + 0.1 * x[i] * (now[i - 1] + now[i + 1]);
            }
            std::mem::swap(&mut old, &mut now);
            std::mem::swap(&mut now, &mut next);
        }
        now.iter().zip(&old).map(|(a, b)| a * b).sum()
    }
    fn a_scalar_state_and_a_history() -> Vec<f64> {
        let (mut state, mut history) = (0.4, vec![0.0; x.len()]);
        for i in 0..x.len() {
            state = (state * x[i]).sin() + history[i / 2];
            history[i] = 0.5 * state * state;
        }
        history
    }
    fn the_winner_of_each_fold() -> f64 {
        let nearest = |t: &f64| x.iter().map(|c| (c - t).powi(2) * c).fold(9.0, f64::min);
        p.weights.iter().map(nearest).sum::<f64>() * x.iter().map(|x| x * x).fold(1.0, f64::max)
    }
}

#[test]
fn the_hessian_of_k_means_counts_the_points_of_each_centre() {
    #[model(wrt(centres), hvp)]
    fn cost(centres: &[f64], points: &[f64], d: usize) -> f64 {
        let distance =
            |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        let nearest =
            |point| centres.chunks(d).map(|c| distance(point, c)).fold(f64::INFINITY, f64::min);
        points.chunks(d).map(nearest).sum()
    }
    let (centres, points, v) = (random(11 * 3, 1), random(200 * 3, 2), random(11 * 3, 3));
    let mut counts = [0.0; 11];
    for point in points.chunks(3) {
        let distance = |k: usize| cost(&centres[3 * k..][..3], point, 3);
        counts[(0..11).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap()] += 1.0;
    }
    let expected: Vec<f64> = (0..33).map(|i| 2.0 * counts[i / 3] * v[i]).collect();
    assert_close(&cost::hvp(&centres, &points, 3, &v), &expected, 1e-12, "the product");
}

#[test]
fn a_tie_has_the_same_winner_in_both_modes() {
    #[model(gradient, jvp)]
    fn largest(x: &[f64]) -> f64 {
        x.iter().map(|x| x * x).fold(4.0, f64::max)
    }
    let long: Vec<f64> = (0..40).map(|i| f64::from(i % 7)).collect();
    for x in [&[1.0, 3.0, -3.0][..], &[2.0, 1.0], &[f64::NAN, 3.0, f64::NAN, 3.0], &long] {
        let unit = |at: usize| (0..x.len()).map(|i| f64::from(i == at)).collect::<Vec<f64>>();
        let forward: Vec<f64> = (0..x.len()).map(|at| largest::jvp(x, &unit(at))[0]).collect();
        assert_eq!(largest::gradient(x), forward, "{x:?}");
    }
}

#[test]
fn a_helper_with_a_series_gives_both_partials() {
    #[model]
    fn shifted(mut x: f64) -> f64 {
        let mut sum = 0.0;
        while x < 3.0 {
            sum += 1.0 / x;
            x += 1.0;
        }
        sum
    }
    #[model(gradient, hessian, __keep_calls)]
    fn caller(x: f64) -> f64 {
        shifted(x)
    }
    let sum = |power: i32| [0.5f64, 1.5, 2.5].iter().map(|x| x.powi(power)).sum::<f64>();
    let found = [caller::gradient(0.5), caller::hessian(0.5)[(0, 0)]];
    assert_close(&found, &[-sum(-2), 2.0 * sum(-3)], 1e-14, "the partials");
    assert_eq!((caller::gradient(4.0), caller::hessian(4.0)[(0, 0)]), (0.0, 0.0));
}

#[test]
fn a_constant_in_a_helpers_loop_has_no_slope() {
    #[model]
    fn nested_roots(x: f64, depth: usize) -> f64 {
        (0..depth).fold(0.0, |inner: f64, _| inner.sqrt() + x)
    }
    #[model(wrt(x), gradient, __keep_calls)]
    fn caller(x: f64, depth: usize) -> f64 {
        nested_roots(x, depth)
    }
    assert_eq!(caller::gradient(4.0, 2), 1.25);
}

models! { |x, p| [vjp, jvp]
    fn inner_vecs_that_grow_shrink_and_move() -> f64 {
        let mut bins: Vec<Vec<[f64; 2]>> = vec![vec![[0.1, x[0]]]; p.steps];
        let mut total = 0.0;
        for i in 0..x.len() {
            bins[i % 2].push([x[i], x[i] * x[0]]);
            if i % 5 == 2 {
                let last = bins[0].pop().unwrap();
                bins[0].push([0.5, last[0] * last[1]]);
                total += last[0].sin();
            }
            if i % 7 == 4 {
                let old = std::mem::take(&mut bins[1]);
                bins[1].push([x[i].cos(), 2.0]);
                bins[2] = old;
                bins.swap(0, 2);
            }
        }
        total + bins.iter().flatten().enumerate().map(|(k, [a, b])| (a * b + k as f64).sin()).sum::<f64>()
    }
}

#[test]
fn an_assertion_on_one_item_keeps_its_message() {
    #[model(gradient)]
    fn cubes(x: &[f64]) -> f64 {
        let pairs: Vec<[f64; 2]> = x.iter().map(|&v| [v, v * v]).collect();
        let mut sum = 0.0;
        for i in 0..x.len() {
            assert_ne!(pairs[i][1], 9.0, "item {i}");
            sum += pairs[i][0] * pairs[i][1];
        }
        sum
    }
    assert_eq!(cubes::gradient(&[1.0, 2.0]), [3.0, 12.0]);
    let message = crate::harness::panic_message(|| cubes::gradient(&[1.0, 3.0]));
    assert!(message.contains("item 1") && message.contains("left: 9.0"), "{message}");
}
