//! Conversions to ndarray, whose default layout is that of `Dense`.

use crate::Dense;
use ndarray::{Array2, ArrayView2};

impl<T> Dense<T> {
    /// A view without a copy.
    pub fn as_ndarray(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape((self.nrows(), self.ncols()), self.as_slice())
            .expect("the values fill the shape")
    }
}

impl<T> From<Dense<T>> for Array2<T> {
    fn from(matrix: Dense<T>) -> Self {
        Self::from_shape_vec((matrix.nrows(), matrix.ncols()), matrix.into_vec())
            .expect("the values fill the shape")
    }
}
