use rolldiff::{model, rule};

fn cube(x: f64) -> f64 {
    x * x * x
}

#[model]
fn untraceable_helper(x: f64) -> f64 {
    f64::from_bits(x.to_bits())
}

#[rule(partials(1.0))]
fn too_few_partials(a: f64, b: f64) -> f64 {
    a + b
}

#[rule(forward = cube)]
fn not_over_slices(x: f64) -> f64 {
    x
}

#[rule(backward = cube)]
fn unknown_product(_x: &[f64], _y: &mut [f64]) {}

#[model(wrt(x), each_output)]
fn run_time_size(x: &[f64]) -> Vec<f64> {
    x.to_vec()
}

fn main() {}
