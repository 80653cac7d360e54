//! What a derivative needs of a model besides first partials.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub second_order: bool,
    /// Which partials of its helpers are structural zeros.
    pub sparsity: bool,
    /// Only the products of its rules with one vector, and not their partials.
    pub products: bool,
    /// Those products in a reverse sweep, long after the calls.
    pub adjoints: bool,
}

impl Needs {
    const NONE: Self =
        Self { second_order: false, sparsity: false, products: false, adjoints: false };
    pub const SECOND_ORDER: Self = Self { second_order: true, ..Self::NONE };
    pub const SPARSITY: Self = Self { sparsity: true, ..Self::NONE };
    pub const PRODUCTS: Self = Self { products: true, ..Self::NONE };
    pub const ADJOINTS: Self = Self { adjoints: true, ..Self::PRODUCTS };

    pub fn and(self, other: Self) -> Self {
        Self {
            second_order: self.second_order || other.second_order,
            sparsity: self.sparsity || other.sparsity,
            products: self.products || other.products,
            adjoints: self.adjoints || other.adjoints,
        }
    }

    pub fn includes(self, other: Self) -> bool {
        self.and(other) == self
    }
}
