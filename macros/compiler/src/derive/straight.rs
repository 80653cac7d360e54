//! The derivatives of straight-line models: every entry is an expression, and the structure is a constant.

use super::Program;
use super::eliminate::{Row, jacobian};
use super::forward::Forward;
use super::interface::{Interface, RESULT};
use super::rewrite::{Rewritten, lower};
use super::slope::{Slope, plus, resolve};
use crate::graph::{BufferId, BufferKind, Dependence, FastMap, Graph, NodeId, Op, Prim, Stmt, Ty, Write, code};
use crate::roll::{self, Rolled};
use crate::syntax::options::Derivative;
use crate::trace::Model;
use proc_macro2::Literal;
use quote::quote;

/// The most products that a symbolic matrix may take. A larger one is left to the tape.
const BUDGET: usize = 600_000;
/// A dense result with more zeros than this is cleared first.
const FEW_ZEROS: usize = 32;

/// `None` if the code would be longer than `longest`.
pub fn derivative(
    mut model: Model,
    outputs: &[NodeId],
    kind: Derivative,
    exact: bool,
    longest: usize,
) -> Option<Program> {
    let interface: Interface = Interface::new(&mut model, kind);
    let start =
        |(input, start): (&crate::trace::Input, &NodeId)| Some((input.buffer, model.graph.as_int(*start)? as usize));
    let starts: FastMap<BufferId, usize> =
        model.inputs.iter().zip(&interface.input_starts).map(start).collect::<Option<_>>()?;
    let direction = interface.direction.map(|direction| interface.input_twins(&model, direction));
    let inputs: usize = model.graph.as_int(interface.inputs)? as usize;
    let mut symbolic: Symbolic = Symbolic {
        graph: &mut model.graph,
        interface: &interface,
        starts,
        inputs,
        budget: BUDGET.min(longest.saturating_mul(4)),
    };
    let rows: Vec<Row> = match kind {
        Derivative::Jacobian { .. } => symbolic.jacobian(outputs)?,
        Derivative::Jvp => vec![symbolic.tangents(outputs, direction?)],
        Derivative::Gradient | Derivative::Vjp => vec![symbolic.gradient(outputs)?],
        Derivative::Hessian { .. } | Derivative::Hvp { .. } => {
            let gradient: Row = symbolic.gradient(outputs)?;
            let gradient: Vec<NodeId> = symbolic.densified(&gradient);
            match direction {
                Some(direction) => vec![symbolic.tangents(&gradient, direction)],
                None => symbolic.lower_triangle(&gradient)?,
            }
        }
    };
    let entries: Vec<Vec<(usize, NodeId)>> = rows
        .iter()
        .map(|row| row.iter().map(|&(column, slope)| (column, slope.resolve(&mut model.graph))).collect())
        .collect();
    let columns: usize = if kind == Derivative::Jvp { outputs.len() } else { inputs };
    if kind.is_sparse() {
        sparse_writes(&mut model, &entries, columns, kind)
    } else {
        dense_writes(&mut model, &interface, &entries, columns)
    }

    let lowered: Rewritten = lower(&mut model.graph);
    model.writes.iter_mut().for_each(|write| write.value = lowered.node(write.value));
    let rolled: Rolled = roll::roll(&mut model.graph, &model.writes, exact);
    let summary: (usize, usize) = (rolled.size(), rolled.loops.len());
    let block = [model.prologue, model.body, rolled.block, model.epilogue].concat();
    (summary.0 <= longest).then_some(Program { graph: model.graph, block, rolled: Some(summary) })
}

struct Symbolic<'a> {
    graph: &'a mut Graph,
    interface: &'a Interface,
    /// The first column of each input.
    starts: FastMap<BufferId, usize>,
    inputs: usize,
    budget: usize,
}

impl Symbolic<'_> {
    fn jacobian(&mut self, outputs: &[NodeId]) -> Option<Vec<Row>> {
        let column = |graph: &Graph, id: NodeId| match graph[id].op {
            Op::Read(buffer) => Some(self.starts.get(&buffer)? + graph.as_int(graph[id].args[0])? as usize),
            _ => None,
        };
        jacobian(self.graph, outputs, &column, self.budget)
    }

    /// The gradient of the weighted sum of `outputs`.
    fn gradient(&mut self, outputs: &[NodeId]) -> Option<Row> {
        let mut total: NodeId = self.graph.float(0.0);
        for (position, &output) in outputs.iter().enumerate() {
            let position: NodeId = self.graph.int(position as i64);
            let weight: NodeId = self.interface.weight(self.graph, position);
            let term: NodeId =
                if self.interface.weights.is_some() { self.graph.math(Prim::Mul, &[weight, output]) } else { output };
            total = plus(self.graph, total, term);
        }
        self.budget = self.budget.max(self.graph.node_count() * 3);
        self.jacobian(&[total])?.pop()
    }

    fn densified(&mut self, row: &Row) -> Vec<NodeId> {
        let mut values: Vec<NodeId> = vec![resolve(self.graph, None); self.inputs];
        row.iter().for_each(|&(column, slope)| values[column] = slope.resolve(self.graph));
        values
    }

    fn lower_triangle(&mut self, gradient: &[NodeId]) -> Option<Vec<Row>> {
        let mut rows: Vec<Row> = self.jacobian(gradient)?;
        rows.iter_mut().enumerate().for_each(|(index, row)| row.retain(|entry| entry.0 <= index));
        Some(rows)
    }

    fn tangents(&mut self, values: &[NodeId], direction: super::Twins) -> Row {
        let mut forward: Forward = Forward::new(direction);
        forward.prepare(self.graph, values);
        values.iter().map(|&value| Slope::of(forward.tangent(self.graph, value))).enumerate().collect()
    }
}

fn dense_writes(model: &mut Model, interface: &Interface, rows: &[Vec<(usize, NodeId)>], columns: usize) {
    let buffer: BufferId = interface.dense_result(&mut model.graph, &mut model.prologue);
    let is_symmetric: bool = matches!(interface.kind, Derivative::Hessian { .. });
    let mut entries: Vec<(usize, NodeId)> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        entries.extend(row.iter().map(|&(column, value)| (index * columns + column, value)));
        entries.extend(
            row.iter()
                .filter(|entry| is_symmetric && entry.0 != index)
                .map(|&(column, value)| (column * columns + index, value)),
        );
    }
    entries.sort_unstable();
    if rows.len() * columns - entries.len() > FEW_ZEROS {
        model.prologue.push(Stmt::host(code![buffer, ".fill(::core::default::Default::default());"]));
    } else {
        let zero: NodeId = model.graph.float(0.0);
        let mut all: Vec<(usize, NodeId)> = (0..rows.len() * columns).map(|index| (index, zero)).collect();
        entries.iter().for_each(|&entry| all[entry.0] = entry);
        entries = all;
    }
    model.writes.extend(entries.into_iter().map(|(index, value)| Write { buffer, index, value }));
}

/// Constant entries are part of the structure, so a refill does not write them.
fn sparse_writes(model: &mut Model, rows: &[Vec<(usize, NodeId)>], columns: usize, kind: Derivative) {
    let graph: &mut Graph = &mut model.graph;
    let count: usize = rows.iter().map(Vec::len).sum();
    let buffer: BufferId = graph.new_buffer(Ty::Float, BufferKind::Output, Some(count), Dependence::Active);
    let (mut offsets, mut indices, mut constants): (Vec<u8>, Vec<u8>, Vec<u8>) = (vec![0; 4], Vec::new(), Vec::new());
    for row in rows {
        for &(column, value) in row {
            let constant: Option<f64> = graph.as_float(value);
            model.writes.extend(constant.is_none().then_some(Write { buffer, index: indices.len() / 4, value }));
            indices.extend((column as u32).to_le_bytes());
            constants.extend(constant.unwrap_or(0.0).to_le_bytes());
        }
        offsets.extend((indices.len() as u32 / 4).to_le_bytes());
    }
    if constants.iter().all(|&byte| byte == 0) {
        constants.clear();
    }
    let [offsets, indices, constants] = [offsets, indices, constants].map(|bytes| Literal::byte_string(&bytes));
    let (nrows, symmetric): (usize, bool) = (rows.len(), matches!(kind, Derivative::Hessian { .. }));
    model.prologue.push(Stmt::host(code![&quote! {
        static __STRUCTURE: __rt::FixedStructure = __rt::FixedStructure {
            nrows: #nrows, ncols: #columns, symmetric: #symmetric, row_offsets: #offsets, col_indices: #indices, constants: #constants,
        };
    }]));
    model.prologue.push(graph.bind_buffer(buffer, code![format!("__rt::fixed_values({RESULT}, &__STRUCTURE)")]));
}
