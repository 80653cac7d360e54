//! A jet behind a pointer, for the methods of a marked trait: a trait object has no generic ones.

use crate::jet::{Arguments, DenseJet, Jet};
use crate::real::Real;
use core::marker::PhantomData;

/// A [`Jet`] of either float.
pub trait AnyJet {
    /// Whether it takes second partials.
    fn is_second(&self) -> bool;
    /// [`Jet::ACTIVE`] and [`Jet::MUTABLE`].
    fn masks(&self) -> [u64; 2];
    /// [`Jet::arguments`]
    fn given(&self) -> Arguments<'_>;
    /// [`Jet::open_steps`]
    fn open(&mut self, count: usize) -> Option<i64>;
    /// [`Jet::push_first`]
    fn put_first(&mut self, row: i64, column: i64, value: f64);
    /// [`Jet::push_second`]
    fn put_second(&mut self, row: i64, columns: [i64; 2], value: f64);
}

macro_rules! methods {
    () => {
        #[inline]
        fn is_second(&self) -> bool {
            SECOND
        }

        #[inline]
        fn masks(&self) -> [u64; 2] {
            [<Self as Jet<T, SECOND>>::ACTIVE, <Self as Jet<T, SECOND>>::MUTABLE]
        }

        #[inline]
        fn given(&self) -> Arguments<'_> {
            self.arguments()
        }

        #[inline]
        fn open(&mut self, count: usize) -> Option<i64> {
            self.open_steps(count)
        }

        #[inline]
        fn put_first(&mut self, row: i64, column: i64, value: f64) {
            self.push_first(row, column, T::from_f64(value));
        }

        #[inline]
        fn put_second(&mut self, row: i64, columns: [i64; 2], value: f64) {
            self.push_second(row, columns, T::from_f64(value));
        }
    };
}

impl<T: Real, const M: usize, const N: usize, const SECOND: bool, const ACTIVE: u64> AnyJet
    for DenseJet<'_, T, M, N, SECOND, ACTIVE>
{
    methods!();
}

#[cfg(feature = "alloc")]
impl<T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> AnyJet
    for crate::list_jet::ListJet<'_, T, SECOND, ACTIVE, MUTABLE>
{
    methods!();
}

/// What an impl of a marked trait gives its partials to. `ACTIVE` is all that it differentiates by.
pub struct Erased<'a, T, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64>(
    &'a mut dyn AnyJet,
    PhantomData<T>,
);

impl<'a, T, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64>
    Erased<'a, T, SECOND, ACTIVE, MUTABLE>
{
    /// Panics unless the caller of the method `name` means the same by its arguments.
    #[inline(always)]
    #[track_caller]
    pub fn new(jet: &'a mut dyn AnyJet, name: &str) -> Self {
        let [active, mutable] = jet.masks();
        assert!(
            active & !ACTIVE == 0 && mutable == MUTABLE,
            "`{name}` and the model that calls it differ on which arguments are differentiated or written; give them types that show their floats"
        );
        Self(jet, PhantomData)
    }
}

impl<T: Real, const SECOND: bool, const ACTIVE: u64, const MUTABLE: u64> Jet<T, SECOND>
    for Erased<'_, T, SECOND, ACTIVE, MUTABLE>
{
    const ACTIVE: u64 = ACTIVE;
    const MUTABLE: u64 = MUTABLE;

    #[inline(always)]
    fn arguments(&self) -> Arguments<'_> {
        self.0.given()
    }

    #[inline(always)]
    fn open_steps(&mut self, count: usize) -> Option<i64> {
        self.0.open(count)
    }

    #[inline(always)]
    fn push_first(&mut self, row: i64, column: i64, value: T) {
        self.0.put_first(row, column, value.to_f64());
    }

    #[inline(always)]
    fn push_second(&mut self, row: i64, columns: [i64; 2], value: T) {
        self.0.put_second(row, columns, value.to_f64());
    }
}
