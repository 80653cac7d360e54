//! All that one model has read of its crate. It grows as the tracer asks for more.

use super::tree::{Adt, AdtId, Function, Local, LocalId, Site, Type};
use crate::resolve::ItemId;
use crate::types::{Instance, Ty, Types};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::TokenStream;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub struct Items {
    pub types: Types,
    /// The function that the attribute is on.
    pub model: ItemId,
    /// The names that are used without a path and mean no local, so that generated code must not
    /// bind them.
    pub outside_names: RefCell<IndexSet<String>>,
    /// The names of the types that the attribute has been given, or that `types(..)` names.
    pub(super) shown: IndexSet<String>,
    /// The functions that the attribute has been given. Their tokens have real spans.
    pub(super) given: RefCell<Vec<Rc<(syn::Signature, syn::Block)>>>,
    pub(super) functions: RefCell<IndexMap<Instance, Result<Rc<Function>, String>>>,
    pub(super) adts: RefCell<IndexMap<Ty, Option<Rc<Adt>>>>,
    pub(super) converted: RefCell<IndexMap<Ty, Type>>,
    pub(super) locals: RefCell<Vec<Local>>,
    /// The last of the user's, and of the algebra library's.
    pub(super) sites: [Cell<Site>; 2],
    pub(super) assumptions: RefCell<IndexMap<String, TokenStream>>,
    pub(super) imports: RefCell<IndexMap<String, TokenStream>>,
}

/// The library's sites follow every site of the user's.
pub const LAST_USER_SITE: Site = 1 << 30;

impl Items {
    pub(super) fn new(types: Types, model: ItemId, shown: IndexSet<String>) -> Self {
        let std_enums =
            ["Option", "Result", "Ordering"].map(|name| (types.std_type(name, []), None));
        Self {
            types,
            model,
            outside_names: RefCell::default(),
            shown,
            given: RefCell::default(),
            functions: RefCell::default(),
            adts: RefCell::new(std_enums.into()),
            converted: RefCell::default(),
            locals: RefCell::default(),
            sites: [Cell::new(0), Cell::new(LAST_USER_SITE)],
            assumptions: RefCell::default(),
            imports: RefCell::default(),
        }
    }

    pub fn local(&self, id: LocalId) -> Local {
        self.locals.borrow()[id].clone()
    }

    pub fn is_mutable(&self, id: LocalId) -> bool {
        self.locals.borrow()[id].mutable
    }

    pub fn local_count(&self) -> usize {
        self.locals.borrow().len()
    }

    pub(super) fn new_local(&self, local: Local) -> LocalId {
        self.locals.borrow_mut().push(local);
        self.local_count() - 1
    }

    pub fn set_local_type(&self, id: LocalId, ty: Ty) {
        self.locals.borrow_mut()[id].ty = ty;
    }

    /// The enums of std have one id for all their instances.
    pub fn adt_id(&self, ty: &Ty) -> AdtId {
        let key = match self.types.std_name(ty) {
            Some(name) => self.types.std_type(name, []),
            None => ty.without_params(),
        };
        let mut adts = self.adts.borrow_mut();
        let entry = adts.entry(key);
        let id = entry.index();
        entry.or_default();
        id
    }

    /// Types are printed for the scope of generated code, which has just changed.
    pub(super) fn forget_paths(&self) {
        self.converted.borrow_mut().clear();
        self.adts.borrow_mut().values_mut().for_each(|adt| *adt = None);
    }

    /// Has rustc check, once for each `key`, something that was taken for granted.
    pub(super) fn assume(&self, key: String, check: TokenStream) {
        self.assumptions.borrow_mut().entry(key).or_insert(check);
    }

    /// Statements that compile only if names mean what they were taken for.
    pub fn assumptions(&self) -> TokenStream {
        self.assumptions.borrow().values().cloned().collect()
    }

    /// The traits that the passive code of other modules needs.
    pub fn imports(&self) -> TokenStream {
        self.imports.borrow().values().cloned().collect()
    }
}
