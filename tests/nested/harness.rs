//! The outer function as written calls compiled derivatives, so its differences check the next order.

/// Each body is differentiated up to the fourth order, at its point. Its name makes the text of
/// each model unique, by which the attribute finds that in the crate.
macro_rules! to_fourth_order {
    (|$x:ident| $(fn $name:ident($input:ty) $body:block at $point:expr;)+) => {$(
        #[test]
        fn $name() {
            use $crate::harness::{compare, mixed};

            #[rolldiff::model(gradient, hvp)]
            fn inner($x: &$input) -> f64 $body

            #[rolldiff::model(gradient, hvp)]
            fn second(x: &$input) -> f64 {
                let $name: Vec<f64> = x.iter().map(|x| 1.0 + x).collect();
                mixed(&inner::hvp(x, &$name))
            }

            #[rolldiff::model(jvp, sparse_hessian)]
            fn first(x: &$input) -> f64 {
                let $name = inner::gradient(x);
                mixed(&$name).sin()
            }

            let point: &[f64] = &$point;
            fn typed(x: &[f64]) -> &$input {
                x.try_into().unwrap()
            }
            let v: Vec<f64> = (0..point.len()).map(|i| 1.0 - 0.7 * i as f64).collect();
            let mut gradient = vec![0.0; point.len()];
            let value = second::gradient_into(typed(point), &mut gradient);
            $crate::harness::assert_close(&[value], &[second(typed(point))], 1e-11);
            let slope = gradient.iter().zip(&v).map(|(g, v)| g * v).sum();
            compare(point, &v, &[slope], &|x| vec![second(typed(x))]);
            compare(point, &v, &second::hvp(typed(point), &v), &|x| second::gradient(typed(x)).to_vec());
            compare(point, &v, &first::jvp(typed(point), &v), &|x| vec![first(typed(x))]);
            let curvature = first::sparse_hessian(typed(point)).mul_vec(&v).iter().zip(&v).map(|(h, v)| h * v).sum();
            compare(point, &v, &[curvature], &|x| first::jvp(typed(x), &v));
        }
    )+};
}

pub fn mixed(values: &[f64]) -> f64 {
    values.iter().enumerate().map(|(i, value)| value / (1.0 + i as f64)).sum()
}

#[track_caller]
pub fn assert_close(given: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
    assert!(
        given.len() == expected.len() && given.iter().zip(expected).all(is_close),
        "{given:?} is not {expected:?}"
    );
}

/// `given` must be the derivative of `function` along `v`. The steps are long, since some functions
/// lose digits right beside their point.
#[track_caller]
pub fn compare(x: &[f64], v: &[f64], given: &[f64], function: &dyn Fn(&[f64]) -> Vec<f64>) {
    const STEP: f64 = 2e-3;
    let at = |steps: f64| {
        function(&x.iter().zip(v).map(|(x, v)| x + steps * STEP * v).collect::<Vec<f64>>())
    };
    let [a, b, c, d] = [-2.0, -1.0, 1.0, 2.0].map(at);
    let slopes: Vec<f64> =
        (0..a.len()).map(|i| (a[i] - 8.0 * b[i] + 8.0 * c[i] - d[i]) / (12.0 * STEP)).collect();
    assert_close(given, &slopes, 1e-5);
}
