//! The runtime, tested through the interface that generated code uses.

mod allocations;
mod buffers;
mod lanes;
mod matrices;
mod random;
mod vector_math;
