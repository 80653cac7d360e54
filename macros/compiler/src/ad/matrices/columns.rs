//! The matrices of a model with loops that reads only a few inputs, such as the parameters of
//! a fit.
//!
//! One run carries a tangent for each of those inputs, and so gives every column. For a Hessian it
//! runs over the reverse sweep.
//!
//! ```text
//! for i { y[i] = p0 * exp(p1 * t[i]) }  =>  for i {
//!                                             e = exp(p1 * t[i])
//!                                             y[i] = p0 * e
//!                                             J[i] = [e, p0 * e * t[i]]
//!                                           }
//! ```

use crate::ad::chain::resolve;
use crate::ad::interface::Interface;
use crate::ad::method::operations;
use crate::ad::modes::forward::{self, Forward};
use crate::ad::modes::reverse;
use crate::ad::modes::shadow::{Shadow, Shadows};
use crate::ad::straight::sparse_writes;
use crate::ad::thresholds::{MAX_COLUMN_OPERATIONS, MAX_COLUMNS, MAX_TAPED_TRIPS};
use crate::graph::has_parallel_loops;
use crate::graph::{
    Block, BufferId, Entries, Graph, IntOp, Loop, LoopId, NodeId, Op, Stmt, Structure,
    operands_within,
};
use crate::opt::nonzero::may_be_nonzero;

use crate::trace::{Model, Output};

/// An input at an index that is known at expansion.
struct Column {
    read: NodeId,
    position: NodeId,
    /// A slice may be too short for it, if the model asks first.
    exists: NodeId,
}

/// `body` with what fills the matrix, if the model is of this kind.
pub fn dense_matrix(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Block> {
    let columns = few_columns(model, interface, body)?;
    let fill = if interface.kind.is_second_order() { hessian } else { jacobian };
    Some(fill(model, interface, body.to_vec(), &columns))
}

/// The same for a sparse Hessian by inputs of fixed size, where a long loop would fill the tape.
pub fn sparse_hessian(
    model: &mut Model,
    interface: &Interface,
    body: &[Stmt],
) -> Option<(Block, Structure)> {
    let graph = &model.graph;
    let inputs =
        graph.as_int(interface.inputs).filter(|&inputs| inputs <= MAX_COLUMNS as i64)? as usize;
    let is_long = |stmt: &Stmt| matches!(stmt, Stmt::Loop(looped) if graph.as_int(looped.trips).is_none_or(|trips| trips > MAX_TAPED_TRIPS));
    (!model.has_run_time_structure && body.iter().any(|stmt| stmt.contains(is_long)))
        .then_some(())?;
    let columns = few_columns(model, interface, body)?;
    columns.iter().all(|column| model.graph.as_bool(column.exists) == Some(true)).then_some(())?;
    let (block, entries) = second_partials(model, interface, body.to_vec(), &columns);
    let roots: Vec<NodeId> = entries.iter().map(|entry| entry.1).collect();
    let nonzero = may_be_nonzero(&model.graph, &block, &roots);
    let mut rows: Vec<Entries> = vec![Vec::new(); inputs];
    for (pair, entry) in entries.into_iter().filter(|entry| nonzero[entry.1.index()]) {
        let [a, b] = pair.map(|column| model.graph.as_int(column.position).unwrap_or(0) as usize);
        rows[a.max(b)].push((a.min(b), entry));
    }
    rows.iter_mut().for_each(|row| row.sort());
    Some((block, sparse_writes(model, &rows, inputs, interface.kind)))
}

fn few_columns(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Vec<Column>> {
    let columns = columns(model, interface, body)?;
    let size = operations(&model.graph, body, &model.writes)
        * if interface.kind.is_second_order() { 2 } else { 1 };
    (columns.len() <= MAX_COLUMNS && size * columns.len() <= MAX_COLUMN_OPERATIONS)
        .then_some(columns)
}

fn columns(model: &mut Model, interface: &Interface, body: &[Stmt]) -> Option<Vec<Column>> {
    let inputs = interface.input_spans(model);
    let mut roots = operands_within(body);
    for output in &model.outputs {
        roots.extend(if let Output::Scalar(value) = *output { Some(value) } else { None });
    }
    let graph = &mut model.graph;
    let mut columns: Vec<Column> = Vec::new();
    for read in graph.backward_slice(&roots, |id| !graph.is_active(id)) {
        if let (Op::Read(buffer), index) = (graph[read].op, graph[read].args[0]) {
            let (len, start) = *inputs.get(&buffer)?;
            let position = graph.offset(start, graph.as_int(index)?);
            columns.push(Column {
                read,
                position,
                exists: graph.compare(Op::LessUnsigned, index, len),
            });
        }
    }
    Some(columns)
}

/// `body` with a tangent for each column.
fn sweep(model: &mut Model, body: Block, columns: &[Column]) -> (Block, Vec<Forward>) {
    let mut block: Block = Vec::new();
    let mut sweeps: Vec<Forward> = Vec::new();
    for column in columns {
        let mut sweep = Forward::along(&mut model.graph, column.read);
        block.extend(sweep.start(&mut model.graph, &model.memories));
        sweeps.push(sweep);
    }
    block.extend(forward::transform(&mut model.graph, body, &mut sweeps));
    (block, sweeps)
}

fn jacobian(model: &mut Model, interface: &Interface, body: Block, columns: &[Column]) -> Block {
    let is_parallel = has_parallel_loops(&body);
    let (mut block, mut sweeps) = sweep(model, body, columns);
    let graph = &mut model.graph;
    let matrix = Matrix::claim(graph, interface, interface.outputs, columns, &mut block);
    for (output, &first_row) in model.outputs.iter().zip(&interface.output_starts) {
        match *output {
            Output::Scalar(value) => {
                for (sweep, column) in sweeps.iter_mut().zip(columns) {
                    let entry = sweep.tangent(graph, value);
                    block.push(matrix.set(graph, first_row, column, entry));
                }
            }
            Output::Memory { buffer, start, len } => {
                let (id, counter) = graph.new_loop(LoopId::TOP);
                let mut copies: Block = Vec::new();
                let [index, row] =
                    [start, first_row].map(|first| graph.integer(IntOp::Add, first, counter));
                let mut stores: Block = Vec::new();
                for (sweep, column) in sweeps.iter_mut().zip(columns) {
                    let mut entry = graph.float(0.0);
                    if let Some(Shadow { buffer, .. }) = sweep.shadow(graph, buffer) {
                        entry =
                            graph.var(graph.buffer(buffer).ty, id, graph.buffer(buffer).dependence);
                        copies.push(Stmt::Load { var: entry, buffer, index });
                    }
                    stores.push(matrix.set(graph, row, column, entry));
                }
                copies.extend(stores);
                block.push(Stmt::Loop(Loop { is_parallel, ..Loop::new(id, counter, len, copies) }));
            }
        }
    }
    block
}

/// The body that computes the lower triangle of the Hessian, and each entry with its two columns.
fn second_partials<'a>(
    model: &mut Model,
    interface: &Interface,
    body: Block,
    columns: &'a [Column],
) -> (Block, Vec<([&'a Column; 2], NodeId)>) {
    let seeds = interface.seeds(model);
    let (body, adjoints) = reverse::sweep(
        model,
        body,
        &seeds,
        Shadows::default(),
        reverse::Checkpointing::Allowed { forced: None },
    );
    let (block, mut sweeps) = sweep(model, body, columns);
    let graph = &mut model.graph;
    let gradient: Vec<NodeId> = columns
        .iter()
        .map(|column| resolve(graph, adjoints.get(&column.read.0).copied()))
        .collect();
    let mut entries = Vec::new();
    for (at, (sweep, column)) in sweeps.iter_mut().zip(columns).enumerate() {
        for (row, &derivative) in columns.iter().zip(&gradient).skip(at) {
            entries.push(([row, column], sweep.tangent(graph, derivative)));
        }
    }
    (block, entries)
}

fn hessian(model: &mut Model, interface: &Interface, body: Block, columns: &[Column]) -> Block {
    let (mut block, entries) = second_partials(model, interface, body, columns);
    let graph = &mut model.graph;
    let matrix = Matrix::claim(graph, interface, interface.inputs, columns, &mut block);
    let zero = graph.float(0.0);
    for ([row, column], entry) in entries {
        for (row, column) in
            [(row, column), (column, row)].into_iter().skip(usize::from(row.read == column.read))
        {
            let entry = graph.select(row.exists, entry, zero);
            block.push(matrix.set(graph, row.position, column, entry));
        }
    }
    block
}

/// The result, by rows.
struct Matrix {
    buffer: BufferId,
    width: NodeId,
    /// Whether the columns are all that there are. If not, the matrix starts as zeros.
    is_covered: bool,
}

impl Matrix {
    fn claim(
        graph: &mut Graph,
        interface: &Interface,
        rows: NodeId,
        columns: &[Column],
        block: &mut Block,
    ) -> Self {
        let buffer = interface.dense_result(graph, block);
        let width = interface.inputs;
        let is_covered = graph.as_int(width) == Some(columns.len() as i64)
            && columns.iter().all(|column| graph.as_bool(column.exists) == Some(true));
        if !is_covered {
            let len = graph.integer(IntOp::Mul, rows, width);
            block.extend(Shadow { buffer, offset: graph.int(0) }.zeroed(graph, len));
        }
        Self { buffer, width, is_covered }
    }

    /// A column beyond the end of its slice has the position of a later input's column, so it adds
    /// a zero there, and must not store.
    fn set(&self, graph: &mut Graph, row: NodeId, column: &Column, entry: NodeId) -> Stmt {
        let first = graph.integer(IntOp::Mul, row, self.width);
        let zero = graph.float(0.0);
        let buffer = self.buffer;
        let index = graph.integer(IntOp::Add, first, column.position);
        let value = graph.select(column.exists, entry, zero);
        if self.is_covered {
            Stmt::Store { buffer, index, value }
        } else {
            Stmt::Add { buffer, index, value }
        }
    }
}
