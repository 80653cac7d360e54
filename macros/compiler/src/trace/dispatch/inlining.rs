//! Whether a function of the crate's is inlined, and the tracing of its body.

use crate::refusal::Refusal;
use crate::resolve::Def;
use crate::resolve::ItemId;

use crate::syntax::tree::{Function, Site, Type, TypeKind};
use crate::trace::helpers::holds_floats;
use crate::trace::passive::scopes::Extent;
use crate::trace::values::patterns::is_local;
use crate::trace::values::value::{Place, Slot, Value};
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Head, Instance, Ty};
use proc_macro2::Span;
use std::rc::Rc;

/// A call whose arguments have been evaluated.
pub struct OwnCall<'a> {
    /// It may be the item of a trait.
    pub instance: &'a Instance,
    pub args: &'a [Value],
    /// Whether generated code could make the call as it is.
    pub can_be_left: bool,
    /// Whether it is worth tracing although it is passive.
    pub is_wanted: bool,
    pub site: Site,
    pub span: Span,
}

impl Tracer<'_> {
    /// The result of the call, unless it is to be made as passive code or as a helper's.
    pub(super) fn try_inlining(&mut self, call: &OwnCall) -> Flow<Option<Value>> {
        match self.inlined_if_known(call)? {
            None => self.open_call_of(call),
            result => Ok(result),
        }
    }

    fn inlined_if_known(&mut self, call: &OwnCall) -> Flow<Option<Value>> {
        let types = &self.items.types;
        let is_active = !self.all_passive(call.args);
        let can_be_left =
            call.can_be_left && call.args.iter().all(|arg| self.private_part(arg).is_none());
        let is_passive = can_be_left && (!is_active || self.passive.allows_plain_values());
        let Some(instance) = self
            .implementation(call)
            .or_else(|| self.shared_default(call.instance).filter(|_| !is_passive))
        else {
            let name = types.krate.item(call.instance.item);
            let may_be_helper = name.is_marked || !types.krate.is_whole();
            return match is_passive
                || self.is_open_method(call.instance)
                || may_be_helper && !self.is_overridden(call.instance.item)
            {
                true => Ok(None),
                false => Err(Stop::error(
                    call.span,
                    format!(
                        "a model cannot tell which impl of `{}` this calls; put `#[model]` on its trait and on each impl of that, or give the value a concrete type",
                        name.name()
                    ),
                )),
            };
        };
        if !is_passive
            && let Some(result) =
                self.replaced_call(&Def::Item(instance.item), call.args, call.site, call.span)?
        {
            return Ok(Some(result));
        }
        if !is_passive
            && let Some(result) = self.statrs_call(instance.item, call.args, call.span)?
        {
            return Ok(Some(result));
        }
        let item = types.krate.item(instance.item);
        if !is_passive
            && let Some(result) = self.rule_call(&instance, call.args, call.site, call.span)?
        {
            return Ok(Some(result));
        }
        if !is_passive && let Some(result) = self.routed_call(&instance, call)? {
            return Ok(Some(result));
        }
        let is_near = self.items.is_near(&instance);
        // Its own attribute changes what it computes, or says what its derivatives are.
        let is_helper = item.has_attribute("rule")
            || !is_near
                && (item.has_option("differentiate_steps") || item.has_option("zero_outputs"));
        // What gets no derivative may be any code at all.
        let is_helper =
            is_helper || self.passive.is_detached() && is_active && can_be_left && !is_near;
        let is_given_up = self.facts.opaque_calls.contains(&call.site)
            || self.request.options.keeps_calls && item.is_marked && !is_near;

        if is_helper
            || is_given_up && (is_passive || item.is_marked && can_be_left)
            || is_passive && !self.is_worth_inlining(call, &instance, is_near)
        {
            if is_passive {
                self.note_purity(&instance);
            }
            return Ok(None);
        }
        match self.call_own(&instance, call.args, is_passive, call.site, call.span) {
            Err(stop) if is_passive => Err(self.or_opaque(call.site, stop)),
            // Its hidden function stands where its private names are, and is built only once.
            Err(stop)
                if item.is_marked && !is_near && can_be_left && !self.passive.is_detached() =>
            {
                Err(self.or_opaque(call.site, stop))
            }
            result => result.map(Some),
        }
    }

    /// Whether an impl has its own version of a trait's function.
    pub(in crate::trace) fn is_overridden(&self, member: ItemId) -> bool {
        let types = &self.items.types;
        let item = types.krate.item(member);
        let of_trait = item.owner.filter(|_| {
            item.declaration.body.is_some() && types.is_in(member, crate::source::Kind::Trait)
        });
        let impls = of_trait.map_or(Vec::new(), |of_trait| types.impls(&Def::Item(of_trait)));
        impls.into_iter().any(|block| types.krate.member(block, item.name()).is_some())
    }

    pub(in crate::trace) fn implementation(&mut self, call: &OwnCall) -> Option<Instance> {
        let types = &self.items.types;
        let is_settled = |instance: &Instance| {
            instance
                .args
                .iter()
                .all(|arg| arg.is_known() && !matches!(arg.head(), Some(Head::Dyn(_))))
        };
        if is_settled(call.instance) {
            return types.implementation(call.instance);
        }
        // A value that was coerced to a trait object is still what it was.
        let concrete = |arg: &Ty| {
            if matches!(arg.head(), Some(Head::Dyn(_))) {
                Ty::Unknown
            } else {
                arg.without_params()
            }
        };
        let open =
            Instance { args: call.instance.args.iter().map(concrete).collect(), ..*call.instance };
        let args = self.tys_of(call.args);
        types.implementation(&types.completed(&open, &args))
    }

    /// Passive code may be any Rust, so rustc runs it unless the tracer needs to see what it does.
    fn is_worth_inlining(&mut self, call: &OwnCall, instance: &Instance, is_near: bool) -> bool {
        let types = &self.items.types;
        let mut changes_traced = false;
        for arg in call.args {
            changes_traced |= match arg {
                Value::Ref { place, mutable: true } => holds_floats(&self.peek(place)),
                _ => self.changes_variables(arg),
            };
        }
        let is_on_passive_data = types.krate.item(instance.item).owner.is_some()
            && call.args.first().is_some_and(|first| self.is_passive_data(first));
        if (changes_traced || call.is_wanted) && !self.passive.allows_plain_values()
            || is_near
                && !is_on_passive_data
                && instance.args.iter().all(|arg| !matches!(arg.head(), Some(Head::Open(_))))
                && instance.stand_in.is_none()
        {
            return true;
        }
        let is_own = |part: &Ty| types.own_adt(part).is_some();
        let gives_records =
            instance.stand_in.is_none() && types.signature(&types.env(instance)).1.any(&is_own);
        self.dispatch.has_left_records |= gives_records;
        // A constant such as `Complex::new(1.0, 0.0)`, whose call would count as an effect.
        let item = types.krate.item(instance.item);
        let is_constant = types.krate.is_in_dependency(item.scope)
            && item.declaration.head.tokens().any(|word| word.is("const"))
            && !call.args.is_empty()
            && call.args.iter().all(|arg| matches!(arg, Value::Number(_)));
        gives_records && (is_constant || self.facts.inlines_passive_calls)
    }

    pub(in crate::trace) fn function(
        &mut self,
        instance: &Instance,
        span: Span,
    ) -> Flow<Rc<Function>> {
        let function = crate::stopwatch::timed("syntax", || self.items.function(instance))
            .map_err(|why| Stop::error(span, why))?;
        crate::infer::infer(self.items, &function);
        Ok(function)
    }

    /// Traces the body of `instance`, which is no trait's declaration.
    pub(in crate::trace) fn inline(
        &mut self,
        instance: &Instance,
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let function = self.function(instance, span)?;
        self.inline_function(instance, &function, args, span)
    }

    /// The same for a `function` that stands where `instance` does.
    pub(in crate::trace) fn inline_function(
        &mut self,
        instance: &Instance,
        function: &Function,
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        if args.len() != function.params.len() {
            return Err(Stop::error(
                span,
                format!("`{}` takes {} arguments", function.ident, function.params.len()),
            ));
        }
        self.bound.resize(self.items.local_count(), None);
        let own: Vec<Option<Slot>> =
            self.bound[function.locals.clone()].iter_mut().map(Option::take).collect();
        let mut args = Some(args);
        let result = self.within_item(instance.item, function.body.line, span, |this| {
            this.inlined(Some(&function.output), span, &mut |this| {
                let args = args.take().unwrap_or_default();
                let takes_guard = function.params.iter().zip(&args).any(|(param, arg)| {
                    matches!(arg, Value::Opaque(_)) && this.is_guard(&param.ty)
                });
                match takes_guard {
                    true => this
                        .scoped(Extent::Block, &mut |this| this.run(function, args.clone(), span)),
                    false => this.run_or_repeat(instance, function, args, span),
                }
            })
        });
        self.bound[function.locals.clone()].copy_from_slice(&own);
        result
    }

    /// Whether it can be seen when a value of this type is dropped.
    fn is_guard(&self, ty: &Type) -> bool {
        match (&*ty.kind, ty.ty.head()) {
            (&TypeKind::Adt(id, None), _) => self.items.adt(id).has_drop,
            (_, Some(Head::Foreign(foreign))) => {
                foreign.name().ends_with("Guard")
                    || foreign.is_std() && foreign.name().starts_with("Ref")
            }
            _ => false,
        }
    }

    pub(in crate::trace) fn run(
        &mut self,
        function: &Function,
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        if !function.const_params.is_empty() {
            function
                .params
                .iter()
                .zip(&args)
                .try_for_each(|(param, arg)| self.infer_lengths(&param.ty, arg))?;
        }
        for (position, (param, mut arg)) in function.params.iter().zip(args).enumerate() {
            // It is moved into the function, and dropped at the end of that.
            if let Value::Opaque(opaque) = &arg
                && self.is_guard(&param.ty)
            {
                self.passive.note_owner();
                arg = self.opaque_variable(opaque)?;
            }
            let arg = self.conform(arg, &param.ty, span)?;
            self.note_parameter(position, &arg);
            self.bind(&param.pattern, Place::Value(arg))?;
        }
        self.eval(&function.body)
    }

    /// Traces code of `item` that starts at `line`. If that is from a file, an error gets its place,
    /// and is shown at the `call`.
    pub(in crate::trace) fn within_item(
        &mut self,
        item: ItemId,
        line: u32,
        call: Span,
        trace: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let outer = (
            self.dispatch.item.replace(item),
            std::mem::replace(&mut self.dispatch.line, line),
            self.span,
        );
        let is_written = std::mem::take(&mut self.dispatch.is_written);
        let result = trace(self);
        let line = self.dispatch.line as usize;
        (self.dispatch.item, self.dispatch.line, self.span) = outer;
        self.dispatch.is_written = is_written;
        let Err(Stop::Error(refusal)) = &result else { return result };
        let types = &self.items.types;
        let item = types.krate.item(item);
        let Some(place) = item.place(line).filter(|_| line > 0) else { return result };
        let has_own_span = format!("{:?}", refusal.error.span()) != format!("{:?}", types.span);
        let span = if has_own_span { refusal.error.span() } else { call };
        let frame = format!("\n  in `{}`, at {place}", item.name());
        let message = refusal.to_string();
        Err(Stop::Error(Refusal::new(
            span,
            if message.contains(&frame) { message } else { message + &frame },
        )))
    }

    /// Binds the const parameters that are lengths in `ty` to those of `value`.
    fn infer_lengths(&mut self, ty: &Type, value: &Value) -> Flow<()> {
        if let Some(algebra) = ty.referent().algebra() {
            return self.infer_sizes(algebra, value);
        }
        let TypeKind::Array(element, len) = &*ty.referent().kind else { return Ok(()) };
        let (place, value) = self.behind_references(Place::Value(value.clone()));
        let count = match &value {
            Value::Opaque(opaque) => self
                .pinned(opaque)
                .and_then(|opaque| self.opaque_len(&opaque, &self.guessed_float()))?,
            _ if value.is_sequence() => self.value_len(&value),
            _ => return Ok(()),
        };
        if let Some(local) = is_local(len).filter(|&local| self.bound[local].is_none()) {
            self.declare(local, Value::size(count), false);
        }
        let first = self.part(place, 0);
        let first = self.peek(&first);
        self.infer_lengths(element, &first)
    }
}
