use rolldiff::model;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, LinkedList};

#[model(gradient)]
fn cell(x: &[f64], cell: &Cell<f64>) -> f64 {
    cell.set(x[0]);
    cell.get()
}

#[model(gradient)]
fn ref_cell(x: &[f64], cell: &RefCell<f64>) -> f64 {
    *cell.borrow_mut() = x[0];
    *cell.borrow()
}

#[model(gradient)]
fn guard(x: &[f64], cell: &RefCell<Vec<f64>>) -> f64 {
    let mut work = cell.borrow_mut();
    work[0] = x[0];
    drop(work);
    cell.borrow()[0]
}

#[model(gradient)]
fn map(x: &[f64], map: &mut HashMap<u8, f64>) -> f64 {
    map.insert(0, x[0]);
    map[&0]
}

#[model(gradient)]
fn queue(x: &[f64]) -> f64 {
    x.iter().copied().collect::<LinkedList<f64>>().iter().sum()
}

fn main() {}
