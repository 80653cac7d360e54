//! The arguments of one call.

use crate::generate::SHORTEST;
use crate::program::{Program, Route};
use crate::random::Random;

#[derive(Clone, Debug)]
pub struct Point {
    pub x: Vec<f64>,
    pub a: f64,
    pub p: Vec<f64>,
    pub c: f64,
    pub table: Vec<usize>,
    pub k: usize,
    /// What the output holds on entry.
    pub y: Vec<f64>,
}

/// Around the widths of lanes and the length of a block.
const LENGTHS: [usize; 24] =
    [4, 5, 7, 8, 9, 11, 12, 15, 16, 17, 19, 24, 25, 31, 32, 33, 35, 48, 51, 63, 64, 65, 72, 131];

/// Points for one program. Some keep the passive data of the one before, as the refills of a sparse
/// matrix do.
pub fn points(program: &Program, route: Route) -> Vec<Point> {
    let mut random = Random::new(!program.seed);
    let mut points: Vec<Point> = Vec::new();
    for rank in 0..if route == Route::Rustc { 12 } else { 3 } {
        let length = program.length.unwrap_or_else(|| match (route, rank) {
            _ if random.one_in(20) => random.below(SHORTEST),
            (Route::Interpreter, 0) if random.one_in(8) => random.pick(&LENGTHS[..22]),
            (Route::Interpreter, _) => random.pick(&LENGTHS[..10]),
            (Route::Rustc, _) => random.pick(&LENGTHS),
        });
        let fresh = Point::new(&mut random, program, length);
        points.push(match points.last() {
            Some(last) if rank % 3 == 1 && route == Route::Rustc => {
                let like = Point::new(&mut random, program, last.x.len());
                match random.below(4) {
                    0 => like,
                    1 => Point { x: like.x, table: like.table, ..last.clone() },
                    2 => Point { x: like.x, c: like.c, k: like.k, ..last.clone() },
                    _ => Point { x: like.x, a: like.a, ..last.clone() },
                }
            }
            _ => fresh,
        });
    }
    points
}

impl Point {
    fn new(random: &mut Random, program: &Program, length: usize) -> Self {
        // Round numbers make ties, and hit kinks and singular points.
        let (rarity, low) = (random.pick(&[1, 4, 1000, 1000]), random.pick(&[-1.5, 0.1]));
        let float = |random: &mut Random| match random.one_in(rarity) {
            true => {
                random.pick(&[0.0, 0.0, 1.0, 0.5, 2.0, -1.0, -0.5][..if low < 0.0 { 7 } else { 5 }])
            }
            false => program.rounded(random.between(low, 1.5)),
        };
        // A list that is too short must panic, on lanes too.
        let other_length = |random: &mut Random| match random.below(40) {
            _ if program.length.is_some() => length,
            0 => length.saturating_sub(1),
            1..6 => length + 3,
            _ => length,
        };
        Self {
            x: (0..length).map(|_| float(random)).collect(),
            a: float(random),
            p: (0..other_length(random)).map(|_| float(random)).collect(),
            c: float(random),
            table: (0..length).map(|_| random.below(length)).collect(),
            k: random.below(SHORTEST),
            y: (0..other_length(random)).map(|_| float(random)).collect(),
        }
    }

    /// The floats of a parameter.
    pub fn floats(&self, name: &str) -> Vec<f64> {
        match name {
            "x" => self.x.clone(),
            "a" => vec![self.a],
            "p" => self.p.clone(),
            "c" => vec![self.c],
            "table" => self.table.iter().map(|&index| index as f64).collect(),
            "k" => vec![self.k as f64],
            "y" => self.y.clone(),
            _ => Vec::new(),
        }
    }
}

pub const PARAMETERS: [&str; 8] = ["x", "a", "p", "c", "table", "k", "env", "y"];

impl Program {
    pub fn rounded(&self, value: f64) -> f64 {
        if self.is_single { f64::from(value as f32) } else { value }
    }

    /// Weights or a direction, with some zeros.
    pub fn seeds(&self, count: usize) -> Vec<f64> {
        let mut random = Random::new(self.seed ^ ((count as u64) << 40));
        (0..count)
            .map(|_| if random.one_in(6) { 0.0 } else { self.rounded(random.between(-1.0, 1.0)) })
            .collect()
    }
}
