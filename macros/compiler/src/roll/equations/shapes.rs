//! What each expression looks like, whichever elements and constants it reads.

use super::terms::Sum;
use crate::graph::{Graph, Node, NodeId, Op, mix};
use crate::roll::thresholds::{MAX_COST, Thresholds};
use crate::roll::usage::{Usage, likeness};

/// By node.
pub struct Shapes(Vec<Shape>);

/// A node as its users see it.
#[derive(Clone, Copy)]
pub struct Shape {
    pub hash: u64,
    /// Of the whole expression down to the cuts, in additions.
    pub cost: u32,
    /// How many cuts lie on the longest way down. A loop needs only the results of lower levels.
    pub level: u32,
    pub cut: Cut,
}

/// Where a value is produced apart from its users, which see it as a leaf.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    None,
    Sum,
    Staged { array: u32, index: u32 },
}

impl Shapes {
    pub fn of(graph: &Graph, usage: &Usage, thresholds: Thresholds) -> Self {
        let mut shapes =
            Self(vec![Shape { hash: 0, cost: 0, level: 0, cut: Cut::None }; graph.node_count()]);
        shapes.update(graph, usage, thresholds);
        shapes
    }

    pub fn cut_at(&mut self, sums: &[Sum], arrays: &[Vec<NodeId>]) {
        for sum in sums {
            self.0[sum.total.index()].cut = Cut::Sum;
        }
        for (array, members) in arrays.iter().enumerate() {
            for (index, member) in members.iter().enumerate() {
                self.0[member.index()].cut =
                    Cut::Staged { array: array as u32, index: index as u32 };
            }
        }
    }

    pub fn update(&mut self, graph: &Graph, usage: &Usage, thresholds: Thresholds) {
        let shapes = &mut self.0;
        for &id in &usage.live {
            let node = &graph[id];
            let mut hash: u64 = 0;
            let mut cost = own_cost(node);
            let mut level: u32 = 0;
            let is_commutative = node.op.is_commutative();
            let mut operands = node.operands();
            while let [first, rest @ ..] = operands {
                let operand = &shapes[first.index()];
                hash = if is_commutative { hash } else { hash.rotate_left(21) }
                    .wrapping_add(operand.hash);
                cost += operand.cost;
                level = if operand.level > level { operand.level } else { level };
                operands = rest;
            }
            // A variable that is used all over is an invariant. Taking it for its like would need
            // an array of copies.
            if matches!(node.op, Op::Var)
                && usage.uses[id.index()] as usize >= thresholds.iterations
            {
                hash = u64::from(id.0) + 1;
            }
            let cut = shapes[id.index()].cut;
            (hash, cost, level) = match cut {
                Cut::None => (
                    mix(likeness(graph, node), hash),
                    if cost > MAX_COST { MAX_COST } else { cost },
                    level,
                ),
                Cut::Sum => (mix(u64::MAX, id.0.into()), 0, level + 1),
                Cut::Staged { array, .. } => (mix(u64::MAX - 1, array.into()), 0, level + 1),
            };
            shapes[id.index()] = Shape { hash, cost, level, cut };
        }
    }

    /// Whether a loop of `level` finds `id` already produced.
    #[inline(always)]
    pub fn is_given(&self, id: NodeId, level: u32) -> bool {
        let shape = &self[id];
        !matches!(shape.cut, Cut::None) && shape.level <= level
    }

    /// The operands of `node`, in an order that is the same for all nodes of its shape.
    #[inline(always)]
    pub fn aligned_operands(&self, node: &Node) -> [NodeId; 3] {
        let [a, b, c] = node.args;
        if node.op.is_commutative() && self[a].hash > self[b].hash { [b, a, c] } else { [a, b, c] }
    }
}

impl std::ops::Index<NodeId> for Shapes {
    type Output = Shape;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Shape {
        &self.0.as_slice()[id.0 as usize]
    }
}

/// The time that `node` takes once it has its operands, in additions.
#[inline(always)]
pub fn own_cost(node: &Node) -> u32 {
    match node.op {
        Op::Float(_) | Op::Int(_) | Op::Bool(_) | Op::Var | Op::Read(_) => 0,
        Op::Math(prim) => prim.cost(),
        _ => 1,
    }
}
