//! Checks a model on 1, 2 and 7 threads: against differences of the function itself, and for equal
//! bits.

use rayon::{ThreadPool, ThreadPoolBuilder};
use rolldiff::__private::{Level, force_fine_parts, force_level};
use rolldiff::{Report, Sparse};

/// Up to this size, loops are cut as if they were long.
const SMALL: usize = 300;

pub fn pools() -> [ThreadPool; 3] {
    [1, 2, 7].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

pub fn fine_pools() -> [ThreadPool; 3] {
    let pools = pools();
    pools.iter().for_each(|pool| drop(pool.broadcast(|_| force_fine_parts())));
    pools
}

pub struct Spring {
    pub ends: [usize; 2],
    pub stiffness: f64,
}

pub struct Mesh {
    /// Between neighbours, around a ring.
    pub near: Vec<(usize, usize)>,
    /// Between any two.
    pub far: Vec<[usize; 2]>,
    pub springs: Vec<Spring>,
    /// Where each node's neighbours start in `neighbours`.
    pub starts: Vec<usize>,
    pub neighbours: Vec<usize>,
    /// The same, as a list for each node.
    pub lists: Vec<Vec<usize>>,
    pub weights: Vec<f64>,
}

impl Mesh {
    pub fn new(n: usize) -> Self {
        let far: Vec<_> = (0..2 * n).map(|i| [i * 7919 % n, (i * 104_729 + 5) % n]).collect();
        let mut starts = vec![0];
        let mut neighbours = Vec::new();
        for i in 0..n {
            neighbours.extend((0..i % 4).map(|k| (i + 3 * k + 1) % n));
            starts.push(neighbours.len());
        }
        Self {
            near: (0..n).flat_map(|i| [1, 5].map(|k| (i, (i + k) % n))).collect(),
            springs: far.iter().map(|&ends| Spring { ends, stiffness: 1.5 }).collect(),
            far,
            lists: starts.windows(2).map(|ends| neighbours[ends[0]..ends[1]].to_vec()).collect(),
            starts,
            neighbours,
            weights: wave(n, 0.3),
        }
    }
}

pub fn wave(len: usize, frequency: f64) -> Vec<f64> {
    (0..len).map(|i| (0.4 + frequency * i as f64).sin()).collect()
}

pub trait Outputs {
    fn before(self, y: Vec<f64>) -> Vec<f64>;
}

impl Outputs for f64 {
    fn before(self, y: Vec<f64>) -> Vec<f64> {
        [vec![self], y].concat()
    }
}

impl Outputs for () {
    fn before(self, y: Vec<f64>) -> Vec<f64> {
        y
    }
}

/// The forms take `x`, the mesh, and the weights and the direction that they need.
#[allow(clippy::type_complexity)]
pub struct Model {
    pub value: fn(&[f64], &Mesh) -> Vec<f64>,
    pub jvp: fn(&[f64], &Mesh, &[f64]) -> Vec<f64>,
    pub vjp: fn(&[f64], &Mesh, &[f64]) -> Vec<f64>,
    pub hvp: fn(&[f64], &Mesh, &[f64], &[f64]) -> Vec<f64>,
    pub jacobian: fn(&[f64], &Mesh, &mut Sparse<f64>),
    pub hessian: fn(&[f64], &Mesh, &[f64], &mut Sparse<f64>),
}

/// Each body becomes a test. Those forms that are listed must have all their rayon loops on threads.
macro_rules! models {
    ($sizes:expr, |$x:ident, $mesh:ident, $y:ident|
     $(fn $name:ident($($form:ident),*) -> $output:ty { $($code:tt)* })*) => {$(
        #[test]
        fn $name() {
            use $crate::harness::*;

            #[rolldiff::model(wrt($x), jvp, vjp, weighted_hvp, sparse_jacobian, weighted_sparse_hessian, explain)]
            #[allow(unused_variables)]
            fn model($x: &[f64], $mesh: &Mesh, $y: &mut [f64]) -> $output { $($code)* }

            check(&$sizes, &Model {
                value: |x, mesh| {
                    let mut y = vec![0.0; x.len()];
                    model(x, mesh, &mut y).before(y)
                },
                jvp: |x, mesh, v| model::jvp(x, mesh, &mut vec![0.0; x.len()], v),
                vjp: |x, mesh, w| model::vjp(x, mesh, &mut vec![0.0; x.len()], w),
                hvp: |x, mesh, w, v| model::weighted_hvp(x, mesh, &mut vec![0.0; x.len()], w, v),
                jacobian: |x, mesh, into| {
                    model::sparse_jacobian_into(x, mesh, &mut vec![0.0; x.len()], into);
                },
                hessian: |x, mesh, w, into| {
                    model::weighted_sparse_hessian_into(x, mesh, &mut vec![0.0; x.len()], w, into);
                },
            });
            assert_on_threads(&model::explain(), &[$(stringify!($form)),*]);
        }
    )*};
}

pub fn assert_on_threads(report: &Report, forms: &[&str]) {
    let functions = report.functions[1..].iter();
    let reasons: Vec<_> = functions.clone().map(|own| (own.name, own.why_one_thread)).collect();
    let found: Vec<_> = functions
        .filter(|own| {
            own.loops.iter().any(|own| own.is_on_threads) && own.why_one_thread.is_empty()
        })
        .map(|own| own.name.trim_start_matches("weighted_").trim_start_matches("sparse_"))
        .collect();
    let forms =
        if forms == ["all"] { &["jvp", "vjp", "hvp", "jacobian", "hessian"] } else { forms };
    assert_eq!(found, forms, "{reasons:?}");
    assert!(!forms.is_empty() || reasons.iter().all(|reason| !reason.1.is_empty()), "{reasons:?}");
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_near = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(is_near, "{found} is not {expected}, at {at}");
    }
}

pub fn check(sizes: &[usize], model: &Model) {
    for &n in sizes {
        // Each test has pools of its own, since a thread that waits may run another test's work.
        let pools = if n <= SMALL { fine_pools() } else { pools() };
        let (mesh, x, v) = (Mesh::new(n), wave(n, 1.7), wave(n, 0.9));
        let w = wave((model.value)(&x, &mesh).len(), 2.3);
        let slope = |function: &dyn Fn(&[f64]) -> Vec<f64>| -> Vec<f64> {
            let moved = |h: f64| x.iter().zip(&v).map(|(x, v)| x + h * v).collect::<Vec<_>>();
            let [above, below] = [1e-5, -1e-5].map(|h| function(&moved(h)));
            above.iter().zip(below).map(|(above, below)| (above - below) / 2e-5).collect()
        };
        let first = slope(&|x| (model.value)(x, &mesh));
        let second = slope(&|x| (model.vjp)(x, &mesh, &w));
        let mut matrices = [Sparse::new(), Sparse::new()];
        for &level in Level::testable() {
            let all = pools.each_ref().map(|pool| {
                pool.install(|| {
                    force_level(Some(level));
                    let [jacobian, hessian] = &mut matrices;
                    (model.jacobian)(&x, &mesh, jacobian);
                    (model.hessian)(&x, &mesh, &w, hessian);
                    [
                        (model.jvp)(&x, &mesh, &v),
                        (model.vjp)(&x, &mesh, &w),
                        (model.hvp)(&x, &mesh, &w, &v),
                        jacobian.mul_vec(&v),
                        hessian.mul_vec(&v),
                    ]
                })
            });
            assert!(all[0] == all[1] && all[0] == all[2], "the bits depend on the threads");
            let [jvp, vjp, hvp, by_jacobian, by_hessian] = &all[0];
            assert_near(jvp, &first, 1e-4);
            assert_near(&[dot(vjp, &v)], &[dot(jvp, &w)], 1e-9);
            assert_near(hvp, &second, 1e-4);
            assert_near(by_jacobian, jvp, 1e-9);
            assert_near(by_hessian, hvp, 1e-9);
        }
    }
}
