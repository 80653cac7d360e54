//! Structs, enums and aliases as inputs, outputs and locals.

use rolldiff::model;

mod data {
    pub type Mass = f64;
    pub type Triple<T> = [T; AXES];
    const AXES: usize = 1 + 2;

    #[derive(Clone, Debug, PartialEq)]
    pub struct Body {
        pub name: String,
        pub mass: Mass,
        pub speed: Triple<f64>,
        pub id: u32,
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct Tagged<T>(pub T, pub bool);

    pub struct Totals {
        pub energy: f64,
        pub count: usize,
        pub momentum: Triple<Mass>,
    }

    pub struct Samples<'a> {
        pub times: &'a [f64],
        pub values: Vec<f64>,
    }

    pub enum Law {
        Constant(f64),
        Power { factor: f64, exponent: i32 },
        Off,
    }

    impl Law {
        pub fn at(&self, x: f64) -> f64 {
            match *self {
                Self::Constant(value) => value,
                Law::Power { factor, exponent } => factor * x.powi(exponent),
                Self::Off => 0.0,
            }
        }
    }
}

use data::*;

const AXES: usize = 2;

fn body() -> Body {
    Body { name: "probe".into(), mass: 2.0, speed: [1.0, 2.0, 3.0], id: 7 }
}

fn kinetic(body: &Body) -> f64 {
    0.5 * body.mass * body.speed.iter().map(|v| v * v).sum::<f64>()
}

#[test]
fn a_struct_with_aliases_is_an_input() {
    #[model(wrt(body), gradient)]
    fn energy(body: &Body) -> f64 {
        AXES as f64 * kinetic(body)
    }
    assert_eq!(energy::gradient(&body()), Body { mass: 14.0, speed: [4.0, 8.0, 12.0], ..body() });
}

#[test]
fn a_generic_struct_in_and_a_struct_out() {
    #[model(wrt(bodies), jacobian)]
    fn totals(bodies: &[Tagged<Body>]) -> Totals {
        let mut totals = Totals { energy: 0.0, count: 0, momentum: [0.0; 3] };
        for Tagged(body, _) in bodies.iter().filter(|body| body.1) {
            totals.energy += kinetic(body);
            totals.count += 1;
            totals.momentum[2] += body.mass * body.speed[2];
        }
        totals
    }
    let bodies = [Tagged(body(), true)];
    let rows = [[7.0, 2.0, 4.0, 6.0], [0.0; 4], [0.0; 4], [3.0, 0.0, 0.0, 2.0]];
    assert_eq!(totals::jacobian(&bodies).as_slice(), rows.as_flattened());
    assert_eq!(totals(&bodies).count, 1);
}

#[test]
fn the_structs_of_an_input_list_keep_their_passive_fields() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Phase {
        Gas,
        Liquid,
    }
    #[derive(Clone, Debug, PartialEq)]
    struct Species {
        name: &'static str,
        phase: Phase,
        amount: f64,
    }
    #[model(wrt(mixtures), gradient)]
    fn volume(mixtures: &[Vec<Species>]) -> f64 {
        let mut sum = 0.0;
        for mixture in mixtures {
            let mut turned = mixture.clone();
            turned.reverse();
            for (place, Species { name, phase, amount }) in turned.iter().enumerate() {
                let scale = match phase {
                    Phase::Gas => 10.0,
                    Phase::Liquid => name.len() as f64,
                };
                sum += (scale + place as f64) * amount + f64::from(mixture[0].name == "air");
            }
        }
        sum
    }
    let species = |name, phase| Species { name, phase, amount: 1.0 };
    let mixtures = [
        vec![species("water", Phase::Liquid), species("air", Phase::Gas)],
        vec![species("oil", Phase::Liquid)],
    ];
    assert_eq!(volume::gradient(&mixtures), [6.0, 10.0, 3.0]);
}

#[test]
fn passive_lists_and_enums() {
    #[model(wrt(rate), gradient)]
    fn misfit(rate: f64, samples: &Samples, laws: &[Law]) -> f64 {
        let law = |x: f64| laws.iter().map(|law| law.at(x)).sum::<f64>();
        samples.times.iter().zip(&samples.values).map(|(t, y)| law(rate * t) * y).sum()
    }
    let laws = [Law::Constant(1.0), Law::Off, Law::Power { factor: 3.0, exponent: 2 }];
    let samples = Samples { times: &[1.0, 2.0], values: vec![1.0, 0.5] };
    assert_eq!(misfit::gradient(2.0, &samples, &laws), 36.0);
}

#[test]
fn a_helper_over_a_whole_slice_keeps_the_hessian_sparse() {
    fn link(x: &[f64], i: usize) -> f64 {
        (x[i + 1] - x[i]).powi(2)
    }
    #[model(sparse_hessian)]
    fn chain(x: &[f64]) -> f64 {
        (0..x.len() - 1).map(|i| link(x, i)).sum()
    }
    assert_eq!(chain::sparse_hessian(&[1.0; 100]).values().len(), 199);
}

struct Table {
    values: Vec<f64>,
}

impl std::ops::Index<usize> for Table {
    type Output = f64;
    fn index(&self, at: usize) -> &f64 {
        &self.values[at]
    }
}

impl Table {
    #[model(wrt(self.values), gradient)]
    fn area(&self) -> f64 {
        self[0] * self.last()
    }

    fn last(&self) -> f64 {
        self.values[self.values.len() - 1]
    }
}

#[test]
fn unmarked_methods_read_a_differentiated_field() {
    assert_eq!(Table { values: vec![2.0, 3.0] }.area_gradient(), [3.0, 2.0]);
}

reached! { |x|
    fn an_enum_chosen_at_run_time() -> f64 {
        let law = if x[0] > 1.0 { Law::Constant(x[1] * x[1]) } else { Law::Power { factor: x[2], exponent: 3 } };
        law.at(x[3])
    }
    fn a_local_struct_with_a_string() -> f64 { kinetic(&Body { mass: x[0], speed: [x[1], x[2], x[3]], ..body() }) }
}
