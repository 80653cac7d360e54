//! The tree of a program's scopes, with its statements numbered and the points at which they read
//! nodes.

use super::Step;
use crate::graph::{Block, BufferId, BufferKind, Graph, Loop, LoopId, NodeId, Stmt};
use crate::vectorise::{WideLoop, WideLoops};
use indexmap::{IndexMap, IndexSet};

pub type ScopeId = usize;

/// A position in a scope: among the nodes computed for the statement `number`, the one of rank
/// `rank`.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub scope: ScopeId,
    pub number: u32,
    pub rank: u32,
}

impl Point {
    /// The rank of the statement itself.
    pub const LAST: u32 = u32::MAX;

    /// Orders the points of one scope.
    #[inline(always)]
    pub fn key(self) -> u64 {
        (self.number as u64) << 32 | self.rank as u64
    }
}

pub struct Scope {
    /// Where the scope lies in its parent.
    pub anchor: Point,
    pub depth: u32,
    /// The innermost loop around it.
    pub within: LoopId,
    pub is_wide: bool,
    pub items: Vec<(u64, Item)>,
}

pub enum Item {
    Node(NodeId),
    Step(Box<Step>),
    /// A write that may go as early as its operands allow.
    Write(Box<Stmt>),
    If(NodeId, [ScopeId; 2]),
    Loop(Box<LoopItem>),
}

pub struct LoopItem {
    pub header: Loop,
    pub body: ScopeId,
    pub wide: Option<(WideLoop, ScopeId)>,
}

/// A statement's use of a node.
pub struct Demand {
    pub node: NodeId,
    pub at: Point,
    /// Whether the statement needs a name or a literal, and not an expression.
    pub atomic: bool,
}

pub struct Scopes {
    pub scopes: Vec<Scope>,
    pub demands: Vec<Demand>,
    /// By node: the number of the statement that defines it, or 0 if none does.
    pub defined_at: Vec<u32>,
    /// The nodes of batches that hold a value for each lane.
    pub varying: IndexSet<NodeId>,
    count: u32,
}

impl Scopes {
    pub const TOP: ScopeId = 0;

    pub fn of(graph: &Graph, block: Block, mut wide_loops: WideLoops) -> Self {
        let anchor = Point { scope: Self::TOP, number: 0, rank: 0 };
        let top =
            Scope { anchor, depth: 0, within: LoopId::TOP, is_wide: false, items: Vec::new() };
        let mut scopes = Self {
            scopes: vec![top],
            demands: Vec::new(),
            defined_at: vec![0; graph.node_count()],
            varying: IndexSet::new(),
            count: 0,
        };
        scopes.fill(graph, Self::TOP, block, &mut wide_loops);
        scopes
    }

    /// A new scope at `anchor`, which is the body of `looped` if that is given.
    pub fn open(&mut self, anchor: Point, looped: Option<LoopId>) -> ScopeId {
        let parent = &self.scopes[anchor.scope];
        let depth = parent.depth + 1;
        let within = looped.unwrap_or(parent.within);
        self.scopes.push(Scope { anchor, depth, within, is_wide: false, items: Vec::new() });
        self.scopes.len() - 1
    }

    /// The latest point that comes before both `a` and `b` on every path.
    pub fn meet(&self, mut a: Point, mut b: Point) -> Point {
        while a.scope != b.scope {
            if self.scopes[a.scope].depth >= self.scopes[b.scope].depth {
                a = self.scopes[a.scope].anchor;
            } else {
                b = self.scopes[b.scope].anchor;
            }
        }
        if a.key() <= b.key() { a } else { b }
    }

    pub fn put(&mut self, at: Point, item: Item) {
        self.scopes[at.scope].items.push((at.key(), item));
    }

    fn next_point(&mut self, scope: ScopeId) -> Point {
        self.count += 1;
        Point { scope, number: self.count, rank: Point::LAST }
    }

    fn fill(&mut self, graph: &Graph, scope: ScopeId, block: Block, wide_loops: &mut WideLoops) {
        let mut run: Option<(Point, Run)> = None;
        for stmt in block {
            let is_write = matches!(stmt, Stmt::Store { .. } | Stmt::Add { .. });
            if !is_write || !run.as_mut().is_some_and(|(_, run)| run.admit(graph, &stmt)) {
                run = is_write.then(|| (self.next_point(scope), Run::starting_with(graph, &stmt)));
            }
            let at = run.as_ref().map_or_else(|| self.next_point(scope), |(at, _)| *at);
            let atomic = matches!(stmt, Stmt::Loop(_)) || stmt.residual_code().is_some();
            stmt.for_each_operand(|node| self.demands.push(Demand { node, at, atomic }));
            stmt.for_each_definition(|var| self.defined_at[var.index()] = at.number);
            let item = match stmt {
                Stmt::Branch(branch) => {
                    let arms = [self.open(at, None), self.open(at, None)];
                    self.fill(graph, arms[0], branch.then, wide_loops);
                    self.fill(graph, arms[1], branch.otherwise, wide_loops);
                    Item::If(branch.condition, arms)
                }
                Stmt::Loop(looped) => self.loop_item(graph, at, looped, wide_loops),
                _ if is_write => Item::Write(Box::new(stmt)),
                _ => Item::Step(Box::new(Step::Effect(stmt))),
            };
            self.put(at, item);
        }
    }

    fn loop_item(
        &mut self,
        graph: &Graph,
        at: Point,
        mut looped: Loop,
        wide_loops: &mut WideLoops,
    ) -> Item {
        self.defined_at[looped.counter.index()] = at.number;
        self.varying.extend(looped.batch.iter().flat_map(|batch| &batch.varying));
        looped
            .carried
            .iter()
            .for_each(|carried| self.defined_at[carried.current.index()] = at.number);
        let body = self.open(at, Some(looped.id));
        self.fill(graph, body, std::mem::take(&mut looped.body), wide_loops);
        let end = self.next_point(body);
        self.demands.extend(looped.closing_operands().map(|node| Demand {
            node,
            at: end,
            atomic: false,
        }));
        let wide = wide_loops.swap_remove(&looped.id).map(|wide| self.wide_scope(at, wide));
        Item::Loop(Box::new(LoopItem { header: looped, body, wide }))
    }

    fn wide_scope(&mut self, anchor: Point, mut wide: WideLoop) -> (WideLoop, ScopeId) {
        let scope = self.open(anchor, Some(wide.id));
        self.scopes[scope].is_wide = true;
        self.defined_at[wide.counter.index()] = anchor.number;
        wide.sums.iter().for_each(|sum| self.defined_at[sum.current.index()] = anchor.number);
        for limit in &wide.limits {
            limit.for_each_operand(|node| {
                self.demands.push(Demand { node, at: anchor, atomic: true })
            });
        }
        for stmt in std::mem::take(&mut wide.body) {
            let at = self.next_point(scope);
            stmt.for_each_operand(|node| self.demands.push(Demand { node, at, atomic: false }));
            stmt.definitions().iter().for_each(|var| self.defined_at[var.index()] = at.number);
            self.put(at, Item::Step(Box::new(Step::Lanes(stmt))));
        }
        let end = self.next_point(scope);
        self.demands.extend(wide.sums.iter().map(|sum| Demand {
            node: sum.next,
            at: end,
            atomic: false,
        }));
        (wide, scope)
    }
}

/// Consecutive writes to visibly distinct places, whose order is therefore free.
#[derive(Default)]
struct Run {
    /// The one base that the run's indices into each buffer have; `NONE` for constants.
    bases: IndexMap<BufferId, NodeId>,
    offsets: IndexSet<(BufferId, i64)>,
}

impl Run {
    fn starting_with(graph: &Graph, write: &Stmt) -> Self {
        let mut run = Self::default();
        run.admit(graph, write);
        run
    }

    fn admit(&mut self, graph: &Graph, write: &Stmt) -> bool {
        let (Stmt::Store { buffer, index, .. } | Stmt::Add { buffer, index, .. }) = *write else {
            return false;
        };
        let (base, offset) = graph.base_and_offset(index);
        // Temporaries may come to share memory, so each of them has runs of its own.
        let is_temporary =
            |buffer: BufferId| matches!(graph.buffer(buffer).kind, BufferKind::Temporary);
        if is_temporary(buffer)
            && self.bases.keys().any(|&other| other != buffer && is_temporary(other))
        {
            return false;
        }
        *self.bases.entry(buffer).or_insert(base) == base && self.offsets.insert((buffer, offset))
    }
}
