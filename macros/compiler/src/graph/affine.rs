//! Integers that move in equal steps as a loop's counter does.

use super::thresholds::MAX_AFFINE_NODES;
use super::{Graph, IntOp, Node, NodeId, Op};
use std::collections::BTreeMap;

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

    /// `a - b`, if that is a constant.
    pub fn gap(&self, a: NodeId, b: NodeId) -> Option<i64> {
        let (a, b) = (self.base_and_offset(a), self.base_and_offset(b));
        a.1.checked_sub(b.1).filter(|_| a.0 == b.0)
    }

    /// As `split_offset`, but all constants have one base.
    pub fn base_and_offset(&self, id: NodeId) -> (NodeId, i64) {
        self.as_int(id).map_or(self.split_offset(id), |at| (NodeId::NONE, at))
    }

    /// The `k` for which `a - b` is `k * unit`, as far as sums and constant multiples show.
    pub fn multiple_between(&self, [a, b]: [NodeId; 2], unit: NodeId) -> Option<i64> {
        let gap = self.terms(&[(a, 1), (b, -1)])?;
        let unit = self.terms(&[(unit, 1)])?;
        let (term, &size) = unit.first_key_value()?;
        let k = gap.get(term).copied().unwrap_or(0).checked_div(size)?;
        let multiple = unit.iter().map(|(&term, &size)| (term, size.wrapping_mul(k)));
        multiple.filter(|_| k != 0).eq(gap).then_some(k)
    }

    /// A sum of multiples as the factor of each of its terms. Constants are multiples of `NONE`.
    fn terms(&self, sum: &[(NodeId, i64)]) -> Option<BTreeMap<NodeId, i64>> {
        let mut terms: BTreeMap<NodeId, i64> = BTreeMap::new();
        let mut pending = sum.to_vec();
        for _ in 0..MAX_AFFINE_NODES {
            let Some((id, factor)) = pending.pop() else {
                terms.retain(|_, factor| *factor != 0);
                return Some(terms);
            };
            let Node { op, args: [a, b, _], .. } = self[id];
            if op == Op::Integer(IntOp::Mul)
                && let Some(by) = self.as_int(b)
            {
                pending.push((a, factor.wrapping_mul(by)));
                continue;
            }
            match op {
                Op::Integer(IntOp::Add) => pending.extend([(a, factor), (b, factor)]),
                Op::Integer(IntOp::Sub) => {
                    pending.extend([(a, factor), (b, factor.wrapping_neg())])
                }
                _ => {
                    let (term, size) =
                        self.as_int(id).map_or((id, 1), |constant| (NodeId::NONE, constant));
                    let total = terms.entry(term).or_default();
                    *total = total.wrapping_add(factor.wrapping_mul(size));
                }
            }
        }
        None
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
