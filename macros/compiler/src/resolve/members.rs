//! Impls and traits, by the names of their items.

use super::definitions::{Binding, Crate, Def, ItemId, Namespace, ScopeId};
use crate::source::Kind;

impl Crate {
    /// The items of all impls and traits that have this name.
    pub fn members_named(&self, name: &str) -> Vec<ItemId> {
        self.expand_for(name, None);
        self.index.borrow().members.get(name).cloned().unwrap_or_default()
    }

    pub fn member(&self, owner: ItemId, name: &str) -> Option<ItemId> {
        self.expand_for(name, None);
        self.item(owner)
            .members
            .borrow()
            .iter()
            .copied()
            .find(|&member| self.item(member).name() == name)
    }

    /// Whether a macro that cannot be expanded adds items to an impl.
    pub fn has_unread_members(&self, owner: ItemId) -> bool {
        let members = self.item(owner).members.borrow().clone();
        members.into_iter().filter(|&member| self.item(member).kind() == Kind::MacroCall).any(
            |call| {
                self.expand_call(call);
                self.item(call).is_expanded.get() == Some(false)
            },
        )
    }

    /// The impls that may be of a trait with this name.
    pub fn impls_of(&self, name: &str) -> Vec<ItemId> {
        let renames = self.index.borrow().renames.get(name).cloned().unwrap_or_default();
        let mut found: Vec<ItemId> = Vec::new();
        for name in renames.iter().map(String::as_str).chain([name]) {
            self.expand_for(name, None);
            found.extend(self.index.borrow().impls.get(name).into_iter().flatten());
        }
        if !renames.is_empty() {
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    /// Whether the methods of the trait `def`, which has this `name`, can be called in `scope`.
    pub fn has_trait(&self, scope: ScopeId, name: &str, def: &Def) -> bool {
        let is_it = |found: &Def| match (found, def) {
            // One trait has many paths.
            (Def::Foreign(found), Def::Foreign(_)) => found.name() == name && found.home.is_none(),
            _ => found == def,
        };
        let renames = self.index.borrow().renames.get(name).cloned().unwrap_or_default();
        let names = || renames.iter().map(String::as_str).chain([name]);
        let is_named = |outer: ScopeId| {
            names().any(|name| {
                self.in_module(outer, name, Namespace::Type).is_some_and(|found| is_it(&found.0))
            })
        };
        is_it(&self.lookup(scope, name, Namespace::Type))
            || self
                .lexical_scopes(scope)
                .any(|outer| is_named(outer) || self.imported(outer, false).iter().any(is_it))
    }

    /// What `scope` imports `as _`, or also by name, itself and through its globs of the crate's modules.
    pub fn imported(&self, scope: ScopeId, has_names: bool) -> Vec<Def> {
        let mut found: Vec<Def> = Vec::new();
        let mut modules = vec![scope];
        for position in 0.. {
            let Some(module) = modules.get(position).map(|&module| self.scope(module)) else {
                break;
            };
            let mut imports = module.unnamed.borrow().clone();
            let named = module
                .names
                .borrow()
                .values()
                .flatten()
                .filter(|_| has_names)
                .cloned()
                .collect::<Vec<Binding>>();
            for binding in named {
                match binding {
                    Binding::Import(import) => imports.push(import),
                    Binding::Item(id) if self.item(id).kind() == Kind::Trait => {
                        found.push(Def::Item(id))
                    }
                    Binding::Item(_) => {}
                }
            }
            for import in imports.iter().filter(|import| {
                self.is_visible(import.item, scope) && self.item(import.item).surely_exists
            }) {
                match (self.target(import, Namespace::Type), &import.leaf.name) {
                    (Some(Def::Module(inner)), None) if !modules.contains(&inner) => {
                        modules.push(inner)
                    }
                    (Some(def), Some(_)) => found.push(def),
                    _ => {}
                }
            }
        }
        found
    }
}

impl Crate {
    /// The functions that have been read so far with this word among the options of a `#[model]`.
    pub fn models_with_option(&self, word: &str) -> Vec<ItemId> {
        let items = self.items.borrow();
        (0..items.len())
            .filter(|&id| {
                items[id].is_marked && items[id].has_option("name") && items[id].has_option(word)
            })
            .collect()
    }
}
