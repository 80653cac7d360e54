//! One output at a time.
//!
//! Outputs of one shape share their code, with tables for what differs. What several shapes share
//! is ordered once, in stages: a stage holds the nodes that exactly the same shapes need, and runs
//! only for those.
//!
//! ```text
//! y0 = 2 * sin(x0)  =>  if shape[i] == 0 { factor[i] * sin(x[i]) } else { x0 + x1 }
//! y1 = 3 * sin(x1)
//! y2 = x0 + x1
//! ```

use super::matrices::eliminate::independent_rows;
use super::program::Program;
use super::straight::{input_columns, resolved};
use super::thresholds::MAX_SYMBOLIC_PRODUCTS;
use crate::graph::glue::{Glue, OneOutput};
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Dependence, Failure, Graph, LoopId, NodeId, Op, Piece,
    Stmt, Structure, Ty, code,
};
use crate::opt::lower::lower;
use crate::trace::Model;
use indexmap::IndexMap;

/// The function that gives one output, and its row of the Jacobian too if `with_gradient`.
/// `None` if the model is not straight-line code, or too large.
pub fn one_output(mut model: Model, with_gradient: bool) -> Option<Program> {
    let outputs = &model.straight_outputs()?;
    let (column, inputs) = input_columns(&model)?;
    let graph = &mut model.graph;
    let rows = if with_gradient {
        independent_rows(graph, outputs, &column, MAX_SYMBOLIC_PRODUCTS)?
    } else {
        vec![Vec::new(); outputs.len()]
    };
    let entries = resolved(graph, &rows);
    let lowered = lower(graph);
    let results: Vec<Vec<NodeId>> = outputs
        .iter()
        .zip(&entries)
        .map(|(&output, row)| {
            std::iter::once(output)
                .chain(row.iter().map(|entry| entry.1))
                .map(|id| lowered.node(id))
                .collect()
        })
        .collect();

    let index = graph.var(Ty::Int, LoopId::TOP, Dependence::Passive);
    let len = graph.int(outputs.len() as i64);
    let mut block = [model.prologue, model.body].concat();
    lowered.block(&mut block);
    block.push(Stmt::residual(code![Glue::OneOutput(OneOutput::Choice), Piece::Def(index)]));
    block.push(Stmt::Check {
        holds: graph.compare(Op::LessUnsigned, index, len),
        failure: Failure::Index { index, len },
    });
    let [value, row] = [Some(1), None]
        .map(|len| graph.new_buffer(Ty::Float, BufferKind::Output, len, Dependence::Active));
    block.extend([
        Stmt::residual(code![Glue::OneOutput(OneOutput::Declare)]),
        Stmt::bind(value, code![Glue::OneOutput(OneOutput::Value)]),
    ]);
    if with_gradient {
        let structure = Structure::new(&entries, inputs, false);
        block.push(Stmt::bind(row, code![Glue::OneOutput(OneOutput::Row(structure.into()))]));
    }

    let groups = by_shape(graph, &results);
    let mut group_of = vec![len; outputs.len()];
    let mut member_of = vec![len; outputs.len()];
    for (group, members) in groups.iter().enumerate() {
        for (member, &output) in members.iter().enumerate() {
            (group_of[output], member_of[output]) =
                (graph.int(group as i64), graph.int(member as i64));
        }
    }
    let group = look_up(graph, &group_of, index);
    let member = look_up(graph, &member_of, index);
    let merged: Vec<Vec<NodeId>> = groups
        .iter()
        .map(|members| {
            merge(graph, members.iter().map(|&output| &results[output][..]).collect(), member)
        })
        .collect();
    block.extend(Stages::new(graph, &merged).block(graph, &merged, group, [value, row]));
    block.push(Stmt::residual(code![Glue::OneOutput(OneOutput::Return)]));
    Some(Program::new(model.graph, block))
}

/// `constants[index]`
fn look_up(graph: &mut Graph, constants: &[NodeId], index: NodeId) -> NodeId {
    if constants.iter().all(|&constant| constant == constants[0]) {
        return constants[0];
    }
    let steps: Option<Vec<i64>> = constants
        .windows(2)
        .map(|pair| Some(graph.as_int(pair[1])?.wrapping_sub(graph.as_int(pair[0])?)))
        .collect();
    if let Some(steps) = steps.filter(|steps| steps.iter().all(|&step| step == steps[0])) {
        let moved = graph.scale(index, steps[0]);
        return graph.integer(crate::graph::IntOp::Add, moved, constants[0]);
    }
    let table = graph.table(constants);
    graph.read(table, index)
}

/// The positions of the `results` whose expressions differ only in their numbers.
fn by_shape(graph: &Graph, results: &[Vec<NodeId>]) -> Vec<Vec<usize>> {
    let live = graph.reachable(results.iter().flatten().copied());
    let mut shapes: Vec<usize> = vec![0; live.len()];
    let mut known: IndexMap<((u64, u64), [usize; 3]), usize> = IndexMap::new();
    for index in (0..live.len()).filter(|&index| live[index]) {
        let node = &graph[NodeId(index as u32)];
        let code = match node.op {
            Op::Float(_) | Op::Int(_) => (node.op.code().0, 0),
            Op::Var => (node.op.code().0, index as u64),
            op => op.code(),
        };
        let next = known.len() + 1;
        shapes[index] = *known
            .entry((code, node.args.map(|arg| shapes.get(arg.index()).copied().unwrap_or(0))))
            .or_insert(next);
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut positions: IndexMap<Vec<usize>, usize> = IndexMap::new();
    for (output, roots) in results.iter().enumerate() {
        let position = *positions
            .entry(roots.iter().map(|root| shapes[root.index()]).collect())
            .or_insert(groups.len());
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(output);
    }
    groups
}

/// The roots of `members`, which have one shape, as functions of which `member` is meant.
fn merge(graph: &mut Graph, members: Vec<&[NodeId]>, member: NodeId) -> Vec<NodeId> {
    let roots: Vec<Vec<NodeId>> = (0..members[0].len())
        .map(|root| members.iter().map(|roots| roots[root]).collect())
        .collect();
    let mut merged: IndexMap<Vec<NodeId>, NodeId> = IndexMap::new();
    let mut pending = roots.clone();
    while let Some(bundle) = pending.pop() {
        let first = graph[bundle[0]];
        let operands = (0..first.operands().len())
            .map(|slot| bundle.iter().map(|&id| graph[id].args[slot]).collect::<Vec<NodeId>>());
        let node = match operands.collect::<Vec<Vec<NodeId>>>() {
            _ if merged.contains_key(&bundle) => continue,
            _ if bundle.iter().all(|&id| id == bundle[0]) => bundle[0],
            _ if first.is_constant() => look_up(graph, &bundle, member),
            operands => {
                match operands
                    .iter()
                    .map(|operand| merged.get(operand).copied())
                    .collect::<Option<Vec<NodeId>>>()
                {
                    Some(args) => graph.apply(first.op, &args),
                    None => {
                        pending.extend(std::iter::once(bundle).chain(operands));
                        continue;
                    }
                }
            }
        };
        merged.insert(bundle, node);
    }
    roots.iter().map(|root| merged[root]).collect()
}

/// The stages, each known by the groups that need it.
struct Stages {
    users: Vec<Vec<usize>>,
    /// The stage of each node that is computed in one and used in another, and its place in the
    /// array between them.
    shared: IndexMap<NodeId, (usize, usize)>,
}

impl Stages {
    fn new(graph: &Graph, groups: &[Vec<NodeId>]) -> Self {
        // The first stages are the groups' own.
        let mut users: Vec<Vec<usize>> = (0..groups.len()).map(|group| vec![group]).collect();
        let mut numbers: IndexMap<Vec<usize>, usize> = users.iter().cloned().zip(0..).collect();
        let mut uses: Vec<Vec<usize>> = vec![Vec::new(); graph.node_count()];
        groups.iter().enumerate().for_each(|(group, roots)| {
            roots.iter().for_each(|root| uses[root.index()].push(group))
        });
        let mut shared: IndexMap<NodeId, (usize, usize)> = IndexMap::new();
        for id in (0..graph.node_count() as u32).rev().map(NodeId) {
            let stages = std::mem::take(&mut uses[id.index()]);
            let Some(&first) = stages.first() else { continue };
            // Reads, integers and flags are cheap, and are computed again in each stage.
            let is_kept =
                graph[id].ty == Ty::Float && matches!(graph[id].op, Op::Math(_) | Op::Select);
            let passed = if !is_kept || stages.iter().all(|&stage| stage == first) {
                stages
            } else {
                let mut all: Vec<usize> =
                    stages.iter().flat_map(|&stage| users[stage].iter().copied()).collect();
                all.sort();
                all.dedup();
                let stage = *numbers.entry(all.clone()).or_insert(users.len());
                users.extend((stage == users.len()).then_some(all));
                shared.insert(id, (stage, shared.len()));
                vec![stage]
            };
            for operand in graph[id].operands() {
                uses[operand.index()].extend(&passed);
                uses[operand.index()].dedup();
            }
        }
        Self { users, shared }
    }

    /// Runs the stages that `group` needs. Its first root goes to `value`, and the others to `row`.
    fn block(
        &self,
        graph: &mut Graph,
        groups: &[Vec<NodeId>],
        group: NodeId,
        [value, row]: [BufferId; 2],
    ) -> Block {
        let between = graph.new_buffer(
            Ty::Float,
            BufferKind::Temporary,
            Some(self.shared.len()),
            Dependence::Active,
        );
        let mut stores: Vec<Vec<(BufferId, usize, NodeId)>> = vec![Vec::new(); self.users.len()];
        for (stage, roots) in groups.iter().enumerate() {
            stores[stage].extend(roots.iter().enumerate().map(|(position, &root)| {
                if position == 0 { (value, 0, root) } else { (row, position - 1, root) }
            }));
        }
        self.shared
            .iter()
            .for_each(|(&id, &(stage, place))| stores[stage].push((between, place, id)));
        let mut bodies: Vec<Block> = stores
            .iter()
            .enumerate()
            .map(|(stage, stores)| self.body(graph, stage, stores, between))
            .collect();
        // A stage is needed by all who need a stage that uses it, so more users means earlier.
        let mut order: Vec<usize> = (groups.len()..self.users.len()).collect();
        order.sort_by_cached_key(|&stage| std::cmp::Reverse(self.users[stage].len()));
        let mut block: Block = Vec::new();
        for stage in order {
            let flags: Vec<NodeId> = (0..groups.len())
                .map(|group| graph.int(self.users[stage].binary_search(&group).is_ok().into()))
                .collect();
            let flag = look_up(graph, &flags, group);
            let zero = graph.int(0);
            block.push(Stmt::Branch(Branch {
                condition: graph.compare(Op::Less, zero, flag),
                then: std::mem::take(&mut bodies[stage]),
                otherwise: Vec::new(),
            }));
        }
        block.extend(choose(graph, group, 0, &mut bodies[..groups.len()]));
        block
    }

    fn body(
        &self,
        graph: &mut Graph,
        stage: usize,
        stores: &[(BufferId, usize, NodeId)],
        between: BufferId,
    ) -> Block {
        let earlier =
            |id: NodeId| self.shared.get(&id).filter(|known| known.0 != stage).map(|known| known.1);
        let roots: Vec<NodeId> = stores.iter().map(|store| store.2).collect();
        let own = graph.backward_slice(&roots, |id| earlier(id).is_some());
        let mut block: Block = Vec::new();
        let mut copies: IndexMap<NodeId, NodeId> = IndexMap::new();
        for id in own
            .iter()
            .flat_map(|&id| graph[id].owned_operands())
            .chain(roots)
            .collect::<Vec<NodeId>>()
        {
            if let Some(place) = earlier(id).filter(|_| !copies.contains_key(&id)) {
                let var = graph.var(Ty::Float, LoopId::TOP, graph[id].dependence);
                block.push(Stmt::Load { var, buffer: between, index: graph.int(place as i64) });
                copies.insert(id, var);
            }
        }
        for id in own {
            let copy = graph.rebuild(id, |arg| copies[&arg]);
            copies.insert(id, copy);
        }
        block.extend(stores.iter().map(|&(buffer, place, id)| Stmt::Store {
            buffer,
            index: graph.int(place as i64),
            value: copies[&id],
        }));
        block
    }
}

/// Runs the body of `group` by binary search. `bodies` are those of the groups from `first` on.
fn choose(graph: &mut Graph, group: NodeId, first: usize, bodies: &mut [Block]) -> Block {
    if let [only] = bodies {
        return std::mem::take(only);
    }
    let (low, high) = bodies.split_at_mut(bodies.len() / 2);
    let middle = graph.int((first + low.len()) as i64);
    let condition = graph.compare(Op::Less, group, middle);
    vec![Stmt::Branch(Branch {
        condition,
        then: choose(graph, group, first, low),
        otherwise: choose(graph, group, first + low.len(), high),
    })]
}
