//! The model's values as the reverse sweep sees them: as they are, computed again, loaded again, or
//! from a tape.

use super::cut;
use super::slots::{Repeatable, Slot, Slots};
use crate::ad::thresholds::{MAX_CUT_NODES, MIN_TAPED_COST};
use crate::graph::{Block, Copier, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty};
use indexmap::{IndexMap, IndexSet};

/// A loop whose reverse sweep is a loop of its own.
pub struct ReversedLoop {
    forward: LoopId,
    reverse: LoopId,
    tapes_costly: bool,
    /// Each variable that comes from the tape, with the value that it stands for. Flags are held as
    /// integers.
    taped: IndexMap<NodeId, NodeId>,
    /// The same for the nodes that are computed again.
    computed: IndexMap<NodeId, NodeId>,
    loads: Block,
}

#[derive(Default)]
pub struct Rematerialiser {
    pub reversed_loops: Vec<ReversedLoop>,
    pub repeatable: Repeatable,
    pub slots: Slots,
    known: IndexMap<NodeId, NodeId>,
}

impl Rematerialiser {
    /// `iteration` is the counter of `forward`, in the loop `reverse`.
    pub fn enter(
        &mut self,
        forward: &Loop,
        reverse: LoopId,
        iteration: NodeId,
        tapes_costly: bool,
    ) {
        self.known.insert(forward.counter, iteration);
        self.reversed_loops.push(ReversedLoop {
            forward: forward.id,
            reverse,
            tapes_costly,
            taped: IndexMap::new(),
            computed: IndexMap::new(),
            loads: Block::new(),
        });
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
            let load = self.repeatable.get(&id).copied();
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
                    None => reversal.taped.extend([(var, id)]),
                }
                let zero = graph.int(0);
                if node.ty == Ty::Bool { graph.compare(Op::Less, zero, var) } else { var }
            } else {
                let again = graph.rebuild(id, rematerialised);
                self.reversed_loops[level].computed.insert(again, id);
                again
            };
            self.known.insert(id, again);
        }
        self.known.get(&root).copied().unwrap_or(root)
    }

    /// Ends the innermost reversal: `forward` tapes what `reverse` turns out to need. Returns what
    /// must run before `forward`.
    pub fn leave(&mut self, graph: &mut Graph, forward: &mut Loop, reverse: &mut Loop) -> Block {
        let slot = self.slots.current();
        let read = slot.map(|slot| self.value(graph, slot.index));
        let Some(mut reversal) = self.reversed_loops.pop() else { return Block::new() };
        reversal.tape_the_least(graph, reverse);
        let (needed, mut recovered) = reversal.needs(graph, reverse);
        for (var, mut value) in reversal.taped.into_iter().filter(|(var, _)| needed.contains(var)) {
            if graph[value].ty == Ty::Bool {
                let [zero, one] = [0, 1].map(|flag| graph.int(flag));
                value = graph.select(value, one, zero);
            }
            if let (Some(slot @ Slot { index, end: Some(len), .. }), Some(read)) = (slot, read) {
                let buffer = self.slots.array(graph, var, slot, len);
                forward.body.push(Stmt::Store { buffer, index, value });
                recovered.push(Stmt::Load { var, buffer, index: read });
            } else {
                let buffer = self.slots.stack(graph, graph[var].ty);
                forward.body.push(Stmt::Push { buffer, value });
                recovered.push(Stmt::Pop { var, buffer });
            }
        }
        reverse.body.splice(0..0, recovered.into_iter().rev());
        self.slots.leave()
    }
}

impl ReversedLoop {
    /// The nodes that `reverse` needs, and the loads among them, last first.
    fn needs(&self, graph: &Graph, reverse: &Loop) -> (IndexSet<NodeId>, Block) {
        let slice = |roots: &[NodeId]| {
            graph.backward_slice(roots, |id| !graph.changes_in(id, self.reverse))
        };
        let mut needed: IndexSet<NodeId> = slice(&reverse.inner_operands()).into_iter().collect();
        let mut loads = Block::new();
        for load in self.loads.iter().rev() {
            if let Stmt::Load { var, index, .. } = *load
                && needed.contains(&var)
            {
                needed.extend(slice(&[index]));
                loads.push(load.clone());
            }
        }
        (needed, loads)
    }

    /// Where few values are computed from many, as a Laplacian is, tapes the few.
    fn tape_the_least(&mut self, graph: &mut Graph, reverse: &mut Loop) {
        let (mut needed, loads) = self.needs(graph, reverse);
        needed.sort_unstable();
        let mut from_tape: IndexSet<NodeId> = IndexSet::new();
        let mut used = reverse.inner_operands();
        used.extend(loads.iter().filter_map(|load| Some(load.place()?.1)));
        for &id in &needed {
            let operands = graph[id].operands();
            let is_again = self.computed.contains_key(&id) || self.is_flag(graph, id);
            if self.taped.contains_key(&id)
                || (is_again && operands.iter().any(|operand| from_tape.contains(operand)))
            {
                from_tape.insert(id);
            } else {
                used.extend(operands);
            }
        }
        if from_tape.len() > MAX_CUT_NODES {
            return;
        }
        let mut copier = Copier::default();
        for id in cut::fewest(graph, &from_tape, &used) {
            if let (Some(&value), false) = (self.computed.get(&id), self.taped.contains_key(&id)) {
                let var = graph.var(graph[id].ty, self.reverse, graph[value].dependence);
                self.taped.insert(var, value);
                copier.nodes.insert(id, var);
            }
        }
        if !copier.nodes.is_empty() {
            for stmt in reverse.body.iter_mut().chain(&mut self.loads) {
                stmt.replace_operands(&mut |id| copier.value(graph, id));
            }
            reverse.carried.iter_mut().for_each(|own| own.next = copier.value(graph, own.next));
        }
    }

    /// Whether `id` decodes a flag from the tape.
    fn is_flag(&self, graph: &Graph, id: NodeId) -> bool {
        let value = graph[id].operands().last().and_then(|var| self.taped.get(var));
        graph[id].ty == Ty::Bool && value.is_some_and(|&value| graph[value].ty == Ty::Bool)
    }
}
