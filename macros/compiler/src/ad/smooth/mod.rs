//! Rewrites a model wherever the steps that ran do not have the derivatives of the function that
//! they compute.
//!
//! No rewrite changes a value. Each gives a value the derivatives of another expression, so that
//! every later stage differentiates as usual.

mod coincidences;
mod copy;
mod edit;
mod equalities;
mod fixed_point;
mod isolation;
mod iterations;
mod kinks;
mod roots;
mod shortcuts;
mod sources;
mod squares;
mod tangents;
mod thresholds;
mod ties;
mod trial;
mod variance;

use crate::graph::glue::{Glue, JetCall};
use crate::graph::{Dependence, LoopId, Piece, Stmt, Ty, code};
use crate::syntax::tree::Site;
use crate::trace::Model;
pub(super) use copy::is_sink;
use copy::{Copier, Run};
pub(super) use edit::rewrite_each;
pub(super) use sources::outer_changes;

/// Prepares `model` for derivatives up to this `order`, and says whether that has changed it.
pub fn smooth(original: &mut Model, order: usize) -> syn::Result<bool> {
    if let Some(limit) = original.hints.limit.as_ref().filter(|_| order > 1) {
        return Err(limit.clone());
    }
    // The analyses make nodes, which must not count towards any threshold of a model that needs no
    // change.
    let mut model = original.clone();
    let mut has_changed = order > 1 && variance::take_in(&mut model);
    has_changed |= roots::linearise(&mut model);
    if !model.hints.differentiates_steps {
        has_changed |= iterations::converge(&mut model, order)?;
    }
    let mut copier = Copier::new(Run::Same);
    has_changed |= equalities::look_behind(&mut model, order, &mut copier)?;
    if has_changed {
        copier.model(&mut model);
    }
    if ties::cancel(&mut model, order) {
        Copier::new(Run::Same).model(&mut model);
        has_changed = true;
    }
    has_changed |= coincidences::settle(&mut model, order);
    if has_changed {
        *original = model;
    }
    Ok(has_changed)
}

/// The same for a helper, whose callers may ask for any derivative.
pub fn smooth_helper(mut model: Model) -> syn::Result<Model> {
    for input in model.inputs.iter().filter(|_| !model.hints.equalities.is_empty()) {
        let moves = model.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);

        model.body.insert(
            0,
            Stmt::pure_residual(code![
                Glue::Jet(JetCall::IsActive(input.parameter)),
                Piece::Def(moves)
            ]),
        );
        model.hints.moving.insert(input.buffer, moves);
    }
    smooth(&mut model, 2)?;
    variance::hand_over(&mut model);
    Ok(model)
}

/// The user's loops that converge or search.
pub fn iterations(mut model: Model) -> Vec<Site> {
    let mut sites = iterations::judge(&mut model)
        .keys()
        .map(|id| model.hints.loops[id].site)
        .collect::<Vec<_>>();
    sites.sort_unstable();
    sites.dedup();
    sites
}
