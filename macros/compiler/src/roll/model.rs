//! Finds the loops in a model before it is differentiated: like calls, and repeated steps.

use super::calls::{RolledCalls, calls};
use super::thresholds::{MIN_GAIN_OF_STEPS, MIN_NODES_FOR_STEPS};
use super::{equations, recurrence};
use crate::graph::{BufferKind, Dependence};
use crate::opt::lower::lower;
use crate::opt::rewrite::replace;
use crate::trace::{Model, Output};

/// Makes loops of like calls of helpers.
pub fn roll_calls(model: &mut Model) {
    if model.body.iter().all(|stmt| stmt.call().is_none()) {
        return;
    }
    let mut from: usize = 0;
    loop {
        let plain = lower(&mut model.graph);
        let Some((range, rolled)) =
            calls(&mut model.graph, &model.body, from, &|id| plain.node(id))
        else {
            return;
        };
        let RolledCalls { block, replacements, release } = rolled;
        model.body.drain(range.clone());
        model.epilogue.insert(0, release);
        replace(model, &replacements);
        from = range.start + block.len();
        model.body.splice(range.start..range.start, block);
    }
}

/// A model in which loops have been looked for.
pub struct RolledModel {
    pub model: Model,
    /// The same with its repeated steps as a loop, where it has such steps.
    pub steps: Option<Model>,
}

/// Makes loops of like calls, if it `rolls` at all. Gives the model with its repeated steps as a
/// loop.
pub fn roll_model(model: &mut Model, rolls: bool) -> Option<Model> {
    rolls.then_some(())?;
    roll_calls(model);
    with_recurrence(model)
}

pub fn with_recurrence(model: &Model) -> Option<Model> {
    let outputs =
        model.straight_outputs().filter(|_| model.graph.node_count() > MIN_NODES_FOR_STEPS)?;
    let mut model = model.clone();
    let graph = &mut model.graph;
    let results = graph.new_buffer(
        crate::graph::Ty::Float,
        BufferKind::Temporary,
        Some(outputs.len()),
        Dependence::Active,
    );
    let copies = outputs.iter().enumerate().map(|(index, &value)| crate::graph::Write {
        buffer: results,
        index,
        value,
    });
    let writes: Vec<_> = model.writes.iter().copied().chain(copies).collect();
    let steps = recurrence(graph, &writes)?;
    // The tape would record straight code one statement at a time.
    if !model.has_run_time_structure
        && MIN_GAIN_OF_STEPS * steps.size() > equations(graph, &model.writes, false).size()
    {
        return None;
    }
    model.outputs = vec![Output::Memory {
        buffer: results,
        start: graph.int(0),
        len: graph.int(outputs.len() as i64),
    }];
    model.body.extend(steps.block);
    model.writes.clear();
    Some(model)
}
