//! A number, and how far a correct program may be from it.

#[derive(Clone, Copy, Debug, Default)]
pub struct Ball {
    pub centre: f64,
    /// Infinite or NaN where nothing is promised.
    pub radius: f64,
}

/// The arithmetic of the model's float type.
#[derive(Clone, Copy)]
pub struct Precision {
    pub is_single: bool,
    pub epsilon: f64,
    /// Beyond these sizes, another order of the same products may underflow or overflow.
    pub tiny: f64,
    pub huge: f64,
}

impl Precision {
    pub fn new(is_single: bool) -> Self {
        let (epsilon, tiny, huge) = if is_single {
            (f32::EPSILON.into(), 1e-24, 1e12)
        } else {
            (f64::EPSILON, 1e-200, 1e100)
        };
        Self { is_single, epsilon, tiny, huge }
    }

    pub fn product(self, a: Ball, b: Ball) -> Ball {
        let centre = a.centre * b.centre;
        let spread = a.centre.abs() * b.radius + b.centre.abs() * a.radius + a.radius * b.radius;
        let rounding = if centre.abs() < self.huge {
            self.epsilon * centre.abs() + self.tiny
        } else {
            f64::NAN
        };
        Ball { centre, radius: spread + rounding }
    }

    /// Adds to a sum that may be empty, which is an exact zero.
    pub fn add(self, sum: &mut Option<Ball>, term: Ball) {
        *sum = Some(sum.map_or(term, |sum| Ball {
            centre: sum.centre + term.centre,
            radius: sum.radius
                + term.radius
                + self.epsilon * (sum.centre.abs() + term.centre.abs()),
        }));
    }
}

impl Ball {
    pub fn exact(centre: f64) -> Self {
        Self { centre, radius: 0.0 }
    }

    /// Widens it to hold `other`.
    pub fn include(&mut self, other: f64) {
        let is_same = other == self.centre || (other.is_nan() && self.centre.is_nan());
        let distance = if is_same { 0.0 } else { (other - self.centre).abs() };
        self.radius = if distance.is_nan() { f64::INFINITY } else { self.radius.max(distance) };
    }
}
