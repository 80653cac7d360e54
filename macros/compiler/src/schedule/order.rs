//! Turns placed nodes into steps: inlines single uses, pairs sines with cosines, and moves writes
//! up to their values.
//!
//! ```text
//! s = sin(x); t = 2 * s; c = cos(x); y[0] = t + c  =>  (s, c) = sin_cos(x); y[0] = 2 * s + c
//! ```

use super::place::{Placement, Usage};
use super::scopes::{Item, LoopItem, Point, ScopeId, Scopes};
use super::thresholds::MAX_INLINED_DISTANCE;
use super::{LoopStep, Step, WideStep};
use crate::graph::{Graph, NodeId, Op, Prim, Stmt};
use indexmap::IndexMap;

pub struct Ordered {
    pub steps: Vec<Step>,
    pub inlined: Vec<bool>,
    /// By node.
    pub sizes: Vec<Size>,
}

/// Of an expression.
#[derive(Clone, Copy)]
pub struct Size {
    pub operations: u32,
    /// The products that may be fused with an addition.
    pub fusions: u32,
}

pub fn order(graph: &Graph, mut placement: Placement, most_operations: u32) -> Ordered {
    let partners = pair_sines(graph, &mut placement);
    let (inlined, sizes) = inline(graph, &placement.usage, most_operations);
    let steps = Assembler { graph, placement, partners, inlined: &inlined }.steps(Scopes::TOP);
    Ordered { steps, inlined, sizes }
}

/// Maps a sine to the cosine of the same argument in the same scope, and back.
fn pair_sines(graph: &Graph, placement: &mut Placement) -> IndexMap<NodeId, NodeId> {
    let mut unpaired: IndexMap<(NodeId, ScopeId), NodeId> = IndexMap::new();
    let mut partners: IndexMap<NodeId, NodeId> = IndexMap::new();
    for index in 0..graph.node_count() {
        let id = NodeId(index as u32);
        if let Op::Math(Prim::Sin | Prim::Cos) = graph[id].op
            && let Some(point) = placement.points[index]
            && !placement.repeats.contains_key(&id)
            && let Some(other) = unpaired.insert((graph[id].args[0], point.scope), id)
        {
            partners.extend([(id, other), (other, id)]);
            (placement.usage[index], placement.usage[other.index()]) = (Usage::Named, Usage::Named);
        }
    }
    partners
}

fn inline(graph: &Graph, usage: &[Usage], most_operations: u32) -> (Vec<bool>, Vec<Size>) {
    let mut inlined = vec![false; usage.len()];
    let mut sizes = vec![Size { operations: 1, fusions: 0 }; usage.len()];
    // By node: the operations on floats inside its expression.
    let mut arithmetic: Vec<u32> = vec![0; usage.len()];
    for index in 0..usage.len() {
        let node = &graph[NodeId(index as u32)];
        // A product comes first, so that it can be fused, and what does not fit any more gets a
        // name after all.
        let mut operands = node.args;
        if node.operands().len() == 2 && matches!(graph[operands[1]].op, Op::Math(Prim::Mul)) {
            operands.swap(0, 1);
        }
        for operand in &operands[..node.operands().len()] {
            let Size { operations, fusions } = sizes[operand.index()];
            // Indices and reads are not operations, but have a bound of their own.
            let is_free = !matches!(graph[*operand].op, Op::Math(_));
            let counted = arithmetic[index] + arithmetic[operand.index()] + u32::from(!is_free);
            inlined[operand.index()] &=
                counted < most_operations && operations <= 3 * most_operations + 8;
            if inlined[operand.index()] {
                arithmetic[index] = counted;
                sizes[index].operations += operations;
                sizes[index].fusions += fusions;
            }
        }
        if let Usage::Single(user) = usage[index] {
            let is_statement = user.0 == NodeId::NONE.0;
            let is_near = is_statement || user.0 - index as u32 <= MAX_INLINED_DISTANCE;
            let may_fuse = !is_statement
                && matches!(
                    (node.op, graph[user].op),
                    (Op::Math(Prim::Mul), Op::Math(Prim::LooseAdd | Prim::LooseSub))
                );
            // A product of two values that others use too keeps little alive by waiting, and saves
            // a spill.
            let is_shared = |operand: &NodeId| !matches!(usage[operand.index()], Usage::Single(_));
            let is_near = is_near || (may_fuse && node.operands().iter().all(is_shared));
            inlined[index] = is_near
                && (graph.names.nodes.is_empty()
                    || !graph.names.nodes.contains_key(&NodeId(index as u32)));
            sizes[index].fusions += (is_near && may_fuse) as u32;
        }
    }
    (inlined, sizes)
}

struct Assembler<'a> {
    graph: &'a Graph,
    placement: Placement,
    partners: IndexMap<NodeId, NodeId>,
    inlined: &'a [bool],
}

impl Assembler<'_> {
    fn steps(&mut self, scope: ScopeId) -> Vec<Step> {
        let mut items = std::mem::take(&mut self.placement.scopes.scopes[scope].items);
        items.retain(|(_, item)| !matches!(item, Item::Node(id) if self.inlined[id.index()]));
        for (key, item) in &mut items {
            if let Item::Write(write) = item {
                *key = self.earliest(write, scope, (*key >> 32) as u32);
            }
        }
        items.sort_by_cached_key(|(key, _)| *key);
        items.into_iter().filter_map(|(_, item)| self.step(item)).collect()
    }

    /// The key just after the last operand of `write`, among the nodes computed for statement
    /// `number`.
    fn earliest(&self, write: &Stmt, scope: ScopeId, number: u32) -> u64 {
        let mut rank: u32 = 0;
        write.for_each_operand(|id| match self.placement.points[id.index()] {
            Some(_) if self.placement.repeats.contains_key(&id) => rank = Point::LAST,
            Some(point) if point.scope == scope && point.number == number => {
                rank = rank.max(point.rank + 1)
            }
            _ => {}
        });
        Point { scope, number, rank }.key()
    }

    fn step(&mut self, item: Item) -> Option<Step> {
        Some(match item {
            Item::Node(id) => return self.computation(id),
            Item::Step(step) => *step,
            Item::Write(stmt) => Step::Effect(*stmt),
            Item::If(condition, [then, otherwise]) => {
                Step::If { condition, then: self.steps(then), otherwise: self.steps(otherwise) }
            }
            Item::Loop(looped) => {
                let LoopItem { header, body, wide } = *looped;
                let wide = wide.map(|(header, body)| WideStep { header, body: self.steps(body) });
                Step::Loop(Box::new(LoopStep {
                    header,
                    body: self.steps(body),
                    wide,
                    dispatches: false,
                }))
            }
        })
    }

    /// Of a sine and its cosine, the earlier one computes both.
    fn computation(&self, id: NodeId) -> Option<Step> {
        let Op::Math(prim @ (Prim::Sin | Prim::Cos)) = self.graph[id].op else {
            return Some(Step::Compute(id));
        };
        let Some(&partner) = self.partners.get(&id) else { return Some(Step::Compute(id)) };
        let key = |id: NodeId| self.placement.points[id.index()].map(Point::key);
        let (sin, cos) = if prim == Prim::Sin { (id, partner) } else { (partner, id) };
        (key(id) < key(partner)).then_some(Step::SinCos { sin, cos })
    }
}
