//! Sparse structures that the compiler knows in full.

use super::{Pattern, Source, Sparse};
use crate::Real;
use std::sync::Arc;

/// A CSR structure as byte strings, which rustc compiles far faster than arrays of numbers.
///
/// Its address identifies it, so it belongs in a `static`: each use of a `const` may have an address of its own.
#[derive(Debug)]
pub struct FixedStructure {
    /// The number of rows.
    pub nrows: usize,
    /// The number of columns.
    pub ncols: usize,
    /// Whether the entries are the lower triangle of a symmetric matrix.
    pub symmetric: bool,
    /// `nrows + 1` little-endian `u32`s.
    pub row_offsets: &'static [u8],
    /// A little-endian `u32` for each entry.
    pub col_indices: &'static [u8],
    /// The initial value of each entry as a little-endian `f64`, or nothing for zeros.
    pub constants: &'static [u8],
}

/// The values of `matrix`, after giving it `structure` and its constants unless that is what last filled it.
#[inline(always)]
pub fn fixed_values<'a, T: Real>(matrix: &'a mut Sparse<T>, structure: &'static FixedStructure) -> &'a mut [T] {
    if !matches!(matrix.source, Source::Fixed(current) if std::ptr::eq(current, structure)) {
        rebuild(matrix, structure);
    }
    &mut matrix.values
}

/// The values of `matrix`, which becomes row `row` of `structure` alone. Going from row to row allocates nothing.
#[inline]
pub fn fixed_row<'a, T: Real>(
    matrix: &'a mut Sparse<T>,
    structure: &'static FixedStructure,
    row: usize,
) -> &'a mut [T] {
    if !matches!(matrix.source, Source::Row(current, known) if std::ptr::eq(current, structure) && known == row) {
        let offset = |row: usize| u32::from_le_bytes(structure.row_offsets.as_chunks().0[row]) as usize;
        let columns: &[[u8; 4]] = &structure.col_indices.as_chunks().0[offset(row)..offset(row + 1)];
        let pattern: &mut Pattern = Arc::make_mut(&mut matrix.pattern);
        (pattern.ncols, pattern.symmetric) = (structure.ncols, false);
        pattern.row_offsets.truncate(1);
        pattern.col_indices.clear();
        pattern.col_indices.extend(columns.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize));
        pattern.end_row();
        matrix.values.resize(columns.len(), T::default());
        matrix.source = Source::Row(structure, row);
        matrix.revision += 1;
    }
    &mut matrix.values
}

#[cold]
#[inline(never)]
fn rebuild<T: Real>(matrix: &mut Sparse<T>, structure: &'static FixedStructure) {
    let pattern = Pattern {
        ncols: structure.ncols,
        symmetric: structure.symmetric,
        row_offsets: indices(structure.row_offsets),
        col_indices: indices(structure.col_indices),
    };
    assert_eq!(pattern.row_offsets.get(structure.nrows..), Some(&[pattern.nnz()][..]), "malformed row offsets");
    let mut values = vec![T::default(); pattern.nnz()];
    for (value, &bytes) in values.iter_mut().zip(structure.constants.as_chunks().0) {
        *value = T::from_f64(f64::from_le_bytes(bytes));
    }
    let revision = matrix.revision + 1;
    *matrix = Sparse { pattern: Arc::new(pattern), values, revision, source: Source::Fixed(structure) };
}

fn indices(bytes: &[u8]) -> Vec<usize> {
    bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize).collect()
}
