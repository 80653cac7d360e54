//! Types and items as generated code can write them.

use super::context::Types;
use super::ty::{FloatTy, Head, Instance, Ty};
use crate::resolve::{Def, ItemId};
use crate::source::Kind;
use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::quote;

/// A leading `::` is an empty name.
pub fn path_tokens(path: &[String], span: Span) -> TokenStream {
    // With the macro's own hygiene, it is spared the user's lints and edition.
    let span = Span::call_site().located_at(span);
    let word = |name: &String| match name.as_str() {
        "" => TokenStream::new(),
        "crate" | "$crate" | "self" | "super" | "Self" => {
            TokenTree::from(Ident::new(name.trim_start_matches('$'), span)).into()
        }
        _ if syn::parse_str::<Ident>(name).is_ok() && name != "gen" => {
            TokenTree::from(Ident::new(name, span)).into()
        }
        _ => TokenTree::from(Ident::new_raw(name, span)).into(),
    };
    let words = path.iter().map(word);
    quote::quote_spanned!(span=> #(#words)::*)
}

/// Whether no part of a printed type is left to be inferred.
pub fn is_complete(tokens: &TokenStream) -> bool {
    let mut is_lifetime = false;
    tokens.clone().into_iter().all(|tree| {
        let follows_quote = std::mem::replace(
            &mut is_lifetime,
            matches!(&tree, TokenTree::Punct(quote) if quote.as_char() == '\''),
        );
        match tree {
            TokenTree::Group(group) => is_complete(&group.stream()),
            TokenTree::Ident(word) => word != "_" || follows_quote,
            _ => true,
        }
    })
}

impl Types {
    pub fn path_to(&self, def: &Def) -> Option<TokenStream> {
        Some(path_tokens(&self.krate.path_to(def, self.home.get())?, self.span))
    }

    /// What is private or unknown is `_`. The result also serves in an expression or a pattern.
    pub fn print(&self, ty: &Ty) -> TokenStream {
        self.printed(ty).unwrap_or(quote!(_))
    }

    fn printed(&self, ty: &Ty) -> Option<TokenStream> {
        let args: Vec<TokenStream> = ty.args().iter().map(|arg| self.print(arg)).collect();
        let applied =
            |path: TokenStream| if args.is_empty() { path } else { quote!(#path::<#(#args),*>) };
        let word = |name: &str| TokenTree::from(Ident::new(name, self.span)).into();
        Some(match *ty.head()? {
            Head::Float(FloatTy::F32) => word("f32"),
            Head::Float(FloatTy::F64) => word("f64"),
            Head::Float(FloatTy::Param) => TokenTree::from(self.float_name.get()?.clone()).into(),
            Head::Int(int) => word(int.name()),
            Head::Bool => word("bool"),
            Head::Tuple => quote!((#(#args,)*)),
            Head::Array => quote!([#(#args);*]),
            Head::Slice => quote!([#(#args)*]),
            Head::Ref { mutable: true } => quote!(&mut #(#args)*),
            Head::Ref { mutable: false } => quote!(& #(#args)*),
            Head::Adt(item) => applied(match self.std_name(ty) {
                Some("Option") => quote!(::core::option::Option),
                Some("Result") => quote!(::core::result::Result),
                Some("Ordering") => quote!(::core::cmp::Ordering),
                Some("Vec") => quote!(::rolldiff::__private::Vec),
                Some("Box") => quote!(::rolldiff::__private::Box),
                Some(_) => return None,
                None => self.path_to(&Def::Item(item))?,
            }),
            Head::Foreign(ref foreign) => applied(self.path_to(&Def::Foreign(foreign.clone()))?),
            Head::Open(ref name) if !name.starts_with(|first: char| first.is_ascii_digit()) => {
                word(name)
            }
            Head::Value(value) => {
                let value = Literal::i128_unsuffixed(value);
                quote!({ #value })
            }
            Head::Local(local) => {
                TokenTree::from(self.const_names.borrow().get(&local)?.clone()).into()
            }
            _ => return None,
        })
    }

    /// The path of a function or a const, with all its generic arguments that are known, unless
    /// generated code may not name it.
    pub fn print_instance(&self, instance: &Instance) -> Option<TokenStream> {
        self.print_sibling(instance, self.krate.item(instance.item).name())
    }

    /// The same for the member `name` of its impl or its trait, which has the same generics.
    pub fn print_sibling(&self, instance: &Instance, name: &str) -> Option<TokenStream> {
        let item = self.krate.item(instance.item);
        let parsed = self.parsed(instance.item)?;
        let outer = item.owner.map_or(0, |owner| self.param_count(owner));
        let own = instance.args.get(outer..parsed.params.len() - parsed.anonymous.len())?;
        let turbofish = self.turbofish(instance.item, own);
        let Some(owner) = item.owner else {
            let path = self.path_to(&Def::Item(instance.item))?;
            return Some(quote!(#path #turbofish));
        };
        let env = self.env(instance);
        let subject = self.print(env.param("Self")?);
        let name = path_tokens(&[name.to_owned()], self.span);
        let (def, args) = match self.implemented(&env) {
            Some(bound) => (bound.def, bound.args),
            None if self.is_in(instance.item, Kind::Trait) => {
                (Def::Item(owner), instance.args.get(1..outer)?.to_vec())
            }
            None if self.krate.is_visible(instance.item, self.home.get())
                && subject.to_string() != "_" =>
            {
                return Some(quote!(<#subject>::#name #turbofish));
            }
            None => return None,
        };
        let of_trait = self.path_to(&def)?;
        let args = args.iter().map(|arg| self.print(arg));
        Some(quote!(<#subject as #of_trait<#(#args),*>>::#name #turbofish))
    }

    /// A flag's value is held as a number.
    fn turbofish(&self, item: ItemId, args: &[Ty]) -> Option<TokenStream> {
        let parsed =
            self.parsed(item).filter(|_| args.iter().any(|arg| self.printed(arg).is_some()))?;
        let params = parsed
            .generics
            .params
            .iter()
            .filter(|param| !matches!(param, syn::GenericParam::Lifetime(_)));
        let printed = params.zip(args).map(|(param, arg)| match (param, arg.head()) {
            (
                syn::GenericParam::Const(syn::ConstParam { ty: syn::Type::Path(ty), .. }),
                Some(&Head::Value(value)),
            ) if ty.path.is_ident("bool") => {
                let value = value != 0;
                quote!(#value)
            }
            _ => self.print(arg),
        });
        Some(quote!(::<#(#printed),*>))
    }
}
