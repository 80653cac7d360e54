//! The whole function: its body, its flat outputs, and the code that hands them back.

use super::inputs::{Mutable, Part, named_parts};
use crate::graph::glue::Glue;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, IntOp, NodeId, Piece, Stmt, Ty, Write, code,
};
use crate::syntax::tree::{FloatTy, ListKind, OPTION, RESULT, Type, TypeKind};
use crate::trace::control::branches::Exit;
use crate::trace::control::loops::SHORT_LOOP;
use crate::trace::memory::storage::{Address, Shape, View};
use crate::trace::values::types::same_fields;
use crate::trace::values::value::{Kind, Place, Value, Var};
use crate::trace::{Flow, Model, Output, Stop, Tracer};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::rc::Rc;

/// The floats that leave in scalars. They pass through one buffer, so that loops can be found among
/// them.
struct Staging {
    buffer: BufferId,
    len: usize,
    writes: Vec<Write>,
}

impl Tracer<'_> {
    pub(in crate::trace) fn model(&mut self) -> Flow<Model> {
        let function = self.request.function;
        let span = function.ident.span();
        if self.request.options.purpose != crate::syntax::options::Purpose::Twin
            && self.is_overridden(self.items.model)
        {
            return Err(Stop::error(
                span,
                "an impl has its own version of this method, which these derivatives would not follow; mark the method in each impl instead",
            ));
        }
        self.check_two_float_signature()?;
        let (inputs, mutables) = self.bind_parameters()?;
        let mutables: Rc<[Mutable]> = mutables.into();
        self.interface.mutables = mutables.clone();
        // What copies one parameter may need the length of any other, so it waits for the body.
        let (mut prologue, copies): (Block, Block) = std::mem::take(&mut self.frame().block)
            .into_iter()
            .partition(|stmt| matches!(stmt, Stmt::Residual(_)));
        self.frame().block = copies;
        let result = self.catching(Exit::Return, &mut |this| {
            let value = match this.request.outline {
                Some(outline) => this.outlined_body(outline)?,
                None => this.eval(&function.body)?,
            };
            this.model_result(value, span)
        })?;
        self.require_conversions()?;
        if let Some(sweep) = self.findings.hints.sweeps.first().filter(|_| self.has_two_floats()) {
            return Err(Stop::error(
                sweep.span,
                "a model of two float types cannot take a derivative itself; use one float type in it",
            ));
        }
        let result = self.detached(result, span)?;
        let mut outputs: Vec<Output> = Vec::new();
        self.list_outputs(&result, &mut outputs, span)?;
        let results = outputs.len();
        for mutable in self.output_places(&mutables)? {
            let value = self.value(&Var::whole(mutable.slot));
            let value = self
                .completed(value, &mutable.ty, span)
                .and_then(|value| self.detached(value, span))?;
            self.write(&Var::whole(mutable.slot), value.clone());
            self.list_outputs(&value, &mut outputs, span)?;
        }
        self.flush();
        let body = std::mem::take(&mut self.frame().block);
        let buffer = self.graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
        let mut staging = Staging { buffer, len: 0, writes: Vec::new() };
        self.with_plain_values(|this| {
            mutables.iter().try_for_each(|mutable| this.hand_back(mutable, &mut staging, span))?;
            this.return_value(&result, &mut staging, span)
        })?;
        prologue.append(&mut self.algebra.prologue);
        prologue.extend(
            self.findings.flags.iter().map(|&(needs, flag)| {
                Stmt::pure_residual(code![Glue::Flag(needs), Piece::Def(flag)])
            }),
        );
        self.graph.buffer_mut(buffer).len = Some(staging.len);
        let storage = code!["let mut __h_staged = ", super::buffers::zeros(staging.len), ";"];
        prologue
            .extend([Stmt::residual(storage), Stmt::bind(buffer, code!["&mut __h_staged[..]"])]);
        let is_reshaped = |mutable: &Mutable| {
            mutable.memory.is_none()
                && !has_same_shape(&self.value(&Var::whole(mutable.slot)), &mutable.entry)
        };

        let has_effects = self.changes.are_lasting()
            || self.findings.has_calls
            || mutables.iter().any(is_reshaped);
        let model = Model {
            graph: std::mem::replace(
                &mut self.graph,
                crate::graph::Graph::new(crate::graph::Precision::Double),
            ),
            float: match self.widths.inputs {
                Some(FloatTy::F32) => quote!(f32),
                _ => self.float.clone(),
            },
            two_floats: self.widths.inputs,
            prologue,
            body,
            memories: mutables.iter().filter_map(|mutable| mutable.memory).collect(),
            writes: staging.writes,
            epilogue: std::mem::take(&mut self.frame().block),
            inputs,
            outputs,
            may_overflow: self.integers.may_overflow_unseen(),
            may_fail: self.findings.may_fail,
            has_run_time_structure: false,
            has_effects,
            has_folded_functions: self.findings.has_folded_functions,
            has_calls: self.findings.has_calls || self.facts.algebra.is_used,
            results,
            mutable: mutables
                .iter()
                .map(|mutable| (mutable.part.parameter, !mutable.part.fields.is_empty()))
                .collect(),
            is_wrapped: self.result_type().1.is_some(),
            outlined: self.findings.outlines.iter().cloned().collect(),
            hints: crate::trace::Hints {
                has_run_time_loops: self.facts.has_run_time_loops,
                ..std::mem::take(&mut self.findings.hints)
            },
        };
        let is_overdone = self.control.longest_unrolled() > SHORT_LOOP
            || model.graph.node_count() > 20_000
            || model.writes.len() > 64;
        if !self.facts.has_run_time_loops
            && self.request.kept.is_none()
            && is_overdone
            && model.straight_outputs().is_none()
        {
            self.facts.has_run_time_loops = true;
            self.is_stale = true;
        }
        if self.is_stale {
            self.graph = model.graph;
            return Err(Stop::Restart);
        }
        Ok(model)
    }

    /// The payload of the function's result type, and the variant that wraps it.
    fn result_type(&self) -> (Option<Type>, Option<TokenStream>) {
        let output = &self.request.function.output;
        match &*output.kind {
            TypeKind::Adt(OPTION, payload) => {
                (payload.clone(), Some(quote!(::core::option::Option::Some)))
            }
            TypeKind::Adt(RESULT, payload) => {
                (payload.clone(), Some(quote!(::core::result::Result::Ok)))
            }
            _ => (Some(output.clone()), None),
        }
    }

    /// What the model gives for `return value`. A failure leaves the generated function there and
    /// then.
    pub(in crate::trace) fn model_result(&mut self, value: Value, span: Span) -> Flow<Value> {
        let (payload, wrapper) = self.result_type();
        let value =
            if wrapper.is_some() { self.payload_or_return(&value, false, span)? } else { value };
        if let (Some(TypeKind::Float(_)), Value::Compound(Kind::Tuple | Kind::List(_), _)) =
            (payload.as_ref().map(|ty| &*ty.kind), &value)
        {
            return Err(Stop::error_unless(true, span, "the model expected a float as its result"));
        }
        payload.map_or(Ok(value.clone()), |ty| self.completed(value, &ty, span))
    }

    /// `value` with every float that `ty` shows traced, even if passive code gave it.
    pub(in crate::trace) fn completed(
        &mut self,
        value: Value,
        ty: &Type,
        span: Span,
    ) -> Flow<Value> {
        let value = self.conform(value, ty, span)?;
        match (&value, ty.element(), self.items.fields(ty)) {
            _ if !value.has_opaque() || !self.has_floats(ty) => Ok(value),
            (Value::Opaque(opaque), ..) => self.import(opaque, ty),
            (Value::Compound(kind, parts), element, fields) => {
                let type_at = |index: usize| {
                    element.cloned().or_else(|| Some(fields.as_ref()?.get(index)?.1.clone()))
                };
                let mut complete = |(index, part): (usize, &Value)| {
                    type_at(index)
                        .map_or(Ok(part.clone()), |ty| self.completed(part.clone(), &ty, span))
                };
                Ok(Value::Compound(
                    kind.clone(),
                    Rc::new(parts.iter().enumerate().map(&mut complete).collect::<Flow<_>>()?),
                ))
            }
            _ => Ok(value),
        }
    }

    /// `value` with no read-only memory in it, which no derivative could be seeded in.
    fn detached(&mut self, value: Value, span: Span) -> Flow<Value> {
        match &value {
            Value::Memory(view) if view.at.is_read_only(&self.graph) => {
                self.own_copy(view, view.kind, span)
            }
            Value::Compound(kind, parts)
                if value.any_part(&|part| matches!(part, Value::Memory(_))) =>
            {
                Ok(Value::Compound(
                    kind.clone(),
                    Rc::new(
                        parts
                            .iter()
                            .map(|part| self.detached(part.clone(), span))
                            .collect::<Flow<_>>()?,
                    ),
                ))
            }
            _ => Ok(value),
        }
    }

    /// The mutable places that are outputs, in order. The fields of `self` are workspace unless
    /// they are named.
    fn output_places<'m>(&self, mutables: &'m [Mutable]) -> Flow<Vec<&'m Mutable>> {
        let Some(places) = &self.request.options.outputs else {
            return Ok(mutables
                .iter()
                .filter(|mutable| mutable.part.parameter > 0 || !self.request.function.has_receiver)
                .collect());
        };
        let parts = named_parts(self.request, places).map_err(Stop::refused)?;
        let find = |(part, place): (&Part, &crate::syntax::options::PlacePath)| {
            let found = mutables.iter().find(|mutable| {
                mutable.part.parameter == part.parameter
                    && same_fields(&mutable.part.fields, &part.fields)
            });
            found.ok_or_else(|| {
                Stop::error(
                    place.root.span(),
                    format!(
                        "`{place}` cannot be an output; only a `&mut` parameter or a field of one \
                         can"
                    ),
                )
            })
        };
        parts.iter().zip(places).map(find).collect()
    }

    fn list_outputs(&mut self, value: &Value, outputs: &mut Vec<Output>, span: Span) -> Flow<()> {
        match value {
            Value::Number(number) if number.ty.is_some_and(|ty| !self.is_traced(ty)) => {}
            Value::Number(_) | Value::Float(_) | Value::Single(_) | Value::Neutral(_) => {
                outputs.push(Output::Scalar(self.any_float(value, span)?))
            }
            Value::Compound(Kind::Record(adt), _)
                if (adt.has_tag() || !adt.is_declared) && self.is_active(value) =>
            {
                let advice = "return a tuple or a struct. One of another crate needs `#[derive(rolldiff::Flat)]`";
                return Err(Stop::error(
                    span,
                    format!(
                        "a model cannot tell the order of the floats in `{}`; {advice}",
                        adt.name
                    ),
                ));
            }
            Value::Compound(Kind::Record(adt), _) if adt.has_tag() => {}
            Value::Compound(Kind::Algebra(_), _) if !value.is_plain_algebra() => {
                return Err(Stop::error(
                    span,
                    "a model cannot return a view or a factorisation; return an owned matrix or \
                     array",
                ));
            }
            Value::Compound(_, parts) => {
                parts.iter().try_for_each(|part| self.list_outputs(part, outputs, span))?
            }
            Value::Memory(view) if view.element.is_jagged() => {
                let flat = self.new_var(Value::list(ListKind::Vec, Vec::new()));
                self.gather_floats(value, &flat, span)?;
                self.list_outputs(&self.value(&flat), outputs, span)?;
            }
            Value::Memory(view) => {
                let each = view.element.size(&mut self.graph)[0];
                let len = self.graph.integer(IntOp::Mul, view.len, each);
                outputs.extend((self.graph.as_int(len) != Some(0)).then_some(Output::Memory {
                    buffer: view.at.storage.floats,
                    start: view.at.floats,
                    len,
                }));
            }
            Value::Unmeasured(_) => return Err(Stop::error(span, crate::trace::facts::UNMEASURED)),
            _ if self.is_active(value) => {
                return Err(Stop::error(
                    span,
                    "a model must return differentiated values as floats, or in arrays, tuples, \
                     structs and `Vec`s",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    pub(in crate::trace) fn gather_floats(
        &mut self,
        value: &Value,
        flat: &Var,
        span: Span,
    ) -> Flow<()> {
        match value {
            // Only the values of this list are read, so they need not keep their types.
            &Value::Single(node) => self.gather_floats(&Value::Float(node), flat, span),
            Value::Float(_) => self.push(&Place::Var(flat.clone()), value.clone(), span),
            Value::Compound(_, parts) => {
                parts.iter().try_for_each(|part| self.gather_floats(part, flat, span))
            }
            Value::Memory(view) => self.for_indices(view.len, span, &mut |this, index| {
                let item = this.element_at(view, index);
                let item = this.peek(&item);
                this.gather_floats(&item, flat, span)
            }),
            _ => Ok(()),
        }
    }

    /// The floats of `value`, in order, if it is a float or nested lists of them.
    fn plain_floats(&mut self, value: &Value, floats: &mut Vec<NodeId>) -> Option<()> {
        match value {
            Value::Compound(Kind::List(kind), items)
                if *kind != ListKind::Vec || floats.is_empty() =>
            {
                items.iter().try_for_each(|item| {
                    let is_jagged = matches!(item, Value::Compound(Kind::List(ListKind::Vec), _));
                    self.plain_floats(item, floats).filter(|()| !is_jagged)
                })
            }
            _ if value.is_float() => {
                self.any_float(value, self.span).ok().map(|node| floats.push(node))
            }
            _ => None,
        }
    }

    /// `value` as it is read back from the staging buffer.
    fn staged(&mut self, value: &Value, staging: &mut Staging) -> Value {
        let mut floats: Vec<NodeId> = Vec::new();
        let shape = self
            .plain_floats(value, &mut floats)
            .filter(|()| !floats.is_empty())
            .and_then(|()| self.shape_of(value));
        let at = Address {
            floats: self.graph.int(staging.len as i64),
            ..self.storage_of(Some(staging.buffer), None)
        };
        match (shape, value) {
            (Some(shape), _) => {
                staging.writes.extend(
                    floats.iter().zip(staging.len..).map(|(&value, index)| Write {
                        buffer: staging.buffer,
                        index,
                        value,
                    }),
                );
                staging.len += floats.len();
                match (&*shape, value) {
                    (
                        Shape::Array(element, _) | Shape::Vec(element),
                        Value::Compound(Kind::List(kind), _),
                    ) => Value::Memory(Rc::new(View {
                        at,
                        len: self.value_len(value),
                        element: element.clone(),
                        kind: *kind,
                        source: None,
                    })),
                    _ => self.load_element(&at, &shape),
                }
            }
            (None, Value::Compound(kind, parts)) => Value::Compound(
                kind.clone(),
                Rc::new(parts.iter().map(|part| self.staged(part, staging)).collect()),
            ),
            _ => value.clone(),
        }
    }

    fn return_value(&mut self, result: &Value, staging: &mut Staging, span: Span) -> Flow<()> {
        let (payload, wrapper) = self.result_type();
        let result = self.spelt_as(result, payload.as_ref());
        let staged = self.staged(&result, staging);
        let mut tokens = self.render(&staged, span)?;
        if payload
            .is_some_and(|ty| matches!(*ty.kind, TypeKind::Vec(_)) && self.items.is_boxed(&ty))
        {
            tokens = quote!(#tokens.into());
        }
        self.emit(Stmt::residual(code![
            &wrapper.map_or(tokens.clone(), |wrapper| quote!(#wrapper(#tokens)))
        ]));
        Ok(())
    }

    /// The positions of the mutable places that the caller keeps from call to call: `self`, and
    /// workspace.
    fn state_places(&self) -> Vec<usize> {
        let outputs = self.output_places(&self.interface.mutables).unwrap_or_default();
        let is_state = |mutable: &Mutable| {
            let is_receiver = mutable.part.parameter == 0 && self.request.function.has_receiver;
            is_receiver || !outputs.iter().any(|output| std::ptr::eq(*output, mutable))
        };
        (0..self.interface.mutables.len())
            .filter(|&at| is_state(&self.interface.mutables[at]))
            .collect()
    }

    pub(in crate::trace) fn has_state_to_hand_back(&self) -> bool {
        !self.state_places().is_empty()
    }

    /// Leaves that state as the model has it now, before an error returns.
    pub(in crate::trace) fn hand_back_state(&mut self, span: Span) -> Flow<()> {
        let mutables = self.interface.mutables.clone();
        for mutable in self.state_places().into_iter().map(|at| &mutables[at]) {
            let value = self.value(&Var::whole(mutable.slot));
            match (mutable.memory, &value) {
                (Some((buffer, _)), Value::Memory(view)) if view.at.storage.floats == buffer => {}
                (Some((buffer, _)), _) => {
                    let element = self.element_shape(&mutable.entry);
                    let at = self.storage_of(Some(buffer), None);
                    self.copy_elements(
                        &at,
                        element.as_deref().unwrap_or(&Shape::Float),
                        &value,
                        span,
                    )?;
                }
                (None, _) => {
                    let spelt = self.spelt_as(&value, Some(&mutable.ty));
                    let place = self.opaque_tokens(&mutable.opaque)?;

                    self.with_plain_values(|this| {
                        this.assign_back(
                            &place,
                            Some(&mutable.ty),
                            &spelt,
                            Some(&mutable.entry),
                            span,
                        )
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Gives the caller what the model has left in a mutable place.
    fn hand_back(&mut self, mutable: &Mutable, staging: &mut Staging, span: Span) -> Flow<()> {
        let value = self.value(&Var::whole(mutable.slot));
        let Some((buffer, _)) = mutable.memory else {
            if value.is_same(&mutable.entry)
                && !value.any_part(&|part| matches!(part, Value::Memory(_)))
            {
                return Ok(());
            }
            let spelt = self.spelt_as(&value, Some(&mutable.ty));
            let place = self.opaque_tokens(&mutable.opaque)?;
            let staged = self.staged(&spelt, staging);
            return self.assign_back(
                &place,
                Some(&mutable.ty),
                &staged,
                Some(&mutable.entry),
                span,
            );
        };
        let mut now: Vec<NodeId> = Vec::new();
        let mut before: Vec<NodeId> = Vec::new();
        match (&value, &mutable.entry) {
            (Value::Memory(view), Value::Memory(entry))
                if view.at.storage.floats == buffer && view.len == entry.len => {}
            (_, Value::Memory(_)) => {
                self.facts.resized.extend(mutable.local);
                self.is_stale = mutable.local.is_some();
            }
            _ if self
                .plain_floats(&value, &mut now)
                .and(self.plain_floats(&mutable.entry, &mut before))
                .is_some() =>
            {
                let changed =
                    now.iter().zip(&before).enumerate().filter(|(_, (now, before))| now != before);
                staging.writes.extend(changed.map(|(index, (&value, _))| Write {
                    buffer,
                    index,
                    value,
                }));
            }
            _ => {
                let element = self.element_shape(&mutable.entry);
                let at = self.storage_of(Some(buffer), None);
                self.copy_elements(&at, element.as_deref().unwrap_or(&Shape::Float), &value, span)?;
            }
        }
        Ok(())
    }

    /// `place = value`, part by part, so that the caller's memory is reused. `entry` is what it was.
    fn assign_back(
        &mut self,
        place: &TokenStream,
        ty: Option<&Type>,
        value: &Value,
        entry: Option<&Value>,
        span: Span,
    ) -> Flow<()> {
        let fields = ty.and_then(|ty| self.items.fields(ty));
        match (value, fields) {
            (Value::Compound(Kind::Algebra(_), _), _) => {
                self.assign_algebra(place, ty, value, span)
            }
            (Value::Compound(_, parts), Some(fields)) => {
                fields.iter().zip(parts.iter()).enumerate().try_for_each(|(at, ((field, ty), part))| { if matches!(part, Value::Opaque(opaque) if opaque.place().is_some_and(|own| own.tokens.to_string() == field.of(place, false).to_string())) { return Ok(()); }
self.assign_back(&field.of(place, true), Some(ty), part, entry.and_then(|entry| entry.parts().get(at)), span)
                })
            }
            _ if value.is_sequence() => {
                let len = self.value_len(value);
                let is_vec = ty.is_some_and(|ty| {
                    matches!(*ty.kind, TypeKind::Vec(_)) && !self.items.is_boxed(ty)
                });
                if is_vec && entry.filter(|entry| entry.is_sequence()).is_none_or(|entry| self.value_len(entry) != len) {
                    let len = self.render(&Value::size(len), span)?;
                    self.statement(
                        quote!(#place.resize_with(#len, ::core::default::Default::default);),
                    );
                }
                self.for_indices(len, span, &mut |this, index| {
                    let item = this.item(Place::Value(value.clone()), index, span)?;
                    let at = this.render(&Value::size(index), span)?;
                    let item = this.peek(&item);
                    this.assign_back(
                        &quote!(#place[#at]),
                        ty.and_then(Type::element),
                        &item, None, span,
                    )
                })
            }
            _ => {
                let tokens = self.render(value, span)?;
                if tokens.to_string() != place.to_string() {
                    self.statement(quote!(#place = #tokens;));
                }
                Ok(())
            }
        }
    }
}

/// Whether the two differ in nothing but their floats.
fn has_same_shape(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Memory(a), Value::Memory(b)) => a.len == b.len && !a.element.is_jagged(),
        (Value::Compound(_, a), Value::Compound(_, b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| has_same_shape(a, b))
        }
        _ => a.is_float() || a.is_same(b),
    }
}
