//! Takes elements of memory out of memory inside loops, so that the sweeps see through them.
//!
//! A load of what has just been loaded or stored is dropped, and so is a store that is overwritten unread. An element
//! that a loop keeps updating, as in `y[i] += a[i][j] * x[j]`, becomes a carried value: often a plain sum. One that a
//! branch amends, as in `y[i] = a; if i > 0 { y[i] += b }`, is stored once after it.

use super::thresholds::MAX_PROMOTED;
use crate::graph::{Block, Branch, BufferId, Carried, Dependence, FastMap, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty};
use crate::lean::{CollectVec, PushAll};

pub fn lift(graph: &mut Graph, block: &mut Block) {
    for stmt in std::mem::take(block) {
        let mut lifter: Lifter = Lifter { graph, renamed: FastMap::default(), has_gained: false };
        let mut lifted: Block = Vec::new();
        if stmt.contains(|inner| matches!(inner, Stmt::Load { var, .. } if lifter.is_candidate(*var))) {
            lifter.statement(stmt.clone(), LoopId::TOP, &mut Vec::new(), &mut lifted);
        }
        block.push_all(if lifter.has_gained { lifted } else { vec![stmt] });
    }
}

/// An element whose value is known.
#[derive(Clone, Copy)]
struct Cell {
    buffer: BufferId,
    index: NodeId,
    value: NodeId,
    source: Source,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// Its index may be out of range.
    Loaded,
    Stored,
    /// The memory is out of date until a loop or a branch around here ends.
    Carried,
}

struct Lifter<'a> {
    graph: &'a mut Graph,
    renamed: FastMap<NodeId, NodeId>,
    has_gained: bool,
}

impl Lifter<'_> {
    fn is_candidate(&self, var: NodeId) -> bool {
        self.graph.is_active(var) && self.graph[var].scope != LoopId::TOP
    }

    fn value(&mut self, root: NodeId) -> NodeId {
        let is_done = |id: NodeId| self.graph[id].scope == LoopId::TOP || self.renamed.contains_key(&id);
        for id in self.graph.cone(&[root], is_done) {
            let new = |old: NodeId| self.renamed.get(&old).copied().unwrap_or(old);
            let rebuilt: NodeId = if self.graph[id].op == Op::Var { id } else { self.graph.rebuild(id, new) };
            self.renamed.insert(id, rebuilt);
        }
        self.renamed.get(&root).copied().unwrap_or(root)
    }

    /// The reverse sweep does least work if a variable is younger than the nodes of the statements before it.
    fn renew(&mut self, var: &mut NodeId) {
        if self.is_candidate(*var) {
            let new: NodeId = self.graph.var(Ty::Float, self.graph[*var].scope, Dependence::Active);
            self.renamed.insert(std::mem::replace(var, new), new);
        }
    }

    fn block(&mut self, block: &mut Block, scope: LoopId, cells: &mut Vec<Cell>) {
        for stmt in std::mem::take(block) {
            self.statement(stmt, scope, cells, block);
        }
        self.has_gained |= drop_overwritten(block);
    }

    fn statement(&mut self, mut stmt: Stmt, scope: LoopId, cells: &mut Vec<Cell>, out: &mut Block) {
        if !matches!(stmt, Stmt::Loop(_) | Stmt::Branch(_)) {
            stmt.replace_operands(&mut |id| self.value(id));
        }
        match stmt {
            Stmt::Load { mut var, buffer, index } if self.is_candidate(var) => {
                if let Some(cell) = find(cells, buffer, index) {
                    self.renamed.insert(var, cell.value);
                    self.has_gained = true;
                } else {
                    self.renew(&mut var);
                    remember(cells, Cell { buffer, index, value: var, source: Source::Loaded });
                    out.push(Stmt::Load { var, buffer, index });
                }
            }
            Stmt::Store { buffer, index, value } => self.store(buffer, index, value, cells, out),
            Stmt::Branch(mut branch) => {
                let amended: Vec<Cell> = self.amended_cells(&branch, cells);
                amended.iter().for_each(|cell| carried(cells, cell).source = Source::Carried);
                self.branch(&mut branch, scope, cells);
                let stmt: Stmt = Stmt::Branch(branch);
                forget_changed(cells, &stmt);
                out.push(stmt);
                for cell in &amended {
                    let merged: &mut Cell = carried(cells, cell);
                    merged.source = Source::Stored;
                    self.store(cell.buffer, cell.index, merged.value, cells, out);
                }
            }
            Stmt::Loop(looped) => self.repeat(looped, scope, cells, out),
            _ => {
                forget_changed(cells, &stmt);
                out.push(stmt);
            }
        }
    }

    fn store(&mut self, buffer: BufferId, index: NodeId, value: NodeId, cells: &mut Vec<Cell>, out: &mut Block) {
        if let Some(cell) = find(cells, buffer, index).filter(|cell| cell.source == Source::Carried) {
            cell.value = value;
            return;
        }
        cells.retain(|cell| cell.buffer != buffer || are_apart(self.graph, cell.index, index));
        remember(cells, Cell { buffer, index, value, source: Source::Stored });
        out.push(Stmt::Store { buffer, index, value });
    }

    fn branch(&mut self, branch: &mut Branch, scope: LoopId, cells: &mut [Cell]) {
        branch.condition = self.value(branch.condition);
        let (mut then, mut otherwise): (Vec<Cell>, Vec<Cell>) = (cells.to_vec(), cells.to_vec());
        self.block(&mut branch.then, scope, &mut then);
        self.block(&mut branch.otherwise, scope, &mut otherwise);
        for cell in cells.iter_mut().filter(|cell| cell.source == Source::Carried) {
            let [then, otherwise] = [&mut then, &mut otherwise].map(|side| carried(side, cell).value);
            cell.value = self.graph.select(branch.condition, then, otherwise);
        }
    }

    /// The elements that have just been stored and that `branch` stores again, where it touches no others beside them.
    fn amended_cells(&self, branch: &Branch, cells: &mut [Cell]) -> Vec<Cell> {
        let (mut amended, mut others): (Vec<Cell>, Vec<BufferId>) = (Vec::new(), Vec::new());
        let mut is_clear: bool = true;
        let is_active = |buffer: BufferId| self.graph.buffer(buffer).dependence == Dependence::Active;
        let mut visit = |stmt: &Stmt| {
            is_clear &= !is_opaque(stmt) && !matches!(stmt, Stmt::Loop(_));
            let known: Option<Cell> = match *stmt {
                Stmt::Load { var, .. } if !self.is_candidate(var) => None,
                Stmt::Load { buffer, index, .. } | Stmt::Store { buffer, index, .. } => {
                    find(cells, buffer, self.renamed.get(&index).copied().unwrap_or(index)).copied()
                }
                _ => None,
            };
            match known.filter(|cell| cell.source == Source::Stored && is_active(cell.buffer)) {
                Some(cell) if stored(stmt).is_none() || find(&mut amended, cell.buffer, cell.index).is_some() => {}
                Some(cell) => amended.push(cell),
                None => others.push_all(stmt.buffer()),
            }
        };
        branch.then.iter().chain(&branch.otherwise).for_each(|stmt| stmt.walk(&mut visit));
        amended.retain(|cell| is_clear && !others.contains(&cell.buffer));
        amended
    }

    fn repeat(&mut self, mut looped: Loop, scope: LoopId, cells: &mut Vec<Cell>, out: &mut Block) {
        looped.trips = self.value(looped.trips);
        looped.carried.iter_mut().for_each(|carried| carried.initial = self.value(carried.initial));
        let zero: NodeId = self.graph.int(0);
        let has_run: NodeId = self.graph.compare(Op::Less, zero, looped.trips);
        let if_run = |then: Block| Stmt::Branch(Branch { condition: has_run, then, otherwise: Vec::new() });
        let mut updated: Vec<Cell> = self.updated_cells(&looped, cells);
        for cell in updated.iter_mut().filter(|cell| cell.source == Source::Loaded) {
            let (var, nothing) = (self.graph.var(Ty::Float, scope, Dependence::Active), self.graph.float(0.0));
            out.push(if_run(vec![Stmt::Load { var, buffer: cell.buffer, index: cell.index }]));
            cell.value = self.graph.select(has_run, var, nothing);
        }

        looped.body.iter().for_each(|stmt| forget_changed(cells, stmt));
        let mut inside: Vec<Cell> = cells.clone();
        let mut currents: Vec<NodeId> = Vec::new();
        for cell in &updated {
            let value: NodeId = self.graph.var(Ty::Float, looped.id, Dependence::Active);
            inside.retain(|other| (other.buffer, other.index) != (cell.buffer, cell.index));
            inside.push(Cell { value, source: Source::Carried, ..*cell });
            currents.push(value);
        }
        self.block(&mut looped.body, looped.id, &mut inside);
        looped.stop = looped.stop.map(|stop| self.value(stop));
        for carried in &mut looped.carried {
            carried.next = self.value(carried.next);
            self.renew(&mut carried.result);
        }

        let mut after: Block = Vec::new();
        for (cell, current) in updated.iter().zip(currents) {
            let result: NodeId = self.graph.var(Ty::Float, scope, Dependence::Active);
            looped.carried.push(Carried {
                current,
                initial: cell.value,
                next: carried(&mut inside, cell).value,
                result,
            });
            match cell.source {
                Source::Loaded => {
                    after.push(if_run(vec![Stmt::Store { buffer: cell.buffer, index: cell.index, value: result }]))
                }
                _ => self.store(cell.buffer, cell.index, result, cells, &mut after),
            }
        }
        out.push(Stmt::Loop(looped));
        out.push_all(after);
    }

    /// The elements that `looped` can carry. Those whose source is `Loaded` have no value yet, and are in range only if
    /// the loop runs.
    fn updated_cells(&mut self, looped: &Loop, cells: &mut [Cell]) -> Vec<Cell> {
        let mut accesses: Vec<&Stmt> = Vec::new();
        looped.body.iter().for_each(|stmt| stmt.walk(&mut |inner| accesses.push(inner)));
        let stores = |buffer: BufferId| accesses.iter().any(|stmt| stored(stmt).is_some_and(|place| place.0 == buffer));
        let mut updated: Vec<Cell> =
            cells.iter().copied().filter(|cell| cell.source == Source::Carried && stores(cell.buffer)).collect_vec();
        if accesses.iter().any(|stmt| is_opaque(stmt)) {
            return updated;
        }
        let mut by_buffer: Vec<(BufferId, Vec<&Stmt>)> = Vec::new();
        for (stmt, buffer) in accesses.iter().filter_map(|&stmt| Some((stmt, stmt.buffer()?))) {
            match by_buffer.iter_mut().find(|group| group.0 == buffer) {
                Some(group) => group.1.push(stmt),
                None => by_buffer.push((buffer, vec![stmt])),
            }
        }
        for (buffer, accesses) in by_buffer {
            if !cells.iter().any(|cell| cell.buffer == buffer && cell.source == Source::Carried) {
                updated.push_all(self.fixed_places(looped, buffer, &accesses, cells).unwrap_or_default());
            }
        }
        updated
    }

    /// The places of `accesses`, if they read and write a few that are the same in every iteration.
    fn fixed_places(
        &mut self,
        looped: &Loop,
        buffer: BufferId,
        accesses: &[&Stmt],
        cells: &mut [Cell],
    ) -> Option<Vec<Cell>> {
        let loads: usize =
            accesses.iter().filter(|stmt| matches!(stmt, Stmt::Load { var, .. } if self.is_candidate(*var))).count();
        let stores: usize = accesses.iter().filter(|stmt| stored(stmt).is_some()).count();
        (loads > 0 && stores > 0 && loads + stores == accesses.len()).then_some(())?;
        let mut places: Vec<Cell> = Vec::new();
        for stmt in accesses {
            let (Stmt::Load { index: written, .. } | Stmt::Store { index: written, .. }) = **stmt else { return None };
            (self.graph.depth(self.graph[written].scope) < self.graph.depth(looped.id)).then_some(())?;
            let index: NodeId = self.value(written);
            if places.iter().any(|place| place.index == index) {
                continue;
            }
            let is_apart: bool = places.iter().all(|place| are_apart(self.graph, place.index, index));
            (is_apart && places.len() < MAX_PROMOTED).then_some(())?;
            places.push(match find(cells, buffer, index) {
                Some(cell) if cell.source == Source::Stored => *cell,
                _ if looped.body.iter().any(|stmt| stored(stmt) == Some((buffer, written))) => {
                    Cell { buffer, index, value: NodeId::NONE, source: Source::Loaded }
                }
                _ => return None,
            });
        }
        Some(places)
    }
}

fn find(cells: &mut [Cell], buffer: BufferId, index: NodeId) -> Option<&mut Cell> {
    cells.iter_mut().find(|cell| (cell.buffer, cell.index) == (buffer, index))
}

fn carried<'a>(cells: &'a mut [Cell], cell: &Cell) -> &'a mut Cell {
    find(cells, cell.buffer, cell.index).expect("a carried cell is never forgotten")
}

fn remember(cells: &mut Vec<Cell>, cell: Cell) {
    if cells.len() >= MAX_PROMOTED
        && let Some(oldest) = cells.iter().position(|cell| cell.source != Source::Carried)
    {
        cells.remove(oldest);
    }
    cells.push(cell);
}

fn forget_changed(cells: &mut Vec<Cell>, stmt: &Stmt) {
    stmt.walk(&mut |inner| {
        let written: Option<BufferId> = inner.buffer().filter(|_| !matches!(inner, Stmt::Load { .. }));
        cells.retain(|cell| cell.source == Source::Carried || !(is_opaque(inner) || written == Some(cell.buffer)));
    });
}

/// Whether any store went.
fn drop_overwritten(block: &mut Block) -> bool {
    let (count, mut overwritten): (usize, Vec<(BufferId, NodeId)>) = (block.len(), Vec::new());
    block.reverse();
    block.retain(|stmt| {
        match stored(stmt) {
            Some(place) if overwritten.contains(&place) => return false,
            Some(place) => overwritten.push_all((overwritten.len() < MAX_PROMOTED).then_some(place)),
            None => stmt.walk(&mut |inner| overwritten.retain(|at| !is_opaque(inner) && inner.buffer() != Some(at.0))),
        }
        true
    });
    block.reverse();
    block.len() < count
}

fn stored(stmt: &Stmt) -> Option<(BufferId, NodeId)> {
    if let Stmt::Store { buffer, index, .. } = *stmt { Some((buffer, index)) } else { None }
}

/// Passive code may look at memory that it is lent, or return.
fn is_opaque(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Host(_))
}

fn are_apart(graph: &Graph, a: NodeId, b: NodeId) -> bool {
    let split = |index: NodeId| graph.as_int(index).map_or(graph.split_offset(index), |at| (NodeId::NONE, at));
    a != b && split(a).0 == split(b).0
}
