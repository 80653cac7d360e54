//! The derivatives of straight-line models: every entry is an expression, and the structure is a
//! constant.
//!
//! ```text
//! y = x0 * sin(x1)  =>  y = x0 * sin(x1)
//!                       result[0] = sin(x1)
//!                       result[1] = x0 * cos(x1)
//! ```

use super::Method;
use super::chain::{Derivative, resolve};
use super::interface::Interface;
use super::matrices::directions;
use super::matrices::eliminate::{Column, Row, jacobian, jacobian_and_mode};
use super::modes::forward::Forward;
use super::modes::shadow::Shadows;
use super::program::{Program, Settings};
use super::thresholds::{
    MAX_ROLLING_FOR_DIRECTIONS, MAX_STRAIGHT_COPIES, MAX_SYMBOLIC_INPUT, MAX_SYMBOLIC_PRODUCTS,
    MAX_WRITTEN_ZEROS,
};
use crate::graph::glue::Glue;
use crate::graph::loose::plus;
use crate::graph::{
    BufferId, BufferKind, Dependence, Entries, Graph, Label, NodeId, Op, Prim, Stmt, Structure, Ty,
    Write, code,
};
use crate::opt::sin_cos;
use crate::syntax::options::DerivativeKind;
use crate::trace::Model;
use indexmap::IndexMap;

/// `None` if the code would be longer than `longest`.
pub fn derivative(
    mut model: Model,
    outputs: &[NodeId],
    kind: DerivativeKind,
    settings: Settings,
    longest: usize,
) -> Option<Program> {
    let interface = Interface::new(&mut model, kind);
    let (column, inputs) = input_columns(&model)?;
    let direction = interface.direction_shadows(&model);
    let budget = MAX_SYMBOLIC_PRODUCTS.min(longest.saturating_mul(4));
    let mut symbolic = Symbolic {
        graph: &mut model.graph,
        interface: &interface,
        column: &column,
        inputs,
        budget,
    };
    // What a matrix is the Jacobian of.
    let mut differentiated: Vec<NodeId> = Vec::new();
    let mut mode = "";
    let rows = match kind {
        DerivativeKind::Jacobian { .. } => {
            let (rows, chosen) = jacobian_and_mode(symbolic.graph, outputs, &column, budget)?;
            (differentiated, mode) = (outputs.to_vec(), chosen);
            rows
        }
        DerivativeKind::Jvp => vec![symbolic.tangents(outputs, direction?)],
        DerivativeKind::Gradient | DerivativeKind::Vjp => vec![symbolic.gradient(outputs)?],
        DerivativeKind::Hessian { .. } | DerivativeKind::Hvp { .. } => {
            let gradient = symbolic.gradient(outputs)?;
            let gradient = symbolic.densified(&gradient);
            match direction {
                Some(direction) => vec![symbolic.tangents(&gradient, direction)],
                None => {
                    differentiated = gradient;
                    symbolic.lower_triangle(&differentiated)?
                }
            }
        }
    };
    let entries = resolved(&mut model.graph, &rows);
    let columns = if kind == DerivativeKind::Jvp { outputs.len() } else { inputs };
    let method = match kind {
        _ if differentiated.is_empty() => Method::of_product(kind),
        DerivativeKind::Hessian { .. } => Method::new(
            "forward over reverse",
            "the model is straight code, and its gradient is too",
        ),
        _ => Method::new(
            mode,
            "the model is straight code, and this mode takes the fewest operations",
        ),
    };
    let count = (!differentiated.is_empty()).then(|| entries.iter().map(Vec::len).sum());
    let method = Method { tier: count.map(|_| "symbolic"), entries: count, ..method };
    let spare = (!settings.exact && count.is_some()).then(|| model.clone());
    let roots: Vec<NodeId> = entries.iter().flatten().map(|entry| entry.1).collect();
    let structure = write_entries(&mut model, &interface, &entries, columns);
    let mut program = finished(model, structure, settings, &method);
    let size = program.rolled.map(|(size, _)| size).filter(|&size| size <= longest)?;
    if let Some(mut model) = spare
        && MAX_ROLLING_FOR_DIRECTIONS * size >= model.graph.backward_slice(&roots, |_| false).len()
        && let Some(swept) =
            directions::sweep(&mut model.graph, &differentiated, &column, &entries, outputs)
    {
        model.body.extend(swept.before);
        model.epilogue.insert(0, swept.after);
        let mode = if kind.is_second_order() {
            method.mode
        } else if swept.is_forward {
            "forward"
        } else {
            "reverse"
        };
        let reason =
            "the model is straight code with no loops to find, so the directions go on lanes";
        let method = Method { mode, reason, colours: Some(swept.sweeps), ..method };
        // A loop would divide to find where each entry is copied from.
        let settings =
            Settings { rolls: settings.rolls && roots.len() > MAX_STRAIGHT_COPIES, ..settings };
        let structure = write_entries(&mut model, &interface, &swept.rows, columns);
        sin_cos::take_together(&mut model);
        program.for_lanes =
            Some((Box::new(finished(model, structure, settings, &method)), swept.id));
    }
    Some(program)
}

fn write_entries(
    model: &mut Model,
    interface: &Interface,
    rows: &[Entries],
    columns: usize,
) -> Option<Structure> {
    if interface.kind.is_sparse() {
        return Some(sparse_writes(model, rows, columns, interface.kind));
    }
    dense_writes(model, interface, rows, columns);
    None
}

fn finished(
    model: Model,
    structure: Option<Structure>,
    settings: Settings,
    method: &Method,
) -> Program {
    let program = super::value::lowered_value(model, settings);
    Program {
        structure,
        method: Method { operations: program.method.operations, ..method.clone() },
        ..program
    }
}

pub fn resolved(graph: &mut Graph, rows: &[Row]) -> Vec<Entries> {
    rows.iter()
        .map(|row| {
            row.iter().map(|&(column, derivative)| (column, derivative.resolve(graph))).collect()
        })
        .collect()
}

/// A function from a read of an input to its column, and the number of columns.
pub fn input_columns(
    model: &Model,
) -> Option<(impl Fn(&Graph, NodeId) -> Option<usize> + use<>, usize)> {
    let mut starts: IndexMap<BufferId, usize> = IndexMap::new();
    let mut count: usize = 0;
    for input in &model.inputs {
        starts.insert(input.buffer, count);
        count +=
            model.graph.as_int(input.len).filter(|len| (0..=MAX_SYMBOLIC_INPUT).contains(len))?
                as usize;
    }
    let column = move |graph: &Graph, id: NodeId| match graph[id].op {
        Op::Read(buffer) => Some(starts.get(&buffer)? + graph.as_int(graph[id].args[0])? as usize),
        _ => None,
    };
    Some((column, count))
}

struct Symbolic<'a> {
    graph: &'a mut Graph,
    interface: &'a Interface,
    column: Column<'a>,
    inputs: usize,
    budget: usize,
}

impl Symbolic<'_> {
    fn jacobian(&mut self, outputs: &[NodeId]) -> Option<Vec<Row>> {
        jacobian(self.graph, outputs, self.column, self.budget)
    }

    /// The gradient of the weighted sum of `outputs`.
    fn gradient(&mut self, outputs: &[NodeId]) -> Option<Row> {
        let mut total = self.graph.float(0.0);
        for (position, &output) in outputs.iter().enumerate() {
            let position = self.graph.int(position as i64);
            let weight = self.interface.weight(self.graph, position);
            let term = if self.interface.weights.is_some() {
                self.graph.math(Prim::Mul, &[weight, output])
            } else {
                output
            };
            total = plus(self.graph, total, term);
        }
        self.budget = self.budget.max(self.graph.node_count() * 3);
        self.jacobian(&[total])?.pop()
    }

    fn densified(&mut self, row: &Row) -> Vec<NodeId> {
        let mut values = vec![resolve(self.graph, None); self.inputs];
        row.iter()
            .for_each(|&(column, derivative)| values[column] = derivative.resolve(self.graph));
        values
    }

    fn lower_triangle(&mut self, gradient: &[NodeId]) -> Option<Vec<Row>> {
        let mut rows = self.jacobian(gradient)?;
        rows.iter_mut().enumerate().for_each(|(index, row)| row.retain(|entry| entry.0 <= index));
        Some(rows)
    }

    fn tangents(&mut self, values: &[NodeId], direction: Shadows) -> Row {
        let mut forward = Forward::new(direction);
        forward.prepare(self.graph, values);
        values
            .iter()
            .map(|&value| Derivative::of(forward.tangent(self.graph, value)))
            .enumerate()
            .collect()
    }
}

fn dense_writes(model: &mut Model, interface: &Interface, rows: &[Entries], columns: usize) {
    let buffer = interface.dense_result(&mut model.graph, &mut model.prologue);
    let is_symmetric = matches!(interface.kind, DerivativeKind::Hessian { .. });
    let mut entries: Vec<(usize, NodeId)> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        entries.extend(row.iter().map(|&(column, value)| (index * columns + column, value)));
        entries.extend(
            row.iter()
                .filter(|entry| is_symmetric && entry.0 != index)
                .map(|&(column, value)| (column * columns + index, value)),
        );
    }
    entries.sort();
    if rows.len() * columns - entries.len() > MAX_WRITTEN_ZEROS {
        model.prologue.push(Stmt::residual(code![Glue::Clear, buffer]));
    } else {
        let zero = model.graph.float(0.0);
        let mut all: Vec<(usize, NodeId)> =
            (0..rows.len() * columns).map(|index| (index, zero)).collect();
        entries.iter().for_each(|&entry| all[entry.0] = entry);
        entries = all;
    }
    model.writes.extend(entries.into_iter().map(|(index, value)| Write { buffer, index, value }));
}

/// Constant entries are part of the structure, so a refill does not write them.
pub fn sparse_writes(
    model: &mut Model,
    rows: &[Entries],
    columns: usize,
    kind: DerivativeKind,
) -> Structure {
    let graph = &mut model.graph;
    let values: Vec<NodeId> = rows.iter().flatten().map(|entry| entry.1).collect();
    let buffer =
        graph.new_buffer(Ty::Float, BufferKind::Output, Some(values.len()), Dependence::Active);
    graph.label(buffer, Label::Result);
    let varying = values.iter().enumerate().filter(|(_, value)| !graph[**value].is_constant());
    model.writes.extend(varying.map(|(index, &value)| Write { buffer, index, value }));
    model.prologue.push(Stmt::bind(buffer, code![Glue::SparseValues]));
    let constants: Vec<f64> =
        values.iter().map(|&value| graph.as_float(value).unwrap_or(0.0)).collect();
    Structure { constants, ..Structure::new(rows, columns, kind.is_second_order()) }
}
