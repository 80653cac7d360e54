//! A program without std, and without an allocator unless it has the feature `alloc`. It fails if a
//! derivative is wrong.

#![no_std]
#![no_main]

mod fixed;
mod platform;
#[cfg(feature = "sized")]
mod sized;

#[track_caller]
fn assert_close(given: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
    assert!(
        given.len() == expected.len() && given.iter().zip(expected).all(is_close),
        "{given:?} is not {expected:?}"
    );
}

// SAFETY: nothing else has this name, and the C library calls it with this signature.
#[unsafe(no_mangle)]
extern "C" fn main(_count: i32, _arguments: *const *const u8) -> i32 {
    fixed::check();
    #[cfg(feature = "sized")]
    sized::check();
    0
}
