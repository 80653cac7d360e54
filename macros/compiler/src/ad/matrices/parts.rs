//! Prepares a parallel loop for the tape. A sum has a vertex for each term, which reads the one
//! before, so iterations that add to one sum could not be recorded at once. Each run of the loop
//! gets sums of its own, and additions to memory wait until after it.
//!
//! ```text
//! for i { s += f(i) }        =>  for each run { t = 0; for i in it { t += f(i) }; totals[run] = t }
//!                                for each run { s += totals[run] }
//!
//! for i { y[a[i]] += f(i) }  =>  for i { places[i] = a[i]; terms[i] = f(i) }
//!                                for i { y[places[i]] += terms[i] }
//! ```

use crate::graph::{
    Block, BufferId, BufferKind, Carried, Copier, Dependence, Graph, Loop, LoopId, MOST_RUNS,
    NodeId, Op, Prim, Stmt, Ty, is_float_sum,
};
use crate::opt::additions;
use indexmap::IndexMap;

/// Rewrites the outermost parallel loops of `block`, which lies in `scope`.
pub fn separate(graph: &mut Graph, block: &mut Block, scope: LoopId) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Branch(branch) => {
                separate(graph, &mut branch.then, scope);
                separate(graph, &mut branch.otherwise, scope);
            }
            Stmt::Loop(looped) if looped.is_parallel && only_sums(graph, looped) => {
                let later = postpone_additions(graph, looped, scope, block);
                let has_vertices = looped.carried.iter().any(|own| graph.is_active(own.current));
                block.extend(if has_vertices { in_runs(graph, looped, scope) } else { vec![stmt] });
                block.extend(later);
                continue;
            }
            Stmt::Loop(looped) => separate(graph, &mut looped.body, looped.id),
            _ => {}
        }
        block.push(stmt);
    }
}

fn only_sums(graph: &Graph, looped: &Loop) -> bool {
    looped.stop.is_none()
        && (0..looped.carried.len()).all(|position| is_float_sum(graph, looped, position))
}

fn in_runs(graph: &mut Graph, looped: &Loop, scope: LoopId) -> Block {
    let size = graph.run_size(looped.trips, 1);
    let [mut runs, mut run] = Copier::default().in_blocks(graph, looped, scope, size);
    runs.carried.clear();
    let (id, counter) = graph.new_loop(scope);
    let mut total = Loop::new(id, counter, runs.trips, Block::new());
    let mut block = Block::new();
    for (own, &whole) in run.carried.iter_mut().zip(&looped.carried) {
        let dependence = graph[whole.current].dependence;
        let buffer = graph.new_buffer(Ty::Float, BufferKind::Temporary, None, dependence);
        block.push(Stmt::Reserve { buffer, len: graph.int(MOST_RUNS) });
        own.initial = graph.float(-0.0);
        runs.body.push(Stmt::Store { buffer, index: runs.counter, value: own.result });
        let (load, term) = graph.load(buffer, counter, id);
        let current = graph.var(Ty::Float, id, dependence);
        total.body.push(load);
        total.carried.push(Carried {
            current,
            next: graph.math(Prim::Add, &[current, term]),
            ..whole
        });
    }
    runs.body.insert(0, Stmt::Loop(run));
    block.extend([runs, total].map(Stmt::Loop));
    block
}

/// Makes `looped` list its additions to places that other iterations may add to. Gives the loop
/// that makes them, and `before` the room for the lists.
fn postpone_additions(
    graph: &mut Graph,
    looped: &mut Loop,
    scope: LoopId,
    before: &mut Block,
) -> Option<Stmt> {
    let mut stores: IndexMap<BufferId, Option<Vec<NodeId>>> = IndexMap::new();
    list_stores(graph, &looped.body, true, &mut stores);
    stores.retain(|_, indices| {
        indices.as_ref().is_some_and(|own| may_meet(graph, own, looped.counter))
    });
    *looped = additions::in_any_order(graph, looped, &|buffer| stores.contains_key(&buffer))?;
    let (id, counter) = graph.new_loop(scope);
    let [mut later, mut clearing]: [Block; 2] = Default::default();
    let (iteration, trips, nowhere) = (looped.counter, looped.trips, graph.int(-1));
    let mut list = |buffer: BufferId, index: NodeId, value: NodeId| {
        let [places, terms] = [index, value].map(|own| {
            graph.new_buffer(graph[own].ty, BufferKind::Temporary, None, graph[own].dependence)
        });
        before.extend([places, terms].map(|buffer| Stmt::Reserve { buffer, len: trips }));
        clearing.push(Stmt::Store { buffer: places, index: iteration, value: nowhere });
        let (load, place) = graph.load(places, counter, id);
        let [old, term] =
            [(buffer, place), (terms, counter)].map(|(own, at)| graph.load(own, at, id));
        let sum =
            Stmt::Store { buffer, index: place, value: graph.math(Prim::Add, &[old.1, term.1]) };
        later.extend([
            load,
            Stmt::when(graph.compare(Op::Less, nowhere, place), vec![old.0, term.0, sum]),
        ]);
        [(places, index), (terms, value)].map(|(buffer, value)| Stmt::Store {
            buffer,
            index: iteration,
            value,
        })
    };
    replace_additions(&mut looped.body, &mut list);
    looped.body.splice(..0, clearing);
    Some(Stmt::Loop(Loop::new(id, counter, trips, later)))
}

/// By buffer: the indices of its stores, if passive data decides them and each runs once at most.
fn list_stores(
    graph: &Graph,
    block: &[Stmt],
    is_plain: bool,
    stores: &mut IndexMap<BufferId, Option<Vec<NodeId>>>,
) {
    let is_passive = |id: NodeId| graph[id].dependence == Dependence::Passive;
    for stmt in block {
        match *stmt {
            Stmt::Store { buffer, index, .. } => {
                match stores.entry(buffer).or_insert(Some(Vec::new())) {
                    Some(indices) if is_plain && is_passive(index) => indices.push(index),
                    indices => *indices = None,
                }
            }
            Stmt::Branch(ref branch) => {
                for side in [&branch.then, &branch.otherwise] {
                    list_stores(graph, side, is_plain && is_passive(branch.condition), stores);
                }
            }
            Stmt::Loop(ref inner) => list_stores(graph, &inner.body, false, stores),
            _ => stores.extend(stmt.residual_buffers().map(|lent| (lent, None))),
        }
    }
}

/// Unless the `indices` stay within one step of the loop with this `counter`.
fn may_meet(graph: &mut Graph, indices: &[NodeId], counter: NodeId) -> bool {
    let Some(first) = graph.affine(indices[0], counter) else { return true };
    let step = graph.as_int(first.step).map_or(1, i64::unsigned_abs);
    !indices.iter().all(|&a| {
        indices.iter().all(|&b| graph.gap(a, b).is_some_and(|gap| gap.unsigned_abs() < step))
    })
}

fn replace_additions(block: &mut Block, by: &mut dyn FnMut(BufferId, NodeId, NodeId) -> [Stmt; 2]) {
    for mut stmt in std::mem::take(block) {
        match stmt {
            Stmt::Add { buffer, index, value } => {
                block.extend(by(buffer, index, value));
                continue;
            }
            Stmt::Branch(ref mut branch) => {
                replace_additions(&mut branch.then, by);
                replace_additions(&mut branch.otherwise, by);
            }
            _ => {}
        }
        block.push(stmt);
    }
}
