//! What the reverse sweep must know about a program before it starts.

use super::seeds::{OutputRange, Seeds};
use crate::graph::{
    BufferId, Graph, IntOp, Loop, Mentions, NodeId, Op, Prim, Stmt, operands_within,
};
use indexmap::{IndexMap, IndexSet};

pub struct Survey {
    /// The buffers from which a value with a derivative is loaded.
    pub loaded: IndexSet<BufferId>,
    /// Passive code may write through what it is lent, at any later time.
    pub lent: IndexSet<BufferId>,
    pub mentions: Mentions,
    /// Whether anything is conditional, so that a zero adjoint may belong to a side that was not
    /// taken.
    pub has_choices: bool,
    stores: IndexMap<BufferId, Vec<Store>>,
    /// The variables and the counters, in the order of their definitions.
    order: IndexSet<NodeId>,
    /// Of the graph, before the sweep has added any.
    node_count: usize,
}

struct Store {
    index: NodeId,
    /// The counters and trip counts of the loops around it, outermost first.
    loops: Vec<(NodeId, NodeId)>,
}

impl Survey {
    pub fn of(graph: &Graph, block: &[Stmt], epilogue: &[Stmt], seeds: &Seeds) -> Self {
        let mut survey = Survey {
            loaded: IndexSet::new(),
            lent: IndexSet::new(),
            mentions: Mentions::of(block),
            has_choices: false,
            stores: IndexMap::new(),
            order: IndexSet::new(),
            node_count: graph.node_count(),
        };
        block.iter().for_each(|stmt| survey.visit(graph, stmt, &mut Vec::new()));
        let mut later: Vec<BufferId> = seeds.ranges.iter().map(|range| range.buffer).collect();
        for stmt in epilogue {
            stmt.walk(&mut |inner| later.extend(inner.residual_buffers().chain(inner.buffer())));
        }
        later.into_iter().for_each(|buffer| survey.mentions.read_later(buffer));
        let mut roots = operands_within(block);
        roots.extend(seeds.scalars.iter().map(|seed| seed.0));
        let is_choice =
            |id: &NodeId| matches!(graph[*id].op, Op::Select | Op::Math(Prim::Max | Prim::Min));
        survey.has_choices |=
            graph.backward_slice(&roots, |id| !graph.is_active(id)).iter().any(is_choice);
        survey
    }

    fn visit(&mut self, graph: &Graph, stmt: &Stmt, loops: &mut Vec<(NodeId, NodeId)>) {
        match stmt {
            Stmt::Load { var, buffer, .. } if graph.is_active(*var) => {
                self.loaded.extend([*buffer])
            }
            Stmt::Store { buffer, index, .. } => {
                let store = Store { index: *index, loops: loops.clone() };
                self.stores.entry(*buffer).or_default().push(store);
            }
            Stmt::Residual(_) => self.lent.extend(stmt.residual_buffers()),
            Stmt::Branch(branch) => {
                self.has_choices |=
                    stmt.contains(|inner| matches!(inner, Stmt::Store { .. } | Stmt::Loop(_)));
                let sides = branch.then.iter().chain(&branch.otherwise);
                sides.for_each(|inner| self.visit(graph, inner, loops));
            }
            Stmt::Loop(looped) => {
                self.order.insert(looped.counter);
                loops.push((looped.counter, looped.trips));
                looped.body.iter().for_each(|inner| self.visit(graph, inner, loops));
                loops.pop();
            }
            _ => {}
        }
        stmt.for_each_definition(|var| self.order.extend([var]));
    }

    /// Whether `id` is a variable that has no value yet when `looped` starts.
    pub fn is_defined_later(&self, graph: &Graph, id: NodeId, looped: &Loop) -> bool {
        graph[id].op == Op::Var
            && (id.index() >= self.node_count
                || self.order.get_index_of(&id) > self.order.get_index_of(&looped.counter))
    }

    /// Whether `range` is all of its buffer that is ever stored: the whole of a fixed one, or what
    /// one loop fills.
    pub fn is_filled(&self, graph: &Graph, range: &OutputRange) -> bool {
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

        let (base, _) = graph.base_and_offset(first.index);
        let mut offsets: Vec<i64> = Vec::new();
        for store in std::iter::once(first).chain(others) {
            let (own, offset) = graph.base_and_offset(store.index);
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
