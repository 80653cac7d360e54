//! Sparse matrices in a terminal.

use super::Sparse;
use crate::heap::{String, ToString, format, vec};
use core::fmt::{self, Display, Formatter};

/// Up to this many rows and columns, the values are printed.
const LARGEST_TABLE: usize = 10;
/// The longer side of a drawing, in dots.
const MOST_DOTS: usize = 96;
/// The bit of each dot in a Braille character, by row and column.
const BRAILLE_DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BRAILLE_BLANK: u32 = 0x2800;

/// Prints the stored entries of a small matrix, honouring a precision such as `{:.3}`, and draws
/// the pattern of a large one. `{:#}` always draws.
impl<T: Copy + Display> Display for Sparse<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = if self.is_symmetric() { "symmetric matrix (lower triangle)" } else { "matrix" };
        write!(f, "{} x {} sparse {kind}, nnz = {}", self.nrows(), self.ncols(), self.nnz())?;
        if self.nrows() == 0 || self.ncols() == 0 {
            Ok(())
        } else if f.alternate() || self.nrows().max(self.ncols()) > LARGEST_TABLE {
            draw_pattern(self, f)
        } else {
            print_table(self, f)
        }
    }
}

fn print_table<T: Copy + Display>(matrix: &Sparse<T>, f: &mut Formatter<'_>) -> fmt::Result {
    let mut cells = vec![vec![String::from("."); matrix.ncols()]; matrix.nrows()];
    for (row, col, value) in matrix.triplets() {
        cells[row][col] =
            f.precision().map_or_else(|| value.to_string(), |digits| format!("{value:.digits$}"));
    }
    let width = cells.iter().flatten().map(String::len).max().unwrap_or(0);
    for row in cells {
        writeln!(f)?;
        row.iter().try_for_each(|cell| write!(f, " {cell:>width$}"))?;
    }
    Ok(())
}

/// One dot stands for a square block of the matrix, and is set if the block has an entry.
fn draw_pattern<T>(matrix: &Sparse<T>, f: &mut Formatter<'_>) -> fmt::Result {
    let block = matrix.nrows().max(matrix.ncols()).div_ceil(MOST_DOTS);
    let width = matrix.ncols().div_ceil(2 * block);
    let mut lines = vec![vec![0; width]; matrix.nrows().div_ceil(4 * block)];
    for (row, col) in matrix.pattern.entries() {
        let y = row / block;
        let x = col / block;
        lines[y / 4][x / 2] |= BRAILLE_DOTS[y % 4][x % 2];
    }
    let rule = "─".repeat(width);
    write!(f, "\n┌{rule}┐")?;
    for line in lines {
        let dots: String = line
            .iter()
            .filter_map(|&dots| char::from_u32(BRAILLE_BLANK + u32::from(dots)))
            .collect();
        write!(f, "\n│{dots}│")?;
    }
    write!(f, "\n└{rule}┘")
}
