use rolldiff::model;

#[model(gradient)]
fn chosen_reference(x: &[f64]) -> f64 {
    let (mut a, mut b) = (0.0, 0.0);
    *(if x[0] > 0.0 { &mut a } else { &mut b }) += x[0];
    a - b
}

#[model(gradient)]
fn swapped_references(x: &[f64]) -> f64 {
    let (mut a, mut b) = (x.to_vec(), x.to_vec());
    let (mut from, mut to) = (&mut a, &mut b);
    for v in x {
        to[0] = from[0] * v;
        std::mem::swap(&mut from, &mut to);
    }
    a[0]
}

#[model(gradient)]
fn chosen_closure(x: &[f64]) -> f64 {
    let (a, b) = (|v: f64| v * x[0], |v: f64| v + x[0]);
    let f: &dyn Fn(f64) -> f64 = if x[0] > 0.0 { &a } else { &b };
    f(x[1])
}

#[model(gradient)]
fn recursion(x: &[f64]) -> f64 {
    fn sum(x: &[f64]) -> f64 {
        if x.is_empty() { 0.0 } else { x[0] + sum(&x[1..]) }
    }
    sum(x)
}

#[model(gradient)]
fn lent_iterator(x: &[f64]) -> f64 {
    let mut items = x.iter();
    let mut sum = 0.0;
    for v in &mut items {
        sum += v;
    }
    sum
}

#[model(gradient)]
fn list_of_references(x: &[f64]) -> f64 {
    let parts: Vec<&[f64]> = x.chunks(2).collect();
    parts[0][0]
}

#[model(gradient)]
fn endless_zip(x: &[f64]) -> f64 {
    let powers = |base: f64| std::iter::successors(Some(1.0), move |power| Some(power * base));
    powers(x[0]).zip(powers(x[1])).take(3).map(|(a, b)| a * b).sum()
}

fn main() {}
