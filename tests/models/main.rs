//! Models as users write them, each checked against the same function without the attribute.

// The models spell things in many ways on purpose, and not all of them are idiomatic.
#![allow(mixed_script_confusables, clippy::style, clippy::complexity, clippy::perf)]

#[macro_use]
mod harness;

mod bad_input;
mod control;
mod data;
mod each_output;
mod elements;
mod explain;
mod exports;
mod floats;
mod forms;
mod iterators;
mod knobs;
mod lanes;
mod meanings;
mod nests;
mod numbers;
mod options;
mod passive;
mod precisions;
mod regressions;
mod sequences;
mod signatures;
mod sparse;
mod sweeps;
mod tiers;
mod values;
mod widths;
