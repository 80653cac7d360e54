//! The thresholds of this stage.

/// Lists longer than this say no more about a model, and would cost its build dearly.
pub const MAX_LISTED: usize = 20_000;

/// A printed report fits a terminal of this many columns.
pub const LINE_WIDTH: usize = 100;

/// A printed report is for a glance, so it shows only this many loops of a function.
pub const MAX_PRINTED_LOOPS: usize = 4;

/// The same for dependences.
pub const MAX_PRINTED_DEPENDENCES: usize = 3;

/// The same for the names in one list.
pub const MAX_PRINTED_NAMES: usize = 8;
