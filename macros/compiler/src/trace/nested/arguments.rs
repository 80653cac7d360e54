//! The inputs and the outputs of a model that is called, as its own attribute has chosen them.

use super::Generated;
use super::sweeps::Run;
use crate::resolve::{Def, Namespace};
use crate::syntax::any_ident;
use crate::syntax::name_of;
use crate::syntax::options::PlacePath;
use crate::syntax::tree::{Field, Function, OPTION, PatKind, RESULT, Type, TypeKind};
use crate::trace::interface::inputs::Part;
use crate::trace::values::value::{Kind, Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use crate::types::Syntax;
use quote::ToTokens;
use std::rc::Rc;

/// A model with its arguments.
pub struct Callee<'a> {
    pub call: &'a Generated,
    pub function: Rc<Function>,
    args: Vec<Value>,
    inputs: Vec<Part>,
    outputs: Vec<Part>,
}

impl Tracer<'_> {
    pub(super) fn callee<'a>(
        &mut self,
        call: &'a Generated,
        function: Rc<Function>,
        args: &[Value],
    ) -> Flow<Callee<'a>> {
        let mut conformed: Vec<Value> = Vec::new();
        for (arg, param) in args.iter().zip(&function.params) {
            conformed.push(self.conform(arg.clone(), &param.ty, call.span)?);
        }
        let inputs = self.chosen_parts(call, &function, call.options.wrt.as_deref(), false)?;
        let outputs = self.chosen_parts(call, &function, call.options.outputs.as_deref(), true)?;
        Ok(Callee { call, function, args: conformed, inputs, outputs })
    }

    /// The parts that an option has `named`, or else the parameters with floats that `are_mutable` or not.
    fn chosen_parts(
        &mut self,
        call: &Generated,
        function: &Function,
        named: Option<&[PlacePath]>,
        are_mutable: bool,
    ) -> Flow<Vec<Part>> {
        let types = &self.items.types;
        if let Some(places) = named {
            let part = |place: &PlacePath| {
                let is_it = |param: &crate::syntax::tree::Param| matches!(param.pattern.kind, PatKind::Bind { local, .. } if name_of(&self.items.local(local).ident) == place.root_name());
                Some(Part {
                    parameter: function.params.iter().position(is_it)?,
                    fields: place.fields.clone(),
                })
            };
            return places.iter().map(part).collect::<Option<_>>().ok_or_else(|| {
                Stop::error_unless(
                    true,
                    call.span,
                    "the options of this model name no parameter of it",
                )
            });
        }
        let is_candidate = |&at: &usize| {
            let ty = &function.params[at].ty;
            (at > 0 || !function.has_receiver)
                && ty.is_mutable() == are_mutable
                && self.has_floats(ty)
                && self.is_numeric(ty.referent())
        };
        let chosen: Vec<usize> = (0..function.params.len()).filter(is_candidate).collect();
        // Whether one of the crate's types counts depends on what that attribute has been shown.
        let scope = types.krate.item(call.instance.item).scope;
        let is_own = |word: &syn::Ident| {
            word == "Self"
                || matches!(
                    types.krate.lookup(scope, &name_of(word), Namespace::Type),
                    Def::Item(_) | Def::Module(_)
                )
        };
        let parsed = types.parsed(call.instance.item);
        let is_in_doubt = |&at: &usize| matches!(parsed.as_deref().map(|parsed| &parsed.syntax), Some(Syntax::Function(sig)) if matches!(&sig.inputs[at], syn::FnArg::Typed(typed) if any_ident(typed.ty.to_token_stream(), &is_own)));
        if (are_mutable || chosen.len() > 1) && chosen.iter().any(is_in_doubt) {
            let option = if are_mutable { "outputs" } else { "wrt" };
            return Err(Stop::error(
                call.span,
                format!(
                    "a model cannot tell which parameters `{}` takes for its `{option}`; name them there, with `{option}(..)`",
                    function.ident
                ),
            ));
        }
        Ok(chosen.into_iter().map(|parameter| Part { parameter, fields: Vec::new() }).collect())
    }

    /// `value`, of the type `ty`, as its fields, and the position and the type of one of them.
    fn opened(
        &mut self,
        value: Value,
        ty: &Type,
        field: &Field,
        callee: &Callee,
    ) -> Flow<(Kind, Vec<Value>, usize, Type)> {
        let span = callee.call.span;
        let fields = self.items.fields(ty.referent()).unwrap_or_default();
        let unseen = || {
            Stop::error(
                span,
                format!(
                    "a model cannot see the field `{}` here; differentiate by a parameter of its own",
                    field.name
                ),
            )
        };
        let at = fields.iter().position(|own| own.0.name == field.name).ok_or_else(unseen)?;
        let (kind, parts) = match self.behind_references(Place::Value(value)).1 {
            Value::Compound(kind, parts) => (kind, parts.to_vec()),
            Value::Opaque(opaque) => {
                let opaque = self.pinned(&opaque)?;
                let mut part = |own: &(Field, Type)| {
                    self.opaque_field(&opaque, &own.0, span).map(|place| self.peek(&place))
                };
                let parts = fields.iter().map(&mut part).collect::<Flow<_>>()?;
                (self.kind_of(ty.referent()), parts)
            }
            _ => return Err(unseen()),
        };
        Ok((kind, parts, at, fields[at].1.clone()))
    }

    /// The `part` of `args`, with all its floats traced.
    fn traced_part(&mut self, callee: &Callee, args: &[Value], part: &Part) -> Flow<Value> {
        let span = callee.call.span;
        let mut ty = callee.function.params[part.parameter].ty.clone();
        let mut value = args[part.parameter].clone();
        for field in &part.fields {
            let (_, parts, at, inner) = self.opened(value, &ty, field, callee)?;
            (value, ty) = (parts[at].clone(), inner);
        }
        let value = self.behind_references(Place::Value(value)).1;
        let value = if value.is_view() { self.owned_grid(&value, span)? } else { value };
        let value = self.completed(value, ty.referent(), span)?;
        if matches!(value, Value::Opaque(_)) {
            return Err(Stop::error(
                span,
                format!(
                    "a model cannot tell the floats of an argument of `{}`; give it a type with `let`",
                    callee.function.ident
                ),
            ));
        }
        Ok(value)
    }

    /// `whole`, of the type `ty`, with `new` at the end of `fields`.
    fn with_part(
        &mut self,
        callee: &Callee,
        whole: Value,
        ty: &Type,
        fields: &[Field],
        new: Value,
    ) -> Flow<Value> {
        let Some((field, rest)) = fields.split_first() else { return Ok(new) };
        let (kind, mut parts, at, inner) = self.opened(whole, ty, field, callee)?;
        let part = self.with_part(callee, parts[at].clone(), &inner, rest, new)?;
        parts[at] =
            if matches!(*inner.kind, TypeKind::Ref { .. }) { part.borrowed() } else { part };
        Ok(Value::Compound(kind, Rc::new(parts)))
    }

    /// Its inputs, as a tuple.
    pub(super) fn inputs_of(&mut self, callee: &Callee) -> Flow<Value> {
        callee
            .inputs
            .iter()
            .map(|part| self.traced_part(callee, &callee.args, part))
            .collect::<Flow<_>>()
            .map(Value::tuple)
    }

    /// The type of each input.
    pub(super) fn input_types(&self, callee: &Callee) -> Vec<Type> {
        let field = |ty: Type, field: &Field| {
            self.items
                .fields(ty.referent())
                .into_iter()
                .flatten()
                .find(|own| own.0.name == field.name)
                .map_or(ty, |own| own.1)
        };
        callee
            .inputs
            .iter()
            .map(|part| {
                part.fields
                    .iter()
                    .fold(callee.function.params[part.parameter].ty.clone(), field)
                    .referent()
                    .clone()
            })
            .collect()
    }

    /// Traces the model at `inputs`, on copies of all that it may change. The rest of the run is what it
    /// returns, and then each of those copies.
    pub(super) fn run_model(&mut self, callee: &Callee, inputs: Value) -> Flow<Run> {
        let Generated { ref instance, ref options, site, span, .. } = *callee.call;
        let mut args: Vec<Value> = Vec::new();
        let mut copies: Vec<Option<Place>> = Vec::new();
        for (at, (arg, param)) in callee.args.iter().zip(&callee.function.params).enumerate() {
            let mut value = self.behind_references(Place::Value(arg.clone())).1;
            let mut is_replaced = false;
            for (part, input) in
                callee.inputs.iter().zip(inputs.parts()).filter(|(part, _)| part.parameter == at)
            {
                value = self.with_part(callee, value, &param.ty, &part.fields, input.clone())?;
                is_replaced = true;
            }
            let is_traced = !matches!(value, Value::Opaque(_));
            let mut copy = None;
            args.push(match *param.ty.kind {
                _ if value.is_view() && param.ty.is_mutable() => return Err(Stop::error(span, "a derivative within a model cannot write to a view; pass an owned matrix or a slice")),
                TypeKind::Ref { mutable: true, .. } if is_traced => {
                    let own = self.own_value(value, span)?;
                    Value::reference(copy.insert(Place::Var(self.new_var(own))).clone(), true)
                }
                TypeKind::Ref { .. } if is_replaced => value.borrowed(),
                TypeKind::Ref { .. } => arg.clone(),
                _ if is_replaced || is_traced && !matches!(arg, Value::Ref { .. }) => self.copied(value, true, span)?,
                _ => arg.clone(),
            });
            copies.push(copy);
        }
        for part in callee.outputs.iter().filter(|_| options.zero_outputs.is_some()) {
            let output = self.traced_part(callee, &args, part)?;
            let zeros = self.map_floats(&output, span, &mut |this, _| Ok(this.graph.float(0.0)))?;
            let whole = self.behind_references(Place::Value(args[part.parameter].clone())).0;
            let place = part
                .fields
                .iter()
                .try_fold(whole, |whole, field| self.field(whole, field, span))?;
            self.write_over(&place, &zeros, span)?;
        }
        let returned = self.call_own(instance, &args, false, site, span)?;
        let output = &callee.function.output;
        let (returned, result) = match &*output.kind {
            TypeKind::Adt(OPTION | RESULT, Some(payload)) => {
                let id = self.outcome_kind(&returned).unwrap_or(OPTION);
                let traced = self.on_outcome(&returned, span, &mut |this, success, error| {
                    let success = success
                        .map(|success| this.completed(success, payload, span))
                        .transpose()?;
                    this.outcome(id, success, error, span)
                })?;
                (traced.clone(), traced.parts().get(1).cloned().unwrap_or(Value::Uninit))
            }
            _ => self.completed(returned, output, span).map(|result| (result.clone(), result))?,
        };
        let mut outputs = vec![result];
        for part in &callee.outputs {
            outputs.push(self.traced_part(callee, &args, part)?);
        }
        let left =
            copies.iter().map(|copy| copy.as_ref().map_or(Value::Uninit, |copy| self.peek(copy)));
        Ok(Run {
            outputs: Value::tuple(outputs),
            rest: Value::tuple(std::iter::once(returned).chain(left).collect()),
        })
    }

    /// A copy of the traced parts of `value`, which can be changed. The passive parts stay the caller's.
    fn own_value(&mut self, value: Value, span: proc_macro2::Span) -> Flow<Value> {
        match &value {
            Value::Memory(view) => self.own_copy(view, view.kind, span),
            Value::Compound(kind, parts) => Ok(Value::Compound(
                kind.clone(),
                Rc::new(
                    parts
                        .iter()
                        .map(|part| self.own_value(part.clone(), span))
                        .collect::<Flow<_>>()?,
                ),
            )),
            _ => Ok(value),
        }
    }

    /// Leaves the `&mut` arguments as the `rest` of a run has them, and gives what that has returned.
    pub(super) fn finish_run(&mut self, callee: &Callee, rest: &Value) -> Flow<Value> {
        for (arg, left) in callee.args.iter().zip(&rest.parts()[1..]) {
            let place = self.behind_references(Place::Value(arg.clone())).0;
            self.put_back(place, left, callee.call.span)?;
        }
        Ok(rest.parts()[0].clone())
    }

    fn put_back(&mut self, place: Place, value: &Value, span: proc_macro2::Span) -> Flow<()> {
        match value {
            Value::Uninit => Ok(()),
            Value::Opaque(_) if matches!(self.peek(&place), Value::Opaque(_)) => Ok(()),
            Value::Compound(Kind::Record(adt), parts) if !adt.has_tag() => {
                adt.variants[0].fields.iter().zip(parts.iter()).try_for_each(
                    |((field, _), part)| {
                        let own = self.field(place.clone(), field, span)?;
                        self.put_back(own, part, span)
                    },
                )
            }
            _ => self.write_over(&place, value, span),
        }
    }
}
