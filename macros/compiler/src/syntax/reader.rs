//! The state of reading one function.

use super::items::Items;
use super::tree::{Label, LocalId};
use crate::resolve::ScopeId;
use crate::source::Code;
use crate::types::Env;
use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use std::rc::Rc;

pub struct Reader<'a> {
    pub items: &'a Items,
    /// Its scope is that of the innermost block with items.
    pub env: Rc<Env>,
    pub origin: Origin,
    pub scopes: Vec<Scope>,
    /// The loops and labelled blocks around the point being read: their name, and whether a bare
    /// `break` means them.
    pub labels: Vec<(Option<Ident>, bool, Label)>,
    /// The locals that have been named so far, in order.
    pub used: Vec<LocalId>,
    /// Whether its floats get their methods from simba's `RealField`.
    pub is_of_real_field: bool,
    /// The tokens of a function from a file, from the statement at hand on.
    pub rest: &'a [Code],
    pub line: u32,
    /// How many macros are being expanded, and how many have been.
    pub expansions: [usize; 2],
}

/// Where a function's tokens come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The attribute is on it.
    Model,
    /// It is in the same marked block, or within the model.
    Given,
    /// It has been read from a file, so its spans say nothing.
    File,
    Library,
}

#[derive(Default)]
pub struct Scope {
    /// Every binding of each name with its origin, oldest first.
    pub locals: IndexMap<String, Vec<(LocalId, String)>>,
    /// The scope of its items, and their tokens. Passive code may take them along.
    pub items: Option<(ScopeId, TokenStream)>,
    pub macros: Vec<LocalMacro>,
}

#[derive(Clone)]
pub struct LocalMacro {
    pub name: String,
    pub rules: TokenStream,
    /// It sees only the locals that were declared before it.
    pub locals: usize,
}

impl<'a> Reader<'a> {
    pub fn is_in_dependency(&self) -> bool {
        self.items.types.krate.is_in_dependency(self.env.scope)
    }

    pub fn new(items: &'a Items, env: Env, origin: Origin) -> Self {
        Self {
            items,
            env: Rc::new(env),
            origin,
            scopes: vec![Scope::default()],
            labels: Vec::new(),
            used: Vec::new(),
            is_of_real_field: false,
            rest: &[],
            line: 0,
            expansions: [0; 2],
        }
    }
}
