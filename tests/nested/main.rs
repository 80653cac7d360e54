//! Models that call the generated functions of other models.

// The models spell things in many ways on purpose, and not all of them are idiomatic.
#![allow(clippy::style, clippy::complexity)]

#[macro_use]
mod harness;

mod forms;
mod orders;
