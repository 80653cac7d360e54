//! The values that the program must produce, each with the place that it goes to.

use super::search::{Model, Root, Target};
use crate::graph::{NodeId, mix};

/// The writes in the order of their places, then the arrays' elements, then the terms.
pub fn collect(model: &Model) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    let mut add = |value: NodeId, target: Target, index: usize, write: usize| {
        let (place, level) = match target {
            Target::Buffer(buffer) => (4 * u64::from(buffer.0), model.shapes[value].level),
            Target::Array(array) => (4 * array as u64 + 1, model.shapes[value].level - 1),
            Target::Sum { sum, is_subtracted } => {
                (4 * sum as u64 + 2 + u64::from(is_subtracted), model.shapes[value].level)
            }
        };
        roots.push(Root {
            value,
            target,
            index,
            write,
            level,
            shape: mix(place, model.shapes[value].hash),
        });
    };
    let mut order: Vec<(u64, usize)> = model
        .writes
        .iter()
        .map(|write| u64::from(write.buffer.0) << 40 | write.index as u64)
        .zip(0..)
        .collect();
    order.sort();
    for (_, at) in order {
        add(
            model.writes[at].value,
            Target::Buffer(model.writes[at].buffer),
            model.writes[at].index,
            at,
        );
    }
    for (array, members) in model.arrays.iter().enumerate() {
        for (index, &member) in members.iter().enumerate() {
            add(member, Target::Array(array), index, 0);
        }
    }
    for (sum, of) in model.sums.iter().enumerate() {
        for (index, term) in of.terms.iter().enumerate() {
            add(term.value, Target::Sum { sum, is_subtracted: term.is_subtracted }, index, 0);
        }
    }
    roots
}
