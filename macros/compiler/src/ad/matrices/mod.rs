//! The ways to a Jacobian or a Hessian. `docs/architecture.md` says which model takes which.

pub mod columns;
pub mod directions;
pub mod eliminate;
pub mod stand_ins;
pub mod stencil;
pub mod tape;
