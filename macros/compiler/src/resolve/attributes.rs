//! What the attributes of an item say.

use super::definitions::Item;
use super::definitions::{Crate, ItemId};
use crate::source::{Code, Kind, TokenKind};

/// The attributes that leave an item's text as it is, and the tools that have their own.
const INERT: &str = "allow automatically_derived bench clippy cold coverage default deny deprecated derive \
    diagnostic doc expect export_name forbid global_allocator ignore inline instruction_set link link_name \
    link_section macro_export macro_use model must_use no_implicit_prelude no_mangle non_exhaustive path repr \
    rule rust_analyzer rustfmt should_panic target_feature test track_caller unsafe used warn";

/// The words of an attribute's path.
fn path(attribute: &Code) -> Vec<Code> {
    let tokens =
        attribute.tokens().take_while(|token| token.kind() == TokenKind::Word || token.is(":"));
    tokens.filter(|token| !token.is(":")).collect()
}

pub fn named<'a>(attributes: &'a [Code], name: &str) -> impl Iterator<Item = &'a Code> {
    attributes
        .iter()
        .filter(move |attribute| path(attribute).last().is_some_and(|last| last.is(name)))
}

pub fn derives(attributes: &[Code], name: &str) -> bool {
    named(attributes, "derive").any(|list| list.leaves().iter().any(|word| word.is(name)))
}

/// The first that may be a macro. Those after a `derive` are taken for its helpers.
pub fn unknown(attributes: &[Code], kind: Kind) -> Option<Code> {
    let is_inert =
        |word: Option<&Code>| word.is_some_and(|word| INERT.split(' ').any(|inert| word.is(inert)));
    let is_type = matches!(kind, Kind::Struct | Kind::Enum);
    let may_expand = |attribute: &&Code| !is_type || !attribute.as_str().starts_with("derive");
    let is_unknown = |attribute: &&Code| {
        let path = path(attribute);
        // Its condition is not known, but may not matter.
        if path.first().is_some_and(|first| first.is("cfg_attr"))
            && let Some(list) = attribute.tokens().last()
        {
            return unknown(list.inside().list().get(1..).unwrap_or_default(), kind).is_some();
        }
        !is_inert(path.first())
            && !path.last().is_some_and(|last| last.is("model") || last.is("rule"))
    };
    attributes.iter().take_while(may_expand).find(is_unknown).cloned()
}

impl Crate {
    /// The crate's own functions with a `#[rule(replaces = path)]`, each with that path.
    pub fn replacing_rules(&self) -> Vec<(ItemId, Code)> {
        let path = |id: ItemId| {
            let options = named(&self.item(id).declaration.attributes, "rule")
                .next()?
                .tokens()
                .last()?
                .inside()
                .list();
            let option = options
                .into_iter()
                .find(|option| option.tokens().next().is_some_and(|key| key.is("replaces")))?;
            Some((id, Code::new(option.as_str().split_once('=')?.1.to_owned())))
        };
        self.index.borrow().rules.iter().copied().filter_map(path).collect()
    }
}

impl Item {
    pub fn has_attribute(&self, name: &str) -> bool {
        named(&self.declaration.attributes, name).next().is_some()
    }

    pub fn derives(&self, name: &str) -> bool {
        derives(&self.declaration.attributes, name)
    }

    /// Whether the struct, or this variant of the enum, may get more fields.
    pub fn is_non_exhaustive(&self, variant: &str) -> bool {
        let is_marked = |code: &Code| {
            code.as_str().contains("non_exhaustive") && code.tokens().any(|word| word.is(variant))
        };
        match self.kind() {
            Kind::Enum => {
                self.declaration.body.iter().flat_map(Code::list).any(|code| is_marked(&code))
            }
            _ => self.has_attribute("non_exhaustive"),
        }
    }

    /// What is in the parentheses of each of its `#[model]`s.
    pub fn option_lists(&self) -> impl Iterator<Item = Code> {
        let lists = named(&self.declaration.attributes, "model")
            .filter_map(|attribute| attribute.tokens().last());
        lists.filter(|list| list.opens_with('(')).map(|list| list.inside())
    }

    /// What is in the parentheses of its `#[rule]`.
    pub fn rule_options(&self) -> Option<Code> {
        named(&self.declaration.attributes, "rule")
            .find_map(|attribute| attribute.tokens().last())
            .map(|list| list.inside())
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.option_lists().any(|list| list.tokens().any(|word| word.is(option)))
    }
}
