//! Equalities whose general side has loops, writes memory or chooses an index.
//!
//! A slice of the model first finds whether any of them holds at this point alone. Only then is the
//! whole model tried, without derivatives and in memory of its own: as it is, and then with one
//! such equality after another counted as false. The model runs with those that have left its
//! outputs as they were, and in the end gets the values of the first try.
//!
//! ```text
//! if b != 0 { y[i] += a * b }  =>  skip = b == 0, unless a trial without that left y alone
//!                                  if !skip { y[i] += a * b }
//! ```

use super::copy::{Copier, Run, is_sink};
use super::edit::{rarely, rewrite_each, stop_gradient, walk, walk_onward, when};
use super::isolation::{Equality, Tangents, conditions};
use super::sources::{Item, Sources, outer_changes, slice, written_buffer};
use super::tangents::{agrees, magnitude};
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Effect, Graph, IntOp, Loop, LoopId, NodeId, Op,
    ResidualCode, Stmt, Ty, operands_within,
};
use crate::trace::{Model, Output};
use indexmap::{IndexMap, IndexSet};

const GENERAL_EFFECTS: &str = "where this equality holds at one point alone, the derivatives come \
    from its other side, but that has effects, or passive calls that may have";
const OTHER_EFFECTS: &str = "where this equality holds at one point alone, the model must be \
    tried out with its other side, but it has effects, or passive calls that may have";
const WAY_OUT: &str = "move those to the start of the model, or ask for the side taken, as in \
    `rolldiff::stop_gradient(x) == 0.0`";

/// The results of the model that a trial compares.
pub struct Plan {
    /// Each buffer, with the start and the length of its range.
    ranges: Vec<(BufferId, NodeId, NodeId)>,
    scalars: Vec<NodeId>,
    /// How many of the statements of residual code at the top level come before the trial, and
    /// serve it too.
    pub shared: usize,
}

/// Where the first try has left the model's true values, which replace those of the final run.
pub struct Restore {
    is_needed: NodeId,
    /// Where the scalars are, by their position among the writes and the epilogue's operands.
    values: Vec<Option<NodeId>>,
    block: Block,
    /// Each buffer, and where its first try is.
    ranges: Vec<(BufferId, BufferId)>,
}

fn is_residual_only(stmt: &Stmt) -> bool {
    !stmt.contains(|inner| inner.buffer().is_some() || matches!(inner, Stmt::Loop(_)))
}

fn has(block: &[Stmt], test: &dyn Fn(&Stmt, &Effect) -> bool) -> bool {
    let mut found = false;
    walk_onward(block, &mut |stmt| {
        found |= matches!(stmt, Stmt::Residual(ResidualCode { effect, .. }) if test(stmt, effect))
    });
    found
}

fn results(model: &Model) -> Vec<NodeId> {
    model.writes.iter().map(|write| write.value).chain(operands_within(&model.epilogue)).collect()
}

/// Fails unless the model can be tried out unnoticed.
pub fn plan(model: &Model, equalities: &[Equality]) -> syn::Result<Option<Plan>> {
    let Some(first) = equalities.first() else { return Ok(None) };
    let refuse = |equality: &Equality, why: &str| {
        Err(syn::Error::new(equality.span, format!("{why}; {WAY_OUT}")))
    };
    let graph = &model.graph;
    let sources = Sources::of(&model.body);
    let masks = conditions(graph, equalities);
    let is_noticed = |_: &Stmt, effect: &Effect| matches!(effect, Effect::Prints | Effect::Lasting);
    let mut culprit = None;
    walk(&model.body, &mut |stmt| {
        let (condition, blocks) = match stmt {
            Stmt::Branch(branch) => (Some(branch.condition), [&branch.then[..], &branch.otherwise]),
            Stmt::Loop(looped) => (looped.stop, [&looped.body[..], &[]]),
            _ => return,
        };
        let mask = condition.and_then(|condition| masks.get(&condition));
        culprit = culprit.or(mask.filter(|_| blocks.iter().any(|block| has(block, &is_noticed))));
    });
    if let Some(mask) = culprit {
        return refuse(&equalities[mask.trailing_zeros() as usize], GENERAL_EFFECTS);
    }

    let is_before = |stmt: &&Stmt| {
        is_residual_only(stmt)
            && graph
                .backward_slice(&operands_within(std::slice::from_ref(stmt)), |_| false)
                .iter()
                .all(|id| !model.hints.equalities.contains_key(id))
    };
    let shared = model.body.iter().take_while(is_before).count();
    let last = model
        .body
        .iter()
        .rposition(|stmt| !is_sink(stmt))
        .map_or(shared, |last| shared.max(last + 1));
    let rest = &model.body[shared..last];
    let mut ranges: Vec<_> =
        model.memories.iter().map(|&(buffer, len)| (buffer, NodeId::NONE, len)).collect();
    for output in &model.outputs {
        if let Output::Memory { buffer, start, len } = *output
            && model.memories.iter().all(|memory| memory.0 != buffer)
        {
            ranges.push((buffer, start, len));
        }
    }
    let mut written = IndexSet::new();
    walk(rest, &mut |stmt| written.extend(written_buffer(stmt)));
    ranges.retain(|range| written.contains(&range.0));

    // Passive data that the equalities choose, and memory other than the outputs, cannot be put
    // back.
    let mut kept: Vec<Item> = Vec::new();
    walk(&model.epilogue, &mut |stmt| {
        let buffers = stmt.buffer().into_iter().chain(stmt.residual_buffers());
        kept.extend(
            buffers
                .filter(|buffer| ranges.iter().all(|range| range.0 != *buffer))
                .map(Item::Buffer),
        );
        if let Stmt::Residual(residual) = stmt {
            kept.extend(residual.variables.named.iter().copied().map(Item::Name));
        }
    });
    let is_lost = sources
        .reach(graph, kept, &|_, _, _| true)
        .iter()
        .any(|item| matches!(item, Item::Node(id) if masks.contains_key(id)));
    if is_lost
        || has(rest, &|_, effect| matches!(effect, Effect::Lasting))
        || !outer_changes(rest).is_empty()
    {
        return refuse(first, OTHER_EFFECTS);
    }
    let mut defined = IndexSet::new();
    walk(&model.epilogue, &mut |stmt| stmt.for_each_definition(|var| _ = defined.insert(var)));
    let mut scalars = results(model);
    let is_late =
        graph.backward_slice(&scalars, |_| false).into_iter().fold(defined, |mut late, id| {
            late.extend(
                graph[id].operands().iter().any(|operand| late.contains(operand)).then_some(id),
            );
            late
        });
    scalars.retain(|id| {
        graph[*id].scope == LoopId::TOP
            && graph[*id].dependence != Dependence::Passive
            && !is_late.contains(id)
    });
    scalars.sort_unstable();
    scalars.dedup();
    Ok(Some(Plan { ranges, scalars, shared }))
}

fn cells(graph: &mut Graph, ty: Ty, len: Option<usize>) -> BufferId {
    graph.new_buffer(ty, BufferKind::Temporary, len, Dependence::Discrete)
}

fn load(
    graph: &mut Graph,
    buffer: BufferId,
    index: NodeId,
    scope: LoopId,
    out: &mut Block,
) -> NodeId {
    let var = graph.var(graph.buffer(buffer).ty, scope, Dependence::Discrete);
    out.push(Stmt::Load { var, buffer, index });
    var
}

/// A loop over the positions below `len`.
fn for_each(
    graph: &mut Graph,
    scope: LoopId,
    len: NodeId,
    body: &mut dyn FnMut(&mut Graph, LoopId, NodeId, &mut Block),
) -> Stmt {
    let (id, counter) = graph.new_loop(scope);
    let mut block = Vec::new();
    body(graph, id, counter, &mut block);
    Stmt::Loop(Loop::new(id, counter, len, block))
}

/// Flags in memory, which any scope can set.
#[derive(Clone, Copy)]
struct Flags(BufferId);

impl Flags {
    fn cleared(graph: &mut Graph, count: usize, out: &mut Block) -> Self {
        let flags = Self(cells(graph, Ty::Int, Some(count)));
        let no = graph.bool(false);
        for index in 0..count as i64 {
            let index = graph.int(index);
            out.push(flags.set(graph, index, no));
        }
        flags
    }

    fn set(self, graph: &mut Graph, index: NodeId, value: NodeId) -> Stmt {
        Stmt::Store { buffer: self.0, index, value: as_int(graph, value) }
    }

    fn get(self, graph: &mut Graph, index: NodeId, scope: LoopId, out: &mut Block) -> NodeId {
        let value = load(graph, self.0, index, scope, out);
        let zero = graph.int(0);
        graph.compare(Op::Less, zero, value)
    }
}

fn as_int(graph: &mut Graph, value: NodeId) -> NodeId {
    let [zero, one] = [0, 1].map(|value| graph.int(value));
    if graph[value].ty == Ty::Bool { graph.select(value, one, zero) } else { value }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    plan: &'a Plan,
    equalities: &'a [Equality],
    moves: &'a IndexMap<NodeId, NodeId>,
    /// From position 1 on, for each equality: whether it has held at this point alone, and whether
    /// it counts as false.
    hits: Flags,
    accepted: Flags,
    /// The values of the first try: the scalars that are floats, those that are not, and each
    /// range.
    floats: BufferId,
    ints: BufferId,
    saved: Vec<BufferId>,
}

/// The trial. Adds to `accepted_by` whether each equality counts as false, where it is isolated.
pub fn build(
    model: &mut Model,
    plan: &Plan,
    equalities: &[Equality],
    moves: &IndexMap<NodeId, NodeId>,
    tangents: &mut Tangents,
    accepted_by: &mut IndexMap<NodeId, NodeId>,
) -> (Block, Restore) {
    let results = results(model);
    let graph = &mut model.graph;
    let count = equalities.len() + 1;
    let mut out = Vec::new();
    let [hits, accepted] = [(); 2].map(|()| Flags::cleared(graph, count, &mut out));
    let floats = cells(graph, Ty::Float, Some(plan.scalars.len()));
    let ints = cells(graph, Ty::Int, Some(plan.scalars.len() + plan.ranges.len()));
    let saved = plan
        .ranges
        .iter()
        .map(|range| cells(graph, Ty::Float, graph.buffer(range.0).len))
        .collect();
    let mut this = Builder { graph, plan, equalities, moves, hits, accepted, floats, ints, saved };
    let body = &model.body[..];
    this.find_hits(body, &model.memories, &mut out);
    let indices: Vec<NodeId> = (0..count as i64).map(|index| this.graph.int(index)).collect();
    let has_hits = hits.get(this.graph, indices[0], LoopId::TOP, &mut out);
    out.push(when(has_hits, vec![this.tries(body, &model.memories, tangents)]));

    let mut is_needed = this.graph.bool(false);
    for (equality, &index) in equalities.iter().zip(&indices[1..]) {
        let is_accepted = accepted.get(this.graph, index, LoopId::TOP, &mut out);
        is_needed = this.graph.or(is_needed, is_accepted);
        accepted_by.extend(equality.nodes.iter().map(|&id| (id, is_accepted)));
    }
    (out, this.restore(is_needed, &results))
}

impl Builder<'_> {
    /// A copier for `body` whose memory starts as the caller's.
    fn copier(
        &mut self,
        run: Run,
        body: &[Stmt],
        memories: &[(BufferId, NodeId)],
        scope: LoopId,
        out: &mut Block,
    ) -> Copier {
        let mut copier = Copier::stopping_gradients(run);
        copier.buffers.insert(self.hits.0, self.hits.0);
        copier.own_memory(self.graph, body);
        for &(buffer, len) in
            memories.iter().filter(|memory| copier.buffers.contains_key(&memory.0))
        {
            out.push(Stmt::Reserve { buffer: copier.buffer(buffer), len });
            out.push(for_each(self.graph, scope, len, &mut |graph, id, index, out| {
                let value = load(graph, buffer, index, id, out);
                out.push(Stmt::Store { buffer: copier.buffer(buffer), index, value });
            }));
        }
        copier
    }

    fn find_hits(&mut self, body: &[Stmt], memories: &[(BufferId, NodeId)], out: &mut Block) {
        let graph = &mut *self.graph;
        let mut notes: IndexMap<LoopId, Block> = IndexMap::new();
        for (equality, index) in self.equalities.iter().zip(1..) {
            for id in &equality.nodes {
                let [any, own] = [0, index].map(|index| graph.int(index));
                let yes = graph.bool(true);
                let note = when(
                    rarely(graph, *id, self.moves[id]),
                    [any, own].map(|index| self.hits.set(graph, index, yes)).to_vec(),
                );
                notes.entry(graph[*id].scope).or_default().push(note);
            }
        }
        let mut body = rewrite_each(body.to_vec(), LoopId::TOP, &mut |mut stmt, _, out| {
            if let Stmt::Loop(looped) = &mut stmt {
                looped.body.extend(notes.swap_remove(&looped.id).unwrap_or_default());
            }
            out.push(stmt);
        });
        body.extend(notes.swap_remove(&LoopId::TOP).unwrap_or_default());
        let mut block = Vec::new();
        let copy = self
            .copier(Run::Glance, &body, memories, LoopId::TOP, &mut block)
            .block(self.graph, &body, LoopId::TOP)
            .0;
        block.extend(copy);
        // The branch is a scope for the variables of residual code.
        out.push(when(
            self.graph.bool(true),
            slice(self.graph, block, vec![Item::Buffer(self.hits.0)]),
        ));
    }

    /// Try 0 is the model as it is.
    fn tries(
        &mut self,
        body: &[Stmt],
        memories: &[(BufferId, NodeId)],
        tangents: &mut Tangents,
    ) -> Stmt {
        let (id, attempt) = self.graph.new_loop(LoopId::TOP);
        let mut outer = Vec::new();
        let mut block = Vec::new();
        let zero = self.graph.int(0);
        let no = self.graph.bool(false);
        let is_wanted = self.hits.get(self.graph, attempt, id, &mut outer);
        let is_first = self.graph.compare(Op::Equal, attempt, zero);
        let is_later = self.graph.not(is_first);
        block.push(self.accepted.set(self.graph, attempt, is_later));
        let mut general = IndexMap::new();
        for (equality, index) in self.equalities.iter().zip(1..) {
            let index = self.graph.int(index);
            let counts = self.accepted.get(self.graph, index, id, &mut block);
            general.extend(equality.nodes.iter().map(|&node| (node, counts)));
        }
        let mut copier = self.copier(Run::Trial, body, memories, id, &mut block);
        copier.counts =
            general.into_iter().map(|(node, counts)| (node, (self.moves[&node], counts))).collect();
        let (copy, runs) = copier.block(self.graph, body, id);
        block.extend(copy);

        let mut saves = Vec::new();
        let mut tests = Vec::new();
        let reject = self.accepted.set(self.graph, attempt, no);
        let require = |graph: &mut Graph, holds: NodeId, out: &mut Block| {
            out.push(when(graph.not(holds), vec![reject.clone()]))
        };
        let graph = &mut *self.graph;
        for (&scalar, index) in self.plan.scalars.iter().zip(0..) {
            let index = graph.int(index);
            let value = copier.node(graph, scalar);
            let buffer = if graph[value].ty == Ty::Float { self.floats } else { self.ints };
            saves.push(Stmt::Store { buffer, index, value: as_int(graph, value) });
            if graph[value].ty == Ty::Float {
                let derivatives: Vec<NodeId> = tangents
                    .of(graph, scalar)
                    .into_iter()
                    .map(|id| copier.node(graph, id))
                    .collect();
                let taken = load(graph, buffer, index, id, &mut tests);
                let holds = is_kept(graph, taken, value, &derivatives);
                require(graph, holds, &mut tests);
            }
        }
        for (at, &(buffer, start, len)) in self.plan.ranges.iter().enumerate() {
            let slot = graph.int((self.plan.scalars.len() + at) as i64);
            let saved = self.saved[at];
            let [start, len] = [if start == NodeId::NONE { zero } else { start }, len]
                .map(|id| copier.node(graph, id));
            let mut layers = vec![buffer];
            for sweep in &tangents.sweeps {
                layers.extend(
                    sweep.shadows.get(&layers[layers.len() - 1]).map(|shadow| shadow.buffer),
                );
            }
            let element =
                |graph: &mut Graph, layer: usize, scope: LoopId, index: NodeId, out: &mut Block| {
                    let index = graph.integer(IntOp::Add, start, index);
                    let zero = graph.float(0.0);
                    layers.get(layer).map_or(zero, |&buffer| {
                        load(graph, copier.buffer(buffer), index, scope, out)
                    })
                };
            saves.extend([
                Stmt::Store { buffer: self.ints, index: slot, value: len },
                Stmt::Reserve { buffer: saved, len },
            ]);
            saves.push(for_each(graph, id, len, &mut |graph, scope, index, out| {
                let value = element(graph, 0, scope, index, out);
                out.push(Stmt::Store { buffer: saved, index, value });
            }));
            let old_len = load(graph, self.ints, slot, id, &mut tests);
            let is_as_long = graph.compare(Op::Equal, old_len, len);
            require(graph, is_as_long, &mut tests);
            tests.push(for_each(graph, id, len, &mut |graph, scope, index, out| {
                let [value, first, second] =
                    [0, 1, 2].map(|layer| element(graph, layer, scope, index, out));
                let taken = load(graph, saved, index, scope, out);
                let holds = is_kept(graph, taken, value, &[first, second]);
                require(graph, holds, out);
            }));
        }
        let compares = Stmt::Branch(crate::graph::Branch {
            condition: is_first,
            then: saves,
            otherwise: tests,
        });
        block.push(Stmt::Branch(crate::graph::Branch {
            condition: runs,
            then: vec![compares],
            otherwise: vec![reject],
        }));
        outer.push(when(is_wanted, block));
        // A model that fails as it is must fail in the same way.
        let trips = graph.int(self.equalities.len() as i64 + 1);
        let fails = graph.not(runs);
        Stmt::Loop(Loop {
            stop: Some(graph.and(is_first, fails)),
            ..Loop::new(id, attempt, trips, outer)
        })
    }

    fn restore(&mut self, is_needed: NodeId, results: &[NodeId]) -> Restore {
        let graph = &mut *self.graph;
        let mut block = Vec::new();
        let mut loaded = Vec::new();
        let zero = graph.int(0);
        for (&scalar, index) in self.plan.scalars.iter().zip(0..) {
            let index = graph.int(index);
            let ty = graph[scalar].ty;
            let value = load(
                graph,
                if ty == Ty::Float { self.floats } else { self.ints },
                index,
                LoopId::TOP,
                &mut block,
            );
            loaded.push(if ty == Ty::Bool { graph.compare(Op::Less, zero, value) } else { value });
        }
        let values = results
            .iter()
            .map(|id| self.plan.scalars.binary_search(id).ok().map(|at| loaded[at]))
            .collect();
        Restore {
            is_needed,
            values,
            block,
            ranges: self.plan.ranges.iter().map(|range| range.0).zip(self.saved.clone()).collect(),
        }
    }
}

/// Whether an output has kept its value, with finite `derivatives`. One that was not finite before
/// cannot get worse.
fn is_kept(graph: &mut Graph, taken: NodeId, general: NodeId, derivatives: &[NodeId]) -> NodeId {
    let size = magnitude(graph, taken);
    let infinity = graph.float(f64::INFINITY);
    let was_finite = graph.compare(Op::Less, size, infinity);
    let is_same = agrees(graph, taken, general, derivatives);
    let was_lost = graph.not(was_finite);
    graph.or(was_lost, is_same)
}

impl Restore {
    pub fn apply(self, model: &mut Model) {
        let Self { is_needed, values, block, ranges } = self;
        let results = results(model);
        let graph = &mut model.graph;
        model.body.push(when(is_needed, block));
        let mut restored: IndexMap<NodeId, NodeId> = IndexMap::new();
        for (own, value) in results.into_iter().zip(values) {
            let own_value = stop_gradient(graph, own);
            restored.extend(value.map(|value| (own, graph.select(is_needed, value, own_value))));
        }
        let restore = |id: NodeId| restored.get(&id).copied().unwrap_or(id);
        model.writes.iter_mut().for_each(|write| write.value = restore(write.value));
        model.epilogue.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |id| restore(id)));
        let zero = graph.int(0);
        let mut copies = Vec::new();
        for (buffer, saved) in ranges {
            let in_place = model
                .memories
                .iter()
                .find(|memory| memory.0 == buffer)
                .map(|memory| (zero, memory.1));
            let of_output = |output: &Output| match *output {
                Output::Memory { buffer: own, start, len } if own == buffer => Some((start, len)),
                _ => None,
            };
            let Some((start, len)) = in_place.or(model.outputs.iter().find_map(of_output)) else {
                continue;
            };
            copies.push(for_each(graph, LoopId::TOP, len, &mut |graph, scope, index, out| {
                let value = load(graph, saved, index, scope, out);
                out.push(Stmt::Store {
                    buffer,
                    index: graph.integer(IntOp::Add, start, index),
                    value,
                });
            }));
        }
        model.epilogue.insert(0, when(is_needed, copies));
    }
}
