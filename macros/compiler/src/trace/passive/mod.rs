//! Code that no derivative flows through. It stays Rust, and rustc runs it.

mod inferred;
pub mod opaque;
pub mod operations;
mod queries;
pub mod render;
pub mod render_memory;
mod roots;
pub mod scopes;
pub mod variables;
mod verbatim;

use crate::graph::NodeId;
use crate::syntax::tree::LocalId;
use crate::trace::facts::FieldPath;
use crate::trace::values::value::{Slot, Value};
use indexmap::{IndexMap, IndexSet};
use opaque::{Opaque, Root};
use proc_macro2::TokenStream;
use std::rc::Rc;

#[derive(Default)]
pub struct State {
    deferred: Vec<Opaque>,
    names: u32,
    outside: Option<Rc<Root>>,
    /// The places that were taken for stable.
    trusted: IndexSet<(LocalId, FieldPath)>,
    /// The checks of identity that have been emitted.
    checks: IndexSet<String>,
    /// How many results of calls the open scopes have bound by `let`. Any of them may be a guard.
    owners: usize,
    /// How many statements of the open scopes visibly take a lock or borrow a `RefCell`.
    guards: usize,
    /// The floats whose type rustc infers, until they meet a written one.
    inferred: IndexSet<NodeId>,
    /// The inputs behind shared references, by their variables. Their plain values are still there.
    inputs: IndexMap<Slot, TokenStream>,
    statements: usize,
    /// How many values have been put where they may outlive their block.
    escapes: usize,
    /// Whether the expression at hand ends up in an error, which may hold the value of a
    /// differentiated number.
    allows_plain_values: bool,
    /// Whether it is the first argument of `root` or `stop_gradient`.
    is_detached: bool,
}

impl State {
    pub fn allows_plain_values(&self) -> bool {
        self.allows_plain_values
    }

    pub fn is_detached(&self) -> bool {
        self.is_detached
    }

    /// A change between two points tells that passive code runs between them.
    pub fn statement_count(&self) -> usize {
        self.statements
    }

    pub fn count_statement(&mut self) {
        self.statements += 1;
    }

    /// Takes the statements since the count was `before` for one.
    pub fn count_as_one(&mut self, before: usize) {
        self.statements = before + 1;
    }

    pub fn note_escape(&mut self, value: &Value) {
        self.escapes += usize::from(value.has_opaque());
    }

    pub fn note_owner(&mut self) {
        self.owners += 1;
    }

    pub fn note_input(&mut self, slot: Slot, place: TokenStream) {
        self.inputs.insert(slot, place);
    }

    pub fn is_input(&self, slot: Slot) -> bool {
        self.inputs.contains_key(&slot)
    }

    pub fn awaits_types(&self) -> bool {
        !self.inferred.is_empty()
    }
}
