//! Calls of a trait's method on a value whose type the model leaves open.

use super::inlining::OwnCall;
use crate::resolve::Def;
use crate::syntax::open_traits::{Twin, is_open, twin_name};
use crate::trace::helpers::callee::Callee;
use crate::trace::helpers::holds_floats;
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Head, Instance};
use quote::{format_ident, quote};

impl Tracer<'_> {
    pub(super) fn is_open_method(&self, instance: &Instance) -> bool {
        let krate = &self.items.types.krate;
        krate.item(instance.item).owner.is_some_and(|owner| is_open(krate, owner))
    }

    /// The call of the method's twin, if it is one of a marked trait and a derivative may pass through it.
    pub(super) fn open_call_of(&mut self, call: &OwnCall) -> Flow<Option<Value>> {
        if !self.is_open_method(call.instance) || self.passive.allows_plain_values() {
            return Ok(None);
        }
        let types = &self.items.types;
        let item = types.krate.item(call.instance.item);
        let name = item.name();
        let twin = Twin::of_member(&types.krate, call.instance.item);
        let parsed = types.parsed(call.instance.item);
        let has_receiver = matches!(parsed.as_deref().map(|parsed| &parsed.syntax), Some(crate::types::Syntax::Function(sig)) if sig.receiver().is_some());
        let mut is_needed = false;
        for (position, arg) in call.args.iter().enumerate() {
            let is_receiver = has_receiver && position == 0;
            let is_taken = !is_receiver
                && twin.as_ref().is_some_and(|twin| {
                    twin.wrt.as_ref().is_none_or(|wrt| wrt.contains(&position))
                });
            let is_lent = matches!(arg, Value::Ref { place, mutable: true } if holds_floats(&self.peek(place)));
            let advice = match (self.is_active(arg), is_receiver) {
                (true, true) => "pass the differentiated floats as arguments, and not in `self`",
                (true, false) if !(is_taken || is_lent && twin.is_some()) => {
                    "name the parameter in the `wrt(..)` that the trait gives it"
                }
                (is_active, _) => {
                    is_needed |= is_active || is_lent && !is_receiver && twin.is_some();
                    continue;
                }
            };
            return Err(Stop::error(
                call.span,
                format!(
                    "`{name}` is called through its trait, which does not differentiate by this; {advice}"
                ),
            ));
        }
        if !is_needed {
            return Ok(None);
        }
        let hidden = twin_name(&format_ident!("{name}")).to_string();
        let path = types
            .print_sibling(call.instance, &hidden)
            .ok_or_else(|| self.private(name, call.span))?;
        let output = self.items.convert(&types.signature(&types.env(call.instance)).1);
        self.call_helper(
            Callee::Hidden { name, path: &path, output: &output },
            call.args,
            call.site,
            call.span,
        )
        .map(Some)
    }

    /// A provided method of the unmarked trait that the model itself is in, if no impl in sight has its own.
    /// An impl elsewhere might, so the derivative panics for any other type.
    pub(super) fn shared_default(&mut self, instance: &Instance) -> Option<Instance> {
        let types = &self.items.types;
        let item = types.krate.item(instance.item);
        let of_trait =
            item.owner.filter(|&owner| types.krate.item(self.items.model).owner == Some(owner))?;
        let is_on_self =
            matches!(instance.args.first()?.head(), Some(Head::Open(name)) if &**name == "Self");
        if !is_on_self
            || item.declaration.body.is_none()
            || self.is_open_method(instance)
            || self.is_overridden(instance.item)
        {
            return None;
        }
        let mut known: Vec<proc_macro2::TokenStream> = Vec::new();
        for block in types.impls(&Def::Item(of_trait)) {
            let is_read = !types.krate.has_unread_members(block)
                && types.krate.item(block).unknown_attribute.is_none();
            let subject = types.print(types.env(&Instance::new(block, Vec::new())).param("Self")?);
            known.push(
                Some(subject).filter(|subject| is_read && crate::types::is_complete(subject))?,
            );
        }
        let name = types.krate.item(of_trait).name().to_owned();
        if !std::mem::replace(&mut self.dispatch.has_checked_self, true) {
            self.algebra.prologue.push(crate::graph::Stmt::residual(crate::graph::code![&quote!(__rt::check_impl::<Self>(#name, &[#(::core::any::type_name::<#known>()),*]);)]));
        }
        (!known.is_empty()).then(|| Instance {
            args: instance.args.iter().map(crate::types::Ty::without_params).collect(),
            ..*instance
        })
    }
}
