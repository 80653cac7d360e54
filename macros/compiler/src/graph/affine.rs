//! Integers that move in equal steps as a loop's counter does.

use super::thresholds::MAX_AFFINE_NODES;
use super::{Graph, IntOp, Node, NodeId, Op};

/// `start + step * counter`, where neither part changes in the counter's loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    pub start: NodeId,
    pub step: NodeId,
}

impl Graph {
    /// `id`, an integer of the counter's loop or of one around it, as an affine function of
    /// `counter`.
    pub fn affine(&mut self, id: NodeId, counter: NodeId) -> Option<Affine> {
        self.affine_within(id, counter, &mut { MAX_AFFINE_NODES })
    }

    fn affine_within(&mut self, id: NodeId, counter: NodeId, budget: &mut u32) -> Option<Affine> {
        *budget = budget.checked_sub(1)?;
        let zero = self.int(0);
        if self[id].scope != self[counter].scope {
            return Some(Affine { start: id, step: zero });
        }
        if id == counter {
            return Some(Affine { start: zero, step: self.int(1) });
        }
        let Node { op: Op::Integer(op), args: [a, b, _], .. } = self[id] else { return None };
        let a = self.affine_within(a, counter, budget)?;
        let b = self.affine_within(b, counter, budget)?;
        let step = match op {
            IntOp::Add | IntOp::Sub => self.integer(op, a.step, b.step),
            IntOp::Mul if b.step == zero => self.integer(op, a.step, b.start),
            IntOp::Mul if a.step == zero => self.integer(op, b.step, a.start),
            _ => return None,
        };
        Some(Affine { start: self.integer(op, a.start, b.start), step })
    }
}
