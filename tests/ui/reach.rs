//! What cannot be followed across the crate. `tests/crates` takes each message's advice, by removing
//! the lines that end in `//-` and adding those that start with `//+`, and runs the result.

use rolldiff::model;

mod plant {
    use std::sync::atomic::{AtomicUsize, Ordering};

    //+ #[derive(rolldiff::Flat)]
    pub struct Pump {
        head: f64,
    }

    impl Pump {
        pub fn new(head: f64) -> Self {
            Self { head }
        }

        pub fn power(&self, flow: f64) -> f64 {
            let losses = 0.5 * flow;
            self.lift(flow) + losses
        }

        fn lift(&self, flow: f64) -> f64 {
            self.head * flow
        }
    }

    fn calibration() -> f64 {
        CALLS.fetch_add(1, Ordering::Relaxed) as f64
    }

    static CALLS: AtomicUsize = AtomicUsize::new(2); //-
    //+ pub(crate) static CALLS: AtomicUsize = AtomicUsize::new(2);

    pub fn reading(x: f64) -> f64 {
        calibration() * x
    }

    //+ #[rolldiff::model]
    pub fn folded(x: f64) -> f64 {
        if x > 1.0 { 2.0 * folded(x - 1.0) } else { x }
    }

    //+ #[rolldiff::rule(partials(1.0))]
    pub fn rounded(x: f64) -> f64 {
        f64::from_bits(x.to_bits() & !1)
    }
}

#[model(wrt(flow), gradient)]
fn private_field(pump: &plant::Pump, flow: f64) -> f64 {
    pump.power(flow)
}

#[model(gradient)]
fn private_function(x: f64) -> f64 {
    plant::reading(x)
}

#[model(gradient)]
fn recursion(x: f64) -> f64 {
    plant::folded(x)
}

#[model(gradient)]
fn untraceable(x: f64) -> f64 {
    plant::rounded(x)
}

trait Law {
    fn rate(&self, x: f64) -> f64 {
        x
    }
}

struct Square;

impl Law for Square {
    fn rate(&self, x: f64) -> f64 {
        x * x
    }
}

#[model(wrt(x), gradient)]
fn open_dispatch(law: &dyn Law, x: f64) -> f64 { //-
//+ fn open_dispatch(law: &Square, x: f64) -> f64 {
    law.rate(x)
}

struct Deposit<'a>(&'a mut f64, f64);

impl Drop for Deposit<'_> { //-
    fn drop(&mut self) { //-
//+ impl Deposit<'_> {
//+     fn settle(&mut self) {
        *self.0 += self.1;
    }
}

#[model(gradient)]
fn dropped(x: f64) -> f64 {
    let mut total = 0.0;
    {
        let mut _deposit = Deposit(&mut total, x);
        //+ _deposit.settle();
    }
    total
}

//+ #[derive(rolldiff::Flat)]
struct Mount {
    //+ #[flat(skip)]
    spring: rolldiff_test_library::Spring,
    offset: f64,
}

#[model(wrt(mount), jacobian)]
fn field_of_another_crate(mount: &Mount) -> f64 {
    mount.offset * mount.spring.stiffness
}

#[model(gradient)]
fn hidden_variable(x: f64) -> f64 {
    let gain = 2.0;
    macro_rules! scaled {
        () => {
            gain * x
        };
    }
    let gain = 3.0; //-
    scaled!() * gain //-
    //+ let other = 3.0;
    //+ scaled!() * other
}

fn main() {
    assert_eq!(private_field::gradient(&plant::Pump::new(2.0), 1.0), 2.5);
    assert_eq!(private_function::gradient(1.0), 2.0);
    assert_eq!(recursion::gradient(2.5), 4.0);
    assert_eq!(untraceable::gradient(1.0), 1.0);
    assert_eq!(open_dispatch::gradient(&Square, 3.0), 6.0);
    assert_eq!(dropped::gradient(1.0), 1.0);
    let spring = rolldiff_test_library::Spring { stiffness: 2.0, turns: 1, ends: [0.0; 2] };
    assert_eq!(field_of_another_crate::jacobian(&Mount { spring, offset: 0.0 }).as_slice(), [2.0]);
    assert_eq!(hidden_variable::gradient(1.0), 6.0);
}
