//! A helper's first and second partials at one point, for the models that call it.

use super::eliminate::{Row, jacobian};
use super::interface::Interface;
use super::straight::{Entries, input_columns, resolved};
use super::transformed::{assembled, recording};
use super::{Program, rewrite, zeros};
use crate::graph::{
    Block, Branch, Dependence, FastMap, Graph, Loop, LoopId, NodeId, Op, Piece, Stmt, Ty, code, operands_within,
};
use crate::lean::{CollectVec, PushAll};
use crate::syntax::options::Derivative;
use crate::trace::Model;

/// What generated code expects: the receiver of the partials, and the constant that says whether second ones are wanted.
pub const JET: &str = "__jet";
pub const SECOND: &str = "__SECOND";

/// A helper with more partials than this hands them over from a tape.
const MOST_PARTIALS: usize = 400;
/// A longer helper has no form for lanes, which every build of it would pay for.
const MOST_LANE_NODES: usize = 300;

/// `name` is the helper's, for a message.
pub fn jet(mut model: Model, name: &str) -> Program {
    zeros::freeze(&mut model);
    // The caller may ignore the result, and then cannot tell how many rows it has.
    model.outputs.rotate_left(model.results);
    let inputs: Vec<Piece> =
        model.inputs.iter().flat_map(|input| code![format!("({}, ", input.parameter), input.len, "), "]).collect_vec();
    model.prologue.push(Stmt::host(code![
        format!("__rt::Jet::arguments({JET}).check({name:?}, &["),
        inputs.clone(),
        "]);"
    ]));
    let mut body: Block = std::mem::take(&mut model.body);
    if let Some(partials) = symbolic(&mut model) {
        body.push_all(partials);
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

/// The partials of a straight-line helper.
struct Partials {
    outputs: Vec<NodeId>,
    /// For each float of the inputs, its parameter and its index there.
    columns: Vec<(usize, i64)>,
    first: Vec<Partial>,
    second: Vec<Partial>,
}

/// A value, and the start of the call that gives it to the jet.
type Partial = (NodeId, String);

fn symbolic(model: &mut Model) -> Option<Block> {
    let Partials { first, second, .. } = partials(model)?;
    let give = |(value, call): Partial| Stmt::host(code![call, value, ");"]);
    let is_wanted: NodeId = model.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
    let mut block: Block = first.into_iter().map(give).collect_vec();
    block.push(Stmt::host(code![Piece::Def(is_wanted), format!(" = {SECOND};")]));
    block.push(Stmt::Branch(Branch {
        condition: is_wanted,
        then: second.into_iter().map(give).collect_vec(),
        otherwise: Vec::new(),
    }));
    Some(block)
}

/// The helper for one vector of calls, which is the given loop. Only a helper without effects has this form.
pub fn jet_on_lanes(mut model: Model) -> Option<(Program, LoopId)> {
    let is_check = |stmt: &Stmt| !stmt.contains(|inner| !matches!(inner, Stmt::Check { .. } | Stmt::Branch(_)));
    let (checks, mut reads): (Block, Block) = std::mem::take(&mut model.body).into_iter().partition(is_check);
    reads.retain(|stmt| !stmt.is_only_compiled());
    let is_pure: bool = reads.iter().all(|stmt| matches!(stmt, Stmt::Host(host) if host.removable));
    (is_pure && model.mutable.is_empty() && !model.is_wrapped && model.graph.node_count() <= MOST_LANE_NODES)
        .then_some(())?;
    model.body = checks;
    zeros::freeze(&mut model);
    let Partials { outputs, columns, first, second } =
        partials(&mut model).filter(|found| !found.outputs.is_empty())?;
    let (column, _) = input_columns(&model)?;
    let graph: &mut Graph = &mut model.graph;
    let values: Vec<NodeId> =
        first.iter().chain(&second).map(|partial| partial.0).chain(outputs.iter().copied()).collect_vec();
    let mut code: String =
        first.iter().chain(&second).zip(0..).map(|((_, call), at)| format!("{call}__lanes[{at}]);")).collect();
    code += &format!(
        "__rt::Jet::finish({JET}, &__lanes[{}..]); ::core::option::Option::Some([])",
        first.len() + second.len()
    );
    model.body.push(Stmt::host(code![
        values.into_iter().map(Piece::Use).collect_vec::<Vec<Piece>>(),
        Piece::EndOfCall,
        code
    ]));
    rewrite::lower(graph).block(&mut model.body);

    // Each input that is read becomes a variable of the loop.
    let ((id, counter), mut roots): ((LoopId, NodeId), Vec<NodeId>) = (graph.new_loop(LoopId::TOP), Vec::new());
    roots.push_all(operands_within(&model.body));
    let (mut copies, mut scalar, mut wide): (FastMap<NodeId, NodeId>, Vec<Piece>, String) = Default::default();
    for node in graph.cone(&roots, |_| false) {
        let copy: NodeId = match column(graph, node) {
            Some(at) => {
                wide += &format!("__rt::Jet::argument({JET}, {:?}, __lanes[{}]),", columns[at], scalar.len() / 2);
                let var: NodeId = graph.var(Ty::Float, id, Dependence::Active);
                scalar.push_all([Piece::Def(var), Piece::Use(node)]);
                var
            }
            None if matches!(graph[node].op, Op::Read(_)) && graph.is_active(node) => return None,
            None => graph.rebuild(node, |operand| copies[&operand]),
        };
        copies.insert(node, copy);
    }
    model.body.iter_mut().for_each(|stmt| stmt.replace_operands(&mut |node| copies[&node]));
    let take: String = format!(
        "if __rt::Jet::passes_only({JET}, &{columns:?}) {{ ::core::option::Option::Some([{wide}]) }} else {{ ::core::option::Option::None }}"
    );
    model.body.insert(0, Stmt::host(code![scalar, Piece::EndOfCall, take]));
    let trips: NodeId = graph.var(Ty::Int, LoopId::TOP, Dependence::Passive);
    reads.push(Stmt::host(code![Piece::Def(trips), " = __V::WIDTH as i64;"]));
    let block: Block = [model.prologue, reads, vec![Stmt::Loop(Loop::new(id, counter, trips, model.body))]].concat();
    Some((Program::new(model.graph, block), id))
}

fn partials(model: &mut Model) -> Option<Partials> {
    let (outputs, (column, _)) = (model.straight_outputs()?, input_columns(model)?);
    let lens = model.inputs.iter().map(|input| (input.parameter, model.graph.as_int(input.len).unwrap_or(0)));
    let columns: Vec<(usize, i64)> =
        lens.flat_map(|(parameter, len)| (0..len).map(move |index| (parameter, index))).collect_vec();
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
        .collect_vec();
    let second: Vec<Entries> = differentiate(&first.iter().map(|entry| entry.2).collect_vec::<Vec<NodeId>>())?;
    let mut found: Partials = Partials { outputs, columns, first: Vec::new(), second: Vec::new() };
    for (&(row, a, value), entries) in first.iter().zip(second) {
        let (columns, own) = (&found.columns, found.columns[a]);
        found.first.push((value, format!("__rt::Jet::first({JET}, {row}, {own:?}, ")));
        let lower = entries.into_iter().filter(|entry| entry.0 <= a);
        found.second.push_all(
            lower.map(|(b, value)| (value, format!("__rt::Jet::second({JET}, {row}, {own:?}, {:?}, ", columns[b]))),
        );
    }
    Some(found)
}
