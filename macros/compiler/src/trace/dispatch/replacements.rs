//! `#[rule(replaces = f)]`: a differentiated call of `f` is one of the rule's function.

use crate::resolve::{Def, ItemId, Namespace};
use crate::syntax::tree::Site;
use crate::trace::helpers::callee::Callee;
use crate::trace::values::value::Value;
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Instance, Target};
use indexmap::IndexMap;
use proc_macro2::Span;

impl Tracer<'_> {
    /// The call of the rule that replaces `callee`, if there is one.
    pub(in crate::trace) fn replaced_call(
        &mut self,
        callee: &Def,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Option<Value>> {
        if self.dispatch.replacements.is_none() {
            self.dispatch.replacements = Some(self.replacements(span)?);
        }
        let Some(&rule) = self
            .dispatch
            .replacements
            .iter()
            .find_map(|all| all.get(callee))
            .filter(|&&rule| rule != self.items.model)
        else {
            return Ok(None);
        };
        let types = &self.items.types;
        let name = types.krate.item(rule).name().to_owned();
        let path = types.path_to(&Def::Item(rule)).ok_or_else(|| Stop::error(span, format!("the rule `{name}` replaces this, but is private to another module or block; make it `pub(crate)`")))?;
        if !self.all_passive(args)
            && let Some(result) =
                self.rule_call(&Instance::new(rule, Vec::new()), args, site, span)?
        {
            return Ok(Some(result));
        }
        match self.all_passive(args) {
            true => self
                .opaque_call(path, &Value::Uninit, args, span)
                .map(|result| Value::Opaque(self.defer(result))),
            false => self.call_helper(Callee::Path(&path), args, site, span),
        }
        .map(Some)
    }

    fn replacements(&self, span: Span) -> Flow<IndexMap<Def, ItemId>> {
        let types = &self.items.types;
        let mut all: IndexMap<Def, ItemId> = IndexMap::new();
        for (rule, written) in types.krate.replacing_rules() {
            let Some(path) =
                types.tokens(&written).and_then(|tokens| syn::parse2::<syn::ExprPath>(tokens).ok())
            else {
                continue;
            };
            let env = types.env(&Instance::new(rule, Vec::new()));
            let replaced =
                match types.settled(&env, types.target(&env, path.qself.as_ref(), &path.path)) {
                    Target::Item(instance) => {
                        Def::Item(types.implementation(&instance).unwrap_or(instance).item)
                    }
                    _ => {
                        types
                            .krate
                            .resolve(
                                env.scope,
                                &crate::types::names(&path.path, path.path.segments.len()),
                                Namespace::Value,
                            )
                            .0
                    }
                };
            if all.insert(replaced, rule).is_some() {
                return Err(Stop::error(
                    span,
                    format!("two rules replace `{}`; remove one", written.as_str()),
                ));
            }
        }
        Ok(all)
    }
}
