//! Impls by the struct or enum that they are for, so that a large crate's other impls are never
//! parsed.

use super::definitions::{Crate, Def, Grouped, ItemId, Namespace};
use crate::source::{Code, Kind, TokenKind};

/// What is known of the type whose items are sought, behind any references.
#[derive(Clone, Copy)]
pub enum Subject {
    Any,
    Adt(ItemId),
}

impl Crate {
    /// Those of `members_named` that may be for `subject`. Without one, it is no type of the crate's.
    pub fn members_for(&self, name: &str, subject: Option<Subject>) -> Vec<ItemId> {
        self.narrowed((name, Kind::Function), self.members_named(name), subject)
    }

    /// The same for `impls_of`.
    pub fn impls_for(&self, name: &str, subject: Option<Subject>) -> Vec<ItemId> {
        self.narrowed((name, Kind::Impl), self.impls_of(name), subject)
    }

    /// The items of the impls for the struct or enum `adt`, as far as they have been read.
    pub fn members_of(&self, adt: ItemId) -> Vec<ItemId> {
        let name = self.item(adt).name().to_owned();
        self.expand_for(&name, None);
        let blocks = self.index.borrow().mentioned_impls.get(&name).cloned().unwrap_or_default();
        blocks
            .into_iter()
            .filter(|&block| self.subject_of(block) == Some(adt))
            .flat_map(|block| self.item(block).members.borrow().clone())
            .collect()
    }

    /// `all` only ever grows at its end, as macros are expanded.
    fn narrowed(
        &self,
        key: (&str, Kind),
        all: Vec<ItemId>,
        subject: Option<Subject>,
    ) -> Vec<ItemId> {
        let wanted = match subject {
            Some(Subject::Any) => return all,
            Some(Subject::Adt(adt)) => Some(adt),
            None => None,
        };
        let key = (key.0.to_owned(), key.1 == Kind::Impl);
        let mut grouped: Grouped =
            self.index.borrow_mut().grouped.swap_remove(&key).unwrap_or_default();
        for &item in all.iter().skip(grouped.count) {
            let block = self.item(item).owner.unwrap_or(item);
            grouped.by_subject.entry(self.subject_of(block)).or_default().push(item);
        }
        grouped.count = all.len();
        let groups = wanted
            .map(Some)
            .into_iter()
            .chain([None])
            .filter_map(|subject| grouped.by_subject.get(&subject));
        let mut found: Vec<ItemId> = groups.flatten().copied().collect();
        found.sort_unstable();
        self.index.borrow_mut().grouped.insert(key, grouped);
        found
    }

    fn subject_of(&self, block: ItemId) -> Option<ItemId> {
        let item = self.item(block);
        let find = || {
            let is_of_crate =
                item.kind() == Kind::Impl && self.sees(item.scope, Some(self.root_of(item.scope)));
            let path = is_of_crate.then(|| subject_path(&item.declaration.head))??;
            let (Def::Item(found), []) = self.resolve(item.scope, &path, Namespace::Type) else {
                return None;
            };
            matches!(self.item(found).kind(), Kind::Struct | Kind::Enum).then_some(found)
        };
        *item.subject.get_or_init(find)
    }
}

/// The `path` of `impl<..> Trait<..> for &path<..>`, unless it may be a parameter.
fn subject_path(head: &Code) -> Option<Vec<String>> {
    let mut path: Vec<String> = Vec::new();
    let mut parameters: Vec<Code> = Vec::new();
    let mut angles: usize = 0;
    let mut is_arrow = false;
    for token in head.tokens() {
        match token.as_str() {
            "<" => angles += 1,
            ">" if !is_arrow => angles = angles.saturating_sub(1),
            _ if angles > 0 => parameters.extend(path.is_empty().then(|| token.clone())),
            "where" => break,
            "impl" | "for" => path.clear(),
            ":" if path.is_empty() => return None,
            ":" | "&" | "mut" => {}
            _ if token.kind() == TokenKind::Word => path.push(token.name().to_owned()),
            _ if token.opens_with('\'') => {}
            _ => return None,
        }
        is_arrow = token.is("-");
    }
    let first = path.first()?;
    (!parameters.iter().any(|parameter| parameter.name() == first)).then_some(path)
}
