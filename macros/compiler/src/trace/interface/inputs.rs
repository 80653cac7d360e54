//! Binds the parameters: the inputs as flat buffers, the mutable ones as what will be outputs, the
//! rest as passive data.

use crate::graph::{BufferId, BufferKind, Dependence, IntTy, NodeId, Precision, Stmt, code};
use crate::syntax::hygiene::meant;
use crate::syntax::options::{PlacePath, suggestion};
use crate::syntax::tree::{Field, FloatTy, Holding, LocalId, Param, PatKind, Type, TypeKind};
use crate::trace::passive::opaque::{Opaque, OpaqueData, Origin, Root, RootKind};
use crate::trace::values::types::same_fields;
use crate::trace::values::value::{Place, Slot, Value, Var};
use crate::trace::{Flow, Input, Request, Stop, Tracer};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::rc::Rc;
use syn::ext::IdentExt;

/// A parameter and the fields that lead to a part of it.
#[derive(Clone)]
pub struct Part {
    pub parameter: usize,
    pub fields: Vec<Field>,
}

/// A traced place that the caller sees after the call.
pub struct Mutable {
    pub part: Part,
    pub local: Option<LocalId>,
    pub opaque: Opaque,
    pub ty: Type,
    pub slot: Slot,
    pub entry: Value,
    /// The caller's own memory and its length, if the place is an array, a slice or a `Vec` of
    /// floats.
    pub memory: Option<(BufferId, NodeId)>,
}

fn parameter_name(request: &Request, param: &Param) -> Option<String> {
    let PatKind::Bind { local, .. } = param.pattern.kind else { return None };
    Some(request.items.local(local).ident.unraw().to_string())
}

fn parameter_named(request: &Request, place: &PlacePath) -> Option<usize> {
    let bindings = request.function.params.iter().enumerate().filter_map(|(at, param)| match param
        .pattern
        .kind
    {
        PatKind::Bind { local, .. } => Some((at, request.items.local(local).ident)),
        _ => None,
    });
    let bindings: Vec<(usize, Ident)> = bindings.collect();
    meant(
        bindings
            .iter()
            .map(|(at, ident)| (*at, ident))
            .filter(|binding| binding.1.unraw() == place.root_name()),
        &place.root,
    )
}

/// The parts that an option such as `wrt` names.
pub fn named_parts(request: &Request, places: &[PlacePath]) -> syn::Result<Vec<Part>> {
    let names: Vec<Option<String>> =
        request.function.params.iter().map(|param| parameter_name(request, param)).collect();
    let mut parts: Vec<Part> = Vec::new();
    for place in places {
        let Some(parameter) = parameter_named(request, place) else {
            let known: Vec<&str> = names.iter().flatten().map(String::as_str).collect();
            let advice = if known.is_empty() {
                "it has none with a name".into()
            } else {
                suggestion(&place.root_name(), &known)
            };
            return Err(syn::Error::new(
                place.root.span(),
                format!("`{}` has no parameter `{}`; {advice}", request.function.ident, place.root),
            ));
        };
        if parts
            .iter()
            .any(|part| part.parameter == parameter && same_fields(&part.fields, &place.fields))
        {
            return Err(syn::Error::new(
                place.root.span(),
                format!("`{place}` is named twice; remove one"),
            ));
        }
        parts.push(Part { parameter, fields: place.fields.clone() });
    }
    Ok(parts)
}

/// The type of the derivatives: that of the first input, or else of the result or of any parameter.
pub fn float_type(request: &Request) -> syn::Result<(Precision, TokenStream)> {
    let function = request.function;
    let named = named_parts(request, request.options.wrt.as_deref().unwrap_or_default())?;
    let field_type = |ty: Type, field: &Field| {
        Some(
            request
                .items
                .fields(ty.referent())?
                .into_iter()
                .find(|own| own.0.name == field.name)?
                .1,
        )
    };
    let inputs: Vec<Type> = named
        .iter()
        .filter_map(|part| {
            part.fields.iter().try_fold(function.params[part.parameter].ty.clone(), field_type)
        })
        .collect();
    let claimed = request.claims.iter().map(|claim| &claim.1);
    let params = |is_shown: bool| {
        function
            .params
            .iter()
            .filter(move |param| param.is_shown == is_shown)
            .map(|param| &param.ty)
    };
    let is_plain = |ty: &&Type| request.items.fields_within(ty).is_empty();
    let output = || Some(&function.output);
    let types = inputs
        .iter()
        .chain(output().filter(is_plain))
        .chain(params(true))
        .chain(claimed)
        .chain(output())
        .chain(params(false));
    // Without `wrt`, the inputs are among the parameters that are only read.
    let is_read = |float: FloatTy| {
        let mut read = function.params[usize::from(function.has_receiver)..]
            .iter()
            .filter(|param| !param.ty.is_mutable());
        request.options.wrt.is_some()
            || read.any(|param| request.items.find_float(&param.ty, &|own| own == float).is_some())
    };
    let mut floats = types.filter_map(|ty| request.items.find_float(ty, &|_| true)).peekable();
    let first = floats.peek().copied();
    Ok(match (floats.find(|&float| is_read(float)).or(first), &function.float_param) {
        (Some(FloatTy::Param) | None, Some(name)) => (Precision::Generic, quote!(#name)),
        (Some(FloatTy::F32), _) => (Precision::Single, quote!(f32)),
        _ => (Precision::Double, quote!(f64)),
    })
}

impl Tracer<'_> {
    pub(super) fn bind_parameters(&mut self) -> Flow<(Vec<Input>, Vec<Mutable>)> {
        let request = self.request;
        for (local, ty) in &request.function.const_params {
            let ident = self.items.local(*local).ident;
            let value = self.outside(quote!(#ident), ident.span());
            let value = self.conform(value, ty, ident.span())?;
            self.declare(*local, value, false);
        }
        let wrt = self.as_input(true, Self::differentiated_parts)?;
        let outputs = named_parts(request, request.options.outputs.as_deref().unwrap_or_default())
            .map_err(Stop::refused)?;
        let mut inputs: Vec<(usize, Input)> = Vec::new();
        let mut mutables: Vec<Mutable> = Vec::new();
        for (parameter, param) in request.function.params.iter().enumerate() {
            let local = if let PatKind::Bind { local, .. } = param.pattern.kind {
                Some(local)
            } else {
                None
            };
            let opaque = self.parameter_opaque(parameter, local);
            let mut traced: Vec<Vec<Field>> = wrt
                .iter()
                .chain(&outputs)
                .filter(|part| part.parameter == parameter)
                .map(|part| part.fields.clone())
                .collect();
            if param.ty.is_mutable() {
                traced.extend(
                    self.facts
                        .shapes
                        .iter()
                        .filter(|shape| Some(shape.0) == local)
                        .map(|shape| shape.1.clone()),
                );
                let is_receiver = parameter == 0 && request.function.has_receiver;
                // Data of a type from elsewhere is passive, until a differentiated value is stored in it.
                let is_written = !traced.is_empty()
                    && request.options.outputs.is_none()
                    && wrt.iter().all(|part| part.parameter != parameter);
                let is_whole = !is_receiver
                    && self.has_floats(&param.ty)
                    && (param.is_shown && self.is_numeric(param.ty.referent())
                        || !param.is_shown && is_written);
                traced.extend(is_whole.then(Vec::new));
            }
            traced.sort_by_cached_key(Vec::len);
            let mut value: Option<Value> = None;
            for (index, fields) in traced.iter().enumerate() {
                if traced[..index].iter().any(|outer| {
                    fields.len() >= outer.len() && same_fields(outer, &fields[..outer.len()])
                }) {
                    continue;
                }
                let position = wrt.iter().position(|part| {
                    part.parameter == parameter && same_fields(&part.fields, fields)
                });
                let part = Part { parameter, fields: fields.clone() };
                let (slot, input, mutable) = self.as_input(position.is_some(), |this| {
                    this.trace_part(part, &opaque, local, position.is_some())
                })?;
                inputs.extend(position.zip(input));
                mutables.extend(mutable);
                match (&fields[..], opaque.place(), &*param.ty.kind) {
                    ([], ..)
                        if param
                            .ty
                            .referent()
                            .algebra()
                            .is_some_and(|ty| ty.holding != Holding::Owned) =>
                    {
                        let view = self.whole_view(
                            Place::Var(Var::whole(slot)),
                            param.ty.is_mutable(),
                            opaque.span,
                        )?;
                        let is_reference = matches!(*param.ty.kind, TypeKind::Ref { .. });
                        value = Some(if is_reference {
                            self.borrow(Place::Value(view), param.ty.is_mutable())
                        } else {
                            view
                        });
                    }
                    ([], _, &TypeKind::Ref { mutable, .. }) => {
                        value = Some(Value::reference(Place::Var(Var::whole(slot)), mutable))
                    }
                    ([], ..) => value = Some(self.slots[slot].value.clone()),
                    (_, Some(place), _) => place
                        .root
                        .fields
                        .borrow_mut()
                        .push((fields.iter().map(|field| field.name.clone()).collect(), slot)),
                    _ => {}
                }
            }
            let value = value.map_or_else(|| self.passive_parameter(&opaque, &param.ty), Ok)?;
            self.bind(&param.pattern, Place::Value(value))?;
        }
        if let Some(lost) =
            (0..wrt.len()).find(|position| inputs.iter().all(|input| input.0 != *position))
        {
            return Err(Stop::error(
                self.input_span(&wrt[lost]),
                "this is part of something that is traced whole; name the whole in `wrt`",
            ));
        }
        inputs.sort_by_cached_key(|input| input.0);
        Ok((inputs.into_iter().map(|input| input.1).collect(), mutables))
    }

    /// Runs `work`. If that `is_on_input`, it sees only floats of the inputs' type.
    fn as_input<T>(&mut self, is_on_input: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        self.widths.only = self.widths.inputs.filter(|_| is_on_input);
        let result = work(self);
        self.widths.only = None;
        result
    }

    fn differentiated_parts(&mut self) -> Flow<Vec<Part>> {
        let function = self.request.function;
        let parts = match &self.request.options.wrt {
            Some(places) => named_parts(self.request, places).map_err(Stop::refused)?,
            None => {
                let is_input = |(index, param): &(usize, &Param)| {
                    let is_receiver = *index == 0 && function.has_receiver;
                    !is_receiver
                        && !param.ty.is_mutable()
                        && self.has_floats(&param.ty)
                        && self.is_numeric(param.ty.referent())
                };
                let inputs: Vec<(usize, &Param)> =
                    function.params.iter().enumerate().filter(is_input).collect();
                let has_shown = inputs.iter().any(|input| input.1.is_shown);
                let inputs = inputs.into_iter().filter(|input| input.1.is_shown || !has_shown);
                inputs.map(|(parameter, _)| Part { parameter, fields: Vec::new() }).collect()
            }
        };
        if parts.is_empty() && self.request.outline.is_none() {
            return Err(Stop::error(
                function.ident.span(),
                "this function has no input to differentiate by; name one with `wrt(..)`",
            ));
        }
        Ok(parts)
    }

    /// Where `wrt` names `part`, or else its parameter.
    fn input_span(&self, part: &Part) -> Span {
        let param = &self.request.function.params[part.parameter];
        let mut places = self.request.options.wrt.iter().flatten();
        places
            .find(|place| Some(place.root_name()) == parameter_name(self.request, param))
            .map_or(param.pattern.span, |place| place.root.span())
    }

    /// The parameter under a name of ours, which no local of the user's can hide.
    fn parameter_opaque(&mut self, parameter: usize, local: Option<LocalId>) -> Opaque {
        let argument = &self.request.arguments[parameter];
        let param = &self.request.function.params[parameter];
        let name = if argument == "self" {
            argument.clone()
        } else {
            Ident::new(&format!("__p{parameter}"), Span::call_site().located_at(argument.span()))
        };
        if argument != "self" {
            self.emit(Stmt::residual(code![&quote!(let mut #name = #argument;)]));
        }
        let is_view = param.ty.algebra().is_some_and(|ty| ty.holding == Holding::Borrowed)
            && (param.ty.tokens.to_string() + &self.items.types.print(&param.ty.ty).to_string())
                .contains("View");
        let is_shared = param.ty.is_shared_reference() || is_view;
        let root = Root::new(if is_shared { RootKind::Immutable } else { RootKind::Fixed }, 1);
        root.local.set(local);
        for (place, ty) in self
            .request
            .claims
            .iter()
            .filter(|claim| Some(claim.0.root_name()) == parameter_name(self.request, param))
        {
            let fields = place.fields.iter().map(|field| &field.tokens);
            let ty = &ty.tokens;
            self.assume(quote!(let _: &#ty = &#name #(.#fields)*;));
        }
        let ty = local
            .and_then(|local| self.claimed_type(local, &[]))
            .filter(|_| !matches!(*param.ty.kind, TypeKind::Ref { .. }))
            .unwrap_or(param.ty.clone());
        let origin = local.map_or(Origin::Unknown, |local| Origin::Place {
            local,
            fields: Vec::new(),
            indices: 0,
            whole: Some(ty.clone()),
        });
        Rc::new(OpaqueData {
            ty: Some(ty),
            origin,
            ..OpaqueData::new(root.place(quote!(#name)), Dependence::Passive, param.pattern.span)
        })
    }

    /// Lists of floats and of indices are read as memory, so that loops over them need no passive
    /// code.
    pub(in crate::trace) fn passive_parameter(
        &mut self,
        opaque: &Opaque,
        ty: &Type,
    ) -> Flow<Value> {
        if !self.is_readable_list(ty) {
            return self.conform(
                Value::Opaque(opaque.clone()),
                opaque.ty.as_ref().unwrap_or(ty),
                opaque.span,
            );
        }
        let target = self.opaque_referent(opaque);
        let value = self.view(&target, ty.referent(), BufferKind::Input, Dependence::Passive)?.0;
        Ok(if matches!(*ty.kind, TypeKind::Ref { .. }) { value.borrowed() } else { value })
    }

    pub(in crate::trace) fn is_readable_list(&self, ty: &Type) -> bool {
        let is_readable = |(scalar, _): (&Type, usize)| {
            matches!(*scalar.kind, TypeKind::Int(IntTy::Usize)) || self.has_floats(scalar)
        };
        !ty.is_mutable()
            && (ty.referent().contiguous().is_some_and(is_readable)
                || ty.referent().is_index_table())
    }

    fn opaque_referent(&mut self, opaque: &Opaque) -> Opaque {
        if let Some(TypeKind::Ref { .. }) = opaque.ty.as_ref().map(|ty| &*ty.kind)
            && let Value::Opaque(target) = self.opaque_deref(opaque)
        {
            self.opaque_referent(&target)
        } else {
            opaque.clone()
        }
    }

    fn trace_part(
        &mut self,
        part: Part,
        parameter: &Opaque,
        local: Option<LocalId>,
        is_input: bool,
    ) -> Flow<(Slot, Option<Input>, Option<Mutable>)> {
        let is_mutable = self.request.function.params[part.parameter].ty.is_mutable();
        let opaque = self.writing(is_mutable, |this| this.opaque_path(parameter, &part.fields))?;
        let opaque = self.opaque_referent(&opaque);
        let learnt = self
            .facts
            .shapes
            .iter()
            .find(|shape| Some(shape.0) == local && same_fields(&shape.1, &part.fields))
            .map(|shape| shape.2.clone());
        let claimed = local.and_then(|local| self.claimed_type(local, &part.fields));
        let known = claimed.or(opaque.ty.clone()).filter(|ty| !ty.is_shapeless()).or(learnt);
        let ty = known
            .clone()
            .unwrap_or(Type::new(TypeKind::Float(self.own_float()), TokenStream::new()));
        if !self.has_floats(&ty) || matches!(*ty.kind, TypeKind::Adt(_, Some(_))) {
            let float =
                if self.widths.only == Some(FloatTy::F32) { &quote!(f32) } else { &self.float };
            return Err(Stop::error(
                self.input_span(&part),
                format!(
                    "only `{float}`, and arrays, slices, `Vec`s, tuples and structs of it, can be \
                     differentiated here"
                ),
            ));
        }
        self.require_reachable_floats(&ty, is_mutable, self.input_span(&part))?;
        self.require_no_single_algebra(&ty, self.input_span(&part))?;
        if is_mutable
            && self
                .items
                .find_float(&ty, &|float| self.has_two_floats() && !self.is_traced(float))
                .is_some()
        {
            return Err(Stop::error(
                self.input_span(&part),
                "an input that is also written must have one float type; name its fields in `wrt` and `outputs`",
            ));
        }
        let dependence = if is_input { Dependence::Active } else { Dependence::Passive };
        self.trace_algebra_in(&ty)?;
        let is_flat = ty.contiguous().is_some() && !ty.is_guessed();
        let is_listed = self.float_count(&ty).is_some_and(|count| {
            count as i64
                <= crate::trace::values::place::LONGEST_LISTS
                    [usize::from(self.facts.has_run_time_loops)]
        });
        let is_direct = is_flat
            && is_mutable
            && !self.has_singles(&ty)
            && part.fields.is_empty()
            && !local.is_some_and(|local| self.facts.resized.contains(&local));
        let mut value = Value::Uninit;
        let mut input: Option<(BufferId, NodeId)> = None;
        if is_flat && !is_mutable {
            (value, input) = self
                .view(&opaque, &ty, BufferKind::Input, dependence)
                .map(|(value, buffer, len)| (value, Some((buffer, len))))?;
        } else if let Some(grid) = self
            .own_algebra(&ty)
            .filter(|ty| ty.family.is_grid() && ty.complex.is_none() && is_input && !is_mutable)
        {
            (value, input) = self
                .input_grid(&opaque, &ty, &grid)
                .map(|(value, buffer, len)| (value, Some((buffer, len))))?;
        } else if is_input || is_listed || !is_direct {
            (value, input) = self
                .flat_copy(&opaque, &ty, dependence)
                .map(|(value, buffer, len)| (value, Some((buffer, len))))?;
        }
        if let (None, Value::Float(node), Some(local)) = (&known, &value, local) {
            self.guesses.note_input(*node, local, part.fields.clone());
        }
        let mut own: Option<(BufferId, NodeId)> = None;
        if is_direct {
            let (memory, buffer, len) =
                self.view(&opaque, &ty, BufferKind::Output, Dependence::Passive)?;
            own = Some((buffer, len));
            if !is_listed {
                if is_input {
                    self.store(&Place::Value(memory.clone()), value, opaque.span)?;
                }
                value = memory;
            }
        }
        if is_mutable {
            value = self.unshared(value, opaque.span)?;
        }
        let slot = self.new_slot(value.clone(), is_mutable);
        if is_input
            && matches!(value, Value::Compound(crate::trace::values::value::Kind::Record(_), _))
            && let Some(place) =
                opaque.place().filter(|place| place.root.kind == RootKind::Immutable)
        {
            self.passive.note_input(slot, place.tokens);
        }
        let fields = part.fields.iter().map(|field| &field.tokens);
        let written = opaque
            .ty
            .as_ref()
            .map(|ty| ty.tokens.clone())
            .filter(|tokens| !tokens.is_empty() && crate::types::is_complete(tokens));
        let input = input.filter(|_| is_input).map(|(buffer, len)| Input {
            buffer,
            len,
            parameter: part.parameter,
            fields: quote!(#(.#fields)*),
            ty: ty.clone(),
            written,
        });
        Ok((
            slot,
            input,
            is_mutable.then_some(Mutable {
                part,
                local,
                opaque,
                ty,
                slot,
                entry: value,
                memory: own,
            }),
        ))
    }

    /// `value` with no read-only memory in it. Its passive parts stay the caller's.
    fn unshared(&mut self, value: Value, span: Span) -> Flow<Value> {
        match &value {
            Value::Compound(kind, parts) if value.has_opaque() => Ok(Value::Compound(
                kind.clone(),
                Rc::new(
                    parts
                        .iter()
                        .map(|part| self.unshared(part.clone(), span))
                        .collect::<Flow<_>>()?,
                ),
            )),
            Value::Opaque(_) => Ok(value),
            _ => self.writable(value, span),
        }
    }
}
