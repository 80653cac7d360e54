//! From what is named to a path for it, which a given scope can write.

use super::definitions::{Crate, Def, Namespace, ScopeId};
use crate::source::Kind;

/// Of re-exports that lead to the module of another.
const DEEPEST: usize = 6;

impl Crate {
    /// `None` if `def` is private to some other module or block. A leading `::` is an empty name.
    pub fn path_to(&self, def: &Def, from: ScopeId) -> Option<Vec<String>> {
        self.route(def, from, 0)
    }

    fn route(&self, def: &Def, from: ScopeId, depth: usize) -> Option<Vec<String>> {
        let after = |start: &Def, rest: &[String], depth: usize| {
            Some([&self.route(start, from, depth)?[..], rest].concat())
        };
        let item = match *def {
            Def::Module(module) if module == self.module_of(from) => {
                return Some(vec!["self".to_owned()]);
            }
            Def::Module(Self::ROOT) if self.is_whole() => return Some(vec!["crate".to_owned()]),
            Def::Module(module) if Some(module) == self.parent_module(from) => {
                return Some(vec!["super".to_owned()]);
            }
            Def::Module(module) => self.item(self.scope(module).item?),
            Def::Item(id) => self.item(id),
            Def::Variant(id, ref name) => return after(&Def::Item(id), &[name.to_string()], depth),
            Def::Foreign(ref foreign) => {
                let Some(home) = foreign.home else {
                    let is_bare = super::lookup::is_primitive(&foreign.path[0]);
                    return Some(
                        [&[String::new()][usize::from(is_bare)..], &foreign.path].concat(),
                    );
                };
                return match self.lexical_scopes(from).any(|outer| outer == home)
                    || foreign.path[0] == "crate"
                {
                    true => Some(foreign.path.clone()),
                    false => after(
                        &Def::Module(home),
                        &foreign.path[usize::from(foreign.path[0] == "self")..],
                        depth,
                    ),
                };
            }
        };
        let name = [item.name().to_owned()];
        let namespace = match item.kind() {
            Kind::Function | Kind::Const | Kind::Static => Namespace::Value,
            Kind::MacroRules => Namespace::Macro,
            _ => Namespace::Type,
        };
        let shows_it = |&module: &ScopeId| {
            self.module_of(module) == module
                && self
                    .in_module(module, &name[0], namespace)
                    .is_some_and(|found| found.0 == *def && self.sees(from, found.1))
        };
        if namespace == Namespace::Type && self.lookup(from, &name[0], namespace) == *def {
            return Some(name.to_vec());
        }
        // A path through the module cannot be hidden by a variable.
        if let Some(path) = Some(item.scope)
            .filter(shows_it)
            .and_then(|module| after(&Def::Module(module), &name, depth))
        {
            return Some(path);
        }
        if self.lookup(from, &name[0], namespace) == *def {
            return Some(name.to_vec());
        }
        let count = if depth < DEEPEST && !self.sees_nothing_of(&item, from) {
            self.scopes.borrow().len()
        } else {
            0
        };
        (0..count)
            .filter(|&module| module != item.scope)
            .filter(shows_it)
            .find_map(|module| after(&Def::Module(module), &name, depth + 1))
    }

    /// No import shows an item further than its own visibility does.
    fn sees_nothing_of(&self, item: &super::definitions::Item, from: ScopeId) -> bool {
        item.kind() != Kind::MacroRules && !self.sees(from, item.visibility)
    }
}
