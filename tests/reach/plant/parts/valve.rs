pub(super) const DENSITY: f64 = 0.998;

pub struct Valve {
    opening: f64,
}

impl Valve {
    pub fn new(opening: f64) -> Self {
        Self { opening: opening.clamp(0.0, 5.0) }
    }

    pub fn flow(&self, pressure: f64) -> f64 {
        self.area() * super::head(pressure).sqrt() - crate::plant::friction::loss(pressure)
    }

    fn area(&self) -> f64 {
        self.opening.powi(2)
    }
}
