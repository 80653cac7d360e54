//! The runtime, tested through the interface that generated code uses.

mod allocations;
mod buffers;
mod lanes;
mod matrices;
mod products;
mod random;
mod tape_plans;
mod tape_properties;
mod vector_math;
