use rolldiff::model;

#[model(gradient)]
fn callback(x: &[f64], f: fn(f64) -> f64) -> f64 {
    f(x[0])
}

#[model(gradient)]
fn bits(x: &[f64]) -> f64 {
    f64::from_bits(x[0].to_bits())
}

#[model(gradient)]
fn text(x: &[f64]) -> f64 {
    format!("{}", x[0]).parse().unwrap()
}

#[model(gradient)]
fn list_method(x: &[f64]) -> f64 {
    let mut y = x.to_vec();
    y.extend_from_within(..1);
    y[0]
}

#[model(gradient)]
fn iterator_method(x: &[f64]) -> f64 {
    *x.iter().next_back().unwrap()
}

fn main() {}
