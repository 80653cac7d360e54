//! The seeds and results of a model that has `f32` inputs, but computes in `f64`.

use core::ops::Deref;

use crate::dense::Dense;
use crate::heap::{Box, Vec};
use crate::scratch::Scratch;
use crate::sparse::Sparse;
use crate::target::Target;

/// A copy of `f32` values as `f64`, in memory from the pool.
pub struct Widened {
    floats: Scratch<f64>,
    len: usize,
}

impl Widened {
    /// Copies `singles`.
    #[inline]
    pub fn of(singles: &[f32]) -> Self {
        let mut floats: Scratch<f64> = Scratch::take();
        floats.reserve(singles.len() as i64);
        floats.iter_mut().zip(singles).for_each(|(wide, &single)| *wide = single.into());
        Self { floats, len: singles.len() }
    }
}

impl Deref for Widened {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.floats[..self.len]
    }
}

/// Stands in for a result of `f32`, which gets the rounded values when this is dropped.
pub struct Narrowed<'a>(Pair<'a>);

enum Pair<'a> {
    Slice(&'a mut [f32], Widened),
    Vector(&'a mut Vec<f32>, Vec<f64>),
    Matrix(&'a mut Dense<f32>, Dense<f64>),
    /// The second is `None` only while it is handed back.
    Sparse(&'a mut Sparse<f32>, Option<Box<Sparse<f64>>>),
}

impl<'a> Narrowed<'a> {
    /// A slice keeps its values wherever the model writes none.
    pub fn new(result: Target<'a, f32>) -> Self {
        Self(match result {
            Target::Slice(slice) => {
                let wide = Widened::of(slice);
                Pair::Slice(slice, wide)
            }
            Target::Vector(vector) => Pair::Vector(vector, Vec::new()),
            Target::Matrix(matrix) => Pair::Matrix(matrix, Dense::default()),
            Target::Sparse(matrix) => {
                let wide = matrix.take_wide();
                Pair::Sparse(matrix, Some(wide))
            }
        })
    }

    /// Where the derivative goes first.
    pub fn target(&mut self) -> Target<'_, f64> {
        match &mut self.0 {
            Pair::Slice(_, wide) => Target::Slice(&mut wide.floats[..wide.len]),
            Pair::Vector(_, wide) => Target::Vector(wide),
            Pair::Matrix(_, wide) => Target::Matrix(wide),
            Pair::Sparse(_, wide) => Target::Sparse(wide.get_or_insert_default()),
        }
    }

    /// The same for a result that is known to be sparse.
    pub fn sparse(&mut self) -> &mut Sparse<f64> {
        let Target::Sparse(matrix) = self.target() else { unreachable!("the result is dense") };
        matrix
    }
}

impl Drop for Narrowed<'_> {
    fn drop(&mut self) {
        match &mut self.0 {
            Pair::Slice(slice, wide) => narrow(slice, wide),
            Pair::Vector(vector, wide) => {
                vector.resize(wide.len(), 0.0);
                narrow(vector, wide);
            }
            Pair::Matrix(matrix, wide) => {
                **matrix = Dense::zeros(wide.nrows(), wide.ncols());
                narrow(matrix.as_mut_slice(), wide.as_slice());
            }
            Pair::Sparse(matrix, wide) => {
                if let Some(wide) = wide.take() {
                    matrix.round_from(wide);
                }
            }
        }
    }
}

fn narrow(singles: &mut [f32], doubles: &[f64]) {
    singles.iter_mut().zip(doubles).for_each(|(single, &double)| *single = double as f32);
}
