//! Puts a loop into the form that the inspector can say most about.

use crate::graph::{Block, Copier, Failure, Graph, IntOp, Loop, LoopId, Node, NodeId, Op, Stmt};
use indexmap::IndexSet;

/// Gives the reads that are sure to be needed a position, as loads, and moves checks outwards.
pub fn loads_and_checks(graph: &mut Graph, items: &mut Loop) {
    hoist_checks(graph, &mut items.body);
    load_within(graph, items, &mut Copier::default());
}

fn load_within(graph: &mut Graph, looped: &mut Loop, copier: &mut Copier) {
    load_in(graph, &mut looped.body, looped.id, copier);
    let closing: Vec<NodeId> = looped.closing_operands().collect();
    looped.body.extend(loads(graph, closing, looped.id, copier));
    looped.carried.iter_mut().for_each(|carried| carried.next = copier.value(graph, carried.next));
    looped.stop = looped.stop.map(|stop| copier.value(graph, stop));
}

fn load_in(graph: &mut Graph, block: &mut Block, scope: LoopId, copier: &mut Copier) {
    for mut stmt in std::mem::take(block) {
        let mut operands: Vec<NodeId> = Vec::new();
        match stmt {
            Stmt::Check { holds, .. } => operands.push(holds),
            _ => stmt.for_each_operand(|id| operands.push(id)),
        }
        block.extend(loads(graph, operands, scope, copier));
        match &mut stmt {
            Stmt::Branch(branch) => {
                branch.condition = copier.value(graph, branch.condition);
                load_in(graph, &mut branch.then, scope, &mut copier.clone());
                load_in(graph, &mut branch.otherwise, scope, &mut copier.clone());
            }
            Stmt::Loop(looped) => {
                looped.trips = copier.value(graph, looped.trips);
                looped
                    .carried
                    .iter_mut()
                    .for_each(|own| own.initial = copier.value(graph, own.initial));
                load_within(graph, looped, copier);
            }
            _ => stmt.replace_operands(&mut |id| copier.value(graph, id)),
        }
        block.push(stmt);
    }
}

/// For the reads of `scope` that `roots` need whichever way their conditions go.
fn loads(graph: &mut Graph, mut roots: Vec<NodeId>, scope: LoopId, copier: &mut Copier) -> Block {
    let mut sure: IndexSet<NodeId> = IndexSet::new();
    while let Some(id) = roots.pop() {
        let is_loaded = copier.nodes.get(&id).is_some_and(|&copy| graph[copy].op == Op::Var);
        if graph[id].scope == scope && !is_loaded && sure.insert(id) {
            let is_choice = matches!(graph[id].op, Op::Select | Op::And | Op::Or);
            roots.extend(graph[id].operands().iter().take(if is_choice { 1 } else { 3 }));
        }
    }
    sure.sort_unstable();
    let mut block = Block::new();
    for id in sure {
        if let Node { op: Op::Read(buffer), args: [index, ..], .. } = graph[id] {
            let index = copier.value(graph, index);
            block.push(Stmt::Load { var: copier.variable(graph, id, scope), buffer, index });
        }
    }
    block
}

/// A loop has no way out but a panic, so it does not matter which of its checks fails first.
fn hoist_checks(graph: &mut Graph, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Branch(branch) => {
                hoist_checks(graph, &mut branch.then);
                hoist_checks(graph, &mut branch.otherwise);
            }
            Stmt::Loop(looped) => {
                hoist_checks(graph, &mut looped.body);
                for inner in std::mem::take(&mut looped.body) {
                    match for_all_trips(graph, looped, &inner) {
                        Some(check) => block.push(check),
                        None => looped.body.push(inner),
                    }
                }
            }
            _ => {}
        }
        block.push(stmt);
    }
}

/// One check that holds if `check` does in every iteration of `looped`.
fn for_all_trips(graph: &mut Graph, looped: &Loop, check: &Stmt) -> Option<Stmt> {
    let (&Stmt::Check { mut holds, mut failure }, None) = (check, looped.stop) else { return None };
    let mut changes = false;
    check.for_each_operand(|id| changes |= graph.changes_in(id, looped.id));
    if changes {
        let Failure::Index { index, len } = failure else { return None };
        let is_plain =
            graph[holds].op == Op::LessUnsigned && graph[holds].operands() == [index, len];
        (is_plain && !graph.changes_in(len, looped.id)).then_some(())?;
        let one = graph.int(1);
        let first = graph.affine(index, looped.counter).filter(|index| index.step == one)?.start;
        let starts = graph.compare(Op::LessUnsigned, first, len);
        let room = graph.integer(IntOp::Sub, len, first);
        let steps = graph.offset(looped.trips, -1);
        let ends = graph.compare(Op::LessUnsigned, steps, room);
        holds = graph.and(starts, ends);
        failure = Failure::Index { index: graph.select(starts, len, first), len };
    }
    let runs = graph.is_positive(looped.trips);
    let is_empty = graph.not(runs);
    Some(Stmt::Check { holds: graph.or(is_empty, holds), failure })
}
