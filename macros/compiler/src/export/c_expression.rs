//! Expressions in C, and the small functions that give Rust's meaning where C has none.

use super::Expr;
use super::plain::{Level, Text, infix, tidied};
use crate::graph::{IntOp, Op, Prim, Ty};
use std::collections::BTreeSet;

/// `REAL` is the float type, and `@` the suffix of its functions.
pub const SUPPORT: [(&str, &str); 13] = [
    (
        "bessel_j",
        "double jn(int, double);\nstatic REAL bessel_j(REAL x, REAL n) { return (REAL)jn((int)n, x); }",
    ),
    (
        "bessel_y",
        "double yn(int, double);\nstatic REAL bessel_y(REAL x, REAL n) { return (REAL)yn((int)n, x); }",
    ),
    (
        "polygamma",
        "static REAL polygamma(double x, double n) {\n    \
 double sum = 0, term = 1, b[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66};\n    \
 if (x < -1e6) return NAN;\n    \
 for (; x < 30 + 2 * n; x++) sum += pow(x, -n - 1);\n    \
 sum += (n ? pow(x, -n) / n : -log(x)) + pow(x, -n - 1) / 2;\n    \
 for (int k = 1; k <= 5; k++) {\n        \
 term *= (k > 1 ? (2 * k + n - 2) / (2 * k - 1) : 1) * (2 * k + n - 1) / (2 * k * x * x);\n        \
 sum += b[k - 1] * term * pow(x, -n);\n    }\n    \
 return (REAL)(pow(-1, n + 1) * tgamma(n + 1) * sum);\n}",
    ),
    (
        "mul_strong_zero",
        "static REAL mul_strong_zero(REAL a, REAL b) { return a == 0 ? 0 : a * b; }",
    ),
    ("signum", "static REAL signum(REAL a) { return a != a ? a : copysign@(1, a); }"),
    (
        "rem_euclid",
        "static REAL rem_euclid(REAL a, REAL b) { REAL r = fmod@(a, b); return r < 0 ? r + \
         fabs@(b) : r; }",
    ),
    (
        "div_euclid",
        "static REAL div_euclid(REAL a, REAL b) { return trunc@(a / b) - (fmod@(a, b) < 0 ? \
         copysign@(1, b) : 0); }",
    ),
    (
        "midpoint",
        "static REAL midpoint(REAL a, REAL b) { return isinf(a + b) ? a / 2 + b / 2 : (a + b) / \
         2; }",
    ),
    ("quotient", "static int64_t quotient(int64_t a, int64_t b) { return b ? a / b : 0; }"),
    ("modulo", "static int64_t modulo(int64_t a, int64_t b) { return b ? a % b : 0; }"),
    (
        "unsigned_quotient",
        "static int64_t unsigned_quotient(uint64_t a, uint64_t b) { return (int64_t)(b ? a / b : \
         0); }",
    ),
    (
        "unsigned_modulo",
        "static int64_t unsigned_modulo(uint64_t a, uint64_t b) { return (int64_t)(b ? a % b : \
         0); }",
    ),
    (
        "saturate",
        "static int64_t saturate(double a, int64_t low, int64_t high) {\n    \
         return a != a ? 0 : a <= (double)low ? low : a >= (double)high ? high : (int64_t)a;\n}",
    ),
];

#[derive(Default)]
pub struct Expressions {
    pub is_single: bool,
    /// The names of the `SUPPORT` that has been called.
    pub used: BTreeSet<&'static str>,
}

impl Expressions {
    pub fn real(&self) -> &'static str {
        if self.is_single { "float" } else { "double" }
    }

    pub fn suffix(&self) -> &'static str {
        if self.is_single { "f" } else { "" }
    }

    pub fn text(&mut self, expr: &Expr) -> String {
        self.leveled(expr).0
    }

    /// The element to write, and the condition under which it exists.
    pub fn place(&mut self, target: &Expr) -> (String, Option<String>) {
        let Expr::Element { array, index, len, .. } = target else {
            return (self.text(target), None);
        };
        let inside = len
            .map(|len| format!("(uint64_t){} < {len}", self.leveled(index).operand(Level::Atom)));
        (format!("{array}[{}]", self.text(index)), inside)
    }

    fn leveled(&mut self, expr: &Expr) -> Text {
        match expr {
            Expr::Constant(Op::Float(bits)) => Text::signed(self.float(f64::from_bits(*bits))),
            Expr::Constant(Op::Int(i64::MIN)) => Text("INT64_MIN".into(), Level::Atom),
            Expr::Constant(Op::Int(value)) => Text::signed(value.to_string()),
            Expr::Constant(op) => Text(u8::from(*op == Op::Bool(true)).to_string(), Level::Atom),
            Expr::Variable(name) | Expr::Call(name, _) => Text(name.clone(), Level::Atom),
            Expr::Element { .. } => match self.place(expr) {
                (element, None) => Text(element, Level::Atom),
                (element, Some(inside)) => Text(format!("({inside} ? {element} : 0)"), Level::Atom),
            },
            Expr::Apply(op, ty, operands) => self.applied(*op, *ty, operands),
        }
    }

    pub fn float(&self, value: f64) -> String {
        match (value.is_finite(), self.is_single) {
            (true, true) => format!("{:?}f", value as f32),
            (true, false) => format!("{value:?}"),
            _ if value.is_nan() => "NAN".into(),
            _ => if value < 0.0 { "-INFINITY" } else { "INFINITY" }.into(),
        }
    }

    fn call(&mut self, name: &'static str, operands: &[Expr], extra: &str) -> Text {
        let is_ours = SUPPORT.iter().any(|support| support.0 == name);
        self.used.extend(is_ours.then_some(name));
        let arguments: Vec<String> = operands.iter().map(|operand| self.text(operand)).collect();
        Text(
            format!(
                "{name}{}({}{extra})",
                if is_ours { "" } else { self.suffix() },
                arguments.join(", ")
            ),
            Level::Atom,
        )
    }

    fn prefixed(&mut self, prefix: &str, operand: &Expr) -> Text {
        Text(format!("{prefix}{}", self.leveled(operand).operand(Level::Atom)), Level::Sign)
    }

    fn applied(&mut self, op: Op, ty: Ty, operands: &[Expr]) -> Text {
        let first = &operands[0];
        let is_by_constant = matches!(operands.get(1), Some(Expr::Constant(Op::Int(1..))));
        match op {
            Op::Math(Prim::Neg) => self.prefixed("-", first),
            Op::Not => self.prefixed("!", first),
            Op::Math(Prim::Digamma) => self.call("polygamma", operands, ", 0"),
            Op::Math(Prim::NextUp) => self.call("nextafter", operands, ", INFINITY"),
            Op::Math(Prim::NextDown) => self.call("nextafter", operands, ", -INFINITY"),
            Op::Math(prim)
                if infix(op).is_none() || matches!(prim, Prim::Rem | Prim::MulStrongZero) =>
            {
                self.call(prim.c_name(), operands, "")
            }
            Op::Integer(IntOp::Div) if !is_by_constant => self.call("quotient", operands, ""),
            Op::Integer(IntOp::Rem) if !is_by_constant => self.call("modulo", operands, ""),
            Op::Integer(IntOp::DivUnsigned) => self.call("unsigned_quotient", operands, ""),
            Op::Integer(IntOp::RemUnsigned) => self.call("unsigned_modulo", operands, ""),
            Op::LessUnsigned => Text::joined(
                self.prefixed("(uint64_t)", first),
                ("<", Level::Comparison),
                self.prefixed("(uint64_t)", &operands[1]),
            ),
            Op::ToFloat(_) => self.prefixed(&format!("({})", self.real()), first),
            Op::ToInt(to) if ty == Ty::Float => {
                let low = self.text(&Expr::Constant(Op::Int(to.lowest() as i64)));
                self.call(
                    "saturate",
                    operands,
                    &format!(", {low}, {}", to.highest().min(i64::MAX.into())),
                )
            }
            Op::ToInt(to) => self.prefixed(
                &format!("(int64_t)({}int{}_t)", if to.is_signed() { "" } else { "u" }, to.bits()),
                first,
            ),
            Op::Select => {
                let [condition, then, otherwise] = [0, 1, 2].map(|at| self.text(&operands[at]));
                Text(format!("({condition} ? {then} : {otherwise})"), Level::Atom)
            }
            _ => {
                let mut spare: Option<Expr> = None;
                let (op, [left, right]) = tidied(op, operands, &mut spare);
                Text::joined(
                    self.leveled(left),
                    infix(op).unwrap_or(("", Level::Atom)),
                    self.leveled(right),
                )
            }
        }
    }
}
