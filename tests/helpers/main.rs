//! Models that reach beyond their own item: helpers, rules, and structs and types declared elsewhere.

#[macro_use]
mod harness;

mod calls;
mod rules;
mod types;
