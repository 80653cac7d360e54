//! Defines a function twice, plain and annotated, and compares every derivative form with finite
//! differences.

#[cfg(not(target_family = "wasm"))]
pub mod c_compiler;
#[cfg(not(target_family = "wasm"))]
pub mod in_c;

#[cfg(target_family = "wasm")]
pub use crate::traps::catch_unwind;
#[cfg(not(target_family = "wasm"))]
pub use std::panic::catch_unwind;

use crate::data::Data;
use rolldiff::__private::{Level, force_level};
use rolldiff::Sparse;
use std::panic::AssertUnwindSafe;

/// Empty, too short for most models, and on both sides of one, two and four vectors of lanes.
pub const LENGTHS: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17];

/// Each body becomes a test of a model of a slice, of an array, and of an array with unrolling off.
macro_rules! models {
    (|$x:ident, $p:ident| $options:tt $(fn $name:ident() -> $output:ty { $($code:tt)* })*) => {$(
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(unused_variables)]
            fn plain($x: &[f64], $p: &$crate::data::Data) -> $output { $($code)* }

            model_test!(slice, [f64], $crate::harness::LENGTHS, [], $options, $x, $p, $output, { $($code)* });
            model_test!(array, [f64; 6], &[6], [__try_c], $options, $x, $p, $output, { $($code)* });
            model_test!(array_with_loops, [f64; 6], &[6], [__keep_loops], [vjp], $x, $p, $output, { $($code)* });
        }
    )*};
}

macro_rules! model_test {
    ($test:ident, $input:tt, $lengths:expr, [$($hidden:ident)?], [$($option:ident),*],
     $x:ident, $p:ident, $output:ty, $body:tt) => {
        #[test]
        fn $test() {
            #[rolldiff::model(wrt($x), $($option),* $(, $hidden)?)]
            #[allow(unused_variables)]
            fn model($x: &$input, $p: &$crate::data::Data) -> $output $body

            use $crate::harness::*;
            let forms: &[&[Form]] = &[
                &[Form(Kind::Value, |at| (Some(model(at.input(), at.data).flat()), Vec::new()))],
                $(&forms!(model, $option)),*
            ];
            check(|at| plain(at.x, at.data).flat(), &forms.concat(), $lengths);
            in_c!($($hidden)?, model, [$($option)*], forms);
        }
    };
}

macro_rules! in_c {
    (__try_c, $f:ident, [$($option:ident)*], $forms:ident) => {
        #[cfg(not(target_family = "wasm"))]
        in_c::check_c(module_path!(), $f::export_c(), &["model", $(concat!("model_", stringify!($option))),*], $forms);
    };
    ($($other:tt)*) => {};
}

/// The owned and the `_into` form of an option.
macro_rules! forms {
    ($f:ident, gradient) => { forms!(@ $f, Jacobian, gradient, gradient_into, buffer, []) };
    ($f:ident, jvp) => { forms!(@ $f, Jvp, jvp, jvp_into, buffer, [v]) };
    ($f:ident, vjp) => { forms!(@ $f, Vjp, vjp, vjp_into, buffer, [w]) };
    ($f:ident, jacobian) => { forms!(@ $f, Jacobian, jacobian, jacobian_into, buffer, []) };
    ($f:ident, sparse_jacobian) => { forms!(@ $f, Jacobian, sparse_jacobian, sparse_jacobian_into, sparse, []) };
    ($f:ident, hessian) => { forms!(@ $f, Hessian, hessian, hessian_into, buffer, []) };
    ($f:ident, hvp) => { forms!(@ $f, Hvp, hvp, hvp_into, buffer, [v]) };
    ($f:ident, sparse_hessian) => { forms!(@ $f, Hessian, sparse_hessian, sparse_hessian_into, sparse, []) };
    ($f:ident, weighted_hessian) => {
        forms!(@ $f, WeightedHessian, weighted_hessian, weighted_hessian_into, buffer, [w])
    };
    ($f:ident, weighted_hvp) => { forms!(@ $f, WeightedHvp, weighted_hvp, weighted_hvp_into, buffer, [w v]) };
    ($f:ident, weighted_sparse_hessian) => {
        forms!(@ $f, WeightedHessian, weighted_sparse_hessian, weighted_sparse_hessian_into, sparse, [w])
    };
    (@ $f:ident, $kind:ident, $owned:ident, $into:ident, $result:ident, [$($seed:ident)*]) => {[
        Form(Kind::$kind, |at| (None, $f::$owned(at.input(), at.data $(, at.$seed)*).flat())),
        Form(Kind::$kind, |at| {
            let mut result = at.$result(Kind::$kind);
            (Some($f::$into(at.input(), at.data $(, at.$seed)*, &mut result).flat()), result.flat())
        }),
    ]};
}

/// Each body becomes a test of a method of `State`, whose passive fields must end as the plain
/// method leaves them.
macro_rules! methods {
    (|$this:ident, $x:ident| $(fn $name:ident, $jacobian:ident, $vjp:ident() -> $output:ty { $($code:tt)* })*) => {$(
        #[test]
        #[allow(non_local_definitions)]
        fn $name() {
            use $crate::data::State;
            use $crate::harness::*;

            trait Plain {
                fn plain(&mut self, x: &[f64]) -> $output;
            }
            impl Plain for State {
                fn plain(&mut $this, $x: &[f64]) -> $output { $($code)* }
            }
            impl State {
                #[rolldiff::model(wrt($x), jacobian, vjp)]
                fn $name(&mut $this, $x: &[f64]) -> $output { $($code)* }
            }
            fn run(at: &Probe, call: impl FnOnce(&mut State) -> Vec<f64>) -> Vec<f64> {
                let mut state = State::new();
                let result = call(&mut state);
                at.data.log.borrow_mut().extend([state.cursor, state.gain.to_bits() as usize, state.work.len()]);
                result
            }
            let forms = [
                Form(Kind::Value, |at| (Some(run(at, |state| state.$name(at.x).flat())), Vec::new())),
                Form(Kind::Jacobian, |at| (None, run(at, |state| state.$jacobian(at.x).flat()))),
                Form(Kind::Vjp, |at| (None, run(at, |state| state.$vjp(at.x, at.w)))),
            ];
            check(|at| run(at, |state| state.plain(at.x).flat()), &forms, LENGTHS);
        }
    )*};
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Value,
    Jacobian,
    Jvp,
    Vjp,
    Hessian,
    Hvp,
    WeightedHessian,
    WeightedHvp,
}

/// The model's value, where the form gives it, and the derivative as a dense row-major matrix.
pub type Answer = (Option<Vec<f64>>, Vec<f64>);

#[derive(Clone, Copy)]
pub struct Form(pub Kind, pub fn(&Probe) -> Answer);

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub x: &'a [f64],
    pub data: &'a Data,
    pub v: &'a [f64],
    pub w: &'a [f64],
}

impl<'a> Probe<'a> {
    pub fn input<T: TryFrom<&'a [f64], Error: std::fmt::Debug>>(&self) -> T {
        self.x.try_into().unwrap()
    }

    /// Full of NaN, to show an entry that is not overwritten.
    pub fn buffer(&self, kind: Kind) -> Vec<f64> {
        let (m, n) = (self.w.len(), self.x.len());
        let len = match kind {
            Kind::Jacobian => m * n,
            Kind::Jvp => m,
            Kind::Hessian | Kind::WeightedHessian => n * n,
            _ => n,
        };
        vec![f64::NAN; len]
    }

    pub fn sparse(&self, _: Kind) -> Sparse<f64> {
        Sparse::new()
    }
}

pub trait Flat {
    fn flat(&self) -> Vec<f64>;
}

impl Flat for f64 {
    fn flat(&self) -> Vec<f64> {
        vec![*self]
    }
}

impl<T: Flat> Flat for Vec<T> {
    fn flat(&self) -> Vec<f64> {
        self.iter().flat_map(T::flat).collect()
    }
}

impl<T: Flat, const N: usize> Flat for [T; N] {
    fn flat(&self) -> Vec<f64> {
        self.iter().flat_map(T::flat).collect()
    }
}

impl<A: Flat, B: Flat> Flat for (A, B) {
    fn flat(&self) -> Vec<f64> {
        [self.0.flat(), self.1.flat()].concat()
    }
}

impl Flat for rolldiff::Dense<f64> {
    fn flat(&self) -> Vec<f64> {
        self.as_slice().to_vec()
    }
}

impl Flat for Sparse<f64> {
    fn flat(&self) -> Vec<f64> {
        let mut dense = vec![0.0; self.nrows() * self.ncols()];
        for (row, column, value) in self.triplets() {
            dense[row * self.ncols() + column] = value;
            if self.is_symmetric() {
                assert!(column <= row, "an entry above the diagonal");
                dense[column * self.ncols() + row] = value;
            }
        }
        dense
    }
}

/// Numbers between 0.2 and 1.7.
pub fn random(len: usize, seed: u64) -> Vec<f64> {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let next = |_| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        0.2 + 1.5 * (state >> 11) as f64 / (1u64 << 53) as f64
    };
    (0..len).map(next).collect()
}

#[track_caller]
pub fn assert_close(given: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let scale = expected.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * scale;
    let agree = given.len() == expected.len() && given.iter().zip(expected).all(is_close);
    assert!(agree, "{what}:\n   given {given:?}\nexpected {expected:?}");
}

/// The message that `call` panics with.
#[track_caller]
pub fn panic_message<T>(call: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(call)).err().expect("no panic");
    payload
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}

/// The result of `call` on fresh data and the passive calls that it made, unless it panics.
fn run<T>(x: &[f64], v: &[f64], w: &[f64], call: fn(&Probe) -> T) -> Option<(T, Vec<usize>)> {
    let data = Data::new();
    let result = catch_unwind(AssertUnwindSafe(|| call(&Probe { x, data: &data, v, w }))).ok()?;
    Some((result, data.log.take()))
}

/// The Jacobian of `function` by central differences, row by row.
pub fn differences(x: &[f64], function: &dyn Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    const STEP: f64 = 1e-6;
    let mut jacobian = vec![0.0; function(x).len() * x.len()];
    for column in 0..x.len() {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = x.to_vec();
            moved[column] += step;
            function(&moved)
        });
        for (row, (above, below)) in above.iter().zip(below).enumerate() {
            jacobian[row * x.len() + column] = (above - below) / (2.0 * STEP);
        }
    }
    jacobian
}

fn times(matrix: &[f64], v: &[f64], rows: usize) -> Vec<f64> {
    (0..rows)
        .map(|row| v.iter().zip(&matrix[row * v.len()..]).map(|(v, entry)| entry * v).sum())
        .collect()
}

fn weighted_rows(matrix: &[f64], w: &[f64], n: usize) -> Vec<f64> {
    (0..n)
        .map(|column| w.iter().enumerate().map(|(row, w)| matrix[row * n + column] * w).sum())
        .collect()
}

/// Checks `forms` at each length, with and without lanes. Where `plain` panics, they must too.
pub fn check(plain: fn(&Probe) -> Vec<f64>, forms: &[Form], lengths: &[usize]) {
    let seeds = if lengths.len() == 1 { 1..7 } else { 1..3 };
    let mut checked = 0;
    for (&n, seed) in lengths.iter().flat_map(|n| seeds.clone().map(move |seed| (n, seed))) {
        let x = random(n, seed + 10 * n as u64);
        if run(&x, &[], &[], plain).is_some() {
            check_at(plain, forms, &x);
            checked += 1;
        } else {
            assert!(
                run(&x, &x, &[1.0], forms[0].1).is_none(),
                "only the plain function panics at {x:?}"
            );
        }
    }
    assert!(checked > 0, "the plain function always panics");
}

fn check_at(plain: fn(&Probe) -> Vec<f64>, forms: &[Form], x: &[f64]) {
    let (value, log) = run(x, &[], &[], plain).unwrap();
    let (m, n) = (value.len(), x.len());
    let (v, w) = (random(n, 98), random(m, 99));
    let first_of = |kind: Kind, x: &[f64]| {
        let form = forms.iter().find(|form| form.0 == kind)?;
        Some(run(x, &v, &w, form.1).unwrap_or_else(|| panic!("{kind:?} panics at {x:?}")).0.1)
    };

    // A dense form that agrees with the differences is a much sharper reference for the others.
    let sharpened = |kind: Kind, rough: Vec<f64>| match first_of(kind, x) {
        Some(exact) => {
            assert_close(&exact, &rough, 1e-6, &format!("{kind:?} against differences at {x:?}"));
            (exact, 1e-11)
        }
        None => (rough, 1e-6),
    };
    force_level(Some(Level::Scalar));
    let (jacobian, tolerance) =
        sharpened(Kind::Jacobian, differences(x, &|x| run(x, &[], &[], plain).unwrap().0));
    let hessian = match first_of(Kind::WeightedHessian, x) {
        Some(_) => {
            sharpened(Kind::WeightedHessian, differences(x, &|x| first_of(Kind::Vjp, x).unwrap())).0
        }
        None => Vec::new(),
    };
    let unweighted = || hessian.iter().map(|entry| entry / w[0]).collect::<Vec<f64>>();

    for &level in Level::testable() {
        force_level(Some(level));
        for (index, Form(kind, call)) in forms.iter().enumerate() {
            let what = format!("{kind:?} (form {index}, lanes {level:?}) at {x:?}");
            let ((given_value, derivative), calls) =
                run(x, &v, &w, *call).unwrap_or_else(|| panic!("{what} panics"));
            assert_eq!(calls, log, "the passive calls of {what}");
            let expected = match kind {
                Kind::Value => {
                    let bits = |values: &[f64]| {
                        values.iter().map(|value| value.to_bits()).collect::<Vec<u64>>()
                    };
                    assert!(
                        bits(given_value.as_ref().unwrap()) == bits(&value),
                        "{what}: {given_value:?}, {value:?}"
                    );
                    continue;
                }
                Kind::Jacobian => jacobian.clone(),
                Kind::Jvp => times(&jacobian, &v, m),
                Kind::Vjp => weighted_rows(&jacobian, &w, n),
                Kind::Hessian => unweighted(),
                Kind::Hvp => times(&unweighted(), &v, n),
                Kind::WeightedHessian => hessian.clone(),
                Kind::WeightedHvp => times(&hessian, &v, n),
            };
            assert_close(&derivative, &expected, tolerance, &what);
            if let Some(given_value) = given_value {
                assert_close(&given_value, &value, 1e-12, &format!("the value of {what}"));
            }
        }
    }
}
