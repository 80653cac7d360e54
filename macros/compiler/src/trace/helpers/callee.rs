//! How the hidden function of a helper elsewhere is named and called.

use crate::syntax::tree::Type;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Path(&'a TokenStream),
    /// The receiver is the first argument.
    Method(&'a Ident),
    /// A hidden function that is known to exist, with no form for lanes.
    Hidden {
        name: &'a str,
        path: &'a TokenStream,
        output: &'a Type,
    },
}

/// The hidden function of a companion, or of the method `sibling`.
pub fn jet_name(sibling: Option<&Ident>, on_lanes: bool) -> Ident {
    match (sibling, on_lanes) {
        (Some(name), false) => {
            format_ident!("__{}_with_a_model_attribute", name.unraw(), span = name.span())
        }
        (Some(name), true) => format_ident!("__{}_on_lanes", name.unraw(), span = name.span()),
        (None, _) => Ident::new(if on_lanes { "__on_lanes" } else { "__jet" }, Span::call_site()),
    }
}

impl Callee<'_> {
    /// As it is written.
    pub fn name(&self) -> String {
        match self {
            Callee::Path(path) => path.to_string().replace(' ', ""),
            Callee::Method(name) => name.unraw().to_string(),
            Callee::Hidden { name, .. } => (*name).to_owned(),
        }
    }

    /// The call of the form for lanes, which does nothing if the helper has none.
    pub fn spell_for_lanes(&self, args: &[TokenStream], jet: &Ident) -> TokenStream {
        let nothing = |hidden: &Ident, receiver: bool, count: usize| {
            let receiver = receiver.then(|| quote!(&self,));
            let parameters = vec![quote!(_: impl ::core::marker::Sized); count];
            quote!(trait __Scalar { fn #hidden(#receiver #(#parameters),*) {} } impl<__T:
                ?::core::marker::Sized> __Scalar for __T {})
        };
        let path = match *self {
            Callee::Path(path) => path,
            Callee::Hidden { .. } => return quote!({}),
            Callee::Method(name) => {
                let hidden = jet_name(Some(name), true);
                let receiver = &args[0];
                let args = &args[1..];
                let fallback = nothing(&hidden, true, args.len() + 1);
                return quote!({ #fallback #receiver.#hidden(#(#args,)* &mut #jet) });
            }
        };
        let Some((mut parsed, name, is_member)) = parts(path) else { return quote!({}) };
        let hidden = jet_name(is_member.then_some(&name), true);
        let fallback = nothing(&hidden, false, args.len() + 1 + usize::from(!is_member));
        if is_member {
            rename(&mut parsed, &hidden);
            return quote!({ #fallback #parsed(#(#args,)* &mut #jet) });
        }
        let call = quote!(__Companion::#hidden(#(#args,)* &mut #jet, #path));
        quote!({ use ::rolldiff::__private::Unmarked as __Companion; { use #parsed as __Companion;
            #fallback #call } })
    }

    /// The call with `args` and `jet`. If `is_spare`, an unmarked callee is an error only once the
    /// call is used.
    pub fn spell(
        &self,
        args: &[TokenStream],
        jet: &Ident,
        is_implicit: bool,
        span: Span,
    ) -> TokenStream {
        let path = match *self {
            Callee::Path(path) => path,
            Callee::Hidden { path, .. } => return quote!(#path(#(#args,)* &mut #jet)),
            Callee::Method(name) => {
                let hidden = jet_name(Some(name), false);
                let receiver = &args[0];
                let args = &args[1..];
                let call = quote!(#receiver.#hidden(#(#args,)* &mut #jet));
                let plain = quote!(#receiver.#name(#(#args),*));
                return if is_implicit {
                    with_stand_in(name, &hidden, true, args.len() + 1, plain, call)
                } else {
                    with_advice(&hidden, true, call)
                };
            }
        };
        let Some((mut parsed, name, is_member)) = parts(path) else { return path.clone() };
        let hidden = jet_name(is_member.then_some(&name), false);
        let plain = quote!(#path(#(#args),*));
        if is_member {
            rename(&mut parsed, &hidden);
            let call = quote!(#parsed(#(#args,)* &mut #jet));
            return if is_implicit {
                with_stand_in(&name, &hidden, false, args.len() + 1, plain, call)
            } else {
                with_advice(&hidden, false, call)
            };
        }
        // The function's own import brings its companion if it has one, and otherwise leaves
        // `Unmarked` visible.
        let companion = Ident::new("__Companion", span);
        let count = args.len() + 2;
        let args = quote!((#(#args,)* &mut #jet, #path));
        let check = (!is_implicit)
            .then(|| quote_spanned!(span=> ::rolldiff::__private::is_helper::<#companion>();));
        let call =
            with_stand_in(&name, &hidden, false, count, plain, quote!(#companion::#hidden #args));
        quote!({ use ::rolldiff::__private::Unmarked as #companion; { use #parsed as #companion;
            #check #call } })
    }
}

/// A path without its last type arguments, its last name, and whether that is a member of a type.
fn parts(path: &TokenStream) -> Option<(syn::ExprPath, Ident, bool)> {
    let mut parsed: syn::ExprPath = syn::parse2(path.clone()).ok()?;
    let owner = parsed.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
    let is_member =
        parsed.qself.is_some() || owner.is_some_and(|owner| owner.starts_with(char::is_uppercase));
    let last = parsed.path.segments.last_mut()?;
    last.arguments = syn::PathArguments::None;
    let name = last.ident.clone();
    Some((parsed, name, is_member))
}

fn rename(path: &mut syn::ExprPath, name: &Ident) {
    path.path.segments.last_mut().into_iter().for_each(|last| last.ident = name.clone());
}

/// `call`, beside a trait with its `hidden` function that no type implements. If the callee has
/// none of its own, rustc then quotes the line that declares `Unmarked`, which has the advice. It
/// allows no message for a missing method.
fn with_advice(hidden: &Ident, has_receiver: bool, call: TokenStream) -> TokenStream {
    let receiver = has_receiver.then(|| quote!(&self));
    let runtime = quote!(::rolldiff::__private);
    quote!({
        trait __Unmarked { fn #hidden(#receiver) {} }
        impl<__T: ?::core::marker::Sized> __Unmarked for __T where for<'__a> #runtime::Unmarked:
            #runtime::Helper {}
        #call
    })
}

/// `call`, beside a trait that gives every type a `hidden` function, which fails to compile once it
/// is instantiated. A type's own function comes first. The `plain` call gives the result its type.
fn with_stand_in(
    name: &Ident,
    hidden: &Ident,
    has_receiver: bool,
    count: usize,
    plain: TokenStream,
    call: TokenStream,
) -> TokenStream {
    let types: Vec<Ident> = (0..count).map(|index| format_ident!("__A{index}")).collect();
    let receiver = has_receiver.then(|| quote!(&self,));
    let message = format!("a differentiated value reaches `{name}`; add #[model] to this function");
    quote!({
        trait __Unmarked {
            fn #hidden<#(#types,)* __R>(#receiver #(_: #types),*) -> __R {
                const { ::core::assert!(::core::mem::size_of::<__R>() == usize::MAX, #message) };
                ::core::unreachable!()
            }
        }
        impl<__T: ?::core::marker::Sized> __Unmarked for __T {}
        if false { #plain } else { #call }
    })
}
