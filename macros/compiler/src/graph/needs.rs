//! What a derivative needs of a model besides first partials.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub second_order: bool,
    /// Which partials of its helpers are structural zeros.
    pub sparsity: bool,
}

impl Needs {
    pub const SECOND_ORDER: Self = Self { second_order: true, sparsity: false };
    pub const SPARSITY: Self = Self { second_order: false, sparsity: true };

    pub fn and(self, other: Self) -> Self {
        Self {
            second_order: self.second_order || other.second_order,
            sparsity: self.sparsity || other.sparsity,
        }
    }

    pub fn includes(self, other: Self) -> bool {
        self.and(other) == self
    }
}
