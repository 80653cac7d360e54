//! The attribute: finds the models in the item that it is on, and adds their generated functions.

mod function;
mod owned;
mod siblings;
mod signature;

use crate::syntax::Reader;
use crate::syntax::options::Options;
use function::{Expansion, Home, expand_function};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, ImplItem, Item, Result};

/// Expands `#[model(options)]` on `item`. After an error the item stays as written, so one mistake gives one message.
pub fn model(options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut parsed) = syn::parse2::<Item>(item.clone()) else { return item };
    let mut errors: Vec<Error> = Vec::new();
    let mut expanded: TokenStream = match &mut parsed {
        Item::Fn(_) => lone_function(options, parsed, item, &mut errors),
        Item::Impl(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
            if let Some(first) = options.into_iter().next() {
                errors.push(Error::new(
                    first.span(),
                    "options belong on the functions inside; the block takes a bare `#[model]`",
                ));
            }
            block(parsed, &mut errors)
        }
        _ => {
            errors.push(Error::new(
                Span::call_site(),
                "`#[model]` goes on a function with a body, an impl block or an inline module",
            ));
            item
        }
    };
    expanded.extend(errors.iter().map(Error::to_compile_error));
    expanded
}

/// What a model can see, and the means to read it once for each attribute.
struct Context<'a> {
    items: Vec<&'a Item>,
}

impl Context<'_> {
    fn read(&self, options: &Options) -> Reader {
        let mut reader: Reader = Reader::new(&options.types);
        reader.read(&self.items);
        reader
    }
}

fn is_model(attribute: &Attribute) -> bool {
    let names: Vec<String> = attribute.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
    names == ["model"] || names == ["rolldiff", "model"]
}

/// The options of each `#[model]` among `attributes`.
fn option_lists(attributes: &[Attribute]) -> Vec<TokenStream> {
    let list = |attribute: &Attribute| {
        if let syn::Meta::List(list) = &attribute.meta { list.tokens.clone() } else { TokenStream::new() }
    };
    attributes.iter().filter(|attribute| is_model(attribute)).map(list).collect()
}

fn without_models(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| !is_model(attribute) && matches!(attribute.style, syn::AttrStyle::Outer))
}

fn keep<T>(result: Result<T>, errors: &mut Vec<Error>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

/// A free function, or a method whose impl block is not marked.
fn lone_function(options: TokenStream, item: Item, written: TokenStream, errors: &mut Vec<Error>) -> TokenStream {
    let Item::Fn(function) = &item else { return written };
    let lists: Vec<TokenStream> = std::iter::once(options).chain(option_lists(&function.attrs)).collect();
    let home: Home = if function.sig.receiver().is_some() { Home::Siblings } else { Home::Companion };
    let parts: signature::Parts =
        signature::Parts { attrs: &function.attrs, vis: &function.vis, sig: &function.sig, block: &function.block };
    let expansion: Expansion = expand_function(&Context { items: vec![&item] }, &parts, lists, home, errors);
    let body: TokenStream = expansion.body.unwrap_or_else(|| written.into_iter().last().into_token_stream());
    let (attrs, vis, sig, generated) =
        (without_models(&function.attrs), &function.vis, &function.sig, expansion.generated);
    quote!(#(#attrs)* #vis #sig #body #generated)
}

/// A marked impl block or module.
fn block(item: Item, errors: &mut Vec<Error>) -> TokenStream {
    let Item::Mod(module) = &item else { return member(&Context { items: vec![&item] }, &item, errors) };
    let items: Vec<&Item> = module.content.iter().flat_map(|content| &content.1).collect();
    let context: Context = Context { items: items.clone() };
    let members: Vec<TokenStream> = items.iter().map(|item| member(&context, item, errors)).collect();
    let (attrs, vis, name) = (without_models(&module.attrs), &module.vis, &module.ident);
    let inner = module.attrs.iter().filter(|attribute| !matches!(attribute.style, syn::AttrStyle::Outer));
    quote!(#(#attrs)* #vis mod #name { #(#inner)* #(#members)* })
}

fn member(context: &Context, item: &Item, errors: &mut Vec<Error>) -> TokenStream {
    match item {
        Item::Fn(function) if function.attrs.iter().any(is_model) => {
            let parts: signature::Parts = signature::Parts {
                attrs: &function.attrs,
                vis: &function.vis,
                sig: &function.sig,
                block: &function.block,
            };
            let expansion: Expansion =
                expand_function(context, &parts, option_lists(&function.attrs), Home::Companion, errors);
            let (function, generated) = (parts.with_body(expansion.body), expansion.generated);
            quote!(#function #generated)
        }
        Item::Impl(block) => impl_block(context, block, errors),
        Item::Mod(module) if module.attrs.iter().any(is_model) => block(item.clone(), errors),
        _ => item.to_token_stream(),
    }
}

fn impl_block(context: &Context, block: &syn::ItemImpl, errors: &mut Vec<Error>) -> TokenStream {
    let public: syn::Visibility = syn::Visibility::Public(Default::default());
    let (mut members, mut generated): (TokenStream, TokenStream) = (TokenStream::new(), TokenStream::new());
    for item in &block.items {
        match item {
            ImplItem::Fn(method) if method.attrs.iter().any(is_model) => {
                let parts: signature::Parts =
                    signature::Parts { attrs: &method.attrs, vis: &method.vis, sig: &method.sig, block: &method.block };
                let shown: signature::Parts =
                    signature::Parts { vis: if block.trait_.is_some() { &public } else { parts.vis }, ..parts };
                let expansion: Expansion =
                    expand_function(context, &shown, option_lists(&method.attrs), Home::Block(block), errors);
                members.extend(parts.with_body(expansion.body));
                generated.extend(expansion.generated);
            }
            _ => item.to_tokens(&mut members),
        }
    }
    let (attrs, unsafety, owner) = (without_models(&block.attrs), &block.unsafety, &block.self_ty);
    let (generics, _, clause) = block.generics.split_for_impl();
    let Some((_, of_trait, _)) = &block.trait_ else {
        return quote!(#(#attrs)* impl #generics #owner #clause { #members #generated });
    };
    let siblings: TokenStream = siblings::beside_trait_impl(block, generated);
    quote!(#(#attrs)* #unsafety impl #generics #of_trait for #owner #clause { #members } #siblings)
}
