//! The sparse matrices of a model whose outputs are sums of terms that each read a few inputs, such
//! as the energy of a mesh or the currents in a network.
//!
//! `flow` finds the terms, and each is differentiated as straight code. A copy of the loops with
//! only their indices finds the structure, and runs again only when the passive data that it reads
//! has changed. The loops themselves compute the entries for a block of iterations, on lanes, and the
//! runtime adds those to their slots.
//!
//! ```text
//! for e { s += f(x[a[e]], x[b[e]]) }  =>  if stale { for e { the element has a[e] and b[e] } }
//!                                         for each block of e {
//!                                           for e { s += f(..); h[0][e] = f_aa; h[1][e] = f_ab; .. }
//!                                           add h to the matrix
//!                                         }
//! ```

mod entries;
mod flow;

use super::key::key;
use crate::ad::interface::Interface;
use crate::ad::thresholds::{MAX_BLOCK_ENTRIES, MAX_BLOCK_ITERATIONS, MIN_BLOCK_ITERATIONS};
use crate::graph::glue::{AssemblyCall, Glue};
use crate::graph::{
    Block, BufferId, BufferKind, Copier, Dependence, Effect, Graph, Loop, LoopId, NodeId, Piece,
    Stmt, Ty, code, definitions, operands_within,
};
use crate::opt::prune;
use crate::trace::Model;
use flow::{Flow, Site};
use indexmap::IndexSet;

fn call(call: AssemblyCall, operands: Vec<Piece>) -> Stmt {
    Stmt::residual(code![Glue::Assembly(call), operands])
}

/// `body` with what fills the matrix, if the model is of this kind.
pub fn sparse_matrix(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Block> {
    let (mut block, mut loops) = split(&model.graph, body)?;
    let Flow { sites, writes, mut search } = flow::find(model, interface, &loops)?;
    let graph = &mut model.graph;
    sites.iter().any(|site| site.scope != LoopId::TOP).then_some(())?;
    prune(graph, &mut search);
    let mut search = Copier::default().block(graph, &search, LoopId::TOP);
    let mut later = definitions(&loops);
    let needs = [operands_within(&search), vec![interface.outputs]].concat();
    let is_known =
        |&id: &NodeId| graph[id].dependence == Dependence::Passive && !later.contains(&id);
    graph.backward_slice(&needs, |_| false).iter().all(is_known).then_some(())?;
    later.extend(definitions(&search));

    let declare = |site: &Site| {
        let Site { write, ref entries, .. } = *site;
        call(
            AssemblyCall::Site {
                write,
                columns: entries.columns.len(),
                entries: entries.places.clone(),
            },
            Vec::new(),
        )
    };
    let opening = std::iter::once(call(AssemblyCall::Search { writes }, Vec::new()));
    search.splice(0..0, opening.chain(sites.iter().map(declare)));
    search.push(call(AssemblyCall::Build, Vec::new()));
    let is_stale = graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    let is_symmetric = interface.kind.is_second_order();
    block.extend([
        call(AssemblyCall::Start { is_symmetric }, code![interface.outputs, interface.inputs]),
        call(AssemblyCall::IsStale, code![Piece::Def(is_stale), key(graph, &search, &later)]),
        Stmt::when(is_stale, search),
        call(AssemblyCall::Clear, Vec::new()),
    ]);

    add_entries(graph, &mut loops, LoopId::TOP, &sites);
    loops.extend(at_once(graph, LoopId::TOP, &sites));
    Some([block, loops, vec![call(AssemblyCall::Finish, Vec::new())]].concat())
}

/// What can run before the search, and the rest. Passive code between the loops moves ahead, since
/// the search may need what it binds.
fn split(graph: &Graph, body: &[Stmt]) -> Option<(Block, Block)> {
    let has_derivatives = |stmt: &Stmt| match stmt {
        Stmt::Loop(looped) => looped.carried.iter().any(|own| graph.is_active(own.current)),
        _ => {
            stmt.place().is_some_and(|place| graph.buffer(place.0).dependence == Dependence::Active)
        }
    };
    let (before, rest) =
        body.split_at(body.iter().position(|stmt| stmt.contains(has_derivatives))?);
    let mut before = before.to_vec();
    let mut loops = Block::new();
    let later = definitions(rest);
    let mut moved: IndexSet<NodeId> = IndexSet::new();
    let mut can_move = true;
    for stmt in rest {
        if let Stmt::Residual(residual) = stmt {
            let needs =
                graph.backward_slice(&operands_within(std::slice::from_ref(stmt)), |_| false);
            can_move &= matches!(residual.effect, Effect::None)
                && stmt
                    .residual_buffers()
                    .all(|buffer| graph.buffer(buffer).kind == BufferKind::Input)
                && needs.iter().all(|id| !later.contains(id) || moved.contains(id));
            if can_move {
                stmt.for_each_definition(|var| moved.extend([var]));
                before.push(stmt.clone());
                continue;
            }
        }
        // The search may not name a buffer before it is bound.
        (!stmt.contains(|inner| inner.bound_buffer().is_some())).then_some(())?;
        can_move &= !stmt.contains(|inner| matches!(inner, Stmt::Residual(_)));
        loops.push(stmt.clone());
    }
    Some((before, loops))
}

fn add_entries(graph: &mut Graph, block: &mut Block, scope: LoopId, sites: &[Site]) {
    for mut stmt in std::mem::take(block) {
        let mut passes = Block::new();
        match &mut stmt {
            Stmt::Branch(branch) => {
                add_entries(graph, &mut branch.then, scope, sites);
                add_entries(graph, &mut branch.otherwise, scope, sites);
            }
            Stmt::Loop(looped) => {
                let Loop { id, trips, counter: mut iteration, .. } = *looped;
                if can_run_in_blocks(looped) && sites.iter().any(|site| site.scope == id) {
                    (*looped, iteration) = in_blocks(graph, looped, scope, sites);
                } else {
                    add_entries(graph, &mut looped.body, id, sites);
                    looped.body.extend(at_once(graph, id, sites));
                }
                for site in flow::within(sites, id) {
                    looped.body.insert(0, call(AssemblyCall::Seek { site }, code![iteration]));
                    passes.push(call(AssemblyCall::Pass { site }, code![trips]));
                }
            }
            _ => {}
        }
        block.push(stmt);
        block.extend(passes);
    }
}

fn can_run_in_blocks(looped: &Loop) -> bool {
    looped.stop.is_none()
        && looped.is_innermost()
        && !looped.contains(&|stmt| matches!(stmt, Stmt::Residual(_)))
}

/// For the sites of `scope`: what stores their entries at `position` of each `row`, and what then
/// adds `count` elements.
fn hand_over(
    graph: &mut Graph,
    scope: LoopId,
    sites: &[Site],
    row: i64,
    [position, count]: [NodeId; 2],
) -> [Block; 2] {
    let [mut stores, mut calls]: [Block; 2] = Default::default();
    for (site, Site { entries, .. }) in
        sites.iter().enumerate().filter(|(_, site)| site.scope == scope)
    {
        let len = Some(entries.values.len() * row as usize);
        let buffer: BufferId =
            graph.new_buffer(Ty::Float, BufferKind::Temporary, len, Dependence::Active);
        for (&value, at) in entries.values.iter().zip(0..) {
            stores.push(Stmt::Store { buffer, index: graph.offset(position, at * row), value });
        }
        calls.push(call(
            AssemblyCall::Add { site, entries: entries.values.len(), row },
            code![buffer, count],
        ));
    }
    [stores, calls]
}

/// Adds one element of each site of `scope`.
fn at_once(graph: &mut Graph, scope: LoopId, sites: &[Site]) -> Block {
    let numbers = [0, 1].map(|value| graph.int(value));
    hand_over(graph, scope, sites, 1, numbers).concat()
}

/// The loop over blocks, and the first iteration of each.
fn in_blocks(graph: &mut Graph, looped: &Loop, scope: LoopId, sites: &[Site]) -> (Loop, NodeId) {
    let own = sites.iter().filter(|site| site.scope == looped.id);
    let entries: usize = own.map(|site| site.entries.values.len()).sum();
    let row = (MAX_BLOCK_ENTRIES / entries as i64 / MIN_BLOCK_ITERATIONS * MIN_BLOCK_ITERATIONS)
        .clamp(MIN_BLOCK_ITERATIONS, MAX_BLOCK_ITERATIONS);
    let mut copier = Copier::default();
    let size = graph.int(row);
    let [mut outer, mut inner] = copier.in_blocks(graph, looped, scope, size);
    let [stores, calls] = hand_over(graph, looped.id, sites, row, [inner.counter, inner.trips]);
    inner.body.extend(copier.block(graph, &stores, inner.id));
    outer.body = [vec![Stmt::Loop(inner)], calls].concat();
    let first = graph.scale(outer.counter, row);
    (outer, first)
}
