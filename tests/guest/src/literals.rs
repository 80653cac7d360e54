//! Numbers, however they are typed.

use crate::agree;

macro_rules! spelled {
    ($name:ident, $x:ident: $body:expr) => {{
        #[ad::model(gradient)]
        fn $name($x: f64) -> f64 {
            $body
        }
        agree!($name, |$x: f64| -> f64 { $body });
    }};
}

#[test]
#[allow(
    clippy::cast_lossless,
    clippy::unnecessary_cast,
    clippy::excessive_precision,
    clippy::zero_prefixed_literal
)]
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss)]
fn every_spelling_has_its_value() {
    spelled!(floats, x: (1. * x + 1e-3) * (1_000.0 - 2f64 * x) / (2_f64 + 1E+2 * x) + 1_0e0_1 * x + 007.50 * 0.1e1f64);
    spelled!(casts, x: x * 2 as f64 + x * x * -3 as f64 + x * (7 / 2) as f64 + x * 0.1f32 as f64 + x * 2.9 as u8 as f64);
    spelled!(bases, x: x * 0xf64 as f64 / 1e3 + x * 0b1_01 as f64 + x * 0o17u8 as f64 + x * b'a' as f64 + 0x1e3 as f64);
    spelled!(methods, x: -2f64.powi(2) * x + 2.0_f64.sqrt() * x.powf(2.) + x.powi(-0x2) + f64::from(3u8) * x);
    spelled!(extremes, x: 1e-320 * x + 3.141_592_653_589_793_238_462e-1 * x + 18_446_744_073_709_551_615f64 * 1e-19 * x);
}
