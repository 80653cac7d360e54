//! Scalar promotion: keeps elements of memory in variables, so that differentiation sees through
//! them.
//!
//! A load of what has just been loaded or stored is dropped, and so is a store that is overwritten
//! unread. An element that a loop keeps updating becomes a carried value, which is often a plain
//! sum. One that a branch amends, as in `y[i] = a; if i > 0 { y[i] += b }`, is stored once after
//! it.
//!
//! ```text
//! for j { y[i] += a[j] * x[j] }  =>  s = y[i]
//!                                    for j { s += a[j] * x[j] }
//!                                    y[i] = s
//! ```

use super::thresholds::MAX_PROMOTED;
use crate::graph::{
    Block, Branch, BufferId, Carried, Dependence, Graph, Loop, LoopId, NodeId, Op, Stmt, Ty,
};
use indexmap::IndexMap;

pub fn promote(graph: &mut Graph, block: &mut Block) {
    for stmt in std::mem::take(block) {
        let mut lifter = Lifter { graph, renamed: IndexMap::new(), has_gained: false };
        let mut lifted: Block = Vec::new();
        if stmt
            .contains(|inner| matches!(inner, Stmt::Load { var, .. } if lifter.is_candidate(*var)))
        {
            lifter.statement(stmt.clone(), LoopId::TOP, &mut Vec::new(), &mut lifted);
        }
        block.extend(if lifter.has_gained { lifted } else { vec![stmt] });
    }
}

/// An element whose value is known.
#[derive(Clone, Copy)]
struct Element {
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
    renamed: IndexMap<NodeId, NodeId>,
    has_gained: bool,
}

impl Lifter<'_> {
    fn is_candidate(&self, var: NodeId) -> bool {
        self.graph.is_active(var) && self.graph[var].scope != LoopId::TOP
    }

    fn value(&mut self, root: NodeId) -> NodeId {
        let is_done =
            |id: NodeId| self.graph[id].scope == LoopId::TOP || self.renamed.contains_key(&id);
        for id in self.graph.backward_slice(&[root], is_done) {
            let new = |old: NodeId| self.renamed.get(&old).copied().unwrap_or(old);
            let rebuilt =
                if self.graph[id].op == Op::Var { id } else { self.graph.rebuild(id, new) };
            self.renamed.insert(id, rebuilt);
        }
        self.renamed.get(&root).copied().unwrap_or(root)
    }

    /// The reverse sweep does least work if a variable is younger than the nodes of the statements
    /// before it.
    fn renew(&mut self, var: &mut NodeId) {
        if self.is_candidate(*var) {
            let new = self.graph.var(Ty::Float, self.graph[*var].scope, Dependence::Active);
            self.renamed.insert(std::mem::replace(var, new), new);
        }
    }

    fn block(&mut self, block: &mut Block, scope: LoopId, elements: &mut Vec<Element>) {
        for stmt in std::mem::take(block) {
            self.statement(stmt, scope, elements, block);
        }
        self.has_gained |= drop_overwritten(block);
    }

    fn statement(
        &mut self,
        mut stmt: Stmt,
        scope: LoopId,
        elements: &mut Vec<Element>,
        out: &mut Block,
    ) {
        if !matches!(stmt, Stmt::Loop(_) | Stmt::Branch(_)) {
            stmt.replace_operands(&mut |id| self.value(id));
        }
        match stmt {
            Stmt::Load { mut var, buffer, index } if self.is_candidate(var) => {
                if let Some(element) = find(elements, buffer, index) {
                    self.renamed.insert(var, element.value);
                    self.has_gained = true;
                } else {
                    self.renew(&mut var);
                    remember(
                        elements,
                        Element { buffer, index, value: var, source: Source::Loaded },
                    );
                    out.push(Stmt::Load { var, buffer, index });
                }
            }
            Stmt::Store { buffer, index, value } => self.store(buffer, index, value, elements, out),
            Stmt::Branch(mut branch) => {
                let amended = self.amended_elements(&branch, elements);
                amended
                    .iter()
                    .for_each(|element| carried(elements, element).source = Source::Carried);
                self.branch(&mut branch, scope, elements);
                let stmt = Stmt::Branch(branch);
                forget_changed(elements, &stmt);
                out.push(stmt);
                for element in &amended {
                    let merged = carried(elements, element);
                    merged.source = Source::Stored;
                    self.store(element.buffer, element.index, merged.value, elements, out);
                }
            }
            Stmt::Loop(looped) => self.repeat(looped, scope, elements, out),
            _ => {
                forget_changed(elements, &stmt);
                out.push(stmt);
            }
        }
    }

    fn store(
        &mut self,
        buffer: BufferId,
        index: NodeId,
        value: NodeId,
        elements: &mut Vec<Element>,
        out: &mut Block,
    ) {
        if let Some(element) =
            find(elements, buffer, index).filter(|element| element.source == Source::Carried)
        {
            element.value = value;
            return;
        }
        elements.retain(|element| {
            element.buffer != buffer || self.graph.are_apart(element.index, index)
        });
        remember(elements, Element { buffer, index, value, source: Source::Stored });
        out.push(Stmt::Store { buffer, index, value });
    }

    fn branch(&mut self, branch: &mut Branch, scope: LoopId, elements: &mut [Element]) {
        branch.condition = self.value(branch.condition);
        let mut then = elements.to_vec();
        let mut otherwise = elements.to_vec();
        self.block(&mut branch.then, scope, &mut then);
        self.block(&mut branch.otherwise, scope, &mut otherwise);
        for element in elements.iter_mut().filter(|element| element.source == Source::Carried) {
            let [then, otherwise] =
                [&mut then, &mut otherwise].map(|side| carried(side, element).value);
            element.value = self.graph.select(branch.condition, then, otherwise);
        }
    }

    /// The elements that have just been stored and that `branch` stores again, where it touches no
    /// others beside them.
    fn amended_elements(&self, branch: &Branch, elements: &mut [Element]) -> Vec<Element> {
        let mut amended: Vec<Element> = Vec::new();
        let mut others: Vec<BufferId> = Vec::new();
        let mut is_clear = true;
        let is_active =
            |buffer: BufferId| self.graph.buffer(buffer).dependence == Dependence::Active;
        let mut visit = |stmt: &Stmt| {
            is_clear &= !is_opaque(stmt) && !matches!(stmt, Stmt::Loop(_));
            let known = match *stmt {
                Stmt::Load { var, .. } if !self.is_candidate(var) => None,
                Stmt::Load { buffer, index, .. } | Stmt::Store { buffer, index, .. } => {
                    find(elements, buffer, self.renamed.get(&index).copied().unwrap_or(index))
                        .copied()
                }
                _ => None,
            };
            match known
                .filter(|element| element.source == Source::Stored && is_active(element.buffer))
            {
                Some(element)
                    if stored(stmt).is_none()
                        || find(&mut amended, element.buffer, element.index).is_some() => {}
                Some(element) => amended.push(element),
                None => others.extend(stmt.buffer()),
            }
        };
        branch.then.iter().chain(&branch.otherwise).for_each(|stmt| stmt.walk(&mut visit));
        amended.retain(|element| is_clear && !others.contains(&element.buffer));
        amended
    }

    fn repeat(
        &mut self,
        mut looped: Loop,
        scope: LoopId,
        elements: &mut Vec<Element>,
        out: &mut Block,
    ) {
        looped.trips = self.value(looped.trips);
        looped.carried.iter_mut().for_each(|carried| carried.initial = self.value(carried.initial));
        let zero = self.graph.int(0);
        let has_run = self.graph.compare(Op::Less, zero, looped.trips);
        let if_run =
            |then: Block| Stmt::Branch(Branch { condition: has_run, then, otherwise: Vec::new() });
        let mut updated = self.updated_elements(&looped, elements);
        for element in updated.iter_mut().filter(|element| element.source == Source::Loaded) {
            let var = self.graph.var(Ty::Float, scope, Dependence::Active);
            let nothing = self.graph.float(0.0);
            out.push(if_run(vec![Stmt::Load {
                var,
                buffer: element.buffer,
                index: element.index,
            }]));
            element.value = self.graph.select(has_run, var, nothing);
        }

        looped.body.iter().for_each(|stmt| forget_changed(elements, stmt));
        let mut inside = elements.clone();
        let mut currents: Vec<NodeId> = Vec::new();
        for element in &updated {
            let value = self.graph.var(Ty::Float, looped.id, Dependence::Active);
            inside.retain(|other| (other.buffer, other.index) != (element.buffer, element.index));
            inside.push(Element { value, source: Source::Carried, ..*element });
            currents.push(value);
        }
        self.block(&mut looped.body, looped.id, &mut inside);
        looped.stop = looped.stop.map(|stop| self.value(stop));
        for carried in &mut looped.carried {
            carried.next = self.value(carried.next);
            self.renew(&mut carried.result);
        }

        let mut after: Block = Vec::new();
        for (element, current) in updated.iter().zip(currents) {
            let result = self.graph.var(Ty::Float, scope, Dependence::Active);
            looped.carried.push(Carried {
                current,
                initial: element.value,
                next: carried(&mut inside, element).value,
                result,
            });
            match element.source {
                Source::Loaded => after.push(if_run(vec![Stmt::Store {
                    buffer: element.buffer,
                    index: element.index,
                    value: result,
                }])),
                _ => self.store(element.buffer, element.index, result, elements, &mut after),
            }
        }
        out.push(Stmt::Loop(looped));
        out.extend(after);
    }

    /// The elements that `looped` can carry. Those whose source is `Loaded` have no value yet, and
    /// are in range only if the loop runs.
    fn updated_elements(&mut self, looped: &Loop, elements: &mut [Element]) -> Vec<Element> {
        let mut accesses: Vec<&Stmt> = Vec::new();
        looped.body.iter().for_each(|stmt| stmt.walk(&mut |inner| accesses.push(inner)));
        let stores = |buffer: BufferId| {
            accesses.iter().any(|stmt| stored(stmt).is_some_and(|place| place.0 == buffer))
        };
        let mut updated: Vec<Element> = elements
            .iter()
            .copied()
            .filter(|element| element.source == Source::Carried && stores(element.buffer))
            .collect();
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
            if !elements
                .iter()
                .any(|element| element.buffer == buffer && element.source == Source::Carried)
            {
                updated.extend(
                    self.fixed_places(looped, buffer, &accesses, elements).unwrap_or_default(),
                );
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
        elements: &mut [Element],
    ) -> Option<Vec<Element>> {
        let loads = accesses
            .iter()
            .filter(|stmt| matches!(stmt, Stmt::Load { var, .. } if self.is_candidate(*var)))
            .count();
        let stores = accesses.iter().filter(|stmt| stored(stmt).is_some()).count();
        (loads > 0 && stores > 0 && loads + stores == accesses.len()).then_some(())?;
        let mut places: Vec<Element> = Vec::new();
        for stmt in accesses {
            let (Stmt::Load { index: written, .. } | Stmt::Store { index: written, .. }) = **stmt
            else {
                return None;
            };
            (self.graph.depth(self.graph[written].scope) < self.graph.depth(looped.id))
                .then_some(())?;
            let index = self.value(written);
            if places.iter().any(|place| place.index == index) {
                continue;
            }
            let is_apart = places.iter().all(|place| self.graph.are_apart(place.index, index));
            (is_apart && places.len() < MAX_PROMOTED).then_some(())?;
            places.push(match find(elements, buffer, index) {
                Some(element) if element.source == Source::Stored => *element,
                _ if looped.body.iter().any(|stmt| stored(stmt) == Some((buffer, written))) => {
                    Element { buffer, index, value: NodeId::NONE, source: Source::Loaded }
                }
                _ => return None,
            });
        }
        Some(places)
    }
}

fn find(elements: &mut [Element], buffer: BufferId, index: NodeId) -> Option<&mut Element> {
    elements.iter_mut().find(|element| (element.buffer, element.index) == (buffer, index))
}

fn carried<'a>(elements: &'a mut [Element], element: &Element) -> &'a mut Element {
    find(elements, element.buffer, element.index).expect("a carried element is never forgotten")
}

fn remember(elements: &mut Vec<Element>, element: Element) {
    if elements.len() >= MAX_PROMOTED
        && let Some(oldest) = elements.iter().position(|element| element.source != Source::Carried)
    {
        elements.remove(oldest);
    }
    elements.push(element);
}

fn forget_changed(elements: &mut Vec<Element>, stmt: &Stmt) {
    stmt.walk(&mut |inner| {
        let written = inner.buffer().filter(|_| !matches!(inner, Stmt::Load { .. }));
        elements.retain(|element| {
            element.source == Source::Carried
                || !(is_opaque(inner) || written == Some(element.buffer))
        });
    });
}

/// Whether any store went.
fn drop_overwritten(block: &mut Block) -> bool {
    let count = block.len();
    let mut overwritten: Vec<(BufferId, NodeId)> = Vec::new();
    block.reverse();
    block.retain(|stmt| {
        match stored(stmt) {
            Some(place) if overwritten.contains(&place) => return false,
            Some(place) => overwritten.extend((overwritten.len() < MAX_PROMOTED).then_some(place)),
            None => stmt.walk(&mut |inner| {
                overwritten.retain(|at| !is_opaque(inner) && inner.buffer() != Some(at.0))
            }),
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
    matches!(stmt, Stmt::Residual(_))
}
