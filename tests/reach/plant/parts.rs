pub mod valve;

pub(crate) fn head(pressure: f64) -> f64 {
    pressure / (9.81 * valve::DENSITY)
}
