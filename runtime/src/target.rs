//! Where a derivative goes.

use crate::access::{check_len, dense_len};
#[cfg(feature = "alloc")]
use crate::{Dense, Sparse, heap::Vec};
use crate::{Real, Structure};

/// The caller's buffer, or a result that takes its size once the model knows it.
pub enum Target<'a, T> {
    /// Must have the right length already.
    Slice(&'a mut [T]),
    /// Is resized.
    #[cfg(feature = "alloc")]
    Vector(&'a mut Vec<T>),
    /// Is replaced.
    #[cfg(feature = "alloc")]
    Matrix(&'a mut Dense<T>),
    /// Takes on a fixed structure.
    #[cfg(feature = "alloc")]
    Sparse(&'a mut Sparse<T>),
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
            #[cfg(feature = "alloc")]
            owned => owned.resized(rows, columns),
        }
    }

    #[cfg(feature = "alloc")]
    #[inline(never)]
    #[track_caller]
    fn resized(self, rows: usize, columns: usize) -> &'a mut [T] {
        match self {
            Target::Slice(_) | Target::Sparse(_) => {
                unreachable!("a dense result has no such target")
            }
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

/// The entries of a sparse derivative, with the constant ones in place.
#[inline(always)]
#[track_caller]
pub fn fixed_values<'a, T: Real>(
    target: Target<'a, T>,
    structure: &'static Structure,
) -> &'a mut [T] {
    match target {
        #[cfg(feature = "alloc")]
        Target::Sparse(matrix) => matrix.values_for(structure),
        plain => {
            let values = plain.claim("values", 1, structure.nnz());
            structure.write_constants(values);
            values
        }
    }
}

/// Panics unless a model whose size is known only now has one output.
#[inline]
#[track_caller]
pub fn check_one_output(derivative: &str, outputs: i64) {
    assert!(outputs == 1, "`{derivative}` needs one output, but this model has {outputs}");
}
