//! Which variables and buffers of a sweep are read after it.

use crate::graph::glue::Glue;
use crate::graph::{BufferId, NodeId, Op, Stmt};
use crate::trace::{Hints, Model, Port, Root};

/// Positions count the statements in the order of the program.
pub struct Uses {
    /// The last position that reads each node, and that mentions each buffer.
    nodes: Vec<usize>,
    buffers: Vec<usize>,
    /// Where each sweep ends.
    ends: Vec<usize>,
    position: usize,
}

impl Uses {
    pub fn of(model: &Model) -> Self {
        let graph = &model.graph;
        let mut uses = Self {
            nodes: vec![0; graph.node_count()],
            buffers: vec![0; graph.buffer_count()],
            ends: vec![0; model.hints.sweeps.len()],
            position: 0,
        };
        for block in [&model.prologue, &model.body, &model.epilogue] {
            uses.block(block, &model.hints);
        }
        uses.position += 1;
        model.writes.iter().for_each(|write| uses.note(write.value));
        model.outputs.iter().for_each(|&output| uses.port(output));
        for index in (0..graph.node_count()).rev() {
            let node = &graph[NodeId(index as u32)];
            let last = uses.nodes[index];
            for operand in node.operands() {
                uses.nodes[operand.index()] = uses.nodes[operand.index()].max(last);
            }
            if let Op::Read(buffer) = node.op {
                uses.buffers[buffer.index()] = uses.buffers[buffer.index()].max(last);
            }
        }
        uses
    }

    fn note(&mut self, id: NodeId) {
        self.nodes[id.index()] = self.position;
    }

    fn port(&mut self, port: Port) {
        port.nodes().into_iter().for_each(|id| self.note(id));
        port.buffer().into_iter().for_each(|buffer| self.buffers[buffer.index()] = self.position);
    }

    fn block(&mut self, block: &[Stmt], hints: &Hints) {
        for stmt in block {
            self.position += 1;
            stmt.for_each_operand(|id| self.note(id));
            stmt.residual_buffers()
                .chain(stmt.buffer())
                .for_each(|buffer| self.buffers[buffer.index()] = self.position);
            match (stmt, stmt.glue()) {
                (Stmt::Branch(branch), _) => {
                    self.block(&branch.then, hints);
                    self.position += 1;
                    match hints.roots.get(&branch.condition) {
                        Some(Root::Dense { residuals, .. }) => {
                            residuals.iter().for_each(|&id| self.note(id))
                        }
                        Some(&Root::Sparse { len, .. }) => self.note(len),
                        None => {}
                    }
                    self.block(&branch.otherwise, hints);
                }
                (Stmt::Loop(looped), _) => {
                    self.block(&looped.body, hints);
                    self.position += 1;
                    looped.closing_operands().for_each(|id| self.note(id));
                }
                (_, Some(&Glue::CloseSweep(number))) => {
                    let sweep = &hints.sweeps[number];
                    let products = sweep
                        .products
                        .iter()
                        .flat_map(|product| product.seeds.iter().flatten().chain(&product.results));
                    sweep
                        .inputs
                        .iter()
                        .flatten()
                        .chain(&sweep.outputs)
                        .chain(products)
                        .for_each(|&port| self.port(port));
                    sweep.exports.iter().for_each(|pair| self.note(pair[0]));
                    self.ends[number] = self.position;
                }
                _ => {}
            }
        }
    }

    pub fn outlasts(&self, buffer: BufferId, sweep: usize) -> bool {
        self.buffers[buffer.index()] > self.ends[sweep]
    }

    /// Those that `block`, the statements of this sweep, defines for later ones.
    pub fn variables(&self, sweep: usize, block: &[Stmt], hints: &Hints) -> Vec<NodeId> {
        let mut found: Vec<NodeId> = Vec::new();
        for stmt in block {
            stmt.walk(&mut |stmt| {
                stmt.for_each_definition(|var| found.push(var));
                if let Some(&Glue::CloseSweep(inner)) = stmt.glue() {
                    let inner = &hints.sweeps[inner];
                    let ports = inner
                        .products
                        .iter()
                        .flat_map(|product| &product.results)
                        .chain(inner.inputs.iter().map(|pair| &pair[1]));
                    found.extend(
                        ports
                            .filter(|port| port.buffer().is_none())
                            .flat_map(|port| port.nodes())
                            .chain(inner.exports.iter().map(|pair| pair[1])),
                    );
                }
            });
        }
        found.retain(|var| self.nodes[var.index()] > self.ends[sweep]);
        found
    }
}
