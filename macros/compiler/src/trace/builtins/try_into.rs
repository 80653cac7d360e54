//! `try_into` from a list to an array, or to a reference to one. Only a later type tells which, and
//! the length.

use super::sequences::relisted;
use crate::graph::{Dependence, NodeId, Op};
use crate::syntax::tree::{ListKind, RESULT, Site, Type, TypeKind};
use crate::trace::memory::storage::View;
use crate::trace::values::value::{Kind, Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;

impl Tracer<'_> {
    /// `list` is behind a reference unless it `is_owned`. `written` is the target's type, where the
    /// call names it.
    pub(super) fn try_into_array(
        &mut self,
        list: &Place,
        is_owned: bool,
        written: Option<&Type>,
        site: Site,
        span: Span,
    ) -> Flow<Value> {
        let inferred = self.expected(site).and_then(|ty| {
            if let TypeKind::Adt(RESULT, payload) = &*ty.kind { payload.clone() } else { None }
        });
        let inferred = inferred.filter(|ty| matches!(*ty.referent().kind, TypeKind::Array(..)));
        let Some(target) = written.or(self.facts.lengths.get(&site)).cloned().or(inferred) else {
            let is_passive = !self.is_active_at(list);
            self.builtins.unconverted.push((site, span, is_passive));
            return self.variant(RESULT, 0, vec![Value::Unmeasured(Rc::new([site]))], span);
        };
        let given = self.len_at(list);
        let wanted = self.array_len(target.referent(), span)?;
        let fits = self.graph.compare(Op::Equal, given, wanted);
        self.branch(fits, span, &mut |this, fits| {
            let value = this.peek(list);
            if !fits {
                let is_vec = matches!(&value, Value::Compound(Kind::List(ListKind::Vec), _))
                    || matches!(&value, Value::Memory(view) if view.kind == ListKind::Vec);
                // std gives a `Vec` back, and has no other way to make the error of a slice.
                let error = quote!(
                    <[u8; 1] as ::core::convert::TryFrom<&[u8]>>::try_from(&[]).unwrap_err()
                );
                let error = if is_owned && is_vec {
                    value
                } else {
                    this.deferred(error, Dependence::Passive, span)
                };
                return this.variant(RESULT, 1, vec![error], span);
            }
            let array = match value {
                Value::Memory(view) => {
                    Value::Memory(Rc::new(View { len: wanted, source: None, ..View::clone(&view) }))
                }
                items => items,
            };
            let array = relisted(array, |_| ListKind::Array);
            let payload = match (&*target.kind, &array) {
                (&TypeKind::Ref { mutable, .. }, Value::Memory(_)) => {
                    Value::reference(Place::Value(array), mutable)
                }
                (TypeKind::Ref { mutable: false, .. }, _) => array.borrowed(),
                (TypeKind::Ref { .. }, _) => this.borrow(list.clone(), true),
                _ => this.copied(array, true, span)?,
            };
            this.variant(RESULT, 0, vec![payload], span)
        })
    }

    fn array_len(&mut self, ty: &Type, span: Span) -> Flow<NodeId> {
        if let TypeKind::Array(_, len) = &*ty.kind {
            return self.length(len);
        }
        let ty = &ty.tokens;
        let len = self.outside(quote!(<#ty as __rt::Array>::LEN), span);
        self.size(&len, span)
    }

    /// Whether a type is all that the conversions at `sites` wait for.
    pub(in crate::trace) fn awaits_target(&self, sites: &[Site]) -> bool {
        sites.iter().all(|site| self.builtins.unconverted.iter().any(|waiting| waiting.0 == *site))
    }

    /// A conversion that has met no type was taken to succeed, so the trace cannot stand.
    pub(in crate::trace) fn require_conversions(&mut self) -> Flow<()> {
        let Some(&(site, span, is_passive)) = self.builtins.unconverted.first() else {
            return Ok(());
        };
        let refusal = Stop::error(span, crate::trace::facts::UNMEASURED);
        Err(if is_passive { self.or_opaque(site, refusal) } else { refusal })
    }
}
