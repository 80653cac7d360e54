//! What the reverse sweep must know about a program before it starts.

use super::private::{Extent, is_written_first};
use crate::graph::{
    BufferId, BufferKind, Graph, IntOp, Loop, LoopId, NodeId, Op, Prim, Stmt, operands_within,
};
use indexmap::{IndexMap, IndexSet};

#[derive(Default)]
pub struct Survey {
    /// The buffers from which a value with a derivative is loaded.
    pub loaded: IndexSet<BufferId>,
    /// For each buffer, the position of the last top-level statement that may change it.
    last_change: IndexMap<BufferId, usize>,
    /// Whether anything is conditional, so that a zero adjoint may belong to a side that was not
    /// taken.
    pub has_choices: bool,
    stores: IndexMap<BufferId, Vec<Store>>,
    /// The position of the top-level statement that loads a buffer, or `None` if several do.
    readers: IndexMap<BufferId, Option<usize>>,
    /// The length that is reserved for a buffer, or `None` if it varies.
    lengths: IndexMap<BufferId, Option<NodeId>>,
}

struct Store {
    index: NodeId,
    /// The counters and trip counts of the loops around it, outermost first.
    loops: Vec<(NodeId, NodeId)>,
}

impl Survey {
    pub fn of(graph: &Graph, block: &[Stmt], roots: &[NodeId]) -> Self {
        let mut survey = Survey::default();
        let mut roots = roots.to_vec();
        for (position, stmt) in block.iter().enumerate() {
            survey.visit(graph, stmt, position, &mut Vec::new());
            roots.extend(operands_within(std::slice::from_ref(stmt)));
        }
        let is_choice =
            |id: &NodeId| matches!(graph[*id].op, Op::Select | Op::Math(Prim::Max | Prim::Min));
        survey.has_choices |=
            graph.backward_slice(&roots, |id| !graph.is_active(id)).iter().any(is_choice);
        survey
    }

    fn visit(
        &mut self,
        graph: &Graph,
        stmt: &Stmt,
        position: usize,
        loops: &mut Vec<(NodeId, NodeId)>,
    ) {
        match stmt {
            Stmt::Load { var, buffer, .. } if graph.is_active(*var) => {
                self.loaded.insert(*buffer);
                let reader = self.readers.entry(*buffer).or_insert(Some(position));
                reader.take_if(|reader| *reader != position);
            }
            Stmt::Reserve { buffer, len } => {
                let known = self.lengths.entry(*buffer).or_insert(Some(*len));
                known.take_if(|known| known != len || graph[*len].scope != LoopId::TOP);
            }
            Stmt::Store { buffer, index, .. } => {
                self.last_change
                    .entry(*buffer)
                    .and_modify(|last| *last = position.max(*last))
                    .or_insert(position);
                self.stores
                    .entry(*buffer)
                    .or_default()
                    .push(Store { index: *index, loops: loops.clone() });
            }
            Stmt::Residual(_) => {
                // Passive code may write through what it is lent, at any later time.
                self.last_change.extend(stmt.residual_buffers().map(|buffer| (buffer, usize::MAX)));
            }
            Stmt::Branch(branch) => {
                self.has_choices |=
                    stmt.contains(|inner| matches!(inner, Stmt::Store { .. } | Stmt::Loop(_)));
                branch
                    .then
                    .iter()
                    .chain(&branch.otherwise)
                    .for_each(|inner| self.visit(graph, inner, position, loops));
            }
            Stmt::Loop(looped) => {
                loops.push((looped.counter, looped.trips));
                looped.body.iter().for_each(|inner| self.visit(graph, inner, position, loops));
                loops.pop();
            }
            _ => {}
        }
    }

    /// Whether nothing changes `buffer` from the top-level statement at `position` on.
    pub fn is_settled(&self, buffer: BufferId, position: usize) -> bool {
        self.last_change.get(&buffer).is_none_or(|&last| last < position)
    }

    /// Whether all that is ever loaded from `buffer` was stored in the same iteration of `looped`,
    /// a top-level loop.
    pub fn is_private(
        &self,
        graph: &Graph,
        buffer: BufferId,
        looped: &Loop,
        position: usize,
    ) -> bool {
        let reserved = self.lengths.get(&buffer).copied().flatten();
        let len = graph.buffer(buffer).len.map(Extent::Fixed).or(reserved.map(Extent::Reserved));
        graph.buffer(buffer).kind == BufferKind::Temporary
            && self.readers.get(&buffer) == Some(&Some(position))
            && self.last_change.get(&buffer) != Some(&usize::MAX)
            && len.is_some_and(|len| is_written_first(graph, looped, buffer, len))
    }

    /// Whether `range` is all of its buffer that is ever stored: the whole of a fixed one, or what
    /// one loop fills.
    pub fn is_filled(&self, graph: &Graph, range: &super::OutputRange) -> bool {
        let fills = |store: &Store| {
            matches!(store.loops[..], [(counter, trips)]
            if store.index == counter && trips == range.len)
        };
        let is_all = graph
            .buffer(range.buffer)
            .len
            .is_some_and(|len| graph.as_int(range.len) == Some(len as i64));
        graph.as_int(range.start) == Some(0)
            && (is_all
                || self.stores.get(&range.buffer).is_some_and(|stores| stores.iter().all(fills)))
    }

    /// Whether no place of `buffer` is stored twice, as far as affine indices show.
    pub fn is_written_once(&self, graph: &mut Graph, buffer: BufferId) -> bool {
        let Some([first, others @ ..]) = self.stores.get(&buffer).map(Vec::as_slice) else {
            return true;
        };
        let split = |graph: &Graph, index: NodeId| {
            graph.as_int(index).map_or(graph.split_offset(index), |at| (NodeId::NONE, at))
        };
        let (base, _) = split(graph, first.index);
        let mut offsets: Vec<i64> = Vec::new();
        for store in std::iter::once(first).chain(others) {
            let (own, offset) = split(graph, store.index);
            if own != base || store.loops != first.loops || offsets.contains(&offset) {
                return false;
            }
            offsets.push(offset);
        }
        let spread =
            offsets.iter().max().zip(offsets.iter().min()).map_or(0, |(most, least)| most - least);
        // Each loop must step over all that the loops inside it cover.
        let mut start = first.index;
        let mut covered: Option<NodeId> = None;
        for &(counter, trips) in first.loops.iter().rev() {
            let Some(affine) = graph.affine(start, counter) else { return false };
            let steps_over = match (covered, graph.as_int(affine.step)) {
                (None, step) => step.is_some_and(|step| step.abs() > spread),
                (Some(covered), step) => {
                    covered == affine.step
                        || step
                            .zip(graph.as_int(covered))
                            .is_some_and(|(step, covered)| step.abs() >= covered.abs())
                }
            };
            let is_uniform = |id: NodeId| {
                graph.depth(graph[id].scope) < graph.depth(graph[first.loops[0].0].scope)
            };
            if !steps_over
                || (counter != first.loops[0].0 && !(is_uniform(trips) && is_uniform(affine.step)))
            {
                return false;
            }
            (start, covered) = (affine.start, Some(graph.integer(IntOp::Mul, trips, affine.step)));
        }
        true
    }
}

/// Whether the carried value at `position` only collects terms, so that its adjoint is the same in
/// every iteration.
pub fn is_sum(graph: &Graph, looped: &Loop, position: usize) -> bool {
    let carried = looped.carried[position];
    let mut inner: Vec<&Loop> = Vec::new();
    let mut operands: Vec<NodeId> = Vec::new();
    for stmt in &looped.body {
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Loop(nested) => {
                inner.extend(
                    (graph[nested.counter].scope != looped.id
                        && nested.carried.iter().all(|c| graph[c.result].scope == looped.id))
                    .then_some(nested),
                );
                operands.extend(nested.closing_operands());
                operands.extend(
                    nested
                        .carried
                        .iter()
                        .map(|c| c.initial)
                        .filter(|&initial| graph[initial].scope != looped.id),
                );
            }
            Stmt::Residual(_) => {}
            _ => stmt.for_each_operand(|id| operands.push(id)),
        });
    }
    operands.extend(
        looped
            .carried
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != position)
            .map(|(_, other)| other.next),
    );
    let through: IndexMap<NodeId, (&Loop, usize)> = inner
        .iter()
        .flat_map(|&nested| {
            nested.carried.iter().enumerate().map(move |(index, c)| (c.result, (nested, index)))
        })
        .collect();
    let initials: Vec<NodeId> =
        through.values().map(|(nested, index)| nested.carried[*index].initial).collect();
    let roots = [
        &operands[..],
        &initials,
        &[carried.next],
        &through.keys().copied().collect::<Vec<NodeId>>(),
    ]
    .concat();
    let mut partial: IndexSet<NodeId> = IndexSet::from_iter([carried.current]);
    let mut nodes = graph.backward_slice(&roots, |id| !graph.is_active(id));
    // A result comes after its initial value, even if that has been rewritten since.
    for _ in 0..=through.len() {
        let before = partial.len();
        for &id in &nodes {
            let extends = match (through.get(&id), graph[id].args.map(|arg| partial.contains(&arg)))
            {
                (Some(&(nested, index)), _) => partial.contains(&nested.carried[index].initial),
                (None, uses) => uses.contains(&true),
            };
            partial.extend(extends.then_some(id));
        }
        if partial.len() == before {
            break;
        }
    }
    nodes.retain(|id| partial.contains(id) && *id != carried.current);
    let is_plain = |id: &NodeId| match (
        through.get(id),
        graph[*id].op,
        graph[*id].args.map(|arg| partial.contains(&arg)),
    ) {
        (Some(&(nested, index)), ..) => is_sum(graph, nested, index),
        (_, Op::Math(Prim::Add | Prim::LooseAdd), [a, b, _]) => a != b,
        (_, Op::Math(Prim::Sub | Prim::LooseSub), [true, false, _])
        | (_, Op::Select, [false, true, true]) => true,
        _ => false,
    };
    partial.contains(&carried.next)
        && nodes.iter().all(is_plain)
        && !operands.iter().any(|id| partial.contains(id))
}
