//! Hash-consing: equal operations on equal operands are one node.

use super::hash::mix;
use super::{Dependence, Graph, LoopId, Node, NodeId, Op, Ty};

impl Op {
    /// Two numbers that together tell this operation from every other.
    #[inline(always)]
    pub fn code(self) -> (u64, u64) {
        match self {
            Op::Float(bits) => (0, bits),
            Op::Int(value) => (1, value as u64),
            Op::Bool(value) => (2, value as u64),
            Op::Var => (3, 0),
            Op::Read(buffer) => (4, buffer.0 as u64),
            Op::Math(prim) => (5, prim as u64),
            Op::Integer(op) => (6, op as u64),
            Op::Less => (7, 0),
            Op::LessEqual => (8, 0),
            Op::Equal => (9, 0),
            Op::LessUnsigned => (10, 0),
            Op::Not => (11, 0),
            Op::And => (12, 0),
            Op::Or => (13, 0),
            Op::Select => (14, 0),
            Op::ToFloat(ty) => (15, ty as u64),
            Op::ToInt(ty) => (16, ty as u64),
            Op::Fits(op) => (17, op as u64),
        }
    }
}

/// Equal for `a + b` and `b + a`. The node itself keeps the order first written, so that like
/// equations look alike.
#[inline(always)]
pub fn identity(op: Op, [a, b, c]: [NodeId; 3]) -> (u64, u64, u64) {
    let (kind, payload) = op.code();
    let (a, b) = if a.0 > b.0 && op.is_commutative() { (b, a) } else { (a, b) };
    (kind << 32 | c.0 as u64, payload, (a.0 as u64) << 32 | b.0 as u64)
}

impl Graph {
    /// The node for `op` on `operands`, as it stands.
    pub(super) fn intern(&mut self, op: Op, operands: &[NodeId], ty: Ty) -> NodeId {
        let args = match *operands {
            [a] => [a, NodeId::NONE, NodeId::NONE],
            [a, b] => [a, b, NodeId::NONE],
            [a, b, c] => [a, b, c],
            _ => [NodeId::NONE; 3],
        };
        let slot = self.slot(op, args);
        let found = self.interned[slot];
        if found.0 != NodeId::NONE.0 {
            return found;
        }
        let (scope, dependence) = self.inherited(op, operands);
        let id = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node {
            op,
            args,
            arity: operands.len() as u8,
            ty,
            scope,
            dependence: dependence.of_type(ty),
        });
        self.interned[slot] = id;
        if 2 * id.index() > self.interned.len() {
            self.grow();
        }
        id
    }

    pub fn inherited(&self, op: Op, mut operands: &[NodeId]) -> (LoopId, Dependence) {
        let mut scope = LoopId::TOP;
        let mut dependence = match op {
            Op::Read(buffer) => self.buffer(buffer).dependence,
            _ => Dependence::Passive,
        };
        while let [first, rest @ ..] = operands {
            let node = &self[*first];
            if node.scope.0 != 0 && self.depth(node.scope) > self.depth(scope) {
                scope = node.scope;
            }
            if node.dependence as u8 > dependence as u8 {
                dependence = node.dependence;
            }
            operands = rest;
        }
        match op {
            Op::Math(prim) if prim.is_stepwise() => (scope, dependence.min(Dependence::Discrete)),
            _ => (scope, dependence),
        }
    }

    /// Where the node is, or where it belongs.
    pub fn slot(&self, op: Op, args: [NodeId; 3]) -> usize {
        let table = &self.interned;
        let nodes = &self.nodes;
        let wanted = identity(op, args);
        let mut slot =
            mix(wanted.0 ^ wanted.1.rotate_left(37), wanted.2) as usize & (table.len() - 1);
        while table[slot].0 != NodeId::NONE.0 {
            let node = &nodes[table[slot].index()];
            let known = identity(node.op, node.args);
            if known.0 == wanted.0 && known.1 == wanted.1 && known.2 == wanted.2 {
                break;
            }
            slot = (slot + 1) & (table.len() - 1);
        }
        slot
    }

    pub fn grow(&mut self) {
        self.interned = vec![NodeId::NONE; (8 * self.nodes.len()).next_power_of_two()];
        for index in 0..self.nodes.len() {
            let Node { op, args, .. } = self.nodes[index];
            if !matches!(op, Op::Var) {
                let slot = self.slot(op, args);
                self.interned[slot] = NodeId(index as u32);
            }
        }
    }
}
