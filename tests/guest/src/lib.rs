//! Generated code among a user's lints, names and macros. Three crates share this source, one for
//! each edition, and know rolldiff as `ad`.
//!
//! ```
//! #![deny(warnings)]
//! #![forbid(unsafe_code)]
//!
//! #[ad::model(gradient)]
//! fn squares(x: &[f64]) -> f64 {
//!     x.iter().map(|x| x * x).sum()
//! }
//!
//! assert_eq!(squares::gradient(&[3.0; 9]), [6.0; 9]);
//! ```

#![deny(warnings, missing_docs, clippy::pedantic, rust_2018_idioms, unused_qualifications)]
#![forbid(unsafe_code)]
// The tests have Greek names, and edition 2018 has no names in the message of an `assert!`.
#![cfg_attr(test, allow(mixed_script_confusables, clippy::uninlined_format_args))]

#[cfg(test)]
mod hygiene;
pub mod kinds;
#[cfg(test)]
mod literals;
#[cfg(test)]
mod names;

/// The function `$plain`, and the same as the model `$model`: its value, and its slope by
/// differences.
#[cfg(test)]
macro_rules! agree {
    ($model:ident, $plain:expr) => {
        for x in [0.7, 1.9] {
            let (mut slope, plain) = ([0.0], $plain);
            let difference = (plain(x + 1e-6) - plain(x - 1e-6)) / 2e-6;
            let values = [$model(x), $model::gradient_into(x, &mut slope)];
            ::std::assert!(
                values.iter().all(|value| (value - plain(x)).abs() < 1e-12),
                "{:?}, not {}",
                values,
                plain(x)
            );
            ::std::assert!(
                (slope[0] - difference).abs() < 1e-5,
                "{}, not {}",
                slope[0],
                difference
            );
        }
    };
}
#[cfg(test)]
use agree;
