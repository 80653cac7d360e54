use rolldiff::model;

pub struct Point {
    pub x: f64,
}

#[model(gradient)]
fn several_outputs(x: f64) -> [f64; 2] {
    [x, x * x]
}

#[model(gradient)]
fn no_input(n: usize) -> f64 {
    n as f64
}

#[model(jacobian)]
fn unseen_struct(x: f64) -> Point {
    Point { x }
}

#[model(gradient)]
fn no_value(_x: f64) -> f64 {
    todo!()
}

fn main() {}
