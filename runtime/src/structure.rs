//! Sparse structures that the compiler knows in full.

use crate::Real;

/// Where the entries of a fixed-size model's sparse derivative are, in CSR order. It needs no
/// allocator.
///
/// ```
/// #[rolldiff::model(sparse_jacobian)]
/// fn steps(x: &[f64; 3]) -> [f64; 2] {
///     [x[0] * x[1], x[2] - x[1]]
/// }
///
/// let mut values = [0.0; steps::sparse_jacobian_structure().nnz()];
/// steps::sparse_jacobian_values(&[2.0, 3.0, 4.0], &mut values);
/// assert_eq!(values, [3.0, 2.0, -1.0, 1.0]);
/// assert!(steps::sparse_jacobian_structure().entries().eq([(0, 0), (0, 1), (1, 1), (1, 2)]));
/// ```
// The tables are little-endian bytes, which rustc compiles far faster than arrays of numbers. A
// `Sparse` knows its structure by its address, so each is a `static`.
#[derive(Debug)]
pub struct Structure {
    ncols: usize,
    is_symmetric: bool,
    row_offsets: &'static [[u8; 4]],
    col_indices: &'static [[u8; 4]],
    /// The entries that are constants, or nothing if those are all zero.
    constants: &'static [[u8; 8]],
}

fn indices(bytes: &'static [[u8; 4]]) -> impl ExactSizeIterator<Item = usize> {
    bytes.iter().map(|&index| u32::from_le_bytes(index) as usize)
}

impl Structure {
    #[doc(hidden)]
    pub const fn __new(
        ncols: usize,
        is_symmetric: bool,
        row_offsets: &'static [u8],
        col_indices: &'static [u8],
        constants: &'static [u8],
    ) -> Self {
        let row_offsets = row_offsets.as_chunks().0;
        let col_indices = col_indices.as_chunks().0;
        let nnz = u32::from_le_bytes(row_offsets[row_offsets.len() - 1]) as usize;
        assert!(nnz == col_indices.len(), "malformed row offsets");
        Self { ncols, is_symmetric, row_offsets, col_indices, constants: constants.as_chunks().0 }
    }

    /// The number of rows.
    pub const fn nrows(&self) -> usize {
        self.row_offsets.len() - 1
    }

    /// The number of columns.
    pub const fn ncols(&self) -> usize {
        self.ncols
    }

    /// The number of entries.
    pub const fn nnz(&self) -> usize {
        self.col_indices.len()
    }

    /// Whether the entries are the lower triangle of a symmetric matrix.
    pub const fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    /// Where each row starts among the entries, and then `nnz()`.
    pub fn row_offsets(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        indices(self.row_offsets)
    }

    /// The column of each entry, ascending within a row.
    pub fn col_indices(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        indices(self.col_indices)
    }

    /// The row and the column of each entry.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (0..self.nrows()).flat_map(|row| self.columns_of(row).map(move |column| (row, column)))
    }

    pub(crate) fn columns_of(&self, row: usize) -> impl ExactSizeIterator<Item = usize> + use<> {
        let [start, end] =
            [row, row + 1].map(|at| u32::from_le_bytes(self.row_offsets[at]) as usize);
        indices(&self.col_indices[start..end])
    }

    /// Writes the entries that generated code leaves out.
    pub(crate) fn write_constants<T: Real>(&self, values: &mut [T]) {
        values.fill(T::default());
        values
            .iter_mut()
            .zip(self.constants)
            .for_each(|(value, &bytes)| *value = T::from_f64(f64::from_le_bytes(bytes)));
    }
}
