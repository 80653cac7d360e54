//! Forward mode: each statement is followed by the same statement on tangents.

use super::rules::partials;
use super::slope::{Slope, resolve};
use super::twin::{Twin, Twins};
use crate::graph::{Block, BufferId, Carried, Dependence, Graph, NodeId, Op, Stmt};
use crate::lean::{CollectVec, PushAll};

pub struct Forward {
    /// Where the tangents of each buffer are. Temporaries and stacks get theirs on demand.
    pub twins: Twins,
    /// By node index. The outer `None` is a node that has not been visited.
    tangents: Vec<Option<Option<Slope>>>,
}

impl Forward {
    pub fn new(twins: Twins) -> Self {
        Self { twins, tangents: Vec::new() }
    }

    /// The tangent of `root`, once the statements that define its variables have been transformed.
    pub fn tangent(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        let slope: Option<Slope> = self.slope(graph, root);
        resolve(graph, slope)
    }

    fn known(&self, id: NodeId) -> Option<Option<Slope>> {
        self.tangents.get(id.index()).copied().flatten()
    }

    fn set(&mut self, id: NodeId, tangent: Option<Slope>) {
        self.tangents.resize(self.tangents.len().max(id.index() + 1), None);
        self.tangents[id.index()] = Some(tangent);
    }

    /// Visits the nodes in the order in which they were made, which keeps repeated steps periodic.
    pub fn prepare(&mut self, graph: &mut Graph, roots: &[NodeId]) {
        for id in graph.cone(roots, |id| !graph.is_active(id) || self.known(id).is_some()) {
            let (node, mut tangent) = (graph[id], None);
            if let Op::Read(buffer) = node.op {
                tangent = self
                    .twins
                    .get(&buffer)
                    .map(|twin| twin.at(graph, node.args[0]))
                    .map(|(seed, index)| Slope::of(graph.read(seed, index)));
            } else if node.operands().iter().any(|&operand| self.known(operand).flatten().is_some()) {
                for (operand, partial) in node.args.into_iter().zip(partials(graph, id, &mut |_, id| id)) {
                    if let Some((inner, partial)) = partial.and_then(|partial| Some((self.known(operand)??, partial))) {
                        // A partial's own softness is spent on this product: a tangent is guarded where it is used.
                        Slope { soft: false, ..inner.times(graph, partial) }.add_to(graph, &mut tangent);
                    }
                }
            }
            self.set(id, tangent);
        }
    }

    fn slope(&mut self, graph: &mut Graph, root: NodeId) -> Option<Slope> {
        self.prepare(graph, &[root]);
        self.known(root).flatten()
    }

    /// A variable for the tangent of `var`.
    fn twin_var(&mut self, graph: &mut Graph, var: NodeId) -> NodeId {
        let twin: NodeId = graph.var(graph[var].ty, graph[var].scope, Dependence::Active);
        self.set(var, Some(Slope::of(twin)));
        twin
    }

    pub fn twin(&mut self, graph: &mut Graph, buffer: BufferId) -> Option<Twin> {
        (graph.buffer(buffer).dependence == Dependence::Active)
            .then(|| *self.twins.entry(buffer).or_insert_with(|| Twin::beside(graph, buffer)))
    }

    pub fn block(&mut self, graph: &mut Graph, block: Block) -> Block {
        let mut out: Block = Vec::with_capacity(2 * block.len());
        for mut stmt in block {
            let twin: Option<Twin> = stmt.buffer().and_then(|buffer| self.twin(graph, buffer));
            let mirror: Option<Stmt> = twin.and_then(|twin| self.mirror(graph, &stmt, twin));
            match &mut stmt {
                Stmt::Branch(branch) => {
                    branch.then = self.block(graph, std::mem::take(&mut branch.then));
                    branch.otherwise = self.block(graph, std::mem::take(&mut branch.otherwise));
                }
                Stmt::Loop(looped) => {
                    let active: Vec<Carried> =
                        looped.carried.iter().copied().filter(|carried| graph.is_active(carried.current)).collect_vec();
                    let currents: Vec<NodeId> =
                        active.iter().map(|carried| self.twin_var(graph, carried.current)).collect_vec();
                    looped.body = self.block(graph, std::mem::take(&mut looped.body));
                    for (carried, current) in active.into_iter().zip(currents) {
                        let (initial, next) = (self.tangent(graph, carried.initial), self.tangent(graph, carried.next));
                        looped.carried.push(Carried {
                            current,
                            initial,
                            next,
                            result: self.twin_var(graph, carried.result),
                        });
                    }
                }
                _ => {}
            }
            out.push(stmt);
            out.push_all(mirror);
        }
        out
    }

    fn mirror(&mut self, graph: &mut Graph, stmt: &Stmt, twin: Twin) -> Option<Stmt> {
        let buffer: BufferId = twin.buffer;
        Some(match *stmt {
            Stmt::Load { var, index, .. } if graph.is_active(var) => {
                Stmt::Load { var: self.twin_var(graph, var), buffer, index: twin.at(graph, index).1 }
            }
            Stmt::Store { index, value, .. } => {
                Stmt::Store { buffer, index: twin.at(graph, index).1, value: self.tangent(graph, value) }
            }
            Stmt::Add { index, value, .. } => {
                Stmt::Add { buffer, index: twin.at(graph, index).1, value: self.slope(graph, value)?.resolve(graph) }
            }
            Stmt::Reserve { len, .. } => Stmt::Reserve { buffer, len },
            Stmt::Push { value, .. } => Stmt::Push { buffer, value: self.tangent(graph, value) },
            Stmt::Pop { var, .. } => Stmt::Pop { var: self.twin_var(graph, var), buffer },
            _ => return None,
        })
    }
}
