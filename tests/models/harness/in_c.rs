//! Compares a model's export to C with the model.

use super::c_compiler::{self, Call};
use super::{Form, Kind, assert_close, random, run};

/// The models of `models!` that C can express. The others use passive Rust, or lists that grow.
const EXPORTED: &str = include_str!("exported.txt");

/// Compares each of the C `functions` with the first of its `forms`. `path` is that of the test's
/// module.
pub fn check_c(path: &str, source: &str, functions: &[&str], forms: &[&[Form]]) {
    let name = path.split_once("::").expect("a module of the crate").1;
    if !EXPORTED.lines().any(|line| line == name) {
        return assert!(
            source.is_empty(),
            "`{name}` can be exported; add it to tests/models/harness/exported.txt"
        );
    }
    assert!(!source.is_empty(), "`{name}` can no longer be exported to C");
    let points = (1..4).map(|seed| random(6, seed + 60));
    let points: Vec<_> =
        points.filter_map(|x| Some((run(&x, &[], &[], forms[0][0].1)?.0.0?, x))).collect();
    let m = points.first().expect("a point where the model does not panic").0.len();
    let (v, w, y) = (random(6, 98), random(m, 99), vec![f64::NAN; m]);
    let (none, weights, direction, both) = ([], [&w[..]], [&v[..]], [&w[..], &v[..]]);
    let (mut calls, mut expected) = (Vec::new(), Vec::new());
    for ((value, x), (&function, form)) in
        points.iter().flat_map(|at| functions.iter().zip(forms).map(move |form| (at, form)))
    {
        let (seeds, out): (&[&[f64]], _) = match form[0].0 {
            Kind::Value => (&none, None),
            Kind::Jacobian => (&none, Some((m, 6))),
            Kind::Jvp => (&direction, Some((1, m))),
            Kind::Vjp => (&weights, Some((1, 6))),
            Kind::Hessian => (&none, Some((6, 6))),
            Kind::Hvp => (&direction, Some((1, 6))),
            Kind::WeightedHessian => (&weights, Some((6, 6))),
            Kind::WeightedHvp => (&both, Some((1, 6))),
        };
        calls.push(Call { function, x, p: &[], y: &y, seeds, out });
        expected.push((value, run(x, &v, &w, form[0].1).unwrap().0.1));
    }
    for ((found, expected), call) in
        c_compiler::run(source, &calls).iter().zip(expected).zip(&calls)
    {
        assert_close(
            &found.0,
            expected.0,
            1e-12,
            &format!("the outputs of {} in C", call.function),
        );
        assert_close(&found.1, &expected.1, 1e-11, &format!("{} in C", call.function));
    }
}
