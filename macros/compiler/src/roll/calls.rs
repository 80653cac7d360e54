//! Makes a loop of like calls of helpers that follow each other.
//!
//! The calls keep their order. What they define goes to an array, and each variable becomes a read
//! of that, in which the other passes can find their own loops. An argument may be computed from
//! earlier calls, and so carry state.
//!
//! ```text
//! a = rate(x0)  =>  for k { t[k] = rate(x[k]) }
//! b = rate(x1)      a = t[0]
//! ..                b = t[1]
//! ```

use super::builder::{LoopBuilder, are_same};
use super::thresholds::{
    MAX_CALLS_PER_ITERATION, MAX_DEPTH_BETWEEN_CALLS, MAX_OPERATIONS_BETWEEN_CALLS,
    MIN_CALL_ITERATIONS,
};
use super::usage::likeness;
use crate::graph::{
    Block, BufferId, BufferKind, Carried, Dependence, Graph, NodeId, Op, Piece, Stmt, Ty, Write,
};
use indexmap::{IndexMap, IndexSet};

/// Some calls as a loop.
pub struct RolledCalls {
    pub block: Block,
    /// What stands for the variables that the calls defined.
    pub replacements: IndexMap<NodeId, NodeId>,
    /// Must follow the last read of those.
    pub release: Stmt,
}

/// The first range of `block`, from `from` on, that makes a loop. `plain` gives a node without its
/// perturbations.
pub fn calls(
    graph: &mut Graph,
    block: &[Stmt],
    from: usize,
    plain: &dyn Fn(NodeId) -> NodeId,
) -> Option<(std::ops::Range<usize>, RolledCalls)> {
    let mut texts: IndexMap<String, usize> = IndexMap::new();
    let mut shape = |stmt: &Stmt| {
        let count = texts.len();
        stmt.call()
            .map(|_| *texts.entry(text(stmt.residual_code().unwrap_or_default())).or_insert(count))
    };
    let shapes: Vec<Option<usize>> = block[from..].iter().map(&mut shape).collect();
    // The first steps often differ, because constants fold. After a few failures the range is given
    // up.
    let mut start: usize = 0;
    let mut failures: usize = 0;
    while start < shapes.len() {
        let rest = &shapes[start..];
        let mut longest: usize = 1;
        for period in 1..=MAX_CALLS_PER_ITERATION.min(rest.len() / MIN_CALL_ITERATIONS) {
            let len = (0..rest.len())
                .take_while(|&at| rest[at].is_some() && rest[at] == rest[at % period])
                .count();
            let range = from + start..from + start + len / period * period;
            if len / period >= MIN_CALL_ITERATIONS {
                longest = longest.max(len);
                if let Some(rolled) = roll(graph, &block[range.clone()], period, plain) {
                    return Some((range, rolled));
                }
            }
        }
        failures = if longest > 1 { failures + 1 } else { 0 };
        start += if failures > 2 * MAX_CALLS_PER_ITERATION { longest } else { 1 };
    }
    None
}

/// Equal for calls that differ only in their nodes.
fn text(code: &[Piece]) -> String {
    let each = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Tokens(tokens) => tokens.to_string(),
        Piece::Buffer(_) | Piece::FloatType | Piece::Glue(_) | Piece::Only(..) => {
            format!("{piece:?}")
        }
        Piece::Use(_) | Piece::Def(_) | Piece::EndOfCall => "§".to_owned(),
    };
    code.iter().map(each).collect()
}

fn roll(
    graph: &mut Graph,
    calls: &[Stmt],
    period: usize,
    plain: &dyn Fn(NodeId) -> NodeId,
) -> Option<RolledCalls> {
    let iterations = calls.len() / period;
    let mut uses: Vec<Vec<NodeId>> = Vec::new();
    let mut defined: Vec<Vec<NodeId>> = Vec::new();
    for call in calls {
        uses.push(Vec::new());
        defined.push(Vec::new());
        call.for_each_operand(|id| uses.last_mut().into_iter().for_each(|all| all.push(plain(id))));
        call.for_each_definition(|var| {
            defined.last_mut().into_iter().for_each(|all| all.push(var))
        });
    }
    let members = |all: &[Vec<NodeId>], call: usize, at: usize| -> Vec<NodeId> {
        all.iter().skip(call).step_by(period).map(|nodes| nodes[at]).collect()
    };
    let mut dependent: IndexSet<NodeId> = defined.iter().flatten().copied().collect();
    for id in graph.backward_slice(&uses.concat(), |id| id < defined[0][0]) {
        if graph[id].operands().iter().any(|operand| dependent.contains(operand)) {
            dependent.insert(id);
        }
    }
    let builder = LoopBuilder::new(graph, iterations);
    let mut zipper = Zipper {
        graph,
        builder,
        dependent,
        known: IndexMap::new(),
        staged: Vec::new(),
        pending: Vec::new(),
        operations: 0,
        stage: None,
    };
    let count: usize = defined.iter().map(Vec::len).sum();
    let results = zipper.graph.new_buffer(
        Ty::Float,
        BufferKind::Temporary,
        Some(count),
        Dependence::Discrete,
    );
    let mut stores: Block = Vec::new();
    let mut order: Vec<NodeId> = Vec::new();
    for (at, call) in calls[..period].iter().enumerate() {
        let arguments: Vec<NodeId> = (0..uses[at].len())
            .map(|k| zipper.zip(&members(&uses, at, k), 0))
            .collect::<Option<_>>()?;
        let mut call = call.clone();
        let mut arguments = arguments.into_iter();
        let mut position = 0;
        call.replace_operands(&mut |id| arguments.next().unwrap_or(id));
        call.replace_definitions(|_| {
            let all = members(&defined, at, position);
            let counter = zipper.builder.counter();
            let value = zipper.graph.var(
                Ty::Float,
                zipper.graph[counter].scope,
                zipper.graph[all[0]].dependence,
            );
            stores.push(Stmt::Store {
                buffer: results,
                index: zipper.graph.offset(counter, order.len() as i64),
                value,
            });
            order.extend(&all);
            zipper.note(&all, value);
            position += 1;
            value
        });
        zipper.builder.push(call);
    }
    let mut block = zipper.finish(stores)?;
    let len = graph.int(count as i64);
    let (read, bound, release) = graph.read_only_view(results, len);
    block.push(bound);
    let replacements: IndexMap<NodeId, NodeId> =
        order.into_iter().zip(0..).map(|(var, at)| (var, graph.read_at(read, at))).collect();
    Some(RolledCalls { block, replacements, release })
}

/// Finds one node of the loop for a node of each iteration. Where there are fewer, the last
/// iterations do not matter.
struct Zipper<'a> {
    graph: &'a mut Graph,
    builder: LoopBuilder,
    /// What is computed from the calls' results.
    dependent: IndexSet<NodeId>,
    /// By their first member.
    known: IndexMap<NodeId, Vec<(Vec<NodeId>, NodeId)>>,
    /// The arguments that are computed before the loop, and their array.
    staged: Vec<Write>,
    stage: Option<BufferId>,
    /// The carried values, with their next members.
    pending: Vec<(Carried, Vec<NodeId>)>,
    operations: usize,
}

impl Zipper<'_> {
    fn note(&mut self, members: &[NodeId], node: NodeId) {
        self.known.entry(members[0]).or_default().push((members.to_vec(), node));
    }

    fn zip(&mut self, members: &[NodeId], depth: usize) -> Option<NodeId> {
        if let Some(known) = self
            .known
            .get(&members[0])
            .and_then(|all| all.iter().find(|known| known.0.starts_with(members)))
        {
            return Some(known.1);
        }
        self.operations += 1;
        (self.operations <= MAX_OPERATIONS_BETWEEN_CALLS
            && depth <= MAX_DEPTH_BETWEEN_CALLS
            && 2 * members.len() > MIN_CALL_ITERATIONS)
            .then_some(())?;
        let node = if !members.iter().any(|member| self.dependent.contains(member)) {
            self.independent(members)?
        } else if self.dependent.contains(&members[0]) {
            self.operation(members, depth)?
        } else {
            let carried = self.builder.new_carried(self.graph, members[0], Dependence::Discrete);
            self.pending.push((carried, members[1..].to_vec()));
            carried.current
        };
        self.note(members, node);
        Some(node)
    }

    fn operation(&mut self, members: &[NodeId], depth: usize) -> Option<NodeId> {
        let graph = &*self.graph;
        let first = self.graph[members[0]];
        (first.op != Op::Var
            && members.iter().all(|&id| likeness(graph, &graph[id]) == likeness(graph, &first)))
        .then_some(())?;
        // Operands that commute are in the order of their making, which need not be the same in
        // each iteration.
        let key = |id: NodeId| (self.dependent.contains(&id), likeness(graph, &graph[id]));
        let [a, b] = [0, 1].map(|slot| graph[members[members.len() - 1]].args[slot]);
        let operands = |&id: &NodeId| {
            let mut args = graph[id].args;
            let fit = |left: NodeId, right: NodeId| {
                usize::from(key(left) == key(a)) + usize::from(key(right) == key(b))
            };
            if first.op.is_commutative() && fit(args[1], args[0]) > fit(args[0], args[1]) {
                args.swap(0, 1);
            }
            args
        };
        let all: Vec<[NodeId; 3]> = members.iter().map(operands).collect();
        let zipped = |slot: usize| {
            self.zip(&all.iter().map(|args| args[slot]).collect::<Vec<NodeId>>(), depth + 1)
        };
        let operands: Vec<NodeId> =
            (0..first.operands().len()).map(zipped).collect::<Option<_>>()?;
        Some(self.graph.apply(first.op, &operands))
    }

    fn independent(&mut self, members: &[NodeId]) -> Option<NodeId> {
        let graph: &mut Graph = self.graph;
        if are_same(members) {
            return Some(members[0]);
        }
        let iterations = self.builder.report.iterations;
        let members: Vec<NodeId> = members.iter().copied().cycle().take(iterations).collect();
        let ty = graph[members[0]].ty;
        if ty != Ty::Bool && members.iter().all(|&member| graph[member].is_constant()) {
            return Some(self.builder.constants(graph, &members));
        }
        (ty == Ty::Float).then_some(())?;
        let buffer = *self.stage.get_or_insert_with(|| {
            graph.new_buffer(ty, BufferKind::Temporary, Some(0), Dependence::Discrete)
        });
        let first = self.staged.len();
        let counter = self.builder.counter();
        self.staged.extend(members.iter().zip(first..).map(|(&value, index)| Write {
            buffer,
            index,
            value,
        }));
        graph.buffer_mut(buffer).len = Some(self.staged.len());
        let var = graph.var(ty, graph[counter].scope, Dependence::Discrete);
        let index = graph.offset(counter, first as i64);
        self.builder.push(Stmt::Load { var, buffer, index });
        Some(var)
    }

    /// What computes the staged arguments, and the loop, which ends with `stores`.
    fn finish(mut self, stores: Block) -> Option<Block> {
        while let Some((carried, members)) = self.pending.pop() {
            let next = self.zip(&members, 0)?;
            self.builder.carry(Carried { next, ..carried });
        }
        stores.into_iter().for_each(|store| self.builder.push(store));
        let mut block = super::roll(self.graph, &self.staged, true).block;
        self.builder.finish(&mut block, &mut Vec::new());
        Some(block)
    }
}
