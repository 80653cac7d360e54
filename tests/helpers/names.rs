//! Names mean in a derivative what they do where they are written, and guards end where they do there.

use rolldiff::model;
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard};

#[test]
fn a_glob_import_in_an_inlined_function_hides_an_outer_const() {
    mod metric {
        pub const SCALE: f64 = 2.0;
    }
    const SCALE: f64 = 7.0;

    #[model(gradient)]
    fn both(a: f64, b: f64) -> f64 {
        fn inner(x: f64) -> f64 {
            use metric::*;
            SCALE * x
        }
        inner(a) + SCALE * b
    }
    assert_eq!(both::gradient(1.0, 1.0), (2.0, 7.0));
}

#[model]
mod instances {
    pub struct Power<const N: usize>;

    impl Power<2> {
        pub fn of(x: f64) -> f64 {
            x * x
        }
    }

    impl Power<3> {
        pub fn of(x: f64) -> f64 {
            x * x * x
        }
    }

    #[model(gradient)]
    pub fn both(a: f64, b: f64) -> f64 {
        Power::<3>::of(a) + Power::<2>::of(b)
    }
}

#[test]
fn each_instance_of_a_type_has_its_own_methods() {
    assert_eq!(instances::both::gradient(2.0, 5.0), (12.0, 10.0));
}

#[test]
fn an_inlined_function_may_take_the_model_s_own_type_parameter() {
    trait Unit {
        const SCALE: f64;
    }
    impl Unit for u8 {
        const SCALE: f64 = 3.0;
    }

    #[model(wrt(x), gradient)]
    fn twice<U: Unit>(x: f64, unit: &U) -> f64 {
        fn written<U: Unit>(x: f64) -> f64 {
            U::SCALE * x
        }
        fn inferred<U: Unit>(x: f64, _unit: &U) -> f64 {
            U::SCALE * x
        }
        written::<U>(x) + inferred(x, unit)
    }
    assert_eq!(twice::gradient(1.0, &0u8), 6.0);
}

type Length = f64;

#[model]
mod aliases {
    use super::Length;

    pub struct Rod {
        pub length: Length,
        pub density: f64,
    }

    #[model(wrt(rod), types(Length = f64), gradient)]
    pub fn mass(rod: &Rod) -> f64 {
        rod.length * rod.density
    }
}

#[test]
fn a_field_of_a_hidden_type_is_an_input_once_it_is_named() {
    let gradient = aliases::mass::gradient(&aliases::Rod { length: 3.0, density: 2.0 });
    assert_eq!((gradient.length, gradient.density), (2.0, 3.0));
}

struct Plant {
    gain: Cell<f64>,
    limits: Mutex<(f64, f64)>,
}

struct Override<'a>(&'a Cell<f64>, f64);

impl Drop for Override<'_> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Plant {
    fn with_gain(&self, gain: f64) -> Override<'_> {
        Override(&self.gain, self.gain.replace(gain))
    }

    /// A lock that is still held is a panic here, and not a deadlock.
    fn limits(&self) -> MutexGuard<'_, (f64, f64)> {
        self.limits.try_lock().unwrap()
    }

    #[model(wrt(x), gradient)]
    fn response(&self, x: [f64; 4]) -> f64 {
        let boosted = {
            let _override = self.with_gain(5.0);
            self.gain.get()
        };
        let low = {
            let limits = self.limits();
            limits.0
        };
        boosted * x[0] + self.gain.get() * x[1] + low * x[2] + self.limits().1 * x[3]
    }
}

#[test]
fn a_guard_ends_with_its_block_whatever_made_it() {
    let plant = Plant { gain: Cell::new(1.0), limits: Mutex::new((2.0, 3.0)) };
    assert_eq!(plant.response_gradient([1.0; 4]), [5.0, 1.0, 2.0, 3.0]);
}
