use rolldiff::{model, rule};

#[model(gradient)]
fn first_side_of_zip(x: &[f64]) -> f64 {
    let mut running = 0.0;
    let levels = x.iter().map(|v| {
        running += v;
        running
    });
    levels.zip([1.0, 2.0]).map(|(level, k)| level * k).sum::<f64>() + running
}

#[model(gradient)]
fn key_with_an_effect(x: &[f64]) -> f64 {
    let mut calls = 0.0;
    let best = x.iter().max_by_key(|&&v| {
        calls += 1.0;
        v as i64
    });
    best.unwrap() * calls
}

#[rule(partials(1.0))]
fn writes_floats(x: f64, out: &mut [f64]) -> f64 {
    out[0] = x;
    x
}

fn main() {}
