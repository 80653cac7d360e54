//! The state of reading a module.

use super::options::{Claim, PlacePath};
use super::tree::{AdtId, FunctionId, Items, Label, LocalId, Resolved, Site, Type};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Ident, TokenStream};
use std::rc::Rc;

/// Reads items into [`Items`].
pub struct Reader {
    pub items: Items,
    pub scopes: Vec<Scope>,
    /// Known before the field types are, which may mention any other item.
    pub variant_names: Vec<Vec<String>>,
    pub open_aliases: Vec<String>,
    /// How many aliases the outermost open one has led to.
    pub nested_aliases: usize,
    pub const_params: Vec<LocalId>,
    pub assumed: IndexSet<String>,
    /// The loops and labelled blocks around the point being read: their name, and whether a bare
    /// `break` means them.
    pub labels: Vec<(Option<Ident>, bool, Label)>,
    /// What `Self` must be written as, for the code to mean the same in another impl block.
    pub self_type: Option<TokenStream>,
    pub sites: Site,
    /// The locals that have been named so far, in order.
    pub used: Vec<LocalId>,
    /// The `types(..)` of the function being read.
    pub claims: Vec<Claim>,
    pub claimed_places: Vec<(PlacePath, Type)>,
    pub functions: IndexMap<*const syn::Signature, FunctionId>,
}

#[derive(Default)]
pub struct Scope {
    /// Every binding of each name with its origin, oldest first.
    pub locals: IndexMap<String, Vec<(LocalId, String)>>,
    pub values: IndexMap<String, Resolved>,
    pub types: IndexMap<String, TypeName>,
    pub imports: IndexMap<String, syn::Path>,
    /// A glob import may hide any name of the scopes around this one.
    pub has_glob: bool,
    /// Whether its float type parameter, if it declares one, is bound by `RealField`.
    pub is_real_field: Option<bool>,
    /// The locals of the scopes around a function are not visible in it.
    pub is_function: bool,
    /// The items of a block that generated code does not repeat. Passive code takes them along.
    pub declarations: TokenStream,
}

#[derive(Clone)]
pub enum TypeName {
    Adt(AdtId),
    Alias(Rc<syn::Type>),
    Known(Type),
}
