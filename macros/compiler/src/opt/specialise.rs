//! Leaves in a traced model only what one derivative needs.
//!
//! The tracer does not know which derivatives are asked for. What only some of them need, such as
//! the second round of a solve, it puts behind a flag. This pass gives each flag its value, and
//! builds the graph again without the rest.
//!
//! ```text
//! second = needs second order
//! x1 = refine x0                       x1 = refine x0
//! x2 = refine x1                  =>   y = x1
//! y = Select second x2 x1
//! ```

use crate::graph::glue::Glue;
use crate::graph::{Block, Effect, Graph, Needs, NodeId, Piece, ResidualCode, Stmt};
use crate::trace::{Model, Output, Root};
use indexmap::IndexMap;

pub fn specialise(model: &mut Model, needs: Needs) {
    let mut flags: IndexMap<NodeId, bool> = IndexMap::new();
    model.prologue.retain(|stmt| match stmt.residual_code() {
        Some(&[Piece::Glue(Glue::Flag(own)), Piece::Def(flag)]) => {
            flags.insert(flag, needs.includes(own));
            false
        }
        _ => true,
    });
    if flags.is_empty() {
        return;
    }
    if !needs.second_order {
        model.hints.variances.clear();
    }
    rebuild(model, &flags, &|_| true);
    let mut has_run_time_structure = false;
    model.body =
        decided(&model.graph, std::mem::take(&mut model.body), needs, &mut has_run_time_structure);
    model.has_run_time_structure = has_run_time_structure;

    // Thresholds count the nodes of the graph, so those that have been dropped must go.
    let mut roots = Vec::new();
    for_each_node(model, &mut |id| roots.push(*id));
    let is_live = model.graph.reachable(roots);
    rebuild(model, &IndexMap::new(), &|id| is_live[id.index()]);
}

/// `block` without the sides of branches, and the pieces of code, that `needs` rule out.
fn decided(graph: &Graph, block: Block, needs: Needs, keeps_sparsity: &mut bool) -> Block {
    let mut out = Vec::with_capacity(block.len());
    for mut stmt in block {
        match &mut stmt {
            Stmt::Branch(branch) => {
                let taken = graph.as_bool(branch.condition);
                for (side, condition) in [(&mut branch.then, true), (&mut branch.otherwise, false)]
                {
                    let statements = std::mem::take(side);
                    match taken {
                        None => *side = decided(graph, statements, needs, keeps_sparsity),
                        Some(taken) if taken == condition => {
                            out.extend(decided(graph, statements, needs, keeps_sparsity))
                        }
                        Some(_) => {}
                    }
                }
                if taken.is_some() {
                    continue;
                }
            }
            Stmt::Loop(looped) => {
                looped.body =
                    decided(graph, std::mem::take(&mut looped.body), needs, keeps_sparsity)
            }
            Stmt::Residual(residual) => {
                let mut pieces = std::mem::take(&mut residual.code).into_iter();
                while let Some(piece) = pieces.next() {
                    match piece {
                        Piece::Only(own, _) if needs.includes(own) => {
                            *keeps_sparsity |= own.sparsity
                        }
                        Piece::Only(_, count) => pieces.by_ref().take(count).for_each(drop),
                        _ => residual.code.push(piece),
                    }
                }
            }
            _ => {}
        }
        out.push(stmt);
    }
    out
}

/// Moves the model to a new graph with the nodes that it `keeps`, in their old order.
fn rebuild(model: &mut Model, flags: &IndexMap<NodeId, bool>, keeps: &dyn Fn(NodeId) -> bool) {
    let (graph, copies) = model.graph.copy(flags, keeps);
    model.graph = graph;
    for_each_node(model, &mut |id| {
        *id = copies[id.index()].expect("what the model mentions is kept")
    });
    let hints = &mut model.hints;
    hints.equalities = rekeyed(std::mem::take(&mut hints.equalities), &copies);
    hints.variances = rekeyed(std::mem::take(&mut hints.variances), &copies);
    hints.roots = rekeyed(std::mem::take(&mut hints.roots), &copies);
}

fn rekeyed<T>(map: IndexMap<NodeId, T>, copies: &[Option<NodeId>]) -> IndexMap<NodeId, T> {
    map.into_iter().filter_map(|(id, value)| Some((copies[id.index()]?, value))).collect()
}

/// Visits each mention of a node, but for the keys of the hints.
fn for_each_node(model: &mut Model, visit: &mut dyn FnMut(&mut NodeId)) {
    for stmt in model.prologue.iter_mut().chain(&mut model.body).chain(&mut model.epilogue) {
        stmt.replace_operands(&mut |mut id| {
            visit(&mut id);
            id
        });
        stmt.walk_mut(&mut |inner| for_each_variable(inner, visit));
    }
    model.writes.iter_mut().for_each(|write| visit(&mut write.value));
    model.inputs.iter_mut().for_each(|input| visit(&mut input.len));
    model.memories.iter_mut().for_each(|memory| visit(&mut memory.1));
    for output in &mut model.outputs {
        match output {
            Output::Scalar(value) => visit(value),
            Output::Memory { start, len, .. } => [start, len].into_iter().for_each(&mut *visit),
        }
    }
    model.hints.variances.values_mut().for_each(&mut *visit);
    for root in model.hints.roots.values_mut() {
        match root {
            Root::Dense { unknowns, residuals, inverse } => {
                unknowns.iter_mut().chain(residuals).chain(inverse).for_each(&mut *visit)
            }
            Root::Sparse { len, .. } => visit(len),
        }
    }
}

/// Visits the variables that `stmt` itself defines.
fn for_each_variable(stmt: &mut Stmt, visit: &mut dyn FnMut(&mut NodeId)) {
    match stmt {
        Stmt::Load { var, .. } | Stmt::Pop { var, .. } => visit(var),
        Stmt::Loop(looped) => {
            visit(&mut looped.counter);
            for carried in &mut looped.carried {
                visit(&mut carried.current);
                visit(&mut carried.result);
            }
        }
        Stmt::Residual(ResidualCode { code, effect, .. }) => {
            for piece in code {
                if let Piece::Def(var) = piece {
                    visit(var);
                }
            }
            if let Effect::Asserts { verdict, .. } = effect {
                visit(verdict);
            }
        }
        _ => {}
    }
}
