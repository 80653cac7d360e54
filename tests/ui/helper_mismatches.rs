use rolldiff::{model, rule};

#[rule(forward = tangents)]
fn double(x: &[f64], y: &mut [f64]) {
    y[0] = 2.0 * x[0];
}

fn tangents(_x: &[f64], _y: &[f64], dx: &[f64], dy: &mut [f64]) {
    double(dx, dy);
}

#[model(hessian)]
fn second_order(x: f64) -> f64 {
    let mut y = [0.0];
    double(&[x], &mut y);
    y[0]
}

fn main() {
    second_order::hessian(1.0);
}
