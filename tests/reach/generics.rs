//! Type, const and lifetime parameters, associated items, and functions as arguments.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const ONE: Self;
    fn of(value: f64) -> Self;
    fn exp(self) -> Self;

    fn logistic(self) -> Self {
        self.exp() / (Self::ONE + self.exp())
    }
}

macro_rules! real {
    ($($float:ty)*) => {$(
        impl Real for $float {
            const ONE: Self = 1.0;
            fn of(value: f64) -> Self {
                value as $float
            }
            fn exp(self) -> Self {
                <$float>::exp(self)
            }
        }
    )*};
}

real!(f32 f64);

fn horner<T: Real>(coefficients: &[f64], at: T) -> T {
    coefficients.iter().rev().fold(T::of(0.0), |sum, &next| sum * at + T::of(next))
}

#[test]
fn a_model_over_a_float_trait_of_the_crate_s() {
    #[rolldiff::model(gradient)]
    fn response<T: Real>(x: T) -> T {
        horner(&[0.0, 1.0, 3.0], x.logistic())
    }
    assert_eq!((response::gradient(0f32), response::gradient(0f64)), (1.0, 1.0));
}

trait System {
    type State: AsRef<[f64]> + AsMut<[f64]> + Copy;
    const STEP: f64 = 0.1;
    fn rate(&self, state: &Self::State) -> Self::State;
}

struct Pendulum<'a> {
    parameters: &'a [f64],
}

impl System for Pendulum<'_> {
    type State = [f64; 2];
    const STEP: f64 = 0.05;
    fn rate(&self, &[angle, speed]: &Self::State) -> Self::State {
        [speed, -self.parameters[0] * angle.sin() - self.parameters[1] * speed]
    }
}

fn euler<S>(system: &S, mut state: S::State, steps: usize) -> S::State
where
    S: System,
{
    for _ in 0..steps {
        let rate = system.rate(&state);
        for (state, rate) in state.as_mut().iter_mut().zip(rate.as_ref()) {
            *state += S::STEP * rate;
        }
    }
    state
}

#[derive(Clone, Copy)]
struct Matrix<const R: usize, const C: usize>([[f64; C]; R]);

impl<const R: usize, const K: usize, const C: usize> Mul<Matrix<K, C>> for Matrix<R, K> {
    type Output = Matrix<R, C>;
    fn mul(self, other: Matrix<K, C>) -> Self::Output {
        let mut product = [[0.0; C]; R];
        for (i, row) in product.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry = (0..K).map(|k| self.0[i][k] * other.0[k][j]).sum();
            }
        }
        Matrix(product)
    }
}

impl<const N: usize> Matrix<N, N> {
    fn trace(&self) -> f64 {
        (0..N).map(|i| self.0[i][i].powi(N as i32)).sum()
    }
}

trait Unit {
    const METRES: f64;
}

enum Inch {}
enum Foot {}

impl Unit for Inch {
    const METRES: f64 = 0.0254;
}

impl Unit for Foot {
    const METRES: f64 = 12.0 * Inch::METRES;
}

struct Length<U, T = f64>(T, PhantomData<U>);

impl<U: Unit> Length<U> {
    fn to<V: Unit>(&self) -> Length<V> {
        Length(self.0 * U::METRES / V::METRES, PhantomData)
    }
}

fn simpson(f: impl Fn(f64) -> f64, a: f64, b: f64) -> f64 {
    (b - a) / 6.0 * (f(a) + 4.0 * f(0.5 * (a + b)) + f(b))
}

fn gaussian(mean: f64) -> impl Fn(f64) -> f64 {
    move |x| (-(x - mean).powi(2)).exp()
}

fn each<F: FnMut(usize, f64)>(x: &[f64], mut visit: F) {
    x.iter().enumerate().for_each(|(i, &x)| visit(i, x));
}

fn twice(f: fn(f64) -> f64, g: &dyn Fn(f64) -> f64, x: f64) -> f64 {
    f(g(f(x)))
}

fn steps(x: &[f64]) -> impl Iterator<Item = f64> + '_ {
    x.windows(2).map(|pair| pair[1] - pair[0])
}

fn norm<I>(terms: I) -> f64
where
    I: IntoIterator,
    I::Item: std::borrow::Borrow<f64>,
{
    use std::borrow::Borrow;
    terms.into_iter().map(|term| term.borrow().powi(2)).sum::<f64>().sqrt()
}

struct Layer<A> {
    weight: f64,
    activation: A,
}

impl<A: Fn(f64) -> f64> Layer<A> {
    fn apply(&self, x: f64) -> f64 {
        (self.activation)(self.weight * x)
    }
}

fn power(x: f64, n: u32) -> f64 {
    if n == 0 { 1.0 } else { x * power(x, n - 1) }
}

#[allow(dead_code)]
mod other_system {
    pub trait Stepping {
        fn as_ref(&self) -> &[f64] {
            &[]
        }
    }

    impl Stepping for [f64; 2] {}

    pub trait System {
        type State: Stepping;
    }
}

reached! { |x|
    fn a_float_trait_of_the_crate_s() -> f64 { horner(&[1.0, 2.0, 3.0], x[0].logistic()) * x[1] }
    fn associated_types_and_consts() -> f64 { euler(&Pendulum { parameters: &x[2..] }, [x[0], x[1]], 10 * x.len())[0] }
    fn const_parameters() -> f64 { (Matrix([[x[0]], [x[1]], [1.0]]) * Matrix([[x[2], x[3], x[0]]])).trace() }
    fn phantom_types() -> f64 {
        let inches: Length<Inch> = Length::<Foot>(x[0], PhantomData).to();
        inches.0 * inches.to::<Foot>().0
    }
    fn closures_in_and_out() -> f64 { simpson(gaussian(x[0]), x[1], x[2]) * simpson(f64::sin, 0.0, x[3]) }
    fn a_closure_that_changes_a_variable() -> f64 {
        let mut moment = 0.0;
        each(x, |i, x| moment += i as f64 * x * x);
        moment
    }
    fn function_pointers_and_objects() -> f64 { twice(Real::logistic, &|v| v * x[1], x[0]) }
    fn iterators_in_and_out() -> f64 { norm(steps(x)) * norm(x) * norm([x[0], 1.0]) }
    fn a_closure_in_a_field() -> f64 { Layer { weight: x[0], activation: f64::tanh }.apply(Layer { weight: x[1], activation: |v: f64| v * x[2] }.apply(x[3])) }
    fn a_recursion_of_known_depth() -> f64 { power(x[0], 5) }
    fn the_functions_of_libm() -> f64 { libm::exp(x[0]) * libm::atan2(x[1], x[2]) + libm::pow(x[3], x[0]) }
}
