//! Writes the statements: a loop for each repeat, in order, and then the writes that are left.

use super::repeats::Repeat;
use super::sequence::{Item, LEAF, Sequence};
use crate::graph::{Block, Carried, Graph, NodeId, Op, Write};
use crate::roll::builder::{Array, LoopBuilder, are_same, joint_dependence};
use crate::roll::rolled::{LoopReport, Rolled, store};
use indexmap::IndexMap;
use std::ops::Range;

pub fn emit(graph: &mut Graph, sequence: &Sequence, repeats: &[Repeat]) -> Rolled {
    let is_unlisted = |write: &Write| sequence.positions[write.value.index()] == LEAF;
    let mut program = Program {
        renamed: (0..sequence.positions.len() as u32).map(NodeId).collect(),
        left: sequence.writes.iter().copied().filter(is_unlisted).collect(),
        block: Vec::new(),
        reports: Vec::new(),
        graph,
        sequence,
    };
    let mut done: usize = 0;
    for &repeat in repeats {
        program.straight(done..repeat.start);
        Step::new(&mut program, repeat).emit();
        done = repeat.end();
    }
    program.straight(done..sequence.items.len());
    let Program { graph, mut block, reports, left, .. } = program;
    block.extend(left.into_iter().map(|write| store(graph, write)));
    Rolled::new(graph, block, reports)
}

struct Program<'a> {
    graph: &'a mut Graph,
    sequence: &'a Sequence<'a>,
    /// By node: what stands for it outside the loops.
    renamed: Vec<NodeId>,
    left: Vec<Write>,
    block: Block,
    reports: Vec<LoopReport>,
}

impl Program<'_> {
    fn straight(&mut self, positions: Range<usize>) {
        for &item in &self.sequence.items[positions] {
            match item {
                Item::Operation(id) => {
                    self.renamed[id.index()] =
                        self.graph.rebuild(id, |operand| self.renamed[operand.index()]);
                }
                Item::Write(at) => {
                    let write = self.sequence.writes[at];
                    self.left.push(Write { value: self.renamed[write.value.index()], ..write });
                }
            }
        }
    }
}

/// The body of one repeat's loop. Its tables are by offset in the step.
struct Step<'a, 'b> {
    program: &'a mut Program<'b>,
    repeat: Repeat,
    builder: LoopBuilder,
    nodes: Vec<NodeId>,
    /// The item's value one step ago, two steps ago, and so on.
    history: Vec<Vec<Carried>>,
    /// What stands for the leaves that differ from step to step.
    leaves: IndexMap<Vec<NodeId>, NodeId>,
}

impl<'a, 'b> Step<'a, 'b> {
    fn new(program: &'a mut Program<'b>, repeat: Repeat) -> Self {
        let builder = LoopBuilder::new(program.graph, repeat.trips);
        let history: Vec<Vec<Carried>> = vec![Vec::new(); repeat.period];
        Self { program, repeat, builder, nodes: Vec::new(), history, leaves: IndexMap::new() }
    }

    fn emit(mut self) {
        for offset in 0..self.repeat.period {
            let node = self.item(offset);
            self.nodes.push(node);
        }
        let mut after: Block = Vec::new();
        for offset in 0..self.repeat.period {
            self.export(offset, &mut after);
            let mut next = self.nodes[offset];
            for &carried in &self.history[offset] {
                self.builder.carry(Carried { next, ..carried });
                next = carried.current;
            }
        }
        self.builder.finish(&mut self.program.block, &mut self.program.reports);
        self.program.block.append(&mut after);
    }

    fn item(&mut self, offset: usize) -> NodeId {
        let sequence = self.program.sequence;
        let arity = sequence.operands(self.program.graph, self.repeat.start + offset).len();
        let operands: Vec<NodeId> = (0..arity).map(|slot| self.operand(offset, slot)).collect();
        let graph: &mut Graph = self.program.graph;
        if let Item::Operation(id) = sequence.items[self.repeat.start + offset] {
            let node = graph.apply(graph[id].op, &operands);
            graph.name_after(node, &[id]);
            return node;
        }
        let write = |at: usize| {
            if let Item::Write(write) = sequence.items[at] { Some(write) } else { None }
        };
        let taken: Vec<usize> = self.repeat.positions(offset).filter_map(write).collect();
        self.builder.write(graph, sequence.writes, taken, operands[0]);
        operands[0]
    }

    fn operand(&mut self, offset: usize, slot: usize) -> NodeId {
        let Repeat { start, period, .. } = self.repeat;
        let sequence = self.program.sequence;
        let member = |at: usize| sequence.operands(self.program.graph, at)[slot];
        let first = member(start + offset);
        match sequence.positions[first.index()] {
            LEAF => self.leaf(self.repeat.positions(offset).map(member).collect()),
            _ if first == member(start + offset + period) => self.program.renamed[first.index()],
            made if made >= start => self.nodes[made - start],
            made => {
                let lag = (start - made).div_ceil(period);
                self.earlier(made + lag * period - start, lag)
            }
        }
    }

    fn leaf(&mut self, members: Vec<NodeId>) -> NodeId {
        if are_same(&members) {
            return members[0];
        }
        if let Some(&known) = self.leaves.get(&members) {
            return known;
        }
        let graph: &mut Graph = self.program.graph;
        let node = match graph[members[0]].op {
            Op::Float(_) | Op::Int(_) => self.builder.constants(graph, &members),
            Op::Read(buffer) => {
                let indices: Vec<NodeId> =
                    members.iter().map(|&member| graph[member].args[0]).collect();
                let index = self.builder.constants(graph, &indices);
                graph.read(buffer, index)
            }
            _ => self.builder.gather(graph, &members, &mut self.program.block),
        };
        self.leaves.insert(members, node);
        node
    }

    /// The value that the item at `offset` had `lag` steps ago.
    fn earlier(&mut self, offset: usize, lag: usize) -> NodeId {
        while self.history[offset].len() < lag {
            let back = (self.history[offset].len() + 1) * self.repeat.period;
            let before = self.program.sequence.value(self.repeat.start + offset - back);
            self.extend_history(offset, self.program.renamed[before.index()]);
        }
        self.history[offset][lag - 1].current
    }

    fn extend_history(&mut self, offset: usize, initial: NodeId) {
        let mut values = self.members(offset);
        values.extend(self.history[offset].iter().map(|carried| carried.current).chain([initial]));
        let dependence = joint_dependence(self.program.graph, &values);
        self.history[offset].push(self.builder.new_carried(
            self.program.graph,
            initial,
            dependence,
        ));
    }

    fn members(&self, offset: usize) -> Vec<NodeId> {
        self.repeat.positions(offset).map(|at| self.program.sequence.value(at)).collect()
    }

    /// Hands the values of the item at `offset` to their users after the loop: the last as results,
    /// others in an array.
    fn export(&mut self, offset: usize, after: &mut Block) {
        let repeat = self.repeat;
        let sequence = self.program.sequence;
        let mut array: Option<Array> = None;
        for (step, at) in repeat
            .positions(offset)
            .enumerate()
            .filter(|&(_, at)| sequence.last_use[at] >= repeat.end())
        {
            let id = sequence.value(at);
            let lag = repeat.trips - step;
            if lag == 1 && self.history[offset].is_empty() && array.is_none() {
                let unused = self.program.graph.zero(self.program.graph[id].ty);
                self.extend_history(offset, unused);
            }
            self.program.renamed[id.index()] = match self.history[offset].get(lag - 1) {
                Some(carried) => carried.result,
                None => array.get_or_insert_with(|| self.record(offset)).load_at(
                    self.program.graph,
                    step,
                    after,
                ),
            };
        }
    }

    /// An array that the loop fills with the item's value in every step.
    fn record(&mut self, offset: usize) -> Array {
        let members = self.members(offset);
        let array = Array::for_values(self.program.graph, &members);
        self.builder.stage(self.program.graph, array, self.builder.counter(), self.nodes[offset]);
        array
    }
}
