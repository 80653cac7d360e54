//! Gives a function's expressions their types, and its calls their targets, as far as can be known.
//!
//! It is Hindley-Milner inference in which a question may stay open for ever, since passive code can
//! be any Rust. A literal gets its default type only if no such question touches it.
//!
//! ```text
//! let (dt, end) = (0.1, 0.3);        let (dt, end) = (0.1f32, 0.3f32);
//! (end / dt) * v.norm()              (end / dt) * <Vec3>::norm(&v)
//! ```

mod calls;
mod exprs;
mod goals;
mod patterns;
mod state;

use crate::syntax::Items;
use crate::syntax::tree::Function;

/// Fills in the cells of `function`, unless that has been done.
pub fn infer(items: &Items, function: &Function) {
    if !function.is_inferred.replace(true) {
        let mut inference = state::Inference::new(items, function);
        inference.body();
        inference.finish();
    }
}
