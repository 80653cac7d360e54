//! The choice among lane types, made at run time so that users need no `target-cpu` flag.

use super::Level;
use core::cell::Cell;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

const UNDECIDED: u8 = 3;
/// Some thread has called `force_level`. Only from then on is `FORCED` looked at.
const PER_THREAD: u8 = 4;

/// A level, or one of the two states above.
static CHOICE: AtomicU8 = AtomicU8::new(UNDECIDED);

std::thread_local!(static FORCED: Cell<Option<Level>> = const { Cell::new(None) });

/// The level to use: never above the CPU's, and scalar in debug builds, where libm is faster.
#[inline(always)]
pub fn level() -> Level {
    match CHOICE.load(Relaxed) {
        0 => Level::Scalar,
        1 => Level::Wide,
        2 => Level::Widest,
        _ => decide(),
    }
}

#[cold]
fn decide() -> Level {
    let usual = if cfg!(debug_assertions) { Level::Scalar } else { level_of_cpu() };
    let _ = CHOICE.compare_exchange(UNDECIDED, usual as u8, Relaxed, Relaxed);
    FORCED.get().unwrap_or(usual)
}

pub fn level_of_cpu() -> Level {
    if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
        let is_widest = std::is_x86_feature_detected!("avx512f")
            && std::is_x86_feature_detected!("avx512dq")
            && std::is_x86_feature_detected!("avx512vl");
        return if is_widest { Level::Widest } else { Level::Wide };
    }
    Level::Scalar
}

/// For tests: overrides the level on this thread. `None` ends the override.
///
/// # Panics
/// If the CPU lacks that level.
pub fn force_level(wanted: Option<Level>) {
    assert!(wanted <= Some(level_of_cpu()), "this processor lacks the level {wanted:?}");
    FORCED.set(wanted);
    CHOICE.store(PER_THREAD, Relaxed);
}

/// Runs `body` with the wide instructions enabled. Mark the closure and what it calls
/// `#[inline(always)]`.
///
/// # Safety
/// [`level`] must have been at least [`Level::Wide`].
#[inline]
#[target_feature(enable = "avx2,fma")]
pub unsafe fn with_wide<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// The same for the widest instructions.
///
/// # Safety
/// [`level`] must have been [`Level::Widest`].
#[inline]
#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl")]
pub unsafe fn with_widest<R>(body: impl FnOnce() -> R) -> R {
    body()
}
