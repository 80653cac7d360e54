//! Functions of eigenvalues that coincide.
//!
//! Each value has only the derivatives of its diagonal entry there. A symmetric function `y` of them
//! lacks `y'' / 2` times the squares of the entries between them, where `y''` is its curvature as they
//! move apart. Any other function has a slope or a twist in that direction, and so no derivative. Both
//! are settled where `y` leaves the iteration, or the model, that has computed the values.
//!
//! ```text
//! l = eigenvalues + apart * w + together  =>  l = eigenvalues
//! y = f(l)                                    y = f(l) + stop_gradient(y'' / 2) * squares
//! ```

use super::copy::{Copier, Run, replace};
use super::edit::{rewrite_each, stop_gradient};
use super::tangents::magnitude;
use crate::ad::chain::Derivative;
use crate::ad::modes::forward::{Forward, transform};
use crate::ad::modes::shadow::Shadows;
use crate::graph::glue::Glue;
use crate::graph::loose::{is_zero, plus, scaled, times};
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, LoopId, Mentions, NodeId, Op, Piece, Prim,
    Stmt, code,
};
use crate::trace::{Model, Output};

/// The operands of the glue, in their order.
struct Coincidence {
    /// The zeros that move the values apart, by weights whose squares add up to two, and together.
    moves: [NodeId; 2],
    is_there: NodeId,
    /// Whether two of them differ by rounding alone, and whether they are one group.
    is_exact: NodeId,
    is_alone: NodeId,
    /// Perturbations: the sum of the squares of the entries between them, and a mixture of all that parts them.
    squares: NodeId,
    parting: NodeId,
    /// The size of the values, and how far they are apart.
    scale: NodeId,
    spread: NodeId,
    epsilon: NodeId,
}

/// Says whether `model` had any.
pub fn settle(model: &mut Model, order: usize) -> bool {
    let mut has_changed = false;
    while let Some(found) = take(&mut model.graph, &mut model.body, None) {
        let first = (model.graph.node_count() as u32, model.graph.buffer_count() as u32);
        follow(model, &found, order);
        let zero = model.graph.float(0.0);
        let has_variables = (first.0..model.graph.node_count() as u32)
            .any(|id| model.graph[NodeId(id)].op == Op::Var);
        replace(model, found.moves.map(|var| (var, zero)).into_iter().collect());
        if has_variables {
            let mut copier = Copier::new(Run::Same);
            copier.stopped = (
                first.0..model.graph.node_count() as u32,
                first.1..model.graph.buffer_count() as u32,
            );
            copier.model(model);
        }
        has_changed = true;
    }
    has_changed
}

/// Takes the first from `block`, which runs where `reached` holds within its scope. Glue without operands keeps its place.
fn take(graph: &mut Graph, block: &mut Block, reached: Option<NodeId>) -> Option<Coincidence> {
    for stmt in block.iter_mut() {
        let found = match stmt {
            Stmt::Loop(looped) => take(graph, &mut looped.body, None),
            Stmt::Branch(branch) => {
                let conditions = [branch.condition, graph.not(branch.condition)];
                [&mut branch.then, &mut branch.otherwise].into_iter().zip(conditions).find_map(
                    |(side, condition)| {
                        let reached =
                            reached.map_or(condition, |reached| graph.and(reached, condition));
                        take(graph, side, Some(reached))
                    },
                )
            }
            stmt if matches!(stmt.glue(), Some(Glue::Coincidence)) => {
                let node = |piece: &Piece| {
                    if let Piece::Def(id) | Piece::Use(id) = *piece { Some(id) } else { None }
                };
                let taken = std::mem::replace(stmt, Stmt::pure_residual(code![Glue::Coincidence]));
                let nodes: Vec<NodeId> = taken.residual_code()?.iter().filter_map(node).collect();
                let [
                    apart,
                    together,
                    is_there,
                    is_exact,
                    is_alone,
                    squares,
                    parting,
                    scale,
                    spread,
                    epsilon,
                ] = nodes[..].try_into().ok()?;
                let is_there = reached.map_or(is_there, |reached| graph.and(reached, is_there));
                Some(Coincidence {
                    moves: [apart, together],
                    is_there,
                    is_exact,
                    is_alone,
                    squares,
                    parting,
                    scale,
                    spread,
                    epsilon,
                })
            }
            _ => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

fn follow(model: &mut Model, found: &Coincidence, order: usize) {
    let graph = &mut model.graph;
    let scope = graph[found.moves[0]].scope;
    let body = std::mem::take(&mut model.body);
    if scope == LoopId::TOP {
        let is_own = |graph: &Graph, buffer: BufferId| {
            graph.buffer(buffer).kind == BufferKind::Temporary
                && model.outputs.iter().all(|output| output.buffer() != Some(buffer))
        };
        let own: Vec<BufferId> = (0..graph.buffer_count() as u32)
            .map(BufferId)
            .filter(|&buffer| is_own(graph, buffer))
            .collect();
        let ends = model.outputs.iter_mut().filter_map(|output| {
            if let Output::Scalar(value) = output { Some(value) } else { None }
        });
        model.body = found.settled(graph, body, &own, ends.collect(), order);
        return;
    }
    let mut mentions = Mentions::of(&body);
    let later = model.epilogue.iter().flat_map(Stmt::residual_buffers);
    model
        .outputs
        .iter()
        .filter_map(|output| output.buffer())
        .chain(later)
        .for_each(|buffer| mentions.read_later(buffer));
    model.body = rewrite_each(body, LoopId::TOP, &mut |mut stmt, _, out| {
        if let Stmt::Loop(looped) = &mut stmt
            && looped.id == scope
        {
            let own = mentions.private(graph, looped);
            let ends = looped.carried.iter_mut().map(|carried| &mut carried.next).collect();
            looped.body = found.settled(graph, std::mem::take(&mut looped.body), &own, ends, order);
        }
        out.push(stmt);
    });
}

impl Coincidence {
    /// `block` with the terms that its `ends` lack, and those of what it stores beyond its `own` buffers.
    fn settled(
        &self,
        graph: &mut Graph,
        block: Block,
        own: &[BufferId],
        ends: Vec<&mut NodeId>,
        order: usize,
    ) -> Block {
        let is_outer = |buffer: &BufferId| {
            !own.contains(buffer)
                && graph.buffer(*buffer).dependence == Dependence::Active
                && graph.buffer(*buffer).kind != BufferKind::Input
        };
        let outer: Vec<BufferId> =
            (0..graph.buffer_count() as u32).map(BufferId).filter(is_outer).collect();
        outer.iter().for_each(|&buffer| graph.buffer_mut(buffer).dependence = Dependence::Discrete);
        let mut sweeps = [(); 2].map(|()| {
            self.moves.map(|var| {
                let mut sweep = Forward::new(Shadows::default());
                sweep.is_one_sided = true;
                sweep.set(var, Some(Derivative::of(graph.float(1.0))));
                sweep
            })
        });
        let block = sweeps.iter_mut().fold(block, |block, level| transform(graph, block, level));
        outer.iter().for_each(|&buffer| graph.buffer_mut(buffer).dependence = Dependence::Active);
        for end in ends {
            *end = self.completed(graph, *end, &mut sweeps, order);
        }
        // An earlier store owes it nothing, although it may read a buffer that later has tangents.
        let mut has_passed = false;
        rewrite_each(block, LoopId::TOP, &mut |mut stmt, _, out| {
            if matches!(stmt.glue(), Some(Glue::Coincidence))
                && stmt.residual_code().is_some_and(|code| code.len() == 1)
            {
                has_passed = true;
                return;
            }
            if let Stmt::Store { buffer, value, .. } = &mut stmt
                && has_passed
                && outer.contains(buffer)
            {
                *value = self.completed(graph, *value, &mut sweeps, order);
            }
            out.push(stmt);
        })
    }

    fn completed(
        &self,
        graph: &mut Graph,
        value: NodeId,
        [first, second]: &mut [[Forward; 2]; 2],
        order: usize,
    ) -> NodeId {
        let [apart, together] = first.each_mut().map(|sweep| sweep.tangent(graph, value));
        if is_zero(graph, apart) {
            return value;
        }
        let [curvature, twist] = second.each_mut().map(|sweep| sweep.tangent(graph, apart));
        let common = second[1].tangent(graph, together);
        let [slope, rise, bend, twist, common] =
            [apart, together, curvature, twist, common].map(|id| magnitude(graph, id));
        let bend = plus(graph, bend, common);
        let [noise, nearness] =
            [Prim::Sqrt, Prim::Cbrt].map(|root| graph.math(root, &[self.epsilon]));

        // What rounding, or a small gap between the values, may leave of a slope and of a twist.
        let bent = times(graph, self.scale, bend);
        let size = plus(graph, rise, bent);
        let [by_rounding, by_gap] = [times(graph, noise, size), times(graph, self.spread, bend)];
        let by_gap = scaled(graph, 4.0, by_gap);
        let most_slope = plus(graph, by_rounding, by_gap);
        let most_twist = times(graph, nearness, size);
        let [most_twist, twist] =
            [scaled(graph, 30.0, most_twist), times(graph, twist, self.scale)];
        let has_slope = graph.compare(Op::Less, most_slope, slope);
        let has_twist = graph.compare(Op::Less, most_twist, twist);

        let [zero, nan] = [0.0, f64::NAN].map(|value| graph.float(value));
        let undefined = |graph: &mut Graph, perturbation: NodeId, holds: NodeId| {
            let factor = graph.select(holds, nan, zero);
            graph.math(Prim::MulStrongZero, &[perturbation, factor])
        };
        let lacks_first = graph.and(self.is_exact, has_slope);
        let mut terms = vec![undefined(graph, self.parting, lacks_first)];
        let depends = graph.compare(Op::Less, zero, size);
        let parted = graph.math(Prim::MulStrongZero, &[self.parting, self.parting]);
        let parted = plus(graph, parted, self.squares);
        if order > 1 {
            let are_several = graph.not(self.is_alone);
            let is_unknown = graph.and(are_several, depends);
            let lacks_second = graph.or(has_slope, has_twist);
            let lacks_second = graph.or(lacks_second, is_unknown);
            let half = scaled(graph, 0.5, curvature);
            let half = stop_gradient(graph, half);
            terms.extend([
                graph.math(Prim::MulStrongZero, &[self.squares, half]),
                undefined(graph, parted, lacks_second),
            ]);
        }
        if order > 2 {
            let cubic = graph.math(Prim::MulStrongZero, &[parted, self.parting]);
            terms.push(undefined(graph, cubic, depends));
        }
        let sum = terms.into_iter().fold(zero, |sum, term| plus(graph, sum, term));
        let sum = graph.select(self.is_there, sum, zero);
        let term = graph.math(Prim::Perturbation, &[sum]);
        graph.math(Prim::LooseAdd, &[value, term])
    }
}
