//! Recursion whose depth only the run tells, and large helpers that are not inlined.

use rolldiff::model;

mod tree {
    pub enum Term {
        Input(usize),
        Sum(Vec<Term>),
        Product(Box<Term>, Box<Term>),
        Largest(Box<Term>, Box<Term>),
    }

    impl Term {
        pub fn value(&self, x: &[f64]) -> f64 {
            match self {
                Term::Input(i) => x[*i],
                Term::Sum(terms) => terms.iter().map(|term| term.value(x)).sum(),
                Term::Product(a, b) => a.value(x) * b.value(x),
                Term::Largest(a, b) => a.value(x).max(b.value(x)),
            }
        }

        pub fn leaves(&self, x: &[f64], scale: f64, all: &mut Vec<f64>, count: &mut usize) {
            *count += 1;
            match self {
                Term::Input(i) => all.push(scale * x[*i]),
                Term::Sum(terms) => {
                    for term in terms {
                        term.leaves(x, scale * x[0], all, count);
                    }
                }
                Term::Product(a, b) | Term::Largest(a, b) => {
                    a.leaves(x, scale, all, count);
                    b.leaves(x, 2.0 * scale, all, count);
                }
            }
        }
    }

    pub fn sample() -> Term {
        let input = |i| Box::new(Term::Input(i));
        Term::Sum(vec![
            Term::Product(input(0), Box::new(Term::Largest(input(1), input(2)))),
            Term::Product(input(3), input(3)),
        ])
    }

    fn shifted(t: f64) -> f64 {
        if t < 3.0 { shifted(t + 1.0) - 1.0 / t } else { t.ln() }
    }

    pub fn reflected(t: f64) -> f64 {
        if t < 0.0 { t.sin() * reflected(1.0 - t) } else { shifted(t) }
    }
}

fn even(t: f64, n: usize) -> f64 {
    if n == 0 { t } else { t.sin() + odd(t * 0.9, n - 1) }
}

fn odd(t: f64, n: usize) -> f64 {
    if n == 0 { 1.0 } else { t * even(t + 0.1, n - 1) }
}

fn halves(x: &[f64]) -> (f64, f64) {
    if let [only] = x {
        return (*only, only * only);
    }
    let (a, b) = x.split_at(x.len() / 2);
    let ((p, q), (r, s)) = (halves(a), halves(b));
    (p * r, q + s)
}

fn adaptive(f: &impl Fn(f64) -> f64, a: f64, b: f64, tolerance: f64) -> f64 {
    let middle = 0.5 * (a + b);
    let (coarse, fine) = ((b - a) * f(middle), 0.5 * (b - a) * (f(a) + f(b)));
    if (coarse - fine).abs() < tolerance {
        (2.0 * coarse + fine) / 3.0
    } else {
        adaptive(f, a, middle, tolerance) + adaptive(f, middle, b, tolerance)
    }
}

fn checked(t: f64) -> Result<f64, &'static str> {
    if t > 100.0 {
        Err("too large")
    } else if t > 1.0 {
        Ok(checked(t / 3.0)? * t)
    } else {
        Ok(t.exp())
    }
}

fn newton(target: f64, guess: f64) -> f64 {
    let step = (guess * guess - target) / (2.0 * guess);
    if step.abs() < 1e-14 {
        return guess;
    }
    newton(target, guess - step)
}

fn ordered(a: f64, b: f64) -> f64 {
    if a > b { ordered(b, a) } else { a * b.exp() }
}

fn mirrored(t: f64) -> f64 {
    if t < 0.0 { mirrored(-t) } else { t * t.cos() }
}

reached! {
    |x|
    fn over_a_tree() -> f64 { tree::sample().value(x) }

    fn into_a_list() -> f64 {
        let (mut all, mut count) = (Vec::new(), 0);
        tree::sample().leaves(x, x[1], &mut all, &mut count);
        all.iter().map(|e| e * e).sum::<f64>() * count as f64
    }

    fn reflection_and_recurrence() -> f64 { tree::reflected(x[0] - 1.0) * tree::reflected(x[1]) }

    fn mutual() -> f64 { even(x[0] * x[1], (3.0 * x[3]) as usize) }

    fn divide_and_conquer() -> f64 {
        let (product, squares) = halves(x);
        product * squares
    }

    fn with_a_closure() -> f64 { adaptive(&|t| (x[0] * t).sin() * x[2], 0.0, x[1], 1e-3) }

    fn that_may_fail() -> f64 { checked(x[0] * 7.0).unwrap() + checked(x[1] * 1e3).unwrap_or(x[2]) }

    fn tail_calls_that_only_tidy_up() -> f64 { ordered(x[0], x[1]) * mirrored(x[0] - 1.0) }
}

#[test]
fn a_tail_call_that_converges_has_the_derivative_of_its_answer() {
    #[model(gradient)]
    fn root(a: f64) -> f64 {
        newton(a, 2.0)
    }

    // It starts at its answer, and takes no step.
    assert!((root::gradient(4.0) - 0.25).abs() < 1e-12);
}

#[test]
fn a_tree_keeps_its_sparsity() {
    #[model(wrt(x), sparse_jacobian, sparse_hessian)]
    fn formula(term: &tree::Term, x: &[f64]) -> f64 {
        term.value(x)
    }

    let x: Vec<f64> = (1..=20).map(f64::from).collect();
    assert_eq!(formula::sparse_jacobian(&tree::sample(), &x).nnz(), 4);
    let hessian = formula::sparse_hessian(&tree::sample(), &x);
    assert_eq!((hessian.nnz(), hessian.get(2, 0), hessian.get(3, 3)), (3, Some(1.0), Some(2.0)));
}

#[test]
fn a_generic_model() {
    fn power<T: num_traits::Float>(t: T, n: u32) -> T {
        if n == 0 { T::one() } else { t * power(t, n - 1) }
    }

    #[model(wrt(t), gradient)]
    fn cost<T: num_traits::Float>(t: T, n: u32) -> T {
        power(t, n)
    }

    assert_eq!((cost::gradient(2.0f32, 3), cost::gradient(2.0f64, 4)), (12.0, 32.0));
}

macro_rules! doubling {
    ($last:ident) => {
        fn $last(t: f64) -> f64 {
            t + 1e-6 * t.sin()
        }
    };
    ($name:ident $next:ident $($rest:ident)*) => {
        fn $name(t: f64) -> f64 {
            $next($next(t))
        }
        doubling!($next $($rest)*);
    };
}

doubling!(f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17 f18 f19 f20);

#[test]
fn a_million_calls_from_twenty_lines() {
    #[model(gradient, hessian)]
    fn flow(t: f64) -> f64 {
        f0(t)
    }

    rolldiff::check_jacobian(|t| vec![f0(t[0])], &[0.7], &[flow::gradient(0.7)]).unwrap();
    rolldiff::check_jacobian(|t| vec![flow::gradient(t[0])], &[0.7], flow::hessian(0.7).as_slice())
        .unwrap();
}
