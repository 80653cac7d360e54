//! What a name means at a point of the source.

use super::hygiene::origin;
use super::reader::{Reader, Scope};
use super::tokens::name_of;
use super::tree::{
    AdtId, Local, LocalId, OPTION, ORDERING, Path, RESULT, Resolved, Type, TypeKind,
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::rc::Rc;

impl Reader {
    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the outermost scope is never closed")
    }

    pub(super) fn declare_local(&mut self, ident: &Ident, mutable: bool) -> LocalId {
        let local = self.items.locals.len();
        self.items.locals.push(Local { ident: ident.clone(), mutable });
        self.scope().locals.entry(name_of(ident)).or_default().push((local, origin(ident.span())));
        local
    }

    /// The local that `name`, written as `ident`, means here.
    pub(super) fn local(&mut self, name: &str, ident: &Ident) -> Option<LocalId> {
        let depth = self.scopes.iter().rposition(|scope| scope.is_function).unwrap_or(0);
        let visible = self.scopes[depth..].iter().rev();
        let candidates = visible
            .map_while(|scope| match scope.locals.get(name) {
                Some(locals) => Some(locals.as_slice()),
                None => (!scope.values.contains_key(name) && !scope.imports.contains_key(name))
                    .then_some(&[][..]),
            })
            .flat_map(|locals| locals.iter().rev());
        let own = origin(ident.span());
        let mut others: Vec<LocalId> = Vec::new();
        let mut exact: Option<LocalId> = None;
        for (local, origin) in candidates {
            // Const parameters are not hygienic, and no `let` could check `self`.
            if *origin == own || name == "self" || self.const_params.contains(local) {
                exact = Some(*local);
                break;
            }
            others.push(*local);
        }
        others.into_iter().find(|&local| self.means(local, ident, exact.is_some())).or(exact)
    }

    /// Has rustc check, once for each `key`, something that was taken for granted.
    pub(super) fn assume(&mut self, key: String, check: TokenStream) {
        if self.assumed.insert(key) {
            self.items.assumptions.extend(check);
        }
    }

    /// Whether `name` means in the body what it means around the item, where only rustc sees what
    /// that is.
    pub(super) fn is_from_outside(&self, name: &str) -> bool {
        let is_declared = |scope: &Scope| scope.has_glob || scope.imports.contains_key(name);
        !self.scopes[1..].iter().any(is_declared)
    }

    /// The innermost entry that `find` gives, unless an import may hide it.
    pub(super) fn lookup<T>(&self, name: &str, find: impl Fn(&Scope) -> Option<T>) -> Option<T> {
        for scope in self.scopes.iter().rev() {
            let found = find(scope);
            if found.is_some() || scope.imports.contains_key(name) || scope.has_glob {
                return found;
            }
        }
        None
    }

    /// `path` with a visible import written out.
    pub(super) fn expand_imports(&self, path: &syn::Path) -> syn::Path {
        let first = &path.segments[0];
        let name = name_of(&first.ident);
        let import = self
            .lookup(&name, |scope| {
                let is_item = scope.values.contains_key(&name) || scope.types.contains_key(&name);
                if is_item { Some(None) } else { scope.imports.get(&name).cloned().map(Some) }
            })
            .flatten();
        let Some(mut full) = import.filter(|_| path.leading_colon.is_none()) else {
            return path.clone();
        };
        for segment in &mut full.segments {
            segment.ident.set_span(segment.ident.span().located_at(first.ident.span()));
        }
        if let Some(last) = full.segments.last_mut() {
            last.arguments = first.arguments.clone();
        }
        full.segments.extend(path.segments.iter().skip(1).cloned());
        full
    }

    pub(super) fn path(&mut self, qself: Option<&syn::QSelf>, written: &syn::Path) -> Path {
        let path = if qself.is_some() { written.clone() } else { self.expand_imports(written) };
        let names: Vec<String> =
            path.segments.iter().map(|segment| name_of(&segment.ident)).collect();
        let owner = match qself {
            Some(qself) => Some(self.ty(&qself.ty)),
            None if names.len() > 1 => {
                let mut prefix = path.clone();
                prefix.segments.pop();
                prefix.segments.pop_punct();
                let owner =
                    self.ty(&syn::Type::Path(syn::TypePath { qself: None, path: prefix.clone() }));
                Some(self.algebra_owner(owner, &prefix))
            }
            None => None,
        };
        let resolved = self.resolve(&names, owner.as_ref());
        if let ([name], Resolved::Variant(OPTION, _)) = (&names[..], resolved)
            && self.is_from_outside(name)
        {
            let variant = &path.segments[0].ident;
            let fields = (name == "Some").then(|| quote!((_)));
            self.assume(
                name.clone(),
                quote!(if let #variant #fields = ::core::option::Option::<()>::None {}),
            );
        }
        if let [name] = &names[..] {
            self.items.outside_names.insert(name.clone());
        }
        let const_args = match path.segments.last().map(|last| &last.arguments) {
            Some(syn::PathArguments::AngleBracketed(list)) => self.const_args(list),
            _ => Rc::new([]),
        };
        let expr = syn::ExprPath { attrs: Vec::new(), qself: qself.cloned(), path };
        let tokens = self.portable(expr.to_token_stream());
        // Only rustc knows whether a glob import of the body has a const of this name.
        let is_const = matches!(&names[..], [name] if !name.contains(char::is_lowercase));
        let has_glob =
            self.scopes.iter().any(|scope| scope.has_glob && !scope.declarations.is_empty());
        let in_scope = if is_const && has_glob && resolved == Resolved::Outside {
            let reference = self.with_declarations(quote!(&#tokens));
            quote!((*#reference))
        } else {
            tokens.clone()
        };
        Path { names: names.into(), in_scope, tokens, resolved, owner, const_args }
    }

    fn resolve(&self, names: &[String], owner: Option<&Type>) -> Resolved {
        let variant = |adt: AdtId| {
            let index = self.variant_names[adt].iter().position(|name| Some(name) == names.last());
            index.map(|index| Resolved::Variant(adt, index))
        };
        let found = match (names, owner.map(|owner| &*owner.kind)) {
            (_, Some(&TypeKind::Adt(adt, _))) => variant(adt),
            ([name], None) => self
                .lookup(name, |scope| scope.values.get(name).copied())
                .or_else(|| variant(OPTION))
                .or_else(|| variant(RESULT)),
            ([module, name], _) if module == "self" => self.scopes[0].values.get(name).copied(),
            ([.., kind, _], _) if kind == "Ordering" => variant(ORDERING),
            _ => None,
        };
        found.unwrap_or(Resolved::Outside)
    }

    pub(super) fn const_args(
        &mut self,
        list: &syn::AngleBracketedGenericArguments,
    ) -> Rc<[super::tree::Expr]> {
        let as_expr = |arg: &syn::GenericArgument| match arg {
            syn::GenericArgument::Const(expr) => Some(expr.clone()),
            syn::GenericArgument::Type(syn::Type::Path(ty)) => {
                Some(syn::Expr::Path(syn::ExprPath {
                    attrs: Vec::new(),
                    qself: None,
                    path: ty.path.clone(),
                }))
            }
            _ => None,
        };
        list.args.iter().filter_map(as_expr).map(|expr| self.expr(&expr)).collect()
    }

    pub(super) fn declare_import(&mut self, tree: &syn::UseTree, mut prefix: syn::Path) {
        let (target, name) = match tree {
            syn::UseTree::Path(step) => {
                prefix.segments.push(step.ident.clone().into());
                return self.declare_import(&step.tree, prefix);
            }
            syn::UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|item| self.declare_import(item, prefix.clone()));
            }
            syn::UseTree::Glob(_) => return self.declare_glob(&prefix),
            syn::UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            syn::UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
        };
        if target != "self" {
            prefix.segments.push(target.clone().into());
        }
        if let Some(last) = prefix.segments.last() {
            let name = name_of(if name == "self" { &last.ident } else { name });
            self.scope().imports.insert(name, prefix);
        }
    }

    /// Only the variants of a visible enum are known.
    fn declare_glob(&mut self, prefix: &syn::Path) {
        let ty = self.ty(&syn::Type::Path(syn::TypePath { qself: None, path: prefix.clone() }));
        if let TypeKind::Adt(adt, _) = *ty.kind {
            for (index, name) in self.variant_names[adt].clone().into_iter().enumerate() {
                self.scope().values.entry(name).or_insert(Resolved::Variant(adt, index));
            }
            return;
        }
        self.scope().has_glob = true;
    }
}
