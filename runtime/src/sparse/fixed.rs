//! Matrices with a structure that the compiler knows in full.

use super::{Pattern, Source, Sparse};
use crate::heap::{Arc, vec};
use crate::{Real, Structure};

impl<T: Real> Sparse<T> {
    /// The values, after taking on `structure` and its constants unless that is what last filled
    /// the matrix.
    #[inline(always)]
    pub(crate) fn values_for(&mut self, structure: &'static Structure) -> &mut [T] {
        if !matches!(self.source, Source::Fixed(current) if core::ptr::eq(current, structure)) {
            self.rebuild(structure);
        }
        &mut self.values
    }

    #[cold]
    #[inline(never)]
    fn rebuild(&mut self, structure: &'static Structure) {
        let pattern = Pattern {
            ncols: structure.ncols(),
            symmetric: structure.is_symmetric(),
            row_offsets: structure.row_offsets().collect(),
            col_indices: structure.col_indices().collect(),
        };
        let values = vec![T::default(); structure.nnz()];
        let revision = self.revision + 1;
        *self = Sparse {
            pattern: Arc::new(pattern),
            values,
            revision,
            source: Source::Fixed(structure),
        };
        structure.write_constants(&mut self.values);
    }
}

/// The values of `matrix`, which becomes row `row` of `structure` alone. Going from row to row
/// allocates nothing.
#[inline]
pub fn fixed_row<'a, T: Real>(
    matrix: &'a mut Sparse<T>,
    structure: &'static Structure,
    row: usize,
) -> &'a mut [T] {
    if !matches!(matrix.source, Source::Row(current, known) if core::ptr::eq(current, structure)
        && known == row)
    {
        let pattern = Arc::make_mut(&mut matrix.pattern);
        (pattern.ncols, pattern.symmetric) = (structure.ncols(), false);
        pattern.row_offsets.truncate(1);
        pattern.col_indices.clear();
        pattern.col_indices.extend(structure.columns_of(row));
        pattern.end_row();
        matrix.values.resize(pattern.nnz(), T::default());
        matrix.source = Source::Row(structure, row);
        matrix.revision += 1;
    }
    &mut matrix.values
}
