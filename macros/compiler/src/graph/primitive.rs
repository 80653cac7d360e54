//! The float primitives. A row of the table is all that the compiler knows of one.

use super::special;
use std::f64::consts::FRAC_2_SQRT_PI;
use std::f64::consts::{LN_2, LN_10, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The model's float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
    /// A type parameter: constants keep all their digits, and arithmetic on them waits until run
    /// time.
    Generic,
}

impl Precision {
    pub fn round(self, value: f64) -> f64 {
        if matches!(self, Precision::Single) { f64::from(value as f32) } else { value }
    }
}

macro_rules! primitives {
    (@has_kernel vector) => { true };
    (@has_kernel scalar) => { false };
    ($(
        $(#[$doc:meta])* $prim:ident $name:literal $c_name:literal $cost:literal $kernel:ident
        |$($arg:ident),+| $value:expr, $partials:expr;
    )+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Prim { $($(#[$doc])* $prim),+ }

        impl Prim {
            pub const ALL: &'static [Prim] = &[$(Prim::$prim),+];

            /// The operator, or the name of the method in std.
            pub fn name(self) -> &'static str {
                match self { $(Prim::$prim => $name),+ }
            }

            /// The operator, or the name of the function in `math.h` or in the export's own support
            /// code.
            pub fn c_name(self) -> &'static str {
                match self { $(Prim::$prim => $c_name),+ }
            }

            pub fn has_vector_kernel(self) -> bool {
                match self { $(Prim::$prim => primitives!(@has_kernel $kernel)),+ }
            }

            pub fn partials(self) -> Partials {
                use {Partials::*, Prim::*, Rule::*};
                match self { $(Prim::$prim => $partials),+ }
            }

            /// Roughly the time taken, in additions.
            pub fn cost(self) -> u32 {
                match self { $(Prim::$prim => $cost),+ }
            }

            pub fn arity(self) -> usize {
                match self { $(Prim::$prim => [$(stringify!($arg)),+].len()),+ }
            }

            #[allow(clippy::useless_conversion, reason = "one formula serves both floats")]
            pub fn evaluate(self, precision: Precision, args: &[f64]) -> f64 {
                match (self, args, precision) {
                    $((Prim::$prim, &[$($arg),+], Precision::Single) => {
                        $(let $arg: f32 = $arg as f32;)+
                        precision.round(f64::from($value))
                    })+
                    $((Prim::$prim, &[$($arg),+], _) => $value,)+
                    _ => unreachable!("{self:?} takes {} operands", self.arity()),
                }
            }
        }
    };
}

// The variant; its name in Rust and in C; its cost; whether the runtime has a vector kernel for it
// or runs it lane by lane; its value; and its partials.
primitives! {
    Neg "-" "-" 1 vector |a| -a, By(Difference);
    Add "+" "+" 1 vector |a, b| a + b, By(Sum);
    Sub "-" "-" 1 vector |a, b| a - b, By(Difference);
    Mul "*" "*" 1 vector |a, b| a * b, By(Product);
    Div "/" "/" 6 vector |a, b| a / b, By(Quotient);
    Rem "%" "fmod" 30 scalar |a, b| a % b, By(Remainder);
    /// A derivative's own addition, which may be fused with a product.
    LooseAdd "+" "+" 1 vector |a, b| a + b, By(Sum);
    /// A derivative's own subtraction, which may be fused with a product.
    LooseSub "-" "-" 1 vector |a, b| a - b, By(Difference);
    /// A product that is zero wherever its first factor is, even if the second is infinite or NaN.
    MulStrongZero "mul_strong_zero" "mul_strong_zero" 2 vector |a, b| if a == 0.0 { 0.0 } else {
        a * b },
        By(StrongZeroProduct);
    /// The exponent is an integer node.
    Powi "powi" "pow" 4 vector |a, n| a.powi(n as i32), By(Power);
    /// The derivative of `tanh`. As a primitive it has an accurate derivative of its own; `ad`
    /// writes it out at the end.
    TanhDerivative "derivative of tanh" "" 40 vector |a| (a.cosh() * a.cosh()).recip(),
        Finite(|x, y| -2.0 * (x.apply(Tanh) * y));
    /// The operand's value, without its derivative.
    StopGradient "stop gradient" "" 0 vector |a| a, Zero;
    /// Zero, with the operand's derivative: how far it has moved. A helper's result is a polynomial
    /// in these.
    Perturbation "perturbation" "" 0 vector |a| a * 0.0, By(Sum);
    /// The nearest `f32`. It evaluates to its operand, since whoever asks studies the formula and not its
    /// rounding; `Graph::math` rounds a constant.
    ToSingle "f32" "" 2 scalar |a| a, By(Sum);
    MulAdd "mul_add" "fma" 2 vector |a, b, c| a.mul_add(b, c), By(Product);
    Abs "abs" "fabs" 1 vector |a| a.abs(), By(Magnitude);
    Sqrt "sqrt" "sqrt" 8 vector |a| a.sqrt(), Singular(|_, y| 0.5 / y);
    Cbrt "cbrt" "cbrt" 40 scalar |a| a.cbrt(), Singular(|_, y| (1.0 / 3.0) / y.square());
    Floor "floor" "floor" 2 vector |a| a.floor(), Zero;
    Ceil "ceil" "ceil" 2 vector |a| a.ceil(), Zero;
    Round "round" "round" 4 vector |a| a.round(), Zero;
    RoundTiesEven "round_ties_even" "nearbyint" 2 vector |a| a.round_ties_even(), Zero;
    Trunc "trunc" "trunc" 2 vector |a| a.trunc(), Zero;
    Signum "signum" "signum" 2 vector |a| a.signum(), Zero;
    Exp "exp" "exp" 25 vector |a| a.exp(), Singular(|_, y| y);
    Exp2 "exp2" "exp2" 25 scalar |a| a.exp2(), Singular(|_, y| LN_2 * y);
    ExpM1 "exp_m1" "expm1" 30 vector |a| a.exp_m1(), Singular(|x, _| x.apply(Exp));
    Ln "ln" "log" 25 vector |a| a.ln(), Singular(|x, _| 1.0 / x);
    Log2 "log2" "log2" 25 scalar |a| a.log2(), Singular(|x, _| LOG2_E / x);
    Log10 "log10" "log10" 30 scalar |a| a.log10(), Singular(|x, _| LN_10.recip() / x);
    Ln1p "ln_1p" "log1p" 30 vector |a| a.ln_1p(), Singular(|x, _| 1.0 / (1.0 + x));
    Sin "sin" "sin" 30 vector |a| a.sin(), Finite(|x, _| x.apply(Cos));
    Cos "cos" "cos" 30 vector |a| a.cos(), Finite(|x, _| -x.apply(Sin));
    Tan "tan" "tan" 40 scalar |a| a.tan(), Finite(|_, y| y.square().after(LooseAdd, 1.0));
    Asin "asin" "asin" 40 scalar |a| a.asin(),
        Singular(|x, _| 1.0 / x.one_less_square().apply(Sqrt));
    Acos "acos" "acos" 40 scalar |a| a.acos(),
        Singular(|x, _| -1.0 / x.one_less_square().apply(Sqrt));
    Atan "atan" "atan" 40 scalar |a| a.atan(),
        Singular(|x, _| 1.0 / x.square().after(LooseAdd, 1.0));
    Sinh "sinh" "sinh" 40 scalar |a| a.sinh(), Singular(|x, _| x.apply(Cosh));
    Cosh "cosh" "cosh" 40 scalar |a| a.cosh(), Singular(|x, _| x.apply(Sinh));
    Tanh "tanh" "tanh" 40 vector |a| a.tanh(), Finite(|x, _| x.apply(TanhDerivative));
    Asinh "asinh" "asinh" 60 scalar |a| a.asinh(), Singular(|x, _| 1.0 / x.after(Hypot, 1.0));
    Acosh "acosh" "acosh" 60 scalar |a| a.acosh(),
        Singular(|x, _| 1.0 / ((-1.0 + x.clone()).apply(Sqrt) * (1.0 + x).apply(Sqrt)));
    Atanh "atanh" "atanh" 60 scalar |a| a.atanh(), Singular(|x, _| 1.0 / x.one_less_square());
    Powf "powf" "pow" 60 vector |a, b| a.powf(b), By(Power);
    Atan2 "atan2" "atan2" 60 vector |a, b| a.atan2(b), By(Polar);
    Hypot "hypot" "hypot" 30 scalar |a, b| a.hypot(b), By(Polar);
    Copysign "copysign" "copysign" 1 vector |a, b| a.copysign(b), By(Magnitude);
    Max "max" "fmax" 2 vector |a, b| a.max(b), By(Extremum);
    Min "min" "fmin" 2 vector |a, b| a.min(b), By(Extremum);
    RemEuclid "rem_euclid" "rem_euclid" 30 scalar |a, b| a.rem_euclid(b), By(Remainder);
    DivEuclid "div_euclid" "div_euclid" 40 scalar |a, b| a.div_euclid(b), Zero;
    Midpoint "midpoint" "midpoint" 4 scalar |a, b| a.midpoint(b), By(Mean);
    NextUp "next_up" "nextafter" 4 scalar |a| a.next_up(), By(Sum);
    NextDown "next_down" "nextafter" 4 scalar |a| a.next_down(), By(Sum);
    Erf "erf" "erf" 50 vector |a| special::erf(a.into()), Finite(|x, _| FRAC_2_SQRT_PI * (-x.square()).apply(Exp));
    Erfc "erfc" "erfc" 50 scalar |a| special::erfc(a.into()), Finite(|x, _| -FRAC_2_SQRT_PI * (-x.square()).apply(Exp));
    Gamma "gamma" "tgamma" 100 scalar |a| special::tgamma(a.into()), Singular(|x, y| y * x.apply(Digamma));
    LnGamma "ln_gamma" "lgamma" 60 vector |a| special::lgamma(a.into()), Singular(|x, _| x.apply(Digamma));
    Digamma "digamma" "digamma" 60 vector |a| special::polygamma(a.into(), 0.0), Singular(|x, _| Formula::Apply(Polygamma, vec![x, Formula::Constant(1.0)]));
    /// As for the Bessel functions, the second operand is the order: a whole number, which has no derivative.
    Polygamma "polygamma" "polygamma" 100 scalar |a, n| special::polygamma(a.into(), n.into()), Singular(|x, _| x.at_order(Polygamma, 1.0));
    BesselJ "bessel_j" "bessel_j" 100 scalar |a, n| special::bessel_j(a.into(), n.into()), Finite(|x, _| x.bessel_slope(BesselJ));
    BesselY "bessel_y" "bessel_y" 100 scalar |a, n| special::bessel_y(a.into(), n.into()), Singular(|x, _| x.bessel_slope(BesselY));
}

impl Prim {
    /// The primitive that a float method of std stands for.
    pub fn method(name: &str) -> Option<Prim> {
        Self::ALL.iter().copied().find(|&prim| {
            !matches!(prim, Prim::MulStrongZero | Prim::ToSingle)
                && !prim.is_special()
                && prim.name() == name
        })
    }

    /// Whether it is no function of std's. Such a one is never folded, so that it has the runtime's value.
    pub fn is_special(self) -> bool {
        self as usize >= Prim::Erf as usize
    }

    /// Whether the value has no derivative.
    #[inline(always)]
    pub fn is_stepwise(self) -> bool {
        matches!(self.partials(), Partials::Zero)
    }

    /// Whether a partial can be infinite or NaN where the value is finite.
    pub fn has_vertical_slope(self) -> bool {
        use Prim::*;
        matches!(self, Sqrt | Cbrt | Asin | Acos | Acosh | Powf | Atan2 | Hypot)
    }
}

#[derive(Clone, Copy)]
pub enum Partials {
    /// The function is constant between its steps.
    Zero,
    /// The derivative of a function of one operand, from that operand and from the result.
    Finite(fn(Formula, Formula) -> Formula),
    /// The same, if it can be infinite or NaN where the operand is finite.
    Singular(fn(Formula, Formula) -> Formula),
    /// `ad::partials` has the rule.
    By(Rule),
}

/// The primitives that have several operands or a kink.
#[derive(Clone, Copy)]
pub enum Rule {
    Sum,
    Difference,
    Mean,
    Product,
    StrongZeroProduct,
    Quotient,
    Remainder,
    Power,
    Magnitude,
    Extremum,
    Polar,
}

#[derive(Clone)]
pub enum Formula {
    Operand,
    Result,
    /// The second operand.
    Order,
    Constant(f64),
    Apply(Prim, Vec<Formula>),
}

impl Formula {
    pub fn apply(self, prim: Prim) -> Self {
        Self::Apply(prim, vec![self])
    }

    pub fn after(self, prim: Prim, constant: f64) -> Self {
        Self::Apply(prim, vec![Self::Constant(constant), self])
    }

    /// `prim` of this, at an order that is greater by `step`.
    fn at_order(self, prim: Prim, step: f64) -> Self {
        Self::Apply(prim, vec![self, step + Self::Order])
    }

    fn bessel_slope(self, prim: Prim) -> Self {
        0.5 * Self::Apply(
            Prim::Sub,
            vec![self.clone().at_order(prim, -1.0), self.at_order(prim, 1.0)],
        )
    }

    pub fn square(self) -> Self {
        self.clone() * self
    }

    /// `1 - x²`, in a form that does not cancel.
    pub fn one_less_square(self) -> Self {
        (1.0 - self.clone()) * (1.0 + self)
    }
}

impl Mul for Formula {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::Apply(Prim::Mul, vec![self, other])
    }
}

impl Neg for Formula {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Prim::Neg)
    }
}

macro_rules! after_a_constant {
    ($($operator:ident $method:ident),+) => {$(
        impl $operator<Formula> for f64 {
            type Output = Formula;

            fn $method(self, formula: Formula) -> Formula {
                formula.after(Prim::$operator, self)
            }
        }
    )+};
}

after_a_constant!(Add add, Sub sub, Mul mul, Div div);
