//! `root` and `stop_gradient`.

use crate::harness::assert_close;
use rolldiff::{model, root, stop_gradient};
use std::cell::Cell;

/// The positive root of `u + k u² = old`.
fn step(old: f64, k: f64) -> f64 {
    ((1.0 + 4.0 * k * old).sqrt() - 1.0) / (2.0 * k)
}

fn steps(old: &[f64], k: f64) -> Vec<f64> {
    old.iter().map(|&old| step(old, k)).collect()
}

fn fill(u: &mut [f64; 2], a: f64, b: f64) {
    *u = [b / a.sqrt(), a.sqrt()];
}

smooth! {
    |x|

    fn a_search([f64; 1]) {
        let (mut low, mut high) = (0.0, x[0]);
        for _ in 0..60 {
            let middle = 0.5 * (low + high);
            if middle * middle < x[0] { low = middle } else { high = middle }
        }
        root(low, |u| u * u - x[0])
    } is x[0].sqrt(), at [2.0];

    fn a_system_that_needs_pivoting([f64; 2]) {
        let u = rolldiff::root(
            { let mut u = [0.0; 2]; fill(&mut u, x[0], x[1]); u },
            |u: &[f64; 2]| [u[1] * u[1] - x[0], u[0] * u[1] - x[1]],
        );
        u[0] * u[0] + u[1]
    } is x[1] * x[1] / x[0] + x[0].sqrt(), at [2.0, 3.0];

    fn implicit_steps_of_a_float([f64]) {
        x.iter().fold(x[0], |old, _| root(step(old, x[1]), |u| u + x[1] * u * u - old))
    } is step(step(x[0], x[1]), x[1]), at [1.0, 0.3];

    fn implicit_steps_of_a_list([f64]) {
        let mut y = x[1..].to_vec();
        for _ in 1..x.len() {
            y = root(steps(&y, x[0]), |u: &Vec<f64>| u.iter().zip(&y).map(|(u, old)| u + x[0] * u * u - old).collect());
        }
        y.iter().product()
    } is steps(&steps(&x[1..], x[0]), x[0]).iter().product(), at [0.3, 1.0, 0.5];

    fn a_root_inside_a_residual([f64; 2]) {
        root(x[0] + x[1] * x[0] * x[0], |old: &f64| root(step(*old, x[1]), |u: &f64| u + x[1] * u * u - old) - x[0])
    } is x[0] + x[1] * x[0] * x[0], at [0.7, 0.3];
}

#[test]
fn a_sparse_system_may_need_pivots_and_have_a_dense_row() {
    /// The residual is `A (u - x²)`, where `A` has a dense first row and nothing else on its
    /// diagonal.
    #[model(jacobian)]
    fn squares(x: &[f64]) -> Vec<f64> {
        root(x.iter().map(|x| x * x).collect(), |u: &Vec<f64>| {
            let error = |i: usize| u[i] - x[i] * x[i];
            let row = |i: usize| match i {
                0 => (0..u.len()).map(error).sum(),
                _ => error(i - 1) + 0.01 * error((i + 1) % u.len()),
            };
            (0..u.len()).map(row).collect()
        })
    }
    let x: Vec<f64> = (0..40).map(|i| 1.0 + 0.1 * f64::from(i)).collect();
    let expected: Vec<f64> =
        (0..1600).map(|at| if at % 41 == 0 { 2.0 * x[at / 41] } else { 0.0 }).collect();
    assert_close(squares::jacobian(&x).as_slice(), &expected, 1e-12);
}

#[test]
fn a_singular_jacobian_gives_nan() {
    #[model(gradient)]
    fn singular(x: &[f64]) -> f64 {
        let scalar = root(0.0, |u: &f64| u * u - x[0]);
        let fixed = root([0.0; 2], |u: &[f64; 2]| [u[0] + u[1] - x[1], u[0] + u[1]]);
        let sized =
            root(vec![0.0; x.len()], |u: &Vec<f64>| u.iter().map(|_| u[0] - x[2]).collect());
        scalar + fixed[0] + sized[1]
    }
    let mut gradient = [0.0; 3];
    assert_eq!(singular::gradient_into(&[0.0; 3], &mut gradient), 0.0);
    assert!(gradient.iter().all(|slope| slope.is_nan()), "{gradient:?}");
}

#[test]
fn what_has_no_gradient_may_be_any_code_and_runs_once() {
    #[model(wrt(x), gradient, hessian)]
    fn weighted(x: &[f64], seen: &Cell<f64>) -> f64 {
        let weights = stop_gradient(x.to_vec());
        let largest = stop_gradient({
            seen.set(seen.get() + x[0]);
            x.iter().map(|x| x.to_bits()).max().map_or(0.0, f64::from_bits)
        });
        largest * x.iter().zip(&weights).map(|(x, weight)| weight * x * x).sum::<f64>()
    }
    let seen = Cell::new(0.0);
    assert_eq!((weighted::gradient(&[1.0, 2.0], &seen), seen.get()), (vec![4.0, 16.0], 1.0));
    assert_eq!(weighted::hessian(&[1.0, 2.0], &seen).as_slice(), [4.0, 0.0, 0.0, 8.0]);
}

#[test]
fn a_generic_model_may_have_a_root() {
    #[model(gradient)]
    fn square_root<T: num_traits::Float>(a: T) -> T {
        root(a.sqrt(), |&u: &T| u * u - a)
    }
    assert_eq!((square_root::gradient(4f32), square_root::gradient(4f64)), (0.25, 0.25));
}

#[test]
fn a_solver_may_read_differentiated_fields() {
    struct Tank {
        drain: f64,
    }
    impl Tank {
        fn solve(&self, inflow: f64) -> f64 {
            (inflow / self.drain).powi(2)
        }

        #[model(wrt(self.drain, inflow), gradient)]
        fn level(&self, inflow: f64) -> f64 {
            root(self.solve(inflow), |level: &f64| self.drain * level.sqrt() - inflow)
        }
    }
    assert_eq!(Tank { drain: 1.0 }.level_gradient(2.0), (-8.0, 4.0));
}
