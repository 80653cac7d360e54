//! Turns loops back into straight code, by putting in each value of the counter.

use crate::graph::{BufferId, BufferKind, Graph, LoopId, NodeId, Op, Prim, Stmt, Ty, Write};
use indexmap::IndexMap;

/// The writes to outputs, in the order of their places.
pub fn unroll(graph: &mut Graph, block: &[Stmt]) -> Vec<Write> {
    let mut unroller = Unroller { graph, values: IndexMap::new(), memory: IndexMap::new() };
    unroller.block(block);
    let Unroller { graph, memory, .. } = unroller;
    let outputs = memory
        .into_iter()
        .filter(|((buffer, _), _)| graph.buffer(*buffer).kind == BufferKind::Output);
    let mut writes: Vec<Write> =
        outputs.map(|((buffer, index), value)| Write { buffer, index, value }).collect();
    writes.sort_by_key(|write| (write.buffer, write.index));
    writes
}

/// `writes` with each `a - constant` as `a + -constant`, which is how a term comes back from an
/// array.
pub fn adding_constants(graph: &mut Graph, writes: &[Write]) -> Vec<Write> {
    let mut renamed: IndexMap<NodeId, NodeId> = IndexMap::new();
    for id in
        graph.backward_slice(&writes.iter().map(|write| write.value).collect::<Vec<_>>(), |_| false)
    {
        let mut rebuilt = graph.rebuild(id, |operand| renamed[&operand]);
        let [a, b, _] = graph[rebuilt].args;
        if graph[rebuilt].op == Op::Math(Prim::Sub) && graph[b].is_constant() {
            let negated = graph.neg(b);
            rebuilt = graph.math(Prim::Add, &[a, negated]);
        }
        renamed.insert(id, rebuilt);
    }
    writes.iter().map(|&write| Write { value: renamed[&write.value], ..write }).collect()
}

struct Unroller<'a> {
    graph: &'a mut Graph,
    values: IndexMap<NodeId, NodeId>,
    memory: IndexMap<(BufferId, usize), NodeId>,
}

impl Unroller<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match *stmt {
                Stmt::Load { var, buffer, index } => {
                    let place = self.place(buffer, index);
                    self.values.insert(var, self.memory[&place]);
                }
                Stmt::Store { buffer, index, value } => {
                    let place = self.place(buffer, index);
                    let value = self.value(value);
                    assert!(
                        self.memory.insert(place, value).is_none(),
                        "{place:?} is stored twice"
                    );
                }
                Stmt::Loop(ref looped) => {
                    let mut state: Vec<NodeId> =
                        looped.carried.iter().map(|c| self.value(c.initial)).collect();
                    for counter in 0..self.graph.as_int(looped.trips).unwrap() {
                        self.values.retain(|&id, _| self.graph[id].scope == LoopId::TOP);
                        self.values.insert(looped.counter, self.graph.int(counter));
                        for (carried, value) in looped.carried.iter().zip(state) {
                            self.assign(carried.current, value);
                        }
                        self.block(&looped.body);
                        state =
                            looped.carried.iter().map(|carried| self.value(carried.next)).collect();
                    }
                    looped
                        .carried
                        .iter()
                        .zip(state)
                        .for_each(|(carried, value)| self.assign(carried.result, value));
                }
                _ => panic!("unexpected {stmt:?}"),
            }
        }
    }

    fn assign(&mut self, var: NodeId, value: NodeId) {
        assert!(
            self.graph[var].dependence >= self.graph[value].dependence,
            "{var:?} hides a dependence"
        );
        self.values.insert(var, value);
    }

    fn place(&mut self, buffer: BufferId, index: NodeId) -> (BufferId, usize) {
        let index = self.value(index);
        let index = self.graph.as_int(index).unwrap() as usize;
        assert!(index < self.graph.buffer(buffer).len.unwrap());
        (buffer, index)
    }

    fn value(&mut self, root: NodeId) -> NodeId {
        for id in self.graph.backward_slice(&[root], |id| self.values.contains_key(&id)) {
            let rebuilt = self.graph.rebuild(id, |operand| self.values[&operand]);
            self.values.insert(id, self.without_plumbing(id, rebuilt));
        }
        self.values[&root]
    }

    /// Applies two identities that the graph does not know: a loose sum's start, and a bool's trip
    /// through memory.
    fn without_plumbing(&self, id: NodeId, rebuilt: NodeId) -> NodeId {
        let graph = &*self.graph;
        let [a, b, _] = graph[rebuilt].args;
        match graph[rebuilt].op {
            Op::Math(Prim::LooseAdd) if graph[a].op == Op::Float((-0f64).to_bits()) => b,
            Op::Equal if id != rebuilt && graph[a].op == Op::Select && graph[a].ty == Ty::Int => {
                graph[a].args[0]
            }
            _ => rebuilt,
        }
    }
}
