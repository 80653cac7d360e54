//! Recognises the carried values that only collect terms, through inner loops too.

use super::{Graph, Loop, NodeId, Op, Prim, Stmt};
use indexmap::{IndexMap, IndexSet};

/// Whether the carried value at `position` is a sum whose partial sums nothing else reads. Reads by
/// the nodes that `is_ignored` accepts do not count.
pub fn is_sum(
    graph: &Graph,
    looped: &Loop,
    position: usize,
    is_ignored: &dyn Fn(NodeId) -> bool,
) -> bool {
    let carried = looped.carried[position];
    // The results of the loops directly inside, through which the sum may pass.
    let mut through: IndexMap<NodeId, (&Loop, usize)> = IndexMap::new();
    let mut operands: Vec<NodeId> = looped.stop.into_iter().collect();
    looped.walk(&mut |stmt| match stmt {
        Stmt::Loop(nested) => {
            operands.extend(nested.closing_operands().chain([nested.trips]));
            for (index, own) in nested.carried.iter().enumerate() {
                if graph[own.result].scope == looped.id {
                    through.insert(own.result, (nested, index));
                } else {
                    operands.push(own.initial);
                }
            }
        }
        Stmt::Residual(_) => {}
        _ => stmt.for_each_operand(|id| operands.push(id)),
    });
    let others = looped.carried.iter().filter(|other| other.current != carried.current);
    operands.extend(others.map(|other| other.next));
    let mut roots = [&operands[..], &[carried.next]].concat();
    for (&result, &(nested, index)) in &through {
        roots.extend([result, nested.carried[index].initial]);
    }
    let mut partial: IndexSet<NodeId> = IndexSet::from_iter([carried.current]);
    let mut nodes =
        graph.backward_slice(&roots, |id| is_ignored(id) || !graph.changes_in(id, looped.id));
    // A result comes after its initial value, even if that has been rewritten since.
    for _ in 0..=through.len() {
        let before = partial.len();
        for &id in &nodes {
            let extends = match (through.get(&id), graph[id].args.map(|arg| partial.contains(&arg)))
            {
                (Some(&(nested, index)), _) => partial.contains(&nested.carried[index].initial),
                (None, uses) => uses.contains(&true),
            };
            partial.extend(extends.then_some(id));
        }
        if partial.len() == before {
            break;
        }
    }
    nodes.retain(|id| partial.contains(id) && *id != carried.current);
    let is_plain = |id: &NodeId| match (
        through.get(id),
        graph[*id].op,
        graph[*id].args.map(|arg| partial.contains(&arg)),
    ) {
        (Some(&(nested, index)), ..) => is_sum(graph, nested, index, is_ignored),
        (_, Op::Math(Prim::Add | Prim::LooseAdd), [a, b, _]) => a != b,
        (_, Op::Math(Prim::Sub | Prim::LooseSub), [true, false, _])
        | (_, Op::Select, [false, true, true]) => true,
        _ => false,
    };
    partial.contains(&carried.next)
        && nodes.iter().all(is_plain)
        && !operands.iter().any(|id| partial.contains(id))
}

/// Whether it is a sum of floats that nothing reads on the way, not even residual code. Parts of
/// the loop can then each have their own.
pub fn is_float_sum(graph: &Graph, looped: &Loop, position: usize) -> bool {
    let current = looped.carried[position].current;
    let mut readers: Vec<NodeId> = Vec::new();
    looped.walk(&mut |stmt| {
        if matches!(stmt, Stmt::Residual(_)) {
            stmt.for_each_operand(|id| readers.push(id));
        }
    });
    graph[current].ty == super::Ty::Float
        && is_sum(graph, looped, position, &|_| false)
        && !graph.backward_slice(&readers, |id| !graph.changes_in(id, looped.id)).contains(&current)
}
