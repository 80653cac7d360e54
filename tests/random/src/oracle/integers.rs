//! Integers, which wrap or panic at the ends of their types.

use super::value::{Flow, Stop, Value, unknown};

#[derive(Clone, Copy, PartialEq)]
pub struct IntType {
    bits: u32,
    is_signed: bool,
}

/// A number, and its type unless it is a bare literal.
pub type Int = (i128, Option<IntType>);

impl IntType {
    pub const SIZE: Self = Self { bits: usize::BITS, is_signed: false };
    pub const DEFAULT: Self = Self { bits: 32, is_signed: true };

    pub fn named(name: &str) -> Option<Self> {
        let (letter, bits) =
            name.split_at_checked(1).filter(|(letter, _)| ["i", "u"].contains(letter))?;
        Some(Self {
            bits: if bits == "size" { usize::BITS } else { bits.parse().ok()? },
            is_signed: letter == "i",
        })
    }

    fn lowest(self) -> i128 {
        if self.is_signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn wrapped(self, value: i128) -> i128 {
        (value - self.lowest()).rem_euclid(1 << self.bits) + self.lowest()
    }

    pub fn saturated(self, value: i128) -> i128 {
        value.clamp(self.lowest(), self.lowest() + (1 << self.bits) - 1)
    }
}

/// An operator or a method. The grammar's bare literals are all `usize`.
pub fn operation<'a>(
    name: &str,
    (a, left): Int,
    (b, right): Int,
    checks_overflow: bool,
) -> Flow<'a> {
    let (known, ty) = (left.or(right), left.or(right).unwrap_or(IntType::SIZE));
    let value = match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a.checked_div(b).filter(|&value| ty.wrapped(value) == value).ok_or(Stop::Panic)?,
        "%" => a.checked_rem(b).ok_or(Stop::Panic)?,
        "min" => a.min(b),
        "max" => a.max(b),
        "abs_diff" => (a - b).abs(),
        "wrapping_add" => ty.wrapped(a + b),
        "saturating_add" => ty.saturated(a + b),
        "saturating_sub" => ty.saturated(a - b),
        "checked_sub" => {
            return Ok(Value::option(
                (ty.wrapped(a - b) == a - b).then_some(Value::Int((a - b, known))),
            ));
        }
        _ => return unknown(name),
    };
    match ty.wrapped(value) {
        wrapped if wrapped != value && checks_overflow => Err(Stop::Panic),
        // A length that has wrapped makes a loop too long to run.
        wrapped if wrapped != value && ty == IntType::SIZE => Err(Stop::Open),
        wrapped => Ok(Value::Int((wrapped, known))),
    }
}
