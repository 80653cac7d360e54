//! Loops of known length are unrolled, within a budget.

use crate::graph::{Dependence, NodeId, Op, Ty, mix};
use crate::syntax::tree::Site;
use crate::trace::algebra::is_library_site;
use crate::trace::{Flow, Stop, Tracer, UserLoop};
use proc_macro2::Span;

/// The trip count of a loop that only an exit ends.
pub const ENDLESS: i64 = i64::MAX;
/// Loops up to this long are unrolled in any model, so that small arrays stay in scalars.
pub const SHORT_LOOP: i64 = 16;
/// Beyond this, a loop that runs passive code or may exit in each iteration is not worth unrolling.
const MEDIUM_LOOP: i64 = 32;
/// A loop without an exit that is shorter than this cannot narrow a bracket much.
const SHORTEST_SEARCH: i64 = 6;
const LONGEST_UNROLLED: i64 = 4096;
/// The most work, in nodes, for one unrolled loop, in a model without and with run-time loops.
const BUDGETS: [usize; 2] = [120_000, 6_000];

pub type Body<'a, 't> = &'a mut dyn FnMut(&mut Tracer<'t>, NodeId) -> Flow<()>;

impl<'t> Tracer<'t> {
    /// Traces `body` for each counter below `trips`.
    pub(in crate::trace) fn repeat(
        &mut self,
        site: Site,
        trips: NodeId,
        span: Span,
        body: Body<'_, 't>,
    ) -> Flow<()> {
        let usual = if self.facts.has_run_time_loops { SHORT_LOOP } else { LONGEST_UNROLLED };
        let longest =
            self.request.options.unroll.filter(|_| !is_library_site(site)).map_or(usual, i64::from);
        let is_kept = self.request.kept.is_some_and(|kept| kept.0.contains(&site));
        let user_loop =
            (!is_library_site(site)).then_some(UserLoop { site, span, is_short: is_kept });
        // One loop of the algebra library serves matrices of every size.
        let site = match self.graph.as_int(trips) {
            Some(count) if is_library_site(site) => mix(site.into(), count as u64) as Site,
            _ => site,
        };
        match self.graph.as_int(trips) {
            Some(0) => Ok(()),
            Some(count)
                if ((0..=longest).contains(&count) || count == ENDLESS)
                    && self.request.unrolls
                    && !is_kept
                    && !self.facts.run_time_loops.contains(&site) =>
            {
                self.unroll(site, count, longest, span, body)
            }
            _ => self.run_time_loop(trips, span, &mut |this, counter| {
                this.findings
                    .hints
                    .loops
                    .extend(user_loop.map(|user_loop| (this.graph[counter].scope, user_loop)));
                body(this, counter)
            }),
        }
    }

    fn unroll(
        &mut self,
        site: Site,
        count: i64,
        longest: i64,
        span: Span,
        body: Body<'_, 't>,
    ) -> Flow<()> {
        let start = self.work();
        let depth = self.frames.len();
        let first = self.graph.node_count();
        for counter in 0..count {
            let opaques = self.passive.statement_count();
            let own = self.graph.node_count();
            self.spend(span)?;
            let node = self.graph.int(counter);
            body(self, node)?;
            let done = counter as usize + 1;
            let expected = if count == ENDLESS { counter + 1 } else { count };
            let projected = (self.work() - start) / done * expected as usize;
            let has_guard = self.frames.len() > depth;
            let is_opaque = has_guard || (counter > 0 && self.passive.statement_count() > opaques);
            let is_too_big =
                count > 1 && projected > BUDGETS[usize::from(self.facts.has_run_time_loops)];
            if is_too_big
                || expected > longest
                || (is_opaque && expected > MEDIUM_LOOP)
                || (has_guard && count == ENDLESS)
            {
                self.facts.run_time_loops.insert(site);
                return Err(Stop::Restart);
            }
            self.control.longest_unrolled = self.control.longest_unrolled.max(counter + 1);
            let may_converge =
                counter == 1 && (has_guard || count >= SHORTEST_SEARCH) && !is_library_site(site);
            if may_converge
                && !self.findings.hints.suspects.contains(&site)
                && self.tests_its_state(first, own)
            {
                self.findings.hints.suspects.push(site);
            }
        }
        Ok(())
    }

    /// Whether the nodes from `second` on compare a float that those from `first` on have computed
    /// from the inputs.
    fn tests_its_state(&self, first: usize, second: usize) -> bool {
        let mut is_state = vec![false; self.graph.node_count() - first];
        (first..self.graph.node_count()).any(|index| {
            let node = &self.graph[NodeId(index as u32)];
            let is_result = matches!(node.op, Op::Math(_) | Op::Select)
                && node.dependence != Dependence::Passive;
            let reads_state = node
                .operands()
                .iter()
                .any(|id| id.index() >= first && is_state[id.index() - first]);
            is_state[index - first] =
                node.ty == Ty::Float && if index < second { is_result } else { reads_state };
            index >= second && reads_state && node.ty == Ty::Bool
        })
    }
}
