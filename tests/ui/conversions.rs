use rolldiff::model;

#[model(gradient)]
fn generic<T: num_traits::Float + Into<f64>>(x: T) -> T {
    let wide: f64 = x.into();
    T::from(wide.sin()).unwrap()
}

#[model(wrt(x, y), gradient)]
fn two_inputs(x: f32, y: f64) -> f64 {
    f64::from(x) * y
}

#[derive(Clone)]
struct State {
    rough: f32,
    fine: f64,
}

#[model(wrt(state), jacobian)]
fn written_input(state: &mut State) {
    state.fine += f64::from(state.rough);
}

#[model(gradient)]
fn neighbour(x: f64) -> f64 {
    f64::from((x as f32).next_up())
}

#[rolldiff::rule(partials(2.0 * x))]
fn square(x: f32) -> f32 {
    x * x
}

#[model(gradient)]
fn narrow_rule(x: f64) -> f64 {
    f64::from(square(x as f32))
}

#[model]
fn narrow_helper(x: f32) -> f64 {
    f64::from(x)
}

#[model(gradient)]
fn inner(x: f64) -> f64 {
    f64::from(x as f32 * 3.0)
}

#[model(gradient)]
fn nested(x: f64) -> f64 {
    inner::gradient(x)
}

#[model(gradient)]
fn narrow_root(a: f64) -> f64 {
    let a = a as f32;
    f64::from(rolldiff::root(a.sqrt(), |z: &f32| z * z - a))
}

#[model(hessian)]
fn log_add_exp(a: f32, b: f32) -> f64 {
    f64::from(a.max(b) + (-(a - b).abs()).exp().ln_1p())
}

#[model(gradient)]
fn series(a: f32) -> f64 {
    let (mut sum, mut term, mut k) = (1.0f32, 1.0f32, 1.0);
    while term.abs() > 1e-6 {
        term *= a / k;
        k += 1.0;
        sum += term;
    }
    f64::from(sum)
}

#[model(each_output)]
fn rows(x: f32) -> f64 {
    f64::from(x)
}

#[model(export(c))]
fn exported(x: f64) -> f32 {
    x as f32
}

#[model(gradient)]
fn wide_integer(x: f64) -> f64 {
    (x as i128) as f64
}

fn main() {}
