//! Notes the exact hits of differentiated floats, however they are spelt, for `derive::smooth` to
//! look behind.

use super::methods::Call;
use crate::graph::{IntTy, NodeId, Op, Ty};
use crate::syntax::any_ident;
use crate::syntax::tree::{Arm, BinOp, RESULT, Site};
use crate::trace::algebra::is_library_site;
use crate::trace::values::value::{Place, Value};
use crate::trace::{Flow, Tracer};
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;

impl Tracer<'_> {
    /// `holds` is the result of an `==` or a `!=`, perhaps of arrays.
    pub(in crate::trace) fn note_equalities(&mut self, holds: NodeId, site: Site, span: Span) {
        let graph = &self.graph;
        for id in
            graph.backward_slice(&[holds], |id| graph[id].ty != Ty::Bool || is_library_site(site))
        {
            let node = &graph[id];
            let [a, b, _] = graph[id].args;
            let is_finite = |side: NodeId| graph.as_float(side).is_none_or(f64::is_finite);
            if node.op == Op::Equal
                && a != b
                && (graph.is_active(a) || graph.is_active(b))
                && is_finite(a)
                && is_finite(b)
            {
                self.findings.hints.equalities.entry(id).or_insert((site, span));
            }
        }
    }

    pub(super) fn note_ordering(
        &mut self,
        tag: NodeId,
        a: &Value,
        b: &Value,
        span: Span,
    ) -> Flow<()> {
        if a.is_float() && (self.is_active(a) || self.is_active(b)) {
            let operands = if self.is_single(a) || self.is_single(b) {
                [self.single(a, span)?, self.single(b, span)?]
            } else {
                [self.float(a, span)?, self.float(b, span)?]
            };
            self.builtins.orderings.insert(tag, operands);
        }
        Ok(())
    }

    /// Where `arms` tell `Equal` from the rest, `subject` with a tag that is `Equal` by an equality
    /// and else `Greater`.
    pub(in crate::trace) fn with_equal_as_hit(
        &mut self,
        subject: Place,
        arms: &[Arm],
        site: Site,
        span: Span,
    ) -> Place {
        let names_equal =
            |arm: &Arm| any_ident(arm.pattern.tokens.clone(), &|word| word == "Equal");
        match &subject {
            Place::Value(value)
                if !self.builtins.orderings.is_empty()
                    && (arms.len() > 2 || arms.iter().any(names_equal)) =>
            {
                Place::Value(self.retagged(value, site, span))
            }
            Place::Var(var) if self.value(var).any_part(&|part| self.compared(part).is_some()) => {
                let copy = Place::Value(self.value(var));
                if arms.iter().all(|arm| arm.pattern.locals.is_empty()) {
                    self.with_equal_as_hit(copy, arms, site, span)
                } else {
                    subject
                }
            }
            _ => subject,
        }
    }

    fn compared(&self, tag: &Value) -> Option<(NodeId, [NodeId; 2])> {
        let Value::Int(tag, _) = tag else { return None };
        Some((*tag, *self.builtins.orderings.get(tag)?))
    }

    fn retagged(&mut self, value: &Value, site: Site, span: Span) -> Value {
        if let Value::Compound(kind, parts) = value {
            return Value::Compound(
                kind.clone(),
                Rc::new(parts.iter().map(|part| self.retagged(part, site, span)).collect()),
            );
        }
        let Some((tag, [a, b])) = self.compared(value) else { return value.clone() };
        let [less, equal, greater] = [0, 1, 2].map(|tag| self.graph.int(tag));
        let is_less = self.is_variant(tag, 0);
        let is_equal = self.is_variant(tag, 1);
        let is_hit = self.is_hit(a, b, site, span);
        let is_hit = self.graph.and(is_equal, is_hit);
        let other = self.graph.select(is_less, less, greater);
        Value::Int(self.graph.select(is_hit, equal, other), Some(IntTy::I64))
    }

    /// Whether neither float is below the other, as a noted equality.
    fn is_hit(&mut self, a: NodeId, b: NodeId, site: Site, span: Span) -> NodeId {
        let is_equal = self.graph.compare(Op::Equal, a, b);
        self.note_equalities(is_equal, site, span);
        let is_ordered = self.graph.compare(Op::LessEqual, a, b);
        let is_unordered = self.graph.not(is_ordered);
        self.graph.or(is_equal, is_unordered)
    }

    /// The `answer` of a binary search of `list`, in a form that is `Ok` by an equality, and else
    /// an `Err` beside it.
    pub(in crate::trace) fn with_exact_hit(
        &mut self,
        list: &Place,
        answer: Value,
        call: &Call,
    ) -> Flow<Value> {
        let span = call.span();
        let (Value::Opaque(opaque), [compare]) = (&answer, call.args) else { return Ok(answer) };
        if !self.is_active(compare) && !self.is_active_at(list) {
            return Ok(answer);
        }
        let name = self.pinned(opaque).and_then(|opaque| self.opaque_tokens(&opaque))?;
        let elements = self.with_plain_values(|this| this.render_place(list, false, span))?;
        let [is_found, index, len] =
            [quote!(#name.is_ok()), quote!(#name.unwrap_or_else(|at| at)), quote!(#elements.len())];
        let is_found = self.deferred(is_found, opaque.dependence, span);
        let is_found = self.bool(&is_found, span)?;
        let mut size = |tokens| {
            let read = self.deferred(tokens, opaque.dependence, span);
            self.size(&read, span).map(Value::size)
        };
        let index = size(index)?;
        let len = size(len)?;
        let is_hit = self.short_circuit(is_found, false, span, &mut |this| {
            let element = this.index(list.clone(), &index, span)?;
            let element = this.borrow(element, false);
            let order = this.call(compare, vec![element], span)?;
            let tag = if let Value::Compound(_, parts) = &order { parts.first() } else { None };
            Ok(match tag.and_then(|tag| this.compared(tag)) {
                Some((_, [a, b])) => this.is_hit(a, b, call.site, span),
                None => is_found,
            })
        })?;
        // The last element has a gap only before it.
        let at = self.size(&index, span)?;
        let one = self.graph.int(1);
        let next = self.graph.integer(crate::graph::IntOp::Add, at, one);
        let is_inner = self.holds(BinOp::Lt, &Value::size(next), &len, span)?;
        let moves = self.graph.and(is_found, is_inner);
        let gap = Value::size(self.graph.select(moves, next, at));
        self.branch(is_hit, span, &mut |this, is_hit| {
            this.variant(
                RESULT,
                usize::from(!is_hit),
                vec![if is_hit { &index } else { &gap }.clone()],
                span,
            )
        })
    }
}
