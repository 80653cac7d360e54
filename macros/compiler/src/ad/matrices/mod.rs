//! The ways to a Jacobian or a Hessian. `docs/architecture.md` says which model takes which.

pub mod blocks;
pub mod columns;
pub mod directions;
pub mod elements;
pub mod eliminate;
mod key;
pub mod parts;
pub mod passes;
pub mod stand_ins;
pub mod stencil;
pub mod tape;
