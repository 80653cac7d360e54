//! Passes that improve a model or a program, and differentiate nothing.

pub mod additions;
pub mod forward_substitution;
mod induction;
pub mod invariant_loads;
pub mod lower;
pub mod nonzero;
mod prune;
pub mod reserves;
pub mod rewrite;
pub mod scalar_promotion;
pub mod sin_cos;
pub mod specialise;
pub mod speculate;
pub mod stores;
mod thresholds;
pub mod zeros;

use crate::trace::Model;
pub use prune::{prune, prune_for};

pub fn simplify(model: &mut Model, exact: bool) {
    induction::substitute(model);
    scalar_promotion::promote(&mut model.graph, &mut model.body);
    if !exact {
        zeros::stop_gradients(model);
    }
    rewrite::drop_unread(model);
}

pub fn skip_zeros(model: &mut Model, exact: bool) {
    if !exact {
        zeros::skip(model);
    }
}
