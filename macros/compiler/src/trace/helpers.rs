//! Calls of helpers elsewhere, which hand over their partials at run time.
//!
//! The result is the helper's value plus its Taylor polynomial in the arguments' displacements. Those are zero, so the
//! value stays, and every derivative up to the second comes out of the ordinary rules.
//!
//! The result's type is unknown. It is taken for a float until a use says otherwise, and rustc checks the outcome.

use super::host::Host;
use super::memory::{Shape, View};
use super::value::{Kind, Place, Value, Var};
use super::{Flow, Stop, Tracer};
use crate::graph::{self, IntOp, NodeId, Op, Piece, Prim, Stmt, code};
use crate::syntax::options::Derivative;
use crate::syntax::tree::{AdtId, ListKind, Site, Type, TypeKind};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::rc::Rc;
use syn::ext::IdentExt;

/// What rules write for a value without its slope, and for a displacement times a factor.
pub const FROZEN: &str = "__rolldiff_frozen";
pub const DISPLACED: &str = "__rolldiff_displaced";

/// Up to this many differentiated floats, a scalar helper's partials stay in registers.
const FEW_FLOATS: i64 = 8;

/// The hidden function of a companion, or of the method `sibling`. Where that is missing, rustc prints its name.
pub fn jet_name(sibling: Option<&Ident>) -> Ident {
    match sibling {
        Some(name) => format_ident!("__{}_with_a_model_attribute", name.unraw(), span = name.span()),
        None => Ident::new("__jet", Span::call_site()),
    }
}

pub enum Callee<'a> {
    Path(&'a TokenStream),
    /// The receiver is the first argument.
    Method(&'a Ident),
}

/// A float of a helper's result whose type has only been guessed: the call, and the way to it in the result.
pub struct Guess {
    pub node: NodeId,
    site: Site,
    path: Vec<usize>,
}

/// A call that has been emitted.
struct Made {
    jet: Ident,
    /// The differentiated floats, as one list.
    inputs: Var,
    is_scalar: bool,
    /// Each `&mut` argument's place, and the passive copy that the helper has written.
    lent: Vec<(Place, Value, Option<Type>)>,
    site: Site,
    span: Span,
}

impl Tracer<'_> {
    /// The functions that rules are written with.
    pub(super) fn intrinsic(&mut self, name: &str, args: &[Value], span: Span) -> Flow<Option<Value>> {
        Ok(Some(Value::Float(match (name, args) {
            (FROZEN, [value]) => self.float(value, span).map(|value| self.graph.math(Prim::Frozen, &[value]))?,
            (DISPLACED, [value, factor]) => {
                let (value, factor): (NodeId, NodeId) = (self.float(value, span)?, self.float(factor, span)?);
                self.displaced(value, factor)
            }
            _ => return Ok(None),
        })))
    }

    fn displaced(&mut self, value: NodeId, factor: NodeId) -> NodeId {
        let displacement: NodeId = self.graph.math(Prim::Displacement, &[value]);
        self.graph.math(Prim::ZeroWins, &[displacement, factor])
    }

    pub(super) fn helper_call(&mut self, callee: Callee, args: &[Value], site: Site, span: Span) -> Flow<Value> {
        self.has_calls = true;
        let ty: Type = self.facts.results.get(&site).cloned().unwrap_or_else(|| self.guessed_float());
        let payload: &Type = if let TypeKind::Adt(_, Some(payload)) = &*ty.kind { payload } else { &ty };
        let (made, returned): (Made, Host) =
            self.emit_call(callee, args, matches!(*payload.kind, TypeKind::Float(_)), site, span)?;
        let TypeKind::Adt(id, Some(_)) = *ty.kind else {
            return self.with_slopes(&made, &returned, payload, Vec::new());
        };
        self.on_outcome(&Value::Host(returned), span, &mut |this, success, error| {
            let success: Option<Value> = match success {
                Some(Value::Host(host)) => Some(this.with_slopes(&made, &host, payload, vec![0])?),
                other => other,
            };
            let error: Option<Value> = error.map(|error| this.tainted(error));
            this.outcome(id, success, error, span)
        })
    }

    fn guessed_float(&self) -> Type {
        Type::new(TypeKind::Float(self.own_float()), TokenStream::new())
    }

    /// An error may hold the value of an argument.
    fn tainted(&mut self, error: Value) -> Value {
        let Value::Host(host) = &error else { return error };
        Value::Host(Rc::new(super::host::HostData::new(host.form(), graph::Dependence::Active, host.span)))
    }

    fn emit_call(
        &mut self,
        callee: Callee,
        args: &[Value],
        gives_float: bool,
        site: Site,
        span: Span,
    ) -> Flow<(Made, Host)> {
        let inputs: Var = self.new_var(Value::list(ListKind::Vec, Vec::new()));
        let (mut stretches, mut tokens, mut lent) = (Vec::<Piece>::new(), Vec::<TokenStream>::new(), Vec::new());
        let (mut active, mut mutable): (u64, u64) = (0, 0);
        for (position, arg) in args.iter().enumerate() {
            let bit: u64 = 1u64
                .checked_shl(position as u32)
                .ok_or_else(|| Stop::error(span, "a helper can have at most 64 parameters"))?;
            let (place, value): (Place, Value) = self.behind_references(Place::Value(arg.clone()));
            if self.is_active(&value) {
                let (start, floats): (NodeId, Value) =
                    (self.len_at(&Place::Var(inputs.clone())), self.all_traced(&value, span)?);
                self.gather_floats(&floats, &inputs, span)?;
                let end: NodeId = self.len_at(&Place::Var(inputs.clone()));
                stretches.extend(code![
                    format!("({position}, "),
                    start,
                    ", ",
                    self.graph.integer(IntOp::Sub, end, start),
                    "), "
                ]);
                active |= bit;
            }
            let has_floats: bool = value.any_part(&|part| {
                part.is_float()
                    || matches!(part, Value::Memory(view) if view.element.any(&|shape| matches!(shape, Shape::Float)))
            });
            tokens.push(if matches!(arg, Value::Ref { mutable: true, .. }) && has_floats {
                mutable |= bit;
                let (copy, ty, lend) = self.lend(&value, span)?;
                lent.push((place, copy, ty));
                lend
            } else if self.is_active(arg) {
                self.sinking(|this| this.render(arg, span))?
            } else {
                self.render(arg, span)?
            });
        }
        let count: NodeId = self.len_at(&Place::Var(inputs.clone()));
        let few: Option<i64> =
            self.graph.as_int(count).filter(|&count| gives_float && lent.is_empty() && self.may_be_dense(count));
        let (jet, arguments) = (self.fresh_name(), self.name(code!["[", stretches, "]"]));
        let kind: String = few.map_or(format!("ListJet::<__F, __SECOND, {active}, {mutable}>"), |count| {
            format!("ScalarJet::<__F, {count}, __SECOND, {active}>")
        });
        self.emit(Stmt::host(code![format!("let mut {jet} = __rt::{kind}::new(__rt::Arguments(&{arguments}));")]));
        let returned: Value = self.deferred(spell(callee, &tokens, &jet, span), graph::Dependence::Discrete, span);
        self.flush();
        let Value::Host(returned) = returned else { unreachable!("a deferred call is passive data") };
        Ok((Made { jet, inputs, is_scalar: few.is_some(), lent, site, span }, returned))
    }

    /// Whether taking every partial by `count` floats for nonzero adds nothing to a structure that is asked for.
    fn may_be_dense(&self, count: i64) -> bool {
        let options = self.request.options;
        let widens = |kind: Derivative| kind.is_sparse() && (count > 1 || matches!(kind, Derivative::Hessian { .. }));
        count <= FEW_FLOATS && !options.is_helper && !options.derivatives.iter().any(|derivative| widens(derivative.0))
    }

    /// `value` with its literals and its passive parts as floats, so that it has the floats that the helper sees.
    fn all_traced(&mut self, value: &Value, span: Span) -> Flow<Value> {
        match value {
            Value::Compound(Kind::Record(adt), _) if adt.has_tag() || !adt.is_declared => {
                Err(Stop::error(span, UNPASSABLE))
            }
            Value::Compound(kind, parts) => {
                let mut traced = |part: &Value| {
                    if matches!((kind, part), (Kind::Record(_), Value::Host(_))) {
                        Ok(part.clone())
                    } else {
                        self.all_traced(part, span)
                    }
                };
                Ok(Value::Compound(kind.clone(), Rc::new(parts.iter().map(&mut traced).collect::<Flow<_>>()?)))
            }
            Value::Host(host) if !host.hides_traced_fields() && !host.is_tainted() => {
                self.float(value, span).map(Value::Float)
            }
            Value::Number(_) | Value::Float(_) => self.float(value, span).map(Value::Float),
            Value::Ref { .. } => self.referent(value).and_then(|target| self.all_traced(&target, span)),
            Value::Int(..) | Value::Bool(_) | Value::Memory(_) => Ok(value.clone()),
            _ => Err(Stop::error(span, UNPASSABLE)),
        }
    }

    /// A passive copy of `value` for a helper to write: the copy, its type if it must be read back, and a `&mut` to it.
    fn lend(&mut self, value: &Value, span: Span) -> Flow<(Value, Option<Type>, TokenStream)> {
        if let Value::Memory(view) = value
            && view.kind != ListKind::Array
            && matches!(*view.element, Shape::Float)
        {
            let copy: Value = self.build_list(ListKind::Slice, view.len, span, &mut |this, index| {
                let item: Place = this.element_at(view, index);
                let item: Value = this.peek(&item);
                this.intrinsic(FROZEN, &[item], span).map(|frozen| frozen.unwrap_or(Value::Uninit))
            })?;
            if matches!(copy, Value::Memory(_)) {
                return self
                    .render(&Value::reference(Place::Value(copy.clone()), true), span)
                    .map(|tokens| (copy, None, tokens));
            }
        }
        let (ty, tokens, name) = (
            self.type_of(value).ok_or_else(|| Stop::error(span, UNPASSABLE))?,
            self.sinking(|this| this.render(value, span))?,
            self.fresh_name(),
        );
        self.statement(quote!(let mut #name = #tokens;));
        let form = super::host::Root::new(super::host::RootKind::Variable, self.frames.len()).place(quote!(#name));
        Ok((
            Value::Host(Rc::new(super::host::HostData::new(form, graph::Dependence::Discrete, span))),
            Some(ty),
            quote!(&mut #name),
        ))
    }

    /// The result `returned`, of type `ty`, with its slopes. The `&mut` arguments get theirs too.
    fn with_slopes(&mut self, made: &Made, returned: &Host, ty: &Type, path: Vec<usize>) -> Flow<Value> {
        let (span, mut outputs): (Span, Vec<Value>) = (made.span, Vec::new());
        for (_, copy, ty) in &made.lent {
            outputs.push(if let (Value::Host(host), Some(ty)) = (copy, ty) {
                self.import(host, ty)?
            } else {
                copy.clone()
            });
        }
        outputs.push(self.import(returned, ty)?);
        let outputs: Value = Value::tuple(outputs);
        let terms: Value =
            if made.is_scalar { self.scalar_polynomial(made) } else { self.polynomials(made, &outputs)? };
        let cursor: Var = self.new_counter();
        let Value::Compound(_, outputs) = self.add_terms(&outputs, &terms, &cursor, span)? else {
            unreachable!("a tuple stays one")
        };
        for ((place, ..), value) in made.lent.iter().zip(outputs.iter()) {
            self.write_over(place, value, span)?;
        }
        let result: Value = outputs[outputs.len() - 1].clone();
        self.note_guesses(&result, ty, made.site, path);
        Ok(result)
    }

    /// `*place = value`, where a list keeps its own memory.
    fn write_over(&mut self, place: &Place, value: &Value, span: Span) -> Flow<()> {
        if !value.is_sequence() {
            return self.store(place, value.clone(), span);
        }
        let len: NodeId = self.len_at(place);
        self.for_indices(len, span, &mut |this, index| {
            let (to, from): (Place, Place) =
                (this.item(place.clone(), index, span)?, this.item(Place::Value(value.clone()), index, span)?);
            this.load(&from, span).and_then(|item| this.store(&to, item, span))
        })
    }

    fn read_jet(&mut self, ty: graph::Ty, code: Vec<Piece>) -> NodeId {
        let var: NodeId = self.graph.var(ty, self.scope(), graph::Dependence::Passive);
        self.emit(Stmt::Host(graph::Host { code: code![Piece::Def(var), " = ", code, ";"], removable: true }));
        var
    }

    /// The polynomial of a scalar jet, as a list of one float.
    fn scalar_polynomial(&mut self, made: &Made) -> Value {
        let Value::Compound(_, inputs) = self.value(&made.inputs) else { unreachable!("a few floats stay in a list") };
        let inputs: Vec<NodeId> =
            inputs.iter().filter_map(|input| if let Value::Float(node) = input { Some(*node) } else { None }).collect();
        let (jet, mut total): (&Ident, NodeId) = (&made.jet, self.graph.float(0.0));
        for (a, &input) in inputs.iter().enumerate() {
            let mut slope: NodeId = self.read_jet(graph::Ty::Float, code![format!("{jet}.first[{a}]")]);
            for (b, &other) in inputs[..=a].iter().enumerate() {
                let share: &str = if a == b { " * <__F as __rt::Real>::from_f64(0.5)" } else { "" };
                let curvature: NodeId =
                    self.read_jet(graph::Ty::Float, code![format!("{jet}.second[{a}][{b}]{share}")]);
                let term: NodeId = self.displaced(other, curvature);
                slope = self.graph.math(Prim::LooseAdd, &[slope, term]);
            }
            let term: NodeId = self.displaced(input, slope);
            total = if a == 0 { term } else { self.graph.math(Prim::LooseAdd, &[total, term]) };
        }
        Value::list(ListKind::Array, vec![Value::Float(total)])
    }

    /// The polynomial of each float in `outputs`, added up from the jet's list.
    fn polynomials(&mut self, made: &Made, outputs: &Value) -> Flow<Value> {
        let (span, jet, floats): (Span, &Ident, Var) =
            (made.span, &made.jet, self.new_var(Value::list(ListKind::Vec, Vec::new())));
        self.gather_floats(outputs, &floats, span)?;
        let (rows, zero): (NodeId, NodeId) = (self.len_at(&Place::Var(floats)), self.graph.int(0));
        let terms: View = View {
            at: self.new_storage(),
            len: rows,
            element: Rc::new(Shape::Float),
            kind: ListKind::Slice,
            source: None,
        };
        self.allocate(&terms.at, &Shape::Float, rows);
        self.for_indices(rows, span, &mut |this, row| {
            let term: Place = this.element_at(&terms, row);
            this.store(&term, Value::number(0.0), span)
        })?;
        let inputs: Rc<View> = self.in_memory(&Place::Var(made.inputs.clone()), span)?;
        let len: NodeId = self.read_jet(graph::Ty::Int, code![format!("{jet}.len")]);
        self.real_loop(len, span, &mut |this, index| {
            let types = [graph::Ty::Int, graph::Ty::Int, graph::Ty::Int, graph::Ty::Float];
            let [row, a, b, coefficient] = [0, 1, 2, 3]
                .map(|part| this.read_jet(types[part], code![format!("{jet}.entry("), index, format!(").{part}")]));
            let (is_wanted, is_first) =
                (this.graph.compare(Op::Less, row, rows), this.graph.compare(Op::Less, b, zero));
            let times = |this: &mut Self, column: NodeId, factor: NodeId| {
                let input: Place = this.element_at(&inputs, column);
                let input: Value = this.peek(&input);
                this.float(&input, span).map(|input| Value::Float(this.displaced(input, factor)))
            };
            this.when(is_wanted, span, &mut |this| {
                let term: Value = this.branch(is_first, span, &mut |this, is_first| {
                    let factor: Value = if is_first { Value::Float(coefficient) } else { times(this, b, coefficient)? };
                    let (sum, term): (Place, Value) = (
                        this.element_at(&terms, row),
                        this.float(&factor, span).and_then(|factor| times(this, a, factor))?,
                    );
                    this.update(sum, crate::syntax::tree::BinOp::Add, term, span).map(|()| Value::unit())
                })?;
                this.discard(&term)
            })
        })?;
        Ok(Value::Memory(Rc::new(terms)))
    }

    /// `value` with the next of `terms` added to each of its floats.
    fn add_terms(&mut self, value: &Value, terms: &Value, cursor: &Var, span: Span) -> Flow<Value> {
        match value {
            Value::Float(node) => {
                let term: Place =
                    self.advance(cursor).and_then(|index| self.item(Place::Value(terms.clone()), index, span))?;
                let term: Value = self.peek(&term);
                self.float(&term, span).map(|term| Value::Float(self.graph.math(Prim::LooseAdd, &[*node, term])))
            }
            Value::Compound(kind, parts) => Ok(Value::Compound(
                kind.clone(),
                Rc::new(parts.iter().map(|part| self.add_terms(part, terms, cursor, span)).collect::<Flow<_>>()?),
            )),
            Value::Memory(view) => self.build_list(view.kind, view.len, span, &mut |this, index| {
                let item: Place = this.element_at(view, index);
                let item: Value = this.peek(&item);
                this.add_terms(&item, terms, cursor, span)
            }),
            _ => Ok(value.clone()),
        }
    }

    fn note_guesses(&mut self, value: &Value, ty: &Type, site: Site, path: Vec<usize>) {
        match (value, &*ty.kind) {
            (Value::Float(node), _) if ty.is_guessed() => self.guesses.push(Guess { node: *node, site, path }),
            (Value::Compound(_, parts), TypeKind::Tuple(types)) => {
                parts
                    .iter()
                    .zip(types)
                    .enumerate()
                    .for_each(|(index, (part, ty))| self.note_guesses(part, ty, site, [&path[..], &[index]].concat()));
            }
            _ => {}
        }
    }

    /// If `value` is a helper's result that was taken for a float, learns that it has the type that `make` gives.
    /// `make` is given a guessed float to build with.
    pub(super) fn refine(&mut self, value: &Value, make: impl FnOnce(Type) -> Type) -> Option<Stop> {
        if self.guesses.is_empty() {
            return None;
        }
        let (node, outer): (NodeId, usize) = match self.operand(value.clone()) {
            Value::Float(node) => (node, 0),
            Value::Compound(Kind::Tuple, ref parts) if let Some(Value::Float(node)) = parts.last() => (*node, 1),
            _ => return None,
        };
        let guess: &Guess = self.guesses.iter().find(|guess| guess.node == node)?;
        let whole: Type = self.facts.results.get(&guess.site).cloned().unwrap_or_else(|| self.guessed_float());
        let refined: Type =
            replaced(&whole, &guess.path[..guess.path.len().checked_sub(outer)?], make(self.guessed_float()));
        self.facts.results.insert(guess.site, refined);
        Some(Stop::Restart)
    }

    pub(super) fn refine_to_tuple(&mut self, value: &Value, len: usize) -> Option<Stop> {
        self.refine(value, |float| Type::new(TypeKind::Tuple(vec![float; len]), TokenStream::new()))
    }

    /// The same for an `Option` or a `Result`.
    pub(super) fn refine_to_outcome(&mut self, value: &Value, id: AdtId) -> Option<Stop> {
        value
            .is_float()
            .then(|| self.refine(value, |float| Type::new(TypeKind::Adt(id, Some(float)), TokenStream::new())))
            .flatten()
    }
}

fn replaced(whole: &Type, path: &[usize], part: Type) -> Type {
    let kind: TypeKind = match (&*whole.kind, path) {
        (TypeKind::Adt(id, Some(payload)), [_, rest @ ..]) => TypeKind::Adt(*id, Some(replaced(payload, rest, part))),
        (TypeKind::Tuple(parts), [index, rest @ ..]) => {
            let mut parts: Vec<Type> = parts.clone();
            parts[*index] = replaced(&parts[*index], rest, part);
            TypeKind::Tuple(parts)
        }
        _ => return part,
    };
    Type::new(kind, TokenStream::new())
}

/// The call of the callee's hidden function.
fn spell(callee: Callee, args: &[TokenStream], jet: &Ident, span: Span) -> TokenStream {
    let path: &TokenStream = match callee {
        Callee::Path(path) => path,
        Callee::Method(name) => {
            let (name, receiver, args) = (jet_name(Some(name)), &args[0], &args[1..]);
            return quote!(#receiver.#name(#(#args,)* &mut #jet));
        }
    };
    let Ok(mut parsed) = syn::parse2::<syn::ExprPath>(path.clone()) else { return path.clone() };
    let owner: Option<String> = parsed.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
    let (is_member, last) = (
        parsed.qself.is_some() || owner.is_some_and(|owner| owner.starts_with(char::is_uppercase)),
        parsed.path.segments.last_mut(),
    );
    let Some(last) = last else { return path.clone() };
    last.arguments = syn::PathArguments::None;
    if is_member {
        last.ident = jet_name(Some(&last.ident));
        return quote!(#parsed(#(#args,)* &mut #jet));
    }
    // The function's own import brings its companion if it has one, and otherwise leaves the stand-in visible.
    let (companion, function) = (Ident::new("__Companion", span), jet_name(None));
    let call: TokenStream =
        quote_spanned!(span=> <<#companion as ::rolldiff::__private::Helper>::Companion>::#function);
    quote!({ use ::rolldiff::__private::Unmarked as #companion; { use #parsed as #companion; #call(#(#args,)* &mut #jet, #path) } })
}

const UNPASSABLE: &str = "a differentiated value can go to a helper elsewhere only as floats, or in arrays, slices, tuples \
                          and visible structs of them; pass the floats, or move the helper into the same `#[model] mod`";
