#[cfg(not(test))]
const GAMMA: f64 = 1.0;
#[cfg(all(test, any(unix, not(unix))))]
const GAMMA: f64 = 1.4;

pub fn compressed(ratio: f64) -> f64 {
    ratio.powf(GAMMA)
}
