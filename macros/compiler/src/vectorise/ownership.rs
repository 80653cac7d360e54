//! Tells a derivative's own products, which may be rearranged, from the user's.

use crate::graph::{Graph, Loop, NodeId, Op, Prim, Stmt};
use indexmap::IndexSet;

/// The products and quotients among the loop's `nodes` whose results go only into a derivative's
/// own operations.
pub fn own_products(graph: &Graph, looped: &Loop, nodes: &[NodeId]) -> IndexSet<NodeId> {
    let mut exposed: IndexSet<NodeId> = looped.closing_operands().collect();
    for stmt in &looped.body {
        stmt.walk(&mut |inner| match *inner {
            Stmt::Add { index, .. } => exposed.extend([index]),
            _ => inner.for_each_operand(|id| exposed.extend([id])),
        });
    }
    let mut own: IndexSet<NodeId> = IndexSet::new();
    for &id in nodes.iter().rev() {
        match graph[id].op {
            Op::Math(Prim::LooseAdd | Prim::LooseSub) => {}
            Op::Math(Prim::MulStrongZero) => own.extend([id]),
            Op::Math(Prim::Mul | Prim::Neg) if !exposed.contains(&id) => own.extend([id]),
            op => {
                own.extend((op == Op::Math(Prim::Div) && !exposed.contains(&id)).then_some(id));
                exposed.extend(graph[id].operands());
            }
        }
    }
    own
}
