//! Where a dense derivative goes.

use crate::access::{check_len, dense_len};
use crate::dense::Dense;
use crate::real::Real;

/// The caller's buffer, or a result that takes its size once the model knows it.
pub enum Target<'a, T> {
    /// Must have the right length already.
    Slice(&'a mut [T]),
    /// Is resized.
    Vector(&'a mut Vec<T>),
    /// Is replaced.
    Matrix(&'a mut Dense<T>),
}

impl<'a, T: Real> Target<'a, T> {
    /// Room for `rows` by `columns` floats. `name` is what the documentation calls the buffer.
    #[inline(always)]
    #[track_caller]
    pub fn claim(self, name: &str, rows: usize, columns: usize) -> &'a mut [T] {
        match self {
            Target::Slice(slice) => {
                check_len(name, slice.len(), dense_len(rows, columns));
                slice
            }
            owned => owned.resized(rows, columns),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn resized(self, rows: usize, columns: usize) -> &'a mut [T] {
        match self {
            Target::Slice(slice) => slice,
            Target::Vector(vector) => {
                vector.resize(dense_len(rows, columns), T::default());
                vector
            }
            Target::Matrix(matrix) => {
                *matrix = Dense::zeros(rows, columns);
                matrix.as_mut_slice()
            }
        }
    }
}

/// Panics unless a model whose size is known only now has one output.
#[inline]
#[track_caller]
pub fn check_one_output(derivative: &str, outputs: i64) {
    assert!(outputs == 1, "`{derivative}` needs one output, but this model has {outputs}");
}
