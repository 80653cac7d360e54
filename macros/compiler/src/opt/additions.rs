//! Finds the additions to memory in a parallel loop, whose order rayon leaves open. They are how a
//! `fold` collects forces.
//!
//! ```text
//! v = force[k]; force[k] = v + t  =>  force[k] += t
//! ```

use crate::graph::{Block, BufferId, Graph, Loop, NodeId, Op, Prim, Stmt};
use indexmap::IndexSet;

/// `looped` with such additions to the buffers that it does nothing else with and that `is_wanted`
/// accepts, if it has any.
pub fn in_any_order(
    graph: &mut Graph,
    looped: &Loop,
    is_wanted: &dyn Fn(BufferId) -> bool,
) -> Option<Loop> {
    let mut stored: IndexSet<BufferId> = IndexSet::new();
    looped.walk(&mut |stmt| {
        stored.extend(stmt.buffer().filter(|_| matches!(stmt, Stmt::Store { .. })));
    });
    let mut found: Option<Loop> = None;
    for buffer in stored.into_iter().filter(|&buffer| is_wanted(buffer)) {
        let mut copy = found.as_ref().unwrap_or(looped).clone();
        let mut loaded: Vec<NodeId> = Vec::new();
        if rewrite(graph, &mut copy.body, buffer, &mut loaded).is_some() {
            let read =
                graph.backward_slice(&copy.inner_operands(), |id| !graph.changes_in(id, copy.id));
            if !loaded.iter().any(|var| read.contains(var)) {
                found = Some(copy);
            }
        }
    }
    found
}

/// Gives `loaded` the variables of the loads that it takes out.
fn rewrite(
    graph: &mut Graph,
    block: &mut Block,
    buffer: BufferId,
    loaded: &mut Vec<NodeId>,
) -> Option<()> {
    let mut open: Vec<[NodeId; 2]> = Vec::new();
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Branch(branch) => {
                rewrite(graph, &mut branch.then, buffer, loaded)?;
                rewrite(graph, &mut branch.otherwise, buffer, loaded)?;
            }
            Stmt::Loop(inner) => rewrite(graph, &mut inner.body, buffer, loaded)?,
            &mut Stmt::Load { var, buffer: own, index } if own == buffer => {
                open.push([index, var]);
                loaded.push(var);
                continue;
            }
            &mut Stmt::Store { buffer: own, index, value } if own == buffer => {
                let [_, var] = open.swap_remove(open.iter().position(|load| load[0] == index)?);
                // A load that is still open would miss this addition, were it of the same element.
                open.iter().all(|load| graph.are_apart(load[0], index)).then_some(())?;
                block.push(Stmt::Add { buffer, index, value: term(graph, value, var)? });
                continue;
            }
            _ => {}
        }
        (open.is_empty() || !stmt.contains(|inner| inner.buffer() == Some(buffer))).then_some(())?;
        block.push(stmt);
    }
    Some(())
}

/// What `sum` adds to `var`.
fn term(graph: &mut Graph, sum: NodeId, var: NodeId) -> Option<NodeId> {
    match (graph[sum].op, graph[sum].args) {
        (Op::Math(Prim::Add | Prim::LooseAdd), [a, b, _]) if a == var => Some(b),
        (Op::Math(Prim::Add | Prim::LooseAdd), [a, b, _]) if b == var => Some(a),
        (Op::Math(Prim::Sub | Prim::LooseSub), [a, b, _]) if a == var => Some(graph.neg(b)),
        _ => None,
    }
}
