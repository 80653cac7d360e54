//! Removes the statements that nothing observes, and merges neighbouring branches on one condition.
//!
//! ```text
//! t[0] = a * b, never loaded  =>  if c { y[0] = a; y[1] = b }
//! if c { y[0] = a }
//! if c { y[1] = b }
//! ```

use crate::graph::{Block, Branch, BufferId, BufferKind, Graph, NodeId, Op, Stmt, operands_within};
use std::collections::BTreeSet;

pub fn prune(graph: &Graph, block: &mut Block) {
    prune_for(graph, block, Vec::new(), Vec::new());
}

/// The same for a part of a program, whose rest reads `operands` and the buffers `loaded`.
pub fn prune_for(graph: &Graph, block: &mut Block, operands: Vec<NodeId>, loaded: Vec<BufferId>) {
    let mut needs = Needs {
        graph,
        entries: Vec::new(),
        definers: vec![None; graph.node_count()],
        writers: vec![Vec::new(); graph.buffer_count()],
        roots: Vec::new(),
    };
    needs.list(block, None);
    needs.roots.push(needs.entries.len());
    needs.entries.push(Entry { parent: None, operands, loaded });
    sweep(graph, block, &mut needs.mark().into_iter());
}

/// A statement or a carried value, with what it needs if it stays.
#[derive(Default)]
struct Entry {
    parent: Option<usize>,
    operands: Vec<NodeId>,
    loaded: Vec<BufferId>,
}

struct Needs<'a> {
    graph: &'a Graph,
    /// In the order of the program; a loop's carried values follow the loop itself.
    entries: Vec<Entry>,
    /// By node: the entry that defines it.
    definers: Vec<Option<usize>>,
    /// By buffer: the entries that matter only if it is loaded.
    writers: Vec<Vec<usize>>,
    roots: Vec<usize>,
}

impl Needs<'_> {
    fn list(&mut self, block: &[Stmt], parent: Option<usize>) {
        for stmt in block {
            let at = self.entries.len();
            if self.is_observable(stmt) {
                self.roots.push(at);
            }
            if let Stmt::Loop(looped) = stmt {
                let operands: Vec<NodeId> = looped.stop.into_iter().chain([looped.trips]).collect();
                self.entries.push(Entry { parent, operands, loaded: Vec::new() });
                for carried in &looped.carried {
                    self.definers[carried.current.index()] = Some(self.entries.len());
                    self.definers[carried.result.index()] = Some(self.entries.len());
                    let operands = vec![carried.initial, carried.next];
                    self.entries.push(Entry { parent: Some(at), operands, loaded: Vec::new() });
                }
                self.list(&looped.body, Some(at));
                continue;
            }
            let mut entry = Entry { parent, ..Entry::default() };
            stmt.for_each_operand(|id| entry.operands.push(id));
            stmt.for_each_definition(|var| self.definers[var.index()] = Some(at));
            match (stmt, stmt.buffer()) {
                (Stmt::Load { .. }, Some(buffer)) => entry.loaded.push(buffer),
                (_, Some(buffer)) => self.writers[buffer.index()].push(at),
                (_, None) => {}
            }
            for buffer in stmt.residual_buffers() {
                if self.is_temporary(buffer) {
                    entry.loaded.push(buffer);
                    self.writers[buffer.index()].push(at);
                }
            }
            self.entries.push(entry);
            if let Stmt::Branch(branch) = stmt {
                self.list(&branch.then, Some(at));
                self.list(&branch.otherwise, Some(at));
            }
        }
    }

    fn is_temporary(&self, buffer: BufferId) -> bool {
        matches!(self.graph.buffer(buffer).kind, BufferKind::Temporary)
    }

    fn is_observable(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Load { .. } => false,
            Stmt::Store { buffer, .. }
            | Stmt::Add { buffer, .. }
            | Stmt::Reserve { buffer, .. } => !self.is_temporary(*buffer),
            Stmt::Push { .. } | Stmt::Pop { .. } => true,
            Stmt::Check { holds, .. } => self.graph.as_bool(*holds) != Some(true),
            Stmt::Residual(residual) => !residual.removable,
            Stmt::Branch(_) => false,
            Stmt::Loop(looped) => looped.stop.is_some(),
        }
    }

    /// By entry: whether it stays.
    fn mark(mut self) -> Vec<bool> {
        let mut live = vec![false; self.entries.len()];
        let mut seen = vec![false; self.graph.node_count()];
        let mut pending = self.roots;
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut live[at], true) {
                continue;
            }
            let Entry { parent, mut operands, loaded } = std::mem::take(&mut self.entries[at]);
            pending.extend(parent);
            for buffer in loaded {
                pending.append(&mut self.writers[buffer.index()]);
            }
            while let Some(id) = operands.pop() {
                if !seen[id.index()] {
                    seen[id.index()] = true;
                    match self.graph[id].op {
                        Op::Var => pending.extend(self.definers[id.index()]),
                        _ => operands.extend_from_slice(self.graph[id].operands()),
                    }
                }
            }
        }
        live
    }
}

fn sweep(graph: &Graph, block: &mut Block, live: &mut impl Iterator<Item = bool>) {
    for mut stmt in std::mem::take(block) {
        let stays = live.next() == Some(true);
        match &mut stmt {
            Stmt::Branch(branch) => {
                sweep(graph, &mut branch.then, live);
                sweep(graph, &mut branch.otherwise, live);
            }
            Stmt::Loop(looped) => {
                looped.carried.retain(|_| live.next() == Some(true));
                sweep(graph, &mut looped.body, live);
            }
            _ => {}
        }
        if stays {
            append(graph, block, stmt);
        }
    }
}

fn append(graph: &Graph, block: &mut Block, stmt: Stmt) {
    match (block.last_mut(), stmt) {
        (Some(Stmt::Branch(first)), Stmt::Branch(second)) if can_merge(graph, first, &second) => {
            second.then.into_iter().for_each(|stmt| append(graph, &mut first.then, stmt));
            second.otherwise.into_iter().for_each(|stmt| append(graph, &mut first.otherwise, stmt));
        }
        (_, stmt) => block.push(stmt),
    }
}

/// The Rust variables of one branch must not shadow those that the other's code means, nor be
/// dropped later.
fn can_merge(graph: &Graph, first: &Branch, second: &Branch) -> bool {
    let declares =
        || first.then.iter().chain(&first.otherwise).any(|stmt| matches!(stmt, Stmt::Residual(_)));
    first.condition == second.condition
        && !declares()
        && !reads_from(graph, &second.then, &first.otherwise)
}

/// Whether `later` reads a variable that `earlier` defines, as a `Select` on their condition may.
fn reads_from(graph: &Graph, later: &[Stmt], earlier: &[Stmt]) -> bool {
    let mut defined: BTreeSet<NodeId> = BTreeSet::new();
    let mut roots: Vec<NodeId> = Vec::new();
    earlier.iter().for_each(|stmt| {
        stmt.walk(&mut |inner| inner.for_each_definition(|var| defined.extend([var])))
    });
    let Some(&oldest) = defined.first() else { return false };
    roots.extend(operands_within(later));
    graph.backward_slice(&roots, |id| id < oldest).iter().any(|id| defined.contains(id))
}
