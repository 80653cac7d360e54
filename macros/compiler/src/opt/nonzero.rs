//! Finds the floats that are zero whatever the data, through loops and memory too. A tangent is such a
//! zero where its value does not depend on the input.

use crate::graph::loose::is_zero;
use crate::graph::{BufferKind, Graph, NodeId, Op, Prim, Stmt, operands_within};

/// By node, for `roots` and what `block` reads: whether it is not such a zero.
pub fn may_be_nonzero(graph: &Graph, block: &[Stmt], roots: &[NodeId]) -> Vec<bool> {
    let nodes = graph.backward_slice(&[&operands_within(block), roots].concat(), |_| false);
    let is_variable = |index: usize| graph[NodeId(index as u32)].op == Op::Var;
    let mut nonzero: Vec<bool> = (0..graph.node_count()).map(is_variable).collect();
    let mut filled = vec![false; graph.buffer_count()];
    // Those that memory or a loop defines start as zeros, and are corrected until nothing changes.
    let mut flows: Vec<(NodeId, [NodeId; 2])> = Vec::new();
    let mut accesses: Vec<&Stmt> = Vec::new();
    for stmt in block {
        stmt.walk(&mut |inner| match *inner {
            Stmt::Loop(ref looped) => {
                for own in &looped.carried {
                    flows.extend(
                        [own.current, own.result].map(|var| (var, [own.initial, own.next])),
                    );
                }
            }
            Stmt::Residual(_) => {
                inner.residual_buffers().for_each(|lent| filled[lent.index()] = true)
            }
            _ => accesses.extend(inner.buffer().map(|_| inner)),
        });
    }
    flows.iter().for_each(|flow| nonzero[flow.0.index()] = false);
    accesses.iter().for_each(|stmt| stmt.for_each_definition(|var| nonzero[var.index()] = false));
    loop {
        let before = nonzero.clone();
        let filled_before = filled.clone();
        for &id in &nodes {
            let [a, b, c] = graph[id].args.map(|arg| nonzero.get(arg.index()) == Some(&true));
            nonzero[id.index()] |= match graph[id].op {
                Op::Var => false,
                Op::Math(Prim::Mul | Prim::MulStrongZero) => a && b,
                Op::Math(Prim::Add | Prim::Sub | Prim::LooseAdd | Prim::LooseSub) => a || b,
                Op::Math(Prim::Neg | Prim::Div) => a,
                Op::Select => b || c,
                _ => !is_zero(graph, id),
            };
        }
        for &(var, sources) in &flows {
            nonzero[var.index()] |= sources.iter().any(|source| nonzero[source.index()]);
        }
        for &stmt in &accesses {
            match *stmt {
                Stmt::Store { buffer, value, .. }
                | Stmt::Add { buffer, value, .. }
                | Stmt::Push { buffer, value } => filled[buffer.index()] |= nonzero[value.index()],
                Stmt::Load { var, buffer, .. } | Stmt::Pop { var, buffer } => {
                    let is_given = !matches!(
                        graph.buffer(buffer).kind,
                        BufferKind::Temporary | BufferKind::Stack
                    );
                    nonzero[var.index()] |= is_given || filled[buffer.index()]
                }
                _ => {}
            }
        }
        if (&before, &filled_before) == (&nonzero, &filled) {
            return nonzero;
        }
    }
}
