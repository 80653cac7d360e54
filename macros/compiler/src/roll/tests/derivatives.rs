//! Whole models and their unrolled derivatives, whose nodes are not made iteration by iteration.

use super::program::{Program, Value};
use super::{is_linear, iterations, linear};
use crate::graph::Prim::{self, Cos, Exp, LooseAdd, Neg, Sin, Sqrt};
use crate::graph::{Dependence, Op};
use std::collections::BTreeMap;

/// Reverse mode: the derivatives of `output` by input index.
fn gradient(output: Value) -> BTreeMap<usize, Value> {
    let p = output.0;
    let mut adjoints = BTreeMap::from([(output.1, p.number(1.0))]);
    let mut derivatives = BTreeMap::new();
    while let Some((id, adjoint)) = adjoints.pop_last() {
        let node = p.graph.borrow()[id];
        let own = Value(p, id);
        let a = Value(p, node.args[0]);
        let b = Value(p, node.args[1]);
        let parts = match node.op {
            _ if node.dependence != Dependence::Active => continue,
            Op::Read(_) => {
                derivatives.insert(p.graph.borrow().as_int(a.1).unwrap() as usize, adjoint);
                continue;
            }
            Op::Math(Prim::Add | LooseAdd) => vec![(a, adjoint), (b, adjoint)],
            Op::Math(Prim::Sub) => vec![(a, adjoint), (b, adjoint.call(Neg))],
            Op::Math(Prim::Mul) if a.1 == b.1 => vec![(a, adjoint * (2.0 * a))],
            Op::Math(Prim::Mul) => vec![(a, adjoint * b), (b, adjoint * a)],
            Op::Math(Prim::Div) => vec![(a, adjoint / b), (b, (adjoint / b * own).call(Neg))],
            Op::Math(Neg) => vec![(a, adjoint.call(Neg))],
            Op::Math(Exp) => vec![(a, adjoint * own)],
            Op::Math(Sqrt) => vec![(a, 0.5 * adjoint / own)],
            Op::Math(Sin) => vec![(a, adjoint * a.call(Cos))],
            Op::Math(Cos) => vec![(a, (adjoint * a.call(Sin)).call(Neg))],
            op => panic!("the models of these tests use no {op:?}"),
        };
        for (operand, part) in parts {
            adjoints
                .entry(operand.1)
                .and_modify(|sum| *sum = sum.with(LooseAdd, part))
                .or_insert(part);
        }
    }
    derivatives
}

/// Writes the entries that are not constant, row by row from the slot `first` on.
fn write_sparse<'a>(
    p: &'a Program,
    first: usize,
    rows: impl Iterator<Item = BTreeMap<usize, Value<'a>>>,
) {
    let entries: Vec<Value> = rows.flat_map(BTreeMap::into_values).collect();
    for (slot, entry) in entries.into_iter().enumerate() {
        if !p.graph.borrow()[entry.1].is_constant() {
            p.set(first + slot, entry);
        }
    }
}

fn write_gradient(p: &Program, value: Value) {
    gradient(value).into_values().for_each(|derivative| p.push(derivative));
    p.push(value);
}

fn cascade(p: &Program, cells: usize) -> Value<'_> {
    let flow = 0.3 * p.x(0).call(Sqrt);
    (1..=cells).fold(p.number(0.0), |misfit, c| {
        let [a, b, t] = [0, 1, 2].map(|k| p.x(3 * c + k));
        let rate = (1.0 + 1.0 / (1 + c) as f64) * (-1.7 / t).call(Exp) * a * b;
        let misfit = misfit + (flow * (p.x(3 * c - 3) - a) - rate).squared();
        let misfit = misfit + (flow * (p.x(3 * c - 2) - b) - 2.0 * rate).squared();
        misfit + (flow * (p.x(3 * c - 1) - t) + rate / (1.0 + b)).squared()
    })
}

#[test]
fn a_sum_over_cells_keeps_its_order_in_one_loop() {
    let p = Program::large();
    p.push(cascade(&p, 50));
    let rolled = p.equations(true);
    assert_eq!(
        (iterations(&rolled), rolled.loops[0].terms, rolled.loops[0].staged),
        (vec![50], 3, 0)
    );
    assert_eq!(p.count_in_loops(&rolled, Exp), 1);
}

#[test]
fn the_gradient_of_coupled_cells_does_not_grow_with_their_number() {
    let sizes = [50, 500].map(|cells| {
        let p = Program::large();
        write_gradient(&p, cascade(&p, cells));
        let rolled = p.equations(false);
        assert!(p.runs_in_lanes(&rolled));
        assert!(is_linear(&rolled));
        assert_eq!(p.count_in_loops(&rolled, Exp), 1);
        rolled.size()
    });
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn a_chained_gradient_and_its_value_are_one_contiguous_loop() {
    let p = Program::large();
    let a = p.variable();
    let terms =
        (0..199).map(|i| a * (p.x(i + 1) - p.x(i).squared()).squared() + (1.0 - p.x(i)).squared());
    write_gradient(&p, terms.reduce(|sum, term| sum + term).unwrap());
    let rolled = p.equations(false);
    assert!(p.runs_in_lanes(&rolled));
    assert_eq!(iterations(&rolled), [198]);
    assert_eq!(rolled.loops[0].patterns, [linear(1)]);
}

#[test]
fn the_jacobian_of_tanks_in_series_is_one_loop() {
    for has_outputs in [false, true] {
        let p = Program::large();
        let dilution = p.variable() / p.number(0.05);
        let mut outputs = Vec::new();
        for i in 0..40 {
            let inflow =
                |k: usize| (if i == 0 { p.data(k) } else { p.x(6 * i - 6 + k) }) - p.x(6 * i + k);
            let [a, b, c, d, temp, jacket] = std::array::from_fn(|k| p.x(6 * i + k));
            let arrhenius =
                |factor: f64, energy: f64| factor * (-energy / (8.314 * temp)).call(Exp);
            let r1 = arrhenius(4.0, 4.5) * a * b;
            let r2 = arrhenius(2.5, 6.2) * c;
            let r3 = arrhenius(7.0, 5.1) * b * c;
            let capacity = 3900.0 + 75.0 * a + 60.0 * b + 130.0 * c + 185.0 * d;
            let released = 5.2 * (r1 - r2) + 3.4 * r3;
            let exchanged = 850.0 * (temp - jacket);
            outputs.extend([
                dilution * inflow(0) - r1 + r2,
                dilution * inflow(1) - r1 + r2 - r3,
                dilution * inflow(2) + r1 - r2 - r3,
                dilution * inflow(3) + r3,
                dilution * inflow(4) + (released - exchanged) / capacity,
                0.8 * inflow(5) + exchanged / p.number(4180.0),
            ]);
        }
        outputs.iter().filter(|_| has_outputs).for_each(|&output| p.push(output));
        write_sparse(&p, outputs.len(), outputs.into_iter().map(gradient));
        let rolled = p.equations(false);
        assert!(p.runs_in_lanes(&rolled));
        assert_eq!((iterations(&rolled), p.count_in_loops(&rolled, Exp)), (vec![39], 3));
        assert!(is_linear(&rolled));
        assert!(
            p.writes.borrow().len() - 39 * rolled.loops[0].writes.len()
                <= rolled.loops[0].writes.len()
        );
    }
}

/// The cost and the constraints of a pendulum on a cart, with three collocation points to an
/// interval.
fn collocation(p: &Program, intervals: usize) -> Vec<Value<'_>> {
    let mut outputs = vec![p.number(0.0)];
    for base in (0..intervals).map(|k| 17 * k) {
        let force = p.x(base + 16);
        for j in 0..3 {
            let [position, angle, speed, rate] =
                std::array::from_fn(|i| p.x(base + 4 * (j + 1) + i));
            let sin = angle.call(Sin);
            let cos = angle.call(Cos);
            let mass = 1.2 + 0.3 * sin * sin;
            let push = force + 0.15 * rate * rate * sin;
            let derivatives = [
                speed,
                rate,
                (push + 2.9 * sin * cos) / mass,
                (push * cos + 14.7 * sin) / (0.5 * mass),
            ];
            for (i, derivative) in derivatives.into_iter().enumerate() {
                let terms = (0..4).map(|r| (1.1 + (4 * j + r) as f64) * p.x(base + 4 * r + i));
                outputs.push(terms.reduce(|sum, term| sum + term).unwrap() - 0.02 * derivative);
            }
            let state = position.squared()
                + 10.0 * (3.1 - angle).squared()
                + 0.1 * (speed.squared() + rate.squared());
            outputs[0] = outputs[0] + (0.3 + j as f64) * (state + 0.01 * force * force);
        }
        outputs.extend((0..4).map(|i| p.x(base + 17 + i) - p.x(base + 12 + i)));
    }
    outputs
}

#[test]
fn collocation_derivatives_take_each_sine_once() {
    for (is_hessian, has_outputs) in [(false, false), (false, true), (true, false)] {
        let p = Program::large();
        let outputs = collocation(&p, 30);
        outputs.iter().filter(|_| has_outputs).for_each(|&output| p.push(output));
        if is_hessian {
            let weighted = outputs.iter().enumerate().map(|(i, &output)| p.data(i) * output);
            let derivatives = gradient(weighted.reduce(|sum, term| sum + term).unwrap());
            let lower = |(row, derivative)| {
                gradient(derivative).into_iter().filter(|entry| entry.0 <= row).collect()
            };
            write_sparse(&p, 0, derivatives.into_iter().map(lower));
        } else {
            write_sparse(&p, outputs.len(), outputs.into_iter().map(gradient));
        }
        let rolled = p.equations(false);
        assert!(p.runs_in_lanes(&rolled));
        assert_eq!(iterations(&rolled), [30]);
        assert_eq!((p.count_in_loops(&rolled, Sin), p.count_in_loops(&rolled, Cos)), (3, 3));
        assert!(is_linear(&rolled) && rolled.straight_operations < 40);
    }
}
