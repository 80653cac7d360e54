//! Turns a model into the program of one derivative.
//!
//! Straight-line models are differentiated symbolically, and loops are found in the result. Models
//! with loops or memory are transformed: forward, reverse, or forward over reverse for products,
//! and for matrices into loops that fill a stencil, assemble elements, carry a few columns, make a pass for each input
//! or record a tape.

mod chain;
mod interface;
mod jet;
pub mod matrices;
mod method;
pub mod modes;
mod nest;
mod one_output;
mod partials;
mod program;
mod rounding;
mod singles;
mod smooth;
mod straight;
mod thresholds;
mod transformed;
mod value;
mod winners;

use crate::roll::model::RolledModel;
use crate::syntax::options::DerivativeKind;
pub use jet::{jet, jet_on_lanes};
pub use method::Method;
pub use nest::nest;
pub use one_output::one_output;
pub use program::{Program, Settings};
pub use rounding::{has_open_precision, radii};
pub use singles::{require_plain_roundings, unrounded};
pub use smooth::{iterations, smooth, smooth_helper};
use thresholds::MAX_MATRIX_BESIDE_STEPS;
pub use value::{lowered_value, value};

pub fn derivative(
    RolledModel { model, steps }: &RolledModel,
    kind: DerivativeKind,
    settings: Settings,
) -> Program {
    let is_matrix =
        matches!(kind, DerivativeKind::Jacobian { .. } | DerivativeKind::Hessian { .. });
    let longest = if steps.is_some() { MAX_MATRIX_BESIDE_STEPS } else { usize::MAX };
    let outputs = model
        .straight_outputs()
        .filter(|_| !model.has_run_time_structure && (is_matrix || steps.is_none()));
    let symbolic = outputs
        .and_then(|outputs| straight::derivative(model.clone(), &outputs, kind, settings, longest));
    symbolic.unwrap_or_else(|| {
        let mut program =
            transformed::derivative(steps.as_ref().unwrap_or(model).clone(), kind, settings);
        if settings.counts {
            program.method.operations = method::operations(&program.graph, &program.block, &[]);
        }
        program
    })
}
