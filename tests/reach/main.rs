//! One attribute: models that follow their values into unmarked code across the crate.

#[macro_use]
mod harness;

mod drops;
mod files;
mod generics;
mod macros;
mod methods;
mod names;
mod operators;
mod plant;
mod privacy;
mod structs;
