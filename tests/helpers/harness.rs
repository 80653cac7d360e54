//! Checks every route through a model that calls helpers against finite differences.

/// Each body becomes a test of a model of a slice and one of an array. Only the first asks for
/// sparse forms, which make a call keep its helper's structure.
macro_rules! callers {
    (|$x:ident| $(fn $name:ident() -> f64 $body:block)*) => {$(
        #[test]
        fn $name() {
            #[rolldiff::model(wrt($x), gradient, jvp, hvp, sparse_hessian, __keep_calls)]
            fn sliced($x: &[f64]) -> f64 $body

            #[rolldiff::model(wrt($x), gradient, hessian, __keep_calls)]
            fn fixed($x: &[f64; 4]) -> f64 $body

            #[rolldiff::model(wrt($x), gradient)]
            fn inlined($x: &[f64]) -> f64 $body

            use $crate::harness::{POINT, assert_close};
            let array = |x: &[f64]| <[f64; 4]>::try_from(x).unwrap();
            let (gradient, hessian) = (fixed::gradient(&POINT), fixed::hessian(&POINT));
            rolldiff::check_jacobian(|x| vec![sliced(x)], &POINT, &gradient).unwrap();
            rolldiff::check_jacobian(|x| fixed::gradient(&array(x)).to_vec(), &POINT, hessian.as_slice()).unwrap();
            let (mut buffer, unit) = ([f64::NAN; 4], [0.0, 1.0, 0.0, 0.0]);
            assert_close(&[sliced::gradient_into(&POINT, &mut buffer)], &[fixed(&POINT)]);
            assert_close(&buffer, &gradient);
            assert_close(&inlined::gradient(&POINT), &gradient);
            assert_close(&sliced::jvp(&POINT, &unit), &gradient[1..2]);
            assert_close(&sliced::hvp(&POINT, &unit), &hessian.as_slice()[4..8]);
            assert_close(sliced::sparse_hessian(&POINT).to_dense().as_slice(), hessian.as_slice());
        }
    )*};
}

pub const POINT: [f64; 4] = [0.7, 1.3, 0.4, 2.1];

#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-11 * (1.0 + b.abs());
    assert!(
        got.len() == expected.len() && got.iter().zip(expected).all(is_close),
        "{got:?} is not {expected:?}"
    );
}
