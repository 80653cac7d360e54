//! An answer beside the known one.

use crate::Outcome;

/// Prints both lists, and fails unless they agree within `tolerance`: relatively, or absolutely
/// where zero is expected.
pub fn compare(title: &str, found: &[f64], expected: &[f64], tolerance: f64) -> Outcome {
    println!("\n{title}\n{:>19} {:>19} {:>11}", "found", "expected", "difference");
    let mut agree: bool = found.len() == expected.len();
    for (&found, &expected) in found.iter().zip(expected) {
        let difference: f64 =
            (found - expected).abs() / if expected == 0.0 { 1.0 } else { expected.abs() };
        println!("{found:19.10e} {expected:19.10e} {difference:11.1e}");
        agree &= difference <= tolerance;
    }
    if agree { Ok(()) } else { Err(format!("{title}: not within {tolerance:e}").into()) }
}
