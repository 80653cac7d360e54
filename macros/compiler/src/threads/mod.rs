//! Cuts the loops that the source runs with rayon into parts, which run on its threads.
//!
//! `plan` decides from the reach of each index how the parts share a buffer, and `frame` rewrites the
//! loop. `stretches` and `shelves` serve the buffers that need more. The loop of one part is an
//! ordinary one, so the later stages put it on lanes.
//!
//! ```text
//! for i { y[i] = f(x[i]); g[t[i]] += h(x[i]) }  =>  for each part, on threads {
//!                                                     own = its stretch of y; sums = a window on g
//!                                                     for i in part { own[..] = ..; sums[t[i]] += .. }
//!                                                   }
//!                                                   add the windows to g, in order
//! ```

mod cost;
mod frame;
mod plan;
mod shelves;
mod stretches;
mod thresholds;

use crate::graph::{Block, BufferId, Copier, Graph, Loop, LoopId, Mentions, Stmt};
use crate::opt::{additions, reserves};
use indexmap::IndexSet;
use plan::{Memory, Plan};

#[derive(Default)]
pub struct Decisions {
    /// The frames of the loops on threads.
    pub teams: IndexSet<LoopId>,
    /// Why the other parallel loops stay on one thread.
    pub refusals: IndexSet<&'static str>,
}

/// Generated code can call rayon only if the model's crate `has_rayon`.
pub fn spread(graph: &mut Graph, block: &mut Block, has_rayon: bool) -> Decisions {
    if !has_rayon {
        let refusals = ["the model's crate does not depend on rayon"].into();
        return Decisions { refusals, ..Decisions::default() };
    }
    let mentions = Mentions::of(block);
    let attempt = |graph: &mut Graph, block: &mut Block, shelved: Option<IndexSet<BufferId>>| {
        let mut spreader =
            Spreader { mentions: &mentions, shelved, decisions: Decisions::default() };
        spreader.block(graph, block, LoopId::TOP);
        (spreader.decisions, spreader.shelved.unwrap_or_default())
    };
    // A loop can have shelves only if its reverse turns out to have them too.
    let mut copy = block.clone();
    let (decisions, shelved) = attempt(graph, &mut copy, Some(IndexSet::new()));
    if shelves::install(graph, &mut copy, &shelved).is_none() {
        return attempt(graph, block, None).0;
    }
    *block = copy;
    decisions
}

struct Spreader<'a> {
    mentions: &'a Mentions,
    /// `None` if no buffer may be.
    shelved: Option<IndexSet<BufferId>>,
    decisions: Decisions,
}

impl Spreader<'_> {
    fn block(&mut self, graph: &mut Graph, block: &mut Block, scope: LoopId) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Branch(branch) => {
                    self.block(graph, &mut branch.then, scope);
                    self.block(graph, &mut branch.otherwise, scope);
                }
                Stmt::Loop(looped) => {
                    if looped.is_parallel {
                        match self.on_threads(graph, looped.clone(), scope) {
                            Ok(statements) => {
                                block.extend(statements);
                                continue;
                            }
                            Err(why) => _ = self.decisions.refusals.insert(why),
                        }
                    }
                    self.block(graph, &mut looped.body, looped.id);
                }
                _ => {}
            }
            block.push(stmt);
        }
    }

    /// What stands for `looped`, or why it stays as it is.
    fn on_threads(
        &mut self,
        graph: &mut Graph,
        mut looped: Loop,
        scope: LoopId,
    ) -> Result<Block, &'static str> {
        let memory = Memory {
            inside: Mentions::of(&looped.body),
            everywhere: self.mentions,
            private: self.mentions.private(graph, &looped),
        };
        let mut block = reserves::hoist(graph, &mut looped, &|buffer| memory.is_shared(buffer));
        if let Some(split) = stretches::split(graph, &looped, scope, &memory)
            && let Ok(then) = self.team(graph, &split.looped, scope, &memory)
        {
            let copy =
                Copier::default().part(graph, &looped, scope, looped.trips, &|_, counter| counter);
            let otherwise = self
                .team(graph, &copy, scope, &memory)
                .unwrap_or_else(|_| vec![Stmt::Loop(Loop { is_rare: true, ..copy.clone() })]);
            block.extend(split.choice(graph, &looped, then, (&copy, otherwise)));
            return Ok(block);
        }
        block.extend(self.team(graph, &looped, scope, &memory).or_else(|why| {
            let adding = additions::in_any_order(graph, &looped, &|_| true).ok_or(why)?;
            self.team(graph, &adding, scope, &memory)
        })?);
        Ok(block)
    }

    fn team(
        &mut self,
        graph: &mut Graph,
        looped: &Loop,
        scope: LoopId,
        memory: &Memory,
    ) -> Result<Block, &'static str> {
        let plan = Plan::of(graph, looped, memory, self.shelved.as_ref())?;
        let (frame, statements) = frame::around(graph, looped, scope, &plan);
        self.decisions.teams.insert(frame);
        self.shelved.iter_mut().for_each(|shelved| shelved.extend(&plan.shelved));
        Ok(statements)
    }
}
