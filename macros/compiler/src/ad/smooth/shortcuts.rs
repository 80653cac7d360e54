//! Equalities that only choose between floats. Each choice gets the derivatives of its general
//! side, if that agrees with it.
//!
//! ```text
//! if g == 0 { u } else { u + g * e }  =>  the same value, with the derivatives of u + g * e
//! ```

use super::copy::{is_brace, is_fragile, tested};
use super::edit::{diverges, rarely, unless, when, with_derivatives};
use super::isolation::{Equality, Mask, conditions, may_gain, singular};
use super::tangents::{agrees, tangent};
use super::thresholds::SHORTCUT_LEAD;
use crate::graph::{
    Block, Branch, Effect, Graph, LoopId, NodeId, Op, Prim, ResidualCode, Stmt, Ty,
};
use crate::trace::Model;
use indexmap::IndexMap;

struct Rewriter<'a> {
    graph: &'a mut Graph,
    masks: IndexMap<NodeId, Mask>,
    /// Each condition once the isolated equalities are false.
    general: IndexMap<NodeId, NodeId>,
    switches: IndexMap<NodeId, (NodeId, NodeId)>,
    copies: IndexMap<NodeId, NodeId>,
    /// By equality: when a general side so far would have panicked or returned an error.
    failures: IndexMap<NodeId, Vec<NodeId>>,
    /// The first node that was made to test an equality. Such nodes are never differentiated.
    tangents: NodeId,
    order: usize,
}

/// Whether code runs in the model as it is, and whether it does on the general side.
#[derive(Clone, Copy)]
struct Path {
    taken: NodeId,
    general: NodeId,
}

/// `moves` says of each equality whether its sides have different tangents. `switches` are as in a
/// [`Copier`](super::copy::Copier).
pub fn rewrite(
    model: &mut Model,
    equalities: &[Equality],
    moves: &IndexMap<NodeId, NodeId>,
    switches: IndexMap<NodeId, (NodeId, NodeId)>,
    tangents: NodeId,
    order: usize,
) {
    let mut ends = crate::graph::operands_within(&model.epilogue);
    model.map_results(&mut |_, id| {
        ends.push(id);
        id
    });
    let graph = &mut model.graph;
    let mut general = IndexMap::new();
    let masks = conditions(graph, equalities);
    for &id in equalities.iter().flat_map(|equality| &equality.nodes) {
        let is_isolated = rarely(graph, id, moves[&id]);
        let stays = graph.not(is_isolated);
        general.insert(id, graph.and(id, stays));
    }
    let mut this = Rewriter {
        graph,
        masks,
        general,
        switches,
        copies: IndexMap::new(),
        failures: IndexMap::new(),
        tangents,
        order,
    };
    let always = this.graph.bool(true);
    model.body = this.block(std::mem::take(&mut model.body), always);
    let copies: IndexMap<NodeId, NodeId> = ends.into_iter().map(|id| (id, this.node(id))).collect();
    model.epilogue.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |id| copies[&id]));
    model.map_results(&mut |_, id| copies[&id]);
}

fn equalities_in(graph: &Graph, masks: &IndexMap<NodeId, Mask>, condition: NodeId) -> Vec<NodeId> {
    let backward_slice = graph.backward_slice(&[condition], |id| !masks.contains_key(&id));
    backward_slice.into_iter().filter(|&id| graph[id].op == Op::Equal).collect()
}

/// The node from which on the general side of `choice` is computed. `None` if it is singular
/// wherever it would count.
pub fn hit_of(graph: &Graph, masks: &IndexMap<NodeId, Mask>, choice: NodeId) -> Option<NodeId> {
    let [condition, then, otherwise] = graph[choice].args;
    let equalities = equalities_in(graph, masks, condition);
    let start = |id: NodeId| {
        graph[id].args[0].max(graph[id].args[1]).max(NodeId(id.0.saturating_sub(SHORTCUT_LEAD)))
    };
    let first = equalities.iter().map(|&id| start(id)).min()?;
    let general = match may_gain(graph, masks, condition) {
        [true, false] => then,
        [false, true] => otherwise,
        _ => return Some(first),
    };
    let backward_slice = graph.backward_slice(&[general], |id| id.0 + SHORTCUT_LEAD < first.0);
    let guards =
        |&equality: &NodeId| singular(graph, equality, &backward_slice).last() == Some(&general);
    (!equalities.iter().all(guards)).then_some(first)
}

impl Rewriter<'_> {
    fn general(&mut self, condition: NodeId) -> NodeId {
        for id in self.graph.backward_slice(&[condition], |id| {
            !self.masks.contains_key(&id) || self.general.contains_key(&id)
        }) {
            let copy = self
                .graph
                .rebuild(id, |operand| self.general.get(&operand).copied().unwrap_or(operand));
            self.general.insert(id, copy);
        }
        self.general.get(&condition).copied().unwrap_or(condition)
    }

    fn node(&mut self, root: NodeId) -> NodeId {
        for id in self.graph.backward_slice(&[root], |id| self.copies.contains_key(&id)) {
            let is_choice =
                self.graph[id].op == Op::Select && id < self.tangents && self.graph.is_active(id);
            let copy = match is_choice.then(|| hit_of(self.graph, &self.masks, id)).flatten() {
                Some(first) => self.choice(id, first),
                None => self.graph.rebuild(id, |operand| self.copies[&operand]),
            };
            self.copies.insert(id, copy);
            if let Some((moves, counts)) = self.switches.swap_remove(&id) {
                let moves = self.node(moves);
                self.copies.insert(id, unless(self.graph, copy, moves, counts));
            }
        }
        self.copies[&root]
    }

    /// What both arms add a term to, and the arms without it. A sum that skips a term then stays a
    /// plain sum.
    fn terms(&mut self, then: NodeId, otherwise: NodeId) -> (Option<NodeId>, [NodeId; 2]) {
        let zero = self.graph.float(-0.0);
        let mut term = |sum: NodeId, rest: NodeId| match (self.graph[sum].op, self.graph[sum].args)
        {
            (Op::Math(Prim::Add), [a, b, _]) if a == rest || b == rest => {
                Some(if a == rest { b } else { a })
            }
            (Op::Math(Prim::Sub), [a, b, _]) if a == rest => Some(self.graph.neg(b)),
            _ => None,
        };
        match (term(then, otherwise), term(otherwise, then)) {
            (Some(term), _) if self.graph[otherwise].op == Op::Var => {
                (Some(otherwise), [term, zero])
            }
            (_, Some(term)) if self.graph[then].op == Op::Var => (Some(then), [zero, term]),
            _ => (None, [then, otherwise]),
        }
    }

    fn choice(&mut self, id: NodeId, first: NodeId) -> NodeId {
        let [condition, then, otherwise] = self.graph[id].args;
        let (common, [then, otherwise]) = self.terms(then, otherwise);
        let [then, otherwise] = [then, otherwise].map(|arm| self.node(arm));
        let gains = may_gain(self.graph, &self.masks, condition);
        let general_condition = self.general(condition);
        let taken_condition = self.node(condition);
        let general_condition = self.node(general_condition);
        let graph = &mut *self.graph;
        let value = graph.select(taken_condition, then, otherwise);
        let [taken, general] = match gains {
            [true, false] => [otherwise, then],
            [false, true] => [then, otherwise],
            _ => [value, graph.select(general_condition, then, otherwise)],
        };
        let tangents = local_tangents(graph, general, first, self.order);
        let mut is_right = agrees(graph, taken, general, &tangents);
        for equality in equalities_in(graph, &self.masks, condition) {
            for &fails in self.failures.get(&equality).into_iter().flatten() {
                if graph[fails].scope == graph[id].scope || graph[fails].scope == LoopId::TOP {
                    let passes = graph.not(fails);
                    is_right = graph.and(is_right, passes);
                }
            }
        }
        let opposite = graph.not(general_condition);
        let differs = graph.select(taken_condition, opposite, general_condition);
        let switches = rarely(graph, differs, is_right);
        let stays = graph.not(switches);
        let condition = match gains {
            [true, false] => graph.or(taken_condition, switches),
            [false, true] => graph.and(taken_condition, stays),
            _ => graph.select(taken_condition, stays, switches),
        };
        let derivatives = graph.select(condition, then, otherwise);
        let chosen = with_derivatives(graph, value, derivatives);
        common.map_or(chosen, |common| self.graph.math(Prim::Add, &[self.copies[&common], chosen]))
    }

    /// `reached` says whether `block` runs, within its scope.
    fn block(&mut self, block: Block, reached: NodeId) -> Block {
        let mut out = Vec::with_capacity(block.len());
        for mut stmt in block {
            match &mut stmt {
                Stmt::Branch(branch) => {
                    let condition = branch.condition;
                    let gains = may_gain(self.graph, &self.masks, branch.condition);
                    let mut sides = [Vec::new(), Vec::new()];
                    let mut later = Vec::new();
                    for (at, side) in [&mut branch.then, &mut branch.otherwise]
                        .into_iter()
                        .map(std::mem::take)
                        .enumerate()
                    {
                        let always = self.graph.bool(true);
                        let path = self.within(
                            Path { taken: always, general: always },
                            condition,
                            at == 0,
                        );
                        if gains[at] {
                            let equalities = equalities_in(self.graph, &self.masks, condition);
                            let runs = self.graph.or(path.taken, path.general);
                            later.push(when(
                                runs,
                                self.general_side(side, path, reached, &equalities),
                            ));
                        } else {
                            let reached = self.graph.and(reached, path.taken);
                            sides[at] = self.block(side, reached);
                        }
                    }
                    let [then, otherwise] = sides;
                    out.push(Stmt::Branch(Branch {
                        condition: self.node(condition),
                        then,
                        otherwise,
                    }));
                    out.append(&mut later);
                    continue;
                }
                Stmt::Loop(looped) => {
                    let always = self.graph.bool(true);
                    looped.trips = self.node(looped.trips);
                    looped
                        .carried
                        .iter_mut()
                        .for_each(|carried| carried.initial = self.node(carried.initial));
                    looped.body = self.block(std::mem::take(&mut looped.body), always);
                    looped
                        .carried
                        .iter_mut()
                        .for_each(|carried| carried.next = self.node(carried.next));
                    looped.stop = looped.stop.map(|stop| self.node(stop));
                }
                _ => stmt.replace_operands(&mut |id| self.node(id)),
            }
            out.push(stmt);
        }
        out
    }

    fn within(&mut self, outer: Path, condition: NodeId, holds: bool) -> Path {
        let general = self.general(condition);
        let [taken, general] =
            [(outer.taken, condition), (outer.general, general)].map(|(outer, own)| {
                let own = self.node(own);
                let own = if holds { own } else { self.graph.not(own) };
                self.graph.and(outer, own)
            });
        Path { taken, general }
    }

    /// A side that runs on either path. Where it would fail on the general one alone, it notes that
    /// and stops.
    fn general_side(
        &mut self,
        block: Block,
        mut path: Path,
        reached: NodeId,
        equalities: &[NodeId],
    ) -> Block {
        let fail = |this: &mut Self, path: &mut Path, holds: NodeId| {
            let broken = this.graph.not(holds);
            let here = this.graph.and(reached, path.general);
            let fails = this.graph.and(here, broken);
            equalities
                .iter()
                .for_each(|&equality| this.failures.entry(equality).or_default().push(fails));
            path.general = this.graph.and(path.general, holds);
        };
        if diverges(&block) {
            let never = self.graph.bool(false);
            fail(self, &mut path, never);
            return vec![when(path.taken, self.block(block, never))];
        }
        let mut out = Vec::new();
        let entry = path.general;
        let mut rest = block.into_iter().filter(|stmt| !is_brace(stmt)).peekable();
        while let Some(mut stmt) = rest.next_if(|stmt| path.general == entry || !is_fragile(stmt)) {
            let skipped = self.graph.not(path.taken);
            match stmt {
                Stmt::Branch(Branch { condition, then, otherwise }) => {
                    let equalities =
                        [equalities, &equalities_in(self.graph, &self.masks, condition)].concat();
                    let before = self.failures.get(&equalities[0]).map_or(0, Vec::len);
                    for (side, holds) in [(then, true), (otherwise, false)] {
                        let inner = self.within(path, condition, holds);
                        let runs = self.graph.or(inner.taken, inner.general);
                        out.push(when(runs, self.general_side(side, inner, reached, &equalities)));
                    }
                    for at in before..self.failures.get(&equalities[0]).map_or(0, Vec::len) {
                        let passes = self.graph.not(self.failures[&equalities[0]][at]);
                        path.general = self.graph.and(path.general, passes);
                    }
                }
                Stmt::Check { .. } => {
                    stmt.replace_operands(&mut |id| self.node(id));
                    let Stmt::Check { holds, failure } = stmt else { continue };
                    out.push(Stmt::Check { holds: self.graph.or(skipped, holds), failure });
                    fail(self, &mut path, holds);
                }
                Stmt::Residual(
                    ref residual @ ResidualCode {
                        effect: Effect::Asserts { ref test, verdict }, ..
                    },
                ) => {
                    let tried = tested(residual, test, verdict);
                    if let Stmt::Residual(residual) = &mut stmt {
                        residual.effect = Effect::Prints;
                    }
                    out.push(Stmt::Branch(Branch {
                        condition: path.taken,
                        then: vec![stmt],
                        otherwise: vec![tried],
                    }));
                    let holds = self.graph.or(path.taken, verdict);
                    fail(self, &mut path, holds);
                }
                _ => {
                    stmt.replace_operands(&mut |id| self.node(id));
                    out.push(stmt);
                }
            }
        }
        if rest.peek().is_some() {
            let runs = self.graph.or(path.taken, path.general);
            out.push(when(runs, self.general_side(rest.collect(), path, reached, equalities)));
        }
        out
    }
}

/// The tangents of `root` where whatever is older than `first`, or a variable, moves in some
/// direction.
fn local_tangents(graph: &mut Graph, root: NodeId, first: NodeId, order: usize) -> Vec<NodeId> {
    let is_leaf =
        |graph: &Graph, id: NodeId| id <= first || matches!(graph[id].op, Op::Var | Op::Read(_));
    let backward_slice =
        graph.backward_slice(&[root], |id| !graph.is_active(id) || is_leaf(graph, id));
    let operands = backward_slice.iter().flat_map(|&id| graph[id].owned_operands()).chain([root]);
    let leaves: Vec<NodeId> = operands
        .filter(|&id| graph.is_active(id) && is_leaf(graph, id) && graph[id].ty == Ty::Float)
        .collect();
    let seeds = leaves
        .into_iter()
        .zip(1..)
        .map(|(id, at)| (id, graph.float(1.5 + f64::from(at).sin())))
        .collect();
    let mut value = root;
    let mut next = |_| {
        value = tangent(graph, value, &seeds, &|id| id <= first);
        value
    };
    (0..order).map(&mut next).collect()
}
