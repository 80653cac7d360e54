//! The float primitives: one row each, with its spelling, its cost and its value. `ad::partials` has the partials.

/// The model's float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
    /// A type parameter: constants keep all their digits, and arithmetic on them waits until run time.
    Generic,
}

impl Precision {
    pub fn round(self, value: f64) -> f64 {
        if matches!(self, Precision::Single) { f64::from(value as f32) } else { value }
    }
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $prim:ident $name:literal $cost:literal |$($arg:ident),+| $value:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Prim { $($(#[$doc])* $prim),+ }

        impl Prim {
            pub const ALL: &'static [Prim] = &[$(Prim::$prim),+];

            /// The operator, or the name of the method in std.
            pub fn name(self) -> &'static str {
                match self { $(Prim::$prim => $name),+ }
            }

            /// Roughly the time taken, in additions.
            pub fn cost(self) -> u32 {
                match self { $(Prim::$prim => $cost),+ }
            }

            pub fn arity(self) -> usize {
                match self { $(Prim::$prim => [$(stringify!($arg)),+].len()),+ }
            }

            pub fn evaluate(self, precision: Precision, args: &[f64]) -> f64 {
                match (self, args, precision) {
                    $((Prim::$prim, &[$($arg),+], Precision::Single) => {
                        $(let $arg: f32 = $arg as f32;)+
                        f64::from($value)
                    })+
                    $((Prim::$prim, &[$($arg),+], _) => $value,)+
                    _ => unreachable!("{self:?} takes {} operands", self.arity()),
                }
            }
        }
    };
}

primitives! {
    Neg "-" 1 |a| -a;
    Add "+" 1 |a, b| a + b;
    Sub "-" 1 |a, b| a - b;
    Mul "*" 1 |a, b| a * b;
    Div "/" 6 |a, b| a / b;
    Rem "%" 30 |a, b| a % b;
    /// A derivative's own addition, which may be fused with a product.
    LooseAdd "+" 1 |a, b| a + b;
    /// A derivative's own subtraction, which may be fused with a product.
    LooseSub "-" 1 |a, b| a - b;
    /// A product that is zero wherever its first factor is, even if the second is infinite or NaN.
    MulStrongZero "mul_strong_zero" 2 |a, b| if a == 0.0 { 0.0 } else { a * b };
    /// The exponent is an integer node.
    Powi "powi" 4 |a, n| a.powi(n as i32);
    /// The derivative of `tanh`. As a primitive it has an accurate derivative of its own; `ad` writes it out at the end.
    TanhDerivative "derivative of tanh" 40 |a| (a.cosh() * a.cosh()).recip();
    /// The operand's value, without its derivative.
    StopGradient "stop gradient" 0 |a| a;
    /// Zero, with the operand's derivative: how far it has moved. A helper's result is a polynomial in these.
    Perturbation "zero perturbation" 0 |a| a * 0.0;
    MulAdd "mul_add" 2 |a, b, c| a.mul_add(b, c);
    Abs "abs" 1 |a| a.abs();
    Sqrt "sqrt" 8 |a| a.sqrt();
    Cbrt "cbrt" 40 |a| a.cbrt();
    Floor "floor" 2 |a| a.floor();
    Ceil "ceil" 2 |a| a.ceil();
    Round "round" 4 |a| a.round();
    RoundTiesEven "round_ties_even" 2 |a| a.round_ties_even();
    Trunc "trunc" 2 |a| a.trunc();
    Signum "signum" 2 |a| a.signum();
    Exp "exp" 25 |a| a.exp();
    Exp2 "exp2" 25 |a| a.exp2();
    ExpM1 "exp_m1" 30 |a| a.exp_m1();
    Ln "ln" 25 |a| a.ln();
    Log2 "log2" 25 |a| a.log2();
    Log10 "log10" 30 |a| a.log10();
    Ln1p "ln_1p" 30 |a| a.ln_1p();
    Sin "sin" 30 |a| a.sin();
    Cos "cos" 30 |a| a.cos();
    Tan "tan" 40 |a| a.tan();
    Asin "asin" 40 |a| a.asin();
    Acos "acos" 40 |a| a.acos();
    Atan "atan" 40 |a| a.atan();
    Sinh "sinh" 40 |a| a.sinh();
    Cosh "cosh" 40 |a| a.cosh();
    Tanh "tanh" 40 |a| a.tanh();
    Asinh "asinh" 60 |a| a.asinh();
    Acosh "acosh" 60 |a| a.acosh();
    Atanh "atanh" 60 |a| a.atanh();
    Powf "powf" 60 |a, b| a.powf(b);
    Atan2 "atan2" 60 |a, b| a.atan2(b);
    Hypot "hypot" 30 |a, b| a.hypot(b);
    Copysign "copysign" 1 |a, b| a.copysign(b);
    Max "max" 2 |a, b| a.max(b);
    Min "min" 2 |a, b| a.min(b);
    RemEuclid "rem_euclid" 30 |a, b| a.rem_euclid(b);
    DivEuclid "div_euclid" 40 |a, b| a.div_euclid(b);
    Midpoint "midpoint" 4 |a, b| a.midpoint(b);
    NextUp "next_up" 4 |a| a.next_up();
    NextDown "next_down" 4 |a| a.next_down();
}

impl Prim {
    /// The primitive that a float method of std stands for.
    pub fn method(name: &str) -> Option<Prim> {
        Self::ALL.iter().copied().find(|&prim| prim != Prim::MulStrongZero && prim.name() == name)
    }

    /// Whether the value has no derivative.
    #[inline(always)]
    pub fn is_stepwise(self) -> bool {
        use Prim::{Ceil, DivEuclid, Floor, Round, RoundTiesEven, Signum, StopGradient, Trunc};
        matches!(self, Floor | Ceil | Round | RoundTiesEven | Trunc | Signum | DivEuclid | StopGradient)
    }
}
