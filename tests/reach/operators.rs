//! The traits behind operators, conversions, sums and loops.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Vec2 {
    x: f64,
    y: f64,
}

impl Vec2 {
    const UP: Self = Self::new(0.0, 1.0);

    const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }
}

macro_rules! componentwise {
    ($($name:ident $method:ident $sign:tt),*) => {$(
        impl $name for Vec2 {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::new(self.x $sign other.x, self.y $sign other.y)
            }
        }

        impl<'a> $name<&'a Vec2> for &'a Vec2 {
            type Output = Vec2;
            fn $method(self, other: &Vec2) -> Vec2 {
                $name::$method(*self, *other)
            }
        }
    )*};
}

componentwise!(Add add +, Sub sub -);

impl Mul for Vec2 {
    type Output = f64;
    fn mul(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }
}

impl Mul<Vec2> for f64 {
    type Output = Vec2;
    fn mul(self, Vec2 { x, y }: Vec2) -> Vec2 {
        Vec2 { x: self * x, y: self * y }
    }
}

impl Neg for Vec2 {
    type Output = Self;
    fn neg(self) -> Self {
        -1.0 * self
    }
}

impl AddAssign for Vec2 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Vec2 {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

impl From<(f64, f64)> for Vec2 {
    fn from((radius, angle): (f64, f64)) -> Self {
        radius * Self::new(angle.cos(), angle.sin())
    }
}

impl From<Vec2> for [f64; 2] {
    fn from(point: Vec2) -> Self {
        [point.y, point.x]
    }
}

impl PartialOrd for Vec2 {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.y.partial_cmp(&other.y)
    }
}

struct Grid {
    columns: usize,
    cells: Vec<f64>,
}

impl Index<(usize, usize)> for Grid {
    type Output = f64;
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.cells[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.cells[row * self.columns + column]
    }
}

impl Index<usize> for Grid {
    type Output = [f64];
    fn index(&self, row: usize) -> &[f64] {
        &self.cells[row * self.columns..][..self.columns]
    }
}

impl<'a> IntoIterator for &'a Grid {
    type Item = &'a [f64];
    type IntoIter = std::slice::Chunks<'a, f64>;
    fn into_iter(self) -> Self::IntoIter {
        self.cells.chunks(self.columns)
    }
}

impl FromIterator<f64> for Grid {
    fn from_iter<I: IntoIterator<Item = f64>>(cells: I) -> Self {
        Self { columns: 2, cells: cells.into_iter().collect() }
    }
}

struct Powers {
    base: f64,
    next: f64,
}

impl Iterator for Powers {
    type Item = f64;
    fn next(&mut self) -> Option<f64> {
        self.next *= self.base;
        Some(self.next)
    }
}

struct Worn(f64);

impl Clone for Worn {
    fn clone(&self) -> Self {
        Self(0.9 * self.0)
    }
}

impl Default for Worn {
    fn default() -> Self {
        Self(2.0)
    }
}

#[derive(Clone, Default)]
struct Pair(Worn, f64);

struct Positive(f64);

impl TryFrom<f64> for Positive {
    type Error = &'static str;
    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if value > 0.0 { Ok(Self(value.ln())) } else { Err("not positive") }
    }
}

fn logarithms(a: f64, b: f64) -> Result<f64, String> {
    let a: Positive = a.try_into()?;
    Ok(a.0 * Positive::try_from(b)?.0)
}

fn length(point: impl Into<Vec2>) -> f64 {
    let point = point.into();
    (point * point).sqrt()
}

reached! { |x|
    fn arithmetic() -> f64 {
        let (a, b) = (Vec2::new(x[0], x[1]), Vec2 { x: x[2], ..Vec2::UP });
        let (first, second) = (&a, &b);
        (x[3] * (a + b) - -a) * (first - second)
    }
    fn assignment_in_a_loop() -> f64 {
        let mut at = Vec2::default();
        for &step in x {
            at += (step * at.y.cos()) * Vec2::new(1.0, step);
        }
        at * at
    }
    fn a_sum_of_conversions() -> f64 { x.windows(2).map(|pair| Vec2::from((pair[0], pair[1]))).sum::<Vec2>().y }
    fn into() -> f64 {
        let point: Vec2 = (x[0], x[1]).into();
        let [a, b]: [f64; 2] = point.into();
        a * b * b + length((x[2], x[3])) * x[3] * length(point)
    }
    fn a_comparison() -> f64 { if Vec2::new(x[0], x[1]) < Vec2::new(x[3], x[2]) { x[0] * x[1] } else { x[2].exp() } }
    fn two_impls_of_index() -> f64 {
        let mut grid = Grid { columns: 2, cells: x.to_vec() };
        grid[(1, 0)] *= grid[(0, 1)];
        grid[1].iter().product::<f64>() * grid[0][0]
    }
    fn collecting_and_looping() -> f64 {
        let grid: Grid = x.iter().map(|x| x.sin()).collect();
        let mut sum = 0.0;
        for row in &grid {
            sum += row[0] * row[1];
        }
        sum
    }
    fn an_iterator_of_the_crate_s() -> f64 { Powers { base: x[0], next: 1.0 }.zip(x).map(|(power, x)| power * x).sum() }
    fn hand_written_clones_and_defaults() -> f64 {
        let pair = Pair(Worn(x[0]), x[1]);
        let copy = pair.clone();
        copy.0.0 * copy.1 * Pair::default().0.0 + pair.0.0
    }
    fn conversions_that_fail() -> f64 { logarithms(x[0], x[1] - 1.0).unwrap_or(x[2] * x[3]) }
}
