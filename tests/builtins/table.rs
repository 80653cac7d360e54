//! A table makes a plain function and a model of each row, in each of its forms.

#[derive(Clone, Copy)]
pub struct Table {
    /// As the manual's first column has it.
    pub ty: &'static str,
    pub points: fn() -> Vec<Point>,
    pub rows: &'static [Row],
}

pub struct Row {
    pub name: &'static str,
    pub code: &'static str,
    pub forms: &'static [Form],
}

#[derive(Clone, Debug)]
pub struct Point {
    pub x: Vec<f64>,
    pub k: usize,
    /// Whether it is far from every tie, kink and singular point.
    pub is_smooth: bool,
}

pub struct Form {
    pub name: &'static str,
    pub takes: fn(&[f64]) -> bool,
    pub epsilon: f64,
    pub plain: fn(&[f64], usize) -> Vec<f64>,
    pub annotated: fn(&[f64], usize) -> Vec<f64>,
    pub jvp: fn(&[f64], usize, &[f64]) -> Vec<f64>,
    /// What `jvp_into` returns, given the number of outputs.
    pub traced: fn(&[f64], usize, usize) -> Vec<f64>,
}

/// A form is `name [generics] float, input => { statements before a row } { statements after it }`.
/// The row's value is the third name between the bars. Each form binds `r` to a value of the
/// table's type.
macro_rules! table {
    ($ty:literal, $points:path, $names:tt -> $output:ty, $forms:tt $($name:literal => $code:expr;)+) => {
        $crate::table::Table {
            ty: $ty,
            points: $points,
            rows: &[$(
                $crate::table::Row { name: $name, code: stringify!($code), forms: forms!($names, $output, $forms, $code) }
            ),+],
        }
    };
}

macro_rules! forms {
    (($x:ident, $k:ident, $out:ident), $output:ty, [$(
        $form:ident [$($generics:tt)*] $float:ident, $input:ty => { $($before:tt)* } { $($after:tt)* }
    )+], $code:expr) => {&[$({
        #[allow(unused)]
        type T = $float;

        #[allow(unused, deprecated, clippy::all, reason = "rows share their set-up, and spell out each operation")]
        fn plain$($generics)*($x: &$input, $k: usize) -> $output { $($before)* let $out = $code; $($after)* }

        #[allow(unused, deprecated, clippy::all)]
        #[rolldiff::model(wrt($x), jvp, __unchecked)]
        fn model$($generics)*($x: &$input, $k: usize) -> $output { $($before)* let $out = $code; $($after)* }

        use $crate::table::{Input, Output};
        $crate::table::Form {
            name: stringify!($form),
            takes: <$input>::takes,
            epsilon: $float::EPSILON as f64,
            plain: |x, k| <$input>::with(x, &|x| plain(x, k).wide()),
            annotated: |x, k| <$input>::with(x, &|x| model(x, k).wide()),
            jvp: |x, k, v| <$input>::with(x, &|x| model::jvp(x, k, &$crate::table::Float::narrow(v)).wide()),
            traced: |x, k, outputs| {
                <$input>::with(x, &|at| {
                    let [v, mut result] = [x, &vec![0.0; outputs]].map($crate::table::Float::narrow);
                    model::jvp_into(at, k, &v, &mut result).wide()
                })
            },
        }
    }),+]};
}

pub trait Float: Copy + Into<f64> {
    fn narrow(x: &[f64]) -> Vec<Self>;
}

impl Float for f64 {
    fn narrow(x: &[f64]) -> Vec<f64> {
        x.to_vec()
    }
}

impl Float for f32 {
    fn narrow(x: &[f64]) -> Vec<f32> {
        x.iter().map(|&e| e as f32).collect()
    }
}

pub trait Output {
    fn wide(self) -> Vec<f64>;
}

impl<T: Float> Output for T {
    fn wide(self) -> Vec<f64> {
        vec![self.into()]
    }
}

impl<T: Float> Output for Vec<T> {
    fn wide(self) -> Vec<f64> {
        self.into_iter().map(T::into).collect()
    }
}

pub trait Input {
    fn takes(x: &[f64]) -> bool;
    fn with(x: &[f64], run: &dyn Fn(&Self) -> Vec<f64>) -> Vec<f64>;
}

impl Input for [f64] {
    fn takes(_: &[f64]) -> bool {
        true
    }

    fn with(x: &[f64], run: &dyn Fn(&Self) -> Vec<f64>) -> Vec<f64> {
        run(x)
    }
}

impl<T: Float, const N: usize> Input for [T; N] {
    fn takes(x: &[f64]) -> bool {
        x.len() == N
    }

    fn with(x: &[f64], run: &dyn Fn(&Self) -> Vec<f64>) -> Vec<f64> {
        run(&T::narrow(x)[..].try_into().unwrap())
    }
}
