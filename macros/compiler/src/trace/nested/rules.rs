//! Short rules within a sweep, where two orders are not enough.
//!
//! `f(x + d) = f(x) + d · ∫ p(x + t d) dt` over `t` from 0 to 1, for the partials `p`. A Gauss rule of `k`
//! points is exact up to the order `2k` in `d`.

use crate::graph::loose::{mul_strong_zero, plus, scaled};
use crate::graph::{NodeId, Prim};
use crate::syntax::tree::{Function, Site, TypeKind};
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Instance, Syntax};
use proc_macro2::Span;
use std::rc::Rc;

/// A call of a function with a short rule.
struct Expansion<'a> {
    instance: &'a Instance,
    /// Its partials, from its parameters and its result.
    partials: Rc<Function>,
    reads_result: bool,
    /// The arguments without derivatives, and the positions of the floats among them.
    args: Vec<Value>,
    floats: Vec<usize>,
    value: NodeId,
    span: Span,
}

/// The points and the weights of the Gauss-Legendre rule on the interval from 0 to 1.
fn gauss(count: usize) -> Vec<[f64; 2]> {
    let legendre = |x: f64| {
        let step = |(before, last): (f64, f64), n: usize| {
            (last, ((2 * n - 1) as f64 * x * last - (n - 1) as f64 * before) / n as f64)
        };
        let (before, value) = (1..=count).fold((0.0, 1.0), step);
        (value, count as f64 * (x * value - before) / (x * x - 1.0))
    };
    let point = |at: usize| {
        let guess = (std::f64::consts::PI * (at as f64 + 0.75) / (count as f64 + 0.5)).cos();
        let x = (0..8).fold(guess, |x, _| x - legendre(x).0 / legendre(x).1);
        [0.5 + 0.5 * x, 1.0 / ((1.0 - x * x) * legendre(x).1.powi(2))]
    };
    (0..count).map(point).collect()
}

impl Tracer<'_> {
    /// The call of `instance`, if it has a rule that is expanded here. Notes one over slices.
    pub(in crate::trace) fn rule_call(
        &mut self,
        instance: &Instance,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Option<Value>> {
        let types = &self.items.types;
        let Some(options) = types.krate.item(instance.item).rule_options() else { return Ok(None) };
        let is_partials = |option: &crate::source::Code| {
            option.tokens().next().is_some_and(|key| key.is("partials"))
        };
        let Some(written) =
            options.list().into_iter().find(is_partials).and_then(|option| option.tokens().last())
        else {
            let has_receiver = matches!(types.parsed(instance.item).as_deref().map(|parsed| &parsed.syntax), Some(Syntax::Function(sig)) if sig.receiver().is_some());
            self.dispatch.note_slice_rule(site, has_receiver.into());
            return Ok(None);
        };
        // Rules may name each other in their partials, so their own functions must not call each other.
        let is_in_rule = types.krate.item(self.items.model).has_attribute("rule");
        let order =
            self.nesting.order.unwrap_or(self.nesting.depth + if is_in_rule { 1 } else { 2 });
        if self.nesting.depth == 0 && !is_in_rule || self.passive.is_detached() {
            return Ok(None);
        }
        let Some((function, partials)) =
            types.print_instance(instance).zip(self.items.partials(instance, &written.inside()))
        else {
            return Ok(None);
        };
        crate::infer::infer(self.items, &partials);
        let mut fixed: Vec<Value> = Vec::new();
        let mut floats: Vec<usize> = Vec::new();
        let mut steps: Vec<NodeId> = Vec::new();
        for (at, (arg, param)) in args.iter().zip(&partials.params).enumerate() {
            let arg = self.conform(arg.clone(), &param.ty, span)?;
            fixed.push(match *param.ty.kind {
                TypeKind::Float(_) => {
                    let node = self.float(&arg, span)?;
                    floats.push(at);
                    steps.push(if self.graph.is_active(node) { self.graph.math(Prim::Perturbation, &[node]) } else { self.graph.float(0.0) });
                    Value::Float(if self.graph.is_active(node) { self.graph.math(Prim::StopGradient, &[node]) } else { node })
                }
                _ if self.is_active(&arg) => return Err(Stop::error(span, "`partials` gives no derivative by this argument; pass its floats one by one")),
                _ => arg,
            });
        }
        self.changes.note_next_call(true);
        self.note_call(false, &fixed);
        let value = self
            .opaque_call(function, &Value::Uninit, &fixed, span)
            .map(|value| Value::Opaque(self.defer(value)))?;
        let value = self.float(&value, span)?;
        let reads_result = written.leaves().iter().any(|word| word.is("result"));
        self.expanded_rule(
            &Expansion { instance, partials, reads_result, args: fixed, floats, value, span },
            &steps,
            order,
        )
        .map(|value| Some(Value::Float(value)))
    }

    /// The function after `steps` from its arguments, exact up to this `order`.
    fn expanded_rule(&mut self, call: &Expansion, steps: &[NodeId], order: usize) -> Flow<NodeId> {
        let span = call.span;
        let mut sum = call.value;
        for [point, weight] in gauss(order.div_ceil(2)) {
            let mut args = call.args.clone();
            let shorter: Vec<NodeId> =
                steps.iter().map(|&step| scaled(&mut self.graph, point, step)).collect();
            for (&at, &step) in call.floats.iter().zip(&shorter) {
                let start = self.float(&args[at], span)?;
                args[at] = Value::Float(plus(&mut self.graph, start, step));
            }
            args.push(Value::Float(if call.reads_result {
                self.expanded_rule(call, &shorter, order - 1)?
            } else {
                call.value
            }));
            let outer = self.nesting.order.replace(order - 1);
            let partials = self.inline_function(call.instance, &call.partials, args, span);
            self.nesting.order = outer;
            for (partial, &step) in partials?.parts().iter().zip(steps) {
                let partial = self.float(partial, span)?;
                let share = scaled(&mut self.graph, weight, step);
                let term = mul_strong_zero(&mut self.graph, share, partial);
                sum = plus(&mut self.graph, sum, term);
            }
        }
        Ok(sum)
    }
}
