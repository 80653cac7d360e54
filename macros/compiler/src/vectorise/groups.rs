//! Groups the accesses of a branch-free body by buffer and base index, as far as their order
//! allows.

use super::limits::split;
use super::{LaneCall, Sum};
use crate::graph::{Block, BufferId, Graph, LoopId, NodeId, Op, Piece, Prim, Stmt, Ty};
use indexmap::{IndexMap, IndexSet};

pub enum Action {
    Require(NodeId),
    Call(LaneCall),
    Access(Group),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Load,
    Store,
    Add,
}

pub struct Group {
    pub kind: Kind,
    pub buffer: BufferId,
    pub base: NodeId,
    /// Offsets from `base` in ascending order, each with the node that is defined or written.
    pub members: Vec<(i64, NodeId)>,
}

impl Action {
    pub fn group(&self) -> Option<&Group> {
        if let Action::Access(group) = self { Some(group) } else { None }
    }
}

impl Group {
    pub fn first_offset(&self) -> i64 {
        self.members[0].0
    }

    pub fn last_offset(&self) -> i64 {
        self.members[self.members.len() - 1].0
    }
}

/// `None` if a check cannot be made before the first write.
pub fn group(graph: &mut Graph, scope: LoopId, body: Block, sums: &[Sum]) -> Option<Vec<Action>> {
    let body = checks_first(graph, scope, body)?;
    let mut grouper =
        Grouper { graph, scope, actions: Vec::new(), open: IndexMap::new(), seen: IndexSet::new() };
    for stmt in body {
        match stmt {
            Stmt::Load { var, buffer, index } => {
                grouper.load_reads(&[index]);
                grouper.access(Kind::Load, buffer, index, var);
            }
            Stmt::Store { buffer, index, value } | Stmt::Add { buffer, index, value } => {
                grouper.load_reads(&[index, value]);
                grouper.access(
                    if matches!(stmt, Stmt::Add { .. }) { Kind::Add } else { Kind::Store },
                    buffer,
                    index,
                    value,
                );
            }
            Stmt::Check { holds, .. } => {
                grouper.load_reads(&[holds]);
                grouper.actions.push(Some(Action::Require(holds)));
            }
            _ => {
                let call = lane_call(grouper.graph, scope, &stmt)?;
                grouper.load_reads(&call.arguments);
                grouper.actions.push(Some(Action::Call(call)));
            }
        }
    }
    sums.iter().for_each(|sum| grouper.load_reads(&[sum.next]));
    Some(grouper.actions.into_iter().flatten().collect())
}

/// `None` if anything but floats changes from call to call.
fn lane_call(graph: &Graph, scope: LoopId, stmt: &Stmt) -> Option<LaneCall> {
    let used = |code: &[Piece]| -> Vec<NodeId> {
        code.iter()
            .filter_map(|piece| if let Piece::Use(id) = *piece { Some(id) } else { None })
            .collect()
    };
    let call = stmt
        .call()
        .filter(|call| used(call.on_lanes).iter().all(|&id| graph[id].scope != scope))?;
    let mut arguments = used(call.scalar);
    let mut results: Vec<NodeId> = Vec::new();
    arguments.retain(|&id| graph[id].ty == Ty::Float);
    stmt.for_each_definition(|var| results.push(var));
    Some(LaneCall { arguments, results, code: call.on_lanes.to_vec() })
}

/// Whether each buffer is only loaded, only stored or only added to. A store can then be repeated.
pub fn have_one_kind_each(actions: &[Action]) -> bool {
    let mut kinds: IndexMap<BufferId, Kind> = IndexMap::new();
    actions
        .iter()
        .filter_map(Action::group)
        .all(|group| *kinds.entry(group.buffer).or_insert(group.kind) == group.kind)
}

/// A failed check or call hands its iterations to the scalar loop, so by then they must have had no
/// effect.
fn checks_first(graph: &Graph, scope: LoopId, mut body: Block) -> Option<Block> {
    let is_write = |stmt: &Stmt| matches!(stmt, Stmt::Store { .. } | Stmt::Add { .. });
    let late = body.split_off(body.iter().position(is_write).unwrap_or(body.len()));
    let (checks, accesses): (Block, Block) =
        late.into_iter().partition(|stmt| matches!(stmt, Stmt::Check { .. } | Stmt::Residual(_)));
    let mut conditions: Vec<NodeId> = Vec::new();
    for stmt in &checks {
        match *stmt {
            Stmt::Check { holds, .. } => conditions.push(holds),
            _ => stmt.for_each_operand(|id| conditions.push(id)),
        }
    }
    let needed = graph.backward_slice(&conditions, |id| graph[id].scope != scope);
    if accesses
        .iter()
        .any(|stmt| matches!(stmt, Stmt::Load { var, .. } if needed.binary_search(var).is_ok()))
    {
        return None;
    }
    body.extend(checks.into_iter().chain(accesses));
    Some(body)
}

struct Grouper<'a> {
    graph: &'a mut Graph,
    scope: LoopId,
    /// A group of loads stands where its first member did, and a group of writes where its last
    /// did.
    actions: Vec<Option<Action>>,
    /// By buffer: the groups that can still grow, all of one kind, by their bases.
    open: IndexMap<BufferId, (Kind, IndexMap<NodeId, usize>)>,
    seen: IndexSet<NodeId>,
}

impl Grouper<'_> {
    fn load_reads(&mut self, roots: &[NodeId]) {
        for id in self.graph.backward_slice(roots, |id| {
            self.graph[id].scope != self.scope || self.seen.contains(&id)
        }) {
            self.seen.insert(id);
            if let Op::Read(buffer) = self.graph[id].op {
                self.access(Kind::Load, buffer, self.graph[id].args[0], id);
            }
        }
    }

    fn access(&mut self, kind: Kind, buffer: BufferId, index: NodeId, node: NodeId) {
        let (base, offset) = split(self.graph, index);
        let (open_kind, open) = self.open.entry(buffer).or_insert((kind, IndexMap::new()));
        // Stores with different bases may hit one place, so they keep their order.
        if std::mem::replace(open_kind, kind) != kind
            || (kind == Kind::Store && !open.contains_key(&base))
        {
            open.clear();
        }
        let known = open.get(&base).copied();
        let mut group = match known.and_then(|at| self.actions[at].take()) {
            Some(Action::Access(group)) => group,
            _ => Group { kind, buffer, base, members: Vec::new() },
        };
        match (kind, group.members.binary_search_by_key(&offset, |member| member.0)) {
            (Kind::Store, Ok(same)) => group.members[same].1 = node,
            (Kind::Add, Ok(same)) => {
                group.members[same].1 =
                    self.graph.math(Prim::LooseAdd, &[group.members[same].1, node])
            }
            (_, Ok(at) | Err(at)) => group.members.insert(at, (offset, node)),
        }
        let at = known.filter(|_| kind == Kind::Load).unwrap_or_else(|| {
            self.actions.push(None);
            self.actions.len() - 1
        });
        self.actions[at] = Some(Action::Access(group));
        open.insert(base, at);
    }
}
