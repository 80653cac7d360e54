//! Structs declared elsewhere, hidden types, generic floats and trait impls.

use num_traits::{Float, FromPrimitive};
use rolldiff::{Flat, model};
use rolldiff_test_library::Spring;

#[derive(Debug, Default, Flat, PartialEq)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Flat)]
struct Body {
    at: Point,
    #[flat(skip)]
    mass: f64,
    spin: f64,
}

#[test]
fn a_flat_struct_from_another_crate_is_an_input() {
    #[model(wrt(spring), gradient, jacobian)]
    fn energy(spring: &Spring) -> f64 {
        spring.stiffness * spring.turns as f64 * (spring.ends[1] - spring.ends[0]).powi(2)
    }
    let spring = Spring { stiffness: 2.0, turns: 3, ends: [1.0, 2.0] };
    assert_eq!(energy::jacobian(&spring).as_slice(), [3.0, -12.0, 12.0]);
    assert_eq!(energy::gradient(&spring), Spring { stiffness: 3.0, turns: 3, ends: [-12.0, 12.0] });
}

#[test]
fn flat_structs_nest_and_are_outputs_in_field_order() {
    #[model(wrt(bodies), jacobian)]
    fn moments(bodies: &[Body], last: &mut Point) -> Point {
        last.y = bodies[0].spin;
        Point { y: bodies[0].mass * bodies[0].at.y, x: bodies[0].at.x * bodies[0].spin }
    }
    let (bodies, mut last) =
        ([Body { at: Point { x: 2.0, y: 3.0 }, mass: 5.0, spin: 7.0 }], Point::default());
    let rows = [[7.0, 0.0, 2.0], [0.0, 5.0, 0.0], [0.0; 3], [0.0, 0.0, 1.0]];
    assert_eq!(moments::jacobian(&bodies, &mut last).as_slice(), rows.as_flattened());
    assert_eq!(last, Point { x: 0.0, y: 7.0 });
}

#[test]
fn a_flat_struct_goes_to_a_helper() {
    #[model(types(Point = Flat))]
    fn area(corner: &Point) -> f64 {
        corner.x * corner.y
    }
    #[model(wrt(corner), gradient)]
    fn doubled(corner: Point) -> f64 {
        corner.x + 2.0 * area(&corner)
    }
    assert_eq!(doubled::gradient(Point { x: 3.0, y: 4.0 }), Point { x: 9.0, y: 6.0 });
}

struct Plant {
    gains: Vec<f64>,
    work: [f64; 2],
}

impl Plant {
    #[model(wrt(x), outputs(self.work), jacobian)]
    #[model(wrt(self.gains), outputs(self.work), jacobian, name = sensitivity)]
    fn step(&mut self, x: f64) {
        self.work[0] = self.gains[0] * x;
        self.work[1] = self.gains[1] * x * x;
    }
}

#[test]
fn two_attributes_with_fields_as_inputs_and_outputs() {
    let mut plant = Plant { gains: vec![2.0, 5.0], work: [0.0; 2] };
    assert_eq!(plant.step_jacobian(3.0).as_slice(), [2.0, 30.0]);
    assert_eq!(plant.sensitivity_jacobian(3.0).as_slice(), [3.0, 0.0, 0.0, 9.0]);
    assert_eq!(plant.work, [6.0, 45.0]);
    plant.step(1.0);
    assert_eq!(plant.work, [2.0, 5.0]);
}

trait System<T> {
    type State;
    fn rate(&self, state: &Self::State) -> T;
}

struct Decay;

#[model]
impl<T: Float + FromPrimitive> System<T> for Decay {
    type State = [T; 2];

    #[model(wrt(state), gradient, sparse_hessian)]
    fn rate(&self, state: &Self::State) -> T {
        (T::from(2).unwrap() * state[0]).exp() * state[1]
            + T::from_f64(0.5).unwrap() * state[1].powi(2)
            + T::epsilon()
    }
}

#[test]
fn a_generic_trait_impl_serves_both_floats() {
    assert_eq!(Decay.rate(&[0.0f64, 3.0]), 7.5 + f64::EPSILON);
    assert_eq!(Decay.rate_gradient(&[0.0f64, 3.0]), [6.0, 4.0]);
    assert_eq!(Decay.rate_gradient(&[0.0f32, 3.0]), [6.0, 4.0]);
    assert_eq!(Decay.rate_sparse_hessian(&[0.0f32, 3.0]).values(), [12.0, 2.0, 1.0]);
}

#[test]
fn a_real_field_makes_its_constants_by_conversion() {
    #[model(wrt(x), gradient)]
    fn well<T: simba::scalar::RealField + Copy>(x: &[T; 2]) -> T {
        let half: T = T::from_subset(&0.5);
        half * x[0].powi(2)
            + T::from_subset(&3.0) * x[1].sin()
            + T::from_f64(2.0).unwrap() * x[1] / T::one()
            + T::pi()
    }
    assert_eq!(well::gradient(&[4.0f64, 0.0]), [4.0, 5.0]);
}

type State = Vec<f64>;

#[test]
fn an_alias_takes_its_shape_from_its_use_or_from_a_claim() {
    #[model(wrt(y), gradient)]
    fn used(y: &State) -> f64 {
        y[0] * y[1]
    }
    #[model(wrt(y), types(State = Vec<f64>), gradient)]
    fn claimed(y: &State) -> f64 {
        y.iter().product()
    }
    assert_eq!(used::gradient(&vec![2.0, 3.0]), [3.0, 2.0]);
    assert_eq!(claimed::gradient(&vec![2.0, 3.0]), [3.0, 2.0]);
}

#[model]
mod series {
    fn power(x: f64, n: u32) -> f64 {
        if n == 0 { 1.0 } else { x * power(x, n - 1) }
    }

    #[model(gradient)]
    pub fn quintic(x: f64) -> f64 {
        power(x, 5)
    }
}

#[test]
fn recursion_with_a_static_bound_is_inlined() {
    assert_eq!(series::quintic::gradient(2.0), 80.0);
}
