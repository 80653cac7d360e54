//! Equalities that hold at one point alone.

use crate::harness::assert_close;
use rolldiff::model;
use std::cell::Cell;
use std::cmp::Ordering::{Equal, Greater, Less};

#[model]
fn grown(rate: f64, size: f64) -> f64 {
    size * rate.exp()
}

fn misfit(terms: impl Iterator<Item = f64>) -> f64 {
    terms.map(|term| (term - 1.0).powi(2)).sum()
}

smooth! {
    |x|

    fn early_exits([f64; 2]) {
        if x[0] == 0.0 || x[1] == 0.0 { return 0.0; }
        assert!(x[0] > -5.0);
        x[0] * x[1].sin()
    } is x[0] * x[1].sin(), at [0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [0.3, 0.4];

    fn literal_patterns([f64; 2]) {
        match x[0] { 0.0 => 1.0, 1.0 => x[1], order => x[1].powf(order) }
    } is x[1].powf(x[0]), at [0.0, 2.0], [1.0, 2.0];

    fn an_equal_ordering([f64; 2]) {
        match x[0].partial_cmp(&x[1]).unwrap() { Less => (x[0] - x[1]).sin(), Equal => 0.0, Greater => -(x[1] - x[0]).sin() }
    } is (x[0] - x[1]).sin(), at [0.5, 0.5], [0.5, 0.6];

    fn a_hit_in_a_binary_search([f64; 1]) {
        let (knots, values) = ([0.0, 1.0, 2.0], [1.0, 3.0, 5.0]);
        match knots.binary_search_by(|knot: &f64| knot.total_cmp(&x[0])) {
            Ok(i) => values[i],
            Err(i) => values[i - 1] + (x[0] - knots[i - 1]) * (values[i] - values[i - 1]),
        }
    } is 1.0 + 2.0 * x[0], at [0.0], [1.0], [1.5], [2.0];

    fn a_hit_that_leaves_a_loop([f64]) {
        for i in 0..x.len() {
            if x[0] == i as f64 { return i as f64 * x[1]; }
        }
        x[0] * x[1]
    } is x[0] * x[1], at [1.0, 0.7], [0.4, 0.7];

    fn an_equality_that_fails_in_the_second_order([f64; 2]) {
        let square = x[0] * x[0] + x[1] * x[1];
        if square == 0.0 { 0.0 } else { square * (1.0 + x[0]) }
    } is (x[0] * x[0] + x[1] * x[1]) * (1.0 + x[0]), at [0.0, 0.0];

    fn an_equality_of_a_sum([f64]) {
        let sum: f64 = x.iter().sum();
        if sum == 0.0 { 1.0 } else { sum.exp() }
    } is x.iter().sum::<f64>().exp(), at [1.0, -1.0];

    fn a_helper_on_the_general_side([f64; 2]) {
        if x[0] == 0.0 { x[1] } else { grown(x[0], x[1]) }
    } is x[1] * x[0].exp(), at [0.0, 2.0];

    fn a_sum_that_skips_zeros([f64]) {
        x.iter().filter(|v| **v != 0.0).map(|v| v.sin() + v * v).sum()
    } is x.iter().map(|v| v.sin() + v * v).sum(), at [0.0, 0.5, 0.0], [0.0; 9];

    fn a_list_of_the_nonzeros([f64]) {
        let mut nonzeros = vec![];
        for (i, &v) in x.iter().enumerate() {
            if v != 0.0 { nonzeros.push((i, v)); }
        }
        nonzeros.iter().map(|&(i, v)| (i + 1) as f64 * v.exp_m1()).sum()
    } is x.iter().zip(1..).map(|(v, i)| f64::from(i) * v.exp_m1()).sum(), at [0.0, 0.5, 0.0];

    fn both_sides_write_memory([f64]) {
        let (alpha, beta, mut y) = (x[0], x[1], x[2..].to_vec());
        if beta == 0.0 { y.fill(0.0) } else if beta != 1.0 { y.iter_mut().for_each(|y| *y *= beta) }
        if alpha != 0.0 {
            for i in 0..y.len() { y[i] += alpha * x[2 + i].sin(); }
        }
        y.iter().map(|y| (y - 1.0).powi(2)).sum()
    } is misfit(x[2..].iter().map(|y| x[1] * y + x[0] * y.sin())), at [0.0, 0.0, 0.3, 0.4], [0.0, 1.0, 0.3, 0.4];
}

#[test]
fn the_value_is_that_of_the_side_taken() {
    #[model(wrt(x), jvp, vjp)]
    fn exponentials(x: &[f64], y: &mut [f64]) -> (f64, usize) {
        let (mut sum, mut computed) = (0.0, 0);
        for (y, &x) in y.iter_mut().zip(x) {
            if x == 1.0 {
                *y = 2.71828;
            } else {
                (*y, computed) = (x.exp(), computed + 1);
            }
            sum += *y;
        }
        (sum, computed)
    }
    let (mut y, mut slopes) = ([0.0; 2], [0.0; 3]);
    assert_eq!(
        exponentials::jvp_into(&[0.0, 1.0], &mut y, &[0.0, 1.0], &mut slopes),
        (1.0 + 2.71828, 1)
    );
    assert_eq!((y, slopes), ([1.0, 2.71828], [1f64.exp(), 0.0, 1f64.exp()]));
    assert_close(
        &exponentials::vjp(&[0.0, 1.0], &mut y, &[1.0, 0.0, 1.0]),
        &[1.0, 2.0 * 1f64.exp()],
        1e-15,
    );

    #[model(gradient)]
    fn looked_up(x: f64) -> f64 {
        if x == 1.0 { 2.71828 } else { x.exp() }
    }
    let mut slope = [0.0];
    assert_eq!((looked_up::gradient_into(1.0, &mut slope), slope), (2.71828, [1f64.exp()]));
}

#[test]
fn effects_beside_a_shortcut_happen_once() {
    #[model(wrt(x), gradient)]
    fn counted(x: &[f64], calls: &Cell<u32>) -> f64 {
        calls.set(calls.get() + 1);
        let mut y = vec![1.0; x.len()];
        for i in 0..x.len() {
            if x[i] != 0.0 {
                y[i] += 2.0 * x[i];
            }
        }
        y.iter().product()
    }
    let calls = Cell::new(0);
    assert_eq!((counted::gradient(&[0.0, 1.0], &calls), calls.get()), (vec![6.0, 2.0], 1));
}

#[test]
fn a_fixed_size_keeps_its_constant_structure() {
    #[model(sparse_jacobian, each_output)]
    fn blend(x: &[f32; 2]) -> [f32; 1] {
        [if x[0] == 0.0 { x[1] } else { x[1] + x[0] * x[1] }]
    }
    let (mut values, mut row) = ([0.0; 2], rolldiff::Sparse::new());
    blend::sparse_jacobian_values(&[0.0, 3.0], &mut values);
    blend::output_gradient_into(&[0.0, 3.0], 0, &mut row);
    assert_eq!((values, row.values()), ([3.0, 1.0], &[3.0, 1.0][..]));
}
