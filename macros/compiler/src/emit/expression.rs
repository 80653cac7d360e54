//! Scalar expressions. Functions are called by path, so that no trait or module of the user's can
//! answer in their place.

use super::printer::Printer;
use crate::graph::{IntOp, Node, NodeId, Op, Precision, Prim, Ty};

impl Printer<'_> {
    /// A value where no operator binds to it. In a wide loop, that is the value of lane `__lane`.
    pub(super) fn expression(&mut self, id: NodeId) -> String {
        match self.graph[id].op {
            Op::Float(bits) => self.float_literal(f64::from_bits(bits)),
            Op::Int(value) if value < 0 => format!("({value}i64)"),
            Op::Int(value) => format!("{value}i64"),
            Op::Bool(value) => value.to_string(),
            _ if self.is_wide(id) => self.one_lane(id),
            _ if self.schedule.inlined[id.index()] => self.operation(id),
            _ => self.name(id),
        }
    }

    /// A value beside an operator.
    pub(super) fn operand(&mut self, id: NodeId) -> String {
        let text = self.expression(id);
        if self.schedule.inlined[id.index()] { format!("({text})") } else { text }
    }

    /// The computation of a node from its operands.
    pub(super) fn operation(&mut self, id: NodeId) -> String {
        let Node { op, args: [a, b, c], .. } = self.graph[id];
        match op {
            Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Var => {
                unreachable!("{id:?} is not computed")
            }
            Op::Read(buffer) => self.load(buffer, a),
            Op::Math(prim) => self.math(prim, id),
            Op::Integer(IntOp::RemUnsigned)
                if !self.graph[b].is_constant() && self.graph[a].op == Op::Integer(IntOp::Add) =>
            {
                format!("__rt::periodic_remainder({}, {})", self.expression(a), self.expression(b))
            }
            Op::Integer(op) => {
                format!("{}({}, {})", integer_function(op), self.expression(a), self.expression(b))
            }
            Op::Less => self.infix(a, "<", b),
            Op::LessEqual => self.infix(a, "<=", b),
            Op::Equal => self.infix(a, "==", b),
            Op::LessUnsigned => {
                format!("({} as u64) < ({} as u64)", self.operand(a), self.operand(b))
            }
            Op::Fits(op) => {
                let [a, b, code] = [a, b, c].map(|operand| self.expression(operand));
                format!("__rt::fits(<i128>::{}, {a}, {b}, {code})", exact_function(op))
            }
            Op::Not => format!("!{}", self.operand(a)),
            Op::And => self.infix(a, "&", b),
            Op::Or => self.infix(a, "|", b),
            Op::Select => {
                format!(
                    "if {} {{ {} }} else {{ {} }}",
                    self.expression(a),
                    self.expression(b),
                    self.expression(c)
                )
            }
            Op::ToFloat(from) => {
                let value =
                    format!("{} as {} as {}", self.operand(a), from.name(), self.literal_type());
                if self.is_generic() { self.converted(&value) } else { value }
            }
            Op::ToInt(to) if self.is_generic() && self.graph[a].ty == Ty::Float => {
                format!("__rt::Real::to_f64({}) as {} as i64", self.expression(a), to.name())
            }
            Op::ToInt(to) => format!("{} as {} as i64", self.operand(a), to.name()),
        }
    }

    fn infix(&mut self, a: NodeId, operator: &str, b: NodeId) -> String {
        format!("{} {operator} {}", self.operand(a), self.operand(b))
    }

    fn math(&mut self, prim: Prim, id: NodeId) -> String {
        let [a, b, _] = self.graph[id].args;
        let owner = match prim {
            Prim::Neg => return format!("-{}", self.operand(a)),
            Prim::ToSingle => return format!("({} as f32 as f64)", self.operand(a)),
            Prim::LooseAdd | Prim::LooseSub
                if self.function.knows_lanes && (self.fuses(a) || self.fuses(b)) =>
            {
                return self.fused("fused_scalar", prim, [a, b], Self::operand);
            }
            _ if is_infix(prim) => return self.infix(a, prim.name(), b),
            Prim::MulStrongZero => "__rt::Lanes",
            _ if !self.is_generic() && is_in_core(prim) => &format!("<{}>", self.literal_type()),
            Prim::Powi => {
                return format!(
                    "__rt::Real::to_the_power({}, {} as i32)",
                    self.expression(a),
                    self.operand(b)
                );
            }
            _ if is_outside_lanes(prim) => "__rt",
            _ => "__rt::Lanes",
        };
        self.uses_math |= !is_in_core(prim);
        let arguments: Vec<String> =
            self.graph[id].operands().iter().map(|&operand| self.expression(operand)).collect();
        format!("{owner}::{}({})", prim.name(), arguments.join(", "))
    }

    pub(super) fn fuses(&self, term: NodeId) -> bool {
        !self.settings.exact
            && self.schedule.inlined[term.index()]
            && self.graph[term].op == Op::Math(Prim::Mul)
    }

    /// A sum or a difference with a product in it, as a call of the lane type's `function`.
    pub(super) fn fused(
        &mut self,
        function: &str,
        prim: Prim,
        [a, b]: [NodeId; 2],
        text: fn(&mut Self, NodeId) -> String,
    ) -> String {
        let sign = if prim == Prim::LooseSub { "-" } else { "" };
        let is_last = self.fuses(b) && !(self.fuses(a) && self.times_minus_two(b).is_some());
        let ((product_sign, product), (rest_sign, rest)) =
            if is_last { ((sign, b), ("", a)) } else { (("", a), (sign, b)) };
        let [left, right, _] = self.graph[product].args;
        let doubled = self.times_minus_two(rest);
        let [left, right, mut rest] =
            [left, right, doubled.unwrap_or(rest)].map(|id| text(self, id));
        if doubled.is_some() {
            // The multipliers are the busiest units, and the sign is free in a fused operation.
            rest = format!("-{{ let __once = {rest}; __once + __once }}");
        }
        format!("__V::{function}({product_sign}{left}, {right}, {rest_sign}{rest})")
    }

    /// The `x` of a term `-2 * x` that has no other use.
    fn times_minus_two(&self, term: NodeId) -> Option<NodeId> {
        let [a, b, _] = self.fuses(term).then(|| self.graph[term].args)?;
        [(a, b), (b, a)]
            .into_iter()
            .find(|pair| self.graph.as_float(pair.0) == Some(-2.0))
            .map(|pair| pair.1)
    }

    /// The type of literals and tables.
    pub(super) fn literal_type(&self) -> &'static str {
        if matches!(self.graph.precision, Precision::Single) { "f32" } else { "f64" }
    }

    /// An `f64` as the float type of a generic model.
    pub(super) fn converted(&self, value: &str) -> String {
        format!("<{} as __rt::Real>::from_f64({value})", self.float())
    }

    pub(super) fn float_literal(&self, value: f64) -> String {
        let literal = self.plain_float_literal(value);
        if self.is_generic() { self.converted(&literal) } else { literal }
    }

    /// Always with a suffix: rustc checks a literal without one many times slower.
    pub(super) fn plain_float_literal(&self, value: f64) -> String {
        let literal = match (self.graph.precision, value.is_finite()) {
            (Precision::Single, true) => format!("{:?}f32", value as f32),
            (Precision::Single, false) => {
                return format!("<f32>::from_bits({:#x}u32)", (value as f32).to_bits());
            }
            (_, true) => format!("{value:?}f64"),
            (_, false) => return format!("<f64>::from_bits({:#x}u64)", value.to_bits()),
        };
        if value.is_sign_negative() { format!("({literal})") } else { literal }
    }
}

pub fn is_infix(prim: Prim) -> bool {
    matches!(
        prim,
        Prim::Add | Prim::Sub | Prim::Mul | Prim::Div | Prim::Rem | Prim::LooseAdd | Prim::LooseSub
    )
}

/// Whether it needs neither std nor libm.
fn is_in_core(prim: Prim) -> bool {
    use Prim::{Abs, Copysign, Max, Midpoint, Min, MulStrongZero, NextDown, NextUp, Signum};
    matches!(
        prim,
        Abs | Copysign | Max | Min | Signum | Midpoint | NextUp | NextDown | MulStrongZero
    )
}

/// Whether it is no method of `Lanes`.
pub fn is_outside_lanes(prim: Prim) -> bool {
    matches!(prim, Prim::Powi | Prim::Midpoint | Prim::NextUp | Prim::NextDown | Prim::ToSingle)
}

fn integer_function(op: IntOp) -> &'static str {
    match op {
        IntOp::Add => "<i64>::wrapping_add",
        IntOp::Sub => "<i64>::wrapping_sub",
        IntOp::Mul => "<i64>::wrapping_mul",
        IntOp::Div => "__rt::quotient",
        IntOp::Rem => "__rt::remainder",
        IntOp::DivUnsigned => "__rt::unsigned_quotient",
        IntOp::RemUnsigned => "__rt::unsigned_remainder",
    }
}

fn exact_function(op: IntOp) -> &'static str {
    match op {
        IntOp::Add => "checked_add",
        IntOp::Sub => "checked_sub",
        IntOp::Mul => "checked_mul",
        IntOp::Div | IntOp::Rem | IntOp::DivUnsigned | IntOp::RemUnsigned => "checked_div",
    }
}
