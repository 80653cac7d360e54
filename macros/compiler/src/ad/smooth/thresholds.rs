//! The thresholds of this stage.

/// How many nodes after an equality are searched for a singularity that it guards.
pub const GUARD_WINDOW: usize = 5_000;

/// How many nodes before an equality may belong to its general side.
pub const SHORTCUT_LEAD: u32 = 200;

/// How far a shortcut's value may be from the general side's, which may be an approximation.
pub const SHORTCUT_TOLERANCE: f64 = 1e-4;

/// On trial, a count that the inputs decide may be absurd, or a loop endless. One beyond this is a
/// failure.
pub const MAX_TRIAL_COUNT: i64 = 1 << 24;

/// A loop that corrects more floats than this counts as a solver over arrays.
pub const MAX_STATES: usize = 12;

/// With this many floats and a quotient of them, a loop that adds up steps is a Krylov method and
/// no series.
pub const MIN_KRYLOV_STATES: usize = 6;

/// A threshold of this size is no tolerance. It ends a range reduction or a simulation.
pub const MAX_TOLERANCE: f64 = 0.05;

/// How near its fixed point, relative to its size, a slow iteration must stop.
pub const NEAR_DISTANCE: f64 = 1e-4;

/// The same for an iteration that converges as Newton's does, and so gains digits in the
/// correction.
pub const NEAR_DISTANCE_IF_FAST: f64 = 1e-2;

/// A distance that is near a fixed point at zero.
pub const NEAR_DISTANCE_AT_ZERO: f64 = 1e-13;

/// A larger diagonal entry of `(I - g_u)⁻¹` means that the fixed point is one of many.
pub const MAX_CONDITION: f64 = 1e4;

/// How far beside the tie the sides are compared.
pub const TIE_OFFSET: f64 = 1e-5;

/// The share of its effect that is left of a kink that has cancelled.
pub const MAX_KINK_RESIDUE: f64 = 1e-3;

/// A kink that reaches more nodes than this is a true one.
pub const MAX_KINK_NODES: usize = 200;

/// Kinks that share nodes are taken one after the other, up to this many.
pub const MAX_TIE_ROUNDS: usize = 64;

/// The series of a longer formula would take too long to derive.
pub const MAX_SERIES_NODES: usize = 40;

/// How many nodes after a call count as functions of its result.
pub const MAX_VARIANCE_NODES: usize = 32;
