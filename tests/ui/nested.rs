use rolldiff::model;

#[model(gradient, hvp, sparse_hessian)]
fn energy(x: &[f64]) -> f64 {
    x.iter().map(|x| x.powi(4)).sum()
}

#[model(gradient)]
fn structure(x: &[f64]) -> f64 {
    energy::sparse_hessian(x).values()[0]
}

fn halved(x: f64) -> f64 {
    if x > 1.0 { x * halved(0.5 * x) + halved(x - 1.0) } else { x }
}

#[model(gradient)]
fn recursive(x: f64) -> f64 {
    halved(x)
}

#[model(hessian)]
fn third_order(x: f64) -> f64 {
    recursive::gradient(x)
}

fn main() {}
