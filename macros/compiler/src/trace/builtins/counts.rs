//! Lengths of iterators, and the counts that users give to `take`, `chunks` and their kin.
//!
//! They are unsigned, and `usize::MAX` is a common way to say "all". Most are known to be below
//! 2⁶³, and keep to the signed operations that later stages understand. The others are noted as
//! *huge*.

use super::integers::is_within;
use super::iterators::Source;
use crate::graph::{IntOp, IntTy, Loop, LoopId, NodeId, Op, Stmt};
use crate::syntax::tree::BinOp;
use crate::trace::control::loops::ENDLESS;
use crate::trace::values::value::Value;
use crate::trace::{Flow, Tracer};
use proc_macro2::Span;

impl Tracer<'_> {
    /// `value`, a `usize`, as a count.
    pub(in crate::trace) fn count(&mut self, value: &Value, span: Span) -> Flow<NodeId> {
        let count = self.size(value, span)?;
        let is_huge = !is_within(self.int_bounds((count, Some(IntTy::Usize))), IntTy::I64);
        Ok(self.noted(count, is_huge))
    }

    fn noted(&mut self, count: NodeId, is_huge: bool) -> NodeId {
        if is_huge {
            self.integers.huge.insert(count);
        }
        count
    }

    /// `count`, which is one of the `others`.
    pub(in crate::trace) fn made_of(&mut self, count: NodeId, others: [NodeId; 2]) -> NodeId {
        self.noted(count, self.is_huge(others[0]) || self.is_huge(others[1]))
    }

    pub(super) fn is_huge(&self, count: NodeId) -> bool {
        self.graph.as_int(count).map_or(self.integers.huge.contains(&count), i64::is_negative)
    }

    /// Panics as a `Vec` does that is asked to hold `count` items. Memory itself refuses the counts
    /// that are not huge.
    pub(in crate::trace) fn require_capacity(&mut self, count: NodeId, span: Span) -> Flow<()> {
        if !self.is_huge(count) {
            return Ok(());
        }
        let zero = self.graph.int(0);
        let fits = self.graph.compare(Op::LessEqual, zero, count);
        self.require(fits, "capacity overflow", span)
    }

    /// An unsigned number, or `i64::MAX` if it is greater.
    pub(in crate::trace) fn saturated(&mut self, number: NodeId) -> NodeId {
        let [zero, most] = [0, i64::MAX].map(|value| self.graph.int(value));
        let is_greater = self.graph.compare(Op::Less, number, zero);
        self.graph.select(is_greater, most, number)
    }

    /// A count that is no different from `count` to any list.
    pub(super) fn capped(&mut self, count: NodeId) -> NodeId {
        if self.is_huge(count) { self.saturated(count) } else { count }
    }

    /// `a < b`
    pub(super) fn is_fewer(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let is_unsigned = self.is_huge(a) || self.is_huge(b);
        self.comparison(BinOp::Lt, a, b, is_unsigned)
    }

    pub(super) fn fewer(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if self.is_huge(a) && self.is_huge(b) {
            let is_fewer = self.is_fewer(a, b);
            let fewer = self.graph.select(is_fewer, a, b);
            return self.noted(fewer, true);
        }
        let a = self.capped(a);
        let b = self.capped(b);
        self.graph.int_min(a, b)
    }

    /// `a.saturating_sub(b)`
    pub(super) fn excess(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let zero = self.graph.int(0);
        if b == zero {
            return a;
        }
        if !self.is_huge(a) {
            let b = self.capped(b);
            let difference = self.graph.integer(IntOp::Sub, a, b);
            return self.graph.int_max(difference, zero);
        }
        let is_greater = self.is_fewer(b, a);
        let difference = self.graph.integer(IntOp::Sub, a, b);
        let excess = self.graph.select(is_greater, difference, zero);
        self.noted(excess, true)
    }

    /// `a.div_ceil(b)`, of unsigned numbers.
    pub(super) fn ceiling_quotient(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let zero = self.graph.int(0);
        let before = self.graph.offset(a, -1);
        let whole = self.graph.integer(IntOp::DivUnsigned, before, b);
        let is_zero = self.graph.compare(Op::Equal, a, zero);
        let started = self.graph.offset(whole, 1);
        self.graph.select(is_zero, zero, started)
    }

    /// How many steps of `step` start among `len` items.
    pub(in crate::trace) fn steps(&mut self, len: NodeId, step: NodeId) -> NodeId {
        if self.is_huge(len) {
            let steps = self.ceiling_quotient(len, step);
            return self.noted(steps, true);
        }
        let step = self.capped(step);
        let overhang = self.graph.offset(step, -1);
        let covered = self.graph.integer(IntOp::Add, len, overhang);
        self.graph.integer(IntOp::DivUnsigned, covered, step)
    }

    /// `a.saturating_add(b)`
    pub(super) fn together(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let sum = self.graph.integer(IntOp::Add, a, b);
        // Steps of a size known at expansion would take centuries to add up.
        let is_small = |count: NodeId| {
            self.graph.as_int(count).is_some_and(|count| u32::try_from(count).is_ok())
        };
        if (is_small(a) && !self.is_huge(b)) || (is_small(b) && !self.is_huge(a)) {
            return sum;
        }
        let has_wrapped = self.graph.compare(Op::LessUnsigned, sum, a);
        let most = self.graph.int(-1);
        let sum = self.graph.select(has_wrapped, most, sum);
        self.noted(sum, true)
    }

    /// The integers of a range.
    pub(super) fn range_source(
        &mut self,
        ends: &[Value],
        inclusive: bool,
        span: Span,
    ) -> Flow<Source> {
        let ty = ends.iter().find_map(|end| match end {
            Value::Opaque(opaque) => match opaque.scalar_leaf()? {
                Value::Int(_, ty) => ty,
                _ => None,
            },
            Value::Int(_, ty) => *ty,
            _ => None,
        });
        let start = self.int(&ends[0], ty, span)?;
        if matches!(ends[1], Value::Uninit) {
            return Ok(Source::Count { start, last: None, ty, len: self.graph.int(ENDLESS) });
        }
        let bound = self.int(&ends[1], ty, span)?;
        let zero = self.graph.int(0);
        let end = self.graph.offset(bound, i64::from(inclusive));
        let last = self.graph.offset(end, -1);
        let difference = self.graph.integer(IntOp::Sub, end, start);
        let from = self.int_bounds((start, ty));
        let to = self.int_bounds((bound, ty));
        let is_unsigned = self.is_wide_unsigned(start, bound, ty);
        let is_literal = ty.is_none() && self.graph.as_bool(is_unsigned) == Some(false);
        let is_short = is_literal
            || is_within((to.0 - from.1, to.1 - from.0 + i128::from(inclusive)), IntTy::I64);
        let len = if start == zero
            && ty.is_some_and(|ty| !ty.is_signed())
            && (is_short || !inclusive)
        {
            self.noted(difference, !is_short)
        } else if is_short && (ty.is_some() || is_literal) {
            self.graph.int_max(difference, zero)
        } else {
            let op = if inclusive { BinOp::Le } else { BinOp::Lt };
            let [unsigned, signed] =
                [true, false].map(|is_unsigned| self.comparison(op, start, bound, is_unsigned));
            let has_items = self.graph.select(is_unsigned, unsigned, signed);
            // All 2⁶⁴ integers count as one fewer.
            let is_all = self.graph.compare(Op::Equal, difference, zero);
            let most = self.graph.int(-1);
            let len =
                if inclusive { self.graph.select(is_all, most, difference) } else { difference };
            let len = self.graph.select(has_items, len, zero);
            self.noted(len, true)
        };
        Ok(Source::Count { start, last: Some(last), ty, len })
    }

    /// Notes what the counter of a loop of `count` iterations can be.
    pub(in crate::trace) fn bound_counter(&mut self, counter: NodeId, count: NodeId) {
        let most = if self.is_huge(count) {
            i64::MAX.into()
        } else {
            self.int_bounds((count, None)).1.max(1)
        };
        self.integers.bounds.insert(counter, (0, most - 1));
    }

    /// Makes the count of a loop signed. Where only a panic could end so many iterations, it comes
    /// at once, and the count stays the node that sizes and indices are made of.
    pub(in crate::trace) fn sign_trips(&mut self, looped: &mut Loop, span: Span) -> Flow<()> {
        if !self.is_huge(looped.trips) {
            return Ok(());
        }
        let may_return = looped
            .body
            .iter()
            .any(|stmt| stmt.contains(|inner| matches!(inner, Stmt::Residual(_))));
        let trips = self.graph[looped.trips];
        if looped.stop.is_some() || may_return || trips.scope != LoopId::TOP || trips.is_constant()
        {
            looped.trips = self.saturated(looped.trips);
            return Ok(());
        }
        let zero = self.graph.int(0);
        let can_end = self.graph.compare(Op::LessEqual, zero, looped.trips);
        self.require(can_end, "a loop of 2^63 or more iterations has no way out", span)
    }
}
