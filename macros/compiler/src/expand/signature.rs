//! The signatures of generated functions: the model's own parameters, and then theirs.

use crate::graph::glue::{JET, SECOND};
use crate::source::Code;
use indexmap::IndexSet;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, GenericParam, Generics, Pat};

/// A function or a method as written.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub attrs: &'a [syn::Attribute],
    pub vis: &'a syn::Visibility,
    pub sig: &'a syn::Signature,
    pub block: &'a syn::Block,
}

impl<'a> Parts<'a> {
    pub fn of(function: &'a syn::ItemFn) -> Self {
        Self {
            attrs: &function.attrs,
            vis: &function.vis,
            sig: &function.sig,
            block: &function.block,
        }
    }

    pub fn of_method(method: &'a syn::ImplItemFn) -> Self {
        Self { attrs: &method.attrs, vis: &method.vis, sig: &method.sig, block: &method.block }
    }

    /// The function without its `#[model]`s, and with `body` in place of its own.
    pub fn with_body(&self, body: Option<TokenStream>) -> TokenStream {
        let inner =
            self.attrs.iter().filter(|attribute| !matches!(attribute.style, syn::AttrStyle::Outer));
        let attrs = super::without_models(self.attrs);
        let vis = self.vis;
        let sig = self.sig;
        let stmts = &self.block.stmts;
        let body = body.unwrap_or_else(
            || quote::quote_spanned!(self.block.brace_token.span=> { #(#inner)* #(#stmts)* }),
        );
        quote!(#(#attrs)* #vis #sig #body)
    }

    /// False under a `cfg` that surely does not hold.
    pub fn exists(&self, namespace: Namespace) -> bool {
        let block = if let Namespace::Block(block) = namespace { &block.attrs[..] } else { &[] };
        let attributes: Vec<Code> = self
            .attrs
            .iter()
            .chain(block)
            .filter(|attribute| !attribute.path().is_ident("doc"))
            .map(|attribute| Code::new(attribute.meta.to_token_stream().to_string()))
            .collect();
        crate::invocation::current_crate().1.configuration.apply(&attributes).0 != Some(false)
    }

    pub fn has_impl_parameters(&self) -> bool {
        self.sig.inputs.to_token_stream().to_string().contains("impl ")
    }

    /// The attributes that generated functions share.
    pub fn conditions(&self) -> TokenStream {
        self.attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"))
            .map(ToTokens::to_token_stream)
            .collect()
    }
}

#[derive(Clone)]
pub struct Signature {
    /// A name for each parameter: its own, unless it is a pattern.
    pub arguments: Vec<Ident>,
    /// Whether the function as written has these names too.
    pub is_plain: bool,
    params: Vec<TokenStream>,
    /// The names that the body takes from outside.
    taken: IndexSet<String>,
    pub generics: Generics,
    unsafety: Option<syn::Token![unsafe]>,
    pub output: TokenStream,
}

impl Signature {
    pub fn new(sig: &syn::Signature, namespace: Namespace) -> Self {
        let mut generics = sig.generics.clone();
        if let Namespace::Block(block) = namespace {
            let moved = super::siblings::split_generics(block).1;
            let mut params: Vec<GenericParam> =
                moved.params.into_iter().chain(generics.params).collect();
            params.sort_by_cached_key(|param| !matches!(param, GenericParam::Lifetime(_)));
            generics.params = params.into_iter().collect();
            generics
                .make_where_clause()
                .predicates
                .extend(moved.where_clause.into_iter().flat_map(|clause| clause.predicates));
        }
        let mut arguments: Vec<Ident> = Vec::new();
        let mut params: Vec<TokenStream> = Vec::new();
        let mut is_plain = true;
        for (index, input) in sig.inputs.iter().enumerate() {
            let (name, param) = match input {
                FnArg::Receiver(receiver) => {
                    (receiver.self_token.into(), receiver.to_token_stream())
                }
                FnArg::Typed(typed) => {
                    let name = match &*typed.pat {
                        Pat::Ident(binding)
                            if binding.by_ref.is_none() && binding.subpat.is_none() =>
                        {
                            binding.ident.clone()
                        }
                        _ => {
                            is_plain = false;
                            format_ident!("__argument{index}")
                        }
                    };
                    let ty = &typed.ty;
                    (name.clone(), quote!(#name: #ty))
                }
            };
            arguments.push(name);
            params.push(param);
        }
        let output = if let syn::ReturnType::Type(_, ty) = &sig.output {
            ty.to_token_stream()
        } else {
            quote!(())
        };
        Self {
            arguments,
            is_plain,
            params,
            taken: IndexSet::new(),
            generics,
            unsafety: sig.unsafety,
            output,
        }
    }

    /// Keeps the parameters from hiding `names`, which an inlined function may mean otherwise. True if that
    /// has changed one.
    pub fn make_way_for(&mut self, names: &IndexSet<String>) -> bool {
        let mut has_changed = false;
        for (argument, param) in self.arguments.iter_mut().zip(&mut self.params) {
            if argument != "self" && names.contains(&argument.unraw().to_string()) {
                argument.set_span(Span::mixed_site().located_at(argument.span()));
                *param = std::iter::once(argument.clone().into())
                    .chain(param.clone().into_iter().skip(1))
                    .collect();
                self.is_plain = false;
                has_changed |= !self.taken.contains(&argument.unraw().to_string());
            }
        }
        self.taken.extend(names.iter().cloned());
        has_changed
    }

    pub fn taken(&self) -> &IndexSet<String> {
        &self.taken
    }

    /// Derivatives exist where the type parameter `float` is `f32` or `f64`.
    pub fn require_float(&mut self, float: &TokenStream) {
        self.generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote!(#float: ::rolldiff::Float));
    }

    /// `wanted`, or a name like it that neither a parameter nor anything in the body has.
    pub fn free_name(&self, wanted: &str) -> Ident {
        let mut name = wanted.to_owned();
        while self.taken.contains(&name)
            || self.arguments.iter().any(|argument| argument.unraw() == name)
        {
            name.push('_');
        }
        Ident::new(&name, Span::call_site())
    }

    /// `fn name(the model's parameters, extra) -> output where ..`
    pub fn declare(
        &self,
        name: &Ident,
        extra: &[TokenStream],
        output: &TokenStream,
    ) -> TokenStream {
        let unsafety = &self.unsafety;
        let params = &self.params;
        let (generics, _, clause) = self.generics.split_for_impl();
        quote!(#unsafety fn #name #generics(#(#params,)* #(#extra),*) -> #output #clause)
    }

    /// The generic parameters as arguments.
    pub fn turbofish(&self) -> TokenStream {
        let generics = self.generic_names();
        quote!(::<#(#generics),*>)
    }

    pub fn generic_names(&self) -> Vec<&Ident> {
        self.generics
            .params
            .iter()
            .filter_map(|param| match param {
                GenericParam::Type(param) => Some(&param.ident),
                GenericParam::Const(param) => Some(&param.ident),
                GenericParam::Lifetime(_) => None,
            })
            .collect()
    }

    /// A function that `is_bodiless` cannot have a `mut self`.
    pub fn without_mut(&self, is_bodiless: bool) -> Self {
        let plain = |param: &TokenStream| {
            param
                .clone()
                .into_iter()
                .skip_while(|first| is_bodiless && first.to_string() == "mut")
                .collect()
        };
        Self { params: self.params.iter().map(plain).collect(), ..self.clone() }
    }

    /// A safe function with the same generics.
    pub fn with_parameters(&self, params: impl Iterator<Item = (Ident, TokenStream)>) -> Self {
        let (arguments, params) =
            params.map(|(name, ty)| (name.clone(), quote!(#name: #ty))).unzip();
        Self { arguments, params, unsafety: None, ..self.clone() }
    }

    /// Adds the generics of a jet of `float`, or of vectors of it, and gives the parameter for that.
    pub fn take_jet(
        &mut self,
        float: &TokenStream,
        is_generic: bool,
        on_lanes: bool,
    ) -> TokenStream {
        let runtime = quote!(::rolldiff::__private);
        let [jet, second] = [JET, SECOND].map(|name| Ident::new(name, Span::call_site()));
        let native =
            if is_generic { quote!(<#float as ::rolldiff::Float>::Native) } else { float.clone() };
        if is_generic {
            self.require_float(float);
        }
        self.generics.params.push(syn::parse_quote!(const #second: bool));
        self.generics.params.extend(
            on_lanes.then(|| -> GenericParam {
                syn::parse_quote!(__V: #runtime::Lanes<Real = #native>)
            }),
        );
        let number = if on_lanes { quote!(__V) } else { native };
        self.generics.params.push(syn::parse_quote!(__Jet: #runtime::Jet<#number, #second>));
        quote!(#jet: &mut __Jet)
    }

    /// A call of the generated function `name` with the model's own arguments and `extra`.
    pub fn call(&self, name: &Ident, extra: &[TokenStream]) -> TokenStream {
        let own = self.arguments.iter().map(ToTokens::to_token_stream);
        self.call_with(name, &own.chain(extra.iter().cloned()).collect::<Vec<TokenStream>>())
    }

    pub fn call_with(&self, name: &Ident, arguments: &[TokenStream]) -> TokenStream {
        let unsafety = &self.unsafety;
        let turbofish = self.turbofish();
        quote!(#unsafety { Self::#name #turbofish(#(#arguments),*) })
    }

    /// [`declare`](Self::declare) with the parameters of `written`, patterns and all.
    pub fn declare_as_written(&self, name: &Ident, written: &syn::Signature) -> TokenStream {
        let params = written.inputs.iter().map(ToTokens::to_token_stream).collect();
        Self { params, ..self.clone() }.declare(name, &[], &self.output)
    }
}

/// Where generated functions go.
#[derive(Clone, Copy)]
pub enum Namespace<'a> {
    /// On a type with the function's name.
    Companion,
    /// Beside a method, in a block that the macro does not see.
    Siblings,
    Block(&'a syn::ItemImpl),
}

impl Namespace<'_> {
    /// For a function that is not in a marked block.
    pub fn of_lone(sig: &syn::Signature) -> Self {
        if sig.receiver().is_some() { Self::Siblings } else { Self::Companion }
    }
}
