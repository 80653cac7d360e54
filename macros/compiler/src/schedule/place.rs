//! Puts each node in the deepest scope that covers its uses, but in no loop in which it does not
//! change.
//!
//! Nodes are visited users first, so all uses of a node are known when its turn comes. A `Select`
//! opens an `if`, whose arms are scopes too: that is what sinks the operands that only one side
//! needs.
//!
//! ```text
//! for i { y[i] = select(c, exp(k) * x[i], 0) }  =>  e = exp(k)
//!                                                   for i { y[i] = if c { e * x[i] } else { 0 } }
//! ```

use super::Step;
use super::scopes::{Demand, Item, Point, ScopeId, Scopes};
use super::thresholds::MAX_IF_DEPTH;
use crate::graph::{Graph, NodeId, Op};
use indexmap::IndexMap;

pub struct Placement {
    pub scopes: Scopes,
    /// By node: where it is computed.
    pub points: Vec<Option<Point>>,
    /// Where a node is computed again. One that is made from a branch's variable cannot go before
    /// that branch, so if it is used both in there and afterwards, no one point serves.
    pub repeats: IndexMap<NodeId, Vec<Point>>,
    pub usage: Vec<Usage>,
}

#[derive(Clone, Copy)]
pub enum Usage {
    Unused,
    /// One use, in the node's own scope, by the given node or (`NONE`) by a statement.
    Single(NodeId),
    /// The value needs a location.
    Named,
}

pub fn place(graph: &Graph, mut scopes: Scopes) -> Placement {
    let count = graph.node_count();
    let demands = std::mem::take(&mut scopes.demands);
    let ready = readiness(graph, &scopes.defined_at);
    let placement = Placement {
        scopes,
        points: vec![None; count],
        repeats: IndexMap::new(),
        usage: vec![Usage::Unused; count],
    };
    let mut placer = Placer { graph, placement, ready, open_groups: IndexMap::new() };
    for Demand { node, at, atomic } in demands {
        placer.demand(node, at, NodeId::NONE);
        if atomic {
            placer.placement.usage[node.index()] = Usage::Named;
        }
    }
    for index in (0..count).rev() {
        if let Some(first_use) = placer.placement.points[index] {
            placer.settle_everywhere(NodeId(index as u32), first_use);
        }
    }
    placer.placement
}

/// By node: the number of the last statement that defines something that it is made from.
fn readiness(graph: &Graph, defined_at: &[u32]) -> Vec<u32> {
    let mut ready = defined_at.to_vec();
    for index in 0..ready.len() {
        for operand in graph[NodeId(index as u32)].operands() {
            if ready[operand.index()] > ready[index] {
                ready[index] = ready[operand.index()];
            }
        }
    }
    ready
}

struct Placer<'a> {
    graph: &'a Graph,
    /// Until a node is settled, its point is that of its first use.
    placement: Placement,
    ready: Vec<u32>,
    /// The earliest `if` so far for each scope and condition.
    open_groups: IndexMap<(ScopeId, NodeId), Group>,
}

/// The `if` that several selects share.
#[derive(Clone, Copy)]
struct Group {
    at: Point,
    arms: [ScopeId; 2],
}

impl Placer<'_> {
    fn demand(&mut self, id: NodeId, mut at: Point, user: NodeId) {
        let node = &self.graph[id];
        let Placement { scopes, points, repeats, usage } = &mut self.placement;
        if scopes.defined_at[id.index()] != 0 || node.operands().is_empty() {
            return;
        }
        let usage = &mut usage[id.index()];
        *usage = if matches!(usage, Usage::Unused) { Usage::Single(user) } else { Usage::Named };
        while scopes.scopes[at.scope].within.0 != node.scope.0 {
            assert!(at.scope != Scopes::TOP, "{id:?} is read outside its loop");
            at = scopes.scopes[at.scope].anchor;
            *usage = Usage::Named;
        }
        let Some(point) = &mut points[id.index()] else {
            points[id.index()] = Some(at);
            return;
        };
        let ready = self.ready[id.index()];
        let widen = |point: &mut Point| {
            let met = scopes.meet(*point, at);
            let is_possible = met.number > ready || point.scope == at.scope;
            if is_possible {
                *point = met;
            }
            is_possible
        };
        if !widen(point) {
            let others = repeats.entry(id).or_default();
            if !others.iter_mut().any(widen) {
                others.push(at);
            }
        }
    }

    fn settle_everywhere(&mut self, id: NodeId, first_use: Point) {
        self.placement.points[id.index()] = Some(self.settle(id, first_use));
        if !self.placement.repeats.is_empty() {
            for other_use in self.placement.repeats.get(&id).cloned().unwrap_or_default() {
                self.settle(id, other_use);
            }
        }
    }

    fn settle(&mut self, id: NodeId, first_use: Point) -> Point {
        let node = &self.graph[id];
        let at = Point { rank: 2 * id.0, ..first_use };
        let scope = &self.placement.scopes.scopes[at.scope];
        let varying = &self.placement.scopes.varying;
        if matches!(node.op, Op::Select)
            && !scope.is_wide
            && scope.depth < MAX_IF_DEPTH
            && !varying.contains(&node.args[0])
        {
            return self.settle_select(id, at, first_use);
        }
        self.placement.scopes.put(at, Item::Node(id));
        for &operand in node.operands() {
            self.demand(operand, at, id);
        }
        at
    }

    fn settle_select(&mut self, id: NodeId, at: Point, first_use: Point) -> Point {
        let [condition, then, otherwise] = self.graph[id].args;
        let can_join = |group: &Group| {
            group.at.key() < first_use.key() && group.at.number > self.ready[id.index()]
        };
        let group = match self.open_groups.get(&(at.scope, condition)).copied().filter(can_join) {
            Some(group) => group,
            None => self.open_group(condition, at, id),
        };
        for (scope, value) in group.arms.into_iter().zip([then, otherwise]) {
            let end = Point { scope, number: group.at.number, rank: Point::LAST };
            self.placement.scopes.put(end, Item::Step(Box::new(Step::Copy { target: id, value })));
            self.demand(value, end, NodeId::NONE);
        }
        self.placement.usage[id.index()] = Usage::Named;
        group.at
    }

    fn open_group(&mut self, condition: NodeId, at: Point, select: NodeId) -> Group {
        let scopes = &mut self.placement.scopes;
        let group = Group { at, arms: [scopes.open(at, None), scopes.open(at, None)] };
        scopes.put(at, Item::If(condition, group.arms));
        self.demand(condition, at, select);
        self.open_groups.insert((at.scope, condition), group);
        group
    }
}
