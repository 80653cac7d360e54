//! Forward and reverse mode over loops, branches and memory.

pub mod forward;
pub mod reverse;
pub mod shadow;
