//! One attribute: models that follow their values into unmarked code across the crate.

// Negated conditions and needless boxes are among the spellings under test.
#![allow(clippy::neg_cmp_op_on_partial_ord, unused_allocation)]

#[macro_use]
mod harness;

mod choices;
mod drops;
mod files;
mod generics;
mod macros;
mod methods;
mod names;
mod open_traits;
mod operators;
mod plant;
mod privacy;
mod recursion;
mod structs;
