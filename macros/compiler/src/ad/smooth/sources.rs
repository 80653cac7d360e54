//! What each value of a program comes from, through loops, memory and the variables of residual
//! code.

use super::edit::{rewrite_each, walk_onward};
use crate::graph::{Block, BufferId, Carried, Graph, NodeId, Op, Stmt, Variables};
use crate::trace::{Model, Output};
use indexmap::{IndexMap, IndexSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Node(NodeId),
    Buffer(BufferId),
    /// A variable of residual code, by its number.
    Name(u32),
    /// Whether a branch or a loop runs its statements.
    Control(usize),
}

#[derive(Default)]
pub struct Sources {
    /// Each source, and whether it only decides.
    edges: IndexMap<Item, Vec<(Item, bool)>>,
    /// By its `current` and by its `result`.
    pub carried: IndexMap<NodeId, Carried>,
    controls: usize,
}

/// The buffer that `stmt` stores to, or binds.
pub fn written_buffer(stmt: &Stmt) -> Option<BufferId> {
    if let Stmt::Load { .. } = stmt { None } else { stmt.bound_buffer().or(stmt.buffer()) }
}

/// The variables of residual code that `block` changes and does not declare.
pub fn outer_changes(block: &[Stmt]) -> Vec<u32> {
    let mut declared = IndexSet::new();
    let mut found = Vec::new();
    walk_onward(block, &mut |stmt| {
        if let Stmt::Residual(residual) = stmt {
            declared.extend(residual.variables.declared.iter().copied());
            found.extend(
                residual.variables.changed.iter().copied().filter(|name| !declared.contains(name)),
            );
        }
    });
    found
}

/// What `stmt` itself gives a value to.
fn targets(stmt: &Stmt) -> Vec<Item> {
    let mut targets: Vec<Item> = written_buffer(stmt).into_iter().map(Item::Buffer).collect();
    stmt.for_each_definition(|var| targets.push(Item::Node(var)));
    if let Stmt::Residual(residual) = stmt {
        let Variables { declared, changed, lends_buffers, .. } = &residual.variables;
        targets.extend(declared.iter().chain(changed).copied().map(Item::Name));
        targets.extend(stmt.residual_buffers().filter(|_| *lends_buffers).map(Item::Buffer));
    }
    targets
}

impl Sources {
    pub fn of(block: &[Stmt]) -> Self {
        let mut sources = Self::default();
        sources.block(block, None);
        sources
    }

    fn link(&mut self, target: Item, data: &[Item], control: Option<Item>) {
        let edges = self.edges.entry(target).or_default();
        edges.extend(
            data.iter()
                .map(|&source| (source, false))
                .chain(control.map(|control| (control, true))),
        );
    }

    fn control(&mut self, outer: Option<Item>, deciders: &[Item]) -> Option<Item> {
        self.controls += 1;
        self.link(Item::Control(self.controls), deciders, outer);
        Some(Item::Control(self.controls))
    }

    fn block(&mut self, block: &[Stmt], control: Option<Item>) {
        for stmt in block {
            match stmt {
                Stmt::Branch(branch) => {
                    let inner = self.control(control, &[Item::Node(branch.condition)]);
                    self.block(&branch.then, inner);
                    self.block(&branch.otherwise, inner);
                }
                Stmt::Loop(looped) => {
                    let deciders = looped
                        .stop
                        .into_iter()
                        .chain([looped.trips])
                        .map(Item::Node)
                        .collect::<Vec<_>>();
                    let inner = self.control(control, &deciders);
                    self.link(Item::Node(looped.counter), &[], inner);
                    for &carried in &looped.carried {
                        self.link(
                            Item::Node(carried.current),
                            &[carried.initial, carried.next].map(Item::Node),
                            inner,
                        );
                        self.link(Item::Node(carried.result), &[Item::Node(carried.current)], None);
                        self.carried
                            .extend([(carried.current, carried), (carried.result, carried)]);
                    }
                    self.block(&looped.body, inner);
                }
                _ => {
                    let mut data: Vec<Item> =
                        stmt.residual_buffers().chain(stmt.buffer()).map(Item::Buffer).collect();
                    stmt.for_each_operand(|id| data.push(Item::Node(id)));
                    if let Stmt::Residual(residual) = stmt {
                        data.extend(residual.variables.named.iter().copied().map(Item::Name));
                    }
                    targets(stmt).into_iter().for_each(|target| self.link(target, &data, control));
                }
            }
        }
    }

    /// `roots`, and all that they come from by the edges that `follows` accepts: from, to, and
    /// whether `to` only decides.
    pub fn reach(
        &self,
        graph: &Graph,
        roots: Vec<Item>,
        follows: &dyn Fn(Item, Item, bool) -> bool,
    ) -> IndexSet<Item> {
        let mut pending = roots;
        let mut found = IndexSet::new();
        while let Some(item) = pending.pop() {
            if !found.insert(item) {
                continue;
            }
            let mut visit = |source: Item, decides: bool| {
                pending.extend(follows(item, source, decides).then_some(source))
            };
            self.edges
                .get(&item)
                .into_iter()
                .flatten()
                .for_each(|&(source, decides)| visit(source, decides));
            if let Item::Node(id) = item {
                let node = &graph[id];
                for (slot, &operand) in node.operands().iter().enumerate() {
                    visit(Item::Node(operand), slot == 0 && node.op == Op::Select);
                }
                if let Op::Read(buffer) = node.op {
                    visit(Item::Buffer(buffer), false);
                }
            }
        }
        found
    }

    /// What the values of `roots` are computed from, whatever is decided.
    pub fn data(&self, graph: &Graph, roots: &[NodeId]) -> IndexSet<Item> {
        self.reach(graph, roots.iter().map(|&root| Item::Node(root)).collect(), &|_, _, decides| {
            !decides
        })
    }
}

/// The statements of `block` that `roots` need.
pub fn slice(graph: &Graph, block: Block, roots: Vec<Item>) -> Block {
    let needed = Sources::of(&block).reach(graph, roots, &|_, _, _| true);
    rewrite_each(block, crate::graph::LoopId::TOP, &mut |mut stmt, _, out| {
        let stays = match &mut stmt {
            Stmt::Branch(branch) => !branch.then.is_empty() || !branch.otherwise.is_empty(),
            Stmt::Loop(looped) => {
                looped.carried.retain(|carried| needed.contains(&Item::Node(carried.current)));
                !looped.carried.is_empty() || !looped.body.is_empty()
            }
            other => targets(other).iter().any(|target| needed.contains(target)),
        };
        out.extend(stays.then_some(stmt));
    })
}

/// Where a slice of the differentiated outputs starts.
pub fn outputs(model: &Model) -> Vec<Item> {
    let items = model.outputs.iter().map(|output| match *output {
        Output::Scalar(value) => Item::Node(value),
        Output::Memory { buffer, .. } => Item::Buffer(buffer),
    });
    items.collect()
}
