//! Repeated steps that carry state.

use super::program::{Program, Value};
use super::{every, iterations, linear};
use crate::graph::Prim::{Cos, Sin};
use crate::roll::roll;
use std::array::from_fn;

/// Runge-Kutta steps of the Lorenz system, with a running loss.
fn integrate<'a>(p: &'a Program, steps: usize) {
    let dt = 0.01 * p.variable();
    let rhs =
        |[a, b, c]: [Value<'a>; 3]| [p.x(0) * (b - a), a * (p.x(1) - c) - b, a * b - p.x(2) * c];
    let mut y = [p.x(3), p.x(4), p.x(5)];
    let mut loss = p.number(0.0);
    for step in 0..steps {
        let k1 = rhs(y);
        let k2 = rhs(from_fn(|i| y[i] + 0.5 * dt * k1[i]));
        let k3 = rhs(from_fn(|i| y[i] + 0.5 * dt * k2[i]));
        let k4 = rhs(from_fn(|i| y[i] + dt * k3[i]));
        for i in 0..3 {
            y[i] = y[i] + dt / p.number(6.0) * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
            loss = loss + (y[i] - p.data(3 * step + i)).squared();
        }
    }
    p.push(loss);
}

#[test]
fn an_integrator_carries_its_state_and_its_loss() {
    let p = Program::large();
    integrate(&p, 200);
    let rolled = p.recurrence().unwrap();
    assert_eq!((iterations(&rolled), rolled.loops[0].carried), (vec![199], 4));
    assert_eq!(rolled.loops[0].patterns, [linear(3)]);
    assert_eq!(roll(&mut p.graph.borrow_mut(), &p.writes.borrow(), true).loops, rolled.loops);
}

#[test]
fn a_sum_that_is_made_after_its_steps_is_carried_by_them() {
    let p = Program::large();
    let mut y = p.x(0);
    let mut terms = Vec::new();
    for _ in 0..100 {
        y = p.x(1) * y.call(Sin);
        terms.push(y.squared());
    }
    p.push(terms.into_iter().reduce(|sum, term| sum + term).unwrap());
    let rolled = p.recurrence().unwrap();
    assert_eq!((rolled.loops.len(), rolled.loops[0].carried, rolled.loops[0].staged), (1, 2, 0));
}

#[test]
fn tangents_that_are_made_step_by_step_are_state_too() {
    let p = Program::large();
    let mut y = p.x(0);
    let mut tangents = [p.number(1.0), p.number(0.0)];
    for _ in 0..50 {
        let sin = y.call(Sin);
        let derivative = p.x(1) * y.call(Cos);
        (y, tangents) = (p.x(1) * sin, [derivative * tangents[0], derivative * tangents[1] + sin]);
    }
    [y, tangents[0], tangents[1]].into_iter().for_each(|value| p.push(value));
    let rolled = p.recurrence().unwrap();
    assert_eq!((rolled.loops.len(), rolled.loops[0].carried), (1, 3));
    assert!(rolled.loops[0].iterations >= 47);
}

#[test]
fn a_step_may_write_and_look_two_steps_back() {
    let p = Program::small();
    let mut older = p.x(0);
    let mut old = p.x(1);
    for i in 0..12 {
        (older, old) = (old, (1.5 + i as f64) * old.call(Sin) - older);
        p.push(old);
    }
    let rolled = p.recurrence().unwrap();
    assert_eq!((&rolled.loops[0].writes, rolled.loops[0].carried), (&vec![every(2, 1, 10)], 2));
}

#[test]
fn values_from_the_middle_reach_their_users_through_an_array() {
    let p = Program::small();
    let mut states = vec![p.x(0)];
    for i in 0..20 {
        states.push(states[i].call(Sin) * p.data(i) + p.variable());
    }
    p.push(states[7] * states[20]);
    let rolled = p.recurrence().unwrap();
    assert_eq!((iterations(&rolled), rolled.loops[0].staged), (vec![19], 1));
}

#[test]
fn recurrences_may_follow_each_other() {
    let p = Program::small();
    let first = (0..10).fold(p.x(0), |y, i| y.call(Sin) + p.data(i));
    p.push((0..15).fold(p.x(1), |y, i| (y * first).call(Cos) - p.data(i)));
    assert_eq!(iterations(&p.recurrence().unwrap()), [9, 14]);
}

#[test]
fn independent_iterations_are_no_recurrence() {
    let p = Program::small();
    (0..20).for_each(|i| p.push(p.x(i).call(Sin) * p.x(i)));
    assert!(p.recurrence().is_none());
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    let p = Program::large();
    integrate(&p, 2500);
    let rolled = roll(&mut p.graph.borrow_mut(), &p.writes.borrow(), true);
    assert_eq!(iterations(&rolled), [2499]);
}
