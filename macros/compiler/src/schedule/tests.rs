use super::*;
use crate::graph::{
    Branch, BufferKind, Carried, Dependence, Loop, LoopId, NodeId, Op, Precision, Prim, Stmt, Ty,
};
use crate::opt::prune;

const FLOATS: Class = Class { ty: Ty::Float, is_wide: false };

struct Program {
    graph: Graph,
    input: BufferId,
    output: BufferId,
}

impl Program {
    fn new() -> Self {
        let mut graph = Graph::new(Precision::Double);
        let input = graph.new_buffer(Ty::Float, BufferKind::Input, None, Dependence::Active);
        let output = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
        Self { graph, input, output }
    }

    fn x(&mut self, index: usize) -> NodeId {
        self.graph.read_at(self.input, index)
    }

    fn of_x(&mut self, prim: Prim, index: usize) -> NodeId {
        let x = self.x(index);
        self.graph.math(prim, &[x])
    }

    fn square(&mut self, a: NodeId) -> NodeId {
        self.graph.math(Prim::Mul, &[a, a])
    }

    fn condition(&mut self) -> NodeId {
        let a = self.x(100);
        let b = self.x(101);
        self.graph.compare(Op::Less, a, b)
    }

    fn store(&mut self, index: i64, value: NodeId) -> Stmt {
        Stmt::Store { buffer: self.output, index: self.graph.int(index), value }
    }

    fn temporary(&mut self) -> BufferId {
        self.graph.new_buffer(Ty::Float, BufferKind::Temporary, Some(8), Dependence::Active)
    }

    fn load(&mut self, buffer: BufferId) -> (NodeId, Stmt) {
        let var = self.graph.var(Ty::Float, LoopId::TOP, Dependence::Active);
        (var, Stmt::Load { var, buffer, index: self.graph.int(0) })
    }

    fn schedule(&self, mut block: Block) -> Schedule {
        prune(&self.graph, &mut block);
        schedule(&self.graph, block, WideLoops::default(), Default::default())
    }

    /// The steps in one line: what is computed, and the nesting.
    fn outline(&self, block: Block) -> String {
        self.text(&self.schedule(block).steps)
    }

    fn text(&self, steps: &[Step]) -> String {
        let word = |step: &Step| match step {
            Step::Compute(id) => match self.graph[*id].op {
                Op::Math(prim) => prim.name().to_string(),
                Op::Less => "<".into(),
                _ => "read".into(),
            },
            Step::SinCos { .. } => "sin_cos".into(),
            Step::Copy { .. } => "copy".into(),
            Step::Effect(Stmt::Load { .. }) => "load".into(),
            Step::Effect(_) | Step::Lanes(_) => "store".into(),
            Step::If { then, otherwise, .. } => {
                format!("if[{}][{}]", self.text(then), self.text(otherwise))
            }
            Step::Loop(looped) => format!("loop[{}]", self.text(&looped.body)),
            Step::Part { .. } => "part".into(),
        };
        steps.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}

fn when(condition: NodeId, then: Block) -> Stmt {
    Stmt::Branch(Branch { condition, then, otherwise: Vec::new() })
}

#[test]
fn selects_on_one_condition_share_an_if_with_their_operands_inside() {
    let mut p = Program::new();
    let condition = p.condition();
    let exp = p.of_x(Prim::Exp, 0);
    let ln = p.of_x(Prim::Ln, 1);
    let exp2 = p.square(exp);
    let ln2 = p.square(ln);
    let first = p.graph.select(condition, exp, ln);
    let second = p.graph.select(condition, exp2, ln2);
    let block = vec![p.store(0, first), p.store(1, second)];
    assert_eq!(p.outline(block), "if[exp copy copy][ln copy copy] store store");
}

#[test]
fn neighbouring_branches_merge() {
    let mut p = Program::new();
    let condition = p.condition();
    let exp = p.of_x(Prim::Exp, 0);
    let block =
        vec![when(condition, vec![p.store(0, exp)]), when(condition, vec![p.store(1, exp)])];
    assert_eq!(p.outline(block), "if[exp store store][]");
}

#[test]
fn a_node_made_in_a_branch_is_computed_again_after_it() {
    let mut p = Program::new();
    let condition = p.condition();
    let (var, load) = p.load(p.output);
    let exp = p.graph.math(Prim::Exp, &[var]);
    let zero = p.graph.float(0.0);
    let merged = p.graph.select(condition, exp, zero);
    let block = vec![when(condition, vec![load, p.store(1, exp)]), p.store(2, merged)];
    assert_eq!(p.outline(block), "< if[load exp store][] if[exp copy][copy] store");
}

#[test]
fn invariants_leave_their_loop_and_live_to_its_end() {
    let mut p = Program::new();
    let (id, counter) = p.graph.new_loop(LoopId::TOP);
    let invariant = p.of_x(Prim::Exp, 0);
    let element = p.graph.read(p.input, counter);
    let product = p.graph.math(Prim::Mul, &[invariant, element]);
    let store = Stmt::Store { buffer: p.output, index: counter, value: p.square(product) };
    let block = vec![Stmt::Loop(Loop::new(id, counter, p.graph.int(9), vec![store]))];
    let schedule = p.schedule(block);
    assert_eq!(p.text(&schedule.steps), "exp loop[* store]");
    assert_ne!(schedule.allocation.of(invariant), schedule.allocation.of(product));
}

#[test]
fn outputs_are_written_as_they_become_ready() {
    let mut p = Program::new();
    let squares: Vec<NodeId> = (0..50)
        .map(|k| {
            let exp = p.of_x(Prim::Exp, k);
            p.square(exp)
        })
        .collect();
    let block = (0..50).rev().map(|k| p.store(k, squares[k as usize])).collect();
    assert_eq!(p.schedule(block).allocation.local_count(FLOATS), 1);
}

#[test]
fn a_sine_and_its_cosine_are_one_call() {
    let mut p = Program::new();
    let sin = p.of_x(Prim::Sin, 0);
    let cos = p.of_x(Prim::Cos, 0);
    let block = vec![p.store(0, cos), p.store(1, sin)];
    assert_eq!(p.outline(block), "read sin_cos store store");
}

#[test]
fn what_nothing_observes_is_dropped() {
    let mut p = Program::new();
    let (id, counter) = p.graph.new_loop(LoopId::TOP);
    let x = p.x(0);
    let buffer = p.temporary();
    let mut looped = Loop::new(
        id,
        counter,
        p.graph.int(8),
        vec![Stmt::Store { buffer, index: counter, value: x }],
    );
    let [current, result] =
        [id, LoopId::TOP].map(|scope| p.graph.var(Ty::Float, scope, Dependence::Active));
    looped.carried.push(Carried { current, initial: x, next: p.square(current), result });
    let block = vec![Stmt::Loop(looped), p.load(buffer).1, p.store(0, x)];
    assert_eq!(p.outline(block), "store");
}

#[test]
fn temporaries_share_memory_only_when_their_lifetimes_are_disjoint() {
    let mut p = Program::new();
    let [a, b, c] = [(); 3].map(|()| p.temporary());
    let mut block = Block::new();
    for (position, buffer) in [a, b, a, c, b].into_iter().enumerate() {
        let (var, load) = p.load(buffer);
        block.extend([load, p.store(position as i64, var)]);
    }
    let storage = p.schedule(block).storage;
    assert_eq!([a, b, c].map(|buffer| storage[buffer.index()]), [a, b, a]);
}

#[test]
fn a_deep_chain_becomes_parts_that_reuse_a_few_locations() {
    let mut p = Program::new();
    let limit = p.x(0);
    let mut value = p.x(1);
    for _ in 0..35_000 {
        let square = p.square(value);
        let is_small = p.graph.compare(Op::Less, value, limit);
        value = p.graph.select(is_small, square, limit);
    }
    let block = vec![p.store(0, value)];
    let schedule = p.schedule(block);
    assert!(schedule.steps.iter().filter(|step| matches!(step, Step::Part { .. })).count() > 100);
    assert!(
        schedule.allocation.local_count(FLOATS) + schedule.allocation.slot_count(Ty::Float) <= 8
    );
}

#[test]
fn only_code_with_many_products_to_fuse_is_compiled_for_each_lane_type() {
    for (prim, terms, expected) in
        [(Prim::LooseAdd, 40, true), (Prim::LooseAdd, 8, false), (Prim::Add, 40, false)]
    {
        let mut p = Program::new();
        let mut sum = p.x(0);
        for term in 1..=terms {
            let x = p.x(term);
            let square = p.square(x);
            sum = p.graph.math(prim, &[sum, square]);
        }
        let block = vec![p.store(0, sum)];
        assert_eq!(
            matches!(p.schedule(block).steps[..], [Step::Part { dispatches: true, .. }]),
            expected
        );
    }
}

#[test]
fn branches_do_not_merge_where_a_variable_would_be_read_before_its_side() {
    let mut program = Program::new();
    let condition = program.condition();
    let x = program.x(0);
    let var = program.graph.var(Ty::Float, LoopId::TOP, Dependence::Active);
    let load = Stmt::Load { var, buffer: program.output, index: program.graph.int(1) };
    let chosen = program.graph.select(condition, x, var);
    let mut block = vec![
        Stmt::Branch(Branch { condition, then: Vec::new(), otherwise: vec![load] }),
        Stmt::Branch(Branch {
            condition,
            then: vec![program.store(0, chosen)],
            otherwise: Vec::new(),
        }),
    ];
    prune(&program.graph, &mut block);
    assert_eq!(crate::graph::verify::verify(&program.graph, &block), Ok(()));
}
