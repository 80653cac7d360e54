//! A helper's first and second partials at one point, for the models that call it.

use super::eliminate::{Row, jacobian};
use super::interface::Interface;
use super::straight::{Entries, input_columns, resolved};
use super::transformed::{assembled, recording};
use super::{Program, rewrite};
use crate::graph::{Block, Branch, Dependence, Graph, LoopId, NodeId, Piece, Stmt, Ty, code};
use crate::syntax::options::Derivative;
use crate::trace::Model;

/// What generated code expects: the receiver of the partials, and the constant that says whether second ones are wanted.
pub const JET: &str = "__jet";
pub const SECOND: &str = "__SECOND";

/// A helper with more partials than this hands them over from a tape.
const MOST_PARTIALS: usize = 400;

/// `name` is the helper's, for a message.
pub fn jet(mut model: Model, name: &str) -> Program {
    rewrite::drop_zeros(&mut model);
    // The caller may ignore the result, and then cannot tell how many rows it has.
    model.outputs.rotate_left(model.results);
    let inputs: Vec<Piece> =
        model.inputs.iter().flat_map(|input| code![format!("({}, ", input.parameter), input.len, "), "]).collect();
    model.prologue.push(Stmt::host(code![
        format!("__rt::Jet::arguments({JET}).check({name:?}, &["),
        inputs.clone(),
        "]);"
    ]));
    let mut body: Block = std::mem::take(&mut model.body);
    if let Some(partials) = symbolic(&mut model) {
        body.extend(partials);
    } else {
        let interface: Interface = Interface::new(&mut model, Derivative::Hessian { sparse: true, weighted: false });
        body = recording(&mut model, &interface, body);
        body.push(Stmt::host(code![
            "static __MODEL: u8 = 0; __tape.hand_over(&__MODEL, &[",
            inputs,
            format!("], {JET});")
        ]));
    }
    assembled(model, body)
}

fn symbolic(model: &mut Model) -> Option<Block> {
    let (outputs, (column, _)) = (model.straight_outputs()?, input_columns(model)?);
    let lens = model.inputs.iter().map(|input| (input.parameter, model.graph.as_int(input.len).unwrap_or(0)));
    let names: Vec<String> =
        lens.flat_map(|(parameter, len)| (0..len).map(move |index| format!("({parameter}, {index})"))).collect();
    let graph: &mut Graph = &mut model.graph;
    let mut differentiate = |values: &[NodeId]| {
        let rows: Vec<Row> = jacobian(graph, values, &column, 50 * MOST_PARTIALS)?;
        (rows.iter().map(Vec::len).sum::<usize>() <= 2 * MOST_PARTIALS).then(|| resolved(graph, &rows))
    };
    let first: Vec<Entries> = differentiate(&outputs)?;
    let first: Vec<(usize, usize, NodeId)> = first
        .iter()
        .enumerate()
        .flat_map(|(row, entries)| entries.iter().map(move |&(a, value)| (row, a, value)))
        .collect();
    let second: Vec<Entries> = differentiate(&first.iter().map(|entry| entry.2).collect::<Vec<NodeId>>())?;
    let give = |order: &str, row: usize, columns: String, value: NodeId| {
        Stmt::host(code![format!("__rt::Jet::{order}({JET}, {row}, {columns}, "), value, ");"])
    };
    let mut block: Block = first.iter().map(|&(row, a, value)| give("first", row, names[a].clone(), value)).collect();
    let mut then: Block = Vec::new();
    for (&(row, a, _), entries) in first.iter().zip(second) {
        let lower = entries.into_iter().filter(|entry| entry.0 <= a);
        then.extend(lower.map(|(b, value)| give("second", row, format!("{}, {}", names[a], names[b]), value)));
    }
    let is_wanted: NodeId = graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    block.push(Stmt::host(code![Piece::Def(is_wanted), format!(" = {SECOND};")]));
    block.push(Stmt::Branch(Branch { condition: is_wanted, then, otherwise: Vec::new() }));
    Some(block)
}
