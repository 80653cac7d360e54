//! Sums of like terms, in order and out of it.

use super::program::{Program, Value};
use super::{iterations, linear};
use crate::graph::Prim::{Cos, Exp, Sin};
use crate::roll::rolled::Rolled;

fn sum<'a>(terms: impl Iterator<Item = Value<'a>>) -> Value<'a> {
    terms.reduce(|sum, term| sum + term).unwrap()
}

/// For each loop: its iterations, terms, staged values and carried values.
fn summary(rolled: &Rolled) -> Vec<[usize; 4]> {
    rolled
        .loops
        .iter()
        .map(|report| [report.iterations, report.terms, report.staged, report.carried])
        .collect()
}

#[test]
fn terms_in_turn_are_added_in_their_loop() {
    let p = Program::small();
    let mut total = p.data(0);
    for i in 0..6 {
        total = p.x(i).call(Sin) + total - p.x(i) * p.data(i);
    }
    p.push(total + p.data(9));
    for exact in [true, false] {
        let rolled = p.equations(exact);
        assert_eq!(summary(&rolled), [[6, 2, 0, 1]]);
        assert_eq!(rolled.loops[0].patterns, [linear(1)]);
    }
}

#[test]
fn mingled_terms_go_through_an_array_only_to_keep_their_order() {
    let p = Program::small();
    let term = |i: usize| {
        if [1, 2, 5, 9, 10, 15].contains(&i) { p.x(i).call(Sin) } else { p.x(i).call(Cos) }
    };
    p.push(sum((0..17).map(|i| term(i) * p.data(i))));
    assert_eq!(summary(&p.equations(true)), [[11, 1, 1, 0], [6, 1, 1, 0], [17, 0, 0, 1]]);
    assert_eq!(summary(&p.equations(false)), [[11, 1, 0, 1], [6, 1, 0, 1]]);
}

#[test]
fn a_loop_may_use_a_sum() {
    let p = Program::small();
    let total = sum((0..20).map(|i| p.x(i).call(Exp)));
    (0..20).for_each(|i| p.push(p.x(i).call(Exp) / total));
    let rolled = p.equations(true);
    assert_eq!(p.count_in_loops(&rolled, Exp), 1);
    assert_eq!(summary(&rolled), [[20, 0, 1, 0], [20, 1, 0, 1], [20, 0, 0, 0]]);
}

#[test]
fn many_short_sums_are_ordinary_equations() {
    let p = Program::small();
    (0..10)
        .for_each(|row| p.push(sum((0..6).map(|column| p.data(6 * row + column) * p.x(column)))));
    assert_eq!(iterations(&p.equations(true)), [10]);
}
