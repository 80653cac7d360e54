//! Equalities that keep the side taken.

use rolldiff::{model, stop_gradient};

/// Each entry is a model of two floats, a point, and the gradient there.
macro_rules! gradients {
    (|$x:ident| $(fn $name:ident $body:block at $point:expr => $gradient:expr;)+) => {$(
        #[test]
        fn $name() {
            #[model(gradient)]
            fn model($x: &[f64]) -> f64 $body

            assert_eq!(model::gradient(&$point), $gradient);
        }
    )+};
}

gradients! {
    |x|

    fn a_division { if x[0] == 0.0 { x[1] } else { x[1] * x[0].sin() / x[0] } } at [0.0, 2.0] => [0.0, 1.0];
    fn an_infinite_slope { if x[0] == 0.0 { x[1] } else { x[1] + x[0].sqrt() } } at [0.0, 2.0] => [0.0, 1.0];
    fn a_safe_denominator { x[1] / if x[0] == 0.0 { 1.0 } else { x[0] } } at [0.0, 2.0] => [0.0, 1.0];
    fn a_tiny_stand_in { x[1] + (if x[0] == 0.0 { 1e-9 } else { x[0] }).ln() } at [0.0, 2.0] => [0.0, 1.0];
    fn a_request { if stop_gradient(x[0]) == 0.0 { x[1] } else { x[0] + x[1] } } at [0.0, 2.0] => [0.0, 1.0];
    fn one_that_holds_all_around { if x[0].max(0.0) == 0.0 { x[1] } else { 3.0 * x[1] } } at [-1.0, 0.0] => [0.0, 1.0];
    fn an_assertion {
        if x[0] == 0.0 { return x[1]; }
        assert!(x[0] > 0.0, "{} is negative", x[0]);
        x[0] + x[1]
    } at [0.0, 2.0] => [0.0, 1.0];
    fn a_panic {
        if x[0] == 0.0 { return x[1]; }
        if x[0] <= 0.0 { panic!("negative") }
        x[0] + x[1]
    } at [0.0, 2.0] => [0.0, 1.0];
    fn an_index_out_of_range {
        let mut y = x.to_vec();
        if x[0] != 0.0 { y[1] += x[0] * x[(2.0 - x[0]) as usize]; }
        y[1]
    } at [0.0, 2.0] => [0.0, 1.0];
    fn an_endless_loop {
        let mut scaled = x[0];
        if scaled == 0.0 { return x[1]; }
        while scaled < 1.0 { scaled *= 2.0; }
        x[1] + scaled
    } at [0.0, 2.0] => [0.0, 1.0];
    fn a_guard_beside_a_shortcut {
        let mut y = vec![0.0; x.len()];
        if x[0] != 0.0 { y.iter_mut().for_each(|y| *y += x[0].sqrt()); }
        if x[1] != 0.0 { y.iter_mut().for_each(|y| *y += x[1]); }
        y.iter().sum()
    } at [0.0, 0.0] => [0.0, 2.0];
}

#[test]
fn an_error_stays_one() {
    #[model(gradient)]
    fn checked(x: f64, y: f64) -> Option<f64> {
        if x == 0.0 {
            return None;
        }
        if y == 0.0 {
            return Some(x);
        }
        (y > 0.0).then_some(x + y)
    }
    assert_eq!(
        [checked::gradient(0.0, 1.0), checked::gradient(1.0, 0.0)],
        [None, Some((1.0, 0.0))]
    );
}

#[model]
fn switched(mode: f64, level: f64) -> f64 {
    if mode == 0.0 { level } else { 3.0 * level }
}

#[test]
fn a_passive_argument_of_a_helper_stays_where_it_is() {
    #[model(wrt(level), gradient, __keep_calls)]
    fn idle(mode: f64, level: f64) -> f64 {
        switched(mode, level)
    }
    assert_eq!(idle::gradient(0.0, 0.0), 1.0);
}
