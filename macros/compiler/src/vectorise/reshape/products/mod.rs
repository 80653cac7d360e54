//! Hands the matrix products in a nest of three loops to the runtime's kernel, a block of rows at a
//! time. Sums are computed before the nest, and additions to memory after it.
//!
//! ```text
//! for i { for j {                      for each block of i {
//!   s = the sum of a[i][k] * b[k][j]     t = a * b
//!   g = f(s)                       =>    for i { for j { u[i][j] = f(t[i][j]) } }
//!   for k { d[i][k] += g * b[k][j] }     d += u * transpose(b)
//! } }                                  }
//! ```

mod bounds;
mod terms;

use crate::graph::glue::Glue;
use crate::graph::{
    Block, BufferId, BufferKind, Copier, Graph, IntOp, Loop, LoopId, NodeId, Piece, Prim, Stmt, Ty,
    code,
};
use crate::vectorise::holds_lanes;
use crate::vectorise::thresholds::{MAX_FIXED_PRODUCT_BLOCK, MIN_PRODUCT_TRIPS, PRODUCT_ROWS};
use bounds::{Axes, Linear};
use terms::{Factor, Target, Term};

/// The loop over the blocks, which takes the place of `looped`.
pub fn extract(graph: &mut Graph, looped: &Loop, scope: LoopId) -> Option<Loop> {
    (depth(graph, looped, looped.id)? == 3).then_some(())?;
    let rows = block_rows(graph, looped);
    let size = graph.int(rows);
    let [mut blocks, mut nest] = Copier::default().in_blocks(graph, looped, scope, size);
    let mut extractor = Extractor {
        graph,
        scope: blocks.id,
        rows,
        before: Block::new(),
        after: Block::new(),
        operands: Vec::new(),
        targets: Vec::new(),
    };
    let outer = [nest.counter, nest.trips];
    for stmt in &mut nest.body {
        if let Stmt::Loop(middle) = stmt {
            extractor.middle(outer, middle)?;
        }
    }
    let Extractor { before, after, operands, targets, .. } = extractor;
    let interferes = |stmt: &Stmt| {
        stmt.buffer().is_some_and(|buffer| {
            (operands.contains(&buffer) && !matches!(stmt, Stmt::Load { .. }))
                || (targets.contains(&buffer) && !matches!(stmt, Stmt::Add { .. }))
        })
    };
    (!nest.contains(&interferes) && !targets.iter().any(|target| operands.contains(target)))
        .then_some(())?;
    blocks.body = [before, vec![Stmt::Loop(nest)], after].concat();
    Some(blocks)
}

/// Of a rectangular nest that does nothing but arithmetic, with no loop under a condition.
fn depth(graph: &Graph, looped: &Loop, nest: LoopId) -> Option<u32> {
    (looped.stop.is_none()
        && !looped.exchanges
        && !graph.changes_in(looped.trips, nest)
        && graph.as_int(looped.trips).is_none_or(|trips| trips >= MIN_PRODUCT_TRIPS))
    .then_some(())?;
    looped.body.iter().try_fold(1, |deepest, stmt| match stmt {
        Stmt::Loop(inner) => Some(deepest.max(1 + depth(graph, inner, nest)?)),
        Stmt::Reserve { .. } => Some(deepest),
        _ => super::queries::is_flat(stmt).then_some(deepest),
    })
}

/// A block of fixed size may lie on the stack, so it is kept small.
fn block_rows(graph: &Graph, looped: &Loop) -> i64 {
    let limit = |stmt: &Stmt| match stmt {
        Stmt::Loop(middle) => {
            Some((MAX_FIXED_PRODUCT_BLOCK / graph.as_int(middle.trips)?).max(MIN_PRODUCT_TRIPS))
        }
        _ => None,
    };
    looped
        .body
        .iter()
        .filter_map(limit)
        .chain(graph.as_int(looped.trips))
        .fold(PRODUCT_ROWS, i64::min)
}

struct Extractor<'a> {
    graph: &'a mut Graph,
    /// The loop over the blocks, and the most rows in one.
    scope: LoopId,
    rows: i64,
    before: Block,
    after: Block,
    /// The buffers of the nest that the kernel reads, and those that it adds to.
    operands: Vec<BufferId>,
    targets: Vec<BufferId>,
}

/// A buffer, and where each iteration of the nest finds its element.
type Matrix = (BufferId, Linear);

impl Extractor<'_> {
    /// `outer` is the counter and the trips of the loop around `middle`.
    fn middle(&mut self, outer: [NodeId; 2], middle: &mut Loop) -> Option<()> {
        let mut results = Copier::default();
        for mut stmt in std::mem::take(&mut middle.body) {
            stmt.replace_operands(&mut |id| results.value(self.graph, id));
            let Stmt::Loop(inner) = stmt else {
                middle.body.push(stmt);
                continue;
            };
            let axes = Axes {
                counters: [outer[0], middle.counter, inner.counter],
                trips: [outer[1], middle.trips, inner.trips],
            };
            let (terms, mut checks) = terms::of(self.graph, &inner, &axes)?;
            self.before.extend(axes.check_first(self.graph, &mut checks, self.scope)?);
            if !checks.is_empty() {
                middle.body.push(Stmt::Loop(Loop::new(
                    inner.id,
                    inner.counter,
                    inner.trips,
                    checks,
                )));
            }
            let mut sums: Vec<Matrix> = Vec::new();
            for carried in &inner.carried {
                let (sum, index) = self.zeroed_block(&axes, carried.result);
                let (load, total) = self.graph.load(sum.0, index, middle.id);
                middle.body.push(load);
                results
                    .nodes
                    .insert(carried.result, self.graph.math(Prim::Add, &[carried.initial, total]));
                sums.push(sum);
            }
            let mut staged: Vec<(NodeId, Matrix)> = Vec::new();
            for term in terms {
                let factors = term
                    .factors
                    .map(|factor| self.matrix(factor, &axes, &mut staged, &mut middle.body));
                match term.target {
                    Target::Sum(at) => {
                        let call = self.call(&term, sums[at], factors, &axes)?;
                        self.before.push(call)
                    }
                    Target::Memory(buffer, place) => {
                        let call = self.call(&term, (buffer, place), factors, &axes)?;
                        self.targets.push(buffer);
                        self.after.push(call)
                    }
                }
            }
        }
        middle.carried.iter_mut().for_each(|own| own.next = results.value(self.graph, own.next));
        Some(())
    }

    fn matrix(
        &mut self,
        factor: Factor,
        axes: &Axes,
        staged: &mut Vec<(NodeId, Matrix)>,
        body: &mut Block,
    ) -> Matrix {
        match factor {
            Factor::Memory(buffer, place) => {
                self.operands.push(buffer);
                (buffer, place)
            }
            Factor::Computed(value) => {
                if let Some(known) = staged.iter().find(|known| known.0 == value) {
                    return known.1;
                }
                let (matrix, index, _) = self.new_block(axes, value);
                body.push(Stmt::Store { buffer: matrix.0, index, value });
                staged.push((value, matrix));
                matrix
            }
        }
    }

    /// Room for `value` in each iteration of the two outer loops, its index there, and its length.
    fn new_block(&mut self, axes: &Axes, value: NodeId) -> (Matrix, NodeId, NodeId) {
        let graph = &mut *self.graph;
        let cols = graph.count(axes.trips[1]);
        let fixed = graph.as_int(cols).map(|cols| (cols * self.rows) as usize);
        let dependence = graph[value].dependence;
        let buffer = graph.new_buffer(Ty::Float, BufferKind::Temporary, fixed, dependence);
        let len = graph.integer(IntOp::Mul, axes.trips[0], cols);
        self.before.extend(fixed.is_none().then_some(Stmt::Reserve { buffer, len }));
        let [zero, one] = [0, 1].map(|value| graph.int(value));
        let row = graph.integer(IntOp::Mul, axes.counters[0], cols);
        let index = graph.integer(IntOp::Add, row, axes.counters[1]);
        ((buffer, Linear { start: zero, steps: [cols, one, zero] }), index, len)
    }

    fn zeroed_block(&mut self, axes: &Axes, value: NodeId) -> (Matrix, NodeId) {
        let (matrix, index, len) = self.new_block(axes, value);
        let value = self.graph.float(-0.0);
        let clear = self.graph.counted(self.scope, len, &mut |_, _, index| {
            vec![Stmt::Store { buffer: matrix.0, index, value }]
        });
        self.before.push(clear);
        (matrix, index)
    }

    /// `None` unless each of the three matrices leaves out another loop of the nest.
    fn call(
        &self,
        term: &Term,
        result: Matrix,
        [left, right]: [Matrix; 2],
        axes: &Axes,
    ) -> Option<Stmt> {
        let graph = &*self.graph;
        let unused = |(buffer, place): Matrix| {
            let mut zeros = (0..3).filter(|&axis| graph.as_int(place.steps[axis]) == Some(0));
            zeros.next().filter(|_| {
                zeros.next().is_none() && holds_lanes(graph.buffer(buffer), graph.precision)
            })
        };
        let [i, j, k] = [unused(right)?, unused(left)?, unused(result)?];
        (i != j && j != k && k != i).then_some(())?;
        let matrix = |(buffer, Linear { start, steps }): Matrix,
                      down: usize,
                      across: usize|
         -> Vec<Piece> { code![buffer, start, steps[down], steps[across]] };
        Some(Stmt::residual(code![
            Glue::Product(term.kind),
            matrix(result, i, j),
            matrix(left, i, k),
            matrix(right, k, j),
            &[i, j, k].map(|axis| axes.trips[axis])[..]
        ]))
    }
}
