//! The variables that a pattern binds.

use super::patterns::{Mode, subpatterns};
use super::types::array_type;
use super::value::Kind;
use super::value::{Place, Value};
use crate::syntax::tree::{Field, LocalId, OPTION, Pat, PatKind, RESULT, Resolved, Type, TypeKind};
use crate::trace::passive::opaque::{Opaque, OpaqueData, Origin, Root, RootKind};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use std::rc::Rc;

impl Tracer<'_> {
    /// Binds the locals of `pattern`, which `place` is known to match.
    pub(in crate::trace) fn bind(&mut self, pattern: &Pat, place: Place) -> Flow<()> {
        self.bind_as(pattern, place, None)
    }

    fn bind_as(&mut self, pattern: &Pat, place: Place, mode: Mode) -> Flow<()> {
        let span = pattern.span;
        match &pattern.kind {
            PatKind::Bind { local, by_ref, inner } => {
                if let Some(inner) = inner {
                    self.bind_as(inner, place.clone(), mode)?;
                }
                let value = match by_ref.or(mode.filter(|_| !self.items.is_mutable(*local))) {
                    Some(mutable) => self.borrow(place, mutable),
                    None => self.load(&place, span)?,
                };
                self.bind_local(*local, value, span)
            }
            PatKind::Typed(inner, ty) => {
                if let (TypeKind::Vec(element), [local]) = (&*ty.kind, &inner.locals[..])
                    && matches!(*element.kind, TypeKind::Float(float) if self.is_traced(float))
                    && !self.facts.opaques.contains(local)
                {
                    self.facts.numeric.insert(*local);
                }
                let value = self.load(&place, span)?;
                let is_left = inner.locals.iter().any(|local| self.facts.opaques.contains(local));
                let value = if is_left { value } else { self.conform(value, ty, span)? };
                self.bind_as(inner, Place::Value(value), None)
            }
            _ if pattern.locals.is_empty() => {
                if let Place::Value(value) = &place {
                    self.discard(value)?;
                }
                Ok(())
            }
            PatKind::Deref(inner) => {
                let target = self.deref(place);
                self.bind_as(inner, target, None)
            }
            _ => self.destructure(pattern, place, mode),
        }
    }

    fn destructure(&mut self, pattern: &Pat, place: Place, mode: Mode) -> Flow<()> {
        let span = pattern.span;
        let (place, value, mode) = self.peel(place, mode);
        self.refine_by_pattern(pattern, &value)?;
        match (&pattern.kind, &value) {
            (_, Value::Opaque(opaque)) => self.bind_opaque(pattern, opaque, mode),
            (PatKind::Slice { items, rest: None }, Value::Unmeasured(sites)) => {
                let element = Type::new(TypeKind::Inferred, TokenStream::new());
                Err(self.measure(sites, Some(array_type(element, items.len(), span)), span))
            }
            (PatKind::Or(cases), _) => {
                let values = self.bind_any(cases, &place, mode, span)?;
                for (index, &local) in pattern.locals.iter().enumerate() {
                    let part = self.part(Place::Value(values.clone()), index);
                    let value = self.peek(&part);
                    self.bind_local(local, value, span)?;
                }
                Ok(())
            }
            _ => {
                drop(value);
                for (index, inner) in subpatterns(pattern)
                    .into_iter()
                    .enumerate()
                    .filter(|(_, inner)| !inner.locals.is_empty())
                {
                    let part = self.subplace(pattern, index, &place)?;
                    self.bind_as(inner, part, mode)?;
                }
                Ok(())
            }
        }
    }

    /// The values that the first matching case binds, as a tuple.
    fn bind_any(&mut self, cases: &[Pat], place: &Place, mode: Mode, span: Span) -> Flow<Value> {
        let mut locals = cases[0].locals.clone();
        locals.sort();
        let matches =
            if cases.len() == 1 { self.graph.bool(true) } else { self.test(&cases[0], place)? };
        self.branch(matches, span, &mut |this, taken| {
            if !taken {
                return this.bind_any(&cases[1..], place, mode, span);
            }
            this.bind_as(&cases[0], place.clone(), mode)?;
            let value = |&local: &LocalId| {
                this.slot_of(local, span).map(|slot| this.slots[slot].value.clone())
            };
            locals.iter().map(value).collect::<Flow<_>>().map(Value::tuple)
        })
    }

    fn is_private_struct(&self, pattern: &Pat) -> bool {
        let is_struct = matches!(&pattern.kind, PatKind::Record { path, .. } if self.variant_of(path).is_some_and(|(id, _)| !self.items.adt(id).has_tag()));
        is_struct && self.is_private_pattern(pattern)
    }

    /// Lets rustc take passive data apart.
    fn bind_opaque(&mut self, pattern: &Pat, opaque: &Opaque, mode: Mode) -> Flow<()> {
        let span = pattern.span;
        if let (PatKind::Record { fields, .. }, true) =
            (&pattern.kind, opaque.hides_traced_fields() || self.is_private_struct(pattern))
        {
            let mode = mode.or(opaque.ty.as_ref().and_then(|ty| {
                if let TypeKind::Ref { mutable, .. } = *ty.kind { Some(mutable) } else { None }
            }));
            let opaque = &self.pinned(opaque)?;
            for (name, inner) in fields.iter().filter(|field| !field.1.locals.is_empty()) {
                let field = Field {
                    name: name.clone(),
                    tokens: name.parse().unwrap_or_default(),
                    ..crate::syntax::positional(0)
                };
                let part = self
                    .writing(mode == Some(true), |this| this.opaque_field(opaque, &field, span))?;
                self.bind_as(inner, part, mode)?;
            }
            return Ok(());
        }
        self.require_public_pattern(pattern)?;
        let value = Value::Opaque(opaque.clone());
        let value =
            mode.map_or(value.clone(), |mutable| Value::reference(Place::Value(value), mutable));
        let subject = if opaque.is_tainted() {
            self.with_plain_values(|this| this.render(&value, span))
        } else {
            self.render(&value, span)
        }?;
        let names: Vec<Ident> = pattern.locals.iter().map(|_| self.fresh_name()).collect();
        let written = &pattern.tokens;
        let idents: Vec<Ident> =
            pattern.locals.iter().map(|&local| self.items.local(local).ident).collect();
        self.statement(
            quote!(let (#(mut #names,)*) = match #subject { #written => (#(#idents,)*), _ =>
                ::core::unreachable!() };),
        );
        for (&local, name) in pattern.locals.iter().zip(names) {
            let form = Root::new(RootKind::Fixed, self.frames.len()).place(quote!(#name));
            let is_payload = match &pattern.kind {
                PatKind::Record { path, fields } => {
                    matches!(
                        path.resolved,
                        Resolved::Variant(OPTION, 1) | Resolved::Variant(RESULT, 0)
                    ) && matches!(fields[0].1.kind, PatKind::Bind { .. })
                }
                _ => false,
            };
            let origin = origin_of(local, pattern, &opaque.origin);
            let ty = opaque
                .algebra_payload()
                .filter(|_| is_payload)
                .or_else(|| self.algebra_item_type(&origin));
            let part = OpaqueData { ty, origin, ..OpaqueData::new(form, opaque.dependence, span) };
            self.bind_local(local, Value::Opaque(Rc::new(part)), span)?;
        }
        Ok(())
    }

    pub(super) fn bind_local(&mut self, local: LocalId, mut value: Value, span: Span) -> Flow<()> {
        let mutable = self.items.is_mutable(local);
        if matches!(value, Value::Opaque(_)) && !self.facts.opaques.contains(&local) {
            value = self.typed_value(value, Some(&self.items.local(local).ty));
        }
        if !value.is_scalar() || !self.facts.opaques.is_empty() {
            if self.facts.opaques.contains(&local) && !matches!(value, Value::Opaque(_)) {
                self.take_back_for(&[local], &value)?;
                value = self.as_opaque(&value, span)?;
            }
            value = match &value {
                Value::Opaque(opaque) => self.adopt(local, opaque)?,
                _ if mutable => self.writable(value, span)?,
                _ => value,
            };
            value = match &value {
                &Value::Compound(Kind::List(kind), _) if self.facts.in_memory.contains(&local) => {
                    self.in_new_memory(&value, kind, span)?
                }
                Value::Iter(iter) if self.facts.stepped.contains(&local) => {
                    Value::Iter(self.steppable(iter, span)?)
                }
                _ => value,
            };
            if let Value::Memory(view) = &value {
                view.at.storage.owner.set(view.at.storage.owner.get().or(Some(local)));
            }
        }
        self.flush();
        self.declare(local, value, mutable);
        Ok(())
    }

    /// `opaque` as the value of `local`, with the parts traced that are known to be given
    /// differentiated values.
    fn adopt(&mut self, local: LocalId, opaque: &Opaque) -> Flow<Value> {
        if opaque.is_deferred() {
            self.passive.note_owner();
        }
        let mut bound = opaque.clone();
        if !self.items.is_mutable(local) {
            // A copy of a field must not depend on the whole staying where it is.
            let is_part = opaque.place().is_some_and(|place| {
                place.root.kind != RootKind::Immutable && !place.path.is_empty()
            });
            if is_part && !opaque.hides_traced_fields() {
                let tokens = self.opaque_tokens(opaque)?;
                bound = self.new_opaque(RootKind::Fixed, tokens, opaque);
            } else if opaque.option_name().is_some() {
                bound = self.pinned(opaque)?;
            }
            self.flush();
            bound
                .place()
                .into_iter()
                .for_each(|place| place.root.local.set(place.root.local.get().or(Some(local))));
            return Ok(Value::Opaque(bound));
        }
        let shapes: Vec<(Vec<Field>, Type)> = self
            .facts
            .shapes
            .iter()
            .filter(|shape| shape.0 == local)
            .map(|shape| (shape.1.clone(), shape.2.clone()))
            .collect();
        if let [(fields, ty)] = &shapes[..]
            && fields.is_empty()
            && matches!(*ty.kind, TypeKind::Float(_))
        {
            return self.import(opaque, ty);
        }
        let Value::Opaque(variable) = self.opaque_variable(opaque)? else {
            return Ok(Value::Uninit);
        };
        let origin =
            Origin::Place { local, fields: Vec::new(), indices: 0, whole: opaque.ty.clone() };
        bound = Rc::new(OpaqueData {
            ty: opaque.ty.clone(),
            origin,
            ..OpaqueData::new(variable.form(), opaque.dependence, opaque.span)
        });
        let Some(place) = bound.place() else { return Ok(Value::Opaque(bound)) };
        place.root.local.set(Some(local));
        for (fields, ty) in shapes {
            let span = self.items.local(local).ident.span();
            let check = located_at(span, &place.tokens);
            let check = quote::quote_spanned!(span=> (&#check));
            self.emit(crate::graph::Stmt::residual(crate::graph::code![
                "__rt::owns_its_data",
                &check,
                ";"
            ]));
            let part = self.opaque_path(&bound, &fields)?;
            let copy = self.import(&part, &ty)?;
            if fields.is_empty() {
                return Ok(copy);
            }
            let slot = self.new_slot(copy, true);
            place
                .root
                .fields
                .borrow_mut()
                .push((fields.iter().map(|field| field.name.clone()).collect(), slot));
        }
        Ok(Value::Opaque(bound))
    }

    /// The passive place that `fields` lead to.
    pub(in crate::trace) fn opaque_path(
        &mut self,
        opaque: &Opaque,
        fields: &[Field],
    ) -> Flow<Opaque> {
        fields.iter().try_fold(opaque.clone(), |whole, field| {
            match self.opaque_field(&whole, field, opaque.span)? {
                Place::Value(Value::Opaque(part)) => Ok(part),
                _ => Err(Stop::error(
                    opaque.span,
                    "two differentiated fields of this overlap; name only the outer one",
                )),
            }
        })
    }
}

/// `tokens` with their own hygiene, for rustc to show at `span`.
fn located_at(span: Span, tokens: &TokenStream) -> TokenStream {
    let relocate = |mut tree: TokenTree| {
        tree.set_span(tree.span().located_at(span));
        tree
    };
    tokens.clone().into_iter().map(relocate).collect()
}

fn origin_of(local: LocalId, pattern: &Pat, whole: &Origin) -> Origin {
    match (&pattern.kind, whole) {
        (PatKind::Bind { .. }, _) => whole.clone(),
        (PatKind::Tuple { items, rest: None }, Origin::Pair(origins)) => {
            let mut parts = items.iter().zip(origins.iter());
            parts
                .find(|(item, _)| item.locals.contains(&local))
                .map_or(Origin::Unknown, |(item, origin)| origin_of(local, item, origin))
        }
        _ => Origin::Unknown,
    }
}
