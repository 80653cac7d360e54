//! Finds the innermost loops whose iterations can run side by side, and plans a [`WideLoop`] for
//! each.
//!
//! The scalar loop stays as it is: it is the portable version, and it runs the iterations before
//! and after the wide ones. So the wide loop is free to assume whatever makes it fast, as long as a
//! [`Limit`] says so. `interior` copies the body without branches under the assumptions of `edges`,
//! `groups` gathers its accesses, `sums` and `dependences` decide whether lanes are right, `places`
//! picks the instructions, and `cost` decides whether they pay.
//!
//! [`reshape()`] runs before all that, and rewrites loops so that more of their work qualifies.
//! It also has `batch` put outer loops on lanes.
//!
//! ```text
//! for i { y[i] = x[i] * x[i + 1] }  =>  while i + WIDTH < len(x) and the like {
//!                                         y[i..] = x[i..] * x[i + 1..], on lanes
//!                                       }
//!                                       the scalar loop, for the rest
//! ```

mod batch;
mod cost;
mod dependences;
mod edges;
mod groups;
mod guards;
mod interior;
mod interval;
mod limits;
mod ownership;
mod places;
mod plan;
mod reshape;
mod sums;
#[cfg(test)]
mod tests;
mod thresholds;

use crate::graph::{Graph, Loop, LoopId, NodeId, Op, Prim, Stmt, Ty, operands_within};
use groups::{Action, Kind};
pub use guards::drop_in_straight_code as drop_guards;
use indexmap::{IndexMap, IndexSet};
use interior::Interior;
pub use interval::Intervals;
pub use places::holds_lanes;
pub use plan::{Bound, LaneCall, LaneStmt, Limit, Place, Sum, Tail, WideLoop};
pub use reshape::reshape;
use thresholds::MAX_BODY_NODES;

/// By the id of the scalar loop.
pub type WideLoops = IndexMap<LoopId, WideLoop>;

/// Why each of the other loops stays scalar.
pub type Refusals = IndexMap<LoopId, &'static str>;

/// With `exact`, only loops whose every result keeps its bits.
pub fn vectorise(graph: &mut Graph, block: &[Stmt], exact: bool) -> (WideLoops, Refusals) {
    let mut search = Search {
        graph,
        exact,
        intervals: Intervals::default(),
        found: WideLoops::default(),
        refusals: Refusals::default(),
    };
    search.block(block, None);
    (search.found, search.refusals)
}

/// The loops that a batch stands in for.
pub fn batched_loops(block: &[Stmt]) -> Vec<LoopId> {
    let mut found: Vec<LoopId> = Vec::new();
    for stmt in block {
        stmt.walk(&mut |inner| {
            if let Stmt::Loop(Loop { batch: Some(batch), .. }) = inner {
                found.extend(batch.original);
            }
        });
    }
    found
}

struct Search<'a> {
    graph: &'a mut Graph,
    exact: bool,
    intervals: Intervals,
    found: WideLoops,
    refusals: Refusals,
}

impl Search<'_> {
    fn block(&mut self, block: &[Stmt], parent: Option<&Loop>) {
        for stmt in block {
            match stmt {
                Stmt::Branch(branch) => {
                    self.block(&branch.then, parent);
                    self.block(&branch.otherwise, parent);
                }
                Stmt::Loop(looped) if looped.batch.is_some() => {}
                Stmt::Loop(looped) if looped.is_team => {
                    self.refusals.insert(looped.id, "it holds another loop");
                    self.block(&looped.body, Some(looped));
                }
                Stmt::Loop(looped)
                    if self.graph.swaps_addresses(looped, &looped.body).is_some() =>
                {
                    self.refusals.insert(looped.id, "it swaps whole lists, by their addresses");
                }
                Stmt::Loop(looped) => {
                    self.intervals.add_counter(self.graph, looped.counter, looped.trips);
                    match self.plan(looped, parent) {
                        Ok(wide) => self.found.extend([(looped.id, wide)]),
                        Err(why) => {
                            self.refusals.insert(looped.id, why);
                            self.block(&looped.body, Some(looped));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn plan(&mut self, looped: &Loop, parent: Option<&Loop>) -> Result<WideLoop, &'static str> {
        let nodes = self.nodes_of_candidate(looped)?;
        let graph: &mut Graph = self.graph;
        let own = if self.exact {
            IndexSet::new()
        } else {
            ownership::own_products(graph, looped, &nodes)
        };
        let scope = parent.map_or(LoopId::TOP, |parent| parent.id);
        let Interior { id, counter, body, sums, mut limits } =
            interior::copy(graph, looped, scope, &own)
                .ok_or("a store under a condition has a scattered index")?;
        self.intervals.add_counter(graph, counter, looped.trips);
        let actions = groups::group(graph, id, body, &sums)
            .ok_or("a check or a call needs a write before it, or an integer that changes")?;
        dependences::require_independence(graph, looped, counter, &actions, &mut limits)
            .ok_or("its iterations may meet in memory")?;
        let adds = actions.iter().filter_map(Action::group).any(|group| group.kind == Kind::Add);
        if self.exact && (adds || !sums.is_empty()) {
            return Err("its sums must keep their order");
        }
        let body = places::choose(graph, &self.intervals, counter, &actions, &mut limits);
        let overlaps = groups::have_one_kind_each(&actions)
            && !body.iter().any(|stmt| matches!(stmt, LaneStmt::Delay { .. }));
        let limits =
            limits.finish(graph, parent.filter(|parent| graph[looped.trips].scope != parent.id));

        let mut wide = WideLoop {
            id,
            counter,
            limits,
            body,
            sums,
            tail: Tail::Scalar,
            is_partial: false,
            least_trips: 0,
            widest_from: None,
        };
        let is_short = cost::is_short(graph, &wide);
        // A long body is written once, so all its vectors would pay for the masks of the last.
        wide.is_partial = places::suit_masks(&wide.body, overlaps) && (is_short || !overlaps);
        if overlaps || wide.is_partial {
            wide.tail = if is_short { Tail::Copy } else { Tail::Again };
        }
        if !self.exact && overlaps {
            guards::drop(graph, &mut wide);
        }
        wide.least_trips = cost::least_trips(graph, &wide);
        wide.widest_from = cost::widest_from(graph, &wide, looped.trips);
        cost::pays(graph, &wide, looped.trips)
            .then_some(wide)
            .ok_or("it is too short or too scattered to gain")
    }

    /// The nodes that change in the loop, unless it plainly cannot run on lanes.
    fn nodes_of_candidate(&self, looped: &Loop) -> Result<Vec<NodeId>, &'static str> {
        let graph: &Graph = self.graph;
        let needs_order = |stmt: &Stmt| match stmt {
            Stmt::Load { .. } | Stmt::Check { .. } | Stmt::Branch(_) => false,
            Stmt::Store { buffer, .. } | Stmt::Add { buffer, .. } => {
                graph.buffer(*buffer).ty != Ty::Float
            }
            _ => self.exact || stmt.call().is_none_or(|call| call.on_lanes.is_empty()),
        };
        let has = |test: &dyn Fn(&Stmt) -> bool| looped.body.iter().any(|stmt| stmt.contains(test));
        if has(&|stmt| matches!(stmt, Stmt::Loop(_))) {
            return Err("it holds another loop");
        } else if looped.stop.is_some() {
            return Err("it may end early");
        } else if has(&needs_order) {
            return Err("it runs passive code, records a tape or writes integers");
        }
        let operands = operands_within(&looped.body);
        let roots: Vec<NodeId> =
            looped.closing_operands().chain(operands.iter().copied()).collect();
        let nodes = graph.backward_slice(&roots, |id| graph[id].scope != looped.id);
        if nodes.len() > MAX_BODY_NODES {
            Err("its body is too long to compile twice")
        } else if !sums::are_reductions(graph, looped, &nodes, &operands) {
            Err("each iteration needs the one before")
        } else if self.exact && !nodes.iter().all(|&id| keeps_its_bits(graph[id].op)) {
            Err("vector math would change the last bits")
        } else {
            Ok(nodes)
        }
    }
}

/// Whether lanes give exactly what std's scalar function does.
fn keeps_its_bits(op: Op) -> bool {
    use Prim::*;
    let Op::Math(prim) = op else { return true };
    matches!(
        prim,
        Neg | Add | Sub | Mul | Div | LooseAdd | LooseSub | MulStrongZero | Powi | MulAdd | Sqrt
    ) || matches!(prim, Abs | Copysign | Floor | Ceil | Trunc | RoundTiesEven)
}
