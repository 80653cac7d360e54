//! Autoderef, and rustc's order among inherent and trait methods.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

trait Energy {
    fn energy(&self) -> f64;

    fn doubled(&self) -> f64 {
        2.0 * self.energy()
    }
}

#[derive(Clone, Copy)]
struct Spring(f64);

impl Spring {
    fn energy(&self) -> f64 {
        self.0.powi(2)
    }
}

impl Energy for Spring {
    fn energy(&self) -> f64 {
        self.0.powi(3)
    }
}

struct Weight {
    height: f64,
}

impl Energy for Weight {
    fn energy(&self) -> f64 {
        9.81 * self.height
    }

    fn doubled(&self) -> f64 {
        self.height.exp()
    }
}

impl<E: Energy> Energy for [E] {
    fn energy(&self) -> f64 {
        self.iter().map(Energy::energy).sum()
    }
}

impl<A: Energy, B: Energy> Energy for (A, B) {
    fn energy(&self) -> f64 {
        self.0.energy() * self.1.doubled()
    }
}

trait Boltzmann {
    fn weight(&self, temperature: f64) -> f64;
}

impl<E: Energy + ?Sized> Boltzmann for E {
    fn weight(&self, temperature: f64) -> f64 {
        (-self.energy() / temperature).exp()
    }
}

trait ByValue {
    fn energy(self) -> f64;
}

impl ByValue for Weight {
    fn energy(self) -> f64 {
        self.height.sin()
    }
}

struct Profile(Vec<f64>);

impl Deref for Profile {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.0[1..]
    }
}

impl DerefMut for Profile {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0[1..]
    }
}

trait Statistics {
    fn mean(&self) -> f64;
}

impl Statistics for [f64] {
    fn mean(&self) -> f64 {
        self.iter().sum::<f64>() / self.len() as f64
    }
}

#[derive(Default)]
struct Filter {
    gain: f64,
    state: f64,
    steps: usize,
}

impl Filter {
    fn with_gain(mut self, gain: f64) -> Self {
        self.gain = gain;
        self
    }

    fn feed(&mut self, sample: f64) -> &mut Self {
        *self.state_mut() += self.gain * (sample - self.state).tanh();
        self.steps += 1;
        self
    }

    fn state_mut(&mut self) -> &mut f64 {
        &mut self.state
    }
}

reached! { |x|
    fn an_inherent_method_before_a_trait_s() -> f64 { Spring(x[0]).energy() * Energy::energy(&Spring(x[1])) }
    fn a_provided_method_calls_the_trait_s() -> f64 { Spring(x[0]).doubled() * Weight { height: x[1] }.doubled() }
    fn a_receiver_by_value_before_one_by_reference() -> f64 {
        let weight = &Weight { height: x[1] };
        Weight { height: x[0] }.energy() * weight.energy()
    }
    fn a_blanket_impl_on_a_slice() -> f64 {
        let springs: Vec<Spring> = x.iter().copied().map(Spring).collect();
        springs.weight(10.0 * x[3])
    }
    fn an_impl_on_a_tuple() -> f64 { (Spring(x[0]), (Weight { height: x[1] }, Spring(x[2]))).energy() }
    fn boxes_and_counted_pointers() -> f64 { Box::new(Spring(x[0])).doubled() * Rc::new(Spring(x[1])).energy() }
    fn a_coercion_to_a_trait_object() -> f64 {
        let spring: &dyn Energy = &Spring(x[0]);
        spring.doubled() * x[1]
    }
    fn deref_to_a_slice() -> f64 {
        let mut profile = Profile(x.to_vec());
        profile[0] *= x[0];
        profile.iter_mut().for_each(|value| *value = value.sin());
        profile.mean() * profile[1] * Statistics::mean(&*profile)
    }
    fn builders_and_returned_references() -> f64 {
        let mut filter = Filter::default().with_gain(x[0]);
        for &sample in x {
            filter.feed(sample).feed(0.5);
        }
        filter.state / filter.steps as f64
    }
}
