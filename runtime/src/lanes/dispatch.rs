//! The choice between wide and scalar code, made at run time so that users need no `target-cpu` flag.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

const UNDECIDED: u8 = 0;
const WIDE: u8 = 1;
const SCALAR: u8 = 2;
/// Some thread has called `force_wide`. Only from then on is `FORCED` looked at.
const PER_THREAD: u8 = 3;

static CHOICE: AtomicU8 = AtomicU8::new(UNDECIDED);

thread_local!(static FORCED: Cell<Option<bool>> = const { Cell::new(None) });

/// Whether to use the wide types. Never true if the CPU lacks them, and false in debug builds, where libm is faster.
#[inline(always)]
pub fn wide_available() -> bool {
    if !cfg!(target_arch = "x86_64") {
        return false;
    }
    match CHOICE.load(Relaxed) {
        WIDE => true,
        SCALAR => false,
        _ => decide(),
    }
}

#[cold]
fn decide() -> bool {
    let usual = cpu_is_wide() && !cfg!(debug_assertions);
    let _ = CHOICE.compare_exchange(UNDECIDED, if usual { WIDE } else { SCALAR }, Relaxed, Relaxed);
    FORCED.get().map_or(usual, |wanted| wanted && cpu_is_wide())
}

fn cpu_is_wide() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") }
        _ => { false }
    }
}

/// For tests: overrides [`wide_available`] on this thread, as far as the CPU allows. `None` ends the override.
pub fn force_wide(wanted: Option<bool>) {
    FORCED.set(wanted);
    CHOICE.store(PER_THREAD, Relaxed);
}

/// Runs `body` with the wide instructions enabled. Mark the closure and what it calls `#[inline(always)]`.
///
/// # Safety
/// [`wide_available`] must have returned true.
#[inline]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
pub unsafe fn with_wide<R>(body: impl FnOnce() -> R) -> R {
    body()
}
