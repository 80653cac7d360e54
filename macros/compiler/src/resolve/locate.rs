//! Finds the function that the attribute is on among the crate's items.

use super::definitions::{Crate, ItemId, ScopeId};
use crate::source::{Code, Kind, TokenKind, skim};
use std::path::PathBuf;

pub struct Wanted {
    pub name: String,
    /// Of all from its qualifiers to its body. Without one, the impl itself is wanted, and `name` is that of its trait.
    pub fingerprint: Option<String>,
    /// The same for the head of its impl, if that is known.
    pub owner: Option<String>,
    /// The file, the line and the column of its name.
    pub position: Option<(PathBuf, usize, usize)>,
}

impl Crate {
    /// `None` unless just one function is at that position and has those tokens.
    pub fn locate(&self, wanted: &Wanted) -> Option<ItemId> {
        let points: Vec<Code> = match &wanted.position {
            Some((file, line, column)) => {
                let identity = self.files.identity(file);
                let texts = self.texts.borrow();
                texts
                    .iter()
                    .filter(|text| text.0 == identity)
                    .filter_map(|text| text.1.at(*line, *column))
                    .collect()
            }
            None => Vec::new(),
        };
        let is_at = |code: &Code| {
            wanted.position.is_none() || points.iter().any(|point| code.origin().contains(point))
        };
        let mut found: Vec<ItemId> = Vec::new();
        // A name that stands in a macro's own text is written by each call of it.
        let mut is_in_macro = false;
        let mut next: ItemId = 0;
        while next < self.items.borrow().len() {
            let (id, item) = (next, self.item(next));
            let code = &item.declaration.code;
            next += 1;
            if !(is_at(code) || is_in_macro && code.is_from_macro()) {
                continue;
            }
            match item.kind() {
                Kind::Function
                    if item.name() == wanted.name
                        && Some(code.fingerprint()) == wanted.fingerprint =>
                {
                    found.push(id)
                }
                Kind::Impl if wanted.fingerprint.is_none() => found.push(id),
                Kind::Function | Kind::Const | Kind::Static
                    if wanted.position.is_some() && code.as_str().contains(&wanted.name) =>
                {
                    let is_relevant = |group: &Code| {
                        is_at(group) && !group.is_from_macro()
                            || (is_in_macro || group.is_from_macro())
                                && group.as_str().contains(&wanted.name)
                    };
                    self.open_blocks(id, item.scope, code, &is_relevant);
                    if is_in_macro {
                        self.expand_for(&wanted.name, None);
                    }
                }
                Kind::MacroCall if !is_in_macro => _ = self.expand_call(id),
                Kind::MacroRules if !is_in_macro && wanted.position.is_some() => {
                    self.open_calls_of(id);
                    self.expand_for(&wanted.name, None);
                    (is_in_macro, next) = (true, 0);
                    found.clear();
                }
                _ => {}
            }
        }
        let has_owner = |id: &ItemId| {
            let head = wanted
                .fingerprint
                .as_ref()
                .map_or(Some(*id), |_| self.item(*id).owner)
                .map(|owner| self.item(owner).declaration.head.fingerprint());
            wanted.owner.is_none() || head == wanted.owner
        };
        found.retain(has_owner);
        if found.len() > 1 {
            found.retain(|&id| self.item(id).is_marked);
        }
        found.first().copied().filter(|_| found.len() == 1)
    }

    /// Reads the blocks in which a macro may be called.
    fn open_calls_of(&self, id: ItemId) {
        if !self.index.borrow_mut().sought_macros.insert(id) {
            return;
        }
        let name = self.item(id).name().to_owned();
        let mentions = |code: &Code| code.as_str().contains(&name);
        let mut next: ItemId = 0;
        while next < self.items.borrow().len() {
            let item = self.item(next);
            match item.kind() {
                Kind::Function | Kind::Const | Kind::Static => {
                    self.open_blocks(next, item.scope, &item.declaration.code, &mentions)
                }
                Kind::MacroRules if mentions(&item.declaration.code) => self.open_calls_of(next),
                _ => {}
            }
            next += 1;
        }
    }

    /// Gives a scope to each relevant block in `code`, which is a part of the item `outer`.
    fn open_blocks(
        &self,
        outer: ItemId,
        scope: ScopeId,
        code: &Code,
        is_relevant: &dyn Fn(&Code) -> bool,
    ) {
        let mut pending = vec![(scope, code.clone(), Vec::new())];
        while let Some((scope, code, items)) = pending.pop() {
            let tokens: Vec<Code> = code.tokens().collect();
            for (at, group) in
                tokens.iter().enumerate().filter(|(_, token)| token.kind() == TokenKind::Group)
            {
                // Items are read in their turn, and a macro may put its arguments anywhere.
                let is_in_item =
                    items.iter().any(|item: &crate::source::Declaration| item.code.contains(group));
                if is_in_item || at > 0 && tokens[at - 1].is("!") || !is_relevant(group) {
                    continue;
                }
                let inside = group.inside();
                let items = if group.opens_with('{') { skim(&inside).1 } else { Vec::new() };
                let scope =
                    if items.is_empty() { scope } else { self.block(scope, outer, &inside) };
                pending.push((scope, inside, items));
            }
        }
    }
}
