use rolldiff::model;

#[model(gradient)]
fn several_outputs(x: f64) -> [f64; 2] {
    [x, x * x]
}

#[model(gradient)]
fn no_input(n: usize) -> f64 {
    n as f64
}

#[model(gradient)]
fn no_value(_x: f64) -> f64 {
    todo!()
}

fn main() {}
