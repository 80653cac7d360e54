//! Models that use rayon.

#[macro_use]
mod harness;

mod loops;
mod passive;
mod pools;
mod reductions;
mod tapes;
