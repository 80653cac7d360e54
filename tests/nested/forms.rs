//! Every generated function, for every kind of model. The function as written calls the compiled ones.

use crate::harness::{assert_close, compare, mixed};
use rolldiff::{model, rule};

#[model(wrt(x, k), jvp, vjp, jacobian, sparse_jacobian, weighted_hessian, weighted_hvp)]
fn field(x: &[f64], k: f64, scale: f64, y: &mut [f64]) -> f64 {
    for (y, pair) in y.iter_mut().zip(x.windows(2)) {
        *y += scale * (k * pair[0]).sin() * pair[1];
    }
    k * x[0] * x[0]
}

#[model(jacobian, each_output)]
fn polar(r: f64, angle: f64) -> [f64; 2] {
    [r * angle.cos(), r * angle.sin()]
}

#[model(gradient)]
#[model(name = by_b, wrt(b), gradient)]
fn checked(a: f64, b: f64) -> Option<f64> {
    (a > 0.0).then(|| a.ln() * b * b)
}

#[model(wrt(x), vjp, zero_outputs)]
fn squares(x: &[f64], y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += x * x * x);
}

#[model(wrt(x), gradient)]
fn weighted<T: num_traits::Float, const N: usize>(x: &[T; N], weight: impl Fn(usize) -> T) -> T {
    (0..N).fold(T::zero(), |sum, i| sum + weight(i) * x[i].powi(3))
}

pub struct Spring {
    pub stiffness: f64,
    pub rest: Vec<f64>,
    pub count: usize,
}

#[model]
impl Spring {
    #[model(wrt(x), gradient)]
    #[model(name = by_parameters, wrt(self.stiffness, self.rest), gradient)]
    pub fn energy(&self, x: &[f64]) -> f64 {
        x.iter()
            .zip(&self.rest)
            .take(self.count)
            .map(|(x, rest)| self.stiffness * (x - rest).powi(4))
            .sum()
    }
}

#[derive(Clone, Copy)]
pub struct Atom {
    pub at: [f64; 2],
    pub kind: usize,
}

#[model(wrt(atoms), gradient)]
fn bonds(atoms: &Vec<Atom>) -> f64 {
    atoms
        .windows(2)
        .map(|pair| (pair[0].at[0] * pair[1].at[1]).cosh() * (1 + pair[0].kind) as f64)
        .sum()
}

#[rule(forward = running_tangents, reverse = running_adjoints, second = running_curvature)]
fn running(x: &[f64], y: &mut [f64]) {
    (0..y.len()).for_each(|i| y[i] = x[i] * x[i + 1]);
}

fn running_tangents(x: &[f64], _: &[f64], dx: &[f64], dy: &mut [f64]) {
    (0..dy.len()).for_each(|i| dy[i] = dx[i] * x[i + 1] + x[i] * dx[i + 1]);
}

fn running_adjoints(x: &[f64], _: &[f64], w: &[f64], wx: &mut [f64]) {
    for i in 0..w.len() {
        wx[i] += w[i] * x[i + 1];
        wx[i + 1] += w[i] * x[i];
    }
}

fn running_curvature(_: &[f64], y: &[f64], w: &[f64], dx: &[f64], out: &mut [f64]) {
    running_adjoints(dx, y, w, out);
}

#[model(gradient)]
fn ruled(x: &[f64]) -> f64 {
    let mut y = vec![0.0; x.len() - 1];
    running(x, &mut y);
    y.iter().map(|y| y.sin()).sum()
}

fn power(x: f64, n: usize) -> f64 {
    if n == 0 { 1.0 } else { x.sin() + x * power(x, n - 1) * power(x, n / 2) }
}

#[model(gradient)]
fn recursive(x: f64, n: usize) -> f64 {
    power(x, n)
}

macro_rules! outer {
    (|$x:ident| $(fn $name:ident() $body:block)+) => {$(
        #[test]
        fn $name() {
            #[model(gradient, jvp)]
            fn outer($x: &[f64]) -> f64 $body

            let (point, v) = ([0.7, 1.3, 0.4], [1.0, 0.3, -0.4]);
            let mut gradient = [0.0; 3];
            assert_close(&[outer::gradient_into(&point, &mut gradient)], &[outer(&point)], 1e-12);
            let slope = [gradient.iter().zip(v).map(|(g, v)| g * v).sum()];
            compare(&point, &v, &slope, &|x| vec![outer(x)]);
            assert_close(&outer::jvp(&point, &v), &slope, 1e-12);
        }
    )+};
}

outer! {
    |x|
    fn products_with_seeds_that_move() {
        let mut y = [x[0], 0.5];
        let forward = field::jvp(x, x[1], x[2], &mut y, &[x[2], 1.0, 0.0, x[0]]);
        let reverse = field::vjp(x, x[0], 2.0, &mut y, x);
        mixed(&forward) * mixed(&reverse) + mixed(&y)
    }

    fn a_jacobian_of_run_time_size() {
        let mut y = vec![0.0; x.len() - 1];
        let j = field::jacobian(x, x[1], x[2], &mut y);
        mixed(j.as_slice()) * j[(j.nrows() - 1, j.ncols() - 1)] + mixed(&y)
    }

    fn a_sparse_jacobian() {
        let j = field::sparse_jacobian(x, x[1], x[2], &mut [0.0; 2]);
        mixed(&j.mul_vec(&[1.0, x[0], 2.0, 3.0])) + j.to_dense()[(1, 0)]
    }

    fn weighted_second_derivatives() {
        let (mut h, mut y) = (vec![0.0; (x.len() + 1) * (x.len() + 1)], vec![0.0; x.len() - 1]);
        let value = field::weighted_hessian_into(x, x[1], 1.5, &mut y, x, &mut h);
        value * mixed(&h) + mixed(&field::weighted_hvp(x, 0.4, x[0], &mut y, &[1.0, 2.0, 3.0], &[x[1]; 4]))
    }

    fn a_small_jacobian_and_one_output() {
        let mut columns = [0.0; 4];
        polar::jacobian(x[0], x[1] * x[2]).fill_column_major(&mut columns);
        mixed(&columns) * polar::output(x[1], x[2], 1)
    }

    fn a_model_that_may_fail_and_one_under_another_name() {
        let (a, b) = checked::gradient(x[0], x[1]).unwrap();
        a * b + checked::gradient(-x[0], x[1]).map_or(x[2], |g| g.0) + by_b::gradient(x[1], x[2]).unwrap()
    }

    fn outputs_that_start_as_zeros() {
        let mut y = x.to_vec();
        mixed(&squares::vjp(x, &mut y, x)) * mixed(&y)
    }

    fn a_generic_model_with_a_closure() {
        mixed(&weighted::gradient(&[x[0], x[1]], |i| x[i + 1].exp()))
    }

    fn methods_and_fields() {
        let spring = Spring { stiffness: x[0], rest: x.iter().map(|x| x.sin()).collect(), count: 2 };
        let (by_stiffness, by_rest) = spring.by_parameters_gradient(x);
        mixed(&spring.energy_gradient(x)) * by_stiffness + mixed(&by_rest) * Spring::energy_gradient(&spring, &by_rest)[0]
    }

    fn a_gradient_in_the_shape_of_structs() {
        let atoms: Vec<Atom> = (0..x.len()).map(|kind| Atom { at: [x[kind], x[0] * x[kind]], kind }).collect();
        bonds::gradient(&atoms).iter().map(|atom| atom.at[0] * atom.at[1] + atom.at[atom.kind % 2]).sum()
    }

    fn calls_that_give_two_orders() {
        mixed(&ruled::gradient(x)) * recursive::gradient(x[0], x.len())
    }

    fn newtons_method_on_a_gradient() {
        let mut b = 1.0;
        loop {
            let step = (by_b::gradient(x[0] + 1.0, b).unwrap() + b * b * b - x[1]) / (2.0 + 3.0 * b * b);
            b -= step;
            if step.abs() < 1e-14 {
                break b;
            }
        }
    }

    fn a_root_of_a_gradient() {
        let solution = x[1] / (2.0 * (x[0] + 1.0).ln());
        rolldiff::root(solution, |&b: &f64| by_b::gradient(x[0] + 1.0, b).unwrap() - x[1])
    }
}

#[test]
fn a_passive_receiver_is_differentiated_by() {
    #[model(wrt(x), gradient)]
    fn outer(spring: &Spring, x: &[f64]) -> f64 {
        spring.by_parameters_gradient(x).0
    }

    let spring = Spring { stiffness: 2.0, rest: vec![1.0, 1.0], count: 2 };
    assert_eq!(outer::gradient(&spring, &[2.0, 3.0]), [4.0, 32.0]);
}

#[test]
#[should_panic = "one weight for each output"]
fn a_seed_of_the_wrong_length_panics() {
    #[model(gradient, __unchecked)]
    fn outer(x: &[f64]) -> f64 {
        field::vjp(x, 1.0, 1.0, &mut [0.0], x)[0]
    }

    outer::gradient(&[1.0; 3]);
}
