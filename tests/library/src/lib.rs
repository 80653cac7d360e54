//! Models for the tests to call from another crate.

use rolldiff::{Flat, model};

const SCALE: f64 = 3.0;
const WEIGHTS: [f64; 2] = [0.5, 0.25];

/// Uses private consts whose names its callers have too.
#[model(gradient)]
pub fn saturation(x: f64) -> f64 {
    SCALE * x / (WEIGHTS[0] + WEIGHTS[1] * x * x)
}

/// A struct whose fields only `Flat` shows to other crates.
#[derive(Clone, Debug, Flat, PartialEq)]
pub struct Spring {
    pub stiffness: f64,
    pub turns: usize,
    pub ends: [f64; 2],
}

pub fn unmarked(x: f64) -> f64 {
    SCALE * x
}
