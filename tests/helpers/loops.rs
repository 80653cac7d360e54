//! Calls of helpers on lanes, and in the loops that are found in straight code.

use crate::harness::assert_close;
use rolldiff::__private::{Level, force_level};
use rolldiff::{check_jacobian, model};
use std::cell::RefCell;

#[model]
fn decay(x: f64, rate: f64) -> f64 {
    (-rate * x * x).exp()
}

#[model]
fn turn(point: &[f64; 2], angle: f64) -> ([f64; 2], f64) {
    let (sin, cos) = angle.sin_cos();
    ([cos * point[0] - sin * point[1], sin * point[0] + cos * point[1]], point[0] * angle)
}

#[model]
fn softplus<T: num_traits::Float>(x: T) -> T {
    x.exp().ln_1p()
}

#[model(wrt(x))]
#[model]
fn tabled(x: f64, at: f64) -> f64 {
    const TABLE: [f64; 4] = [1.0, 3.0, 2.0, 5.0];
    x * x * TABLE[at as usize]
}

#[model(wrt(x), gradient)]
fn weighted(x: f64, weight: f64) -> f64 {
    weight * x.sin()
}

struct Pipe {
    area: f64,
    log: RefCell<Vec<usize>>,
}

#[model]
impl Pipe {
    fn flow(&self, head: f64, power: i32) -> f64 {
        self.area * head.powi(power)
    }

    fn logged(&self, x: f64, id: usize) -> f64 {
        self.log.borrow_mut().push(id);
        x * x
    }
}

fn pipe() -> Pipe {
    Pipe { area: 0.3, log: RefCell::default() }
}

fn point<const N: usize>() -> [f64; N] {
    std::array::from_fn(|i| 0.9 + 0.5 * (i as f64).sin())
}

/// Each body runs over a slice and over an array, with and without lanes.
macro_rules! looped {
    (|$x:ident, $pipe:ident| $(fn $name:ident() -> f64 $body:block)*) => {$(
        #[test]
        #[allow(unused_variables, clippy::needless_range_loop)]
        fn $name() {
            #[model(wrt($x), gradient, hvp, __keep_calls)]
            fn sliced($x: &[f64], $pipe: &Pipe) -> f64 $body

            #[model(wrt($x), gradient, hessian, jvp, __keep_calls)]
            fn fixed($x: &[f64; 45], $pipe: &Pipe) -> f64 $body

            let (x, pipe, unit) = (point::<45>(), pipe(), std::array::from_fn::<_, 45, _>(|i| f64::from(i == 7)));
            for &level in Level::testable() {
                force_level(Some(level));
                let (gradient, hessian) = (fixed::gradient(&x, &pipe), fixed::hessian(&x, &pipe));
                check_jacobian(|x| vec![sliced(x, &pipe)], &x, &gradient).unwrap();
                check_jacobian(|x| sliced::gradient(x, &pipe), &x, hessian.as_slice()).unwrap();
                let mut buffer = [f64::NAN; 45];
                assert_close(&[sliced::gradient_into(&x, &pipe, &mut buffer)], &[fixed(&x, &pipe)]);
                assert_close(&buffer, &gradient);
                assert_close(&[fixed::gradient_into(&x, &pipe, &mut buffer)], &[fixed(&x, &pipe)]);
                assert_close(&fixed::jvp(&x, &pipe, &unit), &gradient[7..8]);
                assert_close(&sliced::hvp(&x, &pipe, &unit), &hessian.as_slice()[7 * 45..8 * 45]);
            }
        }
    )*};
}

looped! { |x, pipe|
    fn a_literal_and_a_field() -> f64 { x.iter().map(|&x| x * decay(x, 0.5) + decay(x, pipe.area)).sum() }
    fn a_passive_float_that_varies() -> f64 { (0..x.len()).map(|i| decay(x[i], 0.1 * i as f64)).sum() }
    fn a_method_of_passive_data() -> f64 { x.windows(2).map(|pair| pipe.flow(pair[0] * pair[1], 3)).sum() }
    fn an_integer_that_varies() -> f64 { (0..x.len()).map(|i| pipe.flow(x[i], i as i32 % 4)).sum() }
    fn a_generic_helper() -> f64 { x.iter().map(|&x| softplus(x) * x).sum() }
    fn a_helper_with_a_table() -> f64 { (0..x.len()).map(|i| tabled(x[i], (i % 4) as f64)).sum() }
    fn a_float_that_the_helper_takes_for_passive() -> f64 { (0..x.len()).map(|i| weighted(x[i], i as f64)).sum() }
    fn arrays_and_tuples() -> f64 {
        let mut total = 0.0;
        for i in 2..x.len() {
            let ([a, b], c) = turn(&[x[i - 2], 1.0], x[i]);
            total += a * x[i - 1] + b * c;
        }
        total
    }
    fn one_call_feeds_the_next() -> f64 { x.iter().map(|&x| decay(x * softplus(x), 0.25)).sum() }
    fn under_a_condition() -> f64 { x.iter().map(|&x| if x > 1.0 { decay(x, 0.5) } else { x * x }).sum() }
    fn steps_that_carry_state() -> f64 {
        let (mut y, mut speed) = (x[0], x[1]);
        for i in 2..x.len() {
            speed += 0.1 * x[i] * decay(y, 0.5);
            y += 0.01 * softplus(speed);
        }
        y * speed
    }
}

/// Each step is typed out for twenty values of `$i`.
macro_rules! typed_out {
    ($d:tt $($name:ident: |$x:ident, $y:ident, $pipe:ident, $i:ident| $step:block)*) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            macro_rules! model {
                ($d($d at:literal)*) => {
                    #[model(wrt($x), jacobian, vjp, sparse_jacobian, weighted_hessian, __keep_calls)]
                    fn model($x: &[f64; 21], $pipe: &Pipe) -> [f64; 21] {
                        let mut $y = *$x;
                        $d({ let $i: usize = $d at; $step })*
                        $y
                    }
                };
            }
            model!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
            let (x, weights, pipe) = (point::<21>(), point::<21>(), pipe());
            let (values, calls) = (model(&x, &pipe), pipe.log.take());
            for &level in Level::testable() {
                force_level(Some(level));
                let mut jacobian = [f64::NAN; 21 * 21];
                pipe.log.take();
                assert_close(&model::jacobian_into(&x, &pipe, &mut jacobian), &values);
                assert_eq!(pipe.log.take(), calls);
                check_jacobian(|x| model(x.try_into().unwrap(), &pipe).to_vec(), &x, &jacobian).unwrap();
                assert_close(model::sparse_jacobian(&x, &pipe).to_dense().as_slice(), &jacobian);
                let hessian = model::weighted_hessian(&x, &pipe, &weights);
                check_jacobian(|x| model::vjp(x.try_into().unwrap(), &pipe, &weights), &x, hessian.as_slice()).unwrap();
            }
        }
    )*};
}

typed_out! { $
    independent_calls: |x, y, pipe, i| { y[i] = x[i + 1] * decay(x[i] + x[20 - i], 0.1 * i as f64); }
    two_helpers_in_turn: |x, y, pipe, i| { y[i] = pipe.flow(softplus(x[i]) * x[i + 1], 2); }
    a_result_is_the_next_argument: |x, y, pipe, i| { y[i + 1] = softplus(y[i]); }
    state_between_the_calls: |x, y, pipe, i| { y[i + 1] = y[i] + 0.1 * x[i + 1] * decay(y[i], 0.5); }
    state_from_two_steps_ago: |x, y, pipe, i| { y[i + 1] = decay(y[i.max(1) - 1], 0.5) - 0.5 * y[i]; }
    several_results: |x, y, pipe, i| { let ([a, b], c) = turn(&[x[i], y[20]], x[0]); y[i] = a * c; y[20] = b; }
    effects_keep_their_order: |x, y, pipe, i| { y[i] = pipe.logged(x[i], 2 * i) * pipe.logged(x[i + 1], 2 * i + 1); }
    one_odd_step: |x, y, pipe, i| { y[i + 1] = decay(if i == 10 { y[3] * y[i] } else { y[i] }, 0.5) + x[i]; }
}

#[test]
fn a_helper_with_effects_runs_once_for_each_call_in_order() {
    #[model(wrt(x), gradient, __keep_calls)]
    fn sliced(x: &[f64], pipe: &Pipe) -> f64 {
        x.iter().map(|&x| pipe.logged(x, 0) * pipe.logged(x, 1)).sum()
    }
    force_level(Some(Level::highest_testable()));
    let (x, pipe) = (point::<20>(), pipe());
    assert_close(&sliced::gradient(&x, &pipe), &x.map(|x| 4.0 * x * x * x));
    assert_eq!(pipe.log.take(), [0, 1].repeat(20));
}

#[test]
#[should_panic(expected = "the len is 4 but the index is 9")]
fn a_helper_panics_on_lanes_as_it_does_alone() {
    #[model(wrt(x), gradient, __keep_calls)]
    fn total(x: &[f64], at: &[f64]) -> f64 {
        x.iter().zip(at).map(|(&x, &at)| tabled(x, at)).sum()
    }
    force_level(Some(Level::highest_testable()));
    total::gradient(
        &point::<20>(),
        &std::array::from_fn::<_, 20, _>(|i| if i == 13 { 9.0 } else { 1.0 }),
    );
}
