//! The text form of a schedule. A node without a step of its own is written inside its user.

use super::Schedule;
use super::step::Step;
use crate::graph::{Graph, NodeId, Stmt};
use crate::vectorise::LaneStmt;
use std::fmt::Write;

impl Schedule {
    pub fn text(&self, graph: &Graph) -> String {
        let mut writer = Writer { graph, schedule: self, out: String::new() };
        writer.steps(&self.steps, 0);
        writer.out
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    out: String,
}

impl Writer<'_> {
    fn steps(&mut self, steps: &[Step], depth: usize) {
        for step in steps {
            let heading = self.heading(step);
            let mut section = |heading: &str, steps: &[Step]| {
                let _ = writeln!(self.out, "{}{heading}", "  ".repeat(depth));
                self.steps(steps, depth + 1);
            };
            match step {
                Step::If { then, otherwise, .. } => {
                    section(&heading, then);
                    section("else", otherwise);
                }
                Step::Loop(looped) => {
                    section(&heading, &looped.body);
                    looped.wide.iter().for_each(|wide| section("or on lanes", &wide.body));
                }
                Step::Part { steps, .. } => section(&heading, steps),
                _ => section(&heading, &[]),
            }
        }
    }

    fn heading(&self, step: &Step) -> String {
        match step {
            Step::Compute(id) => format!("{id:?} = {}", self.operation(*id)),
            Step::SinCos { sin, cos } => {
                format!("{sin:?}, {cos:?} = SinCos {}", self.value(self.graph[*sin].args[0]))
            }
            Step::Copy { target, value } => format!("{target:?} = {}", self.value(*value)),
            Step::Effect(Stmt::Store { buffer, index, value }) => {
                format!("{buffer:?}[{}] = {}", self.value(*index), self.value(*value))
            }
            Step::Effect(Stmt::Add { buffer, index, value }) => {
                format!("{buffer:?}[{}] += {}", self.value(*index), self.value(*value))
            }
            Step::Effect(stmt) => self.graph.heading(stmt),
            Step::Lanes(LaneStmt::Load { vars, buffer, place }) => {
                format!("{vars:?} = {buffer:?} at {place:?}")
            }
            Step::Lanes(LaneStmt::Store { values, buffer, place }) => {
                format!("{buffer:?} at {place:?} = {}", self.values(values))
            }
            Step::Lanes(LaneStmt::Add { values, buffer, place }) => {
                format!("{buffer:?} at {place:?} += {}", self.values(values))
            }
            Step::Lanes(stmt) => format!("{stmt:?}"),
            Step::If { condition, .. } => format!("if {}", self.value(*condition)),
            Step::Loop(looped) => self.graph.heading(&Stmt::Loop(looped.header.clone())),
            Step::Part { .. } => "function".to_owned(),
        }
    }

    fn operation(&self, id: NodeId) -> String {
        self.graph.operation(id, &|operand| self.value(operand))
    }

    fn value(&self, id: NodeId) -> String {
        let is_inlined = self.schedule.inlined[id.index()] && !self.graph[id].is_constant();
        if is_inlined { format!("({})", self.operation(id)) } else { self.graph.name(id) }
    }

    fn values(&self, ids: &[NodeId]) -> String {
        ids.iter().map(|&id| self.value(id)).collect::<Vec<_>>().join(", ")
    }
}
