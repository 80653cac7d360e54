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

    pub fn bisect(target: f64, low: f64, high: f64) -> f64 {
        let middle = 0.5 * (low + high);
        if high - low < 1e-15 {
            middle
        } else if middle * middle < target {
            bisect(target, middle, high)
        } else {
            bisect(target, low, middle)
        }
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
    plant::bisect(x, 0.0, 4.0) //-
    //+ rolldiff::root(plant::bisect(x, 0.0, 4.0), |root| root * root - x)
}

#[model(gradient)]
fn untraceable(x: f64) -> f64 {
    plant::rounded(x)
}

//+ #[model]
trait Law {
    fn rate(&self, x: f64) -> f64 {
        x
    }
}

struct Square;

//+ #[model]
impl Law for Square {
    fn rate(&self, x: f64) -> f64 {
        x * x
    }
}

#[model(wrt(x), gradient)]
fn open_dispatch(law: &dyn Law, x: f64) -> f64 {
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

#[model]
trait Store {
    //+ #[model(wrt())]
    fn keep(&mut self, x: f64);
    fn give(&self, x: f64) -> f64;
}

struct Last(f64);

#[model]
impl Store for Last {
    fn keep(&mut self, x: f64) {
        self.0 = x;
    }

    fn give(&self, x: f64) -> f64 {
        self.0 * x
    }
}

//+ #[model]
impl Store for Square {
    fn keep(&mut self, _: f64) {}

    fn give(&self, x: f64) -> f64 {
        x
    }
}

trait Density<X> {
    fn at(&self, x: X) -> f64;
}

#[model]
impl Density<u8> for Last {
    #[model(wrt(self), jacobian)]
    fn at(&self, x: u8) -> f64 {
        self.0 * f64::from(x)
    }
}

#[model]
impl Density<i8> for Last {
    #[model(wrt(self), jacobian)] //-
    //+ #[model(wrt(self), jacobian, name = signed)]
    fn at(&self, x: i8) -> f64 {
        self.0 * f64::from(x)
    }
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
    assert!((recursion::gradient(4.0) - 0.25).abs() < 1e-12);
    assert_eq!(untraceable::gradient(1.0), 1.0);
    assert_eq!(open_dispatch::gradient(&Square, 3.0), 6.0);
    assert_eq!(dropped::gradient(1.0), 1.0);
    //+ assert_eq!(Last(1.0).signed_jacobian(-2).as_slice(), [-2.0]);
    assert_eq!(hidden_variable::gradient(1.0), 6.0);
}
