//! Models that convert between `f32` and `f64`.

use rolldiff::__private::{Level, force_level};
use rolldiff::{Sparse, model};

#[track_caller]
fn assert_near<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    let found: Vec<f64> = found.iter().map(|&value| value.into()).collect();
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

#[model(wrt(w), gradient, jvp, vjp, jacobian, hessian, hvp, sparse_jacobian, sparse_hessian)]
fn loss(w: &[f32], data: &[f32]) -> f64 {
    w.iter().zip(data).map(|(w, d)| f64::from(w * d).powi(2)).sum()
}

#[test]
fn every_kind_has_the_type_of_the_inputs() {
    let (w, data) = ([1.0, 2.0], [0.5, 3.0]);
    assert_eq!(loss::gradient(&w, &data), [0.5f32, 36.0]);
    assert_eq!(loss::jvp(&w, &data, &[2.0, 1.0]), [37.0f32]);
    assert_eq!(loss::vjp(&w, &data, &[2.0]), [1.0f32, 72.0]);
    assert_eq!(loss::jacobian(&w, &data).as_slice(), [0.5f32, 36.0]);
    assert_eq!(loss::hessian(&w, &data).as_slice(), [0.5f32, 0.0, 0.0, 18.0]);
    assert_eq!(loss::hvp(&w, &data, &[2.0, 1.0]), [1.0f32, 18.0]);
    assert_eq!(loss::sparse_jacobian(&w, &data).values(), [0.5f32, 36.0]);
    assert_eq!(loss::sparse_hessian(&w, &data).values(), [0.5f32, 18.0]);
}

#[test]
fn a_sparse_result_keeps_its_structure() {
    let mut h = Sparse::new();
    loss::sparse_hessian_into(&[1.0, 2.0], &[0.5, 3.0], &mut h);
    let revision = h.revision();
    loss::sparse_hessian_into(&[1.0, 2.0], &[1.0, 2.0], &mut h);
    assert_eq!((h.values(), h.revision()), (&[2.0, 8.0][..], revision));
    loss::sparse_hessian_into(&[1.0; 3], &[1.0; 3], &mut h);
    assert!(h.values() == [2.0; 3] && h.revision() > revision);
}

#[test]
#[should_panic(expected = "`g`")]
fn a_buffer_of_the_wrong_length_panics() {
    loss::gradient_into(&[1.0, 2.0], &[0.5, 3.0], &mut [0.0; 3]);
}

#[model(gradient)]
fn variance(x: &[f32]) -> f32 {
    let (mut sum, mut squares) = (0.0, 0.0);
    for &value in x {
        let wide: f64 = value.into();
        sum += wide;
        squares += wide * wide;
    }
    let n = x.len() as f64;
    (squares / n - (sum / n).powi(2)) as f32
}

#[test]
fn an_accumulator_keeps_its_accuracy() {
    let x: Vec<f32> = (0..1000).map(|i| 1e4 + (i % 5) as f32).collect();
    let mut g = vec![0.0; 1000];
    assert_eq!(variance::gradient_into(&x, &mut g), 2.0);
    let expected: Vec<f64> = x.iter().map(|&x| (f64::from(x) - 10_002.0) / 500.0).collect();
    assert_near(&g, &expected, 1e-9);
}

#[model(gradient, hessian, each_output, explain, export(latex, dot))]
fn rough(x: f64, y: f64) -> f64 {
    let (a, b) = (x as f32, y as f32);
    let mut part = (a * b + 0.1) / 3.0 - a.powi(3);
    if a > 0.3 {
        part += b.sqrt();
    }
    part as f64 * y + 0.1
}

#[test]
fn each_operation_is_rounded_as_written() {
    for i in 1..50 {
        let (x, y) = (0.03 * f64::from(i), 1.0 + 0.07 * f64::from(i));
        let mut g = [0.0; 2];
        assert_eq!(rough::gradient_into(x, y, &mut g), rough(x, y));
        assert_eq!(rough::output(x, y, 0), rough(x, y));
        assert_near(&g[..1], &[(y / 3.0 - 3.0 * x * x) * y], 1e-5);
        assert_near(&rough::hessian(x, y).as_slice()[..1], &[-6.0 * x * y], 1e-5);
    }
    assert!(rough::export_latex().contains("f32"));
}

#[model(wrt(x), jacobian, sparse_jacobian, vjp, jvp)]
fn narrow_outputs(x: &[f64], gains: &[f32], out: &mut [f32]) {
    for i in 0..x.len() {
        out[i] = gains[i] * (x[i] * x[i]) as f32 + 0.1;
    }
}

#[model(jacobian, sparse_jacobian)]
fn wide_outputs(out: &mut [f64; 2], x: [f32; 2]) -> (f32, f64) {
    out[0] = (x[0] * x[1]).into();
    out[1] = x[1] as f64 / 3.0;
    (x[0] / 3.0, 2.0)
}

#[model(jacobian)]
fn narrow_list(x: &[f64]) -> Vec<f32> {
    x.iter().map(|&x| x as f32).map(|x| x * x).collect()
}

#[test]
fn outputs_may_have_either_type() {
    let (x, gains) = ([0.7, 1.5], [2.0, 3.0]);
    let (mut found, mut expected, mut j) = ([0.0; 2], [0.0; 2], [0.0; 4]);
    narrow_outputs(&x, &gains, &mut expected);
    narrow_outputs::jacobian_into(&x, &gains, &mut found, &mut j);
    assert_eq!((found, j), (expected, [2.8, 0.0, 0.0, 9.0]));
    assert_eq!(narrow_outputs::sparse_jacobian(&x, &gains, &mut found).values(), [2.8, 9.0]);
    assert_eq!(narrow_outputs::vjp(&x, &gains, &mut found, &[1.0, 2.0]), [2.8, 18.0]);
    assert_eq!(narrow_outputs::jvp(&x, &gains, &mut found, &[1.0, 2.0]), [2.8, 18.0]);

    let (mut found, mut expected, mut j) = ([0.0; 2], [0.0; 2], [0.0; 8]);
    let result = wide_outputs::jacobian_into(&mut found, [0.7, 1.1], &mut j);
    assert_eq!((result, found), (wide_outputs(&mut expected, [0.7, 1.1]), expected));
    assert_eq!(j, [1.0 / 3.0, 0.0, 0.0, 0.0, 1.1, 0.7, 0.0, 1.0 / 3.0]);
    assert_eq!(wide_outputs::sparse_jacobian(&mut found, [0.7, 1.1]).to_dense().as_slice(), j);

    let mut j = [0.0; 4];
    assert_eq!(narrow_list::jacobian_into(&x, &mut j), narrow_list(&x));
    assert_near(&j, &[1.4, 0.0, 0.0, 3.0], 1e-7);
}

#[derive(Clone)]
struct Layer {
    weights: Vec<f32>,
    bias: f32,
    scale: f64,
}

struct Sample {
    features: Vec<f32>,
    label: f64,
}

struct Totals {
    rough: f32,
    fine: f64,
}

impl Layer {
    fn apply(&self, features: &[f32]) -> f32 {
        self.weights.iter().zip(features).map(|(w, f)| w * f).sum::<f32>() + self.bias
    }
}

#[model(wrt(layer), gradient)]
fn fit(layer: &Layer, samples: &[Sample]) -> f64 {
    let mut totals = Totals { rough: 0.0, fine: 0.0 };
    for sample in samples {
        let output = layer.apply(&sample.features);
        totals.rough += output;
        totals.fine += (f64::from(output) - sample.label).powi(2);
    }
    layer.scale * totals.fine + totals.rough as f64
}

#[test]
fn structs_may_have_fields_of_both_types() {
    let layer = Layer { weights: vec![0.1, 0.2], bias: 0.3, scale: 0.5 };
    let samples = [Sample { features: vec![2.0, 3.0], label: 0.1 }];
    let mut g = [0.0; 3];
    assert_eq!(fit::gradient_into(&layer, &samples, &mut g), fit(&layer, &samples));
    assert_near(&g, &[4.0, 6.0, 2.0], 1e-6);
    let shaped = fit::gradient(&layer, &samples);
    assert_eq!((&shaped.weights[..], shaped.bias), (&g[..2], g[2]));
}

const TAPS: [f32; 3] = [0.1, 0.7, 0.3];

#[model(gradient, math = strict)]
fn buffers(x: &[f64]) -> f64 {
    let mut rough = vec![0.0f32; x.len()];
    let mut pushed = Vec::new();
    for i in 0..x.len() {
        rough[i] = x[i] as f32 * TAPS[i % 3] + i as f32;
        pushed.push(if x[i] > 1.0 { rough[i] } else { 0.1 });
    }
    let mut fine = [0.0f64; 2];
    for (i, value) in rough.iter().chain(&pushed).enumerate() {
        fine[i % 2] += *value as f64;
    }
    let most = rough.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    fine[0] + fine[1] + f64::from(most) + rough.into_iter().map(f64::from).sum::<f64>()
}

#[test]
fn lists_keep_their_types() {
    let x = [0.3, 1.7, 0.9, 2.3];
    let mut g = [0.0; 4];
    assert_eq!(buffers::gradient_into(&x, &mut g), buffers(&x));
    assert_near(&g, &[0.2, 2.1, 0.6, 0.4], 1e-7);
}

fn twice<T: num_traits::Float>(x: T) -> T {
    x * T::from(2.1).unwrap() + T::one()
}

#[model(wrt(x), gradient)]
fn checked(x: &[f32], scale: f64, limit: f32) -> Result<f64, String> {
    let first = twice(x[0]).clamp(-limit, limit);
    assert!(first.is_finite());
    if first < 0.0 {
        return Err(format!("{first}"));
    }
    Ok(twice(f64::from(first.sin())) * scale + f64::from(rolldiff::stop_gradient(x[1] * 3.0)))
}

#[test]
fn passive_code_and_generic_functions_see_the_written_types() {
    let mut g = [7.0; 2];
    assert_eq!(
        checked::gradient_into(&[-1.1, 1.0], 0.5, 9.0, &mut g),
        checked(&[-1.1, 1.0], 0.5, 9.0)
    );
    let value = checked::gradient_into(&[0.1, 1.0], 0.5, 9.0, &mut g).unwrap();
    assert_near(&[value], &[checked(&[0.1, 1.0], 0.5, 9.0).unwrap()], 1e-7);
    assert_near(&g, &[2.1 * 2.1 * 0.5 * 1.21f64.cos(), 0.0], 1e-6);
}

#[model(hessian)]
fn softplus(z: f64) -> f64 {
    let z = z as f32;
    (z.max(0.0) + (-z.abs()).exp().ln_1p()) as f64
}

#[model(hessian)]
fn wide_softplus(w: f32) -> f64 {
    let z = f64::from(w * 2.0);
    z.max(0.0) + (-z.abs()).exp().ln_1p()
}

#[model(hessian)]
fn square_of_norm(x: [f32; 2]) -> f64 {
    f64::from((x[0] * x[0] + x[1] * x[1]).sqrt()).powi(2)
}

#[model(hessian)]
fn shortcut(x: f32) -> f64 {
    f64::from(if x == 0.0 { 0.0 } else { 3.0 * x * x })
}

#[model(gradient)]
fn wide_root(a: f32) -> f32 {
    let a = f64::from(a * 2.0);
    let mut x = 1.0;
    while (x * x - a).abs() > 1e-12 {
        x = 0.5 * (x + a / x);
    }
    x as f32
}

#[model(gradient)]
fn narrow_root(a: f32) -> f64 {
    let mut x = 1.0;
    while (x * x - a).abs() > 1e-6 {
        x = 0.5 * (x + a / x);
    }
    f64::from(x)
}

#[model(hessian)]
fn declared_root(a: f32) -> f32 {
    let wide = f64::from(a * 2.0);
    rolldiff::root(wide.sqrt(), |z: &f64| z * z - f64::from(a * 2.0)) as f32
}

#[test]
fn smooth_points_are_found_through_roundings() {
    assert_eq!(softplus::hessian(0.0)[(0, 0)], 0.25);
    assert_eq!(wide_softplus::hessian(0.0)[(0, 0)], 1.0);
    assert_eq!(square_of_norm::hessian([0.0; 2]).as_slice(), [2.0, 0.0, 0.0, 2.0]);
    assert_eq!(shortcut::hessian(0.0)[(0, 0)], 6.0);
    assert_eq!(wide_root::gradient(0.5), 1.0);
    assert_eq!(narrow_root::gradient(1.0), 0.5);
    assert_eq!(declared_root::hessian(0.5)[(0, 0)], -1.0);
}

#[model(gradient)]
fn outer(w: &[f32]) -> f32 {
    (loss(w, &[0.5, 3.0]) * 2.0) as f32
}

#[test]
fn a_model_may_call_one_of_two_types() {
    assert_eq!(outer::gradient(&[1.0, 2.0]), [1.0, 72.0]);
}

#[model(gradient)]
fn spellings(x: &[f32]) -> f64 {
    fn widened<T: Into<f64>>(x: T) -> f64 {
        x.into()
    }
    let mut sorted = x.to_vec();
    sorted.sort_by(f32::total_cmp);
    let wide: Vec<f64> = sorted.into_iter().map(Into::into).collect();
    let first: f64 = From::from(x[0]);
    wide[0] * widened(x[2]) + first * 0.5
}

#[test]
fn conversions_have_many_spellings() {
    assert_eq!(spellings::gradient(&[2.0, 1.5, 3.0]), [0.5, 3.0, 1.5]);
}

#[model(wrt(x), jacobian)]
fn in_place(x: &mut [f32], totals: &mut Totals) {
    for value in x {
        totals.rough += *value;
        totals.fine += f64::from(*value) / 3.0;
        *value *= 0.1;
    }
}

#[test]
fn mutable_parameters_are_handed_back() {
    let start = || ([0.7, 1.1], Totals { rough: 0.1, fine: 0.1 });
    let ((mut x, mut totals), (mut y, mut expected)) = (start(), start());
    let j = in_place::jacobian(&mut x, &mut totals);
    in_place(&mut y, &mut expected);
    assert_eq!((x, totals.rough, totals.fine), (y, expected.rough, expected.fine));
    assert_eq!(j.as_slice(), [0.1, 0.0, 0.0, 0.1, 1.0, 1.0, 1.0 / 3.0, 1.0 / 3.0]);
}

#[test]
fn lanes_round_too() {
    force_level(Some(Level::highest_testable()));
    let w: Vec<f32> = (0..37).map(|i| 0.1 * i as f32).collect();
    let mut g = vec![0.0; 37];
    let value = loss::gradient_into(&w, &w, &mut g);
    assert_near(&[value], &[loss(&w, &w)], 1e-14);
    assert_near(&g, &w.iter().map(|&w| 2.0 * f64::from(w).powi(3)).collect::<Vec<_>>(), 1e-6);
}
