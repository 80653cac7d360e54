//! Matrices of `f32` that are computed in `f64`.

use super::{Source, Sparse};
use crate::heap::Box;

impl Sparse<f32> {
    /// The matrix that this one was rounded from, which still knows its structure, or else a new one.
    pub(crate) fn take_wide(&mut self) -> Box<Sparse<f64>> {
        match core::mem::replace(&mut self.source, Source::None) {
            Source::Rounded(wide) => wide,
            _ => Box::new(Sparse { revision: self.revision, ..Sparse::new() }),
        }
    }

    /// Takes on the structure and the rounded values of `wide`, unless nothing has filled that.
    pub(crate) fn round_from(&mut self, wide: Box<Sparse<f64>>) {
        if matches!(wide.source, Source::None) {
            return;
        }
        self.pattern.clone_from(&wide.pattern);
        self.revision = wide.revision;
        self.values.clear();
        self.values.extend(wide.values.iter().take(wide.nnz()).map(|&value| value as f32));
        self.source = Source::Rounded(wide);
    }
}
