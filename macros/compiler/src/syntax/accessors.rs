//! The getters and constructors that only move fields, and so stand for private ones.

use super::fields::CONSTRUCTOR;
use super::items::Items;
use super::tree::{Building, Field, Gives, Reachable, Type};
use crate::resolve::ItemId;
use crate::source::Kind;
use crate::types::{Env, Head, Instance, Syntax};
use proc_macro2::Ident;
use quote::{ToTokens, format_ident};

/// Of the text of such a function's body.
const LONGEST: usize = 600;

impl Items {
    pub(super) fn reach(&self, owner: ItemId, name: &str, declared: &syn::Field) -> Reachable {
        let types = &self.types;
        if types.shows(owner, declared, types.home.get()) {
            Reachable::ByName
        } else if types.krate.item(owner).derives("Flat") {
            Reachable::Opened
        } else {
            let getters =
                self.callable_members(owner).filter_map(|member| self.getter(owner, member, name));
            getters
                .min_by_key(|getter| !matches!(getter, Reachable::Getter { method: Ok(_), .. }))
                .unwrap_or(Reachable::No)
        }
    }

    pub(super) fn building(
        &self,
        owner: ItemId,
        variant: &Ident,
        fields: &[(Field, Type)],
    ) -> Building {
        let krate = &self.types.krate;
        let item = krate.item(owner);
        let is_sealed =
            krate.is_in_dependency(item.scope) && item.is_non_exhaustive(&variant.to_string());
        // The real type may be a vector register, which only dereferences to its fields.
        let is_of_glam = krate.own_path(owner).is_some_and(|path| path.starts_with("glam::"));
        let constructor = || {
            self.callable_members(owner).find_map(|member| self.constructor(owner, member, fields))
        };
        if is_of_glam && let Some(constructor) = constructor() {
            constructor
        } else if !is_sealed
            && fields.iter().all(|field| matches!(field.0.reachable, Reachable::ByName))
        {
            Building::Literal
        } else if item.derives("Flat") {
            Building::Function {
                name: format_ident!("{CONSTRUCTOR}"),
                fields: (0..fields.len()).collect(),
            }
        } else {
            constructor().unwrap_or(Building::No)
        }
    }

    /// The short functions in the impls for the struct `owner` that generated code may call.
    fn callable_members(&self, owner: ItemId) -> impl Iterator<Item = ItemId> {
        let types = &self.types;
        let is_struct = types.krate.item(owner).kind() == Kind::Struct;
        let members = if is_struct { types.krate.members_of(owner) } else { Vec::new() };
        members.into_iter().filter(move |&member| {
            let function = types.krate.item(member);
            let is_of_trait =
                || function.owner.is_some_and(|block| types.trait_of(block).is_some());
            function.kind() == Kind::Function
                && function.surely_exists
                && function.unknown_attribute.is_none()
                && function
                    .declaration
                    .body
                    .as_ref()
                    .is_some_and(|body| body.as_str().len() < LONGEST)
                && (types.krate.is_visible(member, types.home.get()) || is_of_trait())
        })
    }

    /// Its signature, unless it is unsafe, has type parameters, or is for some instances of `owner` only.
    fn plain_signature(&self, owner: ItemId, member: ItemId) -> Option<(syn::Signature, Env)> {
        let types = &self.types;
        let parsed = types.parsed(member)?;
        let Syntax::Function(signature) = &parsed.syntax else { return None };
        let outer = types.param_count(types.krate.item(member).owner?);
        let open =
            parsed.params.iter().map(|name| crate::types::Ty::plain(Head::Open(name.clone())));
        let env = types.env(&Instance::new(member, open.collect()));
        let subject = env.param("Self")?;
        let is_general = subject.args().iter().all(|arg| matches!(arg.head(), Some(Head::Open(_))));
        (signature.unsafety.is_none()
            && parsed.params.len() == outer
            && subject.head() == Some(&Head::Adt(owner))
            && is_general)
            .then(|| (signature.clone(), env))
    }

    fn getter(&self, owner: ItemId, member: ItemId, name: &str) -> Option<Reachable> {
        let types = &self.types;
        let method = types.krate.item(member);
        let body = method
            .declaration
            .body
            .as_ref()
            .filter(|body| body.as_str().contains(name))?
            .fingerprint();
        let body = body
            .strip_prefix("return")
            .map_or(&*body, |rest| rest.trim_start().trim_end_matches(';'));
        let (start, end) = body.split_once(&format!("self.{name}"))?;
        let gives = match (start, end) {
            ("", "" | ".clone()") => Gives::Value,
            ("&", "" | "[..]") | ("", ".as_slice()") => Gives::Reference,
            ("Some(", ")") => Gives::Some,
            _ => return None,
        };
        let (signature, env) = self.plain_signature(owner, member)?;
        let (params, output) = types.signature(&env);
        let [receiver] = &params[..] else { return None };
        let is_borrowed = receiver.head() == Some(&Head::Ref { mutable: false });
        let is_copied =
            receiver.head() == Some(&Head::Adt(owner)) && types.krate.item(owner).derives("Copy");
        // What the body gives may be coerced to another type, and a `Clone` may be written by hand.
        let own = types
            .fields(env.param("Self")?, 0)
            .into_iter()
            .find(|field| *Field::from(&field.0).name == *name)?
            .1;
        let given = if gives == Gives::Value { output.clone() } else { output.arg(0) };
        let is_same =
            given == own || given.head() == Some(&Head::Slice) && types.element(&own).is_some();
        let is_plain = match (gives, end) {
            (Gives::Some, _) => types.std_name(&output) == Some("Option"),
            (_, ".clone()") => {
                !own.any(&|part| types.own_adt(part).is_some() && types.has_impl(part, "Clone"))
            }
            _ => true,
        };
        let method = match types.trait_of(method.owner?) {
            None if is_borrowed || is_copied => Ok(signature.ident.clone()),
            Some(_) if is_borrowed && types.param_count(member) == 0 => Err(types
                .print_instance(&Instance::new(member, Vec::new()))
                .filter(crate::types::is_complete)?),
            _ => return None,
        };
        (signature.receiver().is_some() && is_same && is_plain)
            .then_some(Reachable::Getter { method, gives })
    }

    fn constructor(
        &self,
        owner: ItemId,
        member: ItemId,
        fields: &[(Field, Type)],
    ) -> Option<Building> {
        let types = &self.types;
        let function = types.krate.item(member);
        let moved: Vec<(Field, syn::Expr)> =
            match syn::parse2(types.tokens(function.declaration.body.as_ref()?)?).ok()? {
                syn::Expr::Struct(literal) if literal.rest.is_none() => literal
                    .fields
                    .into_iter()
                    .map(|field| (Field::from(&field.member), field.expr))
                    .collect(),
                syn::Expr::Call(call)
                    if ["Self", types.krate.item(owner).name()]
                        .contains(&call.func.to_token_stream().to_string().as_str()) =>
                {
                    (0..).map(super::positional).zip(call.args).collect()
                }
                _ => return None,
            };
        let (signature, env) = self.plain_signature(owner, member)?;
        let (params, output) = types.signature(&env);
        let declared = types.fields(&output, 0);
        let position = |(input, ty): (&syn::FnArg, &crate::types::Ty)| {
            let syn::FnArg::Typed(typed) = input else { return None };
            let name = typed.pat.to_token_stream().to_string();
            let field =
                &moved.iter().find(|field| field.1.to_token_stream().to_string() == name)?.0;
            fields
                .iter()
                .position(|own| own.0.name == field.name)
                .filter(|&at| declared.get(at).is_some_and(|own| own.1 == *ty))
        };
        let taken: Vec<usize> =
            signature.inputs.iter().zip(&params).map(position).collect::<Option<_>>()?;
        let is_plain = Some(&output) == env.param("Self")
            && taken.len() == fields.len()
            && types.trait_of(function.owner?).is_none();
        is_plain.then(|| Building::Function { name: signature.ident.clone(), fields: taken })
    }
}
