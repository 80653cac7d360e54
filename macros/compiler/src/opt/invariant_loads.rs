//! Moves a load that gives the same value in every iteration out of its loop. A reverse sweep then
//! tapes it once, and sums its adjoint in a register.
//!
//! ```text
//! for j { z[j] += a[j] * c[i] }  =>  t = c[i]
//!                                    for j { z[j] += a[j] * t }
//! ```
//!
//! If the loop does not run, the load may find anything, which then goes unused.

use crate::graph::{Block, BufferId, Copier, Graph, Loop, LoopId, Stmt};

pub fn hoist(graph: &mut Graph, block: &mut Block, scope: LoopId) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Branch(branch) => {
                hoist(graph, &mut branch.then, scope);
                hoist(graph, &mut branch.otherwise, scope);
            }
            Stmt::Loop(looped) => {
                hoist(graph, &mut looped.body, looped.id);
                let mut copier = Copier::default();
                block.extend(take_out(graph, looped, scope, &mut copier));
                if !copier.nodes.is_empty() {
                    stmt.replace_operands(&mut |id| copier.value(graph, id));
                }
            }
            _ => {}
        }
        block.push(stmt);
    }
}

fn take_out(graph: &mut Graph, looped: &mut Loop, scope: LoopId, copier: &mut Copier) -> Block {
    let mut changed: Vec<BufferId> = Vec::new();
    looped.walk(&mut |stmt| {
        changed.extend(stmt.written_buffer().into_iter().chain(stmt.residual_buffers()))
    });
    let id = looped.id;
    let is_invariant = |stmt: &mut Stmt| {
        matches!(*stmt, Stmt::Load { var, buffer, index }
            if graph.is_active(var) && !graph.changes_in(index, id) && !changed.contains(&buffer))
    };
    let loads: Block = looped.body.extract_if(.., is_invariant).collect();
    copier.block(graph, &loads, scope)
}
