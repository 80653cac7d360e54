//! Calls through marked traits, whose impls the model does not know.

use rolldiff::{check_jacobian, model};
use std::cell::Cell;

mod laws {
    use rolldiff::model;

    #[model]
    pub trait Law {
        fn rate(&self, t: f64) -> f64;

        fn pair(&self, a: f64, b: f64) -> [f64; 2] {
            [self.rate(a) * b, self.rate(b)]
        }

        fn apply(&self, x: &[f64], y: &mut [f64]) {
            for (y, &x) in y.iter_mut().zip(x) {
                *y = self.rate(x);
            }
        }

        fn checked(&self, t: f64) -> Option<f64> {
            (t > 0.0).then(|| self.rate(t))
        }

        #[model(wrt())]
        fn describe(&self, t: f64) -> String {
            format!("{:x}", t.to_bits())
        }
    }

    pub struct Power(i32);

    pub fn power(exponent: i32) -> Power {
        Power(exponent)
    }

    #[model]
    impl Law for Power {
        fn rate(&self, t: f64) -> f64 {
            t.powi(self.0)
        }
    }

    pub struct Running<L: ?Sized>(pub Box<L>);

    #[model]
    impl<L: Law + ?Sized> Law for Running<L> {
        fn rate(&self, t: f64) -> f64 {
            self.0.rate(t).sin()
        }

        fn pair(&self, a: f64, b: f64) -> [f64; 2] {
            [a * a, b]
        }

        fn apply(&self, x: &[f64], y: &mut [f64]) {
            let mut sum = 0.0;
            for (y, x) in y.iter_mut().zip(x) {
                sum = 0.5 * sum + x * x;
                *y = sum;
            }
        }
    }

    #[model]
    impl Law for f64 {
        fn rate(&self, t: f64) -> f64 {
            self * t
        }
    }

    pub fn all() -> Vec<Box<dyn Law>> {
        vec![Box::new(Power(3)), Box::new(Running(Box::new(Power(2)))), Box::new(1.5)]
    }
}

use laws::Law;

#[model(
    wrt(x),
    jacobian,
    sparse_jacobian,
    jvp,
    vjp,
    weighted_hessian,
    weighted_sparse_hessian,
    weighted_hvp
)]
fn mixed(law: &dyn Law, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; x.len()];
    law.apply(x, &mut y);
    y.extend(law.pair(x[0], x[1]));
    y.push(law.checked(x[2]).unwrap_or(x[3]) * law.describe(1.0).len() as f64);
    y
}

#[test]
fn every_derivative_follows_each_impl() {
    for (law, len) in laws::all().iter().flat_map(|law| [(&**law, 4), (&**law, 12)]) {
        let x: Vec<f64> = (0..len).map(|i| 0.3 + 0.1 * i as f64).collect();
        let w: Vec<f64> = (0..len + 3).map(|i| 1.0 - 0.2 * i as f64).collect();
        let (jacobian, hessian) = (mixed::jacobian(law, &x), mixed::weighted_hessian(law, &x, &w));
        check_jacobian(|x| mixed(law, x), &x, jacobian.as_slice()).unwrap();
        check_jacobian(|x| mixed::vjp(law, x, &w), &x, hessian.as_slice()).unwrap();
        let close = |a: &[f64], b: &[f64]| {
            assert!(
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-11),
                "{a:?} {b:?}"
            )
        };
        let times_x = |matrix: &[f64]| -> Vec<f64> {
            matrix.chunks(len).map(|row| row.iter().zip(&x).map(|(a, b)| a * b).sum()).collect()
        };
        close(mixed::sparse_jacobian(law, &x).to_dense().as_slice(), jacobian.as_slice());
        close(
            mixed::weighted_sparse_hessian(law, &x, &w).to_dense().as_slice(),
            hessian.as_slice(),
        );
        close(&mixed::jvp(law, &x, &x), &times_x(jacobian.as_slice()));
        close(&mixed::weighted_hvp(law, &x, &w, &x), &times_x(hessian.as_slice()));
    }
}

#[test]
fn each_impl_keeps_its_own_sparsity() {
    let counts: Vec<usize> =
        laws::all().iter().map(|law| mixed::sparse_jacobian(&**law, &[0.5; 12]).nnz()).collect();
    assert_eq!(counts, [12 + 3 + 2, 78 + 2 + 2, 12 + 3 + 2]);
}

#[test]
fn a_model_that_is_generic_over_the_trait() {
    #[model(wrt(x), gradient)]
    fn total<L: Law>(law: &L, other: &impl Law, x: &[f64]) -> f64 {
        x.iter().map(|&e| law.rate(other.rate(e))).sum()
    }

    assert_eq!(total::gradient(&laws::power(2), &3.0, &[1.0, 2.0]), [18.0, 36.0]);
}

/// Its Jacobian would have five billion entries.
#[test]
fn a_gradient_through_a_dense_operator_of_any_size() {
    #[model(wrt(x), gradient)]
    fn last(law: &dyn Law, x: &[f64]) -> f64 {
        let mut y = vec![0.0; x.len()];
        law.apply(x, &mut y);
        y[x.len() - 1]
    }

    let gradient = last::gradient(&*laws::all()[1], &vec![1.0; 100_000]);
    assert_eq!(gradient[99_997..], [0.5, 1.0, 2.0]);
}

#[test]
fn a_generic_float_and_a_receiver_that_changes() {
    #[model]
    trait Gain<T: num_traits::Float> {
        fn amplify(&mut self, t: T) -> T;
    }

    struct Counting(Cell<u8>);

    #[model]
    impl<T: num_traits::Float> Gain<T> for Counting {
        fn amplify(&mut self, t: T) -> T {
            self.0.set(self.0.get() + 1);
            t * t * T::from(self.0.get()).unwrap()
        }
    }

    #[model(wrt(t), gradient)]
    fn both(gain: &mut dyn Gain<f32>, t: f32) -> f32 {
        gain.amplify(t) + gain.amplify(t)
    }

    let mut gain = Counting(Cell::new(0));
    assert_eq!((both::gradient(&mut gain, 2.0), gain.0.get()), (12.0, 2));
}

trait Orbit {
    fn radius(&self) -> f64;

    fn angle(&self, time: f64) -> f64 {
        time / self.radius()
    }

    #[model(wrt(time), gradient)]
    fn height(&self, time: f64) -> f64 {
        self.angle(time).powi(2)
    }
}

struct Circle;

impl Orbit for Circle {
    fn radius(&self) -> f64 {
        2.0
    }
}

#[test]
fn a_provided_method_follows_the_others_that_no_impl_has_its_own_of() {
    assert_eq!(Circle.height_gradient(4.0), 2.0);
}

#[test]
#[should_panic(expected = "have not seen the impl of `Orbit`")]
fn but_not_for_an_impl_out_of_sight() {
    struct Spiral;

    impl Orbit for Spiral {
        fn radius(&self) -> f64 {
            1.0
        }
        fn angle(&self, time: f64) -> f64 {
            time * time
        }
    }

    Spiral.height_gradient(1.0);
}

trait Norm {
    fn norm(&self) -> f64;
}

#[model]
impl Norm for [f64; 2] {
    #[model(wrt(self), gradient, sparse_hessian)]
    fn norm(&self) -> f64 {
        self[0].hypot(self[1])
    }
}

#[test]
fn a_model_in_an_impl_for_a_type_of_another_crate() {
    assert_eq!(([3.0, 4.0].norm(), [3.0, 4.0].norm_gradient()), (5.0, [0.6, 0.8]));
    assert_eq!([3.0, 4.0].norm_sparse_hessian().nnz(), 3);
}
