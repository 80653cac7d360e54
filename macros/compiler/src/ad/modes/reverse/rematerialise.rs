//! The model's values as the reverse sweep sees them: as they are, computed again, loaded again, or
//! from a tape.

use crate::ad::thresholds::MIN_TAPED_COST;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, IntOp, Label, Loop, LoopId, NodeId, Op, Stmt,
    Ty, operands_within,
};
use indexmap::IndexMap;

/// A loop whose reverse sweep is a loop of its own.
pub struct ReversedLoop {
    pub forward: LoopId,
    pub reverse: LoopId,
    /// The forward loop's counter, in the reverse loop.
    pub iteration: NodeId,
    pub tapes_costly: bool,
    /// Where an iteration's values are in the tape. `None` if the tape is a stack.
    pub slot: Option<Slot>,
    /// The loads that give the same value when they are done again.
    pub repeatable: IndexMap<NodeId, (BufferId, NodeId)>,
    /// Each value from the tape, and the variable that holds it. Flags are held as integers.
    taped: Vec<(NodeId, NodeId)>,
    loads: Block,
}

/// An iteration's number among all that its loop runs within the reversed loops around it.
#[derive(Clone, Copy)]
pub struct Slot {
    forward: NodeId,
    reverse: NodeId,
    /// How many there are up to the end of this run of the loop, unless it may stop early.
    end: Option<NodeId>,
}

#[derive(Default)]
pub struct Rematerialiser {
    pub reversed_loops: Vec<ReversedLoop>,
    known: IndexMap<NodeId, NodeId>,
    stacks: IndexMap<Ty, BufferId>,
}

impl ReversedLoop {
    pub fn new(forward: LoopId, reverse: LoopId, iteration: NodeId) -> Self {
        Self {
            forward,
            reverse,
            iteration,
            tapes_costly: false,
            slot: None,
            repeatable: IndexMap::new(),
            taped: Vec::new(),
            loads: Vec::new(),
        }
    }
}

impl Rematerialiser {
    pub fn enter(&mut self, counter: NodeId, reversal: ReversedLoop) {
        self.known.insert(counter, reversal.iteration);
        self.reversed_loops.push(reversal);
    }

    /// For a loop that is about to be entered. Inner loops must always run, and always for the same
    /// number of trips.
    pub fn slot(
        &self,
        graph: &mut Graph,
        looped: &Loop,
        iteration: NodeId,
        is_conditional: bool,
    ) -> Option<Slot> {
        let (Some(outermost), Some(parent)) =
            (self.reversed_loops.first(), self.reversed_loops.last())
        else {
            let end = looped.stop.is_none().then_some(looped.trips);
            return Some(Slot { forward: looped.counter, reverse: iteration, end });
        };
        let is_regular = looped.stop.is_none()
            && !is_conditional
            && graph.depth(graph[looped.trips].scope) < graph.depth(outermost.forward);
        let around = parent.slot.filter(|_| is_regular)?;
        let mut within = |run: NodeId, offset: NodeId| {
            let first = graph.integer(IntOp::Mul, run, looped.trips);
            graph.integer(IntOp::Add, first, offset)
        };
        Some(Slot {
            forward: within(around.forward, looped.counter),
            reverse: within(around.reverse, iteration),
            end: Some(within(around.forward, looped.trips)),
        })
    }

    fn reversal_of(&self, graph: &Graph, id: NodeId) -> Option<usize> {
        self.reversed_loops.iter().position(|reversal| reversal.forward == graph[id].scope)
    }

    pub fn value(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        if self.reversed_loops.is_empty() {
            return root;
        }
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            let Some(level) = self.reversal_of(graph, id).filter(|_| !self.known.contains_key(&id))
            else {
                pending.pop();
                continue;
            };
            let node = graph[id];
            let reversal = &self.reversed_loops[level];
            let load = reversal.repeatable.get(&id).copied();
            let is_costly = reversal.tapes_costly
                && matches!(node.op, Op::Math(prim) if prim.cost() >= MIN_TAPED_COST);
            let is_taped = is_costly || (node.op == Op::Var && load.is_none());
            let needs = node.operands().iter().copied().chain(load.map(|load| load.1));
            let missing: Vec<NodeId> = needs
                .filter(|need| {
                    !is_taped
                        && self.reversal_of(graph, *need).is_some()
                        && !self.known.contains_key(need)
                })
                .collect();
            if !missing.is_empty() {
                pending.extend(missing);
                continue;
            }
            let rematerialised = |id: NodeId| self.known.get(&id).copied().unwrap_or(id);
            let again = if is_taped || load.is_some() {
                let index = load.map(|load| rematerialised(load.1));
                let ty = if node.ty == Ty::Bool { Ty::Int } else { node.ty };
                let reversal = &mut self.reversed_loops[level];
                let var = graph.var(ty, reversal.reverse, node.dependence);
                match load.zip(index) {
                    Some(((buffer, _), index)) => {
                        reversal.loads.push(Stmt::Load { var, buffer, index })
                    }
                    None => reversal.taped.push((id, var)),
                }
                let zero = graph.int(0);
                if node.ty == Ty::Bool { graph.compare(Op::Less, zero, var) } else { var }
            } else {
                graph.rebuild(id, rematerialised)
            };
            self.known.insert(id, again);
        }
        self.known.get(&root).copied().unwrap_or(root)
    }

    /// Ends the innermost reversal: `forward` tapes what `reverse` turns out to need. Returns what
    /// must run before `forward`.
    pub fn leave(&mut self, graph: &mut Graph, forward: &mut Loop, reverse: &mut Loop) -> Block {
        let Some(reversal) = self.reversed_loops.pop() else { return Vec::new() };
        let mut roots: Vec<NodeId> = reverse.closing_operands().collect();
        roots.extend(operands_within(&reverse.body));
        let mut needed = graph.backward_slice(&roots, |id| graph[id].scope == LoopId::TOP);
        let mut recovered: Block = Vec::new();
        for load in reversal.loads.into_iter().rev() {
            if let Stmt::Load { var, index, .. } = load
                && needed.contains(&var)
            {
                needed.extend(graph.backward_slice(&[index], |id| graph[id].scope == LoopId::TOP));
                recovered.push(load);
            }
        }
        let mut before: Block = Vec::new();
        for (mut value, var) in reversal.taped.into_iter().filter(|(_, var)| needed.contains(var)) {
            if graph[value].ty == Ty::Bool {
                let zero = graph.int(0);
                let one = graph.int(1);
                value = graph.select(value, one, zero);
            }
            let ty = graph[var].ty;
            let dependence = graph[var].dependence;
            // Unlike a stack, an array can be written and read on lanes.
            if let Some(Slot { forward: written, reverse: read, end: Some(len) }) = reversal.slot {
                let buffer = graph.new_buffer(ty, BufferKind::Temporary, None, dependence);
                graph.label(buffer, Label::Tape);
                before.push(Stmt::Reserve { buffer, len });
                forward.body.push(Stmt::Store { buffer, index: written, value });
                recovered.push(Stmt::Load { var, buffer, index: read });
            } else {
                let new_stack = || {
                    graph.new_buffer(ty, BufferKind::Stack, None, Dependence::Active.of_type(ty))
                };
                let buffer = *self.stacks.entry(ty).or_insert_with(new_stack);
                graph.label(buffer, Label::Tape);
                forward.body.push(Stmt::Push { buffer, value });
                recovered.push(Stmt::Pop { var, buffer });
            }
        }
        reverse.body.splice(0..0, recovered.into_iter().rev());
        before
    }
}
