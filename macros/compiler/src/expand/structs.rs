//! The structs that `#[derive(Flat)]` has shown to an attribute.

use crate::syntax::tree::Algebra;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use std::cell::RefCell;
use syn::{Item, ItemStruct};

/// The structs that have been shown to an attribute, and those that it turns out to need.
#[derive(Default)]
pub struct Structs {
    pub items: Vec<Item>,
    pub needed: RefCell<Vec<Ident>>,
}

impl Structs {
    /// Takes the structs from the front of the attribute's options.
    pub fn take_from(options: TokenStream) -> (Self, TokenStream) {
        let mut structs = Structs::default();
        let mut trees = options.into_iter().peekable();
        while let Some(TokenTree::Group(group)) = trees.next_if(
            |tree| matches!(tree, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace),
        ) {
            let Ok(item) = syn::parse2::<ItemStruct>(group.stream()) else { continue };
            item.fields.iter().for_each(|field| {
                inner_structs(field.ty.to_token_stream(), structs.needed.get_mut())
            });
            structs.items.push(Item::Struct(item));
        }
        (structs, trees.collect())
    }

    /// A struct that is needed and has not been shown.
    pub fn wanted(&self) -> Option<Ident> {
        let is_shown = |name: &Ident| {
            self.items
                .iter()
                .any(|item| matches!(item, Item::Struct(shown) if shown.ident == *name))
        };
        self.needed.borrow().iter().find(|name| !is_shown(name)).cloned()
    }
}

/// Types of std that a field may have without being a struct that must be shown too.
pub const KNOWN: [&str; 5] = ["Vec", "Box", "String", "Option", "PhantomData"];

/// The capitalised names in a type, other than the lengths of arrays.
pub fn inner_structs(ty: TokenStream, names: &mut Vec<Ident>) {
    let mut trees = ty.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let is_generic =
            matches!(trees.peek(), Some(TokenTree::Punct(punct)) if punct.as_char() == '<');
        match tree {
            TokenTree::Punct(punct) if punct.as_char() == ';' => return,
            // Its arguments are a float and sizes.
            TokenTree::Ident(name)
                if is_generic && Algebra::named(&name.to_string(), None, &[]).is_some() =>
            {
                trees
                    .by_ref()
                    .find(|tree| matches!(tree, TokenTree::Punct(punct) if punct.as_char() == '>'));
            }
            TokenTree::Group(group) => inner_structs(group.stream(), names),
            TokenTree::Ident(name)
                if name.to_string().starts_with(char::is_uppercase)
                    && KNOWN.iter().all(|known| name != known) =>
            {
                names.push(name)
            }
            _ => {}
        }
    }
}
