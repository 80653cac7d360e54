//! Models that use rayon.

#[macro_use]
mod harness;

mod loops;
mod matrices;
mod one_thread;
mod passive;
mod pools;
mod reductions;
mod tapes;
