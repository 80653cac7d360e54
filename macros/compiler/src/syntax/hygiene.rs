//! Two variables of one name that different macros wrote.
//!
//! Only a span's debug text shows where a name comes from, and not whether that macro keeps its
//! names apart, as `macro_rules!` does and most procedural macros do not. So each decision comes
//! with a check for rustc.

use super::reader::Reader;
use super::tokens::name_of;
use super::tree::LocalId;
use proc_macro2::{Ident, Span};
use quote::quote;

/// Equal for names from one expansion.
pub fn origin(span: Span) -> String {
    let mut text = format!("{span:?}");
    text.truncate(text.find(' ').filter(|_| text.starts_with('#')).unwrap_or(0));
    text
}

/// The position of the one of `bindings` that `used` means, where it must mean one. They all have
/// its name.
pub fn meant<'a>(
    bindings: impl Iterator<Item = (usize, &'a Ident)>,
    used: &Ident,
) -> Option<usize> {
    let bindings: Vec<(usize, &Ident)> = bindings.collect();
    let is_exact = |binding: &&(usize, &Ident)| {
        bindings.len() == 1 || origin(binding.1.span()) == origin(used.span())
    };
    bindings.iter().find(is_exact).or(bindings.first()).map(|binding| binding.0)
}

/// Whether someone typed the name, in a `macro_rules!` or outside one.
fn is_typed(ident: &Ident) -> bool {
    ident
        .span()
        .source_text()
        .is_none_or(|text| text.trim_start_matches("r#") == name_of(ident) || text.ends_with('"'))
}

impl Reader<'_> {
    /// Whether `used` means `local`, which has its name.
    pub(super) fn means(&self, local: LocalId, used: &Ident, has_exact_match: bool) -> bool {
        let binding = &self.items.local(local).ident;
        if origin(binding.span()) == origin(used.span()) {
            return true;
        }
        let is_same = !(has_exact_match || is_typed(binding) && is_typed(used));
        let (first, second) =
            if is_same { (quote!(()), quote!(Meant)) } else { (quote!(Meant), quote!(())) };
        self.items.assume(
            format!("{binding} {} {}", origin(binding.span()), origin(used.span())),
            quote!({
                struct RenameOneOfTheTwoVariablesOfThisName;
                use RenameOneOfTheTwoVariablesOfThisName as Meant;
                let #used = #first;
                let #binding = #second;
                let _: Meant = #used;
            }),
        );
        is_same
    }
}
