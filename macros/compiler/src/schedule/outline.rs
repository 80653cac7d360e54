//! Chooses what becomes a function: the loop nests that run on lanes, and the parts of long code.
//!
//! LLVM's time grows faster than a function's length, so beyond a few thousand operations many small functions build
//! much sooner than one large one, and run nearly as fast.

use super::Step;
use crate::graph::{NodeId, Stmt, Test};

/// A program of at most this many operations stays in one piece.
const MAX_WHOLE: u32 = 4000;
const MAX_PART: u32 = 400;
/// A shorter stretch is not worth a call.
const MIN_PART: u32 = 24;

pub fn outline(mut steps: Vec<Step>, sizes: &[u32]) -> Vec<Step> {
    mark_dispatches(&mut steps, sizes);
    let total: u32 = steps.iter().map(|step| Summary::of(step, sizes).operations).sum();
    if total > MAX_WHOLE { split(steps, sizes) } else { steps }
}

#[derive(Default)]
struct Summary {
    operations: u32,
    /// Host code sees the variables of the outer function, so it cannot leave it.
    has_host: bool,
    has_lanes: bool,
}

impl Summary {
    fn of(step: &Step, sizes: &[u32]) -> Self {
        let mut summary: Self = Self::default();
        let size = |id: NodeId| sizes[id.index()];
        step.walk(&mut |step| match step {
            Step::Compute(id) | Step::Copy { value: id, .. } => summary.operations += size(*id),
            Step::Effect(Stmt::Host(_)) | Step::If { test: Test::Pattern { .. }, .. } => summary.has_host = true,
            Step::Effect(Stmt::Store { value, .. } | Stmt::Add { value, .. }) => summary.operations += size(*value),
            Step::Loop(looped) => summary.has_lanes |= looped.wide.is_some(),
            _ => summary.operations += 1,
        });
        summary
    }
}

fn mark_dispatches(steps: &mut [Step], sizes: &[u32]) {
    for step in steps.iter_mut().filter(|step| matches!(step, Step::If { .. } | Step::Loop(_))) {
        let summary: Summary = Summary::of(step, sizes);
        match step {
            _ if !summary.has_lanes => {}
            Step::If { then, otherwise, .. } => {
                mark_dispatches(then, sizes);
                mark_dispatches(otherwise, sizes);
            }
            Step::Loop(looped) => {
                looped.dispatches = looped.wide.is_some() || (!summary.has_host && summary.operations <= MAX_WHOLE);
                if !looped.dispatches {
                    mark_dispatches(&mut looped.body, sizes);
                }
            }
            _ => {}
        }
    }
}

fn split(steps: Vec<Step>, sizes: &[u32]) -> Vec<Step> {
    let mut done: Vec<Step> = Vec::new();
    let mut part: Part = Part::default();
    for mut step in steps {
        let Summary { operations, has_host, .. } = Summary::of(&step, sizes);
        let stays: bool = has_host || operations > MAX_PART;
        if stays || part.operations + operations > MAX_PART {
            std::mem::take(&mut part).close(&mut done);
        }
        if !stays {
            part.operations += operations;
            part.steps.push(step);
            continue;
        }
        match &mut step {
            Step::If { then, otherwise, .. } => {
                *then = split(std::mem::take(then), sizes);
                *otherwise = split(std::mem::take(otherwise), sizes);
            }
            Step::Loop(looped) if !looped.dispatches && operations > MAX_PART => {
                looped.body = split(std::mem::take(&mut looped.body), sizes);
            }
            _ => {}
        }
        done.push(step);
    }
    part.close(&mut done);
    done
}

#[derive(Default)]
struct Part {
    steps: Vec<Step>,
    operations: u32,
}

impl Part {
    fn close(mut self, done: &mut Vec<Step>) {
        if self.operations < MIN_PART { done.append(&mut self.steps) } else { done.push(Step::Part(self.steps)) }
    }
}
