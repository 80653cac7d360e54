//! Computes an integer that a loop advances in equal steps from the loop's counter. It then needs
//! no tape, and the indices that are made of it are affine.
//!
//! ```text
//! for i { y[at] = x[i]; at += 2 }  =>  for i { y[at + 2 * i] = x[i] }
//! ```

use crate::graph::{Carried, Copier, Graph, IntOp, Loop, NodeId, Stmt, Ty};
use crate::trace::Model;

pub fn substitute(model: &mut Model) {
    // The result of an inner loop may turn out to be the step of an outer one.
    loop {
        let mut found: Vec<(NodeId, NodeId)> = Vec::new();
        for stmt in &mut model.body {
            stmt.walk_mut(&mut |inner| {
                if let Stmt::Loop(looped @ Loop { stop: None, .. }) = inner {
                    take_out(&mut model.graph, looped, &mut found);
                }
            });
        }
        if found.is_empty() {
            return;
        }
        let mut copier = Copier::default();
        for (var, formula) in found {
            let formula = copier.value(&mut model.graph, formula);
            copier.nodes.insert(var, formula);
        }
        model.map_nodes(&mut |graph, id| copier.value(graph, id));
    }
}

/// Adds each variable that `looped` no longer defines to `found`, with its formula.
fn take_out(graph: &mut Graph, looped: &mut Loop, found: &mut Vec<(NodeId, NodeId)>) {
    looped.carried.retain(|&Carried { current, initial, next, result }| {
        let step = (graph[current].ty == Ty::Int).then(|| graph.affine(next, current)).flatten();
        let Some(step) = step.filter(|next| graph.as_int(next.step) == Some(1)) else {
            return true;
        };
        for (var, steps) in [(current, looped.counter), (result, graph.count(looped.trips))] {
            let distance = graph.integer(IntOp::Mul, steps, step.start);
            found.push((var, graph.integer(IntOp::Add, initial, distance)));
        }
        false
    });
}
