//! Generated code stands at the model, yet derivatives go through what is private elsewhere.

use rolldiff::model;

mod fluid {
    struct Coefficients {
        a: f64,
        b: f64,
    }

    const WATER: Coefficients = Coefficients { a: 2.0, b: 0.5 };

    fn raw(c: &Coefficients, t: f64) -> f64 {
        c.a * (c.b * t).exp()
    }

    pub fn viscosity(t: f64) -> f64 {
        raw(&WATER, t)
    }

    pub struct Pipe {
        length: f64,
        bends: Vec<f64>,
    }

    impl Pipe {
        pub fn new(length: f64, bends: &[f64]) -> Self {
            Self { length, bends: bends.to_vec() }
        }

        pub fn length(&self) -> f64 {
            self.length
        }

        pub fn bends(&self) -> &[f64] {
            &self.bends
        }

        pub fn loss(&self, speed: f64) -> f64 {
            (self.length + self.bends.iter().sum::<f64>()) * speed * speed
        }
    }

    #[derive(Debug, PartialEq, rolldiff::Flat)]
    pub struct Pump {
        head: f64,
    }

    impl Pump {
        pub fn new(head: f64) -> Self {
            Self { head }
        }

        pub fn power(&self, flow: f64) -> f64 {
            self.head * self.head * flow
        }
    }

    pub struct Tank {
        area: f64,
    }

    #[rolldiff::model]
    impl Tank {
        pub fn new(area: f64) -> Self {
            Self { area }
        }

        pub fn volume(&self, level: f64) -> f64 {
            self.area * level
        }
    }

    #[rolldiff::model]
    pub fn folded(t: f64) -> f64 {
        if t > 1.0 { 2.0 * folded(t - 1.0) } else { t * t }
    }
}

use fluid::{Pipe, Pump, Tank};

#[test]
fn getters_and_marks_open_private_fields() {
    #[model(wrt(pump, speed), gradient)]
    fn balance(pump: &Pump, speed: f64, pipe: &Pipe, tank: &Tank) -> f64 {
        pump.power(speed) - pipe.loss(speed) + tank.volume(speed)
    }
    let (pipe, tank) = (Pipe::new(1.0, &[0.25, 0.75]), Tank::new(5.0));
    assert_eq!(balance::gradient(&Pump::new(3.0), 2.0, &pipe, &tank), (Pump::new(12.0), 6.0));
    assert_eq!((pipe.length(), pipe.bends().len()), (1.0, 2));
}

reached! { |x|
    fn private_functions_consts_and_types() -> f64 { fluid::viscosity(x[0]) * fluid::viscosity(1.0) }
    fn a_struct_built_in_the_model() -> f64 { Pipe::new(x[0], &x[1..]).loss(x[3]) }
    fn a_passive_struct_built_in_the_model() -> f64 { Tank::new(2.0).volume(x[0]) * Pump::new(2.0).power(x[1]) }
    fn a_marked_recursion_of_run_time_depth() -> f64 { fluid::folded(x[0] + x[3]) }
}
