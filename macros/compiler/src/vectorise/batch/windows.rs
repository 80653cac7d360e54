//! The ranges of memory that the inspector measures, and which accesses lie in each.

use super::kinds::{Control, Kind, Kinds};
use crate::graph::{BufferId, BufferKind, Graph, IntOp, Loop, Node, NodeId, Op, Stmt, Ty};
use crate::vectorise::places::holds_lanes;
use indexmap::{IndexMap, IndexSet};

/// The elements of `buffer` at `base` plus an offset that is the same in every iteration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Window {
    pub buffer: BufferId,
    pub base: NodeId,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// It must lie in the buffer.
    Bounds,
    /// Each iteration reads its own, and copies that to private memory first.
    Row,
    /// All iterations add to it, through partial sums.
    Sums,
    /// Each iteration writes its own, this far from the next one's. They must not overlap.
    Stripe(NodeId),
}

pub struct Windows {
    pub all: IndexSet<Window>,
    /// By the place of an inspected access: the position of its window, and its offset.
    places: IndexMap<(BufferId, NodeId), (usize, NodeId)>,
    /// The indices that rise by one from each iteration to the next.
    pub adjacent: IndexSet<NodeId>,
}

impl Windows {
    /// `None` if the iterations may meet in memory.
    pub fn of(graph: &mut Graph, items: &Loop, kinds: &Kinds) -> Option<Self> {
        let zero = graph.int(0);
        let arrays = kinds.own().filter(|&buffer| graph.buffer(buffer).kind != BufferKind::Stack);
        let mut windows = Self {
            all: arrays.map(|buffer| Window { buffer, base: zero, role: Role::Bounds }).collect(),
            places: IndexMap::new(),
            adjacent: IndexSet::new(),
        };
        // Whether each shared buffer is loaded, stored and added to.
        let mut uses: IndexMap<BufferId, [bool; 3]> = IndexMap::new();
        let mut accesses: Vec<(BufferId, NodeId, Control)> = Vec::new();
        kinds.walk(&items.body, Control::ALWAYS, &mut |stmt, control| {
            let Some((buffer, index)) = stmt.place() else { return };
            let way = usize::from(stmt.written_buffer().is_some())
                + usize::from(matches!(stmt, Stmt::Add { .. }));
            if kinds.of_buffer(buffer).is_none() {
                uses.entry(buffer).or_default()[way] = true;
            }
            accesses.push((buffer, index, control));
        });
        let mut stripes: IndexMap<BufferId, Window> = IndexMap::new();
        for (buffer, index, control) in accesses {
            let [loads, stores, adds] = uses.get(&buffer).copied().unwrap_or_default();
            let is_ordered = stores || (loads && adds);
            let kind = kinds.of_node(index);
            (!is_ordered || (kind == Kind::Varying && graph.buffer(buffer).ty == Ty::Float))
                .then_some(())?;
            let is_base = |id: NodeId| kinds.of_node(id) == Kind::Varying;
            let [base, offset] = split(graph, index, items, &is_base);
            let step = (graph[base].scope == items.id)
                .then(|| graph.affine(base, items.counter))
                .flatten();
            let step = step.map(|base| base.step);
            let is_adjacent = step.is_some_and(|step| graph.as_int(step) == Some(1))
                && holds_lanes(graph.buffer(buffer), graph.precision);
            windows.adjacent.extend(is_adjacent.then_some(index));
            let is_measured = control.is_inspected && kinds.of_new(graph, offset) == Kind::Fixed;
            let (role, [base, offset]) = match kind {
                _ if is_ordered && (adds || !items.disjoint) => {
                    (Role::Stripe(step.filter(|_| is_measured)?), [base, offset])
                }
                Kind::Fixed if is_measured && adds => (Role::Sums, terms(graph, index, items)),
                Kind::Fixed if is_measured => (Role::Bounds, [zero, index]),
                Kind::Varying
                    if is_measured
                        && [loads, stores, adds] == [true, false, false]
                        && graph.buffer(buffer).ty == Ty::Float
                        && !is_adjacent
                        && graph.depth(graph[offset].scope) > graph.depth(items.id)
                        && is_known_at_start(graph, base, items) =>
                {
                    (Role::Row, [base, offset])
                }
                _ => continue,
            };
            let window = Window { buffer, base, role };
            if matches!(role, Role::Stripe(_)) && *stripes.entry(buffer).or_insert(window) != window
            {
                return None;
            }
            windows.places.insert((buffer, index), (windows.all.insert_full(window).0, offset));
        }
        Some(windows)
    }

    /// The position of the window that `stmt` accesses, and the offset.
    pub fn find(&self, stmt: &Stmt, control: Control) -> Option<(usize, NodeId)> {
        self.places.get(&stmt.place()?).copied().filter(|_| control.is_inspected)
    }

    /// The position of the bounds of a private array.
    pub fn of_own(&self, buffer: BufferId) -> Option<usize> {
        self.all.iter().position(|window| (window.buffer, window.role) == (buffer, Role::Bounds))
    }
}

/// `index` as the sum of what varies and what does not, as far as sums and multiples show.
fn split(
    graph: &mut Graph,
    index: NodeId,
    items: &Loop,
    is_varying: &dyn Fn(NodeId) -> bool,
) -> [NodeId; 2] {
    let zero = graph.int(0);
    let Node { op, args: [a, b, _], .. } = graph[index];
    match op {
        _ if !is_varying(index) => [zero, index],
        Op::Integer(op @ (IntOp::Add | IntOp::Sub)) => {
            let [a, b] = [a, b].map(|term| split(graph, term, items, is_varying));
            [0, 1].map(|part| graph.integer(op, a[part], b[part]))
        }
        Op::Integer(IntOp::Mul)
            if !graph.changes_in(a, items.id) || !graph.changes_in(b, items.id) =>
        {
            let (moving, factor) = if is_varying(a) { (a, b) } else { (b, a) };
            split(graph, moving, items, is_varying)
                .map(|part| graph.integer(IntOp::Mul, part, factor))
        }
        _ => [index, zero],
    }
}

/// `index` as the sum of the terms that `items` does not change, such as where an input starts
/// in a gradient, and of the others and the constants.
fn terms(graph: &mut Graph, index: NodeId, items: &Loop) -> [NodeId; 2] {
    let zero = graph.int(0);
    match graph[index] {
        Node { op: Op::Integer(IntOp::Add), args: [a, b, _], .. } => {
            let [a, b] = [a, b].map(|term| terms(graph, term, items));
            [0, 1].map(|part| graph.integer(IntOp::Add, a[part], b[part]))
        }
        node if !node.is_constant() && !graph.changes_in(index, items.id) => [index, zero],
        _ => [zero, index],
    }
}

/// Whether `id` needs no more of an iteration than its counter.
fn is_known_at_start(graph: &Graph, id: NodeId, items: &Loop) -> bool {
    let parts = graph.backward_slice(&[id], |id| !graph.changes_in(id, items.id));
    parts.into_iter().all(|id| graph[id].op != Op::Var || id == items.counter)
}
