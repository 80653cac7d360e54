//! The partials of a node by its operands, in forms that stay accurate wherever they are
//! representable. The table of primitives names a formula or a rule for each.

use super::chain::Derivative;
use super::thresholds::MODERATE_NUMERATORS;
use crate::graph::loose::{mul_strong_zero, scaled, times};
use crate::graph::{Formula, Graph, IntTy, Node, NodeId, Op, Partials, Prim, Rule};
use smallvec::SmallVec;

/// The partials of the active node `id` by its active operands. `rematerialise` gives a value of
/// the model where it is needed.
pub fn partials(
    graph: &mut Graph,
    id: NodeId,
    rematerialise: &mut impl FnMut(&mut Graph, NodeId) -> NodeId,
) -> [Option<Derivative>; 3] {
    let node = graph[id];
    let mut found = [None; 3];
    if let (Op::Math(Prim::Mul), true) = (node.op, node.args[0].0 == node.args[1].0) {
        let base = rematerialise(graph, node.args[0]);
        found[0] = Some(Derivative::of(scaled(graph, 2.0, base)));
        return found;
    }
    for (slot, &operand) in node.operands().iter().enumerate() {
        if graph.is_active(operand) {
            let mut builder = Builder { graph, node, id, rematerialise };
            found[slot] = builder.partial(slot).filter(|partial| !partial.is_zero(graph));
        }
    }
    found
}

struct Builder<'a, R> {
    graph: &'a mut Graph,
    node: Node,
    id: NodeId,
    rematerialise: &'a mut R,
}

impl<R: FnMut(&mut Graph, NodeId) -> NodeId> Builder<'_, R> {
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
        let constant = self.graph.float(constant);
        self.graph.math(prim, &[constant, a])
    }

    fn quotient(&mut self, constant: f64, below: NodeId) -> Derivative {
        Derivative::singular(self.with(constant, Prim::Div, below))
    }

    fn is_nonzero(&mut self, a: NodeId) -> Option<NodeId> {
        let zero = self.graph.float(0.0);
        let is_zero = self.graph.compare(Op::Equal, a, zero);
        Some(self.graph.not(is_zero))
    }

    fn build(&mut self, formula: &Formula) -> NodeId {
        let (prim, operands) = match formula {
            Formula::Operand => return self.arg(0),
            Formula::Result => return self.result(),
            Formula::Order => return self.arg(1),
            Formula::Constant(value) => return self.graph.float(*value),
            Formula::Apply(prim, operands) => (*prim, operands),
        };
        let operands: SmallVec<[NodeId; 3]> =
            operands.iter().map(|operand| self.build(operand)).collect();
        match (prim, &operands[..]) {
            (Prim::Mul, &[a, b]) => times(self.graph, a, b),
            _ => self.graph.math(prim, &operands),
        }
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    fn partial(&mut self, slot: usize) -> Option<Derivative> {
        let prim = match self.node.op {
            Op::Math(prim) => prim,
            Op::Select => {
                let condition = self.arg(0);
                let predicate = if slot == 1 { condition } else { self.graph.not(condition) };
                return Some(self.constant(1.0).predicated(self.graph, Some(predicate)));
            }
            Op::Float(_)
            | Op::Int(_)
            | Op::Bool(_)
            | Op::Var
            | Op::Read(_)
            | Op::Integer(_)
            | Op::Fits(_) => {
                return None;
            }
            Op::Less
            | Op::LessEqual
            | Op::Equal
            | Op::LessUnsigned
            | Op::Not
            | Op::And
            | Op::Or => return None,
            Op::ToFloat(_) | Op::ToInt(_) => return None,
        };
        let rule = match prim.partials() {
            Partials::Zero => return None,
            Partials::Finite(formula) => {
                return Some(Derivative::of(
                    self.build(&formula(Formula::Operand, Formula::Result)),
                ));
            }
            Partials::Singular(formula) => {
                return Some(Derivative::singular(
                    self.build(&formula(Formula::Operand, Formula::Result)),
                ));
            }
            Partials::By(rule) => rule,
        };
        // No arm may be a wildcard: a new rule must not compile until it has one.
        Some(match (rule, slot) {
            (Rule::Difference, _) if prim == Prim::Neg => self.constant(-1.0),
            (Rule::Sum, _) | (Rule::Product, 2) | (Rule::Difference | Rule::Remainder, 0) => {
                self.constant(1.0)
            }
            (Rule::Difference, _) => self.constant(-1.0),
            (Rule::Mean, _) => self.constant(0.5),
            (Rule::Magnitude, 1..) => return None,
            (Rule::Product, _) => Derivative::of(self.arg(1 - slot)),
            (Rule::StrongZeroProduct, 0) => Derivative::singular(self.arg(1)),
            (Rule::StrongZeroProduct, _) => {
                Derivative { has_strong_zero: true, ..Derivative::of(self.arg(0)) }
            }
            (Rule::Quotient, _) => self.of_quotient(slot),
            (Rule::Remainder, _) => {
                // The quotient that belongs to the remainder, which `a / b` can miss by rounding.
                let a = self.arg(0);
                let b = self.arg(1);
                let rest = self.result();
                let taken = self.graph.math(Prim::Sub, &[rest, a]);
                let count = self.graph.math(Prim::Div, &[taken, b]);
                Derivative::singular(self.unary(Prim::Round, count))
            }
            (Rule::Magnitude, _) => {
                let x = self.arg(0);
                let mut sign = self.unary(Prim::Signum, x);
                let predicate = self.is_nonzero(x);
                if prim == Prim::Copysign {
                    let source = self.arg(1);
                    let given = self.with(1.0, Prim::Copysign, source);
                    let given = self.unary(Prim::Signum, given);
                    sign = times(self.graph, sign, given);
                }
                Derivative::of(sign).predicated(self.graph, predicate)
            }
            (Rule::Extremum, _) => {
                let a = self.arg(0);
                let b = self.arg(1);
                let own = self.arg(slot);
                let result = self.result();
                let is_tie = self.graph.compare(Op::Equal, a, b);
                let wins = self.graph.compare(Op::Equal, own, result);
                let half = self.graph.float(0.5);
                let whole = self.graph.float(1.0);
                Derivative::of(self.graph.select(is_tie, half, whole))
                    .predicated(self.graph, Some(wins))
            }
            (Rule::Power, _) => self.of_power(prim, slot),
            (Rule::Polar, _) => {
                let a = self.arg(0);
                let b = self.arg(1);
                let radius = if prim == Prim::Hypot {
                    self.result()
                } else {
                    self.graph.math(Prim::Hypot, &[a, b])
                };
                let leg = if prim == Prim::Hypot {
                    [a, b][slot]
                } else if slot == 0 {
                    b
                } else {
                    self.graph.neg(a)
                };
                let share = self.graph.math(Prim::Div, &[leg, radius]);
                let predicate = self.is_nonzero(radius);
                let value = if prim == Prim::Hypot {
                    share
                } else {
                    self.graph.math(Prim::Div, &[share, radius])
                };
                Derivative::singular(value).predicated(self.graph, predicate)
            }
        })
    }

    /// Never `a / b²`, which overflows long before the derivative does.
    fn of_quotient(&mut self, slot: usize) -> Derivative {
        let below = self.arg(1);
        if let Some(constant) = self.graph.as_float(below).filter(|constant| constant.is_normal()) {
            return self.constant(constant.recip());
        }
        if slot == 0 {
            return self.quotient(1.0, below);
        }
        let result = self.result();
        let size = if self.graph.is_active(self.node.args[0]) {
            let reciprocal = self.with(1.0, Prim::Div, below);
            times(self.graph, result, reciprocal)
        } else if let Some(above) = self
            .graph
            .as_float(self.node.args[0])
            .filter(|above| MODERATE_NUMERATORS.contains(&above.abs()))
        {
            // The reciprocal is already in the result.
            let reciprocal = scaled(self.graph, above.recip(), result);
            times(self.graph, result, reciprocal)
        } else {
            self.graph.math(Prim::Div, &[result, below])
        };
        Derivative::singular(self.graph.neg(size))
    }

    fn of_power(&mut self, prim: Prim, slot: usize) -> Derivative {
        let base = self.arg(0);
        let exponent = self.arg(1);
        if slot == 1 {
            let result = self.result();
            let logarithm = self.unary(Prim::Ln, base);
            let predicate = self.is_nonzero(base);
            return Derivative::singular(mul_strong_zero(self.graph, result, logarithm))
                .predicated(self.graph, predicate);
        }
        let (factor, lowered) = match (prim, self.graph.as_float(exponent)) {
            (Prim::Powi, _) => {
                let less = self.graph.offset(exponent, -1);
                (
                    self.graph.cast_to_float(IntTy::I32, exponent),
                    self.graph.math(Prim::Powi, &[base, less]),
                )
            }
            (_, Some(1.5)) => (exponent, self.unary(Prim::Sqrt, base)),
            (_, Some(whole @ (1.0 | 2.0 | 3.0 | 4.0))) => {
                let less = self.graph.int(whole as i64 - 1);
                (exponent, self.graph.math(Prim::Powi, &[base, less]))
            }
            (_, known) => {
                let less = if let Some(known) = known {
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
