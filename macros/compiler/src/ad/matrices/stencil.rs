//! The sparse Jacobian of loops that compute each output straight from a few inputs.
//!
//! A copy of the loops with only their indices finds the structure, and runs again only when the
//! passive data that it reads has changed. The loops themselves then store each partial in its slot
//! of the CSR values.
//!
//! ```text
//! for i { y[i] = x[i] * x[i + 1] }  =>  if stale { for i { row i has columns i, i + 1 } }
//!                                       for i {
//!                                         y[i] = x[i] * x[i + 1]
//!                                         values[slot0[i]] = x[i + 1]
//!                                         values[slot1[i]] = x[i]
//!                                       }
//! ```

use super::eliminate::jacobian;
use super::key::key;
use super::tape::passive_part;
use crate::ad::interface::{InputSpans, Interface};
use crate::ad::thresholds::MAX_STENCIL_WIDTH;
use crate::graph::glue::{Glue, StencilCall};
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Dependence, Graph, IntOp, Loop, LoopId, NodeId, Op, Piece,
    Stmt, Ty, code, definitions,
};
use crate::trace::{Model, Output};
use indexmap::{IndexMap, IndexSet};

/// One assignment to an output.
struct Assignment {
    first_row: NodeId,
    rows: NodeId,
    /// Negative where there is no entry.
    columns: Vec<NodeId>,
    partials: Vec<NodeId>,
    /// For each partial, its slot in each row.
    slots: Vec<BufferId>,
}

/// `body` with what fills the matrix, if the model is of this kind.
pub fn sparse_jacobian(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Block> {
    // A slot belongs to one row of one assignment. If each output has only one assignment, lanes
    // cannot change the order of two writes to a slot.
    let assigns_twice = |stmt: &Stmt| {
        let Stmt::Loop(looped @ Loop { disjoint: false, .. }) = stmt else { return false };
        let mut stored: Vec<BufferId> = Vec::new();
        looped.walk(&mut |inner| stored.extend(inner.buffer()));
        looped.is_innermost() && stored.iter().collect::<IndexSet<_>>().len() < stored.len()
    };
    (!body.iter().any(|stmt| stmt.contains(assigns_twice))).then_some(())?;
    let first_store =
        body.iter().position(|stmt| stmt.contains(|inner| matches!(inner, Stmt::Store { .. })))?;
    let (before, loops) = body.split_at(first_store);
    let mut rows: IndexMap<BufferId, (NodeId, NodeId)> = IndexMap::new();
    for (output, &first_row) in model.outputs.iter().zip(&interface.output_starts) {
        let Output::Memory { buffer, start, len } = *output else { return None };
        let is_whole = model.memories.contains(&(buffer, len))
            || (model.graph.as_int(start) == Some(0) && reserved_len(before, buffer) == Some(len));
        (is_whole && rows.insert(buffer, (first_row, len)).is_none()).then_some(())?;
    }
    let inputs = interface.input_spans(model);
    let graph = &mut model.graph;
    let mut finder = Finder { graph, rows, inputs, sites: Vec::new(), copies: IndexMap::new() };
    let mut search = finder.block(loops, LoopId::TOP)?;
    let sites = finder.sites;
    let declare = |site: &Assignment| {
        Stmt::residual(code![
            Glue::Stencil(StencilCall::Site { entries: site.columns.len() }),
            site.first_row,
            site.rows
        ])
    };
    search.splice(0..0, sites.iter().map(declare));
    search.push(Stmt::residual(code![Glue::Stencil(StencilCall::Build)]));

    let mut later = definitions(loops);
    later.extend(definitions(&search));
    let is_uniform = |graph: &Graph, partial: NodeId| {
        let is_fixed =
            graph[partial].scope == LoopId::TOP && graph[partial].dependence == Dependence::Passive;
        is_fixed && graph.backward_slice(&[partial], |_| false).iter().all(|id| !later.contains(id))
    };
    let mut places = Vec::new();
    let mut uniform = Vec::new();
    for (index, site) in sites.iter().enumerate() {
        for (entry, &partial) in
            site.partials.iter().enumerate().filter(|(_, partial)| is_uniform(graph, **partial))
        {
            places.push((index, entry));
            uniform.push(partial);
        }
    }
    let is_stale = graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    let values = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);

    let mut block = before.to_vec();
    block.extend([
        Stmt::residual(code![
            Glue::Stencil(StencilCall::Start),
            interface.outputs,
            interface.inputs
        ]),
        Stmt::residual(code![
            Glue::Stencil(StencilCall::IsStale),
            Piece::Def(is_stale),
            key(graph, &search, &later)
        ]),
        Stmt::Branch(Branch { condition: is_stale, then: search, otherwise: Vec::new() }),
        Stmt::residual(code![Glue::Stencil(StencilCall::Uniform(places)), &uniform[..]]),
        Stmt::bind(values, code![Glue::Stencil(StencilCall::Values)]),
    ]);
    for (index, site) in sites.iter().enumerate() {
        let varying = site
            .slots
            .iter()
            .enumerate()
            .filter(|&(position, _)| !is_uniform(graph, site.partials[position]));
        block.extend(varying.map(|(position, &slots)| {
            Stmt::bind(
                slots,
                code![Glue::Stencil(StencilCall::Slots { site: index, entry: position })],
            )
        }));
    }
    let mut filling = loops.to_vec();
    add_partials(graph, &mut filling, &mut sites.iter(), values, &is_uniform);
    block.extend(
        filling.into_iter().chain([Stmt::residual(code![Glue::Stencil(StencilCall::Finish)])]),
    );
    Some(block)
}

/// The length of a temporary, if `block` always gives it one, and only once.
fn reserved_len(block: &[Stmt], buffer: BufferId) -> Option<NodeId> {
    let mut mentions =
        block.iter().filter(|stmt| stmt.contains(|inner| inner.buffer() == Some(buffer)));
    if let (Some(&Stmt::Reserve { len, .. }), None) = (mentions.next(), mentions.next()) {
        Some(len)
    } else {
        None
    }
}

/// Follows each store by those of its partials.
fn add_partials(
    graph: &mut Graph,
    block: &mut Block,
    sites: &mut std::slice::Iter<Assignment>,
    values: BufferId,
    is_uniform: &impl Fn(&Graph, NodeId) -> bool,
) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt {
            &mut Stmt::Store { index, .. } => {
                if let Some(site) = sites.next() {
                    for (&value, &slots) in site.partials.iter().zip(&site.slots) {
                        if !is_uniform(graph, value) {
                            block.push(Stmt::Store {
                                buffer: values,
                                index: graph.read(slots, index),
                                value,
                            });
                        }
                    }
                }
            }
            Stmt::Branch(branch) => [&mut branch.then, &mut branch.otherwise]
                .into_iter()
                .for_each(|side| add_partials(graph, side, sites, values, is_uniform)),
            Stmt::Loop(looped) => {
                looped.disjoint |= looped.is_innermost();
                add_partials(graph, &mut looped.body, sites, values, is_uniform);
            }
            _ => {}
        }
        block.push(stmt);
    }
}

/// Collects the sites, and copies the loops with their indices alone.
struct Finder<'a> {
    graph: &'a mut Graph,
    /// For each output, where it starts among all of them, and its length.
    rows: IndexMap<BufferId, (NodeId, NodeId)>,
    /// For each input, its length and its first column.
    inputs: InputSpans,
    sites: Vec<Assignment>,
    copies: IndexMap<NodeId, NodeId>,
}

impl Finder<'_> {
    /// `root` in the copied loops, if the inputs have no say in it.
    fn copy(&mut self, root: NodeId) -> Option<NodeId> {
        let copy = self.graph.substitute(root, &mut self.copies);
        (self.graph[root].dependence == Dependence::Passive).then_some(copy)
    }

    fn copy_var(&mut self, var: NodeId, scope: LoopId) -> NodeId {
        let copy = self.graph.var(self.graph[var].ty, scope, Dependence::Passive);
        self.copies.insert(var, copy);
        copy
    }

    fn block(&mut self, block: &[Stmt], scope: LoopId) -> Option<Block> {
        let mut out: Block = Vec::new();
        for stmt in block {
            let only_checks =
                !stmt.contains(|inner| !matches!(inner, Stmt::Check { .. } | Stmt::Branch(_)));
            match stmt {
                Stmt::Check { holds, .. }
                    if self.graph[*holds].dependence != Dependence::Passive => {}
                Stmt::Branch(branch)
                    if only_checks
                        && self.graph[branch.condition].dependence != Dependence::Passive => {}
                Stmt::Check { .. } => {
                    let mut check = stmt.clone();
                    check.replace_operands(&mut |id| self.copy(id).unwrap_or(id));
                    out.push(check);
                }
                Stmt::Branch(branch) => {
                    let condition = self.copy(branch.condition)?;
                    out.push(Stmt::Branch(Branch {
                        condition,
                        then: self.block(&branch.then, scope)?,
                        otherwise: self.block(&branch.otherwise, scope)?,
                    }));
                }
                Stmt::Loop(looped) => out.push(Stmt::Loop(self.repeat(looped, scope)?)),
                &Stmt::Store { buffer, index, value } => {
                    let site = self.site(buffer, value)?;
                    let columns: Vec<NodeId> = site
                        .columns
                        .iter()
                        .map(|&column| self.copy(column))
                        .collect::<Option<_>>()?;
                    let row = Glue::Stencil(StencilCall::Row { site: self.sites.len() });
                    out.push(Stmt::residual(code![row, self.copy(index)?, &columns[..]]));
                    self.sites.push(site);
                }
                _ => return None,
            }
        }
        Some(out)
    }

    fn repeat(&mut self, looped: &Loop, parent: LoopId) -> Option<Loop> {
        let (id, counter) = self.graph.new_loop(parent);
        self.copies.insert(looped.counter, counter);
        let mut copy = Loop::new(id, counter, self.copy(looped.trips)?, Vec::new());
        for carried in &looped.carried {
            (self.graph[carried.current].dependence == Dependence::Passive).then_some(())?;
            copy.carried.push(crate::graph::Carried {
                current: self.copy_var(carried.current, id),
                initial: self.copy(carried.initial)?,
                ..*carried
            });
        }
        copy.body = self.block(&looped.body, id)?;
        for carried in &mut copy.carried {
            (carried.next, carried.result) =
                (self.copy(carried.next)?, self.copy_var(carried.result, parent));
        }
        if let Some(stop) = looped.stop {
            copy.stop = Some(self.copy(stop)?);
        }
        Some(copy)
    }

    fn site(&mut self, buffer: BufferId, value: NodeId) -> Option<Assignment> {
        let graph = &mut *self.graph;
        let &(first_row, rows) = self.rows.get(&buffer)?;
        let mut leaves = graph.backward_slice(&[value], |id| !graph.is_active(id));
        leaves.retain(|&id| matches!(graph[id].op, Op::Read(_) | Op::Var));
        (leaves.len() <= MAX_STENCIL_WIDTH).then_some(())?;
        let row = jacobian(graph, &[value], &|_, id| leaves.binary_search(&id).ok(), usize::MAX)?
            .pop()?;
        let slots: Vec<BufferId> = row
            .iter()
            .map(|_| graph.new_buffer(Ty::Int, BufferKind::Input, None, Dependence::Passive))
            .collect();
        let mut site =
            Assignment { first_row, rows, columns: Vec::new(), partials: Vec::new(), slots };
        for (leaf, derivative) in row {
            let (Op::Read(input), index) = (graph[leaves[leaf]].op, graph[leaves[leaf]].args[0])
            else {
                return None;
            };
            let (len, start) = *self.inputs.get(&input)?;
            let possible =
                derivative.predicate.map(|predicate| passive_part(graph, predicate, true, 0));
            let in_range = graph.compare(Op::LessUnsigned, index, len);
            let exists = possible.map_or(in_range, |possible| graph.and(possible, in_range));
            let column = graph.integer(IntOp::Add, start, index);
            let absent = graph.int(-1);
            site.columns.push(graph.select(exists, column, absent));
            site.partials.push(if possible == derivative.predicate {
                derivative.value
            } else {
                derivative.resolve(graph)
            });
        }
        Some(site)
    }
}
