//! Gives each run of a parallel loop sums of its own. The vertex of a partial sum then passes from
//! one iteration to the next only within a run, so the runs can be recorded at once.
//!
//! ```text
//! for i { s += f(i) }  =>  for each run { t = 0; for i in it { t += f(i) }; totals[run] = t }
//!                          for each run { s += totals[run] }
//! ```

use crate::graph::{
    Block, BufferKind, Carried, Copier, Graph, Loop, LoopId, MOST_RUNS, Prim, Stmt, Ty,
    is_float_sum,
};

/// Rewrites the outermost parallel loops of `block`, which lies in `scope`.
pub fn separate_sums(graph: &mut Graph, block: &mut Block, scope: LoopId) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            Stmt::Branch(branch) => {
                separate_sums(graph, &mut branch.then, scope);
                separate_sums(graph, &mut branch.otherwise, scope);
            }
            Stmt::Loop(looped) if looped.is_parallel && only_sums(graph, looped) => {
                let has_vertices = looped.carried.iter().any(|own| graph.is_active(own.current));
                if has_vertices {
                    block.extend(in_runs(graph, looped, scope));
                    continue;
                }
            }
            Stmt::Loop(looped) => separate_sums(graph, &mut looped.body, looped.id),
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
