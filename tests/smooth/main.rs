//! Models whose steps do not have the derivatives of the smooth function that they compute.

// The models spell things in many ways on purpose, and not all of them are idiomatic.
#![allow(clippy::style, clippy::complexity, clippy::approx_constant)]

#[macro_use]
mod harness;

mod guards;
mod iterations;
mod roots;
mod shortcuts;
mod ties;
