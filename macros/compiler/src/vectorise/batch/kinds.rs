//! Which values differ between the iterations of a batch, and which the inspector can know.

use crate::graph::{Branch, BufferId, BufferKind, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty};
use indexmap::IndexMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The same in every iteration, and exactly what the inspector computes.
    Fixed,
    /// The same in every iteration.
    Uniform,
    Varying,
}

/// What decides whether a statement runs.
#[derive(Clone, Copy)]
pub struct Control {
    /// Whether the inspector comes here whenever the batch does.
    pub is_inspected: bool,
    /// Whether some lanes may skip it.
    pub is_masked: bool,
    /// Whether it is in a branch of its loop, after which its variables may hold anything.
    is_in_branch: bool,
}

impl Control {
    pub const ALWAYS: Self = Self { is_inspected: true, is_masked: false, is_in_branch: false };

    /// The least kind of what is computed here.
    fn floor(self) -> Kind {
        if self.is_inspected { Kind::Fixed } else { Kind::Uniform }
    }
}

pub struct Kinds {
    items: LoopId,
    /// The nodes that change in the loop, operands first.
    nodes: IndexMap<NodeId, Kind>,
    /// The private buffers.
    own: IndexMap<BufferId, Kind>,
    has_changed: bool,
    /// Whether lanes would have to differ in their trips, their lengths or their stacks.
    diverges: bool,
}

impl Kinds {
    pub fn of(graph: &Graph, items: &Loop, own: impl Iterator<Item = BufferId>) -> Option<Self> {
        let moving =
            graph.backward_slice(&items.inner_operands(), |id| !graph.changes_in(id, items.id));
        let mut kinds = Self {
            items: items.id,
            nodes: moving.into_iter().map(|id| (id, Kind::Fixed)).collect(),
            own: own.map(|buffer| (buffer, Kind::Fixed)).collect(),
            has_changed: false,
            diverges: false,
        };
        let sums = items.carried.iter().flat_map(|carried| [carried.current, carried.result]);
        sums.chain([items.counter]).for_each(|var| kinds.raise(var, Kind::Varying));
        while std::mem::take(&mut kinds.has_changed) {
            for at in 0..kinds.nodes.len() {
                let id = kinds.nodes.keys()[at];
                let operands = graph[id].operands().iter().map(|&operand| kinds.of_node(operand));
                // Arithmetic on floats may be fused in the batch, and not in the inspector.
                let floor =
                    if matches!(graph[id].op, Op::Math(_)) { Kind::Uniform } else { Kind::Fixed };
                kinds.raise(id, operands.fold(floor, Kind::max));
            }
            kinds.block(graph, &items.body, Control::ALWAYS);
        }
        (!kinds.diverges).then_some(kinds)
    }

    /// Of a node that the loop reads or defines, or of one that does not change in it.
    pub fn of_node(&self, id: NodeId) -> Kind {
        self.nodes.get(&id).copied().unwrap_or(Kind::Fixed)
    }

    /// The same for a node that has been made of such nodes since.
    pub fn of_new(&self, graph: &Graph, id: NodeId) -> Kind {
        let parts = graph.backward_slice(&[id], |id| !graph.changes_in(id, self.items));
        parts.into_iter().map(|id| self.of_node(id)).fold(Kind::Fixed, Kind::max)
    }

    /// `None` unless it is private.
    pub fn of_buffer(&self, buffer: BufferId) -> Option<Kind> {
        self.own.get(&buffer).copied()
    }

    pub fn own(&self) -> impl Iterator<Item = BufferId> {
        self.own.keys().copied()
    }

    pub fn varying(&self) -> impl Iterator<Item = NodeId> {
        self.nodes.iter().filter(|(_, kind)| **kind == Kind::Varying).map(|(&id, _)| id)
    }

    /// A side without loops runs in all lanes, and one with loops if any lane takes it.
    pub fn in_branch(&self, branch: &Branch, around: Control) -> Control {
        let kind = self.of_node(branch.condition);
        let is_inspected = kind == Kind::Fixed || (kind == Kind::Varying && is_flat(branch));
        Control {
            is_inspected: around.is_inspected && is_inspected,
            is_masked: around.is_masked || kind == Kind::Varying,
            is_in_branch: true,
        }
    }

    pub fn in_loop(&self, looped: &Loop, around: Control) -> Control {
        let is_inspected = around.is_inspected && self.of_trips(looped) == Kind::Fixed;
        Control { is_inspected, is_in_branch: false, ..around }
    }

    /// Visits the statements of `block`, and those inside them, each with its control.
    pub fn walk(&self, block: &[Stmt], control: Control, visit: &mut dyn FnMut(&Stmt, Control)) {
        for stmt in block {
            visit(stmt, control);
            match stmt {
                Stmt::Branch(branch) => {
                    let inside = self.in_branch(branch, control);
                    self.walk(&branch.then, inside, visit);
                    self.walk(&branch.otherwise, inside, visit);
                }
                Stmt::Loop(looped) => self.walk(&looped.body, self.in_loop(looped, control), visit),
                _ => {}
            }
        }
    }

    fn of_trips(&self, looped: &Loop) -> Kind {
        looped
            .stop
            .iter()
            .fold(self.of_node(looped.trips), |kind, &stop| kind.max(self.of_node(stop)))
    }

    fn raise(&mut self, id: NodeId, kind: Kind) {
        let known = self.nodes.entry(id).or_insert(Kind::Fixed);
        self.has_changed |= kind > *known;
        *known = kind.max(*known);
    }

    fn raise_buffer(&mut self, buffer: BufferId, kind: Kind) {
        if let Some(known) = self.own.get_mut(&buffer) {
            self.has_changed |= kind > *known;
            *known = kind.max(*known);
        }
    }

    fn block(&mut self, graph: &Graph, block: &[Stmt], control: Control) {
        let defined = if control.is_in_branch { Kind::Uniform } else { control.floor() };
        let written = if control.is_masked { Kind::Varying } else { control.floor() };
        for stmt in block {
            match *stmt {
                Stmt::Load { var, buffer, index } => {
                    let content = self.of_buffer(buffer).unwrap_or(Kind::Fixed);
                    self.raise(var, defined.max(content).max(self.of_node(index)));
                }
                Stmt::Store { buffer, index, value } | Stmt::Add { buffer, index, value } => {
                    let is_computed = matches!(stmt, Stmt::Add { .. });
                    let floor = written.max(if is_computed { Kind::Uniform } else { Kind::Fixed });
                    self.raise_buffer(
                        buffer,
                        floor.max(self.of_node(index)).max(self.of_node(value)),
                    )
                }
                Stmt::Reserve { buffer, len } => {
                    self.diverges |=
                        self.of_node(len) == Kind::Varying || self.of_buffer(buffer).is_none();
                    let is_stack = graph.buffer(buffer).kind == BufferKind::Stack;
                    let floor = if is_stack { Kind::Uniform } else { control.floor() };
                    self.raise_buffer(buffer, floor.max(self.of_node(len)));
                }
                Stmt::Push { buffer, value } => {
                    let kind = self.of_node(value).max(Kind::Uniform);
                    self.diverges |= self.of_buffer(buffer).is_none()
                        || (kind == Kind::Varying && graph[value].ty != Ty::Float);
                    self.raise_buffer(buffer, kind);
                }
                Stmt::Pop { var, buffer } => {
                    self.diverges |= self.of_buffer(buffer).is_none();
                    self.raise(
                        var,
                        self.of_buffer(buffer).unwrap_or(Kind::Fixed).max(Kind::Uniform),
                    )
                }
                Stmt::Branch(ref branch) => {
                    let inside = self.in_branch(branch, control);
                    self.block(graph, &branch.then, inside);
                    self.block(graph, &branch.otherwise, inside);
                }
                Stmt::Loop(ref looped) => {
                    self.diverges |= self.of_trips(looped) == Kind::Varying;
                    let inside = self.in_loop(looped, control);
                    self.raise(looped.counter, inside.floor());
                    for carried in &looped.carried {
                        let given = self.of_node(carried.initial).max(self.of_node(carried.next));
                        self.raise(carried.current, given.max(inside.floor()));
                        self.raise(carried.result, self.of_node(carried.current).max(defined));
                    }
                    self.block(graph, &looped.body, inside);
                }
                Stmt::Check { .. } | Stmt::Residual(_) => {}
            }
        }
    }
}

pub fn is_flat(branch: &Branch) -> bool {
    let is_sequential = |stmt: &Stmt| {
        matches!(stmt, Stmt::Loop(_) | Stmt::Push { .. } | Stmt::Pop { .. } | Stmt::Reserve { .. })
    };
    !branch.then.iter().chain(&branch.otherwise).any(|stmt| stmt.contains(is_sequential))
}
