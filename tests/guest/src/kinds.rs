//! A model for each kind of generated code, where the prelude's names mean something else.

use ad::{model, rule, Flat};

mod std {}
mod core {}
mod rolldiff {}

macro_rules! hide {
    ($($ty:ident)+; $($bound:ident)+; $($call:ident)+) => {
        $(#[allow(dead_code)] struct $ty;)+
        $(#[allow(dead_code)] trait $bound {})+
        $(#[allow(unused_macros)] macro_rules! $call { () => {}; })+
    };
}
hide!(Vec Box Option Result Some None Ok Err; Default Clone Sized Iterator; vec format);

/// Straight code.
#[model(gradient, sparse_hessian, explain, export(c, latex))]
#[must_use]
pub fn straight(x: f64, y: f64) -> f64 {
    if x > y {
        ad::probe!("product", x * y).sin()
    } else {
        x.abs() / y
    }
}

/// Straight code that becomes a loop.
#[model(wrt(x), jvp, each_output)]
pub fn rolled(x: &[f64; 41], y: &mut [f64; 40]) {
    for i in 0..40 {
        y[i] = x[i] * x[i + 1].exp();
    }
}

/// A loop on lanes, with a helper elsewhere.
#[model(gradient)]
#[must_use]
pub fn lanes(x: &[f64]) -> f64 {
    x.iter().map(|x| cube(*x)).sum()
}

/// A recurrence, which takes the tape.
#[model(hessian)]
#[must_use]
pub fn taped(x: &[f64]) -> f64 {
    x.iter().fold(1.0, |state, x| (state * x).sin())
}

/// A stencil.
#[model(wrt(x), sparse_jacobian)]
pub fn stencil(x: &[f64], y: &mut [f64]) {
    for i in 1..x.len() {
        y[i] = x[i] * x[i - 1];
    }
}

/// A helper.
#[model]
#[must_use]
pub fn cube(x: f64) -> f64 {
    x * x * x
}

/// A rule in its short form.
#[rule(partials(result))]
#[must_use]
pub fn growth(x: f64) -> f64 {
    x.exp()
}

/// A rule in its full form.
#[rule(forward = doubled_tangents)]
pub fn doubled(x: &[f64], y: &mut [f64]) {
    y[0] = 2.0 * x[0];
}

fn doubled_tangents(_: &[f64], _: &[f64], seed: &[f64], product: &mut [f64]) {
    doubled(seed, product);
}

/// A struct that models elsewhere can see.
#[derive(Flat)]
pub struct Line {
    /// Its slope.
    pub slope: f64,
    /// Its ends.
    pub ends: [f64; 2],
}

/// Takes a struct, and calls the rules.
#[model(wrt(line), gradient)]
#[must_use]
pub fn height(line: &Line) -> f64 {
    let mut twice = [0.0];
    doubled(&line.ends, &mut twice);
    growth(line.slope) * twice[0]
}

/// Generic over its float and its length.
#[model(gradient)]
#[must_use]
pub fn generic<T: num_traits::Float, const N: usize>(x: &[T; N]) -> T {
    x[0] * x[N - 1].sin()
}

/// Has models as methods.
pub struct Spring(pub f64);

impl Spring {
    /// A method on its own.
    ///
    /// # Errors
    ///
    /// For a negative length.
    #[model(wrt(x), gradient)]
    pub fn energy(&self, x: f64) -> ::core::result::Result<f64, &'static str> {
        if x < 0.0 {
            ::core::result::Result::Err("negative")
        } else {
            ::core::result::Result::Ok(self.0 * x * x)
        }
    }
}

/// What pulls.
pub trait Force {
    /// How hard.
    fn force(&self, x: f64) -> f64;
}

#[model]
impl Force for Spring {
    #[ad::model(wrt(x), gradient)]
    fn force(&self, x: f64) -> f64 {
        self.0 * x
    }
}

/// A marked module.
#[model]
pub mod module {
    const SCALE: f64 = 3.0;

    fn scaled(x: f64) -> f64 {
        SCALE * x
    }

    /// Inlines its neighbour.
    #[ad::model(gradient)]
    #[must_use]
    pub fn tripled_square(x: f64) -> f64 {
        scaled(x) * x
    }
}

#[test]
fn each_kind_gives_its_derivative() {
    let close = |found: f64, wanted: f64| {
        assert!((found - wanted).abs() < 1e-12, "{}, not {}", found, wanted);
    };
    close(straight::gradient(1.0, 2.0).1, -0.25);
    close(rolled::jvp(&[0.0; 41], &mut [0.0; 40], &[2.0; 41])[39], 2.0);
    close(lanes::gradient(&[2.0; 19])[7], 12.0);
    close(taped::hessian(&[0.5])[(0, 0)], -(0.5f64.sin()));
    close(stencil::sparse_jacobian(&[2.0, 3.0], &mut [0.0; 2]).values()[0], 3.0);
    close(height::gradient(&Line { slope: 0.0, ends: [4.0, 5.0] }).slope, 8.0);
    close(generic::gradient(&[2.0, 0.0])[1], 2.0);
    close(Spring(2.0).energy_gradient(3.0).unwrap() + Spring(2.0).force_gradient(3.0), 14.0);
    close(module::tripled_square::gradient(2.0), 12.0);
}
