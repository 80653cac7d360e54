//! Small models that each lean on another part of the lanes.

use rolldiff::{Sparse, model};

/// Computes a derivative once more, and leaves it in the list if there is one.
pub type Call = Box<dyn FnMut(Option<&mut Vec<f64>>)>;

pub struct Case {
    pub name: &'static str,
    /// Between two levels of lanes, as a share of the largest entry.
    pub tolerance: f64,
    pub prepare: fn() -> Call,
}

#[model(wrt(x), gradient, sparse_hessian)]
fn rosenbrock(x: &[f64], a: f64) -> f64 {
    x.windows(2).map(|w| a * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}

#[model(gradient)]
fn softplus(x: &[f64]) -> f64 {
    x.iter().map(|x| x.exp().ln_1p()).sum()
}

#[model(gradient)]
fn waves(x: &[f32]) -> f32 {
    x.iter().map(|x| (3.0 * x).sin() * (-x * x).exp()).sum()
}

#[model(gradient)]
fn springs(x: &[f64]) -> f64 {
    x.chunks_exact(3)
        .map(|p| ((p[0] * p[0] + p[1] * p[1] + p[2] * p[2]).sqrt() - 1.0).powi(2))
        .sum()
}

#[model(wrt(coefficients), gradient)]
fn polynomial_fit(coefficients: &[f64], points: &[f64]) -> f64 {
    let value = |t: f64| coefficients.iter().fold(0.0, |value, c| value * t + c);
    points.iter().map(|&t| (value(t) - t).powi(2)).sum()
}

#[model(wrt(a), gradient)]
fn matrix_product(a: &[f64], b: &[f64], n: usize) -> f64 {
    let mut c = vec![0.0; n * n];
    for i in 0..n {
        for k in 0..n {
            for j in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
    c.iter().map(|c| c * c).sum()
}

/// The same without arithmetic on indices.
#[model(wrt(a), gradient)]
fn product_by_rows(a: &[f64], b: &[f64], n: usize) -> f64 {
    let mut c = vec![0.0; a.len()];
    for (c, a) in c.chunks_exact_mut(n).zip(a.chunks_exact(n)) {
        for (a, b) in a.iter().zip(b.chunks_exact(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    }
    c.iter().map(|c| c * c).sum()
}

fn point(len: usize) -> Vec<f64> {
    (0..len).map(|i| 0.9 * (1.7 * i as f64 + 0.3).sin()).collect()
}

fn gradient<T: Copy + Into<f64> + 'static>(
    x: Vec<T>,
    compute: impl Fn(&[T], &mut [T]) -> T + 'static,
) -> Call {
    let mut result = x.clone();
    Box::new(move |list| {
        let value = compute(&x, &mut result);
        if let Some(list) = list {
            list.extend(result.iter().chain([&value]).map(|&entry| entry.into()));
        }
    })
}

pub const CASES: [Case; 8] = [
    Case {
        name: "rosenbrock gradient",
        tolerance: 1e-13,
        prepare: || gradient(point(1000), |x, g| rosenbrock::gradient_into(x, 100.0, g)),
    },
    Case {
        name: "rosenbrock Hessian",
        tolerance: 1e-13,
        prepare: || {
            let (x, mut hessian) = (point(1000), Sparse::new());
            Box::new(move |list| {
                rosenbrock::sparse_hessian_into(&x, 100.0, &mut hessian);
                list.into_iter().for_each(|list| list.extend(hessian.values()));
            })
        },
    },
    Case {
        name: "softplus gradient",
        tolerance: 1e-13,
        prepare: || gradient(point(1000), softplus::gradient_into),
    },
    Case {
        name: "waves gradient, f32",
        tolerance: 1e-5,
        prepare: || gradient(point(1000).iter().map(|&x| x as f32).collect(), waves::gradient_into),
    },
    Case {
        name: "springs gradient",
        tolerance: 1e-13,
        prepare: || gradient(point(999), springs::gradient_into),
    },
    Case {
        name: "polynomial fit gradient",
        tolerance: 1e-13,
        prepare: || {
            let points = point(500);
            gradient(point(8), move |c, g| polynomial_fit::gradient_into(c, &points, g))
        },
    },
    Case {
        name: "matrix product gradient",
        tolerance: 1e-13,
        prepare: || {
            let b = point(32 * 32);
            gradient(point(32 * 32), move |a, g| matrix_product::gradient_into(a, &b, 32, g))
        },
    },
    Case {
        name: "the same, by rows",
        tolerance: 1e-13,
        prepare: || {
            let b = point(32 * 32);
            gradient(point(32 * 32), move |a, g| product_by_rows::gradient_into(a, &b, 32, g))
        },
    },
];
