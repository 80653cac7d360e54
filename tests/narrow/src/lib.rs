//! A share of `tests/models/`, on a target whose `usize` has 32 bits.

// Some of the harness serves only the tests that are left out.
#![allow(dead_code, unused_macros)]
#![allow(mixed_script_confusables, clippy::style, clippy::complexity, clippy::perf)]

#[macro_use]
extern crate attribute;

mod traps;

const _: () = assert!(usize::BITS == 32);

#[macro_use]
#[path = "../../models/harness/mod.rs"]
mod harness;
#[path = "../../models/data.rs"]
mod data;
#[path = "../../models/widths.rs"]
mod widths;

// The builds without debug assertions would show nothing new in these.
#[cfg(debug_assertions)]
#[path = "../../models"]
mod models {
    mod each_output;
    mod iterators;
    mod regressions;
    mod sequences;
    mod sparse;
    mod tiers;
}
