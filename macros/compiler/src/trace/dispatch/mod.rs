//! Calls of the crate's own code: which item is meant, and whether it is inlined or left to rustc.
//!
//! Inference has resolved most calls. Where it has met a type that it cannot read, the values at
//! hand may tell the rest.

mod conversions;
mod inlining;
mod methods;
mod open_traits;
mod operators;
mod paths;
mod privacy;
mod purity;
mod replacements;
mod routes;
mod typing;

use crate::resolve::ItemId;
use crate::syntax::tree::Site;
use crate::types::{Instance, Ty};
use indexmap::IndexMap;
pub use inlining::OwnCall;
pub use paths::is_of_bound;

#[derive(Default)]
pub struct State {
    /// The function whose statement is being traced, and the line of that if it is from a file.
    item: Option<ItemId>,
    line: u32,
    /// The call at hand, and the type of its result.
    expected: (Site, Ty),
    /// Whether the place at hand is about to be written, or borrowed mutably.
    is_written: bool,
    /// Whether a passive call has been left to rustc, whose result the tracer could have seen into.
    has_left_records: bool,
    /// Whether the derivative checks that `Self` is one of the types in sight.
    has_checked_self: bool,
    /// By name and operands.
    overloads: IndexMap<(String, Vec<Ty>), Option<Instance>>,
    constants: IndexMap<Instance, crate::trace::values::value::Value>,
    pure: IndexMap<Instance, bool>,
    /// Where `Into::into` is a function from `f32` to `f64`.
    widenings: indexmap::IndexSet<Site>,
    /// The rules, by the functions that they replace.
    replacements: Option<IndexMap<crate::resolve::Def, ItemId>>,
    /// The call at hand if it is of a rule over slices, with the position of its inputs.
    slice_rule: Option<(Site, usize)>,
}

impl State {
    pub fn set_line(&mut self, line: u32) {
        self.line = line;
    }

    pub fn note_slice_rule(&mut self, site: Site, input: usize) {
        self.slice_rule = Some((site, input));
    }

    pub fn slice_rule_at(&mut self, site: Site) -> Option<usize> {
        self.slice_rule.take().filter(|call| call.0 == site).map(|call| call.1)
    }

    pub fn note_left_record(&mut self) {
        self.has_left_records = true;
    }

    pub fn has_left_records(&self) -> bool {
        self.has_left_records
    }
}
