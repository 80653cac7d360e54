//! Rewrites a loop by its plan: the frame that runs for each part, and the glue around it.

use super::plan::{Plan, View};
use super::shelves;
use crate::graph::glue::{Glue, Sharing, ShelfCall, TeamCall};
use crate::graph::{
    Block, Buffer, BufferId, BufferKind, Carried, Copier, Dependence, Graph, IntOp, Loop, LoopId,
    NodeId, Piece, Stmt, Ty, code,
};
use indexmap::IndexMap;

fn call(call: TeamCall, operands: Vec<Piece>) -> Stmt {
    Stmt::residual(code![Glue::Team(call), operands])
}

fn integer(graph: &mut Graph, scope: LoopId) -> NodeId {
    graph.var(Ty::Int, scope, Dependence::Passive)
}

fn reach(view: &View) -> Vec<Piece> {
    view.reach.map_or(Vec::new(), |reach| code![&reach.nodes()[..]])
}

/// A buffer of this `kind` that is bound to elements of `buffer`.
pub fn view_of(graph: &mut Graph, buffer: BufferId, kind: BufferKind) -> BufferId {
    let Buffer { ty, len, dependence, views_temporary, .. } = *graph.buffer(buffer);
    let len = len.filter(|_| kind == BufferKind::Input);
    let view = graph.new_buffer(ty, kind, len, dependence);
    graph.buffer_mut(view).views_temporary =
        views_temporary || graph.buffer(buffer).kind == BufferKind::Temporary;
    view
}

/// The statements before the frame, at its top, and after it.
#[derive(Default)]
struct Surroundings {
    before: Block,
    top: Block,
    after: Block,
}

/// The frame of `looped`, which lies in `scope`, and all that stands for it.
pub fn around(graph: &mut Graph, looped: &Loop, scope: LoopId, plan: &Plan) -> (LoopId, Block) {
    let (id, counter) = graph.new_loop(scope);
    let [first, count] = [(); 2].map(|()| integer(graph, id));
    let mut glue = Surroundings::default();
    glue.before.push(call(TeamCall::Start, code![looped.trips, plan.cost]));
    glue.top.push(call(TeamCall::Part, code![Piece::Def(first), Piece::Def(count)]));

    let mut copier = Copier { buffers: glue.unwritten(graph, plan, scope), ..Copier::default() };
    let iteration = |graph: &mut Graph, counter: NodeId| graph.integer(IntOp::Add, first, counter);
    let mut part = copier.part(graph, looped, id, count, &iteration);
    part.is_parallel = false;
    glue.settle_parts(plan, looped);
    let places = glue.written(graph, plan, id);
    redirect(graph, &mut part, &places);
    let own = iteration(graph, part.counter);
    let forward = shelves::forward_iteration(graph, looped, own);
    for &buffer in &plan.shelved {
        glue.top.push(shelves::call(ShelfCall::Take, buffer, None));
        part.body.insert(0, shelves::call(ShelfCall::Turn, buffer, Some(forward)));
    }
    part.private.retain(|buffer| !plan.shelved.contains(buffer));
    for &tape in &plan.tapes {
        glue.enclose([
            TeamCall::LendTape(tape),
            TeamCall::TakeTape(tape),
            TeamCall::ReturnTape(tape),
        ]);
    }
    if plan.assembles {
        glue.enclose([TeamCall::LendAssembly, TeamCall::TakeAssembly, TeamCall::ReturnAssembly]);
    }

    let mut frame = Loop::new(id, counter, looped.trips, glue.top);
    for (own, &whole) in part.carried.iter_mut().zip(&looped.carried) {
        own.initial = graph.float(-0.0);
        let current = graph.var(Ty::Float, id, graph[whole.current].dependence);
        frame.carried.push(Carried { current, next: own.result, ..whole });
    }
    frame.body.push(Stmt::Loop(part));
    frame.is_team = true;
    (id, [glue.before, vec![Stmt::Loop(frame)], glue.after].concat())
}

impl Surroundings {
    /// Adds a call without operands to each of the three places.
    fn enclose(&mut self, calls: [TeamCall; 3]) {
        for (block, own) in
            [&mut self.before, &mut self.top, &mut self.after].into_iter().zip(calls)
        {
            block.push(call(own, Vec::new()));
        }
    }

    /// What limits the parts. It comes before anything is cut for them.
    fn settle_parts(&mut self, plan: &Plan, looped: &Loop) {
        self.before.extend(plan.views.iter().filter_map(|view| match view.sharing {
            Sharing::Stripes => Some(call(TeamCall::KeepApart, reach(view))),
            Sharing::Windows => Some(call(TeamCall::Afford, reach(view))),
            Sharing::MovingWindows | Sharing::Cells => None,
        }));
        if !plan.shelved.is_empty() {
            self.before.push(call(TeamCall::Align(looped.is_reversed), Vec::new()));
        }
    }

    /// What stands for each buffer that the parts only read, or each have one of.
    fn unwritten(
        &mut self,
        graph: &mut Graph,
        plan: &Plan,
        scope: LoopId,
    ) -> IndexMap<BufferId, BufferId> {
        let mut copies: IndexMap<BufferId, BufferId> = IndexMap::new();
        for &buffer in &plan.loaded {
            let view = view_of(graph, buffer, BufferKind::Input);
            self.before.push(Stmt::bind(view, code!["&", buffer, "[..]"]));
            self.after.push(Stmt::residual(code![Glue::KeepAlive, buffer]));
            copies.insert(buffer, view);
        }
        for &buffer in &plan.private {
            let copy = graph.buffer_like(buffer);
            if matches!(graph.buffer(copy), Buffer { kind: BufferKind::Temporary, len: None, .. }) {
                let len = integer(graph, scope);
                self.before.push(Stmt::residual(code![Glue::Reserved, Piece::Def(len), buffer]));
                self.top.push(Stmt::Reserve { buffer: copy, len });
            }
            copies.insert(buffer, copy);
        }
        copies
    }

    /// By the position of each access to a written buffer: its view, and the index of that view's
    /// first element.
    fn written(
        &mut self,
        graph: &mut Graph,
        plan: &Plan,
        frame: LoopId,
    ) -> IndexMap<usize, (BufferId, NodeId)> {
        let mut places: IndexMap<usize, (BufferId, NodeId)> = IndexMap::new();
        for view in &plan.views {
            let View { buffer, sharing, .. } = *view;
            let (kind, start, operands) = match view.reach {
                Some(_) => {
                    let start = integer(graph, frame);
                    (BufferKind::Output, start, code![Piece::Def(start), reach(view)])
                }
                None => {
                    let kind = BufferKind::Scattered { adds: sharing == Sharing::MovingWindows };
                    (kind, graph.int(0), code![graph.int(view.accesses.len() as i64)])
                }
            };
            let own = view_of(graph, buffer, kind);
            let number = own.index();
            self.before.push(call(TeamCall::Lend(number, sharing), code![buffer, reach(view)]));
            self.top.push(call(TeamCall::Take(number, sharing), code![own, operands]));
            self.after.push(call(TeamCall::Return(number, sharing), code![buffer]));
            places.extend(view.accesses.iter().map(|&position| (position, (own, start))));
        }
        places
    }
}

pub fn redirect(graph: &mut Graph, part: &mut Loop, places: &IndexMap<usize, (BufferId, NodeId)>) {
    let mut position: usize = 0;
    let mut visit = |stmt: &mut Stmt| {
        if let Some(&(view, start)) = places.get(&position)
            && let Stmt::Load { buffer, index, .. }
            | Stmt::Store { buffer, index, .. }
            | Stmt::Add { buffer, index, .. } = stmt
        {
            (*buffer, *index) = (view, graph.integer(IntOp::Sub, *index, start));
        }
        position += 1;
    };
    part.body.iter_mut().for_each(|stmt| stmt.walk_mut(&mut visit));
}
