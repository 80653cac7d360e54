//! The float operations: their values from std, and their partials from `num-dual` or, at kinks,
//! from the manual.

use num_dual::{DualNum, HyperHyperDual64};

pub type Operands = [f64; 2];

/// By the first and the second operand, then the three of the second order and the four of the
/// third, each with one more by the second operand than the one before.
pub type Partials = [f64; 9];

#[derive(Clone, Copy)]
pub struct Primitive {
    pub name: &'static str,
    pub single: fn(f32, f32) -> f32,
    pub double: fn(f64, f64) -> f64,
    pub rule: Rule,
    /// Whether every correct program gives the same bits for the same operands.
    pub is_repeatable: bool,
}

#[derive(Clone, Copy)]
pub enum Rule {
    Smooth(fn(HyperHyperDual64, HyperHyperDual64) -> HyperHyperDual64),
    /// The slopes of a function that is linear in pieces.
    Pieces(fn(f64, f64) -> Operands),
}

macro_rules! primitives {
    (|$a:ident, $b:ident| $($name:literal $is_repeatable:literal $value:expr =>
        $rule:ident $slope:expr;)+) => {
        #[allow(unused_variables)]
        const ALL: &[Primitive] = &[$(Primitive {
            name: $name,
            single: |$a, $b| $value,
            double: |$a, $b| $value,
            rule: Rule::$rule(|$a, $b| $slope),
            is_repeatable: $is_repeatable,
        }),+];
    };
}

primitives! { |a, b|
    "+" false a + b => Pieces [1.0, 1.0];
    "-" false a - b => Pieces [1.0, -1.0];
    "*" true a * b => Smooth a * b;
    "fused product" false a * b => Smooth a * b;
    "/" true a / b => Smooth a / b;
    "shaped" false a => Smooth a;
    "neg" true -a => Pieces [-1.0, 0.0];
    "sin" false a.sin() => Smooth a.sin();
    "cos" false a.cos() => Smooth a.cos();
    "tan" false a.tan() => Smooth a.tan();
    "exp" false a.exp() => Smooth a.exp();
    "exp2" false a.exp2() => Smooth a.exp2();
    "exp_m1" false a.exp_m1() => Smooth a.exp_m1();
    "ln" false a.ln() => Smooth a.ln();
    "log2" false a.log2() => Smooth a.log2();
    "log10" false a.log10() => Smooth a.log10();
    "ln_1p" false a.ln_1p() => Smooth a.ln_1p();
    "sqrt" true a.sqrt() => Smooth a.sqrt();
    "cbrt" false a.cbrt() => Smooth a.cbrt();
    "recip" true a.recip() => Smooth a.recip();
    "asin" false a.asin() => Smooth a.asin();
    "acos" false a.acos() => Smooth a.acos();
    "atan" false a.atan() => Smooth a.atan();
    "sinh" false a.sinh() => Smooth a.sinh();
    "cosh" false a.cosh() => Smooth a.cosh();
    "tanh" false a.tanh() => Smooth tanh(a);
    "asinh" false a.asinh() => Smooth a.asinh();
    "acosh" false a.acosh() => Smooth a.acosh();
    "atanh" false a.atanh() => Smooth a.atanh();
    "to_radians" false a.to_radians() => Smooth a * 1f64.to_radians();
    "midpoint" true a.midpoint(b) => Pieces [0.5, 0.5];
    "powi" false a.powi(b as i32) => Smooth a.powi(b.re as i32);
    "passive power" false a.powf(b) => Smooth a.powf(b.re);
    "powf" false a.powf(b) => Smooth a.powd(b);
    "hypot" false a.hypot(b) => Smooth off_the_origin(a, b, (a * a + b * b).sqrt());
    "atan2" false a.atan2(b) => Smooth off_the_origin(a, b, angle(a, b));
    "abs" true a.abs() => Pieces [sign(a), 0.0];
    "copysign" true a.copysign(b) => Pieces [sign(a) * 1f64.copysign(b), 0.0];
    "max" true a.max(b) => Pieces shares(a, b, a.max(b));
    "min" true a.min(b) => Pieces shares(a, b, a.min(b));
    "fract" true a.fract() => Pieces [1.0, 0.0];
    "%" true a % b => Pieces [1.0, ((a % b - a) / b).round()];
    "rem_euclid" true a.rem_euclid(b) => Pieces [1.0, ((a.rem_euclid(b) - a) / b).round()];
    "div_euclid" true a.div_euclid(b) => Pieces [0.0; 2];
    "floor" true a.floor() => Pieces [0.0; 2];
    "ceil" true a.ceil() => Pieces [0.0; 2];
    "round" true a.round() => Pieces [0.0; 2];
    "round_ties_even" true a.round_ties_even() => Pieces [0.0; 2];
    "trunc" true a.trunc() => Pieces [0.0; 2];
    "signum" true a.signum() => Pieces [0.0; 2];
}

/// num-dual divides `sinh` by `cosh`, and far from zero some terms of that quotient underflow.
fn tanh(a: HyperHyperDual64) -> HyperHyperDual64 {
    if a.re.abs() < 1.0 {
        return a.tanh();
    }
    let small = (a * (-2.0 * sign(a.re))).exp();
    (small / (small + 1.0) * -2.0 + 1.0) * sign(a.re)
}

fn sign(a: f64) -> f64 {
    if a == 0.0 { 0.0 } else { a.signum() }
}

fn shares(a: f64, b: f64, winner: f64) -> Operands {
    if a == b { [0.5, 0.5] } else { [f64::from(a == winner), f64::from(b == winner)] }
}

fn off_the_origin(
    a: HyperHyperDual64,
    b: HyperHyperDual64,
    value: HyperHyperDual64,
) -> HyperHyperDual64 {
    if a.re == 0.0 && b.re == 0.0 { HyperHyperDual64::from_re(0.0) } else { value }
}

/// `atan2`, but for a constant.
fn angle(a: HyperHyperDual64, b: HyperHyperDual64) -> HyperHyperDual64 {
    if a.re.abs() < b.re.abs() { (a / b).atan() } else { -(b / a).atan() }
}

impl Primitive {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|primitive| primitive.name == name)
    }

    pub fn value(&self, is_single: bool, [a, b]: Operands) -> f64 {
        if is_single { (self.single)(a as f32, b as f32).into() } else { (self.double)(a, b) }
    }

    pub fn partials(&self, [a, b]: Operands, is_binary: bool) -> Partials {
        let mut partials = [0.0; 9];
        let function = match self.rule {
            Rule::Smooth(function) => function,
            Rule::Pieces(slopes) => {
                partials[..2].copy_from_slice(&slopes(a, b));
                return partials;
            }
        };
        let seeded = |value: f64, [first, second, third]: [f64; 3]| {
            HyperHyperDual64::new(value, first, second, third, 0.0, 0.0, 0.0, 0.0)
        };
        let along = |by_first: [f64; 3]| {
            function(seeded(a, by_first), seeded(b, by_first.map(|seed| 1.0 - seed)))
        };
        let pure = along([1.0; 3]);
        [partials[0], partials[2], partials[5]] = [pure.eps1, pure.eps1eps2, pure.eps1eps2eps3];
        if is_binary {
            let [pure, mixed] = [[0.0; 3], [1.0, 0.0, 1.0]].map(along);
            [partials[1], partials[4], partials[8]] = [pure.eps1, pure.eps1eps2, pure.eps1eps2eps3];
            [partials[3], partials[6]] = [mixed.eps1eps2, mixed.eps1eps2eps3];
            partials[7] = along([1.0, 0.0, 0.0]).eps1eps2eps3;
        }
        partials
    }
}
