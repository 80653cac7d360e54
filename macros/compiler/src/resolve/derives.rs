//! The impls that well-known derive macros write.

use super::definitions::Item;
use crate::source::Code;
use quote::quote;

/// What derive_more's `Deref` and `DerefMut` give a struct of one field, unless an attribute says more.
pub fn dereferences(item: &Item) -> Option<Code> {
    let written: syn::ItemStruct = syn::parse2(item.declaration.code.stream()?).ok()?;
    let [(member, field)] = &written.fields.members().zip(&written.fields).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    if item.has_attribute("deref")
        || item.has_attribute("deref_mut")
        || field.attrs.iter().any(|attribute| !attribute.path().is_ident("doc"))
    {
        return None;
    }
    let name = &written.ident;
    let ty = &field.ty;
    let (generics, arguments, clause) = written.generics.split_for_impl();
    let mut impls = quote!(impl #generics ::core::ops::Deref for #name #arguments #clause { type Target = #ty; fn deref(&self) -> &#ty { &self.#member } });
    impls.extend(item.derives("DerefMut").then(|| quote!(impl #generics ::core::ops::DerefMut for #name #arguments #clause { fn deref_mut(&mut self) -> &mut #ty { &mut self.#member } })));
    Some(Code::written_by(&item.declaration.code, impls.to_string()))
}
