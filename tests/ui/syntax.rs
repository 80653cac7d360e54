use rolldiff::model;

#[model(gradient)]
fn local_static(x: &[f64]) -> f64 {
    static SCALE: f64 = 2.0;
    SCALE * x[0]
}

#[model(gradient)]
fn exit_from_a_macro(x: &[f64]) -> f64 {
    println!("{}", if x.is_empty() { return 0.0 } else { 1 });
    x[0]
}

fn main() {}
