//! Functions and consts, each read once for its generic arguments.

use super::conditions::CONDITIONAL;
use super::items::Items;
use super::model::fingerprint;
use super::reader::{Origin, Reader};
use super::tokens::{any_ident, name_of};
use super::tree::{Expr, ExprKind, Function, Local, LocalId, Param, Pat, PatKind, Type};
use crate::resolve::{Def, Namespace};
use crate::source::{Code, Kind};
use crate::types::{Env, FloatTy, Head, Instance, Ty, parameter_attributes};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::cell::Cell;
use std::rc::Rc;

impl Items {
    /// A const is a function without parameters. The error says why the item cannot be read.
    pub fn function(&self, instance: &Instance) -> Result<Rc<Function>, String> {
        if let Some(known) = self.functions.borrow().get(instance) {
            return known.clone();
        }
        let function = self.read_function(instance).map(Rc::new);
        self.functions.borrow_mut().insert(instance.clone(), function.clone());
        function
    }

    fn read_function(&self, instance: &Instance) -> Result<Function, String> {
        let item = self.types.krate.item(instance.item);
        let name = item.name();
        if let Some(attribute) = &item.unknown_attribute {
            let attribute = attribute
                .tokens()
                .take_while(|token| !token.opens_with('('))
                .map(|token| token.as_str().to_owned())
                .collect::<String>();
            return Err(format!(
                "`#[{attribute}]` may have changed `{name}`; if it leaves the value as it is, add a bare `#[model]` after it"
            ));
        } else if !item.surely_exists {
            return Err(format!(
                "a model cannot tell whether the `#[cfg]` of `{name}` holds; give it a `#[rolldiff::rule(..)]`"
            ));
        }
        let unreadable = || {
            format!(
                "rolldiff cannot parse `{name}`, or it nests too deeply; give it a `#[rolldiff::rule(..)]`"
            )
        };
        let leaves: Vec<Code> = item.declaration.code.leaves();
        let mut reader = Reader::new(self, self.types.env(instance), Origin::File);
        (reader.rest, reader.line) = (&leaves, item.declaration.code.line() as u32);
        let first_local = self.local_count();
        reader.enter(instance.clone());
        let mut function = match (item.kind(), self.given_function(instance)) {
            (_, Some(given)) => {
                (reader.origin, reader.rest) = (Origin::Given, &[]);
                reader.function(&given.0, &given.1)
            }
            (Kind::Function, None) => {
                let tokens = self.types.tokens(&item.declaration.code).ok_or_else(unreadable)?;
                let function: syn::ItemFn = syn::parse2(tokens).map_err(|_| unreadable())?;
                if function.sig.asyncness.is_some() {
                    return Err(format!(
                        "a model cannot follow the `async` function `{name}`; move the arithmetic into a plain one"
                    ));
                }
                reader.function(&function.sig, &function.block)
            }
            _ => {
                let value = self.types.initialiser(instance.item).ok_or_else(unreadable)?;
                let ident = crate::types::path_tokens(&[name.to_owned()], self.types.span);
                let signature: syn::Signature =
                    syn::parse2(quote!(fn #ident())).map_err(|_| unreadable())?;
                let output = self.convert(&self.types.signature(&reader.env).1);
                let body = syn::Block {
                    brace_token: Default::default(),
                    stmts: vec![syn::Stmt::Expr(value, None)],
                };
                Function { output, ..reader.function(&signature, &body) }
            }
        };
        function.locals.start = first_local;
        Ok(function)
    }

    /// The `written` partials of a short rule, as a function of its parameters and its result.
    pub fn partials(&self, instance: &Instance, written: &Code) -> Option<Rc<Function>> {
        let item = self.types.krate.item(instance.item);
        let mut sig: syn::Signature =
            syn::parse2(self.types.tokens(&item.declaration.head)?).ok()?;
        let syn::ReturnType::Type(_, float) = sig.output.clone() else { return None };
        let partials: Vec<TokenStream> = written
            .list()
            .iter()
            .map(|partial| self.types.tokens(partial))
            .collect::<Option<_>>()?;
        let floats = partials.iter().map(|_| &float);
        let result = Ident::new("result", self.types.span);
        sig.inputs.push(syn::parse_quote!(#result: #float));
        sig.output = syn::parse_quote!(-> (#(#floats,)*));
        self.beside(instance, &sig, quote!({ (#(#partials,)*) }))
    }

    /// A function that takes what `instance` does, as `self`, `a0`, `a1` and so on, and may give its result.
    pub fn other_route(&self, instance: &Instance, body: &str) -> Option<Rc<Function>> {
        let head = self.types.tokens(&self.types.krate.item(instance.item).declaration.head)?;
        let mut sig: syn::Signature = syn::parse2(head).ok()?;
        let syn::ReturnType::Type(_, output) = sig.output.clone() else { return None };
        let patterns = sig.inputs.iter_mut().filter_map(|input| {
            if let syn::FnArg::Typed(typed) = input { Some(&mut typed.pat) } else { None }
        });
        for (at, pattern) in patterns.enumerate() {
            let name = Ident::new(&format!("a{at}"), self.types.span);
            **pattern = syn::parse_quote!(#name);
        }
        sig.output = syn::parse_quote!(-> ::core::option::Option<#output>);
        self.beside(instance, &sig, self.types.tokens(&Code::new(format!("{{ {body} }}")))?)
    }

    /// A function of the macro's own, in which names mean what they do in `instance`.
    fn beside(
        &self,
        instance: &Instance,
        sig: &syn::Signature,
        body: TokenStream,
    ) -> Option<Rc<Function>> {
        let mut reader = Reader::new(self, self.types.env(instance), Origin::File);
        let first_local = self.local_count();
        reader.enter(instance.clone());
        let function = reader.function(sig, &syn::parse2(body).ok()?);
        Some(Rc::new(Function { locals: first_local..function.locals.end, ..function }))
    }

    fn given_function(&self, instance: &Instance) -> Option<Rc<(syn::Signature, syn::Block)>> {
        let item = self.types.krate.item(instance.item);
        let named: Vec<_> = self
            .given
            .borrow()
            .iter()
            .filter(|given| name_of(&given.0.ident) == item.name())
            .cloned()
            .collect();
        let wanted = named.first().map(|_| item.declaration.code.fingerprint())?;
        named.into_iter().find(|given| fingerprint(&given.0, &given.1) == wanted)
    }

    /// Whether the attribute has been given the function, or the const's marked block.
    pub fn is_near(&self, instance: &Instance) -> bool {
        let item = self.types.krate.item(instance.item);
        let is_named =
            self.given.borrow().iter().any(|given| name_of(&given.0.ident) == item.name());
        let model = self.types.krate.item(self.model);
        let is_beside = item.is_marked
            && self.types.krate.module_of(item.scope) == self.types.krate.module_of(model.scope);
        is_beside && (is_named || item.kind() == Kind::Const)
    }

    /// A function that stands beside `model`, and whose body the tracer supplies. Each parameter comes with
    /// whether floats are written through it.
    pub fn bodiless(
        &self,
        model: &Function,
        ident: Ident,
        params: impl Iterator<Item = (Ident, Type, bool)>,
        output: Type,
    ) -> Function {
        let first_local = self.local_count();
        let param = |(name, ty, is_written): (Ident, Type, bool)| {
            let local =
                self.new_local(Local { ty: ty.ty.clone(), ..Local::new(name.clone(), false) });
            let pattern = Pat::new(
                PatKind::Bind { local, by_ref: None, inner: None },
                name.to_token_stream(),
                ident.span(),
            );
            Param { pattern, is_shown: is_written || !ty.is_mutable(), has_shown_structs: true, ty }
        };
        let params: Vec<Param> = params.map(param).collect();
        Function {
            params,
            has_receiver: false,
            output,
            const_params: model.const_params.clone(),
            float_param: model.float_param.clone(),
            body: Expr::new(ExprKind::Tuple(Vec::new()), ident.span(), 0),
            locals: first_local..self.local_count(),
            size: 0,
            declarations: model.declarations.clone(),
            env: model.env.clone(),
            is_from_file: false,
            is_inferred: Cell::new(true),
            ident,
        }
    }

    /// Reads one of the macro's own functions. None of the crate's names are in its scope.
    pub fn library_function(&self, item: &syn::ItemFn) -> Function {
        let first_local = self.local_count();
        let consts = item.sig.generics.const_params().map(|param| {
            let local = self
                .new_local(Local { is_library: true, ..Local::new(param.ident.clone(), false) });
            (name_of(&param.ident).into(), Ty::plain(Head::Local(local)))
        });
        let params = Rc::new(
            consts.chain([("Real".into(), Ty::plain(Head::Float(FloatTy::Param)))]).collect(),
        );
        let env = Env {
            scope: self.types.krate.apart(""),
            item: self.types.std_item("drop").unwrap_or(self.model),
            params,
            stand_in: None,
            argument: None,
        };
        let size = || self.convert(&Ty::plain(Head::Int(crate::graph::IntTy::Usize)));
        let const_params = (first_local..self.local_count()).map(|local| (local, size())).collect();
        let function = Reader::new(self, env, Origin::Library).function(&item.sig, &item.block);
        Function { const_params, locals: first_local..function.locals.end, ..function }
    }

    /// Whether each of the crate's structs in `ty` has been given to the attribute.
    fn is_shown(&self, ty: &Ty, depth: usize) -> bool {
        !ty.any(&|part| {
            self.types.own_adt(part).is_some_and(|item| {
                let is_named = self.shown.contains(self.types.krate.item(item).name());
                !is_named
                    || depth < 4
                        && !self
                            .types
                            .fields(part, 0)
                            .iter()
                            .all(|field| self.is_shown(&field.1, depth + 1))
            })
        })
    }
}

impl Reader<'_> {
    /// The declaration of a const parameter of the item at hand.
    pub(super) fn const_param(&self, name: &str) -> Option<syn::ConstParam> {
        let types = &self.items.types;
        let items = [self.env.item].into_iter().chain(types.krate.item(self.env.item).owner);
        items.filter_map(|item| types.parsed(item)).find_map(|parsed| {
            parsed.generics.const_params().find(|param| name_of(&param.ident) == name).cloned()
        })
    }

    /// Starts on the body of `instance`. A const argument that is not known becomes a local.
    pub(super) fn enter(&mut self, mut instance: Instance) {
        let types = &self.items.types;
        let names = types.parsed(instance.item).map_or(Vec::new(), |parsed| parsed.params.clone());
        instance.args.resize(names.len(), Ty::Unknown);
        for (name, arg) in names.into_iter().zip(&mut instance.args) {
            *arg = match (self.const_param(&name), &*arg) {
                (Some(param), Ty::Unknown) => {
                    Ty::plain(Head::Local(self.items.new_local(Local::new(param.ident, false))))
                }
                (Some(_), _) => continue,
                (None, _) => Ty::Param(name, Rc::new(arg.clone())),
            };
        }
        let env = types.env(&instance);
        let has_floats = env.params.iter().any(|param| {
            matches!(param.1, Ty::Param(..)) && matches!(param.1.head(), Some(Head::Float(_)))
        });
        self.is_of_real_field = has_floats
            && types
                .with_supertraits(types.bounds(&env))
                .iter()
                .any(|bound| bound.foreign_name() == Some("RealField"));
        self.env = Rc::new(env);
    }

    pub(super) fn function(&mut self, sig: &syn::Signature, block: &syn::Block) -> Function {
        let items = self.items;
        let env = self.env.clone();
        items.types.krate.open_imports(env.scope);
        let first_local = items.local_count();
        let first_site = self.sites().get();
        let inputs =
            items.types.existing(self.env.scope, &sig.inputs, |input| parameter_attributes(input));
        let params: Vec<Param> = inputs
            .iter()
            .flatten()
            .enumerate()
            .map(|(position, input)| self.param(position, input))
            .collect();
        let output = match &sig.output {
            syn::ReturnType::Type(_, ty) => self.ty(ty),
            syn::ReturnType::Default => items.convert(&Ty::plain(Head::Tuple)),
        };
        let const_params = env.params.iter().filter_map(|(name, arg)| {
            match (arg.head(), self.const_param(name)) {
                (Some(&Head::Local(local)), Some(param)) => Some((local, self.ty(&param.ty))),
                _ => None,
            }
        });
        let const_params: Vec<(LocalId, Type)> = const_params.collect();
        let declarations = block
            .stmts
            .iter()
            .filter(|stmt| matches!(stmt, syn::Stmt::Item(_)) && self.origin == Origin::Model);
        let declarations: TokenStream = quote!(#(#declarations)*);
        let body: Expr = match inputs {
            Some(_) => self.body(block),
            None => self.node(ExprKind::Unsupported(CONDITIONAL), sig.ident.span()),
        };
        Function {
            ident: sig.ident.clone(),
            params,
            has_receiver: sig.receiver().is_some(),
            output,
            const_params,
            float_param: items.types.float_name.get().cloned(),
            body,
            locals: first_local..items.local_count(),
            size: (self.sites().get() - first_site) as usize,
            declarations,
            env,
            is_from_file: self.origin == Origin::File,
            is_inferred: Cell::new(false),
        }
    }

    fn param(&mut self, position: usize, input: &syn::FnArg) -> Param {
        let (written, pattern) = match input {
            syn::FnArg::Typed(typed) => (&*typed.ty, self.pattern(&typed.pat, false)),
            syn::FnArg::Receiver(receiver) => {
                let ident = Ident::from(receiver.self_token);
                let local = self.declare_local(
                    &ident,
                    receiver.reference.is_none() && receiver.mutability.is_some(),
                );
                let kind = PatKind::Bind { local, by_ref: None, inner: None };
                (&*receiver.ty, Pat::new(kind, ident.to_token_stream(), ident.span()))
            }
        };
        let outer = self.env.clone();
        self.env = Rc::new(outer.of_argument(position));
        let ty = self.ty(written);
        self.env = outer;
        let is_hidden = |word: &Ident| {
            let name = name_of(word);
            let is_own = name == "Self"
                || matches!(
                    self.items.types.krate.lookup(self.env.scope, &name, Namespace::Type),
                    Def::Item(_) | Def::Module(_)
                );
            is_own
                && (name == "Self" || self.env.param(&name).is_none())
                && !self.items.shown.contains(&name)
        };
        let has_shown_structs = self.origin != Origin::Model || self.items.is_shown(&ty.ty, 0);
        let is_shown = self.origin != Origin::Model
            || has_shown_structs && !any_ident(written.to_token_stream(), &is_hidden);
        Param { pattern, ty, is_shown, has_shown_structs }
    }
}
