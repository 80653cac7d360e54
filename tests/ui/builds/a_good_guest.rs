//! Generated code passes the strictest lints. One case that builds also makes trybuild build the others in full.
#![deny(warnings, missing_docs)]
#![forbid(unsafe_code)]

/// A sum that runs on lanes.
#[rolldiff::model(wrt(x), gradient, sparse_hessian)]
pub fn energy(x: &[f64], scale: f64) -> f64 {
    x.iter().map(|x| (scale * x).exp()).sum()
}

fn main() {
    assert_eq!(energy::gradient(&[0.0; 9], 2.0), [2.0; 9]);
}
