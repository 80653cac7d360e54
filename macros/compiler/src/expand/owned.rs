//! The owned form of a derivative, which makes its result and returns it.

use super::signature::Signature;
use super::thresholds::MAX_STACK_GRADIENT;
use crate::syntax::Items;
use crate::syntax::options::DerivativeKind;
use crate::syntax::tree::{FloatTy, Type, TypeKind};
use crate::trace::Model;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

pub struct Owned {
    pub output: TokenStream,
    pub body: TokenStream,
    /// Whether it needs the runtime's feature `alloc`.
    pub allocates: bool,
}

impl Owned {
    /// `call` calls the derivative with the result that it is given. A model that was not `traced`
    /// has only a stand-in for the type of its gradient.
    pub fn new(
        kind: DerivativeKind,
        float: &TokenStream,
        sig: &syn::Signature,
        signature: &Signature,
        traced: Result<(&Model, &Items), &TokenStream>,
        call: &dyn Fn(TokenStream) -> TokenStream,
    ) -> Self {
        let target = quote!(::rolldiff::__private::Target);
        let vector = quote!(::rolldiff::__private::Vec<#float>);
        let plain = |ty: TokenStream, start: TokenStream, lent: TokenStream| Made {
            ty,
            before: quote!(let mut __made = #start;),
            lent,
            value: quote!(__made),
            allocates: true,
        };
        let made = match (kind, traced) {
            (DerivativeKind::Gradient, Ok((model, items))) => {
                shaped_gradient(model, items, signature)
            }
            (DerivativeKind::Gradient, Err(unknown)) => {
                return Self {
                    output: unknown.clone(),
                    body: quote!(::core::unreachable!()),
                    allocates: false,
                };
            }
            _ if kind.is_sparse() => plain(
                quote!(::rolldiff::Sparse<#float>),
                quote!(::rolldiff::Sparse::new()),
                quote!(&mut __made),
            ),
            (DerivativeKind::Jacobian { .. } | DerivativeKind::Hessian { .. }, _) => plain(
                quote!(::rolldiff::Dense<#float>),
                quote!(::core::default::Default::default()),
                quote!(#target::Matrix(&mut __made)),
            ),
            _ => plain(
                vector,
                quote!(::rolldiff::__private::Vec::new()),
                quote!(#target::Vector(&mut __made)),
            ),
        };
        let Made { ty, before, value, .. } = &made;
        let call = call(made.lent.clone());
        let looks_wrapped = || {
            let is_wrapper =
                |last: &syn::PathSegment| last.ident == "Option" || last.ident == "Result";
            matches!(syn::parse2(signature.output.clone()), Ok(syn::Type::Path(ty)) if ty.path.segments.last().is_some_and(is_wrapper))
        };
        if !traced.map_or_else(|_| looks_wrapped(), |(model, _)| model.is_wrapped) {
            return Self {
                output: ty.clone(),
                body: quote!(#before let _ = #call; #value),
                allocates: made.allocates,
            };
        }
        let outcome = quote!(::rolldiff::__private::Outcome);
        let written = &signature.output;
        let output = with_payload(&sig.output, ty)
            .unwrap_or_else(|| quote!(<#written as #outcome>::With<#ty>));
        Self {
            output,
            body: quote!(#before let __returned = #call; #outcome::with(__returned, || #value)),
            allocates: made.allocates,
        }
    }
}

/// A result of type `ty`: the statements that make room for it, what the derivative is lent, and
/// its value afterwards.
struct Made {
    ty: TokenStream,
    before: TokenStream,
    lent: TokenStream,
    value: TokenStream,
    allocates: bool,
}

/// `Result<T, E>` or `Option<T>` as written, with `payload` for `T`.
fn with_payload(output: &syn::ReturnType, payload: &TokenStream) -> Option<TokenStream> {
    let syn::ReturnType::Type(_, ty) = output else { return None };
    let syn::Type::Path(mut path) = syn::Type::clone(ty) else { return None };
    let syn::PathArguments::AngleBracketed(list) = &mut path.path.segments.last_mut()?.arguments
    else {
        return None;
    };
    *list.args.first_mut()? = syn::GenericArgument::Type(syn::Type::Verbatim(payload.clone()));
    Some(path.into_token_stream())
}

/// Each input's part of the gradient starts as a copy of the input, since the call may consume
/// that.
fn shaped_gradient(model: &Model, items: &Items, signature: &Signature) -> Made {
    let float = &model.float;
    let total: Option<i64> = model.inputs.iter().map(|input| model.graph.as_int(input.len)).sum();
    let (mut before, lent) =
        match total.filter(|&total| total <= MAX_STACK_GRADIENT).map(|total| total as usize) {
            Some(total) => (
                quote!(let mut __flat = [::rolldiff::__private::zero::<#float>(); #total];),
                quote!(::rolldiff::__private::Target::Slice(&mut __flat)),
            ),
            None => (
                quote!(let mut __flat = ::rolldiff::__private::Vec::<#float>::new();),
                quote!(::rolldiff::__private::Target::Vector(&mut __flat)),
            ),
        };
    let mut types: Vec<TokenStream> = Vec::new();
    let mut names: Vec<Ident> = Vec::new();
    let mut fill = TokenStream::new();
    let mut allocates = total.is_none_or(|total| total > MAX_STACK_GRADIENT);
    for (index, input) in model.inputs.iter().enumerate() {
        let name = format_ident!("__part{index}");
        let place = Model::input_place(input, &signature.arguments);
        let own = items.find_float(&input.ty, &|_| true).unwrap_or(FloatTy::F64);
        let mut shape = input.ty.clone();
        let (ty, start) = match (
            &*input.ty.kind,
            input.written.as_ref().filter(|_| items.holds_a_gradient(&input.ty)),
        ) {
            (TypeKind::Float(_), _) => {
                (float.clone(), quote!(::rolldiff::__private::zero::<#float>()))
            }
            (TypeKind::Slice(_), _) | (_, None) => {
                allocates = true;
                let count =
                    items.for_each_float(&input.ty, own, &place, false, &|_| quote!(__count += 1;));
                shape = Type::new(
                    TypeKind::Vec(Type::new(TypeKind::Float(own), float.clone())),
                    TokenStream::new(),
                );
                (
                    quote!(::rolldiff::__private::Vec<#float>),
                    quote!({
                        let mut __count = 0;
                        #count
                        ::rolldiff::__private::vec![
                            ::rolldiff::__private::zero::<#float>(); __count
                        ]
                    }),
                )
            }
            (_, Some(written)) if input.ty.is_guessed() => {
                allocates = true;
                (
                    quote!(<#written as ::rolldiff::__private::ToOwned>::Owned),
                    quote!(<#written as ::rolldiff::__private::ToOwned>::to_owned(&#place)),
                )
            }
            (_, Some(written)) => (written.clone(), copy(items, &input.ty, &place)),
        };
        before.extend(quote!(let mut #name: #ty = #start;));
        fill.extend(items.for_each_float(
            &shape,
            own,
            &quote!(#name),
            true,
            &|leaf| quote!(#leaf = __flat[__next]; __next += 1;),
        ));
        types.push(ty);
        names.push(name);
    }
    Made {
        ty: quote!((#(#types),*)),
        before,
        lent,
        value: quote!({ let mut __next = 0; #fill (#(#names),*) }),
        allocates,
    }
}

/// A copy of the value at `place`. A visible struct need not be `Clone` itself.
pub fn copy(items: &Items, ty: &Type, place: &TokenStream) -> TokenStream {
    let parts = items
        .fields(ty)
        .unwrap_or_default()
        .into_iter()
        .map(|(field, ty)| copy(items, &ty, &field.of(place, false)));
    let values: Vec<TokenStream> = parts.collect();
    match &*ty.kind {
        TypeKind::Tuple(_) => quote!((#(#values,)*)),
        &TypeKind::Adt(id, _) if !values.is_empty() && items.adt(id).variants[0].can_be_built() => {
            items.adt(id).variants[0].build(&values)
        }
        TypeKind::Array(element, _) => {
            let item = copy(items, element, &quote!(__item));
            quote!(#place.each_ref().map(|__item| #item))
        }
        TypeKind::Vec(element) => {
            let item = copy(items, element, &quote!(__item));
            quote!(#place.iter().map(|__item| #item).collect())
        }
        _ => quote!(#place.clone()),
    }
}
