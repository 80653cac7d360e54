//! Which nodes a program needs, and how often.

use crate::graph::{Graph, Node, NodeId, Op, Prim};

pub struct Usage {
    /// Operands first.
    pub live: Vec<NodeId>,
    /// By node.
    pub uses: Vec<u32>,
}

impl Usage {
    pub fn of(graph: &Graph, roots: impl IntoIterator<Item = NodeId>) -> Self {
        let mut counts: Vec<u32> = vec![0; graph.node_count()];
        let uses = &mut counts;
        roots.into_iter().for_each(|root| uses[root.index()] += 1);
        let mut live: Vec<NodeId> = Vec::new();
        let mut at = uses.len();
        while at > 0 {
            at -= 1;
            if uses[at] > 0 {
                live.push(NodeId(at as u32));
                let mut operands = graph[NodeId(at as u32)].operands();
                while let [first, rest @ ..] = operands {
                    uses[first.index()] += 1;
                    operands = rest;
                }
            }
        }
        live.reverse();
        Self { live, uses: counts }
    }
}

/// Whether `id` takes no computing: a constant, a variable, or an element at a constant index.
#[inline(always)]
pub fn is_leaf(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    match node.op {
        Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Var => true,
        Op::Read(_) => graph[node.args[0]].is_constant(),
        _ => false,
    }
}

/// Equal for operations that one node of a loop's body can stand for. Constants of one type are
/// alike.
#[inline(always)]
pub fn likeness(graph: &Graph, node: &Node) -> u64 {
    let (kind, payload) = node.op.code();
    let payload = match node.op {
        Op::Float(_) | Op::Int(_) => 0,
        // A constant power becomes a few products, where a varying one is a call that may round
        // differently.
        Op::Math(Prim::Powi) => payload | (graph.as_int(node.args[1]).unwrap_or(0) as u64) << 8,
        // These take integers or floats.
        Op::Less | Op::LessEqual | Op::Equal | Op::ToInt(_) => {
            payload | (graph[node.args[0]].ty as u64) << 8
        }
        _ => payload,
    };
    payload << 8 | kind << 2 | node.ty as u64
}
