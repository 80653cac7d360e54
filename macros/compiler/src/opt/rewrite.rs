//! Rewrites of a whole program, before and after it is differentiated.

use super::prune::prune_for;
use crate::graph::loose::is_zero;
use crate::graph::{BufferId, Graph, Node, NodeId, Op, Prim, Stmt, operands_within};
use crate::trace::{Model, Output};
use indexmap::IndexMap;

/// What each node has become.
pub struct Rewritten(Vec<NodeId>);

impl Rewritten {
    /// Rebuilds every node on its new operands, unless `rule`, which is given them, has something
    /// better.
    pub fn new(
        graph: &mut Graph,
        mut rule: impl FnMut(&mut Graph, NodeId, &Node, &[NodeId]) -> Option<NodeId>,
    ) -> Self {
        let mut new: Vec<NodeId> = Vec::with_capacity(graph.node_count());
        let mut has_changed = false;
        for index in 0..graph.node_count() {
            let id = NodeId(index as u32);
            let node = graph[NodeId(index as u32)];
            let better = if matches!(node.op, Op::Math(_) | Op::Var) {
                rule(graph, id, &node, &new)
            } else {
                None
            };
            has_changed |= better.is_some();
            new.push(better.unwrap_or_else(|| {
                if has_changed { graph.rebuild(id, |arg| new[arg.index()]) } else { id }
            }));
        }
        Self(new)
    }

    pub fn node(&self, old: NodeId) -> NodeId {
        self.0.get(old.index()).copied().unwrap_or(old)
    }

    pub fn block(&self, block: &mut [Stmt]) {
        block.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |old| self.node(old)));
    }
}

/// `node`, if one of its new operands is a zero that lets it go. A NaN or the sign of a zero may go
/// with it.
pub fn without_zero(graph: &mut Graph, node: &Node, new: &[NodeId]) -> Option<NodeId> {
    let ([a, b], Op::Math(prim)) = (node.operands(), node.op) else { return None };
    let left = new[a.index()];
    let right = new[b.index()];
    match (prim, is_zero(graph, left), is_zero(graph, right)) {
        (_, false, false) | (_, true, true) => None,
        (Prim::Mul | Prim::MulStrongZero, ..) => Some(graph.float(0.0)),
        (Prim::Add | Prim::LooseAdd, true, _) => Some(right),
        (Prim::Add | Prim::Sub | Prim::LooseAdd | Prim::LooseSub, _, true) if right != *b => {
            Some(left)
        }
        (Prim::Sub | Prim::LooseSub, true, _) if left != *a => Some(graph.neg(right)),
        _ => None,
    }
}

/// Drops what no output depends on. Its adjoints would be zero, and zero times an overflow is NaN.
pub fn drop_unread(model: &mut Model) {
    let mut operands = operands_within(&model.epilogue);
    let mut loaded: Vec<BufferId> = Vec::new();
    operands.extend(model.writes.iter().map(|write| write.value));
    for stmt in &model.epilogue {
        stmt.walk(&mut |inner| {
            loaded.extend(inner.buffer().into_iter().chain(inner.residual_buffers()))
        });
    }
    for output in &model.outputs {
        match *output {
            Output::Scalar(value) => operands.push(value),
            Output::Memory { buffer, start, len } => {
                operands.extend([start, len]);
                loaded.push(buffer);
            }
        }
    }
    prune_for(&model.graph, &mut model.body, operands, loaded);
}

/// Replaces variables and results of arithmetic.
pub fn replace(model: &mut Model, replacements: &IndexMap<NodeId, NodeId>) {
    apply(&Rewritten::new(&mut model.graph, |_, id, _, _| replacements.get(&id).copied()), model);
}

pub fn apply(rewritten: &Rewritten, model: &mut Model) {
    model.map_nodes(&mut |_, id| rewritten.node(id));
}
