//! The time that each stage takes, for the report that a build can print.

use std::cell::RefCell;
use std::time::{Duration, Instant};

#[derive(Default)]
struct Laps {
    totals: Vec<(&'static str, Duration)>,
    /// Spent in stages inside the one that is running.
    inner: Duration,
}

thread_local!(static LAPS: RefCell<Laps> = RefCell::default());

/// Runs `work`, and adds its time to `stage`, less that of the stages that it runs itself.
pub fn timed<T>(stage: &'static str, work: impl FnOnce() -> T) -> T {
    let outer = LAPS.with_borrow_mut(|laps| std::mem::take(&mut laps.inner));
    let start = Instant::now();
    let result = work();
    LAPS.with_borrow_mut(|laps| {
        let whole = start.elapsed();
        let own = whole.saturating_sub(std::mem::replace(&mut laps.inner, outer + whole));
        match laps.totals.iter_mut().find(|total| total.0 == stage) {
            Some(total) => total.1 += own,
            None => laps.totals.push((stage, own)),
        }
    });
    result
}

/// The times since the last call.
pub fn take() -> Vec<(&'static str, Duration)> {
    LAPS.take().totals
}
