//! Calls of the crate's own `macro_rules!` in a body.

use super::reader::{LocalMacro, Reader};
use super::thresholds::{DEEPEST_EXPANSION, MOST_EXPANSIONS};
use super::tokens::name_of;
use super::tree::Role;
use crate::resolve::ItemId;
use crate::source::depth;
use crate::source::macro_rules::{Hygiene, expand};
use crate::source::trees::respanned;
use crate::types::names;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote_spanned};
use std::cell::Cell;
use syn::parse::Parser;

/// What a macro has written.
pub struct Expansion {
    pub stmts: Vec<syn::Stmt>,
    /// Whether it is defined in the body, and so may use variables that its call does not show.
    pub is_local: bool,
}

impl Reader<'_> {
    pub(super) fn macro_named(&self, path: &[String]) -> Option<ItemId> {
        let krate = &self.items.types.krate;
        krate.macro_named(path, self.env.scope, &krate.item(self.env.item).macros)
    }

    /// Another crate's assertions, logs and errors are known by their names.
    fn rules(&self, path: &[String]) -> Option<TokenStream> {
        let krate = &self.items.types.krate;
        let id = self.macro_named(path)?;
        let item = krate.item(id);
        let is_own = krate.root_of(item.scope) == krate.root_of(self.env.scope);
        (is_own || Role::of_macro(item.name()) == Role::Macro)
            .then(|| krate.rules(id, self.env.scope))?
    }

    pub(super) fn define_macro(&mut self, item: &syn::ItemMacro) {
        let locals = self.items.local_count();
        let defined = item.ident.as_ref().map(|name| LocalMacro {
            name: name_of(name),
            rules: item.mac.tokens.clone(),
            locals,
        });
        self.scope().macros.extend(defined);
    }

    /// `None` if the macro is not the crate's.
    pub(super) fn expansion(
        &mut self,
        call: &syn::Macro,
    ) -> Option<Result<Expansion, &'static str>> {
        let path = names(&call.path, call.path.segments.len());
        let span = call.path.segments.last()?.ident.span();
        let mut own = self.scopes.iter().rev().flat_map(|scope| scope.macros.iter().rev());
        let local = own.find(|defined| path == [defined.name.as_str()]).cloned();
        let rules = match &local {
            Some(defined) => defined.rules.clone(),
            None => respanned(self.rules(&path)?, span),
        };
        self.expansions[1] += 1 + call.tokens.to_string().len() / 100;
        if self.expansions[0] >= DEEPEST_EXPANSION || self.expansions[1] > MOST_EXPANSIONS {
            return Some(Err(ENDLESS));
        }
        // A variable of the caller's must not capture a name of the macro's.
        let is_captured = Cell::new(false);
        let free = |name: &Ident| -> Option<TokenStream> {
            let hiding = self.local(&name_of(name), name)?;
            match &local {
                Some(defined) => is_captured.set(is_captured.get() || hiding >= defined.locals),
                None => return Some(quote_spanned!(span=> self::#name)),
            }
            None
        };
        let number = self.expansions[1];
        let bound =
            |name: &str| Some(format!("{}_of_macro_{number}", name.trim_start_matches("r#")));
        let written = expand(rules, call.tokens.clone(), &Hygiene { bound: &bound, free: &free });
        let stmts = written
            .filter(|tokens| depth::survey(tokens).is_ok())
            .and_then(|tokens| syn::Block::parse_within.parse2(tokens.into_token_stream()).ok());
        Some(match stmts {
            _ if is_captured.get() => Err(CAPTURED),
            Some(stmts) => Ok(Expansion { stmts, is_local: local.is_some() }),
            None => Err(UNEXPANDED),
        })
    }
}

const ENDLESS: &str = "this macro expands too often; write it as a function or a loop";
const CAPTURED: &str = "this macro uses a variable that a later one hides; rename one of the two";
const UNEXPANDED: &str = "a model cannot expand this macro; write it as a function";
