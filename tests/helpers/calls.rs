//! Calls of `#[model]` functions and methods in other modules, impl blocks and crates.

use rolldiff::model;
use rolldiff_test_library::saturation;
use shapes::polar as to_polar;

const SCALE: f64 = 100.0;
const WEIGHTS: [f64; 2] = [7.0, 9.0];

mod shapes {
    use rolldiff::model;

    #[model]
    pub fn bump(x: f64, width: f64, power: i32) -> f64 {
        (-(x / width).powi(power)).exp()
    }

    #[model]
    pub fn polar(point: [f64; 2]) -> (f64, f64) {
        (point[0].hypot(point[1]), point[1].atan2(point[0]))
    }

    #[model]
    pub fn moments(x: &[f64]) -> ([f64; 2], f64) {
        ([x.iter().sum(), x.iter().map(|x| x * x).sum()], x.iter().product())
    }

    #[model]
    pub fn squares(x: &[f64]) -> Vec<f64> {
        x.iter().map(|x| x * x).collect()
    }

    #[model]
    pub fn accumulate(x: &[f64], total: &mut [f64]) {
        for (total, x) in total.iter_mut().zip(x) {
            *total = total.sin() + x * x;
        }
    }

    #[model]
    pub fn relax(value: &mut f64, target: f64) {
        *value = 0.5 * (*value + target.cos());
    }

    #[model]
    pub fn root(x: f64) -> Result<f64, String> {
        if x < 0.0 { Err(format!("{x} is negative")) } else { Ok(x.sqrt()) }
    }

    #[model]
    pub fn inverse(x: f64) -> Option<f64> {
        (x != 0.0).then(|| 1.0 / x)
    }

    #[model]
    pub fn is_large(x: f64) -> bool {
        x > 1.0
    }

    #[model]
    pub fn nested(a: f64, b: f64) -> f64 {
        bump(a * b, 2.0, 2) * b
    }
}

struct Valve {
    area: f64,
}

#[model]
impl Valve {
    fn flow(&self, head: f64) -> f64 {
        self.area * head.sqrt()
    }

    fn drain(&self, level: &mut f64, head: f64) {
        *level -= self.area * head.cos();
    }

    fn cube(x: f64) -> f64 {
        x * x * x
    }
}

const VALVE: Valve = Valve { area: 0.3 };

callers! { |x|
    fn scalars_with_passive_arguments() -> f64 { shapes::bump(x[0], x[1], 3) * shapes::bump(0.5, x[2], 2) }
    fn one_value_in_two_arguments() -> f64 { shapes::bump(x[0] + x[1], x[0], 2) }
    fn another_crate_keeps_its_own_consts() -> f64 { SCALE * saturation(x[0] * x[3]) + WEIGHTS[1] * x[1] }
    fn inside_a_loop_and_as_a_function_value() -> f64 {
        x.iter().copied().map(saturation).fold(1.0, |state, x| shapes::bump(state, x, 2) + x)
    }
    fn a_lent_float_that_starts_from_a_sum() -> f64 {
        let mut sum = 0.0;
        for value in x {
            let (mut plain, mut level) = (sum, sum);
            let mut typed: f64 = sum;
            shapes::relax(&mut plain, 1.0);
            shapes::relax(&mut typed, sum);
            VALVE.drain(&mut level, 1.0);
            sum += value * plain * typed * level;
        }
        sum
    }
    fn lent_floats_that_get_their_slope_in_a_later_call() -> f64 {
        let mut sum = 0.5;
        for value in x {
            let (mut single, mut level, mut pair, mut list) = (0.0, 1.0, [0.1, 0.2], vec![0.3; x.len()]);
            shapes::relax(&mut single, sum);
            VALVE.drain(&mut level, sum);
            shapes::accumulate(&[sum, 1.0], &mut pair);
            shapes::accumulate(&[sum], &mut list);
            sum = value * single + level * pair[0] * pair[1] * list[0];
        }
        sum
    }
    fn a_tuple_through_a_renamed_import() -> f64 {
        let (radius, angle) = to_polar([x[0], x[1] * x[2]]);
        radius * angle + to_polar([x[3], 1.0]).1
    }
    fn a_slice_in_and_nested_results_out() -> f64 {
        let ([sum, squares], product) = shapes::moments(&x[1..]);
        sum * squares + product
    }
    fn a_vector_out() -> f64 { shapes::squares(&x[..]).iter().map(|square| square.ln_1p()).product() }
    fn a_mutable_slice() -> f64 {
        let mut total = vec![x[0]; x.len()];
        shapes::accumulate(&x[..], &mut total);
        shapes::accumulate(&x[1..], &mut total[..2]);
        total[0] * total[1] + total[3]
    }
    fn results_and_options() -> f64 {
        let root = match shapes::root(x[0] * x[1]) { Ok(root) => root, Err(_) => 0.0 };
        root * shapes::inverse(x[2]).unwrap_or(1.0) + shapes::root(-x[3]).unwrap_or(x[3] * x[3])
    }
    fn a_result_without_floats() -> f64 { if shapes::is_large(x[1]) { x[0] * x[1] } else { x[2] } }
    fn helpers_of_helpers() -> f64 { shapes::nested(x[0], x[1]).powi(2) }
    fn methods_and_associated_functions() -> f64 { VALVE.flow(x[0] * x[3]) * Valve::cube(x[1]) }
}

#[test]
fn a_call_keeps_the_helpers_sparsity() {
    #[model(wrt(x), sparse_jacobian, weighted_sparse_hessian, __keep_calls)]
    fn scaled(x: &[f64]) -> Vec<f64> {
        shapes::squares(x)
    }
    let (jacobian, hessian) = (
        scaled::sparse_jacobian(&[1.0, 2.0, 3.0]),
        scaled::weighted_sparse_hessian(&[1.0; 3], &[1.0, 2.0, 3.0]),
    );
    assert_eq!(jacobian.triplets().collect::<Vec<_>>(), [(0, 0, 2.0), (1, 1, 4.0), (2, 2, 6.0)]);
    assert_eq!(hessian.triplets().collect::<Vec<_>>(), [(0, 0, 2.0), (1, 1, 4.0), (2, 2, 6.0)]);
}

#[test]
fn an_error_passes_through_the_derivative() {
    #[model(gradient, __keep_calls)]
    fn side(area: f64) -> Result<f64, String> {
        Ok(2.0 * shapes::root(area)?)
    }
    assert_eq!(side::gradient(4.0), Ok(0.5));
    assert_eq!(side::gradient(-1.0), Err("-1 is negative".to_owned()));
}

#[test]
fn an_infinite_partial_leaves_the_value_and_the_other_entries() {
    #[model(gradient, __keep_calls)]
    fn edge(a: f64, b: f64) -> f64 {
        VALVE.flow(a) + b * b
    }
    let mut gradient = [0.0; 2];
    assert_eq!(edge::gradient_into(0.0, 3.0, &mut gradient), 9.0);
    assert_eq!(gradient, [f64::INFINITY, 6.0]);
}

mod unasked {
    use rolldiff::model;
    use std::collections::HashMap;
    use std::time::Duration;

    fn unmarked(x: f64) -> f64 {
        x + 1.0
    }

    #[derive(Default)]
    struct Meter {
        readings: HashMap<u8, f64>,
        period: Duration,
        gain: f64,
    }

    trait Law {
        fn rate(&self, x: f64) -> f64;
    }

    #[model]
    impl Law for Meter {
        fn rate(&self, x: f64) -> f64 {
            self.gain * x * x
        }
    }

    #[model]
    impl Meter {
        fn new(gain: f64) -> Self {
            Self { gain, ..Self::default() }
        }

        fn note(&mut self, x: f64) {
            self.readings.insert(0, x);
            self.gain += x;
        }

        fn shifted(&self, x: f64) -> f64 {
            unmarked(x)
                + self.period.mul_f64(x).as_secs_f64()
                + Duration::from_secs_f64(x).as_secs_f64()
        }

        fn cubed(&self, x: f64) -> f64 {
            self.rate(x) * super::shapes::nested(0.0, x) * super::Valve::cube(1.0 + 0.0 * x)
        }

        fn offset(x: f64) -> f64 {
            unmarked(x)
        }
    }

    #[model(wrt(x), gradient, __keep_calls)]
    fn reading(meter: &Meter, x: f64, time: f64) -> f64 {
        meter.cubed(x) + meter.rate(x) * unmarked(time)
    }

    #[test]
    fn methods_that_no_model_calls_may_do_anything() {
        let mut meter = Meter::new(1.0);
        meter.note(1.0);
        assert_eq!((meter.shifted(1.0), Meter::offset(1.0)), (3.0, 2.0));
        assert_eq!(reading::gradient(&meter, 3.0, 1.0), 54.0 + 24.0);
    }
}
