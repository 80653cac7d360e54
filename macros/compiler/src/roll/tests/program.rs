//! Builds straight code with operators, rolls it, and compares.

use super::unroll::{adding_constants, unroll};
use crate::graph::interpret::{Memory, run};
use crate::graph::verify::verify;
use crate::graph::{
    Block, BufferId, BufferKind, Dependence, Graph, LoopId, NodeId, Op, Precision, Prim, Stmt, Ty,
    Write, operands_within,
};
use crate::roll::rolled::{Rolled, store};
use crate::roll::thresholds::Thresholds;
use crate::roll::{equations, recurrence};
use crate::vectorise::vectorise;
use std::cell::RefCell;

const LEN: usize = 1 << 17;
/// Lets examples be small enough to read.
const EAGER: Thresholds = Thresholds { iterations: 4, saving: 4 };

pub struct Program {
    pub graph: RefCell<Graph>,
    pub writes: RefCell<Vec<Write>>,
    /// Defines the variables.
    prelude: RefCell<Block>,
    thresholds: Thresholds,
    /// The inputs, the passive data, what variables are loaded from, and the outputs.
    buffers: [BufferId; 4],
}

#[derive(Clone, Copy)]
pub struct Value<'a>(pub &'a Program, pub NodeId);

impl Program {
    pub fn small() -> Self {
        Self { thresholds: EAGER, ..Self::large() }
    }

    pub fn large() -> Self {
        let mut graph = Graph::new(Precision::Double);
        let buffers = [
            (BufferKind::Input, Dependence::Active),
            (BufferKind::Input, Dependence::Passive),
            (BufferKind::Output, Dependence::Passive),
            (BufferKind::Output, Dependence::Active),
        ]
        .map(|(kind, dependence)| graph.new_buffer(Ty::Float, kind, Some(LEN), dependence));
        let thresholds = Thresholds::DEFAULT;
        Self {
            graph: graph.into(),
            writes: RefCell::default(),
            prelude: RefCell::default(),
            thresholds,
            buffers,
        }
    }

    pub fn make(&self, make: impl FnOnce(&mut Graph) -> NodeId) -> Value<'_> {
        Value(self, make(&mut self.graph.borrow_mut()))
    }

    pub fn x(&self, index: usize) -> Value<'_> {
        self.make(|graph| graph.read_at(self.buffers[0], index))
    }

    pub fn data(&self, index: usize) -> Value<'_> {
        self.make(|graph| graph.read_at(self.buffers[1], index))
    }

    pub fn number(&self, value: f64) -> Value<'_> {
        self.make(|graph| graph.float(value))
    }

    pub fn variable(&self) -> Value<'_> {
        self.make(|graph| {
            let var = graph.var(Ty::Float, LoopId::TOP, Dependence::Passive);
            let index = graph.int(self.prelude.borrow().len() as i64);
            self.prelude.borrow_mut().push(Stmt::Load { var, buffer: self.buffers[2], index });
            var
        })
    }

    pub fn set(&self, index: usize, value: Value) {
        self.writes.borrow_mut().push(Write { buffer: self.buffers[3], index, value: value.1 });
    }

    /// Writes the next output, so that an output's index is its write's position.
    pub fn push(&self, value: Value) {
        let index = self.writes.borrow().len();
        self.set(index, value);
    }

    pub fn equations(&self, exact: bool) -> Rolled {
        let rolled = equations::roll(
            &mut self.graph.borrow_mut(),
            &self.writes.borrow(),
            exact,
            self.thresholds,
        );
        self.check(&rolled, exact);
        rolled
    }

    pub fn recurrence(&self) -> Option<Rolled> {
        let rolled =
            recurrence::roll(&mut self.graph.borrow_mut(), &self.writes.borrow(), self.thresholds);
        rolled.inspect(|rolled| self.check(rolled, true))
    }

    /// How often `prim` appears in the loops' bodies.
    pub fn count_in_loops(&self, rolled: &Rolled, prim: Prim) -> usize {
        let graph = self.graph.borrow();
        let mut roots = Vec::new();
        roots.extend(operands_within(&rolled.block));
        let looped = graph.backward_slice(&roots, |id| graph[id].scope == LoopId::TOP);
        looped.into_iter().filter(|&id| graph[id].op == Op::Math(prim)).count()
    }

    pub fn runs_in_lanes(&self, rolled: &Rolled) -> bool {
        vectorise(&mut self.graph.borrow_mut(), &rolled.block, false).0.len() == rolled.loops.len()
    }

    fn check(&self, rolled: &Rolled, exact: bool) {
        let graph = &mut *self.graph.borrow_mut();
        let mut writes = self.writes.borrow().clone();
        writes.sort_by_key(|write| write.index);
        let straight: Block = writes.iter().map(|&write| store(graph, write)).collect();
        for (found, wanted) in
            self.outputs(graph, &rolled.block).into_iter().zip(self.outputs(graph, &straight))
        {
            let is_close = !exact && (found - wanted).abs() <= 1e-9 * (1.0 + wanted.abs());
            assert!(is_close || found.to_bits() == wanted.to_bits(), "{found} is not {wanted}");
        }
        let unrolled = unroll(graph, &rolled.block);
        assert_eq!(unrolled.len(), writes.len());
        let is_same = unrolled == writes
            || adding_constants(graph, &unrolled) == adding_constants(graph, &writes);
        assert!(
            !exact || is_same,
            "does not unroll to the original:\n{}",
            graph.text(&rolled.block)
        );
    }

    fn outputs(&self, graph: &Graph, block: &[Stmt]) -> Vec<f64> {
        let block: Block = self.prelude.borrow().iter().chain(block).cloned().collect();
        verify(graph, &block).unwrap();
        let len = graph.node_count().max(2000);
        let sample = |seed: u32| {
            (0..len).map(|i| 0.8 + 0.3 * (i as f64 + 0.4 * f64::from(seed)).sin()).collect()
        };
        let mut memory: Memory =
            self.buffers.iter().map(|&buffer| (buffer, sample(buffer.0))).collect();
        run(graph, &block, &mut memory).unwrap();
        memory.swap_remove(&self.buffers[3]).unwrap()
    }
}

impl<'a> Value<'a> {
    pub fn call(self, prim: Prim) -> Self {
        self.0.make(|graph| graph.math(prim, &[self.1]))
    }

    pub fn with(self, prim: Prim, other: Self) -> Self {
        self.0.make(|graph| graph.math(prim, &[self.1, other.1]))
    }

    pub fn squared(self) -> Self {
        self * self
    }

    pub fn is_below(self, other: Self) -> Self {
        self.0.make(|graph| graph.compare(Op::Less, self.1, other.1))
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        self.0.make(|graph| graph.select(self.1, then.1, otherwise.1))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),+) => {$(
        impl std::ops::$name for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(Prim::$name, other)
            }
        }

        impl<'a> std::ops::$name<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $method(self, other: Value<'a>) -> Value<'a> {
                other.0.number(self).with(Prim::$name, other)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);
