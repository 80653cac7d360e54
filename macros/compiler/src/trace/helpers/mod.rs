//! Calls of helpers elsewhere, which hand over their partials at run time.
//!
//! The result is the helper's value plus its Taylor polynomial in the arguments' perturbations.
//! Those are zero, so the value stays, and every derivative up to the second comes out of the
//! ordinary rules.

pub mod callee;
pub mod dense;
mod lent;
mod listed;
mod products;

use crate::graph::{self, NodeId, Piece, Prim, Stmt, code};
use crate::syntax::options::Purpose;
use crate::syntax::tree::{ListKind, Site, Type, TypeKind};
use crate::trace::builtins::sequences::relisted;
use crate::trace::helpers::callee::Callee;
use crate::trace::memory::storage::Shape;
use crate::trace::values::value::{Kind, Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use dense::DenseCall;
pub(super) use lent::holds_floats;
use listed::Segment;
pub(super) use listed::is_of_floats;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::rc::Rc;

/// What rules write for a value without its derivative, and for a perturbation times a factor.
pub const STOP_GRADIENT: &str = "__rolldiff_stop_gradient";
pub const PERTURBED: &str = "__rolldiff_perturbed";

/// What a call passes.
struct Given {
    /// The differentiated floats.
    inputs: Vec<Segment>,
    /// The entries of `Arguments`.
    ranges: Vec<Piece>,
    /// A bit for each differentiated argument, and for each that the helper may write floats to.
    active: u64,
    mutable: u64,
}

enum Partials {
    /// For each float of the result, its Taylor polynomial.
    Terms(Value),
    Listed {
        jet: Ident,
        inputs: Vec<Segment>,
    },
}

/// A call that has been emitted.
struct Made {
    partials: Partials,
    /// Each `&mut` argument's place, and the passive copy that the helper has written.
    lent: Vec<(Place, Value, Option<Type>)>,
    /// Whether a row for the variance follows that of the result.
    has_variance: bool,
    site: Site,
    span: Span,
}

impl Tracer<'_> {
    /// The functions that rules are written with.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        args: &[Value],
        span: Span,
    ) -> Flow<Option<Value>> {
        Ok(Some(Value::Float(match (name, args) {
            (STOP_GRADIENT, [value]) => self
                .float(value, span)
                .map(|value| self.graph.math(Prim::StopGradient, &[value]))?,
            (PERTURBED, [value, factor]) => {
                let value = self.float(value, span)?;
                let factor = self.float(factor, span)?;
                self.perturbed(value, factor)
            }
            _ => return Ok(None),
        })))
    }

    pub(super) fn perturbed(&mut self, value: NodeId, factor: NodeId) -> NodeId {
        let perturbation = self.graph.math(Prim::Perturbation, &[value]);
        self.graph.math(Prim::MulStrongZero, &[perturbation, factor])
    }

    pub(super) fn helper_call(
        &mut self,
        callee: Callee,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Value> {
        self.findings.has_calls = true;
        let name: Rc<str> = callee.name().into();
        self.limit_order(&name, span)?;
        if !self.graph.names.callees.contains(&name) {
            self.graph.names.callees.push(name);
        }
        let is_telling = |ty: &Type| {
            let is_unit = matches!(&*ty.kind, TypeKind::Tuple(parts) if parts.is_empty());
            is_unit || ty.ty.is_known() && self.has_floats(ty)
        };
        let declared = self.expected(site).filter(|ty| {
            is_telling(ty)
                || matches!(&*ty.kind, TypeKind::Adt(_, Some(payload)) if is_telling(payload))
        });
        let ty = match callee {
            Callee::Hidden { output, .. } if output.ty.is_known() => output.clone(),
            _ => self
                .facts
                .results
                .get(&site)
                .cloned()
                .or(declared)
                .unwrap_or_else(|| self.guessed_float()),
        };
        let (payload, wrapper) = if let TypeKind::Adt(id, Some(payload)) = &*ty.kind {
            (payload, Some(*id))
        } else {
            (&ty, None)
        };
        let given = self.given(args, span)?;
        let rows = self.dense_rows(payload)?;
        let is_float = matches!(*payload.kind, TypeKind::Float(_)) && rows == Some(1);
        let has_variance = is_float && given.mutable == 0;
        let mut made = Made {
            partials: Partials::Terms(Value::Uninit),
            lent: Vec::new(),
            has_variance,
            site,
            span,
        };
        let returned = match (rows, self.few_inputs(&given)) {
            (Some(rows), Some(inputs)) if self.may_be_dense(rows, inputs.len()) => {
                let jet = code![
                    format!(
                        "{}, {}, {}>::new(__rt::Arguments(&[",
                        inputs.len(),
                        self.wants_second(),
                        given.active
                    ),
                    given.ranges,
                    "]))"
                ];
                let call =
                    DenseCall { callee, args: args.to_vec(), inputs, jet, has_variance, span };

                let (returned, terms) = if wrapper.is_some() {
                    self.open_call(call, rows)?
                } else {
                    self.closed_call(call, payload, rows)?
                };
                made.partials = Partials::Terms(terms);
                returned
            }
            _ => self.listed_call(callee, args, given, &mut made)?,
        };
        let Some(id) = wrapper else {
            return self.with_derivatives(&made, returned, payload, Vec::new());
        };
        self.on_outcome(&returned, span, &mut |this, success, error| {
            let success = match success {
                Some(opaque @ Value::Opaque(_)) => {
                    Some(this.with_derivatives(&made, opaque, payload, vec![0])?)
                }
                other => other,
            };
            let error = error.map(|error| this.tainted(error));
            this.outcome(id, success, error, span)
        })
    }

    /// Code for whether a helper is to give its second partials.
    pub(super) fn wants_second(&self) -> &'static str {
        if self.nesting.depth > 0 { "true" } else { crate::graph::glue::SECOND }
    }

    /// An error may hold the value of an argument.
    fn tainted(&mut self, error: Value) -> Value {
        let Value::Opaque(opaque) = &error else { return error };
        Value::Opaque(Rc::new(crate::trace::passive::opaque::OpaqueData::new(
            opaque.form(),
            graph::Dependence::Active,
            opaque.span,
        )))
    }

    fn given(&mut self, args: &[Value], span: Span) -> Flow<Given> {
        let mut given = Given { inputs: Vec::new(), ranges: Vec::new(), active: 0, mutable: 0 };
        for (position, arg) in args.iter().enumerate() {
            let bit = 1u64
                .checked_shl(position as u32)
                .ok_or_else(|| Stop::error(span, "a helper can have at most 64 parameters"))?;
            let value = self.behind_references(Place::Value(arg.clone())).1;
            if self.is_active(&value) {
                let [start, len] = self.add_segment(&mut given.inputs, &value, span)?;
                let number = |id: NodeId| {
                    self.graph.as_int(id).map_or(code![id], |known| code![known.to_string()])
                };
                given.ranges.extend(code![
                    format!("({position}, "),
                    number(start),
                    ", ",
                    number(len),
                    "), "
                ]);
                given.active |= bit;
            }
            if matches!(arg, Value::Ref { mutable: true, .. }) && lent::holds_floats(&value) {
                given.mutable |= bit;
            }
        }
        Ok(given)
    }

    /// The differentiated floats, if their number is known and the helper writes none.
    fn few_inputs(&mut self, given: &Given) -> Option<Vec<NodeId>> {
        let mut nodes: Vec<NodeId> = Vec::new();
        for segment in &given.inputs {
            let Value::Compound(_, floats) = self.peek(&segment.floats) else { return None };
            for float in floats.iter() {
                let &Value::Float(node) = float else { return None };
                nodes.push(node);
            }
        }
        (given.mutable == 0).then_some(nodes)
    }

    /// Emits a call that lists its partials, and gives its result.
    fn listed_call(
        &mut self,
        callee: Callee,
        args: &[Value],
        given: Given,
        made: &mut Made,
    ) -> Flow<Value> {
        let Given { inputs, ranges, active, mutable } = given;
        let span = made.span;
        let mut tokens: Vec<TokenStream> = Vec::new();
        for (position, arg) in args.iter().enumerate() {
            tokens.push(if mutable >> position & 1 == 1 {
                let (place, value) = self.behind_references(Place::Value(arg.clone()));
                let (copy, ty, lend) = self.lend(&value, span)?;
                made.lent.push((place, copy, ty));
                lend
            } else if self.is_active(arg) {
                self.with_plain_values(|this| this.render(arg, span))?
            } else {
                self.render(arg, span)?
            });
        }
        let jet = self.fresh_name();
        let arguments = self.name(code!["[", ranges, "]"]);
        let rest = format!(
            ", {}, {active}, {mutable}>::new(__rt::Arguments(&{arguments}));",
            self.wants_second()
        );
        self.emit_storage(
            code![format!("let mut {jet} = __rt::ListJet::<"), Piece::FloatType, rest],
            true,
        );
        let call = callee.spell(
            &tokens,
            &jet,
            self.request.options.purpose == Purpose::ImplicitHelper,
            span,
        );
        let returned = self.deferred(call, graph::Dependence::Discrete, span);
        self.flush();
        made.partials = Partials::Listed { jet, inputs };
        Ok(returned)
    }

    /// `value` with its literals and its passive parts as floats, so that it has the floats that
    /// the helper sees.
    pub(super) fn all_traced(&mut self, value: &Value, span: Span) -> Flow<Value> {
        match value {
            Value::Compound(Kind::Record(adt), _) if adt.has_tag() || !adt.is_declared => {
                Err(Stop::error(span, UNPASSABLE))
            }
            Value::Compound(kind, parts) => {
                let mut traced = |part: &Value| {
                    if matches!((kind, part), (Kind::Record(_), Value::Opaque(_))) {
                        Ok(part.clone())
                    } else {
                        self.all_traced(part, span)
                    }
                };
                Ok(Value::Compound(
                    kind.clone(),
                    Rc::new(parts.iter().map(&mut traced).collect::<Flow<_>>()?),
                ))
            }
            Value::Opaque(opaque) if !opaque.hides_traced_fields() && !opaque.is_tainted() => {
                self.float(value, span).map(Value::Float)
            }
            Value::Number(_) | Value::Float(_) | Value::Single(_) => {
                self.float(value, span).map(Value::Float)
            }
            Value::Ref { .. } => {
                self.referent(value).and_then(|target| self.all_traced(&target, span))
            }
            Value::Int(..) | Value::Bool(_) | Value::Memory(_) => Ok(value.clone()),
            _ => Err(Stop::error(span, UNPASSABLE)),
        }
    }

    /// A passive copy of `value` for a helper to write: the copy, its type if it must be read back,
    /// and a `&mut` to it.
    fn lend(&mut self, value: &Value, span: Span) -> Flow<(Value, Option<Type>, TokenStream)> {
        if let Value::Memory(view) = value
            && view.kind != ListKind::Array
            && matches!(*view.element, Shape::Float)
        {
            let copy = self.build_list(ListKind::Slice, view.len, span, &mut |this, index| {
                let item = this.element_at(view, index);
                let item = this.peek(&item);
                this.intrinsic(STOP_GRADIENT, &[item], span)
                    .map(|stop_gradient| stop_gradient.unwrap_or(Value::Uninit))
            })?;
            if view.kind == ListKind::Vec {
                return self.lend_vec(&copy, span);
            }
            if matches!(copy, Value::Memory(_)) {
                return self
                    .render(&Value::reference(Place::Value(copy.clone()), true), span)
                    .map(|tokens| (copy, None, tokens));
            }
        }
        let ty = self.type_of(value).ok_or_else(|| Stop::error(span, UNPASSABLE))?;
        let tokens = self.with_plain_values(|this| this.render(value, span))?;
        let name = self.fresh_name();
        self.statement(quote!(let mut #name = #tokens;));
        let form = crate::trace::passive::opaque::Root::new(
            crate::trace::passive::opaque::RootKind::Variable,
            self.frames.len(),
        )
        .place(quote!(#name));
        Ok((
            Value::Opaque(Rc::new(crate::trace::passive::opaque::OpaqueData::new(
                form,
                graph::Dependence::Discrete,
                span,
            ))),
            Some(ty),
            quote!(&mut #name),
        ))
    }

    /// The same for floats in a `Vec`, whose length the helper may change.
    fn lend_vec(&mut self, floats: &Value, span: Span) -> Flow<(Value, Option<Type>, TokenStream)> {
        let slice = self.render_place(&Place::Value(floats.clone()), false, span)?;
        let name = self.fresh_name();
        let float = self.float.clone();
        self.statement(quote!(let mut #name = __rt::LentVec::<#float>::of(&#slice);));

        let form = crate::trace::passive::opaque::Root::new(
            crate::trace::passive::opaque::RootKind::Variable,
            self.frames.len(),
        )
        .place(quote!(#name.floats));
        let copy = Value::Opaque(Rc::new(crate::trace::passive::opaque::OpaqueData::new(
            form,
            graph::Dependence::Discrete,
            span,
        )));
        let ty = Type::new(TypeKind::Vec(self.guessed_float()), quote!(_));
        Ok((copy, Some(ty), quote!(&mut #name.floats)))
    }

    /// The result `returned`, of type `ty`, with its derivatives. The `&mut` arguments get theirs
    /// too.
    fn with_derivatives(
        &mut self,
        made: &Made,
        returned: Value,
        ty: &Type,
        path: Vec<usize>,
    ) -> Flow<Value> {
        let span = made.span;
        let mut outputs: Vec<Value> = Vec::new();
        for (_, copy, ty) in &made.lent {
            outputs.push(if let (Value::Opaque(opaque), Some(ty)) = (copy, ty) {
                self.import(opaque, ty)?
            } else {
                copy.clone()
            });
        }
        outputs.push(if let Value::Opaque(opaque) = &returned {
            self.import(opaque, ty)?
        } else {
            returned
        });
        let outputs = Value::tuple(outputs);
        let terms = match &made.partials {
            Partials::Terms(terms) => terms.clone(),
            Partials::Listed { jet, inputs } => {
                self.polynomials(jet, inputs, &outputs, made.has_variance, span)?
            }
        };
        let cursor = self.new_counter();
        let Value::Compound(_, outputs) = self.add_terms(&outputs, &terms, &cursor, span)? else {
            unreachable!("a tuple stays one")
        };
        for ((place, ..), value) in made.lent.iter().zip(outputs.iter()) {
            self.write_over(place, value, span)?;
        }
        let result = outputs[outputs.len() - 1].clone();
        if let (Value::Float(node), true) = (&result, made.has_variance) {
            let row = self.advance(&cursor)?;
            let variance = self.float_at(&terms, row, span)?;
            self.findings.hints.variances.insert(*node, variance);
        }
        self.note_guesses(&result, ty, made.site, path);
        Ok(result)
    }

    /// `*place = value`, where an array or a slice keeps its own memory.
    pub(super) fn write_over(&mut self, place: &Place, value: &Value, span: Span) -> Flow<()> {
        let is_vec = |old: &Value| {
            matches!(old, Value::Compound(Kind::List(ListKind::Vec), _))
                || matches!(old, Value::Memory(view) if view.kind == ListKind::Vec)
        };
        if is_vec(&self.peek(place)) && value.is_sequence() {
            return self.store(place, relisted(value.clone(), |_| ListKind::Vec), span);
        }
        if !value.is_sequence() {
            return self.store(place, value.clone(), span);
        }
        let len = self.len_at(place);
        self.for_indices(len, span, &mut |this, index| {
            let to = this.item(place.clone(), index, span)?;
            let from = this.item(Place::Value(value.clone()), index, span)?;
            this.load(&from, span).and_then(|item| this.store(&to, item, span))
        })
    }

    pub(super) fn read_pure(&mut self, ty: graph::Ty, code: Vec<Piece>) -> NodeId {
        let var = self.graph.var(ty, self.scope(), graph::Dependence::Passive);
        self.emit(Stmt::pure_residual(code![Piece::Def(var), " = ", code, ";"]));
        var
    }

    /// `value` with the next of `terms` added to each of its floats.
    pub(super) fn add_terms(
        &mut self,
        value: &Value,
        terms: &Value,
        cursor: &Var,
        span: Span,
    ) -> Flow<Value> {
        self.map_floats(value, span, &mut |this, node| {
            let term = this.advance(cursor).and_then(|index| this.float_at(terms, index, span))?;
            Ok(this.graph.math(Prim::LooseAdd, &[node, term]))
        })
    }

    /// `value` with what `change` makes of each of its floats, in order.
    pub(super) fn map_floats(
        &mut self,
        value: &Value,
        span: Span,
        change: &mut dyn FnMut(&mut Self, NodeId) -> Flow<NodeId>,
    ) -> Flow<Value> {
        match value {
            &Value::Float(node) => change(self, node).map(Value::Float),
            Value::Compound(kind, parts) => Ok(Value::Compound(
                kind.clone(),
                Rc::new(
                    parts
                        .iter()
                        .map(|part| self.map_floats(part, span, change))
                        .collect::<Flow<_>>()?,
                ),
            )),
            Value::Memory(view) => {
                self.build_list(view.kind, view.len, span, &mut |this, index| {
                    let item = this.element_at(view, index);
                    let item = this.peek(&item);
                    this.map_floats(&item, span, change)
                })
            }
            _ => Ok(value.clone()),
        }
    }
}

const UNPASSABLE: &str = "a differentiated value can go to a helper elsewhere only as floats, or \
    in arrays, slices, tuples and visible structs of them; pass the floats";
