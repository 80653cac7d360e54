//! Every float method of std in both spellings, in `f64` and in `f32`.

use crate::harness::{assert_close, differences, random};
use rolldiff::__private::{Level, force_level};
use rolldiff::model;

/// `$method(a, ..)` as a method and as a path. `powi` and `powf` are apart, since their bits are
/// unspecified.
macro_rules! float_methods {
    ($name:ident, |$a:ident, $b:ident| $($method:ident($first:expr $(, $rest:expr)*))*) => {
        mod $name {
            use super::*;

            float_methods!(@ plain, [], f64, $a, $b, $($method($first $(, $rest)*))*);
            float_methods!(@ plain_single, [], f32, $a, $b, $($method($first $(, $rest)*))*);
            float_methods!(@ double, [model(jacobian, vjp, weighted_hessian)], f64, $a, $b, $($method($first $(, $rest)*))*);
            float_methods!(@ single, [model(jacobian)], f32, $a, $b, $($method($first $(, $rest)*))*);

            #[test]
            fn values_and_two_derivatives() {
                for seed in 0..20 {
                    let [a, b] = random(2, seed)[..] else { unreachable!() };
                    assert_eq!(double(a, b), plain(a, b));
                    assert_eq!(single(a as f32, b as f32), plain_single(a as f32, b as f32));

                    let jacobian = double::jacobian(a, b);
                    let expected = differences(&[a, b], &|x| plain(x[0], x[1]).concat());
                    assert_close(jacobian.as_slice(), &expected, 1e-6, "jacobian");
                    let rounded: Vec<f64> = single::jacobian(a as f32, b as f32).as_slice().iter().map(|&v| v.into()).collect();
                    assert_close(&rounded, &expected, 1e-4, "f32 jacobian");

                    let w = random(jacobian.nrows(), seed);
                    let weighted = |x: &[f64]| vec![plain(x[0], x[1]).concat().iter().zip(&w).map(|(y, w)| y * w).sum()];
                    assert_close(&double::vjp(a, b, &w), &differences(&[a, b], &weighted), 1e-6, "vjp");
                    let expected = differences(&[a, b], &|x| double::vjp(x[0], x[1], &w));
                    assert_close(double::weighted_hessian(a, b, &w).as_slice(), &expected, 1e-6, "hessian");
                }
            }
        }
    };
    (@ $name:ident, [$($attribute:meta)?], $float:ident, $a:ident, $b:ident, $($method:ident($first:expr $(, $rest:expr)*))*) => {
        $(#[$attribute])?
        fn $name($a: $float, $b: $float) -> Vec<[$float; 2]> {
            vec![$([$first.$method($($rest),*) * $b, $float::$method($first $(, $rest)*)]),*]
        }
    };
}

float_methods!(exponentials, |a, b| exp(a) exp2(a) exp_m1(a) ln(a) ln_1p(a) log2(a) log10(a) log(a, b + 1.0)
    sqrt(a) cbrt(a - b) recip(a) hypot(a, b) mul_add(a, b, a));
float_methods!(angles, |a, b| sin(a) cos(a) tan(a * 0.5) asin(a * 0.5) acos(a * 0.5) atan(a) atan2(a - 1.0, b - 1.0)
    sinh(a) cosh(a) tanh(a) asinh(a) acosh(a + 1.0) atanh(a * 0.5) to_degrees(a * 0.01) to_radians(a));
float_methods!(pieces, |a, b| abs(a - b) signum(a - b) copysign(a, b - 1.0) max(a, b) min(a, b) clamp(a, b * 0.5, b)
    floor(a) ceil(a) round(a) round_ties_even(a) trunc(a) fract(a - b) rem_euclid(a - 2.0, b) div_euclid(a, b)
    midpoint(a, b));

models! { |x, p| [jacobian, vjp]
    fn predicates_and_constants() -> f64 {
        let v = x[0] - 1.0;
        let flags = [v.is_nan(), v.is_finite(), f64::is_infinite(v / 0.0), v.is_normal(), v.is_subnormal(),
            v.is_sign_negative(), f64::is_sign_positive(v), (0.0..0.5).contains(&v)];
        let (sine, cosine) = f64::sin_cos(v * std::f64::consts::PI);
        flags.iter().fold(sine * cosine, |y, &flag| if flag { y * x[0] } else { y + f64::EPSILON.cbrt() })
    }
}

#[test]
fn powers() {
    #[model(wrt(a, b), jacobian)]
    fn powers(a: f64, b: f64, n: i32) -> [f64; 6] {
        [a.powi(3), f64::powi(a, -2), a.powi(n), a.powf(b), f64::powf(2.0, b), a.powf(2.5)]
    }
    let plain = |x: &[f64]| {
        let (a, b) = (x[0], x[1]);
        vec![a.powi(3), a.powi(-2), a.powi(-3), a.powf(b), 2f64.powf(b), a.powf(2.5)]
    };
    assert_close(&powers(1.3, 0.6, -3), &plain(&[1.3, 0.6]), 1e-15, "value");
    assert_close(
        powers::jacobian(1.3, 0.6, -3).as_slice(),
        &differences(&[1.3, 0.6], &plain),
        1e-7,
        "jacobian",
    );
}

#[test]
fn single_precision_lanes_give_what_scalars_do() {
    #[model(gradient)]
    fn energy(x: &[f32]) -> f32 {
        x.windows(2)
            .map(|w| {
                (0.1 * w[0]).exp() * w[1].sin() + if w[0] > 1.0 { w[1].ln() } else { w[0].cos() }
            })
            .sum()
    }
    for n in 0..36 {
        let x: Vec<f32> = random(n, 1).iter().map(|&v| v as f32).collect();
        let [scalar, wide] = [Level::Scalar, Level::highest_testable()].map(|level| {
            force_level(Some(level));
            energy::gradient(&x).into_iter().map(f64::from).collect::<Vec<f64>>()
        });
        assert_close(&wide, &scalar, 1e-5, "gradient");
    }
}
