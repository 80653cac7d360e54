//! A model as a program, with its writes rolled into loops.

use super::method::{self, Method};
use super::program::{Program, Settings};
use crate::opt::lower::lower;
use crate::roll;
use crate::stopwatch::timed;
use crate::trace::Model;

/// The model itself, with its writes rolled into loops.
pub fn value(mut model: Model, settings: Settings) -> Program {
    let operations = if settings.counts {
        method::operations(&model.graph, &model.body, &model.writes)
    } else {
        0
    };
    let rolled = timed("roll", || match settings.rolls {
        true => roll::roll(&mut model.graph, &model.writes, settings.exact),
        false => roll::straight(&mut model.graph, &model.writes),
    });
    let summary = (rolled.size(), rolled.loops.len());
    let block = [model.prologue, model.body, rolled.block, model.epilogue].concat();
    Program {
        rolled: Some(summary),
        method: Method { operations, ..Method::default() },
        ..Program::new(model.graph, block)
    }
}

/// The same, without what exists only to be differentiated.
pub fn lowered_value(mut model: Model, settings: Settings) -> Program {
    let lowered = lower(&mut model.graph);
    model.writes.iter_mut().for_each(|write| write.value = lowered.node(write.value));
    lowered.block(&mut model.body);
    value(model, settings)
}
