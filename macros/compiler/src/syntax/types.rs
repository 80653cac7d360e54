//! Types, with visible aliases written out.

use super::reader::{Reader, TypeName};
use super::thresholds::MAX_NESTED_ALIASES;
use super::tokens::name_of;
use super::tree::{FloatTy, OPTION, RESULT, Type, TypeKind};
use crate::graph::IntTy;
use quote::ToTokens;
use std::rc::Rc;

/// Traits that mark a type parameter as a float.
const FLOAT_BOUNDS: [&str; 6] =
    ["Float", "Real", "RealField", "FloatCore", "ComplexField", "NdFloat"];

impl Type {
    pub fn new(kind: TypeKind, tokens: proc_macro2::TokenStream) -> Self {
        Self { kind: Rc::new(kind), tokens }
    }

    /// The type behind any references.
    pub fn referent(&self) -> &Type {
        match &*self.kind {
            TypeKind::Ref { target, .. } => target.referent(),
            _ => self,
        }
    }
}

impl Reader {
    pub(super) fn ty(&mut self, ty: &syn::Type) -> Type {
        let kind = match ty {
            syn::Type::Paren(inner) => return self.ty(&inner.elem),
            syn::Type::Group(inner) => return self.ty(&inner.elem),
            syn::Type::Infer(_) => TypeKind::Inferred,
            syn::Type::Tuple(tuple) => {
                TypeKind::Tuple(tuple.elems.iter().map(|item| self.ty(item)).collect())
            }
            syn::Type::Array(array) => TypeKind::Array(self.ty(&array.elem), self.expr(&array.len)),
            syn::Type::Slice(slice) => TypeKind::Slice(self.ty(&slice.elem)),
            syn::Type::Reference(to) => {
                TypeKind::Ref { mutable: to.mutability.is_some(), target: self.ty(&to.elem) }
            }
            syn::Type::Path(path) if path.qself.is_none() => {
                if path.path.is_ident("Self")
                    && let Some(TypeName::Known(owner)) =
                        self.lookup("Self", |scope| scope.types.get("Self").cloned())
                {
                    return owner;
                }
                let kind = self.named_type(&path.path);
                return Type { kind, tokens: self.portable(ty.to_token_stream()) };
            }
            _ => TypeKind::Hidden,
        };
        Type::new(kind, self.portable(ty.to_token_stream()))
    }

    fn named_type(&mut self, written: &syn::Path) -> Rc<TypeKind> {
        let names = |path: &syn::Path| {
            path.segments.iter().map(|part| name_of(&part.ident)).collect::<Vec<String>>()
        };
        let key = names(written).join("::");
        match self.lookup(&key, |scope| scope.types.get(&key).cloned()) {
            Some(TypeName::Known(ty)) => return ty.kind,
            Some(TypeName::Adt(adt)) => return Rc::new(TypeKind::Adt(adt, None)),
            // A cycle of aliases is rustc's to report.
            Some(TypeName::Alias(_)) if self.open_aliases.contains(&key) => {
                return Rc::new(TypeKind::Hidden);
            }
            Some(TypeName::Alias(_))
                if !self.open_aliases.is_empty() && self.nested_aliases > MAX_NESTED_ALIASES =>
            {
                return Rc::new(TypeKind::Hidden);
            }
            Some(TypeName::Alias(target)) => {
                self.nested_aliases =
                    if self.open_aliases.is_empty() { 0 } else { self.nested_aliases + 1 };
                // An alias means what it did where it was declared.
                let depth = self
                    .scopes
                    .iter()
                    .rposition(|scope| scope.types.contains_key(&key))
                    .unwrap_or(0);
                let inner = self.scopes.split_off(depth + 1);
                self.open_aliases.push(key);
                let kind = self.ty(&target).kind;
                self.open_aliases.pop();
                self.scopes.extend(inner);
                return kind;
            }
            None => {}
        }
        let path = self.expand_imports(written);
        if let Some(algebra) = self.algebra_type(&path) {
            return Rc::new(TypeKind::Algebra(algebra));
        }
        let names = names(&path);
        let is_std = names.len() == 1 || matches!(names[0].as_str(), "std" | "core" | "alloc");
        let name = names.last().map_or("", String::as_str);
        let argument =
            path.segments.last().and_then(|last| first_type(&last.arguments)).map(|ty| self.ty(ty));
        Rc::new(match (name, argument) {
            ("Result", payload) => TypeKind::Adt(RESULT, payload),
            _ if !is_std => TypeKind::Hidden,
            ("f64", _) => TypeKind::Float(FloatTy::F64),
            ("f32", _) => TypeKind::Float(FloatTy::F32),
            ("bool", _) => TypeKind::Bool,
            ("Option", payload) => TypeKind::Adt(OPTION, payload),
            ("Vec", element) => {
                TypeKind::Vec(element.unwrap_or(Type::new(TypeKind::Inferred, quote::quote!(_))))
            }
            ("Box", Some(content)) => match &*content.kind {
                TypeKind::Slice(element) => TypeKind::Vec(element.clone()),
                _ => TypeKind::Hidden,
            },
            (name, _) => IntTy::named(name).map_or(TypeKind::Hidden, TypeKind::Int),
        })
    }

    pub(super) fn is_in_real_field(&self) -> bool {
        self.scopes.iter().rev().find_map(|scope| scope.is_real_field) == Some(true)
    }

    /// Declares the type parameters, and returns the one that is a float.
    pub(super) fn declare_type_params(&mut self, generics: &syn::Generics) -> Option<syn::Ident> {
        let mut float: Option<syn::Ident> = None;
        for param in generics.type_params() {
            let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let elsewhere = predicates.filter_map(|predicate| match predicate {
                syn::WherePredicate::Type(bounded) => {
                    let is_param = matches!(&bounded.bounded_ty, syn::Type::Path(ty)
                        if ty.path.is_ident(&param.ident));
                    is_param.then_some(&bounded.bounds)
                }
                _ => None,
            });
            let bounds: Vec<&syn::TypeParamBound> =
                param.bounds.iter().chain(elsewhere.flatten()).collect();
            let is_float =
                float.is_none() && bounds.iter().any(|bound| is_one_of(bound, &FLOAT_BOUNDS));
            if is_float {
                self.scope().is_real_field =
                    Some(bounds.iter().any(|bound| is_one_of(bound, &["RealField"])));
            }
            let kind = if is_float { TypeKind::Float(FloatTy::Param) } else { TypeKind::Hidden };
            let known = TypeName::Known(Type::new(kind, param.ident.to_token_stream()));
            self.scope().types.insert(name_of(&param.ident), known);
            float = float.or(is_float.then(|| param.ident.clone()));
        }
        float
    }
}

fn is_one_of(bound: &syn::TypeParamBound, traits: &[&str]) -> bool {
    let syn::TypeParamBound::Trait(bound) = bound else { return false };
    bound.path.segments.last().is_some_and(|last| traits.iter().any(|name| last.ident == name))
}

fn first_type(arguments: &syn::PathArguments) -> Option<&syn::Type> {
    let syn::PathArguments::AngleBracketed(list) = arguments else { return None };
    first_type_argument(list)
}

pub(super) fn first_type_argument(
    list: &syn::AngleBracketedGenericArguments,
) -> Option<&syn::Type> {
    list.args
        .iter()
        .find_map(|arg| if let syn::GenericArgument::Type(ty) = arg { Some(ty) } else { None })
}
