use super::queries::moving_nodes;
use super::*;
use crate::graph::interpret::{Memory, run};
use crate::graph::verify::verify;
use crate::graph::{
    BufferId, BufferKind, Carried, Dependence, IntOp, Loop, NodeId, Precision, Prim, Ty,
};
use crate::opt::prune;
use crate::vectorise::vectorise;

const COLUMNS: i64 = 12;

/// A program from `x` to `y`, around a loop over `i`.
struct Kernel {
    graph: Graph,
    x: BufferId,
    y: BufferId,
    prelude: Block,
    outer: Loop,
}

impl Kernel {
    fn new(trips: i64) -> Self {
        let mut graph = Graph::new(Precision::Double);
        let x = graph.new_buffer(Ty::Float, BufferKind::Input, None, Dependence::Active);
        let y = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
        let (id, i) = graph.new_loop(LoopId::TOP);
        Self {
            outer: Loop::new(id, i, graph.int(trips), Block::new()),
            prelude: Block::new(),
            graph,
            x,
            y,
        }
    }

    fn inner(&mut self) -> Loop {
        let (id, j) = self.graph.new_loop(self.outer.id);
        Loop::new(id, j, self.graph.int(COLUMNS), Block::new())
    }

    /// `x[i][column]`
    fn element(&mut self, column: NodeId) -> NodeId {
        let row = self.graph.scale(self.outer.counter, COLUMNS);
        let index = self.graph.integer(IntOp::Add, row, column);
        self.graph.read(self.x, index)
    }

    fn carried(
        &mut self,
        scopes: [LoopId; 2],
        next: impl FnOnce(&mut Graph, NodeId) -> NodeId,
    ) -> Carried {
        let [current, result] =
            scopes.map(|scope| self.graph.var(Ty::Float, scope, Dependence::Active));
        Carried {
            current,
            initial: self.graph.float(0.25),
            next: next(&mut self.graph, current),
            result,
        }
    }

    /// A dot product, a function of it, and a descending update of `y` that `write` makes.
    fn regression(rows: i64, write: fn(BufferId, NodeId, NodeId) -> Stmt) -> Self {
        let mut k = Self::new(rows);
        let mut dot = k.inner();
        let mut update = k.inner();
        let term = k.element(dot.counter);
        let z = k.carried([dot.id, k.outer.id], |graph, sum| graph.math(Prim::Add, &[sum, term]));
        dot.carried.push(z);
        let derivative = k.graph.math(Prim::Tanh, &[z.result]);
        let last = k.graph.int(COLUMNS - 1);
        let column = k.graph.integer(IntOp::Sub, last, update.counter);
        let element = k.element(column);
        update.body.push(write(k.y, column, k.graph.math(Prim::Mul, &[derivative, element])));
        let loss = k.carried([k.outer.id, LoopId::TOP], |graph, sum| {
            graph.math(Prim::Add, &[sum, derivative])
        });
        k.outer.carried.push(loss);
        k.outer.body.extend([Stmt::Loop(dot), Stmt::Loop(update)]);
        k
    }

    /// Checks that reshaping keeps the results, and gives the program if it changed.
    fn reshaped(&mut self) -> Option<Block> {
        let result = Stmt::Store {
            buffer: self.y,
            index: self.graph.int(COLUMNS),
            value: self.outer.carried[0].result,
        };
        let before = [self.prelude.clone(), vec![Stmt::Loop(self.outer.clone()), result]].concat();
        let mut after = before.clone();
        let changed = reshape(&mut self.graph, &mut after, false);
        prune(&self.graph, &mut after);
        verify(&self.graph, &after).unwrap();
        let [expected, found] = [&before, &after].map(|block| {
            let mut memory = Memory::default();
            memory.extend([
                (self.x, (0..2000).map(|at| f64::from(at).sin()).collect()),
                (self.y, vec![1.0; 13]),
            ]);
            run(&self.graph, block, &mut memory).unwrap();
            memory.swap_remove(&self.y).unwrap()
        });
        assert!(
            expected.iter().zip(&found).all(|(a, b)| (a - b).abs() < 1e-11),
            "{expected:?} {found:?}"
        );
        changed.then_some(after)
    }
}

#[test]
fn a_nest_is_split_around_its_inner_loops() {
    for rows in [16, 63, 64, 65, 134] {
        let mut k =
            Kernel::regression(rows, |buffer, index, value| Stmt::Add { buffer, index, value });
        let block = k.reshaped().unwrap();
        let Stmt::Loop(blocks) = &block[0] else { panic!() };
        let Stmt::Loop(middle) = &blocks.body[1] else { panic!() };
        assert_eq!(blocks.body.len(), 4);
        assert!(vectorise(&mut k.graph, &block, false).0.contains_key(&middle.id));
    }
}

#[test]
fn iterations_that_store_to_one_place_keep_their_order() {
    assert!(
        Kernel::regression(70, |buffer, index, value| Stmt::Store { buffer, index, value })
            .reshaped()
            .is_none()
    );
}

#[test]
fn a_descending_loop_of_additions_is_turned() {
    let mut k = Kernel::regression(3, |buffer, index, value| Stmt::Add { buffer, index, value });
    let Some(Stmt::Loop(update)) = k.outer.body.last_mut() else { panic!() };
    reversal::turn(&mut k.graph, update);
    assert!(matches!(update.body[0], Stmt::Add { index, .. } if index == update.counter));
}

#[test]
fn a_recurrence_gets_its_coefficients_from_a_loop_on_lanes() {
    for (prim, is_split) in [(Prim::Sin, true), (Prim::Abs, false)] {
        let mut k = Kernel::new(150);
        let element = k.graph.read(k.x, k.outer.counter);
        let factor = k.graph.math(prim, &[element]);
        let state = k.carried([k.outer.id, LoopId::TOP], |graph, state| {
            let product = graph.math(Prim::Mul, &[state, factor]);
            graph.math(Prim::Add, &[product, element])
        });
        k.outer.carried.push(state);
        assert_eq!(
            k.reshaped().map(|block| vectorise(&mut k.graph, &block, false).0.len()),
            is_split.then_some(1)
        );
    }
}

#[test]
fn constants_leave_the_loop_only_from_a_derivatives_own_products() {
    for (addition, saved) in [(Prim::LooseAdd, 2), (Prim::Add, 0)] {
        let mut k = Kernel::new(5);
        let two = k.graph.float(2.0);
        let weight = k.graph.read_at(k.x, 1);
        let first = k.graph.read(k.x, k.outer.counter);
        let second = k.element(k.outer.counter);
        let [first, second] =
            [first, second].map(|element| k.graph.math(Prim::Mul, &[two, element]));
        let term = [first, second]
            .into_iter()
            .fold(weight, |product, next| k.graph.math(Prim::Mul, &[product, next]));
        let sum =
            k.carried([k.outer.id, LoopId::TOP], |graph, sum| graph.math(addition, &[sum, term]));
        k.outer.carried.push(sum);
        k.reshaped();
        let before = moving_nodes(&k.graph, &k.outer).len();
        factors::gather(&mut k.graph, &mut k.outer);
        assert_eq!(before - moving_nodes(&k.graph, &k.outer).len(), saved);
    }
}

#[test]
fn two_loops_of_one_sum_become_one() {
    let mut k = Kernel::new(20);
    let (id, i) = k.graph.new_loop(LoopId::TOP);
    let mut first = Loop::new(id, i, k.graph.int(22), Block::new());
    let terms = [k.graph.read(k.x, i), k.element(k.outer.counter)];
    let start = k.carried([id, LoopId::TOP], |graph, sum| graph.math(Prim::Sub, &[sum, terms[0]]));
    let end =
        k.carried([k.outer.id, LoopId::TOP], |graph, sum| graph.math(Prim::Add, &[sum, terms[1]]));
    first.carried.push(start);
    k.outer.carried.push(Carried { initial: start.result, ..end });
    k.prelude.push(Stmt::Loop(first));
    assert!(matches!(k.reshaped().unwrap()[..], [Stmt::Loop(_), Stmt::Store { .. }]));
}
