//! Names that do not mean what they seem to.

use rolldiff::model;

struct Table {
    values: Vec<f64>,
}

impl std::ops::Index<usize> for Table {
    type Output = f64;
    fn index(&self, at: usize) -> &f64 {
        &self.values[at]
    }
}

impl Table {
    #[model(wrt(self.values), types(self.values = Vec<f64>), gradient)]
    fn area(&self) -> f64 {
        self[0] * self.values[1]
    }
}

type Length = f64;

#[model]
mod shapes {
    pub struct Rod {
        pub length: super::Length,
        pub density: f64,
    }

    #[model(wrt(rod), gradient)]
    pub fn mass(rod: &Rod) -> f64 {
        rod.length * rod.density
    }

    pub struct Deposit<'a>(&'a mut f64, f64);

    impl Drop for Deposit<'_> {
        fn drop(&mut self) {
            *self.0 += self.1;
        }
    }

    #[model(gradient)]
    pub fn balance(x: f64) -> f64 {
        let mut total = 0.0;
        {
            let _deposit = Deposit(&mut total, x);
        }
        total
    }

    #[derive(Clone, Copy)]
    pub struct Gain(pub f64);

    impl std::ops::Mul for Gain {
        type Output = Gain;
        fn mul(self, other: Gain) -> Gain {
            Gain(self.0 * other.0)
        }
    }

    #[model(wrt(x), gradient)]
    pub fn amplified(x: f64, stage: &super::Stage) -> f64 {
        (Gain(x) * stage.level).0
    }
}

#[derive(Clone, Copy)]
pub struct Decibels(pub f64);

pub struct Stage {
    level: Decibels,
}

impl std::ops::Mul<Decibels> for shapes::Gain {
    type Output = Self;
    fn mul(self, other: Decibels) -> Self {
        Self(self.0 * 10f64.powf(other.0 / 20.0))
    }
}

mod grid {
    const N: usize = 3;

    #[derive(Clone, rolldiff::Flat)]
    pub struct Row {
        pub cells: [f64; N],
    }
}

use grid::Row;

const N: usize = 2;

#[model(wrt(row), gradient)]
fn total(row: &Row) -> f64 {
    row.cells.iter().sum()
}

trait Unit {
    const SCALE: f64;
}

struct Inch;

impl Unit for Inch {
    const SCALE: f64 = 0.0254;
}

#[model(wrt(x), gradient)]
fn mixed<U: Unit>(x: f64, _unit: U) -> f64 {
    fn metres<U: Unit>(length: f64) -> f64 {
        U::SCALE * length
    }
    metres::<U>(x) + metres::<Inch>(x)
}

trait Saturating {
    fn add(self, other: f64) -> f64;
}

impl Saturating for f64 {
    fn add(self, other: f64) -> f64 {
        (self + other).min(1.0)
    }
}

#[model(gradient)]
fn doubled(x: f64) -> f64 {
    x.add(x)
}

macro_rules! ensure {
    ($holds:expr, $otherwise:expr) => {
        if !$holds {
            return Some($otherwise);
        }
    };
}

#[model(gradient)]
fn logarithm(x: f64) -> Option<f64> {
    ensure!(x > 0.0, x * x);
    Some(x.ln())
}

macro_rules! warn {
    () => {
        continue
    };
}

#[model(gradient)]
fn positives(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for v in x {
        if *v < 0.0 {
            warn!();
        }
        sum += v;
    }
    sum
}

fn main() {}
