use rolldiff::model;

struct Angle(f64);

impl From<f64> for Angle {
    fn from(degrees: f64) -> Self {
        Angle(degrees.to_radians())
    }
}

impl std::iter::Sum<f64> for Angle {
    fn sum<I: Iterator<Item = f64>>(degrees: I) -> Self {
        degrees.sum::<f64>().into()
    }
}

impl Angle {
    fn sin(self) -> f64 {
        self.0.sin()
    }
}

#[model(gradient)]
fn converted(x: f64) -> f64 {
    let angle: Angle = x.into();
    angle.sin()
}

#[model(gradient)]
fn summed(x: &[f64]) -> f64 {
    fn total(x: &[f64]) -> Angle {
        x.iter().copied().sum()
    }
    total(x).sin()
}

#[model(gradient)]
fn widened(x: f32) -> f32 {
    let wide: f64 = x.into();
    wide.sin() as f32
}

fn main() {}
