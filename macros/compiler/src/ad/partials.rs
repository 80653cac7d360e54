//! The partial derivatives of each primitive, in forms that stay accurate wherever they are representable.

use super::chain::Derivative;
use super::thresholds::MODERATE_NUMERATORS;
use crate::graph::loose::{mul_strong_zero, scaled, times};
use crate::graph::{Graph, IntTy, Node, NodeId, Op, Prim};
use std::f64::consts::{LN_2, LN_10, LOG2_E};

/// The partials of the active node `id` by its active operands. `rematerialise` gives a value of the model where it is needed.
pub fn partials(
    graph: &mut Graph,
    id: NodeId,
    rematerialise: &mut impl FnMut(&mut Graph, NodeId) -> NodeId,
) -> [Option<Derivative>; 3] {
    let node: Node = graph[id];
    let mut found: [Option<Derivative>; 3] = [None; 3];
    if let (Op::Math(Prim::Mul), true) = (node.op, node.args[0].0 == node.args[1].0) {
        let base: NodeId = rematerialise(graph, node.args[0]);
        found[0] = Some(Derivative::of(scaled(graph, 2.0, base)));
        return found;
    }
    for (slot, &operand) in node.operands().iter().enumerate() {
        if graph.is_active(operand) {
            let mut rule: Rule<_> = Rule { graph, node, id, rematerialise };
            found[slot] = rule.partial(slot).filter(|partial| !partial.is_zero(graph));
        }
    }
    found
}

struct Rule<'a, R> {
    graph: &'a mut Graph,
    node: Node,
    id: NodeId,
    rematerialise: &'a mut R,
}

impl<R: FnMut(&mut Graph, NodeId) -> NodeId> Rule<'_, R> {
    fn arg(&mut self, slot: usize) -> NodeId {
        (self.rematerialise)(self.graph, self.node.args[slot])
    }

    fn result(&mut self) -> NodeId {
        (self.rematerialise)(self.graph, self.id)
    }

    fn constant(&mut self, value: f64) -> Derivative {
        Derivative::of(self.graph.float(value))
    }

    fn unary(&mut self, prim: Prim, a: NodeId) -> NodeId {
        self.graph.math(prim, &[a])
    }

    /// `constant op a`
    fn with(&mut self, constant: f64, prim: Prim, a: NodeId) -> NodeId {
        let constant: NodeId = self.graph.float(constant);
        self.graph.math(prim, &[constant, a])
    }

    fn quotient(&mut self, constant: f64, below: NodeId) -> Derivative {
        Derivative::singular(self.with(constant, Prim::Div, below))
    }

    fn is_nonzero(&mut self, a: NodeId) -> Option<NodeId> {
        let zero: NodeId = self.graph.float(0.0);
        let is_zero: NodeId = self.graph.compare(Op::Equal, a, zero);
        Some(self.graph.not(is_zero))
    }

    /// `(1 - x) (1 + x)`
    fn one_less_square(&mut self) -> NodeId {
        let x: NodeId = self.arg(0);
        let (below, above): (NodeId, NodeId) = (self.with(1.0, Prim::Sub, x), self.with(1.0, Prim::Add, x));
        times(self.graph, below, above)
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    fn partial(&mut self, slot: usize) -> Option<Derivative> {
        let prim: Prim = match self.node.op {
            Op::Math(prim) => prim,
            Op::Select => {
                let condition: NodeId = self.arg(0);
                let predicate: NodeId = if slot == 1 { condition } else { self.graph.not(condition) };
                return Some(self.constant(1.0).predicated(self.graph, Some(predicate)));
            }
            Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Var | Op::Read(_) | Op::Integer(_) | Op::Fits(_) => {
                return None;
            }
            Op::Less | Op::LessEqual | Op::Equal | Op::LessUnsigned | Op::Not | Op::And | Op::Or => return None,
            Op::ToFloat(_) | Op::ToInt(_) => return None,
        };
        // No arm may be a wildcard: a new primitive must not compile until it has a rule.
        Some(match (prim, slot) {
            (Prim::Add | Prim::LooseAdd | Prim::NextUp | Prim::NextDown | Prim::Perturbation, _)
            | (Prim::MulAdd, 2) => self.constant(1.0),
            (Prim::Sub | Prim::LooseSub | Prim::Rem | Prim::RemEuclid, 0) => self.constant(1.0),
            (Prim::Sub | Prim::LooseSub | Prim::Neg, _) => self.constant(-1.0),
            (Prim::Midpoint, _) => self.constant(0.5),
            (Prim::Floor | Prim::Ceil | Prim::Round | Prim::RoundTiesEven | Prim::Trunc | Prim::Signum, _) => {
                return None;
            }
            (Prim::DivEuclid | Prim::StopGradient, _) | (Prim::Copysign, 1..) => return None,
            (Prim::Mul | Prim::MulAdd, _) => Derivative::of(self.arg(1 - slot)),
            (Prim::MulStrongZero, 0) => Derivative::singular(self.arg(1)),
            (Prim::MulStrongZero, _) => Derivative { has_strong_zero: true, ..Derivative::of(self.arg(0)) },
            (Prim::Div, _) => self.of_quotient(slot),
            (Prim::Rem | Prim::RemEuclid, _) => {
                // The quotient that belongs to the remainder, which `a / b` can miss by rounding.
                let (a, b, rest): (NodeId, NodeId, NodeId) = (self.arg(0), self.arg(1), self.result());
                let taken: NodeId = self.graph.math(Prim::Sub, &[rest, a]);
                let count: NodeId = self.graph.math(Prim::Div, &[taken, b]);
                Derivative::singular(self.unary(Prim::Round, count))
            }
            (Prim::Abs | Prim::Copysign, _) => {
                let x: NodeId = self.arg(0);
                let (mut sign, predicate) = (self.unary(Prim::Signum, x), self.is_nonzero(x));
                if prim == Prim::Copysign {
                    let source: NodeId = self.arg(1);
                    let given: NodeId = self.with(1.0, Prim::Copysign, source);
                    let given: NodeId = self.unary(Prim::Signum, given);
                    sign = times(self.graph, sign, given);
                }
                Derivative::of(sign).predicated(self.graph, predicate)
            }
            (Prim::Max | Prim::Min, _) => {
                let (a, b, own, result) = (self.arg(0), self.arg(1), self.arg(slot), self.result());
                let (is_tie, wins) = (self.graph.compare(Op::Equal, a, b), self.graph.compare(Op::Equal, own, result));
                let (half, whole): (NodeId, NodeId) = (self.graph.float(0.5), self.graph.float(1.0));
                Derivative::of(self.graph.select(is_tie, half, whole)).predicated(self.graph, Some(wins))
            }
            (Prim::Powi | Prim::Powf, _) => self.of_power(prim, slot),
            (Prim::Hypot | Prim::Atan2, _) => {
                let (a, b): (NodeId, NodeId) = (self.arg(0), self.arg(1));
                let radius: NodeId =
                    if prim == Prim::Hypot { self.result() } else { self.graph.math(Prim::Hypot, &[a, b]) };
                let leg: NodeId = if prim == Prim::Hypot {
                    [a, b][slot]
                } else if slot == 0 {
                    b
                } else {
                    self.graph.neg(a)
                };
                let (share, predicate) = (self.graph.math(Prim::Div, &[leg, radius]), self.is_nonzero(radius));
                let value: NodeId =
                    if prim == Prim::Hypot { share } else { self.graph.math(Prim::Div, &[share, radius]) };
                Derivative::singular(value).predicated(self.graph, predicate)
            }
            (Prim::Sqrt, _) => {
                let root = self.result();
                self.quotient(0.5, root)
            }
            (Prim::Cbrt, _) => {
                let x = self.result();
                let square: NodeId = times(self.graph, x, x);
                self.quotient(1.0 / 3.0, square)
            }
            (Prim::Exp, _) => {
                let x = self.result();
                Derivative::singular(x)
            }
            (Prim::Exp2, _) => {
                let x = self.result();
                Derivative::singular(scaled(self.graph, LN_2, x))
            }
            (Prim::ExpM1, _) => {
                let x = self.arg(0);
                Derivative::singular(self.unary(Prim::Exp, x))
            }
            (Prim::Ln, _) => {
                let x = self.arg(0);
                self.quotient(1.0, x)
            }
            (Prim::Log2, _) => {
                let x = self.arg(0);
                self.quotient(LOG2_E, x)
            }
            (Prim::Log10, _) => {
                let x = self.arg(0);
                self.quotient(LN_10.recip(), x)
            }
            (Prim::Ln1p, _) => {
                let x = self.arg(0);
                let shifted: NodeId = self.with(1.0, Prim::Add, x);
                self.quotient(1.0, shifted)
            }
            (Prim::Sin, _) => {
                let x = self.arg(0);
                Derivative::of(self.unary(Prim::Cos, x))
            }
            (Prim::Cos, _) => {
                let x = self.arg(0);
                let sine: NodeId = self.unary(Prim::Sin, x);
                Derivative::of(self.graph.neg(sine))
            }
            (Prim::Tan | Prim::Atan, _) => {
                let x = if prim == Prim::Tan { self.result() } else { self.arg(0) };
                let square: NodeId = times(self.graph, x, x);
                let secant: NodeId = self.with(1.0, Prim::LooseAdd, square);
                if prim == Prim::Tan { Derivative::of(secant) } else { self.quotient(1.0, secant) }
            }
            (Prim::Asin | Prim::Acos, _) => {
                let square: NodeId = self.one_less_square();
                let root: NodeId = self.unary(Prim::Sqrt, square);
                self.quotient(if prim == Prim::Asin { 1.0 } else { -1.0 }, root)
            }
            (Prim::Sinh, _) => {
                let x = self.arg(0);
                Derivative::singular(self.unary(Prim::Cosh, x))
            }
            (Prim::Cosh, _) => {
                let x = self.arg(0);
                Derivative::singular(self.unary(Prim::Sinh, x))
            }
            (Prim::Tanh, _) => {
                let x = self.arg(0);
                Derivative::of(self.unary(Prim::TanhDerivative, x))
            }
            (Prim::TanhDerivative, _) => {
                let x = self.arg(0);
                let (tanh, derivative): (NodeId, NodeId) = (self.unary(Prim::Tanh, x), self.result());
                let product: NodeId = times(self.graph, tanh, derivative);
                Derivative::of(scaled(self.graph, -2.0, product))
            }
            (Prim::Asinh, _) => {
                let x = self.arg(0);
                let root: NodeId = self.with(1.0, Prim::Hypot, x);
                self.quotient(1.0, root)
            }
            (Prim::Acosh, _) => {
                let x = self.arg(0);
                let [below, above] =
                    [-1.0, 1.0].map(|shift| self.with(shift, Prim::Add, x)).map(|sum| self.unary(Prim::Sqrt, sum));
                let root: NodeId = times(self.graph, below, above);
                self.quotient(1.0, root)
            }
            (Prim::Atanh, _) => {
                let square: NodeId = self.one_less_square();
                self.quotient(1.0, square)
            }
        })
    }

    /// Never `a / b²`, which overflows long before the derivative does.
    fn of_quotient(&mut self, slot: usize) -> Derivative {
        let below: NodeId = self.arg(1);
        if let Some(constant) = self.graph.as_float(below).filter(|constant| constant.is_normal()) {
            return self.constant(constant.recip());
        }
        if slot == 0 {
            return self.quotient(1.0, below);
        }
        let result: NodeId = self.result();
        let size: NodeId = if self.graph.is_active(self.node.args[0]) {
            let reciprocal: NodeId = self.with(1.0, Prim::Div, below);
            times(self.graph, result, reciprocal)
        } else if let Some(above) =
            self.graph.as_float(self.node.args[0]).filter(|above| MODERATE_NUMERATORS.contains(&above.abs()))
        {
            // The reciprocal is already in the result.
            let reciprocal: NodeId = scaled(self.graph, above.recip(), result);
            times(self.graph, result, reciprocal)
        } else {
            self.graph.math(Prim::Div, &[result, below])
        };
        Derivative::singular(self.graph.neg(size))
    }

    fn of_power(&mut self, prim: Prim, slot: usize) -> Derivative {
        let (base, exponent): (NodeId, NodeId) = (self.arg(0), self.arg(1));
        if slot == 1 {
            let (result, logarithm, predicate) = (self.result(), self.unary(Prim::Ln, base), self.is_nonzero(base));
            return Derivative::singular(mul_strong_zero(self.graph, result, logarithm))
                .predicated(self.graph, predicate);
        }
        let (factor, lowered): (NodeId, NodeId) = match (prim, self.graph.as_float(exponent)) {
            (Prim::Powi, _) => {
                let less: NodeId = self.graph.offset(exponent, -1);
                (self.graph.cast_to_float(IntTy::I32, exponent), self.graph.math(Prim::Powi, &[base, less]))
            }
            (_, Some(1.5)) => (exponent, self.unary(Prim::Sqrt, base)),
            (_, Some(whole @ (1.0 | 2.0 | 3.0 | 4.0))) => {
                let less: NodeId = self.graph.int(whole as i64 - 1);
                (exponent, self.graph.math(Prim::Powi, &[base, less]))
            }
            (_, known) => {
                let less: NodeId = if let Some(known) = known {
                    self.graph.float(known - 1.0)
                } else {
                    self.with(-1.0, Prim::Add, exponent)
                };
                (exponent, self.graph.math(Prim::Powf, &[base, less]))
            }
        };
        Derivative::singular(mul_strong_zero(self.graph, factor, lowered))
    }
}
