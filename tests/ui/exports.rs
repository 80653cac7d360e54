use rolldiff::model;

fn outside() -> f64 {
    std::env::args().count() as f64
}

#[model(gradient, export(c))]
fn sized(x: &[f64]) -> f64 {
    x.iter().sum()
}

#[model(gradient, export(c))]
fn opaque(x: f64) -> f64 {
    outside() * x
}

#[model(gradient, export(c))]
fn fallible(x: f64) -> Option<f64> {
    if x < 0.0 { None } else { Some(x) }
}

#[model(sparse_hessian, unroll = 2, export(c))]
fn looped(x: f64) -> f64 {
    (0..50).fold(x, |y, _| y.sin())
}

#[model(export(c, mathML))]
fn misspelt(x: f64) -> f64 {
    x
}

#[model(gradient, operations_per_statement = 0)]
fn uncapped(x: f64) -> f64 {
    x
}

#[model(wrt(x), jvp, zero_outputs)]
fn in_place(x: &mut [f64]) {
    x[0] *= 2.0;
}

fn main() {
    assert!(sized::export_c().is_empty());
}
