//! Borrowed sparse matrices, for a caller who says whether a lower triangle is expected.

/// Gives `$matrix` the methods `$whole` and `$lower`, which both return `$borrow(self)`.
macro_rules! views {
    ($matrix:ident, $whole:ident, $lower:ident, $view:ty, $borrow:ident) => {
        impl<T> $matrix<T> {
            /// A view without a copy. Panics for a symmetric matrix, of which only the lower
            /// triangle is stored.
            #[track_caller]
            pub fn $whole(&self) -> $view {
                assert!(
                    !self.is_symmetric(),
                    "only the lower triangle of this symmetric matrix is stored: call `{}`, or \
                     `Sparse::to_full` first",
                    stringify!($lower)
                );
                $borrow(self)
            }

            /// A view of the lower triangle of a symmetric matrix, without a copy. Panics for any
            /// other matrix.
            #[track_caller]
            pub fn $lower(&self) -> $view {
                assert!(
                    self.is_symmetric(),
                    "this matrix is not a lower triangle: call `{}`",
                    stringify!($whole)
                );
                $borrow(self)
            }
        }
    };
}

pub(super) use views;
