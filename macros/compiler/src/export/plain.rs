//! Expressions as plain text, for reports and for the labels of graphs.

use super::{Expr, Language, Symbol};
use crate::graph::{IntOp, Op, Prim};

pub struct Plain;

impl Language for Plain {
    const REUSES: bool = false;

    fn spell(Symbol { name, version }: &Symbol) -> String {
        let indices: String = name.indices.iter().map(|index| format!("[{index}]")).collect();
        let version = if *version < 3 { "'".repeat(*version) } else { format!("#{version}") };
        format!("{}{indices}{version}", name.stem)
    }
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Logic,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

/// The sign and the level of an operator between two operands.
pub fn infix(op: Op) -> Option<(&'static str, Level)> {
    Some(match op {
        Op::Math(Prim::Add | Prim::LooseAdd) | Op::Integer(IntOp::Add) => ("+", Level::Sum),
        Op::Math(Prim::Sub | Prim::LooseSub) | Op::Integer(IntOp::Sub) => ("-", Level::Sum),
        Op::Math(Prim::Mul | Prim::MulStrongZero) | Op::Integer(IntOp::Mul) => {
            ("*", Level::Product)
        }
        Op::Math(Prim::Div) | Op::Integer(IntOp::Div | IntOp::DivUnsigned) => ("/", Level::Product),
        Op::Math(Prim::Rem) | Op::Integer(IntOp::Rem | IntOp::RemUnsigned) => ("%", Level::Product),
        Op::Less | Op::LessUnsigned => ("<", Level::Comparison),
        Op::LessEqual => ("<=", Level::Comparison),
        Op::Equal => ("==", Level::Comparison),
        Op::And => ("&&", Level::Logic),
        Op::Or => ("||", Level::Logic),
        _ => return None,
    })
}

/// Text, and the level of its outermost operator.
pub struct Text(pub String, pub Level);

impl Text {
    /// In `brackets` unless it binds at least as tightly as `level`.
    pub fn at_least(self, level: Level, brackets: impl FnOnce(&str) -> String) -> String {
        if self.1 >= level { self.0 } else { brackets(&self.0) }
    }

    pub fn operand(self, level: Level) -> String {
        self.at_least(level, |text| format!("({text})"))
    }

    /// Keeps the order of evaluation. Comparisons and logic always bracket their like.
    pub fn joined(left: Text, (sign, level): (&str, Level), right: Text) -> Text {
        let [for_left, for_right] = match level {
            Level::Sum => [Level::Sum, Level::Product],
            Level::Product => [Level::Product, Level::Sign],
            Level::Logic => [Level::Comparison; 2],
            _ => [Level::Sum; 2],
        };
        Text(format!("{} {sign} {}", left.operand(for_left), right.operand(for_right)), level)
    }

    pub fn signed(text: String) -> Text {
        let level = if text.starts_with('-') { Level::Sign } else { Level::Atom };
        Text(text, level)
    }
}

/// `a + -1` reads better as `a - 1`, and `i * 6` as `6 * i`.
pub fn tidied<'a>(
    op: Op,
    operands: &'a [Expr],
    spare: &'a mut Option<Expr>,
) -> (Op, [&'a Expr; 2]) {
    match (op, &operands[1]) {
        (Op::Integer(IntOp::Add), &Expr::Constant(Op::Int(offset @ -0xffff_ffff..0))) => (
            Op::Integer(IntOp::Sub),
            [&operands[0], spare.insert(Expr::Constant(Op::Int(-offset)))],
        ),
        (Op::Integer(IntOp::Mul) | Op::Math(Prim::Mul), Expr::Constant(_)) => {
            (op, [&operands[1], &operands[0]])
        }
        _ => (op, [&operands[0], &operands[1]]),
    }
}

impl Plain {
    pub fn text(expr: &Expr) -> String {
        Self::leveled(expr).0
    }

    fn leveled(expr: &Expr) -> Text {
        let call = |name: &str, operands: &[Expr]| {
            Text(
                format!(
                    "{name}({})",
                    operands.iter().map(Self::text).collect::<Vec<String>>().join(", ")
                ),
                Level::Atom,
            )
        };
        match expr {
            Expr::Constant(Op::Float(bits)) => Text::signed(format!("{:?}", f64::from_bits(*bits))),
            Expr::Constant(Op::Int(value)) => Text::signed(value.to_string()),
            Expr::Constant(op) => Text((*op == Op::Bool(true)).to_string(), Level::Atom),
            Expr::Variable(name) | Expr::Element { array: name, is_alone: true, .. } => {
                Text(name.clone(), Level::Atom)
            }
            Expr::Element { array, index, .. } => {
                Text(format!("{array}[{}]", Self::text(index)), Level::Atom)
            }
            Expr::Call(name, operands) => call(name, operands),
            Expr::Apply(op, _, operands) => match *op {
                op if infix(op).is_some() => {
                    let mut spare: Option<Expr> = None;
                    let (op, [left, right]) = tidied(op, operands, &mut spare);
                    Text::joined(
                        Self::leveled(left),
                        infix(op).unwrap_or(("", Level::Atom)),
                        Self::leveled(right),
                    )
                }
                Op::Math(Prim::Neg) => Text(
                    format!("-{}", Self::leveled(&operands[0]).operand(Level::Atom)),
                    Level::Sign,
                ),
                Op::Not => Text(
                    format!("!{}", Self::leveled(&operands[0]).operand(Level::Atom)),
                    Level::Sign,
                ),
                Op::Math(prim) => call(prim.name(), operands),
                Op::ToInt(ty) => call(ty.name(), operands),
                Op::ToFloat(_) => Self::leveled(&operands[0]),
                _ => call("select", operands),
            },
        }
    }
}
