//! The structure of a sparse matrix that is known at expansion.

use super::straight::Entries;
use crate::lean::{CollectVec, PushAll};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// The variable that generated code expects a program's structure in.
pub const STRUCTURE: &str = "__structure";

/// A sparse matrix in CSR form.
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
        let (mut row_offsets, mut col_indices): (Vec<u32>, Vec<u32>) = (vec![0], Vec::new());
        for row in rows {
            col_indices.push_all(row.iter().map(|entry| entry.0 as u32));
            row_offsets.push(col_indices.len() as u32);
        }
        Self { columns, is_symmetric, row_offsets, col_indices, constants: Vec::new() }
    }

    /// A reference to a `static` of the runtime's type. Its tables are byte strings, which cost rustc next to nothing.
    pub fn expression(&self) -> TokenStream {
        let constants: &[f64] =
            if self.constants.iter().all(|&constant| constant == 0.0) { &[] } else { &self.constants };
        let constants: Vec<u8> = constants.iter().flat_map(|constant| constant.to_le_bytes()).collect_vec();
        let [offsets, indices] =
            [&self.row_offsets, &self.col_indices].map(|all| all.iter().flat_map(|at| at.to_le_bytes()).collect_vec());
        let [offsets, indices, constants] =
            [offsets, indices, constants].map(|bytes: Vec<u8>| Literal::byte_string(&bytes));
        let (columns, is_symmetric): (usize, bool) = (self.columns, self.is_symmetric);
        quote!({
            static __STRUCTURE: ::rolldiff::Structure = ::rolldiff::Structure::__new(#columns, #is_symmetric, #offsets, #indices, #constants);
            &__STRUCTURE
        })
    }
}
