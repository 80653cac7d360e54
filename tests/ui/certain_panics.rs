use rolldiff::model;

#[model(gradient)]
fn index(x: &[f64; 3]) -> f64 {
    (0..3).map(|i| x[i] * x[i + 1]).sum()
}

#[model(gradient)]
fn range(x: &[f64; 3]) -> f64 {
    x[1..5].iter().sum()
}

fn main() {}
