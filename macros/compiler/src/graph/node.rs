//! Ids and pure nodes.

use super::Prim;
use smallvec::SmallVec;
use std::fmt;

macro_rules! id {
    ($name:ident, $prefix:literal) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}

id!(NodeId, "v");
id!(BufferId, "b");
id!(LoopId, "loop");

impl NodeId {
    pub const NONE: Self = Self(u32::MAX);
}

impl LoopId {
    /// The scope outside every loop.
    pub const TOP: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub args: [NodeId; 3],
    pub(super) arity: u8,
    pub ty: Ty,
    /// The innermost loop in which the value changes.
    pub scope: LoopId,
    pub dependence: Dependence,
}

impl Node {
    #[inline(always)]
    pub fn operands(&self) -> &[NodeId] {
        match (self.arity, &self.args) {
            (0, _) => &[],
            (1, [first @ .., _, _]) => first,
            (2, [first @ .., _]) => first,
            (_, all) => all,
        }
    }

    /// The operands, in a form that outlives a borrow of the graph.
    pub fn owned_operands(&self) -> SmallVec<[NodeId; 3]> {
        SmallVec::from_slice(self.operands())
    }

    #[inline(always)]
    pub fn is_constant(&self) -> bool {
        matches!(self.op, Op::Float(_) | Op::Int(_) | Op::Bool(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of an `f64`, already rounded to the graph's precision.
    Float(u64),
    Int(i64),
    Bool(bool),
    /// Defined by a statement.
    Var,
    /// An element of a buffer that never changes, or 0 out of range.
    Read(BufferId),
    Math(Prim),
    Integer(IntOp),
    /// Comparisons of two floats or two signed integers.
    Less,
    LessEqual,
    Equal,
    /// `<` on the bits of two integers.
    LessUnsigned,
    /// Whether the operation on the first two operands stays within the integer type whose
    /// [`IntTy::code`] is the third.
    Fits(IntOp),
    Not,
    And,
    Or,
    /// `if first { second } else { third }`
    Select,
    /// `as` from an integer of the given type to a float.
    ToFloat(IntTy),
    /// `as` from a float or an integer to the given type.
    ToInt(IntTy),
}

impl Op {
    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Op::Math(Prim::Add | Prim::LooseAdd | Prim::Mul)
                | Op::Integer(IntOp::Add | IntOp::Mul)
                | Op::Equal
        )
    }
}

/// Wrapping arithmetic on 64 bits. A quotient or remainder by zero is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    DivUnsigned,
    RemUnsigned,
}

impl IntOp {
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            IntOp::Add => a.wrapping_add(b),
            IntOp::Sub => a.wrapping_sub(b),
            IntOp::Mul => a.wrapping_mul(b),
            IntOp::Div => a.checked_div(b).unwrap_or(0),
            IntOp::Rem => a.checked_rem(b).unwrap_or(0),
            IntOp::DivUnsigned => (a as u64).checked_div(b as u64).unwrap_or(0) as i64,
            IntOp::RemUnsigned => (a as u64).checked_rem(b as u64).unwrap_or(0) as i64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Float,
    Int,
    Bool,
}

/// How a value depends on the differentiated inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dependence {
    Passive,
    /// Chosen by the inputs, but without derivative.
    Discrete,
    Active,
}

impl Dependence {
    /// Only floats have derivatives.
    #[inline(always)]
    pub fn of_type(self, ty: Ty) -> Self {
        match (self, ty) {
            (Dependence::Active, Ty::Int | Ty::Bool) => Dependence::Discrete,
            _ => self,
        }
    }
}

/// A Rust integer type. The graph holds each of them in 64 bits. `Isize` and `Usize` have the
/// widths of a 64-bit target until [`on_target`](Self::on_target) replaces them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntTy {
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
}

impl IntTy {
    const ALL: [(IntTy, &'static str, u32); 10] = [
        (IntTy::I8, "i8", 8),
        (IntTy::I16, "i16", 16),
        (IntTy::I32, "i32", 32),
        (IntTy::I64, "i64", 64),
        (IntTy::Isize, "isize", 64),
        (IntTy::U8, "u8", 8),
        (IntTy::U16, "u16", 16),
        (IntTy::U32, "u32", 32),
        (IntTy::U64, "u64", 64),
        (IntTy::Usize, "usize", 64),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn bits(self) -> u32 {
        Self::ALL[self as usize].2
    }

    /// The type of fixed width that this is where pointers have `pointer_bits`.
    pub fn on_target(self, pointer_bits: u32) -> Self {
        match self {
            IntTy::Isize => Self::with_code(-i64::from(pointer_bits)),
            IntTy::Usize => Self::with_code(pointer_bits.into()),
            _ => self,
        }
    }

    /// Its width, negated if it is signed. The runtime describes a type that only rustc knows in
    /// the same way.
    pub fn code(self) -> i64 {
        if self.is_signed() { -i64::from(self.bits()) } else { self.bits().into() }
    }

    pub fn with_code(code: i64) -> Self {
        Self::ALL.iter().map(|row| row.0).find(|ty| ty.code() == code).unwrap_or(IntTy::I64)
    }

    /// Whether `op` on values of this type, as the graph holds them, gives another.
    pub fn fits(self, op: IntOp, a: i64, b: i64) -> bool {
        let a = self.wrap(a.into());
        let b = self.wrap(b.into());
        let exact = match op {
            IntOp::Add => a + b,
            IntOp::Sub => a - b,
            IntOp::Mul => a.saturating_mul(b),
            IntOp::Div | IntOp::Rem | IntOp::DivUnsigned | IntOp::RemUnsigned => {
                a.checked_div(b).unwrap_or(0)
            }
        };
        (self.lowest()..=self.highest()).contains(&exact)
    }

    pub fn is_signed(self) -> bool {
        (self as usize) < IntTy::U8 as usize
    }

    pub fn lowest(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn highest(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }

    /// `value as Self`
    pub fn wrap(self, value: i128) -> i128 {
        (value - self.lowest()).rem_euclid(1 << self.bits()) + self.lowest()
    }

    /// `value as Self`, for a float.
    pub fn saturate(self, value: f64) -> i128 {
        (value as i128).clamp(self.lowest(), self.highest())
    }
}
