//! A running error analysis: the model, returning for each output how far rounding may have moved
//! it.
//!
//! A derivative function may add in another order than the source does, so the check in debug
//! builds needs this to tell rounding from a fault. Each float has a *radius*. That of a flag or an
//! integer is infinite if rounding could change it, and then a statement that uses it raises the
//! *doubt*, which excuses everything.
//!
//! ```text
//! y = a * b  =>  radius(y) = |b| radius(a) + |a| radius(b) + unit |y|
//! ```

use super::modes::shadow::{Shadow, Shadows};
use super::program::Program;
use super::thresholds::ULPS_PER_OPERATION;
use super::transformed::assembled;
use crate::graph::glue::Glue;
use crate::graph::loose::{plus, times};
use crate::graph::{
    Block, BufferId, BufferKind, Carried, Dependence, Graph, Loop, LoopId, Node, NodeId, Op, Piece,
    Precision, Prim, Stmt, Ty, code,
};
use crate::trace::Model;
use indexmap::IndexMap;

/// Whether the model's values may differ from the source's in their last bits, even without
/// reordered sums.
pub fn has_open_precision(model: &Model) -> bool {
    let is_power =
        |index: u32| matches!(model.graph[NodeId(index)].op, Op::Math(Prim::Powi | Prim::Powf));
    model.has_calls
        || model.has_folded_functions
        || model.graph.precision == Precision::Generic
        || (0..model.graph.node_count() as u32).any(is_power)
}

pub fn radii(mut model: Model) -> Program {
    let graph = &mut model.graph;
    let doubt = graph.new_buffer(Ty::Float, BufferKind::Temporary, Some(1), Dependence::Passive);
    let first = graph.int(0);
    let zero = graph.float(0.0);
    let mut block = vec![Stmt::Store { buffer: doubt, index: first, value: zero }];
    let unit = match graph.precision {
        Precision::Double => graph.float(ULPS_PER_OPERATION * f64::EPSILON),
        Precision::Single | Precision::Generic => {
            graph.float(ULPS_PER_OPERATION * f64::from(f32::EPSILON))
        }
    };
    let mut analysis =
        Analysis { graph, unit, doubt, radii: IndexMap::new(), shadows: Shadows::default() };
    for &(buffer, len) in &model.memories {
        let shadow = analysis.shadow(buffer);
        block.extend(shadow.zeroed(analysis.graph, len));
    }
    block.extend(analysis.block(std::mem::take(&mut model.body)));
    for &(buffer, len) in &model.memories {
        let shadow = analysis.shadow(buffer).buffer;
        let (id, counter) = analysis.graph.new_loop(LoopId::TOP);
        let var = analysis.graph.var(Ty::Float, id, Dependence::Passive);
        let copy = vec![
            Stmt::Load { var, buffer: shadow, index: counter },
            Stmt::Store { buffer, index: counter, value: var },
        ];
        block.push(Stmt::Loop(Loop::new(id, counter, len, copy)));
    }
    model.writes.iter_mut().for_each(|write| write.value = analysis.radius(write.value));
    for stmt in &mut model.epilogue {
        analysis.report_doubt(stmt, &mut block);
        stmt.walk_mut(&mut |inner| analysis.read_radii(inner));
    }
    let total = analysis.graph.var(Ty::Float, LoopId::TOP, Dependence::Passive);
    block.push(Stmt::Load { var: total, buffer: doubt, index: first });
    block.push(Stmt::residual(code![Glue::ReportDoubt, total]));
    assembled(model, block)
}

struct Analysis<'a> {
    graph: &'a mut Graph,
    /// The relative error of one operation.
    unit: NodeId,
    doubt: BufferId,
    radii: IndexMap<NodeId, NodeId>,
    shadows: Shadows,
}

impl Analysis<'_> {
    fn shadow(&mut self, buffer: BufferId) -> Shadow {
        *self.shadows.entry(buffer).or_insert_with(|| Shadow::beside(self.graph, buffer))
    }

    fn radius_var(&mut self, var: NodeId) -> NodeId {
        let radius = self.graph.var(Ty::Float, self.graph[var].scope, Dependence::Passive);
        self.radii.insert(var, radius);
        radius
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Vec::new();
        for mut stmt in block {
            self.report_doubt(&stmt, &mut out);
            let floats = stmt.buffer().filter(|&buffer| self.graph.buffer(buffer).ty == Ty::Float);
            match (&mut stmt, floats.map(|buffer| self.shadow(buffer).buffer)) {
                (&mut Stmt::Load { var, index, .. }, Some(buffer)) => {
                    out.push(Stmt::Load { var: self.radius_var(var), buffer, index })
                }
                (&mut Stmt::Store { index, value, .. }, Some(buffer)) => {
                    out.push(Stmt::Store { buffer, index, value: self.radius(value) })
                }
                (&mut Stmt::Reserve { len, .. }, Some(buffer)) => {
                    out.push(Stmt::Reserve { buffer, len })
                }
                (Stmt::Branch(branch), _) => {
                    branch.then = self.block(std::mem::take(&mut branch.then));
                    branch.otherwise = self.block(std::mem::take(&mut branch.otherwise));
                }
                (Stmt::Loop(looped), _) => self.repeat(looped),
                _ => {}
            }
            out.push(stmt);
        }
        out
    }

    fn repeat(&mut self, looped: &mut Loop) {
        let (floats, others): (Vec<Carried>, Vec<Carried>) =
            looped.carried.iter().partition(|carried| self.graph[carried.current].ty == Ty::Float);
        let currents: Vec<NodeId> =
            floats.iter().map(|carried| self.radius_var(carried.current)).collect();
        looped.body = self.block(std::mem::take(&mut looped.body));
        for decision in others.iter().map(|carried| carried.next).chain(looped.stop) {
            self.raise_doubt(decision, &mut looped.body);
        }
        for (carried, current) in floats.into_iter().zip(currents) {
            let initial = self.radius(carried.initial);
            let next = self.radius(carried.next);
            looped.carried.push(Carried {
                current,
                initial,
                next,
                result: self.radius_var(carried.result),
            });
        }
    }

    /// Raises the doubt if rounding could change an index or a condition of `stmt`, or what it
    /// gives to passive code.
    fn report_doubt(&mut self, stmt: &Stmt, out: &mut Block) {
        let mut operands = Vec::new();
        stmt.for_each_operand(|id| operands.push(id));
        for id in operands {
            let is_read = self.graph[id].ty != Ty::Float || matches!(stmt, Stmt::Residual(_));
            if is_read && !matches!(stmt, Stmt::Check { .. }) {
                self.raise_doubt(id, out);
            }
        }
    }

    fn raise_doubt(&mut self, id: NodeId, out: &mut Block) {
        let value = self.radius(id);
        let index = self.graph.int(0);
        out.extend((!self.graph[value].is_constant()).then_some(Stmt::Add {
            buffer: self.doubt,
            index,
            value,
        }));
    }

    /// Makes a statement that hands outputs back take their radii instead.
    fn read_radii(&mut self, stmt: &mut Stmt) {
        let swap = |buffer: &mut BufferId| {
            if let (BufferKind::Temporary, Some(shadow)) =
                (&self.graph.buffer(*buffer).kind, self.shadows.get(buffer))
            {
                *buffer = shadow.buffer;
            }
        };
        match stmt {
            Stmt::Load { buffer, .. } => swap(buffer),
            Stmt::Residual(residual) => residual
                .code
                .iter_mut()
                .filter_map(
                    |piece| if let Piece::Buffer(buffer) = piece { Some(buffer) } else { None },
                )
                .for_each(swap),
            _ => {}
        }
    }

    fn radius(&mut self, root: NodeId) -> NodeId {
        for id in self.graph.backward_slice(&[root], |id| self.radii.contains_key(&id)) {
            let radius = self.propagated(id);
            self.radii.insert(id, radius);
        }
        self.radii[&root]
    }

    fn propagated(&mut self, id: NodeId) -> NodeId {
        let node = self.graph[id];
        let [zero, infinity] = [0.0, f64::INFINITY].map(|value| self.graph.float(value));
        let radii = node.args.map(|operand| self.radii.get(&operand).copied().unwrap_or(zero));
        let total = radii.into_iter().fold(zero, |total, radius| plus(self.graph, total, radius));
        let is_certain = match node.op {
            Op::Math(prim) => return self.of_primitive(prim, id, radii, total),
            _ if total == zero => return zero,
            Op::Select => {
                let chosen = self.graph.select(node.args[0], radii[1], radii[2]);
                return plus(self.graph, radii[0], chosen);
            }
            Op::Less | Op::LessEqual | Op::Equal if self.graph[node.args[0]].ty == Ty::Float => {
                let gap = self.distance(node.args[0], node.args[1]);
                self.graph.compare(Op::Less, total, gap)
            }
            Op::ToInt(_) if self.graph[node.args[0]].ty == Ty::Float => {
                let [low, high] = [Prim::Sub, Prim::Add].map(|side| {
                    let end = self.graph.math(side, &[node.args[0], total]);
                    self.graph.apply(node.op, &[end])
                });
                let is_same = self.graph.compare(Op::Equal, low, high);
                let is_finite = self.graph.compare(Op::Less, total, infinity);
                self.graph.and(is_same, is_finite)
            }
            _ => return total,
        };
        let is_exact = self.graph.compare(Op::Equal, total, zero);
        let is_certain = self.graph.or(is_exact, is_certain);
        self.graph.select(is_certain, zero, infinity)
    }

    fn of_primitive(
        &mut self,
        prim: Prim,
        id: NodeId,
        radii: [NodeId; 3],
        total: NodeId,
    ) -> NodeId {
        let Node { args: [a, b, _], .. } = self.graph[id];
        let (inherited, size) = match prim {
            Prim::Neg | Prim::Abs | Prim::StopGradient | Prim::Max | Prim::Min => return total,
            Prim::Perturbation => return self.graph.float(0.0),
            Prim::Add | Prim::Sub | Prim::LooseAdd | Prim::LooseSub => {
                let [a, b] = [a, b].map(|term| self.size(term));
                (total, plus(self.graph, a, b))
            }
            Prim::Mul => {
                let [a, b] = [a, b].map(|factor| self.size(factor));
                let most = plus(self.graph, a, radii[0]);
                let first = times(self.graph, most, radii[1]);
                let second = times(self.graph, b, radii[0]);
                (plus(self.graph, first, second), self.size(id))
            }
            // The ends of a range say nothing of a periodic function between them.
            Prim::Sin | Prim::Cos => (total, self.size(id)),
            Prim::Rem | Prim::RemEuclid => {
                let jump = self.spread(prim, id, radii);
                (plus(self.graph, total, jump), self.size(id))
            }
            _ if prim.is_stepwise() => return self.spread(prim, id, radii),
            _ => (self.spread(prim, id, radii), self.size(id)),
        };
        let own = times(self.graph, self.unit, size);
        plus(self.graph, inherited, own)
    }

    /// How far the result moves as each operand goes to the ends of its range.
    fn spread(&mut self, prim: Prim, id: NodeId, radii: [NodeId; 3]) -> NodeId {
        let node = self.graph[id];
        let zero = self.graph.float(0.0);
        let mut spread = zero;
        for (slot, &operand) in
            node.operands().iter().enumerate().filter(|(slot, _)| radii[*slot] != zero)
        {
            if self.graph[operand].ty != Ty::Float {
                spread = plus(self.graph, spread, radii[slot]);
                continue;
            }
            for side in [Prim::Sub, Prim::Add] {
                let mut args = node.args;
                args[slot] = self.graph.math(side, &[operand, radii[slot]]);
                let moved = self.graph.math(prim, &args[..prim.arity()]);
                let distance = self.distance(moved, id);
                spread = plus(self.graph, spread, distance);
            }
            if matches!((prim, slot), (Prim::Div, 1) | (Prim::Tan, 0)) {
                // A pole lies between the ends if the divisor may be zero.
                let divisor = if prim == Prim::Tan {
                    self.graph.math(Prim::Cos, &[operand])
                } else {
                    operand
                };
                let size = self.size(divisor);
                let infinity = self.graph.float(f64::INFINITY);
                let may_vanish = self.graph.compare(Op::Less, size, radii[slot]);
                spread = self.graph.select(may_vanish, infinity, spread);
            }
        }
        spread
    }

    fn size(&mut self, id: NodeId) -> NodeId {
        self.graph.math(Prim::Abs, &[id])
    }

    fn distance(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let difference = self.graph.math(Prim::Sub, &[a, b]);
        self.size(difference)
    }
}
