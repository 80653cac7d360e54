//! Functions, consts, aliases, structs, enums and impl blocks.

use super::conditions::{CONDITIONAL, has_condition, is_conditional};
use super::options::{Claim, PlacePath};
use super::reader::{Reader, Scope, TypeName};
use super::tokens::any_ident;
use super::tokens::name_of;
use super::tree::{
    Adt, AdtId, ConstId, ExprKind, Field, FloatTy, Function, FunctionId, Items, Local, LocalId,
    Member, Param, Pat, PatKind, Resolved, Site, Type, TypeKind, Variant,
};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use std::rc::Rc;

impl Reader {
    /// A reader for a model that claims `claims` about the types that it cannot see.
    pub fn new(claims: &[Claim]) -> Self {
        let mut reader = Reader {
            items: Items::default(),
            scopes: vec![Scope::default()],
            variant_names: Vec::new(),
            open_aliases: Vec::new(),
            nested_aliases: 0,
            const_params: Vec::new(),
            assumed: IndexSet::new(),
            labels: Vec::new(),
            self_type: None,
            sites: 0,
            used: Vec::new(),
            claims: claims.to_vec(),
            claimed_places: Vec::new(),
            functions: IndexMap::new(),
        };
        reader.declare_std_enum(
            "Option",
            quote!(::core::option::Option),
            &[("None", false), ("Some", true)],
        );
        reader.declare_std_enum(
            "Result",
            quote!(::core::result::Result),
            &[("Ok", true), ("Err", true)],
        );
        let orders = [("Less", false), ("Equal", false), ("Greater", false)];
        reader.declare_std_enum("Ordering", quote!(::core::cmp::Ordering), &orders);
        reader
    }

    /// A reader for the macro's own functions, whose locals follow `locals` and whose sites follow
    /// `last_site`.
    pub fn for_library(locals: Vec<Local>, last_site: Site) -> Self {
        let mut reader = Reader::new(&[]);
        (reader.items.locals, reader.sites) = (locals, last_site);
        let real = Type::new(TypeKind::Float(FloatTy::Param), quote!(Real));
        reader.scope().types.insert("Real".to_owned(), TypeName::Known(real));
        reader
    }

    /// Reads one more of the macro's own functions, and returns it with its locals.
    pub fn library_function(&mut self, item: &syn::ItemFn) -> Option<(Function, &[Local])> {
        let id = self.new_function();
        self.function(id, &item.sig, &item.block, None);
        let function = self.items.functions[id].take()?;
        let locals = &self.items.locals[function.locals.clone()];
        Some((function, locals))
    }

    /// Reads the items of one module, or a lone function or impl block.
    pub fn read(&mut self, items: &[&syn::Item]) {
        for claim in self.claims.clone() {
            if let Claim::Alias { name, ty, .. } = claim {
                self.scope().types.insert(name, TypeName::Alias(Rc::new(ty)));
            }
        }
        self.declare_items(items);
        for claim in self.claims.clone() {
            if let Claim::Place(place, ty) = claim {
                let ty = self.ty(&ty);
                self.claimed_places.push((place, ty));
            }
        }
    }

    /// The function that was read from `signature`.
    pub fn function_id(&self, signature: &syn::Signature) -> Option<FunctionId> {
        self.functions.get(&std::ptr::from_ref(signature)).copied()
    }

    /// The items, and the types that `types(..)` gives to places.
    pub fn finish(self) -> (Items, Vec<(PlacePath, Type)>) {
        (self.items, self.claimed_places)
    }

    fn declare_std_enum(&mut self, name: &str, path: TokenStream, variants: &[(&str, bool)]) {
        let variant = |&(name, has_payload): &(&str, bool)| {
            let ident = Ident::new(name, Span::call_site());
            let payload =
                has_payload.then(|| (positional(0), Type::new(TypeKind::Inferred, quote!(_))));
            let fields: Vec<(Field, Type)> = payload.into_iter().collect();
            Variant { name: name.to_owned(), path: quote!(#path::#ident), fields }
        };
        self.variant_names.push(variants.iter().map(|&(name, _)| name.to_owned()).collect());
        let variants: Vec<Variant> = variants.iter().map(variant).collect();
        self.items.adts.push(Rc::new(Adt { name: name.to_owned(), variants, is_declared: true }));
    }

    /// Adds `items` to the innermost scope. Every name comes first, since items may mention each
    /// other in any order.
    pub(super) fn declare_items(&mut self, items: &[&syn::Item]) {
        let ids: Vec<Option<usize>> = items.iter().map(|item| self.declare_name(item)).collect();
        for item in items {
            if let syn::Item::Use(import) = item {
                let root =
                    syn::Path { leading_colon: import.leading_colon, segments: Default::default() };
                if is_conditional(&import.attrs) {
                    self.scope().has_glob = true;
                } else {
                    self.declare_import(&import.tree, root);
                }
            }
        }
        let outer = self.self_type.take();
        for (item, id) in items.iter().zip(ids) {
            match (item, id) {
                (syn::Item::Fn(item), Some(id)) => self.function(id, &item.sig, &item.block, None),
                (syn::Item::Const(item), Some(id)) => self.constant(id, &item.ty, &item.expr),
                (syn::Item::Struct(item), Some(id)) => {
                    let variant = self.variant(
                        &item.ident,
                        item.ident.to_token_stream(),
                        &item.generics,
                        &item.fields,
                    );
                    self.define_adt(id, &item.ident, vec![variant]);
                }
                (syn::Item::Enum(item), Some(id)) => self.enumeration(id, item),
                (syn::Item::Impl(block), _) if !is_conditional(&block.attrs) => {
                    self.impl_block(block)
                }
                _ => {}
            }
        }
        self.self_type = outer;
    }

    /// Returns the id of an item that is still to be read. One under `cfg` may not exist, so it
    /// counts as outside.
    fn declare_name(&mut self, item: &syn::Item) -> Option<usize> {
        let (attrs, ident) = match item {
            syn::Item::Fn(item) => (&item.attrs, &item.sig.ident),
            syn::Item::Const(item) => (&item.attrs, &item.ident),
            syn::Item::Static(item) => (&item.attrs, &item.ident),
            syn::Item::Type(item) => (&item.attrs, &item.ident),
            syn::Item::Struct(item) => (&item.attrs, &item.ident),
            syn::Item::Enum(item) => (&item.attrs, &item.ident),
            _ => return None,
        };
        let hidden = TypeName::Known(Type::new(TypeKind::Hidden, ident.to_token_stream()));
        let visible = !is_conditional(attrs);
        let (id, value, ty) = match item {
            syn::Item::Fn(_) => {
                let id = self.new_function();
                let is_inlined = visible && !attrs.iter().any(is_rule);
                (
                    Some(id),
                    Some(if is_inlined { Resolved::Function(id) } else { Resolved::Outside }),
                    None,
                )
            }
            syn::Item::Const(_) if visible => {
                let id = self.new_constant();
                (Some(id), Some(Resolved::Const(id)), None)
            }
            syn::Item::Const(_) | syn::Item::Static(_) => (None, Some(Resolved::Outside), None),
            syn::Item::Type(alias) if visible && alias.generics.params.is_empty() => {
                (None, None, Some(TypeName::Alias(Rc::new((*alias.ty).clone()))))
            }
            syn::Item::Struct(item)
                if visible && !item.fields.iter().any(|field| is_conditional(&field.attrs)) =>
            {
                let id = self.new_adt(vec![String::new()]);
                (Some(id), Some(Resolved::Variant(id, 0)), Some(TypeName::Adt(id)))
            }
            syn::Item::Enum(item) if visible && !has_condition(item.variants.to_token_stream()) => {
                let id = self
                    .new_adt(item.variants.iter().map(|variant| name_of(&variant.ident)).collect());
                (Some(id), None, Some(TypeName::Adt(id)))
            }
            _ => (None, None, Some(hidden)),
        };
        self.items.outside_names.extend(
            matches!(item, syn::Item::Const(_) | syn::Item::Static(_)).then(|| name_of(ident)),
        );
        let scope = self.scope();
        scope.values.extend(value.map(|value| (name_of(ident), value)));
        if let Some(ty) = ty {
            scope.types.entry(name_of(ident)).or_insert(ty);
        }
        id
    }

    fn new_function(&mut self) -> FunctionId {
        self.items.functions.push(None);
        self.items.functions.len() - 1
    }

    fn new_constant(&mut self) -> ConstId {
        self.items.consts.push(None);
        self.items.consts.len() - 1
    }

    fn new_adt(&mut self, variant_names: Vec<String>) -> AdtId {
        self.variant_names.push(variant_names);
        self.items.adts.push(Rc::new(Adt {
            name: String::new(),
            variants: Vec::new(),
            is_declared: true,
        }));
        self.items.adts.len() - 1
    }

    fn define_adt(&mut self, id: AdtId, ident: &Ident, variants: Vec<Variant>) {
        self.items.adts[id] = Rc::new(Adt { name: name_of(ident), variants, is_declared: true });
    }

    fn constant(&mut self, id: ConstId, ty: &syn::Type, value: &syn::Expr) {
        self.items.consts[id] = Some((self.ty(ty), self.expr(value)));
    }

    fn enumeration(&mut self, id: AdtId, item: &syn::ItemEnum) {
        let mut variants: Vec<Variant> = Vec::new();
        for variant in &item.variants {
            let owner = &item.ident;
            let ident = &variant.ident;
            variants.push(self.variant(
                ident,
                quote!(#owner::#ident),
                &item.generics,
                &variant.fields,
            ));
        }
        self.define_adt(id, &item.ident, variants);
    }

    fn variant(
        &mut self,
        ident: &Ident,
        path: TokenStream,
        generics: &syn::Generics,
        fields: &syn::Fields,
    ) -> Variant {
        let fields = self.scoped(|this| {
            this.declare_type_params(generics);
            fields
                .members()
                .zip(fields)
                .map(|(member, field)| (Field::from(&member), this.ty(&field.ty)))
                .collect()
        });
        Variant { name: name_of(ident), path, fields }
    }

    fn impl_block(&mut self, block: &syn::ItemImpl) {
        self.scopes.push(Scope::default());
        let float_param = self.declare_type_params(&block.generics);
        let owner = self.ty(&block.self_ty);
        self.self_type =
            self_type_as_path(&block.self_ty).filter(|_| block.generics.params.is_empty());
        self.scope().types.insert("Self".to_owned(), TypeName::Known(owner.clone()));
        if let TypeKind::Adt(adt, _) = *owner.kind {
            self.scope().values.insert("Self".to_owned(), Resolved::Variant(adt, 0));
        }
        for item in &block.items {
            if let syn::ImplItem::Type(alias) = item {
                let target = TypeName::Alias(Rc::new(alias.ty.clone()));
                self.scope().types.insert(format!("Self::{}", name_of(&alias.ident)), target);
            }
        }
        let of_trait = block.trait_.as_ref().and_then(|(_, path, _)| {
            Some((name_of(&path.segments.last()?.ident), self.portable(path.to_token_stream())))
        });
        for item in &block.items {
            let (attrs, ident, item) = match item {
                syn::ImplItem::Fn(method) => {
                    let id = self.new_function();
                    self.function(
                        id,
                        &method.sig,
                        &method.block,
                        Some((&block.generics, float_param.clone())),
                    );
                    (&method.attrs, &method.sig.ident, Resolved::Function(id))
                }
                syn::ImplItem::Const(constant) => {
                    let id = self.new_constant();
                    self.constant(id, &constant.ty, &constant.expr);
                    (&constant.attrs, &constant.ident, Resolved::Const(id))
                }
                _ => continue,
            };
            if !is_conditional(attrs) && !attrs.iter().any(is_rule) {
                let owner = owner.clone();
                let of_trait = of_trait.clone();
                self.items.members.push(Member { owner, of_trait, name: name_of(ident), item });
            }
        }
        self.self_type = None;
        self.scopes.pop();
    }

    /// `outer` is the generics of the impl block, and their float parameter.
    fn function(
        &mut self,
        id: FunctionId,
        sig: &syn::Signature,
        block: &syn::Block,
        outer: Option<(&syn::Generics, Option<Ident>)>,
    ) {
        self.functions.insert(std::ptr::from_ref(sig), id);
        let labels = std::mem::take(&mut self.labels);
        self.scopes.push(Scope { is_function: true, ..Scope::default() });
        let first_local = self.items.locals.len();
        let first_site = self.sites;
        let (outer_generics, outer_float) = outer.unzip();
        let float_param = self.declare_type_params(&sig.generics).or(outer_float.flatten());
        let all_const_params = sig
            .generics
            .const_params()
            .chain(outer_generics.into_iter().flat_map(|g| g.const_params()));
        let const_params: Vec<(LocalId, Type)> = all_const_params
            .map(|param| (self.declare_local(&param.ident, false), self.ty(&param.ty)))
            .collect();
        self.const_params.extend(const_params.iter().map(|param| param.0));
        let params: Vec<Param> = sig.inputs.iter().map(|input| self.param(input)).collect();
        let output = match &sig.output {
            syn::ReturnType::Type(_, ty) => self.ty(ty),
            syn::ReturnType::Default => Type::new(TypeKind::Tuple(Vec::new()), quote!(())),
        };
        let type_params: Vec<Ident> =
            sig.generics.type_params().map(|param| param.ident.clone()).collect();
        let is_named = |&name: &&Ident| {
            Some(name) != float_param.as_ref()
                && any_ident(block.to_token_stream(), &|word| word == name)
        };
        let declarations = block.stmts.iter().filter(|stmt| matches!(stmt, syn::Stmt::Item(_)));
        self.items.functions[id] = Some(Function {
            ident: sig.ident.clone(),
            params,
            has_receiver: sig.receiver().is_some(),
            output,
            const_params,
            is_of_real_field: self.is_in_real_field(),
            named_type_params: type_params.iter().filter(is_named).cloned().collect(),
            type_params,
            float_param,
            body: match sig.inputs.iter().find(|input| has_condition(input.to_token_stream())) {
                Some(input) => self
                    .node(ExprKind::Unsupported(CONDITIONAL), syn::spanned::Spanned::span(input)),
                None => self.block(block, None),
            },
            locals: first_local..self.items.locals.len(),
            size: (self.sites - first_site) as usize,
            declarations: quote!(#(#declarations)*),
        });
        self.scopes.pop();
        self.labels = labels;
    }

    fn param(&mut self, input: &syn::FnArg) -> Param {
        let receiver = match input {
            syn::FnArg::Typed(typed) => {
                return Param { ty: self.ty(&typed.ty), pattern: self.pattern(&typed.pat, false) };
            }
            syn::FnArg::Receiver(receiver) => receiver,
        };
        let ident = Ident::from(receiver.self_token);
        let local = self
            .declare_local(&ident, receiver.reference.is_none() && receiver.mutability.is_some());
        let kind = PatKind::Bind { local, by_ref: None, inner: None };
        let pattern =
            Pat { kind, tokens: ident.to_token_stream(), locals: vec![local], span: ident.span() };
        Param { pattern, ty: self.ty(&receiver.ty) }
    }
}

impl From<&syn::Member> for Field {
    fn from(member: &syn::Member) -> Self {
        match member {
            syn::Member::Named(ident) => {
                Field { name: name_of(ident).into(), tokens: ident.to_token_stream() }
            }
            syn::Member::Unnamed(index) => {
                Field { name: index.index.to_string().into(), tokens: index.to_token_stream() }
            }
        }
    }
}

pub fn positional(index: usize) -> Field {
    Field::from(&syn::Member::from(index))
}

fn is_rule(attr: &syn::Attribute) -> bool {
    attr.path().segments.last().is_some_and(|last| last.ident == "rule")
}

fn self_type_as_path(ty: &syn::Type) -> Option<TokenStream> {
    let syn::Type::Path(ty) = ty else { return None };
    ty.path.segments.iter().all(|segment| segment.arguments.is_none()).then(|| ty.to_token_stream())
}
