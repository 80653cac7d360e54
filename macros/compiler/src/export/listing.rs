//! A schedule as lines of expressions, with every name spelled.

use super::Language;
use super::naming::Namer;
use crate::graph::{BufferId, Graph, LoopId, NodeId, Op, Piece, Prim, Stmt, Ty};
use crate::schedule::{LoopStep, Schedule, Step};
use crate::vectorise::Intervals;
use indexmap::{IndexMap, IndexSet};

pub struct Listing<'a> {
    pub graph: &'a Graph,
    pub lines: Vec<Line>,
    pub variables: Vec<(String, Ty)>,
    /// Those that the lines mention or that were given names, by ascending id.
    pub buffers: Vec<(BufferId, String)>,
}

#[derive(Clone, Debug)]
pub enum Expr {
    /// A float, an integer or a bool.
    Constant(Op),
    Variable(String),
    /// `len` is given where the index may be out of range. A read then gives 0, and a write does
    /// nothing.
    Element {
        array: String,
        index: Box<Expr>,
        len: Option<usize>,
        is_alone: bool,
    },
    /// The type is that of the first operand.
    Apply(Op, Ty, Vec<Expr>),
    /// A helper elsewhere.
    Call(String, Vec<Expr>),
}

#[derive(Debug)]
pub enum Line {
    /// `is_update` if the target had a value before.
    Assign {
        target: Expr,
        value: Expr,
        is_update: bool,
    },
    Add {
        target: Expr,
        value: Expr,
    },
    /// Rust panics unless it holds.
    Require(Expr),
    /// Each choice is a variable, with its value at the end of each arm.
    If {
        condition: Expr,
        arms: [Vec<Line>; 2],
        choices: Vec<(String, [Expr; 2])>,
    },
    /// `counter` runs from 0 while it is below `trips`.
    Loop {
        id: LoopId,
        counter: String,
        trips: Expr,
        body: Vec<Line>,
    },
    /// Leaves the innermost loop if it holds.
    Stop(Expr),
}

impl<'a> Listing<'a> {
    /// Leaves out passive code, and the bodies for lanes.
    pub fn new<L: Language>(graph: &'a Graph, schedule: &'a Schedule) -> Self {
        Self::with_names::<L>(graph, schedule, IndexMap::new())
    }

    /// Some buffers are `given` names that the language has reserved.
    pub fn with_names<L: Language>(
        graph: &'a Graph,
        schedule: &'a Schedule,
        given: IndexMap<BufferId, String>,
    ) -> Self {
        let mut builder: Builder<L> = Builder {
            graph,
            schedule,
            namer: Namer::new(graph, schedule),
            intervals: Intervals::default(),
            squared: only_squared(graph),
        };
        builder.namer.buffers = given;
        let lines = builder.lines(&schedule.steps);
        let mut buffers: Vec<(BufferId, String)> = builder.namer.buffers.into_iter().collect();
        buffers.sort();
        Self { graph, lines, variables: builder.namer.variables, buffers }
    }
}

impl Expr {
    /// Visits this expression and those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match self {
            Expr::Element { index, .. } => index.walk(visit),
            Expr::Apply(_, _, operands) | Expr::Call(_, operands) => {
                operands.iter().for_each(|operand| operand.walk(visit))
            }
            Expr::Constant(_) | Expr::Variable(_) => {}
        }
    }

    pub fn variables(&self) -> Vec<&str> {
        let mut found: Vec<&str> = Vec::new();
        self.walk(&mut |part| {
            found.extend(if let Expr::Variable(name) = part { Some(name.as_str()) } else { None })
        });
        found
    }
}

impl Line {
    /// Visits this line and those inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Line)) {
        visit(self);
        match self {
            Line::If { arms, .. } => arms.iter().flatten().for_each(|line| line.walk(visit)),
            Line::Loop { body, .. } => body.iter().for_each(|line| line.walk(visit)),
            _ => {}
        }
    }

    /// What the line itself reads. That includes an element that it writes, for the sake of its
    /// index.
    pub fn reads(&self) -> Vec<&Expr> {
        match self {
            Line::Assign { target: Expr::Variable(_), value, .. } => vec![value],
            Line::Assign { target, value, .. } | Line::Add { target, value } => vec![target, value],
            Line::Require(only) | Line::Stop(only) | Line::Loop { trips: only, .. } => vec![only],
            Line::If { condition, choices, .. } => {
                choices.iter().flat_map(|choice| &choice.1).chain([condition]).collect()
            }
        }
    }
}

fn only_squared(graph: &Graph) -> IndexSet<NodeId> {
    let mut squared: IndexSet<NodeId> = IndexSet::new();
    let mut others: IndexSet<NodeId> = IndexSet::new();
    for node in (0..graph.node_count() as u32).map(|index| &graph[NodeId(index)]) {
        let is_square = node.op == Op::Math(Prim::Mul) && node.args[0] == node.args[1];
        if is_square { &mut squared } else { &mut others }.extend(node.operands());
    }
    &squared - &others
}

struct Builder<'a, L> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    namer: Namer<'a, L>,
    intervals: Intervals,
    /// The nodes whose only user is their square.
    squared: IndexSet<NodeId>,
}

impl<L: Language> Builder<'_, L> {
    fn lines(&mut self, steps: &[Step]) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for step in steps {
            match *step {
                Step::Compute(id) if self.is_written_in_place(id) => {}
                Step::Compute(id) => lines.push(self.computation(id)),
                Step::SinCos { sin, cos } => {
                    lines.extend([self.computation(sin), self.computation(cos)])
                }
                Step::Effect(ref stmt) => lines.extend(self.effect(stmt)),
                Step::If { condition, ref then, ref otherwise } => {
                    lines.extend(self.branch(condition, [then, otherwise]))
                }
                Step::Loop(ref looped) => self.repeat(looped, &mut lines),
                Step::Part { ref steps, .. } => lines.extend(self.lines(steps)),
                Step::Copy { .. } | Step::Lanes(_) => {}
            }
        }
        lines
    }

    fn define(&mut self, id: NodeId, value: Expr) -> Line {
        Line::Assign { target: Expr::Variable(self.namer.node(id)), value, is_update: false }
    }

    fn computation(&mut self, id: NodeId) -> Line {
        let value = self.operation(id);
        self.define(id, value)
    }

    fn effect(&mut self, stmt: &Stmt) -> Option<Line> {
        Some(match *stmt {
            Stmt::Load { var, buffer, index } => {
                let value = self.element(buffer, index);
                self.define(var, value)
            }
            Stmt::Store { buffer, index, value } => Line::Assign {
                value: self.value(value),
                target: self.element(buffer, index),
                is_update: false,
            },
            Stmt::Add { buffer, index, value } => {
                Line::Add { value: self.value(value), target: self.element(buffer, index) }
            }
            Stmt::Check { holds, .. } => Line::Require(self.value(holds)),
            _ => {
                let mut results: Vec<NodeId> = Vec::new();
                let mut arguments: Vec<NodeId> = Vec::new();
                stmt.for_each_definition(|var| results.push(var));
                let (&result, callee) = results
                    .first()
                    .and_then(|first| Some((first, self.graph.names.sources.get(first)?)))?;
                stmt.for_each_operand(|id| arguments.push(id));
                let wide = stmt.call().map_or(0, |call| {
                    call.on_lanes.iter().filter(|piece| matches!(piece, Piece::Use(_))).count()
                });
                let arguments: Vec<Expr> =
                    arguments[..arguments.len() - wide].iter().map(|&id| self.value(id)).collect();
                self.define(result, Expr::Call(callee.to_string(), arguments))
            }
        })
    }

    fn branch(&mut self, condition: NodeId, sides: [&Vec<Step>; 2]) -> Option<Line> {
        let condition = self.value(condition);
        let arms = sides.map(|side| self.lines(side));
        let [then, otherwise] = sides.map(|side| {
            side.iter().filter_map(|step| {
                if let Step::Copy { target, value } = *step { Some((target, value)) } else { None }
            })
        });
        let choice = |((target, first), (_, second)): ((NodeId, NodeId), (NodeId, NodeId))| {
            let values = [self.value(first), self.value(second)];
            (self.namer.node(target), values)
        };
        let choices: Vec<(String, [Expr; 2])> = then.zip(otherwise).map(choice).collect();
        (!choices.is_empty() || arms.iter().any(|arm| !arm.is_empty())).then_some(Line::If {
            condition,
            arms,
            choices,
        })
    }

    fn repeat(&mut self, LoopStep { header, body, .. }: &LoopStep, lines: &mut Vec<Line>) {
        let update = |name: &String, value: Expr| Line::Assign {
            target: Expr::Variable(name.clone()),
            value,
            is_update: true,
        };
        let mut state: Vec<String> = Vec::new();
        for carried in &header.carried {
            let initial = self.value(carried.initial);
            state.push(self.namer.node(carried.current));
            lines.push(update(&state[state.len() - 1], initial));
        }
        self.intervals.add_counter(self.graph, header.counter, header.trips);
        let trips = self.value(header.trips);
        let counter = self.namer.counter(header.counter);
        let mut body = self.lines(body);
        let mut closing: Vec<(Expr, Ty)> =
            header.closing_operands().map(|id| (self.value(id), self.graph[id].ty)).collect();
        // The state changes all at once, so what reads a part that has changed by then is computed
        // first.
        for (at, (value, ty)) in closing.iter_mut().enumerate() {
            if value
                .variables()
                .iter()
                .any(|read| state[..at.min(state.len())].iter().any(|changed| changed == read))
            {
                let early = Expr::Variable(self.namer.variable(None, *ty));
                body.push(Line::Assign {
                    target: early.clone(),
                    value: std::mem::replace(value, early),
                    is_update: false,
                });
            }
        }
        let mut closing = closing.into_iter().map(|(value, _)| value);
        body.extend(state.iter().zip(closing.by_ref()).map(|(name, value)| update(name, value)));
        body.extend(closing.map(Line::Stop));
        lines.push(Line::Loop { id: header.id, counter, trips, body });
        for (carried, name) in header.carried.iter().zip(state) {
            if L::REUSES {
                lines.push(self.define(carried.result, Expr::Variable(name)));
            } else {
                self.namer.call_it(carried.result, name);
            }
        }
    }

    /// Whether a value with several uses reads better than a name for it would.
    fn is_written_in_place(&self, id: NodeId) -> bool {
        const LONGEST_INDEX: usize = 6;
        let graph = self.graph;
        let is_named = |id: NodeId| self.graph.names.nodes.contains_key(&id);
        match graph[id].op {
            _ if is_named(id) => false,
            // A variable that is reused may have another value by then.
            Op::Read(_) => !L::REUSES || graph[graph[id].args[0]].is_constant(),
            Op::Integer(_) if !L::REUSES => {
                graph.backward_slice(&[id], is_named).len() <= LONGEST_INDEX
            }
            Op::Math(Prim::Add | Prim::Sub) => !L::REUSES && self.squared.contains(&id),
            _ => false,
        }
    }

    fn value(&mut self, id: NodeId) -> Expr {
        if self.graph[id].is_constant() {
            Expr::Constant(self.graph[id].op)
        } else if self.schedule.inlined[id.index()] || self.is_written_in_place(id) {
            self.operation(id)
        } else {
            Expr::Variable(self.namer.node(id))
        }
    }

    fn operation(&mut self, id: NodeId) -> Expr {
        let node = &self.graph[id];
        match node.op {
            Op::Read(buffer) => self.element(buffer, node.args[0]),
            op => Expr::Apply(
                op,
                self.graph[node.args[0]].ty,
                node.operands().iter().map(|&operand| self.value(operand)).collect(),
            ),
        }
    }

    fn element(&mut self, buffer: BufferId, index: NodeId) -> Expr {
        let len = self.graph.buffer(buffer).len;
        let is_inside = self.intervals.prove_in_range(self.graph, buffer, index, (0, 0));
        let index = Box::new(self.value(index));
        Expr::Element {
            array: self.namer.buffer(buffer),
            index,
            len: len.filter(|_| !is_inside),
            is_alone: is_inside && len == Some(1),
        }
    }
}
