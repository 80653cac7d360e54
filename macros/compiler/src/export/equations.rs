//! Lays a listing out as equations. A [`Notation`] has the markup.

use super::plain::{Level, Text, infix, tidied};
use super::{Document, Expr, Language, Line, Listing, Symbol};
use crate::graph::{IntOp, Op, Prim, Ty};
use std::marker::PhantomData;

#[rustfmt::skip]
const GREEK: [(&str, char); 34] = [
    ("alpha", 'α'), ("beta", 'β'), ("gamma", 'γ'), ("delta", 'δ'), ("epsilon", 'ε'), ("zeta",
    'ζ'), ("eta", 'η'),
    ("theta", 'θ'), ("iota", 'ι'), ("kappa", 'κ'), ("lambda", 'λ'), ("mu", 'μ'), ("nu", 'ν'),
    ("xi", 'ξ'), ("pi", 'π'),
    ("rho", 'ρ'), ("sigma", 'σ'), ("tau", 'τ'), ("upsilon", 'υ'), ("phi", 'φ'), ("chi", 'χ'),
    ("psi", 'ψ'),
    ("omega", 'ω'), ("Gamma", 'Γ'), ("Delta", 'Δ'), ("Theta", 'Θ'), ("Lambda", 'Λ'), ("Xi", 'Ξ'),
    ("Pi", 'Π'),
    ("Sigma", 'Σ'), ("Upsilon", 'Υ'), ("Phi", 'Φ'), ("Psi", 'Ψ'), ("Omega", 'Ω'),
];

/// Every result is one element, fit to be an argument of another method.
pub trait Notation {
    /// Letters and digits. One letter is italic.
    fn word(word: &str) -> String;
    fn greek(name: &str, letter: char) -> String;
    fn number(digits: &str) -> String;
    /// An operator, by its Unicode character.
    fn sign(sign: char) -> String;
    fn text(text: &str) -> String;
    fn row(parts: &[String]) -> String;
    fn fenced(brackets: [char; 2], inner: &str) -> String;
    fn fraction(above: &str, below: &str) -> String;
    fn root(inner: &str, degree: Option<&str>) -> String;
    fn subscript(base: &str, index: &str) -> String;
    fn superscript(base: &str, exponent: &str) -> String;
    /// Each value, with when it applies.
    fn cases(rows: &[[String; 2]]) -> String;
    /// Each line, with how deeply it is nested.
    fn document(title: &str, lines: &[(usize, String)]) -> String;
}

pub struct Equations<N> {
    lines: Vec<(usize, String)>,
    notation: PhantomData<N>,
}

impl<N: Notation> Language for Equations<N> {
    const REUSES: bool = false;

    /// What follows an underscore, and the digits at the end, become subscripts.
    fn spell(Symbol { name, version }: &Symbol) -> String {
        let mut parts: Vec<String> = Vec::new();
        for part in name.stem.split(['_', '.']).filter(|part| !part.is_empty() && *part != "self") {
            let (letters, digits) =
                part.split_at(part.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            let greek = GREEK
                .iter()
                .find(|(name, letter)| *name == letters || letters.chars().eq([*letter]));
            parts.extend(
                (!letters.is_empty()).then(|| {
                    greek.map_or(N::word(letters), |&(name, letter)| N::greek(name, letter))
                }),
            );
            parts.extend((!digits.is_empty()).then(|| N::number(digits)));
        }
        parts.extend(name.indices.iter().map(|index| N::number(&index.to_string())));
        let whole = match &parts[..] {
            [] => N::word("self"),
            [base] => base.clone(),
            [base, rest @ ..] => N::subscript(base, &Self::listed(rest)),
        };
        if *version == 0 {
            whole
        } else {
            N::superscript(&whole, &N::fenced(['(', ')'], &N::number(&version.to_string())))
        }
    }
}

impl<N: Notation> Document for Equations<N> {
    fn write(title: &str, listing: &Listing) -> String {
        let mut equations = Self { lines: Vec::new(), notation: PhantomData };
        equations.lay_out(&listing.lines, 0);
        N::document(title, &equations.lines)
    }
}

/// Whether the lines only define variables, so that they can stand outside their branch.
fn only_define(lines: &[Line]) -> bool {
    lines.iter().all(|line| match line {
        Line::Assign { target: Expr::Variable(_), .. } | Line::Require(_) => true,
        Line::If { arms, .. } => arms.iter().all(|arm| only_define(arm)),
        _ => false,
    })
}

impl<N: Notation> Equations<N> {
    fn lay_out(&mut self, lines: &[Line], depth: usize) {
        for line in lines {
            let parts = match line {
                Line::Assign { target, value, is_update } => {
                    vec![
                        Self::whole(target),
                        N::sign(if *is_update { '←' } else { '=' }),
                        Self::whole(value),
                    ]
                }
                Line::Add { target, value } => {
                    let sum = Expr::Apply(
                        Op::Math(Prim::Add),
                        Ty::Float,
                        vec![target.clone(), value.clone()],
                    );
                    vec![Self::whole(target), N::sign('←'), Self::whole(&sum)]
                }
                Line::Require(_) => continue,
                Line::Stop(condition) => vec![N::text("stop if "), Self::whole(condition)],
                Line::Loop { counter, trips, body, .. } => {
                    let last = match *trips {
                        Expr::Constant(Op::Int(count)) => {
                            Expr::Constant(Op::Int(count.saturating_sub(1)))
                        }
                        _ => Expr::Apply(
                            Op::Integer(IntOp::Sub),
                            Ty::Int,
                            vec![trips.clone(), Expr::Constant(Op::Int(1))],
                        ),
                    };
                    let range = Self::listed(&[N::number("0"), N::sign('…'), Self::whole(&last)]);
                    self.lines.push((
                        depth,
                        N::row(&[
                            N::text("for "),
                            counter.clone(),
                            N::sign('='),
                            range,
                            N::text(":"),
                        ]),
                    ));
                    self.lay_out(body, depth + 1);
                    continue;
                }
                Line::If { condition, arms, choices } => {
                    let headings =
                        [N::row(&[N::text("if "), Self::whole(condition)]), N::text("otherwise")];
                    let is_pure = arms.iter().all(|arm| only_define(arm));
                    for (arm, heading) in arms.iter().zip(&headings) {
                        let has_heading = !is_pure && (!arm.is_empty() || !arms[1].is_empty());
                        self.lines.extend(
                            has_heading.then(|| (depth, N::row(&[heading.clone(), N::text(":")]))),
                        );
                        self.lay_out(arm, depth + usize::from(!is_pure));
                    }
                    for (name, [first, second]) in choices {
                        let cases = Self::cases(condition, first, second);
                        self.lines.push((depth, N::row(&[name.clone(), N::sign('='), cases])));
                    }
                    continue;
                }
            };
            self.lines.push((depth, N::row(&parts)));
        }
    }

    fn cases(condition: &Expr, first: &Expr, second: &Expr) -> String {
        let when = N::row(&[N::text("if "), Self::whole(condition)]);
        N::cases(&[[Self::whole(first), when], [Self::whole(second), N::text("otherwise")]])
    }

    fn listed(items: &[String]) -> String {
        N::row(
            &items
                .iter()
                .flat_map(|item| [N::sign(','), item.clone()])
                .skip(1)
                .collect::<Vec<String>>(),
        )
    }

    fn whole(expr: &Expr) -> String {
        Self::leveled(expr).0
    }

    fn operand(expr: &Expr, level: Level) -> String {
        Self::leveled(expr).at_least(level, |inner| N::fenced(['(', ')'], inner))
    }

    fn call(name: &str, operands: &[Expr]) -> Text {
        let arguments = Self::listed(&operands.iter().map(Self::whole).collect::<Vec<String>>());
        Text(N::row(&[N::word(name), N::fenced(['(', ')'], &arguments)]), Level::Atom)
    }

    fn power(base: &Expr, exponent: &str) -> Text {
        let is_simple =
            matches!(base, Expr::Variable(_) | Expr::Element { .. } | Expr::Constant(_));
        let base = if is_simple {
            Self::operand(base, Level::Atom)
        } else {
            N::fenced(['(', ')'], &Self::whole(base))
        };
        Text(N::superscript(&base, exponent), Level::Atom)
    }

    fn leveled(expr: &Expr) -> Text {
        match expr {
            Expr::Constant(Op::Float(bits)) => Self::float(f64::from_bits(*bits)),
            Expr::Constant(Op::Int(value)) => Self::with_sign(
                *value < 0,
                Text(N::number(&value.unsigned_abs().to_string()), Level::Atom),
            ),
            Expr::Constant(op) => Text(N::text(&(*op == Op::Bool(true)).to_string()), Level::Atom),
            Expr::Variable(name) | Expr::Element { array: name, is_alone: true, .. } => {
                Text(name.clone(), Level::Atom)
            }
            Expr::Element { array, index, .. } => {
                Text(N::subscript(array, &Self::whole(index)), Level::Atom)
            }
            Expr::Call(name, operands) => Self::call(name, operands),
            Expr::Apply(op, _, operands) => Self::applied(*op, operands),
        }
    }

    fn with_sign(is_negative: bool, size: Text) -> Text {
        if is_negative { Text(N::row(&[N::sign('−'), size.0]), Level::Sum) } else { size }
    }

    fn float(value: f64) -> Text {
        // A constant of an `f32` model has its short spelling only in that type.
        let is_single = f64::from(value as f32) == value && format!("{value:?}").len() > 12;
        let written = if is_single {
            format!("{:?}", value.abs() as f32)
        } else {
            format!("{:?}", value.abs())
        };
        let size = match written.split_once('e') {
            _ if value.is_nan() => Text(N::text("NaN"), Level::Atom),
            _ if value.is_infinite() => Text(N::sign('∞'), Level::Atom),
            _ if value.abs() == std::f64::consts::PI => Text(N::greek("pi", 'π'), Level::Atom),
            None => Text(N::number(written.trim_end_matches(".0")), Level::Atom),
            Some((digits, exponent)) => {
                let exponent = Self::whole(&Expr::Constant(Op::Int(exponent.parse().unwrap_or(0))));
                let scale = N::superscript(&N::number("10"), &exponent);
                Text(
                    if digits == "1" {
                        scale
                    } else {
                        N::row(&[N::number(digits), N::sign('×'), scale])
                    },
                    Level::Product,
                )
            }
        };
        Self::with_sign(value < 0.0, size)
    }

    fn applied(op: Op, operands: &[Expr]) -> Text {
        let first = &operands[0];
        let atom = |text: String| Text(text, Level::Atom);
        let fenced = |brackets: [char; 2], inner: String| atom(N::fenced(brackets, &inner));
        match op {
            Op::Math(Prim::Neg) => {
                Self::with_sign(true, atom(Self::operand(first, Level::Product)))
            }
            Op::Not => {
                Text(N::row(&[N::sign('¬'), Self::operand(first, Level::Atom)]), Level::Sign)
            }
            Op::Math(Prim::Mul) if Self::whole(first) == Self::whole(&operands[1]) => {
                Self::power(first, &N::number("2"))
            }
            Op::Math(Prim::Powi | Prim::Powf) => Self::power(first, &Self::whole(&operands[1])),
            Op::Math(Prim::Div) => {
                atom(N::fraction(&Self::whole(first), &Self::whole(&operands[1])))
            }
            Op::Integer(IntOp::Div | IntOp::DivUnsigned) => {
                fenced(['⌊', '⌋'], N::fraction(&Self::whole(first), &Self::whole(&operands[1])))
            }
            Op::Math(Prim::Sqrt) => atom(N::root(&Self::whole(first), None)),
            Op::Math(Prim::Cbrt) => atom(N::root(&Self::whole(first), Some(&N::number("3")))),
            Op::Math(Prim::Abs) => fenced(['|', '|'], Self::whole(first)),
            Op::Math(Prim::Floor) => fenced(['⌊', '⌋'], Self::whole(first)),
            Op::Math(Prim::Ceil) => fenced(['⌈', '⌉'], Self::whole(first)),
            Op::Select => atom(Self::cases(first, &operands[1], &operands[2])),
            Op::ToFloat(_) => Self::leveled(first),
            Op::ToInt(_) => Self::call("int", operands),
            Op::Math(prim) if infix(op).is_none() => {
                Self::call(&prim.name().replace('_', ""), operands)
            }
            _ => {
                let mut spare: Option<Expr> = None;
                let (op, [left, right]) = tidied(op, operands, &mut spare);
                let (written, level) = infix(op).unwrap_or(("?", Level::Atom));
                let (sign, for_right) = match written {
                    "+" => (N::sign('+'), Level::Product),
                    "-" => (N::sign('−'), Level::Product),
                    "*" => (N::sign('⋅'), Level::Product),
                    "%" => (N::text(" mod "), Level::Atom),
                    "<" | "<=" | "==" => (
                        N::sign(if written == "<" {
                            '<'
                        } else if written == "<=" {
                            '≤'
                        } else {
                            '='
                        }),
                        Level::Sum,
                    ),
                    _ => (N::sign(if op == Op::And { '∧' } else { '∨' }), Level::Comparison),
                };
                let for_left = if level == Level::Logic { Level::Comparison } else { level };
                let level = if written == "%" { Level::Sum } else { level };
                Text(
                    N::row(&[Self::operand(left, for_left), sign, Self::operand(right, for_right)]),
                    level,
                )
            }
        }
    }
}
