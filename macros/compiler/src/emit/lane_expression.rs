//! Expressions in a wide loop, whose lane type is `__V`. What has no vector form is scalar code run
//! for each lane.

use super::expression::{is_infix, is_outside_lanes};
use super::printer::Printer;
use crate::graph::{Node, NodeId, Op, Prim, Ty};

impl Printer<'_> {
    pub(super) fn is_wide(&self, id: NodeId) -> bool {
        matches!(self.function.wide_loop, Some(scope) if scope == self.graph[id].scope)
            || self.function.batch.as_ref().is_some_and(|batch| batch.varying.contains(&id))
    }

    pub(super) fn splat(ty: Ty, scalar: &str) -> String {
        match ty {
            Ty::Float => format!("__V::splat({scalar})"),
            Ty::Int => Self::each_lane(ty, scalar),
            Ty::Bool => format!("__V::mask({scalar})"),
        }
    }

    /// The lanes that `scalar` gives for each `__lane`.
    pub(super) fn each_lane(ty: Ty, scalar: &str) -> String {
        let constructor = ["from_fn", "ints", "mask_from_fn"][ty as usize];
        format!("__V::{constructor}(#[inline(always)] |__lane: usize| {scalar})")
    }

    /// The value of a wide node in `__lane`.
    pub(super) fn one_lane(&mut self, id: NodeId) -> String {
        match self.graph[id].ty {
            Ty::Float => format!("__V::lane({}, __lane)", self.lanes(id)),
            _ if self.schedule.inlined[id.index()] => self.operation(id),
            Ty::Int => format!("{}[__lane]", self.name(id)),
            Ty::Bool => format!("__V::mask_lane({}, __lane)", self.name(id)),
        }
    }

    /// All lanes of any node, fit to stand beside an operator.
    pub(super) fn lanes(&mut self, id: NodeId) -> String {
        if !self.is_wide(id) {
            Self::splat(self.graph[id].ty, &self.expression(id))
        } else if self.schedule.inlined[id.index()] {
            format!("({})", self.lane_operation(id))
        } else {
            self.name(id)
        }
    }

    pub(super) fn lane_operation(&mut self, id: NodeId) -> String {
        let Node { op, args: [a, b, c], ty, .. } = self.graph[id];
        let on_floats = self.graph[a].ty == Ty::Float;
        let is_zero = |id: NodeId| self.graph[id].op == Op::Float(0);
        match op {
            Op::Math(Prim::Powi) if !self.is_wide(b) => {
                format!("__rt::powi({}, {} as i32)", self.lanes(a), self.operand(b))
            }
            Op::Math(prim) if !is_outside_lanes(prim) => self.lane_math(prim, id),
            Op::Less if on_floats => self.lane_call("less", &[a, b]),
            Op::LessEqual if on_floats => self.lane_call("less_equal", &[a, b]),
            Op::Equal if on_floats => self.lane_call("equal", &[a, b]),
            Op::Not => format!("!{}", self.lanes(a)),
            Op::And => format!("{} & {}", self.lanes(a), self.lanes(b)),
            Op::Or => format!("{} | {}", self.lanes(a), self.lanes(b)),
            Op::Select if is_zero(c) => self.lane_call("keep", &[a, b]),
            Op::Select if is_zero(b) => format!("__V::keep(!{}, {})", self.lanes(a), self.lanes(c)),
            Op::Select if ty == Ty::Float => self.lane_call("select", &[a, b, c]),
            _ => Self::each_lane(ty, &self.operation(id)),
        }
    }

    fn lane_math(&mut self, prim: Prim, id: NodeId) -> String {
        let node = self.graph[id];
        let [a, b, _] = node.args;
        match prim {
            Prim::Neg => format!("-{}", self.lanes(a)),
            Prim::LooseAdd | Prim::LooseSub if self.fuses(a) || self.fuses(b) => {
                self.fused("fused", prim, [a, b], Self::lanes)
            }
            _ if is_infix(prim) => format!("{} {} {}", self.lanes(a), prim.name(), self.lanes(b)),
            _ => self.lane_call(prim.name(), node.operands()),
        }
    }

    fn lane_call(&mut self, function: &str, operands: &[NodeId]) -> String {
        let arguments: Vec<String> = operands.iter().map(|&operand| self.lanes(operand)).collect();
        format!("__V::{function}({})", arguments.join(", "))
    }
}
