use rolldiff::model;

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
fn endless_zip(x: &[f64]) -> f64 {
    let powers = |base: f64| std::iter::successors(Some(1.0), move |power| Some(power * base));
    powers(x[0]).zip(powers(x[1])).take(3).map(|(a, b)| a * b).sum()
}

#[model(gradient)]
fn references_into_two_lists(x: &[f64]) -> f64 {
    let (mut a, mut b) = (x.to_vec(), x.to_vec());
    let mut all: Vec<&mut f64> = a.iter_mut().chain(&mut b).collect();
    *all[1] *= 2.0;
    a[0] + b[0]
}

#[model(gradient)]
fn lent_to_the_first_side_of_a_zip(x: &[f64]) -> f64 {
    let mut items = x.iter();
    let first: f64 = items.by_ref().zip(0..2).map(|(item, _)| item).sum();
    first * items.sum::<f64>()
}

#[model(gradient)]
fn recursion_that_changes_a_capture(x: &[f64]) -> f64 {
    fn visit(n: usize, action: &mut impl FnMut(usize)) {
        if n > 0 {
            visit(n - 1, action);
            action(n - 1);
        }
    }
    let mut sum = 0.0;
    visit(x.len(), &mut |i| sum += x[i]);
    sum
}

#[model(gradient)]
fn mutual_recursion_that_converges(x: f64) -> f64 {
    fn test(a: f64, guess: f64) -> f64 {
        if (guess * guess - a).abs() < 1e-12 { guess } else { improve(a, guess) }
    }
    fn improve(a: f64, guess: f64) -> f64 {
        test(a, 0.5 * (guess + a / guess))
    }
    test(x, 1.0)
}

#[model(gradient)]
fn unknown_to_a_deque(x: &[f64]) -> f64 {
    let all: std::collections::VecDeque<f64> = x.iter().copied().collect();
    all.as_slices().0[0]
}

fn main() {}
