//! Which floats a type is made of, and code that visits them in the order of the flat inputs and outputs.

use crate::syntax::tree::{Field, FloatTy, Items, Type, TypeKind};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// How deep a type is followed. Only a recursive type goes deeper.
const DEEPEST: usize = 16;

impl Type {
    /// The element of an array, a slice or a `Vec`.
    pub fn element(&self) -> Option<&Type> {
        match &*self.kind {
            TypeKind::Array(element, _) | TypeKind::Slice(element) | TypeKind::Vec(element) => Some(element),
            _ => None,
        }
    }

    /// The scalar of a list whose elements are scalars or arrays, which lie side by side, and how many levels it has.
    pub fn contiguous(&self) -> Option<(&Type, usize)> {
        let (mut inner, mut levels): (&Type, usize) = (self.element()?, 1);
        while let TypeKind::Array(element, _) = &*inner.kind {
            (inner, levels) = (element, levels + 1);
        }
        matches!(*inner.kind, TypeKind::Float(_) | TypeKind::Int(_)).then_some((inner, levels))
    }

    /// Whether it stands for a hidden type whose shape was taken from its use.
    pub fn is_guessed(&self) -> bool {
        self.tokens.is_empty()
    }
}

impl Items {
    /// The fields of a tuple or of a visible struct.
    pub fn fields(&self, ty: &Type) -> Option<Vec<(Field, Type)>> {
        match &*ty.kind {
            TypeKind::Tuple(parts) => Some(
                parts
                    .iter()
                    .enumerate()
                    .map(|(index, part)| (crate::syntax::positional(index), part.clone()))
                    .collect(),
            ),
            TypeKind::Adt(adt, _) if !self.adts[*adt].has_tag() => Some(self.adts[*adt].variants[0].fields.clone()),
            _ => None,
        }
    }

    /// The first float in `ty` that `accept` takes.
    pub fn find_float(&self, ty: &Type, accept: &impl Fn(FloatTy) -> bool) -> Option<FloatTy> {
        let mut pending: Vec<(Type, usize)> = vec![(ty.clone(), 0)];
        while let Some((ty, depth)) = pending.pop() {
            let inner: Vec<Type> = match &*ty.referent().kind {
                TypeKind::Float(float) if accept(*float) => return Some(*float),
                _ if depth > DEEPEST => continue,
                TypeKind::Adt(_, Some(payload)) => vec![payload.clone()],
                _ if let Some(element) = ty.referent().element() => vec![element.clone()],
                _ => self.fields(ty.referent()).unwrap_or_default().into_iter().rev().map(|field| field.1).collect(),
            };
            pending.extend(inner.into_iter().map(|ty| (ty, depth + 1)));
        }
        None
    }

    /// Statements that apply `visit` to each place of type `float` within `place`.
    pub fn for_each_float(
        &self,
        ty: &Type,
        float: FloatTy,
        place: &TokenStream,
        visit: &impl Fn(&TokenStream) -> TokenStream,
    ) -> TokenStream {
        self.floats_within(ty, float, place, visit, 0)
    }

    fn floats_within(
        &self,
        ty: &Type,
        float: FloatTy,
        place: &TokenStream,
        visit: &impl Fn(&TokenStream) -> TokenStream,
        depth: usize,
    ) -> TokenStream {
        let within = |ty: &Type, place: TokenStream| self.floats_within(ty, float, &place, visit, depth + 1);
        match (&*ty.kind, ty.element()) {
            _ if depth > DEEPEST || self.find_float(ty, &|found| found == float).is_none() => TokenStream::new(),
            (TypeKind::Float(_), _) => visit(place),
            (TypeKind::Ref { target, .. }, _) => within(target, quote!((*#place))),
            (_, Some(element)) => {
                let index = format_ident!("__h_index{depth}");
                let body: TokenStream = within(element, quote!(#place[#index]));
                quote!(for #index in 0..#place.len() { #body })
            }
            _ => self
                .fields(ty)
                .unwrap_or_default()
                .iter()
                .map(|(Field { tokens, .. }, ty)| within(ty, quote!(#place.#tokens)))
                .collect(),
        }
    }
}
