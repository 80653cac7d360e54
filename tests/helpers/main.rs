//! The marks: helpers that are called rather than inlined, rules, `Flat` and `types(..)`.

// The harness gives each body an array and a slice in turn, and a `match` is one of the spellings
// under test.
#![allow(clippy::redundant_slicing, clippy::manual_unwrap_or)]

#[macro_use]
mod harness;

mod calls;
mod loops;
mod names;
mod rules;
mod types;
