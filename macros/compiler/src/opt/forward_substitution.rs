//! Replaces the loads of arrays that loops fill element by element with the formulas of those
//! elements.
//!
//! A model that computes its fluxes first and then their differences becomes a stencil that way, at
//! the price of computing each flux wherever it is read.
//!
//! ```text
//! for i { f[i] = x[i] * x[i] }      =>  for i { y[i] = x[i + 1] * x[i + 1] - x[i] * x[i] }
//! for i { y[i] = f[i + 1] - f[i] }
//! ```

use super::thresholds::MAX_SUBSTITUTED_NODES;
use crate::graph::loose::both;
use crate::graph::{
    Block, BufferId, BufferKind, Graph, IntOp, Loop, LoopId, NodeId, Op, Stmt, operands_within,
};
use crate::trace::{Model, Output};
use indexmap::{IndexMap, IndexSet};

/// One store: to `count` elements from `first` on, where `guard` holds.
#[derive(Clone, Copy)]
struct Layer {
    buffer: BufferId,
    first: NodeId,
    count: NodeId,
    /// What `guard` and `value` call the distance from `first`, if the store is in a loop.
    counter: Option<NodeId>,
    guard: Option<NodeId>,
    value: NodeId,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    /// The counter and the trips of the innermost loop.
    looped: Option<(NodeId, NodeId)>,
    guard: Option<NodeId>,
    /// Whether a store here can be a layer: outside branches and loops, or in one outermost loop
    /// that runs to its end.
    is_plain: bool,
}

struct Inliner<'a> {
    graph: &'a mut Graph,
    /// Their stores stay.
    outputs: Vec<BufferId>,
    memories: &'a [(BufferId, NodeId)],
    layers: Vec<Layer>,
    /// The buffers that are loaded anywhere.
    loaded: IndexSet<BufferId>,
    renamed: IndexMap<NodeId, NodeId>,
    copied: usize,
}

/// `body` without loads and without temporary arrays, if it has loads and all of them have
/// formulas.
pub fn without_loads(model: &mut Model, body: &[Stmt]) -> Option<Block> {
    let mut loaded: IndexSet<BufferId> = IndexSet::new();
    let mut vars: IndexSet<NodeId> = IndexSet::new();
    for stmt in body {
        stmt.walk(&mut |inner| {
            if let Stmt::Load { var, buffer, .. } = *inner {
                loaded.insert(buffer);
                vars.insert(var);
            }
        });
    }
    let mut outputs: Vec<BufferId> = Vec::new();
    let mut needed = operands_within(&model.epilogue);
    for output in &model.outputs {
        let Output::Memory { buffer, start, len } = *output else { return None };
        outputs.push(buffer);
        needed.extend([start, len]);
    }
    needed.extend(model.writes.iter().map(|write| write.value));
    let is_inner = |buffer: BufferId| loaded.contains(&buffer) && !outputs.contains(&buffer);
    let is_lent = |stmt: &Stmt| stmt.residual_buffers().any(|buffer| loaded.contains(&buffer));
    let is_shared =
        |stmt: &Stmt| stmt.buffer().into_iter().chain(stmt.residual_buffers()).any(is_inner);
    let is_closed = !loaded.is_empty()
        && loaded.iter().all(|&buffer| {
            !is_inner(buffer) || model.graph.buffer(buffer).kind == BufferKind::Temporary
        })
        && !body.iter().any(|stmt| stmt.contains(is_lent))
        && !model.prologue.iter().chain(&model.epilogue).any(|stmt| stmt.contains(is_shared))
        && !model.graph.backward_slice(&needed, |_| false).iter().any(|id| vars.contains(id));
    is_closed.then_some(())?;

    let Model { graph, memories, .. } = model;
    let mut inliner = Inliner {
        graph,
        outputs,
        memories,
        layers: Vec::new(),
        loaded,
        renamed: IndexMap::new(),
        copied: 0,
    };
    inliner.block(body, Place { looped: None, guard: None, is_plain: true })
}

impl Inliner<'_> {
    fn value(&mut self, id: NodeId) -> NodeId {
        self.graph.substitute(id, &mut self.renamed)
    }

    fn block(&mut self, block: &[Stmt], place: Place) -> Option<Block> {
        let mut out: Block = Vec::new();
        for mut stmt in block.iter().cloned() {
            match &mut stmt {
                Stmt::Branch(branch) => {
                    branch.condition = self.value(branch.condition);
                    let conditions = [branch.condition, self.graph.not(branch.condition)];
                    for (side, condition) in
                        [&mut branch.then, &mut branch.otherwise].into_iter().zip(conditions)
                    {
                        let guard = both(self.graph, place.guard, Some(condition));
                        let is_plain = place.is_plain && place.looped.is_some();
                        *side = self.block(side, Place { guard, is_plain, ..place })?;
                    }
                }
                Stmt::Loop(looped) => self.repeat(looped, place)?,
                _ => stmt.replace_operands(&mut |id| self.value(id)),
            }
            let buffer = stmt.buffer().filter(|buffer| self.loaded.contains(buffer));
            match (&stmt, buffer) {
                (_, None) | (Stmt::Reserve { .. }, _) => {}
                (&Stmt::Load { var, index, .. }, Some(buffer)) => {
                    let formula = self.element(buffer, index)?;
                    self.renamed.insert(var, formula);
                    continue;
                }
                (&Stmt::Store { index, value, .. }, Some(buffer)) => {
                    self.add_layer(buffer, index, value, place)?
                }
                _ => return None,
            }
            out.extend(buffer.is_none_or(|buffer| self.outputs.contains(&buffer)).then_some(stmt));
        }
        Some(out)
    }

    fn repeat(&mut self, looped: &mut Loop, around: Place) -> Option<()> {
        keeps_iterations_apart(looped, &self.loaded).then_some(())?;
        looped.trips = self.value(looped.trips);
        let is_plain = around.is_plain && around.looped.is_none() && looped.stop.is_none();
        looped.body = self.block(
            &looped.body,
            Place { looped: Some((looped.counter, looped.trips)), is_plain, ..around },
        )?;
        for carried in &mut looped.carried {
            (carried.initial, carried.next) =
                (self.value(carried.initial), self.value(carried.next));
        }
        looped.stop = looped.stop.map(|stop| self.value(stop));
        Some(())
    }

    fn add_layer(
        &mut self,
        buffer: BufferId,
        index: NodeId,
        value: NodeId,
        place: Place,
    ) -> Option<()> {
        place.is_plain.then_some(())?;
        let graph: &mut Graph = self.graph;
        let one = graph.int(1);
        let mut layer =
            Layer { buffer, first: index, count: one, counter: None, guard: place.guard, value };
        if let Some((counter, trips)) = place.looped {
            let roots: Vec<NodeId> = place.guard.into_iter().chain([value]).collect();
            let varying = graph.backward_slice(&roots, |id| graph[id].scope == LoopId::TOP);
            varying.iter().all(|&id| graph[id].op != Op::Var || id == counter).then_some(())?;
            let first = graph.affine(index, counter).filter(|index| index.step == one)?.start;
            let zero = graph.int(0);
            layer =
                Layer { first, count: graph.int_max(trips, zero), counter: Some(counter), ..layer };
        }
        self.layers.push(layer);
        Some(())
    }

    /// What the layers so far leave at `index`.
    fn element(&mut self, buffer: BufferId, index: NodeId) -> Option<NodeId> {
        let zero = self.graph.int(0);
        // A temporary is never read where it has not been written, but the caller's memory may be.
        let is_temporary = self.graph.buffer(buffer).kind == BufferKind::Temporary;
        let whole = self
            .memories
            .iter()
            .find(|memory| memory.0 == buffer)
            .map(|memory| self.graph.int_max(memory.1, zero));
        let mut element: Option<NodeId> = None;
        for layer in self.layers.iter().filter(|layer| layer.buffer == buffer) {
            let graph: &mut Graph = self.graph;
            let distance = graph.integer(IntOp::Sub, index, layer.first);
            let mut copies: IndexMap<NodeId, NodeId> =
                layer.counter.map(|counter| (counter, distance)).into_iter().collect();
            let value = graph.substitute(layer.value, &mut copies);
            let guard = layer.guard.map(|guard| graph.substitute(guard, &mut copies));
            self.copied += copies.len();
            (self.copied <= MAX_SUBSTITUTED_NODES).then_some(())?;
            let covers_all =
                layer.guard.is_none() && layer.first == zero && Some(layer.count) == whole;
            element = match element {
                _ if covers_all => Some(value),
                None => is_temporary.then_some(value),
                Some(earlier) => {
                    let is_within = graph.compare(Op::LessUnsigned, distance, layer.count);
                    let applies = guard.map_or(is_within, |guard| graph.and(is_within, guard));
                    Some(graph.select(applies, value, earlier))
                }
            };
        }
        element
    }
}

/// Whether each buffer among `loaded` that the loop stores to is accessed at one index only.
fn keeps_iterations_apart(looped: &Loop, loaded: &IndexSet<BufferId>) -> bool {
    let mut accesses: IndexMap<BufferId, (NodeId, bool, bool)> = IndexMap::new();
    for stmt in &looped.body {
        stmt.walk(&mut |inner| {
            if let Stmt::Load { buffer, index, .. } | Stmt::Store { buffer, index, .. } = *inner {
                let (first, differs, is_stored) =
                    accesses.entry(buffer).or_insert((index, false, false));
                *differs |= *first != index;
                *is_stored |= matches!(inner, Stmt::Store { .. });
            }
        });
    }
    accesses.iter().all(|(buffer, &(_, differs, is_stored))| {
        !(loaded.contains(buffer) && differs && is_stored)
    })
}
