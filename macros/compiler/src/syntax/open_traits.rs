//! Traits with `#[model]`. Each method has a hidden twin that gives its partials, and every impl has its
//! own, so a model can call them without knowing the type.

use super::name_of;
use super::options::Options;
use crate::resolve::{Crate, ItemId};
use crate::source::Kind;
use proc_macro2::Ident;
use quote::{ToTokens, format_ident};

pub fn twin_name(method: &Ident) -> Ident {
    format_ident!("__{}_through_its_trait", name_of(method), span = method.span())
}

/// A method without a default, which only a marked impl has. rustc shows its name.
pub fn marker_name(of_trait: &str) -> Ident {
    format_ident!("__each_impl_of_{of_trait}_needs_a_model_attribute")
}

pub fn is_open(krate: &Crate, item: ItemId) -> bool {
    let item = krate.item(item);
    item.kind() == Kind::Trait && item.has_attribute("model")
}

/// What the declaration of a method says of its twin.
pub struct Twin {
    /// The positions of the parameters that it differentiates by, unless those are all with floats.
    pub wrt: Option<Vec<usize>>,
}

impl Twin {
    /// `None` if no derivative passes through the method. `options` are those of its own attribute.
    pub fn of(sig: &syn::Signature, options: Option<&Options>) -> Option<Self> {
        let position = |name: String| {
            sig.inputs.iter().position(|input| matches!(input, syn::FnArg::Typed(typed) if matches!(&*typed.pat, syn::Pat::Ident(binding) if name_of(&binding.ident) == name)))
        };
        let wrt = options.and_then(|options| options.wrt.as_ref()).map(|places| {
            places.iter().filter_map(|place| position(place.root_name())).collect::<Vec<usize>>()
        });
        let has_arguments = sig.inputs.len() > usize::from(sig.receiver().is_some());
        let has_hidden_result = sig.asyncness.is_some()
            || super::any_ident(sig.output.to_token_stream(), &|word| word == "impl");
        (has_arguments && !has_hidden_result && wrt.as_ref().is_none_or(|wrt| !wrt.is_empty()))
            .then_some(Self { wrt })
    }

    /// The same for a `member` of an open trait that has been read.
    pub fn of_member(krate: &Crate, member: ItemId) -> Option<Self> {
        let item = krate.item(member);
        let options =
            item.option_lists().next().and_then(|list| Options::read(list.stream()?).ok());
        Self::of(&syn::parse2(item.declaration.head.stream()?).ok()?, options.as_ref())
    }
}
