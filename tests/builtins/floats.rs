//! The methods of floats: std's, and those of the traits for generic code.

use crate::points;
use crate::table::Table;
use num_traits::Float;
use simba::scalar::RealField;
use std::cmp::Ordering::{Equal, Greater, Less};
use std::num::FpCategory;

pub const TABLES: &[Table] = &[
    table! {
        "Floats", points::floats, (x, k, out) -> f64, [
            double [] f64, [f64; 3] => { let [r, b, c] = *x; } { out }
        ]
        "abs" => r.abs();
        "sqrt" => r.sqrt();
        "cbrt" => r.cbrt();
        "floor" => r.floor();
        "ceil" => r.ceil();
        "round" => r.round();
        "trunc" => r.trunc();
        "fract" => r.fract();
        "signum" => r.signum();
        "recip" => r.recip();
        "exp" => r.exp();
        "exp2" => r.exp2();
        "exp_m1" => r.exp_m1();
        "ln" => r.ln();
        "log2" => r.log2();
        "log10" => r.log10();
        "ln_1p" => r.ln_1p();
        "sin" => r.sin();
        "cos" => r.cos();
        "tan" => r.tan();
        "asin" => r.asin();
        "acos" => r.acos();
        "atan" => r.atan();
        "sinh" => r.sinh();
        "cosh" => r.cosh();
        "tanh" => r.tanh();
        "asinh" => r.asinh();
        "acosh" => r.acosh();
        "atanh" => r.atanh();
        "powf" => r.powf(b);
        "log" => r.log(b);
        "atan2" => r.atan2(b);
        "hypot" => r.hypot(b);
        "copysign" => r.copysign(b);
        "max" => r.max(b);
        "min" => r.min(b);
        "powi" => r.powi(-2) + b.powi(k as i32);
        "mul_add" => r.mul_add(b, c);
        "clamp" => r.clamp(b, c);
        "sin_cos" => r.sin_cos().0 + b * r.sin_cos().1;
        "partial_cmp" => match r.partial_cmp(&b) { Some(Less) => b, Some(Equal) => r, Some(Greater) => c, None => -c };
        "is_finite" => if r.is_finite() { b } else { c };
        "is_sign_negative" => if r.is_sign_negative() { b } else { c };
        "is_sign_positive" => if r.is_sign_positive() { b } else { c };
        "to_degrees" => r.to_degrees();
        "to_radians" => r.to_radians();
        "abs_sub" => r.abs_sub(b);
        "is_nan" => if r.is_nan() { b } else { c };
        "is_infinite" => if r.is_infinite() { b } else { c };
        "is_normal" => if r.is_normal() { b } else { c };
        "is_subnormal" => if r.is_subnormal() { b } else { c };
        "classify" => if r.classify() == FpCategory::Normal { b } else { c };
        "round_ties_even" => r.round_ties_even();
        "next_up" => r.next_up();
        "next_down" => r.next_down();
        "rem_euclid" => r.rem_euclid(b);
        "div_euclid" => r.div_euclid(b);
        "midpoint" => r.midpoint(b);
        "total_cmp" => match r.total_cmp(&b) { Less => b, Equal => r, Greater => c };
        "+" => r + b;
        "-" => (r - b) * -c;
        "*" => r * b;
        "/" => r / b;
        "%" => r % b;
        "==" => if r == b { r } else if r != c { b } else { c };
        "<" => if r < b { b } else if r >= c { r } else { c };
        "<=" => if r <= b { b } else if r > c { r } else { c };
        "as" => c * (r as i8 as f64) + (b as u64 as f64);
    },
    table! {
        "Floats", points::floats, (x, k, out) -> f32, [
            single [] f32, [f32; 3] => { let [r, b, c] = *x; } { out }
        ]
        "fract" => r.fract();
        "log" => r.log(b);
        "powi" => r.powi(-2) + b.powi(k as i32);
        "to_degrees" => r.to_degrees();
        "to_radians" => r.to_radians();
        "is_normal" => if r.is_normal() { b } else { c };
        "is_subnormal" => if r.is_subnormal() { b } else { c };
        "next_up" => r.next_up();
        "midpoint" => r.midpoint(b);
        "as" => c * (r as i8 as f32) + (b as u64 as f32);
    },
    table! {
        "`T: num_traits::Float`", points::floats, (x, k, out) -> T, [
            generic [<T: Float>] f64, [T; 3] => { let [r, b, c] = *x; } { out }
        ]
        "abs" => r.abs();
        "sqrt" => r.sqrt();
        "cbrt" => r.cbrt();
        "floor" => r.floor();
        "ceil" => r.ceil();
        "round" => r.round();
        "trunc" => r.trunc();
        "fract" => r.fract();
        "signum" => r.signum();
        "recip" => r.recip();
        "exp" => r.exp();
        "exp2" => r.exp2();
        "exp_m1" => r.exp_m1();
        "ln" => r.ln();
        "log2" => r.log2();
        "log10" => r.log10();
        "ln_1p" => r.ln_1p();
        "sin" => r.sin();
        "cos" => r.cos();
        "tan" => r.tan();
        "asin" => r.asin();
        "acos" => r.acos();
        "atan" => r.atan();
        "sinh" => r.sinh();
        "cosh" => r.cosh();
        "tanh" => r.tanh();
        "asinh" => r.asinh();
        "acosh" => r.acosh();
        "atanh" => r.atanh();
        "powf" => r.powf(b);
        "log" => r.log(b);
        "atan2" => r.atan2(b);
        "hypot" => r.hypot(b);
        "copysign" => r.copysign(b);
        "max" => r.max(b);
        "min" => r.min(b);
        "powi" => r.powi(-2) + b.powi(k as i32);
        "mul_add" => r.mul_add(b, c);
        "clamp" => r.clamp(b, c);
        "sin_cos" => r.sin_cos().0 + b * r.sin_cos().1;
        "partial_cmp" => match r.partial_cmp(&b) { Some(Less) => b, Some(Equal) => r, Some(Greater) => c, None => -c };
        "is_finite" => if r.is_finite() { b } else { c };
        "is_sign_negative" => if r.is_sign_negative() { b } else { c };
        "is_sign_positive" => if r.is_sign_positive() { b } else { c };
        "to_degrees" => r.to_degrees();
        "to_radians" => r.to_radians();
        "abs_sub" => r.abs_sub(b);
        "is_nan" => if r.is_nan() { b } else { c };
        "is_infinite" => if r.is_infinite() { b } else { c };
        "is_normal" => if r.is_normal() { b } else { c };
        "is_subnormal" => if r.is_subnormal() { b } else { c };
        "classify" => if r.classify() == FpCategory::Normal { b } else { c };
        "zero" => r * T::zero() + b;
        "one" => r * T::one();
        "from" => r * T::from(0.1).unwrap() + T::from(k).unwrap();
        "epsilon" => r * T::epsilon();
        "infinity" => if r < T::infinity() { b } else { c };
        "neg_infinity" => if r > T::neg_infinity() { b } else { c };
        "min_positive_value" => if r < T::min_positive_value() { b } else { c };
    },
    table! {
        "`T: RealField`", points::floats, (x, k, out) -> T, [
            generic [<T: RealField + Copy>] f64, [T; 3] => { let [r, b, c] = *x; } { out }
        ]
        "abs" => r.abs();
        "sqrt" => r.sqrt();
        "cbrt" => r.cbrt();
        "floor" => r.floor();
        "ceil" => r.ceil();
        "round" => r.round();
        "trunc" => r.trunc();
        "fract" => r.fract();
        "signum" => r.signum();
        "recip" => r.recip();
        "exp" => r.exp();
        "exp2" => r.exp2();
        "exp_m1" => r.exp_m1();
        "ln" => r.ln();
        "log2" => r.log2();
        "log10" => r.log10();
        "ln_1p" => r.ln_1p();
        "sin" => r.sin();
        "cos" => r.cos();
        "tan" => r.tan();
        "asin" => r.asin();
        "acos" => r.acos();
        "atan" => r.atan();
        "sinh" => r.sinh();
        "cosh" => r.cosh();
        "tanh" => r.tanh();
        "asinh" => r.asinh();
        "acosh" => r.acosh();
        "atanh" => r.atanh();
        "powf" => r.powf(b);
        "log" => r.log(b);
        "atan2" => r.atan2(b);
        "hypot" => r.hypot(b);
        "copysign" => r.copysign(b);
        "max" => r.max(b);
        "min" => r.min(b);
        "powi" => r.powi(-2) + b.powi(k as i32);
        "mul_add" => r.mul_add(b, c);
        "clamp" => r.clamp(b, c);
        "sin_cos" => r.sin_cos().0 + b * r.sin_cos().1;
        "partial_cmp" => match r.partial_cmp(&b) { Some(Less) => b, Some(Equal) => r, Some(Greater) => c, None => -c };
        "is_finite" => if r.is_finite() { b } else { c };
        "is_sign_negative" => if r.is_sign_negative() { b } else { c };
        "is_sign_positive" => if r.is_sign_positive() { b } else { c };
        "zero" => r * T::zero() + b;
        "one" => r * T::one();
        "from_f64" => r * T::from_f64(0.1).unwrap();
        "from_f32" => r * T::from_f32(0.1).unwrap();
        "from_usize" => r * T::from_usize(k).unwrap();
        "from_i32" => r * T::from_i32(-7).unwrap();
        "from_u32" => r * T::from_u32(u32::MAX).unwrap();
        "from_i64" => r * T::from_i64(i64::MIN).unwrap();
        "from_u64" => r * T::from_u64(u64::MAX).unwrap();
        "from_subset" => r * T::from_subset(&0.1);
        "pi" => r * T::pi();
        "two_pi" => r * T::two_pi();
        "frac_pi_2" => r * T::frac_pi_2();
        "frac_pi_4" => r * T::frac_pi_4();
        "e" => r * T::e();
        "ln_2" => r * T::ln_2();
        "ln_10" => r * T::ln_10();
        "default_epsilon" => r * T::default_epsilon();
    },
];
