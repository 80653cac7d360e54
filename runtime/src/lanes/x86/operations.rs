//! The operators and bit operations of all vector types.

/// Defines methods whose body is one expression of intrinsics.
macro_rules! intrinsic_methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name($($parameters)*) -> $result {
            // SAFETY: the CPU has a type's extensions wherever it is used, and no body touches
            // memory.
            unsafe { $body }
        }
    )*};
}

macro_rules! operator {
    ($type:ty, $trait:ident, $method:ident, $intrinsic:path) => {
        impl core::ops::$trait for $type {
            type Output = Self;

            intrinsic_methods! {
                fn $method(self, other: Self) -> Self = Self($intrinsic(self.0, other.0));
            }
        }
    };
}

/// Implements the operators and `Vector`, given a module `op` that names the intrinsics for the
/// lane type.
macro_rules! implement_operations {
    ($vector:ident, $mask:ident, $float:ident) => {
        operator!($vector, Add, add, op::add);
        operator!($vector, Sub, sub, op::sub);
        operator!($vector, Mul, mul, op::mul);
        operator!($vector, Div, div, op::div);
        operator!($mask, BitAnd, bitand, op::mask_and);
        operator!($mask, BitOr, bitor, op::mask_or);
        operator!($mask, BitXor, bitxor, op::mask_xor);

        impl core::ops::Rem for $vector {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn rem(self, divisor: Self) -> Self {
                Self::from_array(math::each_lane(self.to_array(), divisor.to_array(), |a, b| a % b))
            }
        }

        impl core::ops::Neg for $vector {
            type Output = Self;

            intrinsic_methods! {
                fn neg(self) -> Self = Self(op::xor(self.0, op::splat(-0.0)));
            }
        }

        impl core::ops::Not for $mask {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn not(self) -> Self {
                self ^ $vector::mask(true)
            }
        }

        impl $vector {
            intrinsic_methods! {
                fn from_array(lanes: [$float; WIDTH]) -> Self = core::mem::transmute::<[$float;
                WIDTH], Self>(lanes);
                fn to_array(self) -> [$float; WIDTH] = core::mem::transmute::<Self, [$float;
                WIDTH]>(self);
                fn bits(self) -> op::Bits = op::to_bits(self.0);
            }
        }

        impl math::Vector for $vector {
            type Float = $float;
            const MANTISSA_BITS: i32 = $float::MANTISSA_DIGITS as i32 - 1;

            intrinsic_methods! {
                fn constant(value: f64) -> Self = Self(op::splat(value as $float));
                fn and(self, other: Self) -> Self = Self(op::and(self.0, other.0));
                fn or(self, other: Self) -> Self = Self(op::or(self.0, other.0));
                fn xor(self, other: Self) -> Self = Self(op::xor(self.0, other.0));
                fn add_bits(self, other: Self) -> Self =
                    Self(op::from_bits(op::add_ints(self.bits(), other.bits())));
                fn sub_bits(self, other: Self) -> Self =
                    Self(op::from_bits(op::sub_ints(self.bits(), other.bits())));
                fn shift_left(self, count: i32) -> Self =
                    Self(op::from_bits(op::shift_left(self.bits(), _mm_cvtsi32_si128(count))));
                fn shift_right(self, count: i32) -> Self =
                    Self(op::from_bits(op::shift_right(self.bits(), _mm_cvtsi32_si128(count))));
                fn smaller(self, other: Self) -> Self = Self(op::min(self.0, other.0));
                fn larger(self, other: Self) -> Self = Self(op::max(self.0, other.0));
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn select_by_sign(sign: Self, a: Self, b: Self) -> Self {
                $mask::of_signs(sign).select(a, b)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn or_std(
                self,
                valid: $mask,
                a: Self,
                b: Self,
                function: fn($float, $float) -> $float,
            ) -> Self {
                if Self::all(valid) {
                    return self;
                }
                Self::from_array(math::mend_lanes(
                    self.to_array(),
                    valid.bits(),
                    a.to_array(),
                    b.to_array(),
                    function,
                ))
            }
        }

        impl $mask {
            intrinsic_methods! {
                fn bits(self) -> u32 = op::mask_bits(self.0) as u32;
            }
        }
    };
}

/// Masks that are vectors of all ones or all zeros. Where a mask only selects, its sign bits are
/// enough.
macro_rules! vector_masks {
    ($vector:ident, $mask:ident) => {
        impl $mask {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn of_signs(vector: $vector) -> Self {
                Self(vector.0)
            }

            intrinsic_methods! {
                fn select(self, a: $vector, b: $vector) -> $vector = $vector(op::blend(b.0, a.0,
                    self.0));
                fn keep(self, a: $vector) -> $vector = $vector(op::and(self.0, a.0));
            }
        }

        /// # Safety
        /// The elements of the lanes in `mask` must be readable.
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn read_where<T>(start: *const T, mask: $mask, others: $vector) -> $vector {
            // SAFETY: the other lanes touch no memory.
            unsafe {
                mask.select($vector(op::masked_load(start.cast(), op::to_bits(mask.0))), others)
            }
        }

        /// # Safety
        /// The elements of the lanes in `mask` must be writable.
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn write_where<T>(start: *mut T, mask: $mask, value: $vector) {
            // SAFETY: the other lanes touch no memory.
            unsafe { op::masked_store(start.cast(), op::to_bits(mask.0), value.0) }
        }
    };
}

/// Masks with a bit for each lane.
macro_rules! bit_masks {
    ($vector:ident, $mask:ident) => {
        impl $mask {
            intrinsic_methods! {
                fn of_signs(vector: $vector) -> Self = Self(op::signs(vector.bits()));
                fn select(self, a: $vector, b: $vector) -> $vector = $vector(op::blend(self.0,
                    b.0, a.0));
                fn keep(self, a: $vector) -> $vector = $vector(op::keep(self.0, a.0));
            }
        }

        /// # Safety
        /// The elements of the lanes in `mask` must be readable.
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn read_where<T>(start: *const T, mask: $mask, others: $vector) -> $vector {
            // SAFETY: the other lanes touch no memory.
            unsafe { $vector(op::masked_load(others.0, mask.0, start.cast())) }
        }

        /// # Safety
        /// The elements of the lanes in `mask` must be writable.
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn write_where<T>(start: *mut T, mask: $mask, value: $vector) {
            // SAFETY: the other lanes touch no memory.
            unsafe { op::masked_store(start.cast(), mask.0, value.0) }
        }
    };
}

pub(super) use {bit_masks, implement_operations, intrinsic_methods, operator, vector_masks};
