//! Gives each component of an array of short records an array of its own, where a nest passes over
//! it many times.
//!
//! The inner loop then reads and adds whole vectors, with no shuffles. Reads come from a copy made
//! before the nest. Additions go to such arrays of zeros, which are added to the array afterwards.
//!
//! ```text
//! for i { for j { .. p[2 * j], p[2 * j + 1] } }  =>  for j { px[j], py[j] = p[2 * j..] }
//!                                                    for i { for j { .. px[j], py[j] } }
//! ```

use super::queries::moving_nodes;
use crate::graph::glue::Glue;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, IntOp, Loop, LoopId, Node, NodeId, Op, Piece,
    Stmt, Ty, code,
};
use crate::vectorise::thresholds::{MAX_COMPONENTS, MIN_SOA_PASSES};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// The element `component` of the record `position`.
#[derive(Clone, Copy)]
struct Element {
    components: i64,
    component: usize,
    position: NodeId,
}

/// The statements that go before `outer`, which is at the top level, and those that go after it.
pub fn separate(graph: &mut Graph, outer: &mut Loop) -> Option<(Block, Block)> {
    let needs_order = |stmt: &Stmt| stmt.contains(|inner| matches!(inner, Stmt::Residual(_)));
    if outer.stop.is_some()
        || outer.body.iter().any(needs_order)
        || graph.as_int(outer.trips).is_some_and(|trips| trips < MIN_SOA_PASSES)
    {
        return None;
    }
    let [inner] = outer
        .body
        .iter()
        .filter_map(|stmt| if let Stmt::Loop(inner) = stmt { Some(inner) } else { None })
        .collect::<Vec<&Loop>>()[..]
    else {
        return None;
    };
    let nodes = moving_nodes(graph, outer);
    let counters = [outer.counter, inner.counter];
    let mut accesses: Vec<(BufferId, NodeId)> = Vec::new();
    accesses.extend(nodes.iter().filter_map(|&id| {
        if let Op::Read(buffer) = graph[id].op { Some((buffer, graph[id].args[0])) } else { None }
    }));
    let mut ordered: Vec<BufferId> = Vec::new();
    for stmt in &outer.body {
        stmt.walk(&mut |access| match *access {
            Stmt::Add { buffer, index, .. } => accesses.push((buffer, index)),
            _ => ordered.extend(access.buffer()),
        });
    }
    let mut reused: BTreeMap<BufferId, i64> = BTreeMap::new();
    for (buffer, index) in accesses {
        let is_plain = graph.buffer(buffer).ty == Ty::Float
            && !matches!(graph.buffer(buffer).kind, BufferKind::Table(_));
        if let Some(element) =
            element(graph, index).filter(|_| is_plain && !ordered.contains(&buffer))
            && is_swept_again(graph, element.position, counters)
        {
            reused.insert(buffer, element.components);
        }
    }
    (!reused.is_empty()).then_some(())?;
    let mut before: Block = Vec::new();
    let mut after: Block = Vec::new();
    let components: IndexMap<BufferId, Vec<BufferId>> = reused
        .into_iter()
        .map(|(buffer, count)| (buffer, components(graph, buffer, count, &mut before, &mut after)))
        .collect();
    redirect(graph, outer, &nodes, &components);
    Some((before, after))
}

/// `index` as `components * position + component`.
fn element(graph: &mut Graph, index: NodeId) -> Option<Element> {
    let (base, offset) = graph.split_offset(index);
    let Node { op: Op::Integer(IntOp::Mul), args: [record, components, _], .. } = graph[base]
    else {
        return None;
    };
    let components =
        graph.as_int(components).filter(|count| (2..=MAX_COMPONENTS).contains(count))?;
    let position = graph.offset(record, offset.div_euclid(components));
    Some(Element { components, component: offset.rem_euclid(components) as usize, position })
}

/// Whether the inner loop walks through neighbouring records, and through much the same ones each
/// time.
fn is_swept_again(graph: &mut Graph, position: NodeId, [outer, inner]: [NodeId; 2]) -> bool {
    let steps = |graph: &mut Graph| {
        let along = graph
            .affine(position, inner)
            .filter(|_| graph[position].scope == graph[inner].scope)?;
        let across = graph.affine(along.start, outer)?;
        graph.as_int(along.step).zip(graph.as_int(across.step))
    };
    matches!(steps(graph), Some((1 | -1, -1..=1)))
}

/// A read is in range in its component's array just if it is in the original. So is an addition, if
/// it is ever to count.
fn components(
    graph: &mut Graph,
    buffer: BufferId,
    count: i64,
    before: &mut Block,
    after: &mut Block,
) -> Vec<BufferId> {
    let len = graph.var(Ty::Int, LoopId::TOP, Dependence::Passive);
    let is_read = graph.buffer(buffer).kind == BufferKind::Input;
    before.push(Stmt::residual(code![Glue::Length, Piece::Def(len), buffer]));
    let component = |component: i64| {
        let padded = graph.offset(len, count - 1 - component);
        let divisor = graph.int(count);
        let records = graph.integer(IntOp::Div, padded, divisor);
        let memory = graph.new_buffer(Ty::Float, BufferKind::Temporary, None, Dependence::Active);
        let each_record =
            |graph: &mut Graph, body: &dyn Fn(&mut Graph, NodeId, NodeId) -> Block| {
                let (id, record) = graph.new_loop(LoopId::TOP);
                let first = graph.scale(record, count);
                let index = graph.offset(first, component);
                Stmt::Loop(Loop::new(id, record, records, body(graph, record, index)))
            };
        before.push(Stmt::Reserve { buffer: memory, len: records });
        before.push(each_record(graph, &|graph, record, index| {
            let value = if is_read { graph.read(buffer, index) } else { graph.float(0.0) };
            vec![Stmt::Store { buffer: memory, index: record, value }]
        }));
        if !is_read {
            after.push(each_record(graph, &|graph, record, index| {
                let var = graph.var(Ty::Float, graph[record].scope, Dependence::Active);
                vec![
                    Stmt::Load { var, buffer: memory, index: record },
                    Stmt::Add { buffer, index, value: var },
                ]
            }));
            return memory;
        }
        let (component, bound, release) = graph.read_only_view(memory, records);
        before.push(bound);
        after.push(release);
        component
    };
    (0..count).map(component).collect()
}

fn redirect(
    graph: &mut Graph,
    outer: &mut Loop,
    nodes: &[NodeId],
    components: &IndexMap<BufferId, Vec<BufferId>>,
) {
    let moved = |graph: &mut Graph, buffer: BufferId, index: NodeId| {
        let components = components.get(&buffer)?;
        let element = element(graph, index)?;
        (components.len() as i64 == element.components)
            .then(|| (components[element.component], element.position))
    };
    let mut copies: IndexMap<NodeId, NodeId> = IndexMap::new();
    for &id in nodes {
        let mut copy =
            graph.rebuild(id, |operand| copies.get(&operand).copied().unwrap_or(operand));
        if let Op::Read(buffer) = graph[copy].op
            && let Some((component, position)) = moved(graph, buffer, graph[copy].args[0])
        {
            copy = graph.read(component, position);
        }
        copies.insert(id, copy);
    }
    let mut copy = |id: NodeId| copies.get(&id).copied().unwrap_or(id);
    outer.carried.iter_mut().for_each(|carried| carried.next = copy(carried.next));
    for stmt in &mut outer.body {
        stmt.replace_operands(&mut copy);
        stmt.walk_mut(&mut |access| {
            if let Stmt::Add { buffer, index, .. } = access {
                (*buffer, *index) = moved(graph, *buffer, *index).unwrap_or((*buffer, *index));
            }
        });
    }
}
