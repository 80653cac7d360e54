//! The scheduled program: statements and computations in one order.

use crate::graph::{Loop, NodeId, Stmt};
use crate::vectorise::{LaneStmt, WideLoop};

#[derive(Debug)]
pub enum Step {
    /// Evaluates a node into its location.
    Compute(NodeId),
    SinCos {
        sin: NodeId,
        cos: NodeId,
    },
    /// Gives a `Select` its value, in one arm of an `If`.
    Copy {
        target: NodeId,
        value: NodeId,
    },
    /// Any statement but a branch or a loop.
    Effect(Stmt),
    Lanes(LaneStmt),
    If {
        condition: NodeId,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Loop(Box<LoopStep>),
    /// Steps that form a function of their own.
    Part {
        steps: Vec<Step>,
        /// Whether it is compiled for each lane type, so that it can use fused multiply-adds.
        dispatches: bool,
    },
}

#[derive(Debug)]
pub struct LoopStep {
    /// The loop without its statements.
    pub header: Loop,
    pub body: Vec<Step>,
    pub wide: Option<WideStep>,
    /// Whether the lane type, for wide loops and fused multiply-adds, is chosen here: around the
    /// wide body if there is one, and otherwise around the whole loop.
    pub dispatches: bool,
}

#[derive(Debug)]
pub struct WideStep {
    /// The wide loop without its statements.
    pub header: WideLoop,
    pub body: Vec<Step>,
}

impl Step {
    /// Visits this step and then those inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Step)) {
        visit(self);
        let (first, second): (&[Step], &[Step]) = match self {
            Step::If { then, otherwise, .. } => (then, otherwise),
            Step::Loop(looped) => {
                (&looped.body, looped.wide.as_ref().map_or(&[], |wide| &wide.body))
            }
            Step::Part { steps, .. } => (steps, &[]),
            _ => return,
        };
        first.iter().chain(second).for_each(|step| step.walk(visit));
    }
}
