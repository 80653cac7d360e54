//! Decides whether the iterations of a parallel loop can still run at once, and how they then share
//! each buffer.

use super::cost;
use super::thresholds::{MAX_WINDOW_GAP, MAX_WINDOWS};
use crate::graph::glue::{AssemblyCall, Glue, Sharing, TapeCall, TapeId};
use crate::graph::{BufferId, BufferKind, Graph, Loop, Mentions, NodeId, Stmt, Ty, is_float_sum};
use crate::graph::{Reach, Reaches};
use indexmap::{IndexMap, IndexSet};

const IN_ORDER: &str = "it hands over its results in their order";

pub struct Plan {
    pub cost: NodeId,

    /// The buffers that the loop only loads.
    pub loaded: Vec<BufferId>,
    /// Those that each part needs one of, although code outside names them.
    pub private: Vec<BufferId>,
    pub views: Vec<View>,
    /// Whether it adds elements to a matrix.
    pub assembles: bool,
    /// The tapes from outside that it records on.
    pub tapes: IndexSet<TapeId>,
    /// The buffers that have a shelf for each group of iterations.
    pub shelved: Vec<BufferId>,
}

/// How a loop and the code around it use the buffers.
pub struct Memory<'a> {
    pub inside: Mentions,
    pub everywhere: &'a Mentions,
    /// To each iteration.
    pub private: Vec<BufferId>,
}

impl Memory<'_> {
    /// Whether no code outside the loop names `buffer`.
    fn is_own(&self, buffer: BufferId) -> bool {
        // A stretch is new, and bound outside.
        self.inside.count(buffer) == self.everywhere.count(buffer).max(1)
    }

    /// Whether its iterations use one and the same `buffer`.
    pub fn is_shared(&self, buffer: BufferId) -> bool {
        !self.is_own(buffer) && !self.private.contains(&buffer)
    }

    fn needs_shelves(
        &self,
        graph: &Graph,
        buffer: BufferId,
        accesses: &[Access],
        shelved: &IndexSet<BufferId>,
    ) -> bool {
        let known = graph.buffer(buffer);
        // The forward loop makes room for the adjoints of an iteration's own lists.
        let only_grows = known.is_zeroed
            && accesses.iter().all(|access| matches!(access.stmt, Stmt::Reserve { .. }));
        known.follows_iterations
            || only_grows
            || shelved.contains(&buffer) && self.private.contains(&buffer)
    }
}

/// What stands for a written buffer in some of its accesses.
pub struct View {
    pub buffer: BufferId,
    pub sharing: Sharing,
    /// Of stripes, and of windows that do not move.
    pub reach: Option<Reach>,
    /// By their positions among all statements of the loop.
    pub accesses: Vec<usize>,
}

pub struct Access<'a> {
    pub position: usize,
    pub stmt: &'a Stmt,
}

impl Plan {
    /// `shelved` are the buffers that earlier loops have shelved, or `None` if no buffer may be.
    pub fn of(
        graph: &mut Graph,
        looped: &Loop,
        memory: &Memory,
        shelved: Option<&IndexSet<BufferId>>,
    ) -> Result<Self, &'static str> {
        if looped.stop.is_some() {
            return Err("it may end early, or takes its items one after another");
        }
        let assembles = require_free_code(looped)?;
        let tapes = outer_tapes(looped)?;
        if !(0..looped.carried.len()).all(|position| is_float_sum(graph, looped, position)) {
            return Err("it passes more than sums of floats from one iteration to the next");
        }
        let reaches = Reaches::within(looped);
        let mut plan = Self {
            cost: cost::iteration(graph, looped, &reaches),
            tapes,
            shelved: Vec::new(),
            loaded: Vec::new(),
            private: Vec::new(),
            views: Vec::new(),
            assembles,
        };

        for (buffer, accesses) in accesses(looped) {
            let kind = &graph.buffer(buffer).kind;
            if matches!(kind, BufferKind::Input | BufferKind::Table(_)) || memory.is_own(buffer) {
                continue;
            }
            if memory.inside.is_lent(buffer) {
                return Err("it lends a list from outside to passive code or to a rule");
            } else if shelved
                .is_some_and(|shelved| memory.needs_shelves(graph, buffer, &accesses, shelved))
            {
                plan.shelved.push(buffer);
            } else if memory.private.contains(&buffer) {
                plan.private.push(buffer);
            } else if accesses.iter().all(|access| matches!(access.stmt, Stmt::Load { .. })) {
                plan.loaded.push(buffer);
            } else {
                let views = views(graph, buffer, &accesses, &reaches);
                plan.views.extend(views.ok_or("its iterations may meet in memory")?);
            }
        }
        let are_moderate = reaches.are_moderate(graph);
        for view in &mut plan.views {
            view.reach = view.reach.map(|reach| reach.only_if(graph, are_moderate));
        }
        Ok(plan)
    }
}

/// Refuses residual code that changes something outside the loop. Tells whether the loop adds to an
/// assembly.
fn require_free_code(looped: &Loop) -> Result<bool, &'static str> {
    let is_seek =
        |stmt: &Stmt| matches!(stmt.glue(), Some(Glue::Assembly(AssemblyCall::Seek { .. })));
    let assembles = looped.body.iter().any(is_seek);
    let needs_order = |stmt: &Stmt| match stmt.glue() {
        Some(Glue::Assembly(_)) => !assembles,
        Some(Glue::Stencil(_) | Glue::Jet(_) | Glue::ReportDoubt) => true,
        _ => false,
    };
    if looped.contains(&needs_order) {
        return Err(IN_ORDER);
    }
    let [mut declared, mut changed]: [IndexSet<u32>; 2] = Default::default();
    looped.walk(&mut |stmt| {
        if let Stmt::Residual(residual) = stmt {
            declared.extend(&residual.variables.declared);
            changed.extend(&residual.variables.changed);
        }
    });
    changed.is_subset(&declared).then_some(assembles).ok_or("it changes passive data")
}

/// The tapes that `looped` records on, and has not started itself.
fn outer_tapes(looped: &Loop) -> Result<IndexSet<TapeId>, &'static str> {
    let [mut started, mut outer]: [IndexSet<TapeId>; 2] = Default::default();
    let mut only_records = true;
    looped.walk(&mut |stmt| match stmt.glue() {
        Some(&Glue::Tape(tape, TapeCall::Start)) => started.extend([tape]),
        Some(Glue::Tape(tape, call)) if !started.contains(tape) => {
            outer.insert(*tape);
            only_records &= matches!(call, TapeCall::Record { .. });
        }
        _ => {}
    });
    only_records.then_some(outer).ok_or(IN_ORDER)
}

pub fn accesses(looped: &Loop) -> IndexMap<BufferId, Vec<Access<'_>>> {
    let mut found: IndexMap<BufferId, Vec<Access>> = IndexMap::new();
    let mut position: usize = 0;
    looped.walk(&mut |stmt| {
        for buffer in stmt.residual_buffers().chain(stmt.buffer()) {
            found.entry(buffer).or_default().push(Access { position, stmt });
        }
        position += 1;
    });
    found
}

fn views(
    graph: &mut Graph,
    buffer: BufferId,
    accesses: &[Access],
    reaches: &Reaches,
) -> Option<Vec<View>> {
    let indices: Vec<NodeId> =
        accesses.iter().map(|access| Some(access.stmt.place()?.1)).collect::<Option<_>>()?;
    let each: Vec<Option<Reach>> = indices.iter().map(|&index| reaches.of(graph, index)).collect();
    let whole = |sharing: Sharing, reach: Option<Reach>| {
        let accesses = accesses.iter().map(|access| access.position).collect();
        vec![View { buffer, sharing, reach, accesses }]
    };
    let (all, are_apart) = are_apart(graph, &each);
    let only = |test: fn(&Stmt) -> bool| {
        graph.buffer(buffer).ty == Ty::Float && accesses.iter().all(|access| test(access.stmt))
    };
    let only_adds = only(|stmt| matches!(stmt, Stmt::Add { .. }));
    let only_stores = only(|stmt| matches!(stmt, Stmt::Store { .. }));
    let groups = groups(graph, &indices, &each);
    if are_apart == Some(true) {
        Some(whole(Sharing::Stripes, all))
    } else if only_adds && groups.len() > MAX_WINDOWS {
        Some(whole(Sharing::MovingWindows, None))
    } else if only_adds {
        let view = |(reach, members): (Option<Reach>, Vec<usize>)| View {
            buffer,
            sharing: if reach.is_some() { Sharing::Windows } else { Sharing::MovingWindows },
            reach,
            accesses: members.iter().map(|&member| accesses[member].position).collect(),
        };
        Some(groups.into_iter().map(view).collect())
    } else if only_stores && (all.is_none() || groups.len() > 1) {
        // Rust has shown that the stores of different iterations are to different places.
        let moves =
            |reach: &Option<Reach>| reach.is_none_or(|own| graph.as_int(own.step) != Some(0));
        each.iter().all(moves).then(|| whole(Sharing::Cells, None))
    } else {
        (all.is_some() && are_apart.is_none()).then(|| whole(Sharing::Stripes, all))
    }
}

/// What covers `each`, if they move together, and then whether iterations keep apart, if that is known.
pub fn are_apart(graph: &mut Graph, each: &[Option<Reach>]) -> (Option<Reach>, Option<bool>) {
    let all = each[1..].iter().fold(each[0], |all, &reach| all?.with(graph, reach?));
    let all = all.filter(|all| graph.as_int(all.step) != Some(0));
    let are_apart = all.and_then(|all| {
        Some(graph.gap(all.high, all.low)? < graph.as_int(all.step)?.saturating_abs())
    });
    (all, are_apart)
}

/// The indices that stay near each other, by their positions, with what they reach.
pub fn groups(
    graph: &mut Graph,
    indices: &[NodeId],
    reaches: &[Option<Reach>],
) -> Vec<(Option<Reach>, Vec<usize>)> {
    let mut groups: Vec<(Option<Reach>, Vec<usize>)> = Vec::new();
    for (member, &reach) in reaches.iter().enumerate() {
        let is_near = |a: NodeId, b: NodeId| {
            graph.gap(a, b).is_some_and(|gap| gap.unsigned_abs() <= MAX_WINDOW_GAP)
        };
        let suits = |(known, members): &(Option<Reach>, Vec<usize>)| match (known, reach) {
            (Some(known), Some(own)) => known.step == own.step && is_near(known.low, own.low),
            (None, None) => is_near(indices[members[0]], indices[member]),
            _ => false,
        };
        match groups.iter().position(suits).map(|found| &mut groups[found]) {
            Some((known, members)) => {
                *known = known.zip(reach).and_then(|(known, own)| known.with(graph, own));
                members.push(member);
            }
            None => groups.push((reach, vec![member])),
        }
    }
    groups
}
