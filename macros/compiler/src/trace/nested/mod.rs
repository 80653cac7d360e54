//! Calls of another model's generated functions. Each is traced as that model, within sweeps that
//! `ad::nest` makes later.

mod arguments;
mod forms;
mod matrices;
mod rules;
mod sweeps;

use crate::graph::Needs;
use crate::resolve::{Def, ItemId, Namespace};
use crate::syntax::name_of;
use crate::syntax::options::{DerivativeKind, Options};
use crate::syntax::tree::{Method, Path, Site};
use crate::trace::builtins::methods::Call;
use crate::trace::values::value::{Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use crate::types::{Instance, Target, Ty};
use proc_macro2::Span;
use std::rc::Rc;

#[derive(Default)]
pub struct State {
    /// How many sweeps are open.
    pub depth: usize,
    /// Within the partials of a short rule: the order to which they are needed.
    order: Option<usize>,
}

/// Which of a model's generated functions is called.
#[derive(Clone, Copy)]
enum Form {
    Owned(DerivativeKind),
    Into(DerivativeKind),
    Output,
    /// It fills a `Sparse`, or the values of one.
    Refill,
}

impl Form {
    /// Each way to read `name` as a form after a prefix.
    fn endings(name: &str) -> Vec<(&str, Self)> {
        let mut all = vec![
            ("output".to_owned(), Form::Output),
            ("output_gradient_into".to_owned(), Form::Refill),
        ];
        for (own, kind) in DerivativeKind::ALL {
            all.push((own.to_owned(), Form::Owned(kind)));
            all.push((
                format!("{own}_into"),
                if kind.is_sparse() { Form::Refill } else { Form::Into(kind) },
            ));
            all.extend(kind.is_sparse().then(|| (format!("{own}_values"), Form::Refill)));
        }
        all.into_iter()
            .filter_map(|(ending, form)| Some((name.strip_suffix(&ending)?, form)))
            .collect()
    }
}

/// A call of a generated function.
struct Generated {
    instance: Instance,
    options: Options,
    form: Form,
    site: Site,
    span: Span,
}

impl Tracer<'_> {
    /// What a call of a helper needs for a derivative that `needs` this. A sweep needs all that it can get.
    pub(super) fn helper_needs(&self, needs: Needs) -> Needs {
        if self.nesting.depth > 0 { Needs::default() } else { needs }
    }

    /// Notes a call of `name`, which gives its first and second derivatives and no more.
    pub(super) fn limit_order(&mut self, name: &str, span: Span) -> Flow<()> {
        let error = syn::Error::new(
            span,
            format!(
                "a third derivative passes through `{name}`, which gives only two; write it with loops or as a rule with `partials(..)`, which give every order"
            ),
        );
        match self.nesting.depth {
            0 => {}
            1 => _ = self.findings.hints.limit.get_or_insert(error),
            _ => return Err(Stop::refused(error)),
        }
        Ok(())
    }

    /// The options with which `model` has made functions under this `name`.
    fn options_of(&self, model: ItemId, name: &str) -> Option<Options> {
        let types = &self.items.types;
        let item = types.krate.item(model);
        let mut all =
            item.option_lists().filter_map(|list| Options::read(types.tokens(&list)?).ok());
        all.find(|options| {
            options.asks_for_functions()
                && options.name.as_ref().map_or(item.name().to_owned(), name_of) == name
        })
    }

    /// The names that the models with functions under this `name` may have themselves.
    fn model_names(&self, name: &str) -> Vec<String> {
        let krate = &self.items.types.krate;
        let renamed = krate
            .models_with_option(name)
            .into_iter()
            .map(|model| krate.item(model).name().to_owned());
        std::iter::once(name.to_owned()).chain(renamed).collect()
    }

    fn sibling(&self, target: &Target, name: &str) -> Option<(Instance, Options)> {
        let Target::Item(named) = target else { return None };
        let instance = self.items.types.implementation(named).unwrap_or_else(|| named.clone());
        self.options_of(instance.item, name).map(|options| (instance, options))
    }

    /// The model whose companion is at `path`, without its last name.
    fn companion(&self, path: &Path) -> Option<(Instance, Options)> {
        let types = &self.items.types;
        let krate = &types.krate;
        let names = &path.names[..path.names.len() - 1];
        let model = match krate.resolve(path.env.scope, names, Namespace::Value) {
            (Def::Item(model), []) => model,
            (Def::Foreign(foreign), []) if foreign.home.is_some() => {
                let mut models = krate.models_with_option(foreign.name());
                models.retain(|&model| {
                    krate.item(model).owner.is_none()
                        && self.options_of(model, foreign.name()).is_some()
                });
                if models.len() > 1 {
                    models.retain(|&model| {
                        foreign.home.is_some_and(|home| {
                            krate.module_of(home) == krate.module_of(krate.item(model).scope)
                        })
                    });
                }
                let [model] = models[..] else { return None };
                return Some((
                    Instance::new(model, vec![Ty::Unknown; types.param_count(model)]),
                    self.options_of(model, foreign.name())?,
                ));
            }
            _ => return None,
        };
        let mut args = if let Target::Associated { args, .. } = &path.written {
            args.clone()
        } else {
            Vec::new()
        };
        args.resize(types.param_count(model), Ty::Unknown);
        Some((Instance::new(model, args), self.options_of(model, krate.item(model).name())?))
    }

    /// The call, if `path` names a generated function.
    pub(super) fn generated_call(
        &mut self,
        path: &Path,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Option<Value>> {
        let [_, .., last] = &path.names[..] else { return Ok(None) };
        if self.all_passive(args) || self.passive.allows_plain_values() {
            return Ok(None);
        }
        let model = |(prefix, form): (&str, Form)| {
            let found = match (prefix.strip_suffix('_'), &path.written) {
                _ if prefix.is_empty() => self.companion(path),
                (Some(name), Target::Associated { subject, args, .. }) => {
                    self.model_names(name).into_iter().find_map(|own| {
                        let member = Target::Associated {
                            subject: subject.clone(),
                            name: own.into(),
                            args: args.clone(),
                        };
                        self.sibling(&self.items.types.settled(&path.env, member), name)
                    })
                }
                _ => None,
            };
            found.map(|(instance, options)| Generated { instance, options, form, site, span })
        };
        Form::endings(last)
            .into_iter()
            .find_map(model)
            .map(|call| self.generated(call, args))
            .transpose()
    }

    /// The same for a method.
    pub(super) fn generated_method(
        &mut self,
        receiver: &Place,
        call: &Call,
    ) -> Flow<Option<Value>> {
        for (prefix, form) in Form::endings(&call.method.name) {
            let Some(name) =
                prefix.strip_suffix('_').filter(|_| !self.passive.allows_plain_values())
            else {
                continue;
            };
            for own in self.model_names(name) {
                let method = Rc::new(Method {
                    name: own,
                    pick: Default::default(),
                    ..Method::clone(call.method)
                });
                let plain = Call { method: &method, ..*call };
                let Some(pick) = self.pick(receiver, &plain, true)? else { continue };
                let Some((instance, options)) = self.sibling(&pick.target, name) else { continue };
                let args = [&[self.adjusted(receiver, &pick, &plain)?], call.args].concat();
                return self
                    .generated(
                        Generated { instance, options, form, site: call.site, span: call.span() },
                        &args,
                    )
                    .map(Some);
            }
        }
        Ok(None)
    }
}
