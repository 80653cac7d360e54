//! `macro_rules!` in bodies, as items, and around models.

macro_rules! polynomial {
    ($x:expr;) => { 0.0 };
    ($x:expr; $first:expr $(, $rest:expr)* $(,)?) => {{
        let x = $x;
        $first + x * polynomial!(x; $($rest),*)
    }};
}

macro_rules! ensure {
    ($holds:expr, $otherwise:expr) => {
        if !$holds {
            return $otherwise;
        }
    };
}

macro_rules! warn {
    () => {
        continue
    };
}

macro_rules! quantities {
    ($($(#[$attribute:meta])* $name:ident = $scale:literal;)*) => {$(
        $(#[$attribute])*
        pub struct $name(pub f64);

        impl $name {
            pub fn base(&self) -> f64 {
                $crate::macros::scaled(self.0, $scale)
            }
        }
    )*};
}

fn scaled(value: f64, scale: f64) -> f64 {
    value * scale
}

mod units {
    quantities! {
        /// Of pressure.
        Bar = 1e2;
        #[derive(Clone, Copy)]
        Litre = 1e-3;
    }
}

mod exported {
    macro_rules! pair {
        ($a:ident, $b:ident = $from:expr) => {
            let from = $from;
            let ($a, $b) = (from.sin(), from.cos());
        };
    }
    pub(crate) use pair;
}

macro_rules! monomials {
    ($($name:ident $power:literal),*) => {$(
        #[rolldiff::model(gradient)]
        fn $name(x: f64) -> f64 {
            scaled(x.powi($power), 2.0)
        }
    )*};
}

monomials!(square 2, cube 3);

#[test]
fn models_that_a_macro_writes() {
    assert_eq!((square::gradient(2.0), cube::gradient(2.0)), (8.0, 24.0));
}

fn guarded(a: f64, b: f64) -> f64 {
    ensure!(a > 1.0, a * b);
    a.ln() * b
}

reached! { |x|
    fn a_recursive_macro() -> f64 { polynomial!(x[0] + x[1]; 1.0, x[2] - 1.0, 0.5,) }
    fn a_macro_that_returns() -> f64 { guarded(x[0], x[1]) * guarded(x[3], x[2]) }
    fn a_macro_that_continues() -> f64 {
        let mut sum = 0.0;
        for value in x {
            if *value < 0.5 {
                warn!();
            }
            sum += value * value;
        }
        sum
    }
    fn items_that_a_macro_writes() -> f64 { units::Bar(x[0]).base() * units::Litre(x[1]).base() }
    fn a_macro_by_path_that_binds_variables() -> f64 {
        let from = x[1];
        exported::pair!(sin, cos = x[0]);
        sin * from + cos
    }
    fn a_macro_of_the_body_sees_the_variables_before_it() -> f64 {
        let gain = x[0];
        macro_rules! first {
            () => { gain * x[1] };
        }
        first!() * gain
    }
}
