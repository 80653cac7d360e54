//! Which equations become which loop, and with which index patterns.

use super::program::Program;
use super::{every, is_linear, iterations, linear};
use crate::graph::Prim::{Cos, Exp, Powi, Sin, Sqrt, Tanh};
use crate::graph::Stmt;
use crate::roll::{IndexPattern, Section};

#[test]
fn equations_that_share_a_temporary_share_a_loop_and_invariants_stay_outside() {
    let p = Program::small();
    let rate = (-1.3 / p.x(10)).call(Exp);
    for i in 0..5 {
        let burn = (rate * p.x(2 * i)).call(Sin);
        p.push(0.8 - p.x(2 * i) - burn);
        p.push(2.0 * burn - p.x(2 * i + 1) / p.x(11));
        p.push(p.number(0.25));
    }
    p.push(p.x(0) * p.x(9) - rate);
    let rolled = p.equations(true);
    assert_eq!(iterations(&rolled), [5]);
    assert_eq!(rolled.loops[0].writes, [every(0, 3, 5), every(1, 3, 5), every(2, 3, 5)]);
    assert_eq!(rolled.loops[0].patterns, [linear(2), linear(3)]);
    assert_eq!((p.count_in_loops(&rolled, Sin), p.count_in_loops(&rolled, Exp)), (1, 0));
    assert!(
        matches!(&rolled.block[..], [Stmt::Loop(looped), Stmt::Store { .. }] if looped.disjoint)
    );
}

#[test]
fn an_invariant_does_not_join_the_loops_that_share_it() {
    let p = Program::small();
    let shared = p.x(0).call(Exp);
    (0..5).for_each(|i| p.push(shared * p.x(i).call(Sin)));
    (0..7).for_each(|i| p.push(shared + p.x(i).call(Cos)));
    let rolled = p.equations(true);
    assert_eq!(iterations(&rolled), [5, 7]);
    assert_eq!(p.count_in_loops(&rolled, Exp), 0);
}

#[test]
fn unrelated_loops_of_one_length_merge() {
    let p = Program::small();
    (0..6).for_each(|i| p.push(p.x(i).call(Sin) * p.x(i)));
    (0..6).for_each(|i| p.push(p.x(i).call(Cos) + p.data(i)));
    assert_eq!(p.equations(true).loops[0].writes, [every(0, 1, 6), every(6, 1, 6)]);
}

#[test]
fn iterations_with_a_missing_or_a_different_equation_are_peeled() {
    let p = Program::small();
    for i in 0..12 {
        let vapour = p.x(i).call(Tanh);
        p.set(3 * i, if i == 0 { p.x(0).call(Sqrt) } else { p.x(20) * vapour });
        p.set(3 * i + 1, p.x(i) - vapour);
        if i != 6 {
            p.set(3 * i + 2, vapour / p.x(i));
        }
    }
    let rolled = p.equations(true);
    assert_eq!(iterations(&rolled), [5]);
    assert_eq!(
        rolled.loops[0].writes.iter().map(|column| column[0]).collect::<Vec<_>>(),
        [3, 4, 5, 20, 21, 22]
    );
    assert!(is_linear(&rolled));
}

#[test]
fn operands_may_be_written_in_either_order() {
    let p = Program::small();
    for i in 0..6 {
        let a = p.x(i).call(Sin);
        let b = p.data(i);
        p.push(if i % 3 == 0 { a * b } else { b * a });
    }
    assert_eq!(iterations(&p.equations(true)), [6]);
}

/// The patterns of one loop whose iteration `i` reads `x[index(i)]` and the element after it.
fn patterns(count: usize, index: impl Fn(usize) -> usize) -> Vec<IndexPattern> {
    let p = Program::small();
    (0..count).for_each(|i| p.push(p.x(index(i)) * p.data(i) + p.x(index(i) + 1)));
    let mut rolled = p.equations(true);
    assert_eq!(iterations(&rolled), [count]);
    rolled.loops[0].patterns.retain(|pattern| *pattern != linear(1));
    rolled.loops.remove(0).patterns
}

#[test]
fn each_index_gets_the_simplest_pattern_and_equal_sequences_share_it() {
    assert_eq!(patterns(6, |i| 20 - 3 * i), [linear(-3)]);
    let sections =
        vec![Section { from: 0, start: 0, step: 2 }, Section { from: 3, start: 5, step: -2 }];
    assert_eq!(
        patterns(6, |i| if i < 3 { 2 * i } else { 11 - 2 * i }),
        [IndexPattern::Sectioned(sections)]
    );
    let plane = IndexPattern::Plane { width: 10, outer: 30, inner: 2 };
    assert_eq!(patterns(60, |i| 30 * (i / 10) + 2 * (i % 10)), [plane]);
    let rows = vec![0, 70, 20];
    let columns = vec![0, 5, 1, 9, 2];
    let grid = IndexPattern::Grid { rows: rows.clone(), columns: columns.clone() };
    assert_eq!(patterns(15, |i| (rows[i / 5] + columns[i % 5]) as usize), [grid]);
    let table = vec![0, 7, 9, 3, 11, 2, 2, 10];
    assert_eq!(patterns(8, |i| table[i] as usize), [IndexPattern::Table(table.clone())]);
}

#[test]
fn a_short_period_moves_into_the_body() {
    let p = Program::small();
    (0..30).for_each(|i| p.push(p.x(17 * (i / 3) + 4 * (i % 3)).call(Sin)));
    let rolled = p.equations(true);
    assert_eq!(rolled.loops[0].writes, [every(0, 3, 10), every(1, 3, 10), every(2, 3, 10)]);
    assert_eq!(rolled.loops[0].patterns, [linear(17), linear(3)]);
}

#[test]
fn long_sections_become_loops_of_their_own_and_a_wrap_around_is_peeled() {
    let p = Program::small();
    (0..20).for_each(|i| p.push(p.x(if i < 8 { i } else { 3 * i }) * p.x((i + 1) % 20)));
    let rolled = p.equations(true);
    assert_eq!(iterations(&rolled), [8, 11]);
    assert!(is_linear(&rolled));
}

#[test]
fn constants_and_variables_may_differ_but_exponents_may_not() {
    let p = Program::small();
    for i in 0..14 {
        let power = p.x(i).with(Powi, p.make(|graph| graph.int(if i < 6 { 3 } else { 5 })));
        p.push((1.5 + i as f64) * power + p.variable());
    }
    assert_eq!(iterations(&p.equations(true)), [6, 8]);
}

#[test]
fn selections_roll() {
    let p = Program::small();
    (0..6).for_each(|i| {
        p.push(p.x(i).is_below(p.data(i)).select(p.x(i).call(Sin), p.number(i as f64)))
    });
    assert_eq!(iterations(&p.equations(true)), [6]);
}

#[test]
fn a_temporary_of_two_iterations_is_recomputed_if_cheap_and_staged_if_costly() {
    for (prim, loops, copies) in [(Sqrt, vec![19], 2), (Exp, vec![20, 19], 1)] {
        let p = Program::small();
        let flow = |i: usize| p.x(i).call(prim);
        for i in 1..20 {
            p.push(flow(i - 1) - flow(i));
            p.push(flow(i - 1) * flow(i) / p.x(i));
        }
        let rolled = p.equations(true);
        assert_eq!((iterations(&rolled), p.count_in_loops(&rolled, prim)), (loops, copies));
        assert_eq!(rolled.loops.last().unwrap().writes, [every(0, 2, 19), every(1, 2, 19)]);
    }
}

#[test]
fn a_costly_condition_is_staged_too() {
    let p = Program::small();
    let low = |i: usize| {
        ((p.x(i) / p.x(40) / p.x(41) / p.x(42)) * p.x(i) * p.x(i) * p.x(i) * p.x(i) * p.x(i))
            .is_below(p.data(i))
    };
    (1..20)
        .for_each(|i| p.push(low(i - 1).select(p.x(i), p.data(i)) - low(i).select(p.x(i), p.x(0))));
    assert_eq!(
        p.equations(true).loops.iter().map(|report| report.staged).collect::<Vec<_>>(),
        [1, 0]
    );
}

#[test]
fn short_code_stays_straight() {
    let p = Program::large();
    (0..9).for_each(|i| p.push(p.x(i) * p.x(i + 1)));
    let rolled = p.equations(true);
    assert_eq!((rolled.loops.len(), rolled.straight_operations), (0, 18));
}
