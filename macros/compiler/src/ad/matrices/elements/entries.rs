//! The entries that one term gives a matrix.

use crate::ad::chain::Derivative;
use crate::ad::interface::InputSpans;
use crate::ad::matrices::eliminate::jacobian;
use crate::ad::matrices::tape::passive_part;
use crate::ad::thresholds::{MAX_ELEMENT_PRODUCTS, MAX_STENCIL_WIDTH};
use crate::graph::{Graph, IntOp, NodeId, Op};
use indexmap::IndexSet;

pub type Partials = Vec<(NodeId, Derivative)>;

pub struct Entries {
    /// Negative where there is none.
    pub columns: Vec<NodeId>,
    /// The row and the column of each entry, as positions in `columns` from 1. Row 0 is the output.
    pub places: Vec<[u8; 2]>,
    pub values: Vec<NodeId>,
}

/// The partials of `value` by variables, and by reads of the inputs.
pub fn partials(graph: &mut Graph, value: NodeId) -> Option<(Partials, Partials)> {
    let mut leaves = graph.backward_slice(&[value], |id| !graph.is_active(id));
    leaves.retain(|&id| matches!(graph[id].op, Op::Read(_) | Op::Var));
    (leaves.len() <= MAX_STENCIL_WIDTH).then_some(())?;
    let row =
        jacobian(graph, &[value], &|_, id| leaves.binary_search(&id).ok(), MAX_ELEMENT_PRODUCTS)?
            .pop()?;
    let all = row.into_iter().map(|(leaf, partial)| (leaves[leaf], partial));
    Some(all.partition(|(leaf, _)| graph[*leaf].op == Op::Var))
}

impl Entries {
    /// Of a term with these partials by `reads`, times `scale`.
    pub fn new(
        graph: &mut Graph,
        reads: &Partials,
        scale: Derivative,
        inputs: &InputSpans,
        is_hessian: bool,
    ) -> Option<Self> {
        let first: Vec<Derivative> = reads.iter().map(|read| scale.times(graph, read.1)).collect();
        let mut found: Vec<([usize; 2], Derivative)> = Vec::new();
        if is_hessian {
            let gradient: Vec<NodeId> =
                first.iter().map(|partial| partial.resolve(graph)).collect();
            let column =
                |_: &Graph, id: NodeId| reads.binary_search_by_key(&id, |read| read.0).ok();
            for (row, entries) in
                jacobian(graph, &gradient, &column, MAX_ELEMENT_PRODUCTS)?.into_iter().enumerate()
            {
                let lower = entries.into_iter().filter(|entry| entry.0 <= row);
                found.extend(lower.map(|(column, entry)| ([row, column], entry)));
            }
        } else {
            found.extend(first.into_iter().enumerate().map(|(column, entry)| ([column; 2], entry)));
        }
        let mut columns: IndexSet<NodeId> = IndexSet::new();
        let mut entries = Self { columns: Vec::new(), places: Vec::new(), values: Vec::new() };
        for ([row, column], entry) in
            found.into_iter().filter(|found| !found.1.is_zero(graph)).collect::<Vec<_>>()
        {
            let possible = entry.predicate.map(|predicate| passive_part(graph, predicate, true, 0));
            let mut position = |read: usize| {
                let column = column_of(graph, reads[read].0, possible, inputs)?;
                u8::try_from(columns.insert_full(column).0 + 1).ok()
            };
            let place = [if is_hessian { position(row)? } else { 0 }, position(column)?];
            // Two reads have one column only if neither exists.
            if row != column && place[0] == place[1] {
                continue;
            }
            entries.places.push(place);
            entries.values.push(if possible == entry.predicate {
                entry.value
            } else {
                entry.resolve(graph)
            });
        }
        Some(Self { columns: columns.into_iter().collect(), ..entries })
    }
}

/// The column that `read` reads, where that is `possible`.
fn column_of(
    graph: &mut Graph,
    read: NodeId,
    possible: Option<NodeId>,
    inputs: &InputSpans,
) -> Option<NodeId> {
    let Op::Read(buffer) = graph[read].op else { return None };
    let (len, start) = *inputs.get(&buffer)?;
    let index = graph[read].args[0];
    let in_range = graph.compare(Op::LessUnsigned, index, len);
    let exists = possible.map_or(in_range, |possible| graph.and(possible, in_range));
    let [column, absent] = [graph.integer(IntOp::Add, start, index), graph.int(-1)];
    Some(graph.select(exists, column, absent))
}
