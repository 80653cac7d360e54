//! Decides whether the iterations of one vector can do their accesses statement by statement.

use super::Limit;
use super::groups::{Action, Group, Kind};
use super::limits::Limits;
use super::thresholds::{MAX_TESTS_PER_BUFFER, MAX_WIDTH};
use crate::graph::{Affine, BufferId, Graph, IntOp, Loop, NodeId};
use indexmap::IndexSet;
use std::collections::BTreeMap;

/// `None` if iterations may meet in memory. Where that depends on run-time values, adds the tests
/// to `limits`.
pub fn require_independence(
    graph: &mut Graph,
    looped: &Loop,
    counter: NodeId,
    actions: &[Action],
    limits: &mut Limits,
) -> Option<()> {
    let mut by_buffer: BTreeMap<BufferId, Vec<&Group>> = BTreeMap::new();
    actions
        .iter()
        .filter_map(Action::group)
        .for_each(|group| by_buffer.entry(group.buffer).or_default().push(group));
    for groups in by_buffer.values() {
        let has = |kind: Kind| groups.iter().any(|group| group.kind == kind);
        let commute = !has(Kind::Store) && has(Kind::Load) != has(Kind::Add);
        // Lanes are written in order, so the last iteration wins as it should.
        let is_one_scatter = matches!(groups[..], [only] if only.members.len() == 1);
        if !(commute || is_one_scatter || (looped.disjoint && !has(Kind::Add))) {
            separate(graph, counter, looped.trips, groups, limits)?;
        }
    }
    Some(())
}

fn separate(
    graph: &mut Graph,
    counter: NodeId,
    trips: NodeId,
    groups: &[&Group],
    limits: &mut Limits,
) -> Option<()> {
    let bases: Vec<Affine> =
        groups.iter().map(|group| graph.affine(group.base, counter)).collect::<Option<_>>()?;
    let step = bases[0].step;
    if graph.as_int(step) == Some(0) || bases.iter().any(|base| base.step != step) {
        return None;
    }
    let window = graph.as_int(trips).map_or(MAX_WIDTH, |trips| trips.unsigned_abs().min(MAX_WIDTH));
    let mut tests: IndexSet<NodeId> = IndexSet::new();
    for (at, (a, a_base)) in groups.iter().zip(&bases).enumerate() {
        for (b, b_base) in groups.iter().zip(&bases).skip(at) {
            if a.kind == b.kind && a.kind != Kind::Store {
                continue;
            }
            let gap = graph.integer(IntOp::Sub, a_base.start, b_base.start);
            if let (Some(gap), Some(step)) = (graph.as_int(gap), graph.as_int(step)) {
                (!collide(a, b, gap, step.unsigned_abs(), window)).then_some(())?;
                continue;
            }
            let distance = graph.offset(gap, a.first_offset() - b.first_offset());
            let reach =
                (a.last_offset() - a.first_offset()).max(b.last_offset() - b.first_offset());
            limits.push(Limit::Apart { distance, step, reach });
            tests.insert(distance);
        }
        (tests.len() <= MAX_TESTS_PER_BUFFER).then_some(())?;
    }
    Some(())
}

/// Whether two different iterations that are fewer than `window` apart touch one place.
fn collide(a: &Group, b: &Group, gap: i64, step: u64, window: u64) -> bool {
    let meets = |first: i64, second: i64| {
        let distance = gap.wrapping_add(first - second).unsigned_abs();
        distance != 0 && distance.is_multiple_of(step) && distance / step < window
    };
    a.members.iter().any(|first| b.members.iter().any(|second| meets(first.0, second.0)))
}
