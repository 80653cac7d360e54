//! Follows a kink to the nodes where it cancels.
//!
//! Each side of a kink is a smooth formula, which can be continued to the other side. The kink has
//! cancelled where the two give the same number just beside the tie, for arbitrary values of
//! everything else.

use super::thresholds::{MAX_KINK_NODES, MAX_KINK_RESIDUE, TIE_OFFSET};
use crate::graph::{Graph, NodeId, Op, Precision, Prim, Ty, mix};
use indexmap::IndexMap;
use std::collections::BTreeSet;

/// A node's value by the formula from above the tie and by that from below, at the tie, and truly
/// below it.
pub type Sides = [f64; 4];
pub const OFFSETS: Sides = [TIE_OFFSET, TIE_OFFSET, 0.0, -TIE_OFFSET];
const IS_ABOVE: [bool; 4] = [true, false, true, false];

/// Who reads each node, among those with derivatives and those that decide for them.
pub type Users = IndexMap<NodeId, Vec<NodeId>>;

pub struct Walk<'a> {
    graph: &'a Graph,
    users: &'a Users,
    /// The nodes that switch at the tie, each with the two that it compares.
    members: &'a IndexMap<NodeId, [NodeId; 2]>,
    values: IndexMap<NodeId, Sides>,
    /// Nodes older than this do not depend on the tie.
    oldest: NodeId,
    /// The nodes that have the kink, in order, and those in which it cancels.
    pub kinked: Vec<NodeId>,
    pub smooth: Vec<NodeId>,
}

pub fn arbitrary(id: NodeId) -> f64 {
    0.4 + 0.5 * (mix(1, id.0.into()) >> 11) as f64 / (1u64 << 53) as f64
}

impl<'a> Walk<'a> {
    /// `given` has the value of what moves through the tie. A root has its kink there, and no
    /// `members`.
    pub fn new(
        graph: &'a Graph,
        users: &'a Users,
        members: &'a IndexMap<NodeId, [NodeId; 2]>,
        given: &[(NodeId, Sides)],
    ) -> Self {
        let values = given.iter().copied().collect();
        let oldest = given[0].0;
        let mut walk =
            Self { graph, users, members, values, oldest, kinked: Vec::new(), smooth: Vec::new() };
        let mut pending: BTreeSet<NodeId> = members.keys().copied().collect();
        if members.is_empty() {
            walk.kinked.push(oldest);
            pending.extend(walk.users_of(oldest));
        }
        while let Some(id) = pending.pop_first().filter(|_| walk.kinked.len() < MAX_KINK_NODES) {
            if walk.visit(id) {
                walk.kinked.push(id);
                pending.extend(walk.users_of(id));
            }
        }
        walk
    }

    fn users_of(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.users
            .get(&id)
            .into_iter()
            .flatten()
            .copied()
            .filter(|&user| self.graph[user].ty == Ty::Float)
    }

    pub fn is_kinked(&self, id: NodeId) -> bool {
        self.kinked.binary_search(&id).is_ok()
    }

    fn value(&mut self, root: NodeId) -> Sides {
        let graph = self.graph;
        let budget = std::cell::Cell::new(MAX_KINK_NODES);
        let is_far = |id: NodeId| {
            self.values.contains_key(&id)
                || id < self.oldest
                || budget.replace(budget.get().saturating_sub(1)) == 0
        };
        for id in graph.backward_slice(&[root], is_far) {
            let sides = self.evaluated(id, None);
            self.values.insert(id, sides);
        }
        self.known(root)
    }

    fn known(&self, id: NodeId) -> Sides {
        let constant = self.graph.as_float(id).or(self.graph.as_int(id).map(|n| n as f64));
        self.values.get(&id).copied().unwrap_or(
            [constant.unwrap_or(if self.graph[id].ty == Ty::Int { 2.0 } else { arbitrary(id) }); 4],
        )
    }

    /// The values of `id` around the tie. If an operand is `held`, it keeps its value at the tie,
    /// which shows how much of the kink comes through it.
    fn evaluated(&self, id: NodeId, held: Option<NodeId>) -> Sides {
        let node = &self.graph[id];
        let member = self.members.get(&id);
        let operands: Vec<Sides> =
            node.operands().iter().map(|&operand| self.known(operand)).collect();
        std::array::from_fn(|side| {
            let at =
                |slot: usize| operands[slot][if held == Some(node.args[slot]) { 2 } else { side }];
            let is_greater =
                member.map(|&[a, b]| (self.known(a)[0] > self.known(b)[0]) == IS_ABOVE[side]);
            match (node.op, is_greater) {
                (Op::Math(Prim::Abs), Some(is_positive)) => {
                    if is_positive {
                        at(0)
                    } else {
                        -at(0)
                    }
                }
                (Op::Math(Prim::Max), Some(is_greater)) => at(usize::from(!is_greater)),
                (Op::Math(Prim::Min), Some(is_greater)) => at(usize::from(is_greater)),
                (Op::Math(Prim::Signum), Some(is_positive)) => {
                    if is_positive {
                        1.0
                    } else {
                        -1.0
                    }
                }
                (Op::Math(Prim::Copysign), Some(is_positive)) => {
                    at(0)
                        * operands[0][if IS_ABOVE[side] { 0 } else { 3 }].signum()
                        * if is_positive { 1.0 } else { -1.0 }
                }
                (Op::Less | Op::LessEqual, Some(is_greater)) => f64::from(!is_greater),

                // The formula of another kink is that of the side which it is on.
                (Op::Math(Prim::Abs), None) => at(0) * operands[0][0].signum(),
                // A value with the derivatives of another moves as that does.
                (Op::Math(Prim::Perturbation), _) => at(0),
                (Op::Math(Prim::Sub), _) if self.replaces_derivatives(id) => -at(1),
                (Op::Math(Prim::LooseAdd), _) if self.replaces_derivatives(id) => at(1),
                (Op::Math(prim), _) => prim
                    .evaluate(Precision::Double, &(0..operands.len()).map(at).collect::<Vec<_>>()),
                (Op::Select, _) if self.is_kinked(node.args[0]) => {
                    at(if at(0) == 1.0 { 1 } else { 2 })
                }
                (Op::Select, _) => at(if self.is_kinked(node.args[2]) { 2 } else { 1 }),
                _ => self.known(id)[side],
            }
        })
    }

    fn replaces_derivatives(&self, id: NodeId) -> bool {
        let [value, derivatives, _] = self.graph[id].args;
        !self.graph.is_active(value) && self.graph[derivatives].op == Op::Math(Prim::Perturbation)
    }

    /// Whether `id` has the kink.
    fn visit(&mut self, id: NodeId) -> bool {
        let node = self.graph[id];
        node.operands().iter().for_each(|&operand| _ = self.value(operand));
        let sides @ [above, below, tie, _] = self.evaluated(id, None);
        self.values.insert(id, sides);
        let kinked: Vec<NodeId> = node
            .operands()
            .iter()
            .copied()
            .filter(|&operand| self.is_kinked(operand) && self.graph[operand].ty == Ty::Float)
            .collect();
        let switches = self.members.contains_key(&id)
            || (node.op == Op::Select && self.is_kinked(node.args[0]));
        // Which arm another choice takes is not known, so nothing cancels in it.
        let is_choice = matches!(
            node.op,
            Op::Select | Op::Math(Prim::Max | Prim::Min | Prim::Abs | Prim::Copysign)
        );
        if kinked.is_empty() || (is_choice && !switches) {
            return true;
        }
        let effects = kinked
            .iter()
            .map(|&operand| self.evaluated(id, Some(operand))[0])
            .chain(switches.then_some(tie));
        let effect = effects.map(|without| (above - without).abs()).fold(0.0, f64::max);
        // `copysign` drops the sign of its first operand, which is followed only where that is a
        // magnitude.
        let is_followed = node.op != Op::Math(Prim::Copysign) || self.is_magnitude(node.args[0]);
        let cancels = is_followed
            && effect > 0.0
            && effect.is_finite()
            && tie.is_finite()
            && (above - below).abs() <= MAX_KINK_RESIDUE * effect;
        self.smooth.extend(cancels.then_some(id));
        !cancels
    }

    /// Whether `id` is positive on both sides, and made of the tie and of constants alone.
    fn is_magnitude(&self, id: NodeId) -> bool {
        let is_tie = |id: NodeId| self.members.contains_key(&id) || id == self.oldest;
        let is_closed = self
            .graph
            .backward_slice(&[id], is_tie)
            .iter()
            .all(|&id| !matches!(self.graph[id].op, Op::Var | Op::Read(_)));
        is_closed && self.known(id)[0] > 0.0 && self.known(id)[3] > 0.0
    }

    /// The nodes with the kink that `id` is computed from, in order, and then `id`.
    pub fn region(&self, id: NodeId) -> Vec<NodeId> {
        self.graph.backward_slice(&[id], |inner| inner != id && !self.is_kinked(inner))
    }
}
