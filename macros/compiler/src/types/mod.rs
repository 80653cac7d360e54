//! Types: what a written one stands for, which impl applies, and which method a call means.
//!
//! rustc has checked the program, so nothing here reports a mistake. What cannot be read is
//! [`Ty::Unknown`], and a question about it has the answer "maybe".

mod bounds;
mod consts;
mod context;
mod impls;
mod lower;
mod methods;
mod names;
mod paths;
mod print;
mod table;
mod ty;

pub use context::{Env, Syntax, Types, parameter_attributes};
pub use impls::Choice;
pub use methods::Probe;
pub use names::{names, operator_method};
pub use print::{is_complete, path_tokens};
pub use table::{Fit, Table, VarKind};
pub use ty::{Bound, FloatTy, Head, Instance, Pick, Step, Target, Ty};
