//! Compares a model's derivatives with finite differences of a plain formula for the same function.

/// Each entry is a model, the formula that it equals, and the points at which to compare them.
macro_rules! smooth {
    (|$x:ident| $(fn $name:ident($input:ty) $body:block is $formula:expr, at $($point:expr),+;)+) => {$(
        #[test]
        fn $name() {
            fn plain($x: &$input) -> f64 $body

            #[rolldiff::model(gradient, jvp, hvp, sparse_hessian, __keep_calls)]
            fn model($x: &$input) -> f64 $body

            for point in [$(&$point[..]),+] {
                let (x, n): (&$input, _) = (point.try_into().unwrap(), point.len());
                let (mut gradient, v) = (vec![0.0; n], $crate::harness::direction(n));
                let found = $crate::harness::Found {
                    value: model::gradient_into(x, &mut gradient),
                    gradient,
                    jvp: model::jvp(x, &v)[0],
                    hvp: model::hvp(x, &v),
                    hessian: model::sparse_hessian(x).to_dense(),
                };
                found.compare(point, plain(x), &|$x: &[f64]| $formula);
            }
        }
    )+};
}

pub struct Found {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub jvp: f64,
    pub hvp: Vec<f64>,
    pub hessian: rolldiff::Dense<f64>,
}

pub fn direction(n: usize) -> Vec<f64> {
    (0..n).map(|i| 1.0 - 0.7 * i as f64).collect()
}

#[track_caller]
pub fn assert_close(given: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
    assert!(
        given.len() == expected.len() && given.iter().zip(expected).all(is_close),
        "{given:?} is not {expected:?}"
    );
}

fn gradient(x: &[f64], function: &dyn Fn(&[f64]) -> f64) -> Vec<f64> {
    const STEP: f64 = 1e-4;
    let at = |i: usize, step: f64| function(&[&x[..i], &[x[i] + step], &x[i + 1..]].concat());
    (0..x.len()).map(|i| (at(i, STEP) - at(i, -STEP)) / (2.0 * STEP)).collect()
}

impl Found {
    pub fn compare(&self, x: &[f64], value: f64, formula: &dyn Fn(&[f64]) -> f64) {
        let along = |row: &[f64]| {
            row.iter().zip(direction(x.len())).map(|(entry, v)| entry * v).sum::<f64>()
        };
        let first = gradient(x, formula);
        let second: Vec<Vec<f64>> =
            (0..x.len()).map(|i| gradient(x, &|x| gradient(x, formula)[i])).collect();
        assert_close(&[self.value], &[value], 1e-15);
        assert_close(&[value], &[formula(x)], 1e-9);
        assert_close(&self.gradient, &first, 1e-6);
        assert_close(&[self.jvp], &[along(&first)], 1e-6);
        assert_close(self.hessian.as_slice(), &second.concat(), 1e-5);
        assert_close(&self.hvp, &second.iter().map(|row| along(row)).collect::<Vec<_>>(), 1e-5);
    }
}
