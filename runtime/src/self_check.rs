//! In debug builds, a derivative's outputs are compared with those of the function as written.

use crate::float::{Float, native, own};
use crate::lanes::{Level, level};
use crate::real::Real;
use crate::scratch::Scratch;

/// A difference up to this many units in the last place needs no explanation.
const ULPS: f64 = 64.0;

/// Which floats are being listed.
#[derive(Clone, Copy)]
pub enum Listed {
    /// What the `&mut` parameters hold before the call.
    Entry,
    /// The outputs of the derivative function: the `&mut` parameters, and then the result.
    Found,
    /// Those of the function as written.
    Expected,
    /// How far rounding may have moved each.
    Radii,
}

/// The lists of one comparison.
pub struct SelfCheck<T: Float> {
    lists: [Scratch<T::Native>; 4],
    /// Whether each run has returned `Err` or `None`.
    failures: [bool; 4],
    /// Whether rounding may have changed a decision.
    is_in_doubt: bool,
    cursor: usize,
}

impl<T: Float> SelfCheck<T> {
    /// Nothing while lanes are in use, which a debug build has only on request.
    pub fn start() -> Option<Self> {
        let lists = || core::array::from_fn(|_| Scratch::take());
        (level() == Level::Scalar).then(|| Self {
            lists: lists(),
            failures: [false; 4],
            is_in_doubt: false,
            cursor: 0,
        })
    }

    /// Adds to a list.
    pub fn push(&mut self, list: Listed, value: T) {
        self.lists[list as usize].push(native(value));
    }

    /// Notes that a run has no outputs.
    pub fn fail(&mut self, list: Listed) {
        self.failures[list as usize] = true;
    }

    /// Takes the sum of the radii of all decisions.
    pub fn doubt(&mut self, total: T::Native) {
        self.is_in_doubt = total.to_f64() != 0.0;
    }

    /// Starts to read a list again.
    pub fn rewind(&mut self) {
        self.cursor = 0;
    }

    /// The next float of a list.
    pub fn next(&mut self, list: Listed) -> T {
        self.cursor += 1;
        own(self.lists[list as usize].pushed()[self.cursor - 1])
    }

    /// Whether the two runs agree, as far as the radii so far show.
    pub fn agrees(&self) -> bool {
        let [_, ours, theirs, _] = self.failures;
        ours == theirs
            && (ours
                || (self.list(Listed::Found).len() == self.list(Listed::Expected).len()
                    && self.mismatch().is_none()))
    }

    /// Panics unless rounding explains the difference.
    #[track_caller]
    pub fn judge(&self, model: &str) {
        // A run that has failed has not reported its doubt.
        if self.is_in_doubt || self.failures[Listed::Radii as usize] || self.agrees() {
            return;
        }
        let found = self.list(Listed::Found);
        let expected = self.list(Listed::Expected);
        let difference = match (self.failures, self.mismatch()) {
            ([_, true, _, _], _) => "fails, where the function as written does not".into(),
            ([_, _, true, _], _) => "succeeds, where the function as written fails".into(),
            (_, Some(at)) => std::format!(
                "gives {:?} for float {at}, where the function as written gives {:?}",
                found[at],
                expected[at]
            ),
            _ => std::format!(
                "gives {} floats, where the function as written gives {}",
                found.len(),
                expected.len()
            ),
        };
        panic!(
            "rolldiff has misread `{model}`, so its derivatives cannot be trusted: the generated \
             code {difference}. Please report this, with the function"
        );
    }

    fn list(&self, list: Listed) -> &[T::Native] {
        self.lists[list as usize].pushed()
    }

    fn mismatch(&self) -> Option<usize> {
        let (epsilon, tiny) = match size_of::<T>() {
            4 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let pairs = self.list(Listed::Found).iter().zip(self.list(Listed::Expected));
        pairs.enumerate().position(|(at, (found, expected))| {
            let found = found.to_f64();
            let expected = expected.to_f64();
            let radius =
                self.list(Listed::Radii).get(at).map_or(0.0, |radius| radius.to_f64().abs());
            let is_near = expected.is_finite()
                && (found - expected).abs() <= ULPS * (epsilon * expected.abs() + tiny) + radius;
            !(found == expected
                || (found.is_nan() && expected.is_nan())
                || is_near
                || !radius.is_finite())
        })
    }
}
