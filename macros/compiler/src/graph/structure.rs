//! The structure of a sparse matrix that is known at expansion.

use super::NodeId;

/// The entries of one row, by ascending column.
pub type Entries = Vec<(usize, NodeId)>;

/// A sparse matrix in CSR form.
#[derive(Clone, Debug)]
pub struct Structure {
    pub columns: usize,
    pub is_symmetric: bool,
    pub row_offsets: Vec<u32>,
    pub col_indices: Vec<u32>,
    /// The entries that are constants, and zero for the others.
    pub constants: Vec<f64>,
}

impl Structure {
    pub fn new(rows: &[Entries], columns: usize, is_symmetric: bool) -> Self {
        let mut row_offsets: Vec<u32> = vec![0];
        let mut col_indices: Vec<u32> = Vec::new();
        for row in rows {
            col_indices.extend(row.iter().map(|entry| entry.0 as u32));
            row_offsets.push(col_indices.len() as u32);
        }
        Self { columns, is_symmetric, row_offsets, col_indices, constants: Vec::new() }
    }
}
