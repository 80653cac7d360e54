//! Makes the statements of a batch right on lanes, and leaves out what the inspector has done.

use super::inspector::{Findings, Range};
use super::kinds::{Control, Kind, Kinds, is_flat};
use super::windows::{Role, Window, Windows};
use crate::graph::loose::both;
use crate::graph::{
    Batch, Block, Branch, BufferId, BufferKind, Graph, IntOp, Layout, Loop, LoopId, NodeId, Stmt,
};
use indexmap::IndexSet;

/// Rewrites `items`, and gives what must stand before and after it in its frame.
pub fn for_lanes(
    graph: &mut Graph,
    items: &mut Loop,
    frame: LoopId,
    (kinds, windows): (&Kinds, &Windows),
    findings: &Findings,
    batch: &mut Batch,
) -> [Block; 2] {
    let [mut opening, mut copies, mut closing]: [Block; 3] = Default::default();
    let mut stand_ins: Vec<BufferId> = Vec::new();
    let zero = graph.int(0);
    for (&Window { buffer, base, role }, range) in windows.all.iter().zip(&findings.ranges) {
        if !matches!(role, Role::Row | Role::Sums) {
            let len = graph.offset(range.last, 1);
            opening.extend(kinds.of_buffer(buffer).map(|_| Stmt::Reserve { buffer, len }));
            stand_ins.push(buffer);
            continue;
        }
        let known = graph.buffer(buffer);
        let own = graph.new_buffer(known.ty, BufferKind::Temporary, None, known.dependence);
        let len = range.count(graph);
        let first = graph.integer(IntOp::Add, base, range.first);
        opening.push(Stmt::Reserve { buffer: own, len });
        stand_ins.push(own);
        if role == Role::Row {
            copies.push(graph.copy_range(items.id, [(buffer, first), (own, zero)], len));
            batch.own.insert(own, Layout::Rows);
            continue;
        }
        graph.buffer_mut(own).is_zeroed = true;
        closing.push(graph.counted(frame, len, &mut |graph, id, counter| {
            let (load, value) = graph.load(own, counter, id);
            vec![
                load,
                Stmt::Add { buffer, index: graph.integer(IntOp::Add, first, counter), value },
            ]
        }));
        batch.own.insert(own, Layout::Sums);
    }
    let ranges = &findings.ranges;
    let mut rewriter =
        Rewriter { graph, kinds, windows, ranges, stand_ins, places: Default::default() };
    copies.extend(rewriter.block(std::mem::take(&mut items.body), Control::ALWAYS, None, items.id));
    items.body = copies;
    let [others, measured] = rewriter.places;
    batch.proven = &measured - &others;
    batch.adjacent = windows.adjacent.clone();
    [opening, closing]
}

struct Rewriter<'a> {
    graph: &'a mut Graph,
    kinds: &'a Kinds,
    windows: &'a Windows,
    ranges: &'a [Range],
    /// By window: the buffer that its accesses go to.
    stand_ins: Vec<BufferId>,
    /// The places that are accessed where the inspector has not measured them, and where it has.
    places: [IndexSet<(BufferId, NodeId)>; 2],
}

impl Rewriter<'_> {
    /// `guard` holds in the lanes that run `block`.
    fn block(
        &mut self,
        block: Block,
        control: Control,
        guard: Option<NodeId>,
        scope: LoopId,
    ) -> Block {
        let is_fixed =
            |kinds: &Kinds, id: NodeId| control.is_inspected && kinds.of_node(id) == Kind::Fixed;
        let mut out = Block::new();
        for mut stmt in block {
            self.redirect(&mut stmt, control);
            match stmt {
                Stmt::Check { holds, .. } if is_fixed(self.kinds, holds) => {}
                Stmt::Reserve { buffer, len }
                    if is_fixed(self.kinds, len) && self.windows.of_own(buffer).is_some() => {}
                Stmt::Branch(branch) => self.branch(branch, control, guard, scope, &mut out),
                Stmt::Loop(mut looped) => {
                    let control = self.kinds.in_loop(&looped, control);
                    looped.body =
                        self.block(std::mem::take(&mut looped.body), control, guard, looped.id);
                    out.push(Stmt::Loop(looped));
                }
                _ => {
                    if let Some(guard) = guard {
                        self.guard(&mut stmt, guard, scope, &mut out);
                    }
                    out.push(stmt);
                }
            }
        }
        out
    }

    fn redirect(&mut self, stmt: &mut Stmt, control: Control) {
        let found = self.windows.find(stmt, control);
        let (Stmt::Load { buffer, index, .. }
        | Stmt::Store { buffer, index, .. }
        | Stmt::Add { buffer, index, .. }) = stmt
        else {
            return;
        };
        let role = found.map(|found| self.windows.all[found.0].role);
        if let (Some((window, offset)), Some(Role::Row | Role::Sums)) = (found, role) {
            *buffer = self.stand_ins[window];
            *index = self.graph.integer(IntOp::Sub, offset, self.ranges[window].first);
        }
        let is_measured = matches!(role, Some(Role::Bounds | Role::Row | Role::Sums));
        self.places[usize::from(is_measured)].insert((*buffer, *index));
    }

    fn branch(
        &mut self,
        branch: Branch,
        around: Control,
        guard: Option<NodeId>,
        scope: LoopId,
        out: &mut Block,
    ) {
        let control = self.kinds.in_branch(&branch, around);
        let runs_anyway = is_flat(&branch);
        let Branch { condition, then, otherwise } = branch;
        if self.kinds.of_node(condition) != Kind::Varying {
            let [then, otherwise] =
                [then, otherwise].map(|side| self.block(side, control, guard, scope));
            return out.push(Stmt::Branch(Branch { condition, then, otherwise }));
        }
        for (side, taken) in [(then, condition), (otherwise, self.graph.not(condition))] {
            let guard = both(self.graph, guard, Some(taken));
            let side = self.block(side, control, guard, scope);
            match guard.filter(|_| !runs_anyway) {
                Some(guard) => out.push(Stmt::when(guard, side)),
                None => out.extend(side),
            }
        }
    }

    /// Makes `stmt` do nothing where `guard` does not hold.
    fn guard(&mut self, stmt: &mut Stmt, guard: NodeId, scope: LoopId, out: &mut Block) {
        let graph = &mut *self.graph;
        match stmt {
            Stmt::Store { buffer, index, value } if self.kinds.of_buffer(*buffer).is_some() => {
                let (load, old) = graph.load(*buffer, *index, scope);
                out.push(load);
                *value = graph.select(guard, *value, old);
            }
            Stmt::Store { index, .. } => {
                let nowhere = graph.int(-1);
                *index = graph.select(guard, *index, nowhere);
            }
            Stmt::Add { value, .. } => {
                let zero = graph.float(0.0);
                *value = graph.select(guard, *value, zero);
            }
            Stmt::Check { holds, .. } => {
                let skipped = graph.not(guard);
                *holds = graph.or(skipped, *holds);
            }
            _ => {}
        }
    }
}
