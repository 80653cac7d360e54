//! The harness of the other models, with matrices for passive data and for results.

#![allow(dead_code, unused_macros)]

#[macro_use]
#[path = "../../../models/harness/mod.rs"]
pub mod harness;

/// Each body becomes a test of a model of `$input`, at these lengths.
macro_rules! algebra {
    (|$x:ident: $input:tt, $p:ident| $lengths:expr, $options:tt $(fn $name:ident() -> $output:ty { $($code:tt)* })*) => {$(
        algebra!(@ $name, $x, $input, $p, $lengths, $options, $output, { $($code)* });
    )*};
    (@ $name:ident, $x:ident, $input:tt, $p:ident, $lengths:expr, [$($option:ident),*], $output:ty, $body:tt) => {
        #[test]
        #[allow(unused_variables, deprecated)]
        fn $name() {
            use $crate::data::Data;
            use $crate::harness::*;

            fn plain($x: &$input, $p: &Data) -> $output $body
            #[rolldiff::model(wrt($x), $($option),*)]
            fn model($x: &$input, $p: &Data) -> $output $body

            let forms: &[&[Form]] = &[
                &[Form(Kind::Value, |at| (Some(model(at.input(), at.data).flat()), Vec::new()))],
                $(&forms!(model, $option)),*
            ];
            check(|at| plain(at.input(), at.data).flat(), &forms.concat(), &$lengths);
        }
    };
}

pub mod data {
    use super::harness::Flat;
    use nalgebra::{
        DMatrix, DVector, Dim, Isometry3, Matrix, Matrix3, Point, Point3, RawStorage, Vector3,
    };
    use ndarray::{Array, Array1, Array2, Dimension, ShapeBuilder};
    use std::cell::RefCell;

    /// The models name the types of the first five fields, and not those of the others.
    pub struct Data {
        pub inertia: Matrix3<f64>,
        pub pose: Isometry3<f64>,
        pub design: DMatrix<f64>,
        pub anchors: Vec<Point3<f64>>,
        pub blur: Array2<f64>,
        pub gain: f64,
        pub wind: Vector3<f64>,
        pub mixing: Matrix3<f64>,
        pub samples: DVector<f64>,
        pub weights: Array1<f64>,
        pub table: Array2<f64>,
        pub log: RefCell<Vec<usize>>,
    }

    impl Data {
        pub fn new() -> Self {
            let entry = |i: usize, j: usize| {
                (0.3 + (i * i + 2 * j) as f64).sin() + if i == j { 3.0 } else { 0.0 }
            };
            Self {
                inertia: Matrix3::from_fn(entry),
                pose: Isometry3::new(Vector3::new(1.0, -0.5, 0.2), Vector3::new(0.3, 0.1, -0.6)),
                design: DMatrix::from_fn(6, 6, entry),
                anchors: (0..5).map(|k| Point3::new(entry(k, 7), entry(k, 8), 4.0)).collect(),
                blur: Array2::from_shape_fn((2, 3).f(), |(i, j)| entry(i, j)),
                gain: 0.7,
                wind: Vector3::new(0.2, -0.4, 0.9),
                mixing: Matrix3::from_fn(|i, j| entry(j, i)),
                samples: DVector::from_fn(6, |i, _| entry(i, 9)),
                weights: Array1::from_shape_fn(6, |i| entry(i, 8)),
                table: Array2::from_shape_fn((4, 6), |(i, j)| entry(i, j)),
                log: RefCell::default(),
            }
        }

        pub fn gust(&self, call: usize) -> Vector3<f64> {
            self.log.borrow_mut().push(call);
            self.wind * call as f64
        }
    }

    impl<R: Dim, C: Dim, S: RawStorage<f64, R, C>> Flat for Matrix<f64, R, C, S> {
        fn flat(&self) -> Vec<f64> {
            self.iter().copied().collect()
        }
    }

    impl<const D: usize> Flat for Point<f64, D> {
        fn flat(&self) -> Vec<f64> {
            self.coords.flat()
        }
    }

    impl Flat for Isometry3<f64> {
        fn flat(&self) -> Vec<f64> {
            [self.rotation.coords.flat(), self.translation.vector.flat()].concat()
        }
    }

    impl<D: Dimension> Flat for Array<f64, D> {
        fn flat(&self) -> Vec<f64> {
            self.iter().copied().collect()
        }
    }

    impl<A: Flat, B: Flat, C: Flat> Flat for (A, B, C) {
        fn flat(&self) -> Vec<f64> {
            [self.0.flat(), self.1.flat(), self.2.flat()].concat()
        }
    }
}
