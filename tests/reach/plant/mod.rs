//! A small library whose modules lie wherever rustc allows.

#[path = "elsewhere/odd name ü.rs"]
pub mod friction;
#[cfg_attr(test, path = "elsewhere/tested.rs")]
#[cfg_attr(not(test), path = "elsewhere/missing.rs")]
pub mod gas;
#[rustfmt::skip]
#[cfg(any())]
pub mod missing;
pub mod parts;

pub mod tables {
    include!("elsewhere/included.rs");
}

pub mod prelude {
    pub use super::gas::*;
    pub use super::parts::{self as catalogue, valve::Valve as Throttle};
}
