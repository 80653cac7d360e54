//! How a helper hands its partial derivatives at one point to the model that calls it.
//!
//! Rows are the floats of the helper's mutable parameters and then those of its result. A column is
//! a parameter's position and the index of a float in it. Only entries that can be nonzero are
//! given, so sparsity carries over. A result of one float may be followed by a row for its variance
//! at a kink, which the caller may leave out.

use crate::lanes::Lanes;
use crate::real::Real;

/// A parameter's position, and the index of one of its floats.
pub type Column = (usize, i64);

/// What receives a helper's partials, the second ones too if `SECOND`.
pub trait Jet<T, const SECOND: bool> {
    /// A bit for each differentiated argument, by its position.
    const ACTIVE: u64;
    /// A bit for each `&mut` argument whose floats the caller follows.
    const MUTABLE: u64;

    /// What the caller has passed.
    fn arguments(&self) -> Arguments<'_>;
    /// A first partial, by the caller's differentiated float `column`.
    fn push_first(&mut self, row: i64, column: i64, value: T);
    /// A second partial. Each pair of columns comes once.
    fn push_second(&mut self, row: i64, columns: [i64; 2], value: T);

    /// Asks to give the partials by way of `count` intermediate values. If that is granted, value `k`
    /// is the row `!k`, and the column `k` after the one that is returned.
    #[inline(always)]
    fn open_steps(&mut self, _count: usize) -> Option<i64> {
        None
    }

    /// What the caller wants of a rule over slices, if that is less than its partials.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    fn task(&mut self) -> Option<crate::rule::Task<'_, T>> {
        None
    }

    /// In a vector of calls, the floats of the arguments that differ.
    #[inline(always)]
    fn lanes(&self) -> &[(Column, T)] {
        &[]
    }

    /// Gives the results of a vector of calls, after all their partials.
    #[inline(always)]
    fn finish(&mut self, _values: &[T]) {}

    /// Whether all of [`lanes`](Self::lanes) are among `columns`, which the helper reads by
    /// [`argument`](Self::argument).
    #[inline(always)]
    fn passes_only(&self, columns: &[Column]) -> bool {
        self.lanes().iter().all(|(column, _)| columns.contains(column))
    }

    /// A float of the arguments, which is `same` unless it differs between the calls.
    #[inline(always)]
    fn argument(&self, column: Column, same: T) -> T
    where
        T: Copy,
    {
        self.lanes().iter().find(|given| given.0 == column).map_or(same, |given| given.1)
    }

    /// Gives a first partial.
    #[inline(always)]
    fn first(&mut self, row: i64, column: Column, value: T) {
        if let Some(column) = self.arguments().locate(column) {
            self.push_first(row, column, value);
        }
    }

    /// Gives a second partial.
    #[inline(always)]
    fn second(&mut self, row: i64, a: Column, b: Column, value: T) {
        if let (Some(a), Some(b)) = (self.arguments().locate(a), self.arguments().locate(b)) {
            self.push_second(row, [a, b], value);
        }
    }
}

/// Each differentiated argument's position, where its floats start among all of them, and how many
/// it has.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a [(usize, i64, i64)]);

impl Arguments<'_> {
    #[inline(always)]
    pub(crate) fn locate(self, (parameter, index): Column) -> Option<i64> {
        self.0.iter().find(|active| active.0 == parameter).map(|active| active.1 + index)
    }

    /// Panics unless the helper `name`, with these parameters and lengths, counts the floats as the
    /// caller does.
    #[inline(always)]
    #[track_caller]
    pub fn check(self, name: &str, inputs: &[Column]) {
        let agree = self.0.iter().all(|active| inputs.contains(&(active.0, active.2)));
        assert!(
            agree,
            "`{name}` and the model that calls it see different floats in an argument; give it a \
             type with `let`"
        );
    }
}

/// Panics unless the function that a model calls by name is the one whose derivatives have that
/// name.
#[inline(always)]
#[track_caller]
pub fn check_callee<Written, Own>(_written: &Written, _own: &Own) {
    let written = core::any::type_name::<Written>();
    let own = core::any::type_name::<Own>();
    assert!(
        written == own,
        "`{written}` hides the model `{own}`; add #[model] to it, or rename it"
    );
}

/// Panics unless `S` is one of the `known` types, which have no versions of their own of the provided methods that a model has inlined.
#[inline(always)]
#[track_caller]
pub fn check_impl<S: ?Sized>(of_trait: &str, known: &[&str]) {
    let name = core::any::type_name::<S>();
    assert!(
        known.contains(&name),
        "these derivatives have not seen the impl of `{of_trait}` for `{name}`; put #[model] on the trait and on each impl of it"
    );
}

/// All the partials of `M` floats by `N`, for one call or for a vector of them.
pub struct DenseJet<'a, T, const M: usize, const N: usize, const SECOND: bool, const ACTIVE: u64> {
    arguments: Arguments<'a>,
    /// The floats that differ between the calls of a vector.
    lanes: &'a [(Column, T)],
    /// Whether a helper's form for lanes has given everything, `values` too.
    pub is_filled: bool,
    /// The results.
    pub values: [T; M],
    /// Their gradients.
    pub first: [[T; N]; M],
    /// Their Hessians, of which the lower triangle is filled.
    pub second: [[[T; N]; N]; M],
    /// One for each partial that the helper has given, and zero for a structural zero.
    pub has_first: [[T; N]; M],
    /// The same for `second`.
    pub has_second: [[[T; N]; N]; M],
    one: T,
}

impl<
    'a,
    T: Lanes<Real: Real>,
    const M: usize,
    const N: usize,
    const SECOND: bool,
    const ACTIVE: u64,
> DenseJet<'a, T, M, N, SECOND, ACTIVE>
{
    /// All zero.
    #[inline(always)]
    pub fn new(arguments: Arguments<'a>) -> Self {
        let zero = T::splat(Default::default());
        Self {
            arguments,
            lanes: &[],
            is_filled: false,
            values: [zero; M],
            first: [[zero; N]; M],
            second: [[[zero; N]; N]; M],
            has_first: [[zero; N]; M],
            has_second: [[[zero; N]; N]; M],
            one: T::splat(Real::from_f64(1.0)),
        }
    }

    /// For a vector of calls, in which `lanes` stand for those floats of the arguments.
    #[inline(always)]
    pub fn with_lanes(self, lanes: &'a [(Column, T)]) -> Self {
        Self { lanes, ..self }
    }
}

impl<T: Copy, const M: usize, const N: usize, const SECOND: bool, const ACTIVE: u64> Jet<T, SECOND>
    for DenseJet<'_, T, M, N, SECOND, ACTIVE>
{
    const ACTIVE: u64 = ACTIVE;
    const MUTABLE: u64 = 0;

    #[inline(always)]
    fn arguments(&self) -> Arguments<'_> {
        self.arguments
    }

    #[inline(always)]
    fn push_first(&mut self, row: i64, column: i64, value: T) {
        if (row as usize) < M {
            self.first[row as usize][column as usize] = value;
            self.has_first[row as usize][column as usize] = self.one;
        }
    }

    #[inline(always)]
    fn push_second(&mut self, row: i64, [a, b]: [i64; 2], value: T) {
        let row = row as usize;
        let high = a.max(b) as usize;
        let low = a.min(b) as usize;
        if row < M {
            self.second[row][high][low] = value;
            self.has_second[row][high][low] = self.one;
        }
    }

    #[inline(always)]
    fn lanes(&self) -> &[(Column, T)] {
        self.lanes
    }

    #[inline(always)]
    fn finish(&mut self, values: &[T]) {
        self.values.iter_mut().zip(values).for_each(|(own, &value)| *own = value);
        self.is_filled = true;
    }
}

/// The companion of a function that carries `#[model]` or `#[rule]`.
#[diagnostic::on_unimplemented(
    message = "a differentiated value reaches a function that the model cannot see",
    label = "add #[model] to this function",
    note = "if its body cannot be traced, give its derivatives with #[rolldiff::rule(..)]",
    note = "if it is in a dependency, its source has not been found; build with cargo, or write a #[rolldiff::rule(replaces = ..)]",
    note = "a large model with options serves as a helper too once it has a second, bare #[model]"
)]
pub trait Helper {}

/// Compiles only for the companion of a helper.
pub fn is_helper<H: Helper>() {}

/// A struct that derives `Flat`.
#[diagnostic::on_unimplemented(
    message = "a model cannot see the fields of `{Self}`",
    label = "add #[derive(rolldiff::Flat)] to this struct, and import it by its name",
    note = "if it is an alias, say what it is with `types(..)`"
)]
pub trait Flat {}

/// Compiles only for a struct that derives `Flat`.
pub fn is_flat<S: Flat + ?Sized>() {}

/// Stands in for the companion of a function that has none. rustc quotes the next line for an
/// unmarked method.
pub struct Unmarked; // A differentiated value reaches a method that the model cannot see: add #[model] to this function.
